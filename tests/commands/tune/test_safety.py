"""By default a search loses nothing, leaks nothing, and gives no stale answer."""

import json
import os
import shlex
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from mogp import InputError, Tuner, tune
from tests.commands.tune.toys import ASKED, START, checks, drive, runner

pytestmark = pytest.mark.usefixtures("no_page")
SHORT = ASKED | {"trials": 2, "confirm": 0}
TABLE = "weight_effort,seed,speed,energy,notes\n0.1,1,5,25,keep this\n"
KEY = "not-a-real-key"


def never(weights, seed):
    pytest.fail("it trained")


@pytest.mark.parametrize("name", ["trials.csv", "weights.png", "trials/0002.stdout.txt"])
def test_a_users_file_is_refused_before_any_training_even_after_a_failed_run(tmp_path, name):
    with pytest.raises(InputError, match="every training"):
        tune(lambda weights, seed: 1 / 0, **SHORT | {"trials": 1}, out=tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="not part of this run"):
        tune(never, **SHORT, out=tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("train", [None, never])
def test_the_table_is_never_replaced(tmp_path, train):
    (table := tmp_path / "trials.csv").write_text(TABLE)
    with pytest.raises(InputError, match=r"trials\.csv"):
        tune(train, table=table, **SHORT, out=tmp_path, force=True)
    assert table.read_text() == TABLE


def test_a_trainer_may_change_the_folder_and_torchs_settings(tmp_path, monkeypatch):
    def train(weights, seed):
        Path("own").mkdir(exist_ok=True)
        os.chdir("own")
        torch.set_default_dtype(torch.float16)
        torch.set_grad_enabled(False)
        return runner(weights, seed)

    monkeypatch.chdir(tmp_path)
    options = SHORT | {"trials": 4}
    try:
        result = tune(train, **options, out="run")
        assert (torch.get_default_dtype(), torch.is_grad_enabled()) == (torch.float16, False)
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)
    assert len(list(tmp_path.glob("run/trials/*.json"))) == 4
    assert not any((tmp_path / "own").iterdir())
    assert result.choice == tune(runner, **options).choice


def test_a_tuner_keeps_to_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tuner = Tuner(**SHORT, out="run")
    (tmp_path / "other").mkdir()
    os.chdir("other")
    drive(tuner, runner)
    assert (tmp_path / "run" / "results.json").exists()


def test_a_truncated_trial_is_made_up_for(tmp_path):
    drive(Tuner(**SHORT, out=tmp_path), runner)
    (tmp_path / "trials" / "0002.json").write_text('{"format": 2, "num')
    assert [trial.number for trial in Tuner(**SHORT, out=tmp_path).ask(5)] == [2]


def test_the_formula_guard_is_undone(tmp_path):
    (table := tmp_path / "runs.csv").write_text("weight_effort,'-loss,failure\n1,2,\n2,,'=oops\n")
    first, second = tune(table=table, start=START, maximize="-loss", trials=2, confirm=0).trials
    assert (first.outcomes, second.failure) == ({"-loss": 2}, "=oops")


def test_no_key_is_written_out(tmp_path, monkeypatch):
    script = (
        "import sys; print('using', sys.argv[-1]); print(sys.argv[-1], file=sys.stderr, end=''); "
        "sys.argv[2] == '1' and sys.exit(1); sys.argv[2] == '2' and sys.exit(0); "
        'print(\'{"speed": 1, "energy": 2, "tokens": 123456789}\')'
    )
    run = f"{sys.executable} -Sc {shlex.quote(script)} {{effort}} {{seed}} --wandb-key {KEY}"
    result = tune(run=run, **SHORT | {"trials": 3}, out=tmp_path)
    assert [trial.failure for trial in result.trials[:2]] == [
        "it exited with status 1 (***)",
        "its last line of output is not JSON: 'using ***'",
    ]
    assert result.trials[2].outcomes["tokens"] == 123456789
    assert not [file for file in tmp_path.rglob("*.*") if KEY in file.read_text()]
    assert len(tune(run=run, **SHORT | {"trials": 4}, out=tmp_path).trials) > 3  # it resumes


