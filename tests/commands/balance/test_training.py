"""Checkpoints, budgets that grow or follow the task, and runs that lack some seeds."""

import json
import re
import shutil
from contextlib import contextmanager
from unittest.mock import patch

import gymnasium
import numpy as np
import pytest
from typer.testing import CliRunner

import mogp
from mogp.cli import app
from mogp.commands.balance import (
    early_stopping,
    fixed_weight_jobs,
    progress,
    run_checks,
    sweep_job,
    training,
)
from mogp.commands.balance.checkpoints import unpack_state
from mogp.commands.balance.options import BalanceOptions
from mogp.commands.balance.plan import Budget, Plan
from mogp.commands.balance.planner import make_plan
from mogp.commands.balance.recording import Recording, find_change
from mogp.commands.balance.results import Stopping
from mogp.core.errors import NotFiniteError
from mogp.core.files import unpack_arrays
from mogp.learners.costs import TrainingBudget
from mogp.learners.deep.learner import DeepLearner
from mogp.runs.folder import RunFolder
from mogp.tasks import resolve_task
from tests.release.questions import FIXTURES
from tests.release.test_stored import assert_holds

QUICK = {"eval_episodes": 4, "seeds": 2, "jobs": 1, "progress": False, "weights": [0.2, 0.8]}
DEEP = {"learner": "deep", "learner_settings": {"batch": 4, "rollout": 32, "width": 8}}


class Climb(gymnasium.Env):
    """Four steps. Climbing pays more the higher one is, and costs effort."""

    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)
    objective_names = ("height", "effort")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height = self.time = 0
        return 0, {}

    def step(self, action):
        self.height += action
        self.time += 1
        reward = self.np_random.normal([action * self.height, -2 * action], 0.01)
        return self.height, reward, self.time == 4, False, {}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("mogp.commands.publishing.write_report", lambda result, folder: None)
    monkeypatch.setattr("mogp.commands.balance.refinement.first_reference_grid", lambda grid: grid)
    monkeypatch.setattr("mogp.commands.balance.refinement.REFERENCE_ROUNDS", 0)
    monkeypatch.setattr("mogp.decision.case.RESAMPLES", 20)
    monkeypatch.setattr(DeepLearner, "restart_interval", 128)


@pytest.fixture
def trained(monkeypatch):
    """The steps of every batch that a sweep trains on from here on."""
    steps, train = [], training.Replicate.train

    def counting(replicate, learner, weights=None, on_batch=None, **hooks):
        def count(batch):
            steps.append(len(batch.actions))
            on_batch(batch)

        train(replicate, learner, weights, on_batch=count if on_batch else None, **hooks)

    monkeypatch.setattr(training.Replicate, "train", counting)
    return steps


def shorten_segments(monkeypatch):
    for module in (training, sweep_job, fixed_weight_jobs):
        monkeypatch.setattr(module, "SEGMENT_SECONDS", 0.015)  # about 200 steps


@contextmanager
def interrupted_after(pattern, writes):
    write, seen = RunFolder.write, []

    def write_then_stop(folder, name, content):
        write(folder, name, content)
        seen.extend(re.findall(pattern, name))
        if len(seen) == writes:
            raise KeyboardInterrupt

    with patch.object(RunFolder, "write", write_then_stop), pytest.raises(KeyboardInterrupt):
        yield


@pytest.mark.parametrize("learner", [{}, DEEP], ids=["replay", "deep"])
def test_an_interrupted_seed_resumes_to_the_result_of_an_unsplit_one(
    tmp_path, monkeypatch, trained, learner
):
    options = QUICK | learner | {"steps": 1024, "seeds": 1, "eval_episodes": 60}
    unsplit = mogp.balance(Climb, out=tmp_path / "unsplit", **options)
    shorten_segments(monkeypatch)
    with interrupted_after("checkpoint", 3):
        mogp.balance(Climb, out=tmp_path / "split", **options)
    assert 1024 < sum(trained) < 2048
    assert mogp.balance(Climb, out=tmp_path / "split", **options) == unsplit
    assert sum(trained) == 2048  # no step was taken twice


@pytest.mark.parametrize("learner", [{}, DEEP], ids=["replay", "deep"])
def test_a_larger_budget_carries_on_to_the_result_of_a_new_run(tmp_path, trained, learner):
    options = QUICK | learner | {"seeds": 1}
    new = mogp.balance(Climb, out=tmp_path / "new", steps=1100, **options)
    mogp.balance(Climb, out=tmp_path / "grown", steps=550, **options)
    trained.clear()
    assert mogp.balance(Climb, out=tmp_path / "grown", steps=1100, **options) == new
    assert 550 <= sum(trained) < 550 + 128
    assert mogp.choose(tmp_path / "grown") == new
    for smaller in ({"steps": 550}, {"episodes": 2000}, {}):
        with pytest.raises(mogp.InputError, match="its budget was 1,100 steps"):
            mogp.balance(Climb, out=tmp_path / "grown", **options | smaller)


