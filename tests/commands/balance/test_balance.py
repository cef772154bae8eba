import errno
import json
import random
import shlex
import shutil
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from typer.testing import CliRunner

import mogp
from mogp.cli import app
from mogp.commands.balance import fixed_weight_jobs, jobs
from mogp.commands.balance.job_result import JobResult
from mogp.core.episodes import Episodes
from mogp.learners.paper import PaperLearner
from mogp.runs import folder as folder_module

SMALL = {"learner": "paper", "episodes": 300, "eval_episodes": 30, "seeds": 2}
SMALL |= {"jobs": 1, "progress": False}
EVERYTHING = {"weights": "0.1,0.5,0.7,0.9", "compare": "single,handcrafted"}
EVERYTHING |= {"refine": True, "retrain": True}
FIXTURE = Path(__file__).parents[2] / "fixtures" / "run-1"


class Doors(gymnasium.Env):
    """One step. Each door pays one objective, and the last pays most of all three."""

    PRIZES = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.7, 0.7, 0.7]])
    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(4)
    reward_space = gymnasium.spaces.Box(0, 1, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.PRIZES[action], True, False, {}

    def pareto_front(self, gamma):
        return self.PRIZES


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return out, mogp.balance("CamRestaurants", out=out, **SMALL, **EVERYTHING)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("mogp.commands.publishing.write_report", lambda result, folder: None)


def test_the_folder_keeps_the_contract(run):
    out, result = run
    stored = json.loads((out / "results.json").read_text())
    assert [stored[key] for key in ("format", "learner")] == [3, "paper"]
    assert stored["objectives"] == ["success", "turns"]
    assert list(stored["curves"]) == ["paper", "single", "handcrafted"]
    for point in stored["curves"]["paper"]:
        assert set(point) == {"weights", "mean", "ci95", "utility"}
        (success, turns), mean = point["weights"], point["mean"]
        utility = 40 * success * mean["success"] - 2 * turns * mean["turns"]
        assert point["utility"] == pytest.approx(utility)
    success, turns = stored["choice"]["weights"]
    rewards = {"success": 20 * success / turns, "turns": -1}
    assert stored["choice"]["rewards"] == pytest.approx(rewards)
    for name in ("curves.csv", "curves.png", "report.html", *result.policies):
        assert (out / name).stat().st_size > 0


def test_the_stored_policies_give_the_curve_refined_points_and_all(run):
    out, result = run
    weights = [point.weights for point in result.curve]
    seeds = [
        mogp.evaluate("CamRestaurants", out / name, weights=weights, episodes=30, seed=seed).points
        for seed, name in enumerate(result.policies[:2])
    ]
    assert len(result.refined) >= 2
    assert [sample.weights for sample in result.samples] == weights
    for point, first, second in zip(result.curve, *seeds, strict=True):
        assert point.utility == pytest.approx((first.utility + second.utility) / 2)


def test_baselines_meet_the_same_users_and_count_their_dialogues(run):
    _, result = run
    spent = {name: approach.training_episodes for name, approach in result.approaches.items()}
    assert spent == {"paper": 300, "single": 400, "handcrafted": 0}
    turns = []
    for seed in (0, 1):
        policy = mogp.train("CamRestaurants", learner="paper", weights=0.9, episodes=100, seed=seed)
        (point,) = mogp.evaluate("CamRestaurants", policy, episodes=30, seed=seed).points
        turns.append(point.mean["turns"])
    assert result.curves["single"][-1].mean["turns"] == pytest.approx(np.mean(turns))


def test_retraining_compares_the_last_batches(run):
    _, result = run
    retraining = result.retraining
    assert retraining.trained == tuple(range(40, 401, 40))
    assert retraining.standard.rewards == {"success": 20, "turns": -1}
    assert retraining.chosen.rewards == result.choice.rewards
    chosen, standard = retraining.chosen.points[-1], retraining.standard.points[-1]
    gap = chosen.mean["success"] - standard.mean["success"]
    assert retraining.differences["success"].mean == pytest.approx(gap)


def test_retraining_pays_minus_one_a_turn(monkeypatch):
    paid = set()

    def learn(self, episodes: Episodes):
        if np.allclose(episodes.weights, [0.8, 0.2]):
            paid.update((episodes.rewards @ [0.8, 0.2]).round(4))

    monkeypatch.setattr(PaperLearner, "learn", learn)
    mogp.balance("CamRestaurants", weights=[0.8], retrain=True, hang_up=False, **SMALL)
    assert paid == {-1, 80 - 1}


def test_a_retrained_policy_keeps_to_its_own_rewards(tmp_path, no_figures):
    options = SMALL | {"weights": [0.9], "seeds": 1, "hang_up": False}
    mogp.balance("CamRestaurants", out=tmp_path, retrain=True, **options)
    policy = mogp.load_policy(tmp_path / "policies" / "retrained-0.9_0.1-seed-0.npz")
    start, info = gymnasium.make("mogp/Dialogue-v0", hang_up=False).reset(seed=0)
    for _ in range(2):
        assert 20 < policy.values(start).mean[info["action_mask"] == 1].max() < 40
        mogp.train("CamRestaurants", policy=policy, episodes=1000, hang_up=False)


def test_a_policy_that_was_trained_on_is_not_swept_as_the_old_one(tmp_path, no_figures):
    (name, _) = mogp.balance("CamRestaurants", out=tmp_path, **SMALL).policies
    mogp.train("CamRestaurants", policy=tmp_path / name, out=tmp_path / name, episodes=10)
    with pytest.raises(mogp.InputError, match="changed since the sweep"):
        mogp.balance("CamRestaurants", out=tmp_path, **SMALL)


def test_reuse_is_announced_and_other_arguments_are_another_run(tmp_path, capsys, no_figures):
    pytest.importorskip("mo_gymnasium")
    options = {"steps": 20, "eval_episodes": 1, "seeds": 1, "jobs": 1, "max_steps": 5}

    def fish(chance):
        make = partial(gymnasium.make, "fishwood-v0", fishproba=chance, disable_env_checker=True)
        mogp.balance(make, out=tmp_path, **options)
        return "Reusing" in capsys.readouterr().err

    assert [fish(0.1), fish(0.1)] == [False, True]
    with pytest.raises(mogp.InputError, match=r"was fishproba=0.1 and is now fishproba=0.9"):
        fish(0.9)


def test_the_command_repeats_the_run(run, tmp_path, monkeypatch, no_figures):
    out, result = run
    monkeypatch.chdir(tmp_path)
    outcome = CliRunner().invoke(app, [*shlex.split(result.command)[1:], "--jobs", "1"])
    assert "chosen" in outcome.stdout
    (again,) = tmp_path.glob("runs/CamRestaurants-*/results.json")
    assert again.read_text() == (out / "results.json").read_text()


def test_runs_with_different_seeds_share_no_policy(tmp_path, no_figures):
    for seed in (0, 1):
        mogp.balance("CamRestaurants", out=tmp_path / str(seed), seed=seed, weights=[0.5], **SMALL)
    assert len({path.read_bytes() for path in tmp_path.glob("*/policies/*")}) == 4


def test_only_missing_or_damaged_jobs_run_again(run, tmp_path, monkeypatch, no_figures):
    out = shutil.copytree(run[0], tmp_path / "copy")
    damaged = out / "jobs" / "sweep-seed-0.npz"
    damaged.write_bytes(damaged.read_bytes()[:500])
    (out / "policies" / "seed-1.npz").unlink()
    for work in ("single", "retrain"):
        monkeypatch.setattr(fixed_weight_jobs, work, lambda *_: pytest.fail("it trained again"))
    for work in ("handcrafted", "extend_curve", "extend_reference", "trivial"):
        monkeypatch.setattr(jobs, work, lambda *_, **__: pytest.fail("a stored job ran again"))
    assert mogp.balance("CamRestaurants", out=out, **SMALL, **EVERYTHING) == run[1]
    assert (out / "policies" / "seed-1.npz").exists()


def test_a_full_disk_loses_no_finished_job(run, tmp_path, monkeypatch, no_figures):
    write = folder_module.write_atomically

    def write_until_full(path, content):
        if len(list(tmp_path.glob("jobs/*"))) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(folder_module, "write_atomically", write_until_full)
        with pytest.raises(OSError, match="No space left"):
            mogp.balance("CamRestaurants", out=tmp_path, **SMALL, **EVERYTHING)
    with pytest.raises(mogp.InputError, match="not finished"):
        mogp.choose(tmp_path)
    assert mogp.balance("CamRestaurants", out=tmp_path, **SMALL, **EVERYTHING) == run[1]


@pytest.mark.parametrize(
    "change",
    [{"error_rate": 0.3}, {"gamma": 0.9}, {"weights": [0.5]}, {"learner_settings": {"noise": 2}}],
)
def test_a_changed_run_is_refused(run, change):
    with pytest.raises(mogp.InputError, match="different run"):
        mogp.balance("CamRestaurants", out=run[0], **SMALL | EVERYTHING | change)


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"episodes": 0}, "episodes"),
        ({"steps": 10}, "not both"),
        ({"seeds": 1001}, "1,000 seeds"),
        ({"seed": -1}, "seed"),
        ({"eval_episodes": 10**9}, "limit"),
        ({"weights": "0.5,nan"}, "from 0 to 1"),
        ({"compare": "best"}, "cannot compare"),
        ({"require": "speed>1"}, "no objective"),
        ({"min_weight": 0.95}, "above the highest"),
        ({"reference": "0"}, "needs 2 numbers"),
        ({"warm_start": "missing.jsonl"}, "missing.jsonl"),
        ({"jobs": 0}, "jobs"),
        ({"jobs": None, "scheduler": ""}, "address"),
        ({"learner_settings": {"nose": 1}}, "nose"),
    ],
)
def test_bad_input_touches_nothing(tmp_path, bad, words):
    with pytest.raises(mogp.InputError, match=words):
        mogp.balance("CamRestaurants", out=tmp_path / "out", force=True, **SMALL | bad)
    assert not (tmp_path / "out").exists()