def test_a_key_in_a_traceback_is_masked(tmp_path, monkeypatch):
    def train(weights, seed):
        raise RuntimeError(f"refused {os.environ['MY_TOKEN']}")

    monkeypatch.setenv("MY_TOKEN", KEY)
    with pytest.raises(InputError, match="refused") as raised:
        tune(train, **SHORT, out=tmp_path)
    assert KEY not in str(raised.value)
    assert not [file for file in tmp_path.rglob("*.*") if KEY in file.read_text()]


def dragged(weights, seed):
    """No digest of its source shows a change of the variable."""
    found = runner(weights, seed)
    return found | {"energy": found["energy"] * float(os.environ.get("DRAG", "1"))}


@pytest.mark.parametrize(("drag", "more"), [("1.3", {}), ("0.06", {}), ("100", {"trials": 7})])
def test_a_changed_trainer_is_refused_and_undoing_the_change_restores_the_search(
    tmp_path, monkeypatch, drag, more
):
    options = ASKED | {"trials": 6, "out": tmp_path}
    first = tune(dragged, **options)
    monkeypatch.setenv("DRAG", drag)
    with pytest.raises(InputError, match=r"has changed since: at speed=1, .* energy was .*--force"):
        tune(dragged, **options | more)
    monkeypatch.delenv("DRAG")
    again = tune(dragged, **options)
    assert again.trials[:9] == first.trials
    assert [trial.weights for trial in again.trials[9:]] == [first.choice.rewards] * 3
    assert again.choice.verdict == first.choice.verdict == "supported"
    assert tune(dragged, **options | {"confirm": 0}).choice.verdict == "uncertain"


def test_a_change_during_an_interruption_is_not_supported(tmp_path, monkeypatch):
    def train(weights, seed):
        if seed == 7 and "DRAG" not in os.environ:
            raise KeyboardInterrupt
        return dragged(weights, seed)

    with pytest.raises(KeyboardInterrupt):
        tune(train, **ASKED, trials=6, out=tmp_path)
    monkeypatch.setenv("DRAG", "0.06")
    assert checks(tune(train, **ASKED, trials=6, out=tmp_path))["holds afresh"] is False


def test_a_harmless_edit_keeps_the_trials(tmp_path):
    tune(lambda weights, seed: runner(weights, seed), **SHORT, out=tmp_path)
    edited = tune(lambda weights, seed: dict(runner(weights, seed)), **SHORT, out=tmp_path)
    assert [trial.stage for trial in edited.trials] == ["search"] * 2 + ["repeat"] * 2
    assert json.loads((tmp_path / "results.json").read_text())["format"] == 2


def test_an_unknown_direction_is_asked_for_and_not_guessed():
    asked = {"start": START | {"effort": 0.5}, "require": "speed>=2", "trials": 5, "confirm": 0}
    guessed = drive(Tuner(**asked), runner).choice
    assert guessed.verdict == "unsupported"
    assert guessed.checks[0].detail.endswith("more or less is better of energy.")
    assert "directions known" not in checks(drive(Tuner(**asked, costs="energy"), runner))
    assert "directions known" not in checks(drive(Tuner(**asked, gains="energy"), runner))


class Endless(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    objective_names = ("speed", "effort")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, np.array([action, -action], float), False, False, {}


def test_test_episodes_that_were_cut_off_are_a_doubt():
    options = {"start": START, "maximize": "speed", "task": Endless, "eval_episodes": 1}
    options |= {"train": lambda weights, seed: lambda observation: 1, "trials": 1, "confirm": 0}
    assert checks(tune(**options))["episodes complete"] is False
    assert "episodes complete" not in checks(tune(**options, max_steps=5))