def test_a_learner_without_checkpoints_reaches_a_larger_budget_from_the_start(tmp_path):
    new = mogp.balance("CamRestaurants", out=tmp_path / "new", episodes=200, **QUICK)
    mogp.balance("CamRestaurants", out=tmp_path / "grown", episodes=100, **QUICK)
    assert mogp.balance("CamRestaurants", out=tmp_path / "grown", episodes=200, **QUICK) == new


def test_single_objective_trainings_resume_too(tmp_path, monkeypatch):
    options = QUICK | DEEP | {"steps": 1536, "seeds": 1, "compare": "single", "weights": [0.8]}
    shorten_segments(monkeypatch)
    unbroken = mogp.balance(Climb, **options)
    with interrupted_after("checkpoint-single", 2):
        mogp.balance(Climb, out=tmp_path, **options)
    assert mogp.balance(Climb, out=tmp_path, **options).curves == unbroken.curves
    assert unbroken.approaches["single"].training_steps == 512
    assert not list(tmp_path.glob("jobs/checkpoint-single*"))


def test_requirements_do_not_hide_a_policy_that_ignores_its_weights(monkeypatch):
    monkeypatch.setattr(DeepLearner, "act", lambda _, seen, *rest: (seen[:, 0] < 3).astype(int))
    choice = mogp.balance(Climb, steps=64, maximize="height", **QUICK | DEEP).choice
    assert [check.passed for check in choice.checks if check.name == "trade-off found"] == [False]


def test_more_training_never_replaces_a_policy_that_the_user_trained(tmp_path):
    (name, _) = mogp.balance(Climb, out=tmp_path, steps=64, **QUICK).policies
    policy = mogp.load_policy(tmp_path / name)
    mogp.train(Climb, policy=policy, steps=64).save(tmp_path / name)
    with pytest.raises(mogp.InputError, match="more training would replace it"):
        mogp.balance(Climb, out=tmp_path, steps=256, **QUICK)
    assert mogp.load_policy(tmp_path / name).episodes == 32


