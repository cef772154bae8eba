"""Nothing is lost: failures, resuming, commands, other processes and policies."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import mogp
from mogp import InputError, Tuner, tune
from mogp.commands.tune.results import TuneResult
from tests.commands.tune.toys import ASKED, START, checks, drive, runner

pytestmark = pytest.mark.usefixtures("no_page")
FIXTURES = Path(__file__).parents[2] / "fixtures"
SCRIPT = """
import json, os, pathlib, subprocess, sys, time
effort, seed, *rest = sys.argv[1:]
print("starting", sys.argv[1:])
if pathlib.Path(f"hang-{seed}").exists():
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)  # as in torchrun
    pathlib.Path(f"pids-{seed}").write_text(f"{os.getpid()} {child.pid}")
    time.sleep(600)
if pathlib.Path(f"crash-{seed}").exists():
    sys.exit("out of memory")
speed = min(0.5 / float(effort), 10)
text = json.dumps({"speed": speed, "energy": speed**2, "checkpoint": "a/b"})
if rest and rest[0].endswith(".json"):
    pathlib.Path(rest[0]).write_text(text)
else:
    print(text + "\\n")
print("a warning", file=sys.stderr)
"""
RUN = f"{shlex.quote(sys.executable)} -S train.py {{effort}} {{seed}}"


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "train.py").write_text(SCRIPT)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_hung(here, seed):
    return (file := here / f"pids-{seed}").exists() and bool(file.read_text())


def have_ended(file):
    pids = file.read_text().replace(" ", ",")
    states = subprocess.run(["ps", "-o", "stat=", "-p", pids], capture_output=True, text=True)
    return all(state.startswith("Z") for state in states.stdout.split())


def test_a_stopped_run_resumes_to_the_same_answer_and_more_trials_carry_on(tmp_path):
    seeds, stops = [], [4]

    def train(weights, seed):
        if seed in stops:
            stops.clear()
            raise KeyboardInterrupt
        seeds.append(seed)
        return runner(weights, seed)

    options = {**ASKED, "trials": 5, "out": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        tune(train, **options)
    resumed = tune(train, **options)
    assert seeds == [1, 2, 3, 4, 5, 6, 7, 8]
    assert resumed.choice == drive(Tuner(**ASKED, trials=5), runner).choice
    surer = tune(train, **options, confirm=4)
    assert (seeds[8:], surer.choice.rewards) == ([9], resumed.choice.rewards)
    longer = tune(train, **options | {"trials": 6})
    assert [trial.stage for trial in longer.trials[9:]] == ["repeat", "search", *["confirm"] * 3]
    assert longer.choice.confirmation.episodes == 3
    with pytest.raises(InputError, match="different run"):
        tune(train, **options, seed=1)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_run_opens_with_no_training(tmp_path, version):
    shutil.copytree(FIXTURES / f"tune-{version}", tmp_path / "run")
    stored = TuneResult.model_validate_json((tmp_path / "run" / "results.json").read_text())
    tuner = Tuner(**ASKED, trials=4, out=tmp_path / "run")
    assert tuner.ask() == []
    result = tuner.result()
    assert result.trials == stored.trials
    assert result.choice.rewards == stored.choice.rewards
    assert result.choice.point.mean == pytest.approx(stored.choice.point.mean)


def test_bad_trials_are_recorded_and_the_search_goes_on(tmp_path):
    def train(weights, seed):
        if seed in (1, 10):
            raise RuntimeError("CUDA fell over")
        odd = {3: {"speed": np.nan, "energy": 1}, 5: {"speed": 1}, 7: 0.5}
        return odd.get(seed, runner(weights, seed) | {"loss": np.nan, "steps": np.int64(5)})

    result = tune(train, **ASKED, trials=9, out=tmp_path)
    assert [trial.failure for trial in result.trials[:8:2]] == [
        "it raised RuntimeError: CUDA fell over",
        "speed was NaN",
        "it gave no energy",
        'it gave 0.5, not named numbers such as {"speed": 1.2}',
    ]
    assert "Traceback" in (tmp_path / "trials" / "0001.stderr.txt").read_text()
    assert result.choice.confirmation.episodes == 3  # the one that crashed was replaced
    assert checks(result)["trainings finish"] is False


def test_it_stops_if_the_first_trials_all_fail_and_starts_anew_once_mended(here):
    with pytest.raises(InputError, match=r"(?s)failed \(3 of them\).*No such file"):
        tune(run=RUN.replace("train.py", "trian.py"), **ASKED, out="run")
    result = tune(run=RUN, **ASKED, trials=1, confirm=0, out="run")
    assert [trial.outcomes for trial in result.trials] == [{"speed": 10, "energy": 100}]


def test_a_missing_outcome_is_named_after_one_training_which_is_kept(tmp_path):
    seeds = []

    def train(weights, seed):
        seeds.append(seed)
        return runner(weights, seed)

    with pytest.raises(InputError, match="no outcome 'enrgy'; the outcomes are speed, energy"):
        tune(train, **ASKED | {"require": "enrgy<=4"}, out=tmp_path)
    tune(train, **ASKED, trials=2, confirm=0, out=tmp_path)
    assert seeds == [1, 2]


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("python {efort}", r"unknown placeholder \{efort\}"),
        ("python {seed}", r"no \{effort\}"),
        ("python '{effort}", "cannot split"),
    ],
)
def test_a_faulty_command_is_named_at_once(run, message):
    with pytest.raises(InputError, match=message):
        tune(run=run, **ASKED)


def test_a_command_gets_no_shell_and_its_output_is_kept(here):
    run = RUN + """ '{"w": {speed}}' {{text}} $HOME ; touch made"""
    tune(run=run, start=START | {"effort": 1e-5}, maximize="speed", trials=1, confirm=0, out="run")
    said = (here / "run" / "trials" / "0001.stdout.txt").read_text().splitlines()[0]
    assert said.endswith(
        str(["0.00001", "1", '{"w": 1.0}', "{text}", "$HOME", ";", "touch", "made"])
    )
    assert not (here / "made").exists()


def test_commands_that_hang_or_crash_are_recorded_and_leave_nothing_running(here):
    (here / "hang-2").touch()
    (here / "crash-3").touch()
    result = tune(run=RUN + " {out}", **ASKED, trials=3, confirm=0, jobs=3, timeout=4)
    assert [trial.failure for trial in result.trials] == [
        None,
        "it timed out after 4 seconds",
        "it exited with status 1 (out of memory)",
        None,  # weights that had worked, to rule out an outage
    ]
    wait_until(lambda: have_ended(here / "pids-2"))


def test_a_command_without_a_seed_is_not_confirmed_by_repeating_it(here):
    result = tune(run=RUN.replace("{seed}", "0"), **ASKED, trials=4)
    assert checks(result)["seeds differ"] is False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_commands_end_with_mogp_and_finished_trials_stay(here, ending):
    (here / "hang-2").touch()
    words = ["--run", RUN, "--start", "speed=1,effort=0.01", "--jobs", "2", "--out", "run"]
    with subprocess.Popen(
        [sys.executable, "-m", "mogp", "tune", *words],
        env=os.environ | {"PYTHONPATH": str(Path(mogp.__file__).parents[1])},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        first = here / "run" / "trials" / "0001.json"
        wait_until(lambda: has_hung(here, 2) and first.exists())
        process.send_signal(ending)
    wait_until(lambda: have_ended(here / "pids-2"))
    (here / "hang-2").unlink()
    (here / "crash-1").touch()
    result = tune(run=RUN, **ASKED, trials=2, confirm=0, out="run")
    assert [trial.outcomes["speed"] > 0 for trial in result.trials] == [True, True]
    assert result.trials[0].outcomes == json.loads(first.read_text())["outcomes"]


def test_a_function_in_its_own_process_may_die_there():
    def train(weights, seed):
        if seed == 2:
            os._exit(3)
        return {"speed": os.getpid(), "energy": 1}

    first, second = tune(train, **ASKED, trials=2, confirm=0, jobs=2).trials
    assert first.outcomes["speed"] != os.getpid()
    assert second.failure == "it exited with status 3"


def test_a_cluster_sends_back_trials_and_their_output(here):
    distributed = pytest.importorskip("distributed")
    options = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        address = cluster.scheduler_address
        result = tune(run=RUN, **ASKED, trials=4, confirm=0, scheduler=address, out="run")
    assert len({trial.outcomes["speed"] for trial in result.trials}) > 1
    assert (here / "run" / "trials" / "0004.stderr.txt").read_text() == "a warning\n"


class Throttle(gymnasium.Env):
    """One step: more throttle gains more, and risks a loss of 10."""

    observation_space = gymnasium.spaces.Discrete(2)
    action_space = gymnasium.spaces.Box(0, 1, (1,))
    reward_space = gymnasium.spaces.Box(-10, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 1, {}

    def step(self, action):
        loss = -10.0 * (self.np_random.random() < action[0] ** 2)
        return 0, np.array([action[0], loss]), True, False, {}


def test_a_policy_is_tested_on_the_task_and_tails_can_be_required():
    def train(weights, seed):
        throttle = min(weights["gain"] / (20 * weights["loss"]), 1)
        return lambda observation: np.array([[0, throttle][observation]], np.float32)

    asked = {"require": "share(loss<-5)<=16%", "maximize": "gain", "objectives": "gain,loss"}
    result = tune(train, start="gain=1,loss=1", task=Throttle, eval_episodes=400, trials=7, **asked)
    assert 0.28 < result.choice.point.mean["gain"] < 0.4  # the bound is at 0.4
    assert result.choice.confirmation.episodes == 1200
    assert result.choice.confirmation.holds
    assert result.best.policy(1) == pytest.approx(result.best.outcomes["gain"])


def test_an_outage_stops_the_search_soon_and_leaves_no_trace(tmp_path, monkeypatch):
    seeds = []

    def train(weights, seed):
        seeds.append(seed)
        if seed > 3 and os.environ["OUTAGE"]:
            raise RuntimeError("out of memory")
        return runner(weights, seed)

    options = ASKED | {"trials": 6, "confirm": 0}
    monkeypatch.setenv("OUTAGE", "yes")
    with pytest.raises(
        InputError, match=r"(?s)4 trainings in a row .* worked before.*out of memory"
    ):
        tune(train, **options, out=tmp_path)
    assert len(seeds) == 7
    monkeypatch.setenv("OUTAGE", "")
    assert tune(train, **options, out=tmp_path).trials == tune(train, **options).trials


@pytest.mark.parametrize(("failing", "kept"), [((2, 3), 2), ((2, 3, 4), 0)])
def test_failures_are_kept_only_if_good_weights_did_not_fail_too(failing, kept):
    def train(weights, seed):
        return None if seed in failing else runner(weights, seed)

    trials = tune(train, **ASKED, trials=3, confirm=0).trials
    assert sum(trial.failure is not None for trial in trials) == kept
    assert sum(trial.stage == "search" for trial in trials) == 3


POOL_SCRIPT = """
import multiprocessing, sys
from pathlib import Path
from mogp.commands.tune.trainers.base import Logs
from mogp.commands.tune.trainers.function import load_function
from mogp.commands.tune.trials import Trial

def rollout(effort):
    return 1 / effort

def train(weights, seed):
    found = {}
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            found[method] = pool.map(rollout, [weights["effort"]])[0]
    return found

if __name__ == "__main__":
    trial, logs = Trial(number=1, weights={"effort": 0.5}, seed=1), Logs(Path("a"), Path("b"))
    print(load_function(train).isolated(60)(trial, logs, lambda: False).means)
"""


def test_a_script_in_its_own_process_may_start_workers(here):
    (here / "one_file.py").write_text(POOL_SCRIPT)
    variables = os.environ | {"PYTHONPATH": str(Path(mogp.__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, "one_file.py"], capture_output=True, text=True, env=variables
    )
    assert done.stdout == "{'fork': 2.0, 'spawn': 2.0}\n", done.stderr


def test_progress_counts_the_trainings_and_the_time_left(capsys):
    tune(runner, **ASKED, trials=2, confirm=0)
    first, last = " ".join(capsys.readouterr().err.split()).split("Training ")[1:]
    assert first.startswith("1 of 2 (speed=1, effort=0.01): speed 10")
    assert first.endswith(" s left. ")
    assert last.startswith("2 of 2")
    assert "left" not in last