def test_three_objectives_with_a_budget_of_steps():
    options = {"steps": 200, "eval_episodes": 1, "seeds": 1, "jobs": 1, "progress": False}
    result = mogp.balance(Doors, lattice=6, reference=[0, 0, 0], **options)
    assert (result.choice.rule, result.command, result.policies) == ("knee", None, ())
    assert list(result.choice.point.mean.values()) == pytest.approx([0.7] * 3)
    approach = result.approaches[result.learner]
    assert approach.training_steps == 200
    losses = [max(Doors.PRIZES @ point.weights) - point.utility for point in result.curve]
    assert approach.metrics.maximum_utility_loss == pytest.approx(max(losses))
    assert approach.metrics.hypervolume == pytest.approx(0.7**3)
    assert "<table" in result._repr_html_()
    with pytest.raises(mogp.InputError, match="needs a dialogue task"):
        mogp.balance(Doors, compare="handcrafted")


@pytest.mark.parametrize("scales", [(1, 1000), (1e5, 1), (1, 1000, 0.01)])
def test_lopsided_objectives_need_no_tuning(scales, tmp_path):
    class Lopsided(Doors):
        PRIZES = Doors.PRIZES[:, : len(scales)] * scales
        reward_space = gymnasium.spaces.Box(0, 1e5, (len(scales),))

    options = {"steps": 200, "eval_episodes": 2, "seeds": 1, "jobs": 1, "progress": False}
    result = mogp.balance(Lopsided, out=tmp_path, **options)
    assert result.choice.status == "chosen"
    assert (Lopsided.PRIZES @ result.choice.weights).argmax() == 3
    assert mogp.choose(tmp_path, rule="knee").choice == result.choice
    assert mogp.balance(Doors, **options).refined == ()