def test_the_default_folder_is_kept_only_for_a_larger_budget(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = "balance CamRestaurants --seeds 1 --eval-episodes 2 --weights 0.5 --jobs 1 --episodes"

    def folder(episodes):
        outcome = CliRunner().invoke(app, [*command.split(), episodes])
        return re.search(r"The report is (.*)", outcome.stdout)[1]

    first, larger, smaller, again = map(folder, ["40", "80", "20", "80"])
    assert first == larger == again != smaller


def test_training_ends_once_doubling_it_gains_little(tmp_path, monkeypatch):
    budget = TrainingBudget(None, 10_000, min_steps=128)
    monkeypatch.setattr("mogp.commands.balance.planner.default_budget", lambda *_: budget)
    monkeypatch.setattr(early_stopping, "relative_gains", lambda *_: np.array([next(gains)]))
    gains = iter([0.5, 0.03, 0.01, 0.0])
    result = mogp.balance(Climb, out=tmp_path, compare="single", **QUICK)
    assert result.stopping == Stopping(limit=10_000, steps=(512, 128), last_gains=(0.01, 0))
    assert [stage.steps for stage in result.stages] == [80, 160, 320]
    assert result.approaches["single"].training_steps == 2 * 171  # a third of 512, at each weight

    gains = iter([0.01])  # a seed whose tests are lost ends where it did
    (tmp_path / "jobs" / "sweep-seed-0.npz").unlink()
    assert mogp.balance(Climb, out=tmp_path, compare="single", **QUICK) == result
    with pytest.raises(mogp.InputError, match="only a larger one"):
        mogp.balance(Climb, out=tmp_path, steps=256, **QUICK)
    assert mogp.balance(Climb, out=tmp_path, steps=640, **QUICK).stopping is None


@pytest.mark.parametrize(("uses_weights", "steps"), [(True, 128), (False, 512)])
def test_a_network_that_does_the_same_at_every_weight_trains_on(monkeypatch, uses_weights, steps):
    def act(learner, observations, masks, weights, keys):
        return (uses_weights & (weights[:, 0] > 0.5)).astype(int)

    budget = TrainingBudget(None, 512, min_steps=128)
    monkeypatch.setattr("mogp.commands.balance.planner.default_budget", lambda *_: budget)
    monkeypatch.setattr(DeepLearner, "act", act)
    assert mogp.balance(Climb, **QUICK | DEEP | {"seeds": 1}).stopping.steps == (steps,)


def test_the_default_tests_are_enough_for_a_bound_on_a_tail():
    def eval_episodes(**more):
        options = BalanceOptions(Climb, learner="deep", **more)
        return make_plan(options, None, None).settings.eval_episodes

    assert eval_episodes(require="height>=1") == 20
    assert eval_episodes(require="share(height<1)<=1%") == 180  # three times 299, over five seeds


def test_the_gain_is_a_share_of_the_range_of_utility():
    grid, before = np.array([[1, 0], [0.5, 0.5]]), np.array([[2, -40], [0, 0]])
    after = np.array([[4, -40], [1, 0]])  # the objectives' ranges are 4 and 40
    assert early_stopping.relative_gains(grid, before, after) == pytest.approx([2 / 4, 0.5 / 22])


@pytest.mark.parametrize(
    ("steps", "gains", "fails"),
    [
        ((800, 800, 800), (0.04, 0.03, 0.035), True),
        ((800, 800, 800), (0.2, -0.1, 0.0), False),  # most had converged
        ((200, 400, 800), (0.01, 0.01, 0.01), False),
    ],
)
def test_the_verdict_says_when_time_ran_out(steps, gains, fails):
    finding = run_checks._had_time(Stopping(limit=800, steps=steps, last_gains=gains), None)
    assert (finding is not None and not finding.passed) == fails


def test_choose_answers_from_the_seeds_that_finished(tmp_path):
    options = QUICK | {"steps": 256}
    with interrupted_after("sweep", 2):
        mogp.balance(Climb, out=tmp_path, **options | {"seeds": 3})
    partial = mogp.choose(tmp_path, maximize="height")
    assert partial.curve == mogp.balance(Climb, **options).curve
    assert partial.choice.verdict != "supported"
    assert "this answer is from 2 of its 3 seeds" in str(partial)
    assert all((tmp_path / name).exists() for name in partial.policies)


def test_a_seed_that_diverges_is_left_out_and_tried_again(tmp_path, monkeypatch, trained):
    def diverge(self, report):
        if self._replicate.seed in failing:
            raise NotFiniteError("the network diverged")
        return advance(self, report)

    options, advance = QUICK | {"steps": 256, "seeds": 3}, training.Training.train_segment
    monkeypatch.setattr(training.Training, "train_segment", diverge)
    failing = {0, 1, 2}
    with pytest.raises(mogp.InputError, match="the network diverged"):
        mogp.balance(Climb, **options)
    failing = {1}
    result = mogp.balance(Climb, out=tmp_path, **options)
    assert result.policies == ("policies/seed-0.npz", "policies/seed-2.npz")
    assert result.choice.verdict != "supported"
    assert "Seed 1 stopped: the network diverged." in str(mogp.choose(tmp_path, rule="knee"))
    failing = set()
    trained.clear()
    assert mogp.balance(Climb, out=tmp_path, **options).gaps == ()
    assert sum(trained) == 256


def test_a_log_shows_the_plan_and_progress_within_a_seed(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_FIRST_LINE_SECONDS", 0)
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0)
    monkeypatch.setattr("mogp.runs.jobs._REPORT_STEP", 0)
    mogp.balance(Climb, **QUICK | {"steps": 320, "seeds": 1, "progress": True})
    plan, *lines = capsys.readouterr().err.splitlines()
    assert re.match(r"The replay learner fits this task, because .* That takes about", plan)
    shares = [float(share) for share in re.findall(r"([\d.]+)%, about", "\n".join(lines))]
    assert len(set(shares)) >= 10
    assert max(shares) <= 100


def test_a_run_of_format_3_opens_whole_with_its_plan_checkpoint_and_recording(tmp_path):
    out = shutil.copytree(FIXTURES / "run-3", tmp_path / "run")
    stored = json.loads((out / "results.json").read_text())
    assert_holds(mogp.choose(out).model_dump(mode="json"), stored)
    (out / "results.json").unlink()
    assert_holds(mogp.choose(out).model_dump(mode="json")["stages"], stored["stages"])

    plan = Plan.of(resolve_task(Climb), Budget(steps=512, eval_episodes=4, seeds=1))
    state = unpack_state((out / "jobs" / "checkpoint-0.npz").read_bytes())
    assert training.Training(plan.replicates[0], plan.grid, None, *state).learner.steps == 224
    _, arrays = unpack_arrays(out / "jobs" / "recording.npz", "recording", 1)
    assert find_change([(plan.replicates[0], Recording.from_arrays(arrays))]) is None