def test_a_run_warns_of_a_poor_domain(tmp_path):
    (tmp_path / "shops.csv").write_text("name,area,phone\na,north,1\nb,north,2\nc,north,3\n")
    result = mogp.balance(tmp_path / "shops.csv", constraints=["area"], **SMALL)
    assert any("'area' has only one value" in note for note in result.notes)


def test_logs_give_a_baseline_and_a_warm_start(run, tmp_path):
    logs = mogp.collect("CamRestaurants", out=tmp_path / "logs.jsonl", episodes=30).path
    options = SMALL | {"weights": [0.9], "seeds": 1, "episodes": 60}
    warm = mogp.balance("CamRestaurants", warm_start=logs, compare="hybrid", **options)
    cold = mogp.balance("CamRestaurants", **options)
    assert warm.approaches["hybrid"].training_episodes == 60
    assert "handcrafted policy" in warm.approaches["hybrid"].note
    assert warm.curve[0].mean["success"] > cold.curve[0].mean["success"]


def test_choose_needs_only_the_files_and_changes_none(run):
    out, result = run
    before = (out / "results.json").read_bytes()
    assert mogp.choose(out) == mogp.choose(out, rule="plateau") == result
    outcome = CliRunner().invoke(app, ["choose", str(out), "--minimize", "turns", "--json"])
    chosen = json.loads(outcome.stdout)
    shortest = min(point.mean["turns"] for point in result.curve)
    assert chosen["choice"]["point"]["mean"]["turns"] == shortest
    assert (chosen["choice"]["rule"], chosen["retraining"]) == ("constraints", None)
    assert (out / "results.json").read_bytes() == before


def test_the_first_formats_still_open():
    assert mogp.choose(FIXTURE, maximize="turns").choice.confirmation.episodes == 10
    assert JobResult.read(FIXTURE / "jobs" / "sweep-seed-0.npz").totals.shape == (2, 3, 10, 2)


def test_the_first_manifest_still_opens(tmp_path):
    out = shutil.copytree(FIXTURE, tmp_path / "run")
    with pytest.raises(mogp.InputError, match="task was CamRestaurants and is now TV"):
        mogp.balance("TV", out=out, **SMALL)


def test_damaged_results_are_read_or_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("mogp.decision.case.RESAMPLES", 2)
    out, chance, refused = shutil.copytree(FIXTURE, tmp_path / "run"), random.Random(0), 0
    original = (out / "results.json").read_text()
    for _ in range(200):
        node = stored = json.loads(original)
        while True:
            key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key] and chance.random() < 0.7):
                break
            node = node[key]
        node[key] = chance.choice([None, 0, -1, 2, "x", [], {}, 1e300])
        (out / "results.json").write_text(json.dumps(stored))
        rule = chance.choice([[], ["--rule", "knee"]])
        error = CliRunner().invoke(app, ["choose", str(out), *rule]).exception
        assert error is None or isinstance(error, mogp.InputError), (key, node[key], error)
        refused += error is not None
    assert 100 < refused < 200
