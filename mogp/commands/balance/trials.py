"""The work of one job: train a policy, test it, and return the files to store.

Workers import this module, so it leaves out the statistics and the reports.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.episodes import Episodes, Outcomes
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.core.policy import Actor
from mogp.core.streams import Phase
from mogp.core.task import Task
from mogp.learners.base import Learner
from mogp.learners.loop import evaluate, train
from mogp.learners.model.inspection import inspect
from mogp.learners.model.learner import ModelLearner
from mogp.learners.scaled_task import scaled_task
from mogp.learners.storage import pack_learner, unpack_learner
from mogp.learners.trivial import try_trivial_policies
from mogp.learners.warm_start import WarmStart
from mogp.runs.jobs import JOB_FORMAT, JobOutput

RETRAINING_BATCHES = 10
_STAGES = (4, 2)  # the policy is also tested after a quarter and a half of its budget
_OVERSHOOT = 1.4  # a batch that ends this many times later than a stage cannot stand for it


class Tests(NamedTuple):
    """What a job found: its tests, each of one or more weight vectors, and their training."""

    totals: Floats  # (tests, weights, episodes, objectives)
    returns: Floats  # (tests, weights, objectives)
    episodes: int = 0
    steps: int = 0
    samples: Sequence[list[str]] = ()  # the lines of one episode for each weight vector, or none
    note: str = ""  # on where the training came from, if that needs saying
    capped: int = 0  # the test episodes that mogp's own limit on steps cut short
    stages: Sequence[tuple[int, int]] = ()  # the episodes and steps behind each of the next two
    stage_totals: Floats | None = None  # as `totals`, on its first episodes
    stage_returns: Floats | None = None
    actions_change_state: bool = True
    inspection: dict[str, Any] | None = None  # an `Inspection`, if the learner has a model

    @classmethod
    def of(cls, tests: Sequence[Outcomes], **rest: Any) -> "Tests":
        totals = np.stack([test.totals for test in tests])
        returns = np.stack([test.discounted.mean(axis=1) for test in tests])
        capped = sum(test.capped for test in tests)
        return cls(totals, returns, capped=capped, **rest)

    @classmethod
    def read(cls, path: Path) -> "Tests":
        header, arrays = unpack_arrays(path, "job", JOB_FORMAT)
        return cls(**{**header, **arrays})

    def pack(self) -> bytes:
        fields = self._asdict()
        arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        header = {name: value for name, value in fields.items() if name not in arrays}
        return pack_arrays("job", JOB_FORMAT, header, arrays)


class Baseline(Protocol):
    """A policy from another source, trained on as much as the sweep."""

    @property
    def actor(self) -> Actor: ...
    @property
    def episodes(self) -> int: ...
    @property
    def steps(self) -> int: ...
    @property
    def note(self) -> str: ...


@dataclass(frozen=True)
class Trial:
    """One seed of a run. Every policy of that seed meets the same users."""

    task: Task
    new_learner: Callable[[], Learner]
    gamma: float
    seed: int
    episodes: int | None  # the multi-objective policy's budget; one of these two is None
    steps: int | None
    eval_episodes: int
    kernel: Any = None  # the user's own, which their stored policies need
    keeps_policies: bool = True
    shows_samples: bool = False

    def share(self, numerator: int, denominator: int) -> "Trial":
        """The same trial with a share of its training budget, rounded up."""
        episodes, steps = (
            budget and -(-budget * numerator // denominator)
            for budget in (self.episodes, self.steps)
        )
        return replace(self, episodes=episodes, steps=steps)

    @property
    def single_share(self) -> "Trial":
        """In the paper, 1,000 dialogues for each weight against 3,000 for all."""
        return self.share(1, 3)

    @property
    def batch_share(self) -> "Trial":
        """In the paper, retraining has 4,000 dialogues in all against the sweep's 3,000."""
        return self.share(4, 3 * RETRAINING_BATCHES)

    def spent(self, learner: Learner) -> float:
        """The share of the budget that a learner has used."""
        return (
            learner.episodes / self.episodes if self.episodes else learner.steps / (self.steps or 1)
        )

    def train(self, learner: Learner, weights: Floats | None = None, **hooks: Any) -> None:
        budget: dict[str, Any] = {"episodes": self.episodes, "steps": self.steps}
        train(self.task, learner, seed=self.seed, weights=weights, **budget, **hooks)

    def test(self, actor: Actor, grid: Floats, phase: Phase = Phase.TEST) -> Outcomes:
        episodes, gamma = self.eval_episodes, self.gamma
        return evaluate(
            self.task, actor, grid, seed=self.seed, episodes=episodes, gamma=gamma, phase=phase
        )


def sweep(trial: Trial, grid: Floats, warm_start: WarmStart | None) -> JobOutput:
    """Train one policy over random weights, and test it at each weight vector."""
    learner, earlier = _train_in_stages(trial, warm_start)
    policy = pack_learner(learner) if trial.keeps_policies else None
    brief = replace(
        trial, eval_episodes=min(trial.eval_episodes, max(trial.eval_episodes // 4, 10))
    )
    stages = Tests.of([brief.test(each.act, grid) for each in earlier])
    tests = _swept(trial, learner, grid)._replace(
        stages=[(each.episodes, each.steps) for each in earlier],
        stage_totals=stages.totals,
        stage_returns=stages.returns,
    )
    return JobOutput(tests.pack(), policy)


def sweep_again(trial: Trial, grid: Floats, policy: bytes) -> JobOutput:
    """Test a stored policy at more weights of the curve."""
    return JobOutput(_swept(trial, unpack_learner(policy, trial.kernel), grid).pack())


def climb(trial: Trial, grid: Floats, policy: bytes) -> JobOutput:
    """Test a stored policy at rungs of the ladder, which are never chosen and so not confirmed."""
    return JobOutput(Tests.of([trial.test(unpack_learner(policy, trial.kernel).act, grid)]).pack())


def single(trial: Trial, weights: Floats) -> JobOutput:
    """Train and test a policy for one weight vector."""
    learner = trial.new_learner()
    trial.single_share.train(learner, weights)
    tests = [trial.test(learner.act, weights[None])]
    return JobOutput(Tests.of(tests, episodes=learner.episodes, steps=learner.steps).pack())


def handcrafted(trial: Trial, grid: Floats) -> JobOutput:
    """It ignores the weights, so one test serves them all."""
    assert trial.task.handcrafted is not None
    once = Tests.of([trial.test(trial.task.handcrafted, grid[:1])])
    return JobOutput(
        Tests(once.totals.repeat(len(grid), 1), once.returns.repeat(len(grid), 1)).pack()
    )


def from_logs(trial: Trial, grid: Floats, fit: Callable[..., Baseline]) -> JobOutput:
    """Learn from as much logged experience as the sweep trains on, and test."""
    budget = {"episodes": trial.episodes, "steps": trial.steps}
    fitted = fit(trial.task, seed=trial.seed, gamma=trial.gamma, **budget)
    training = {"episodes": fitted.episodes, "steps": fitted.steps, "note": fitted.note}
    return JobOutput(Tests.of([trial.test(fitted.actor, grid)], **training).pack())


def trivial(trials: Sequence[Trial], grid: Floats) -> JobOutput:
    """Each test is one seed's, and its rows are random actions and the best constant ones."""
    first, seeds = trials[0], [trial.seed for trial in trials]
    tests, matters = try_trivial_policies(first.task, grid, seeds, first.eval_episodes, first.gamma)
    return JobOutput(Tests.of(tests, actions_change_state=matters).pack())


def retrain(trial: Trial, weights: Floats, factor: float) -> JobOutput:
    """Train for one weight vector on rewards times `factor`, with a test after each batch."""
    learner, tests = trial.new_learner(), []
    batch = replace(trial.batch_share, task=scaled_task(trial.task, factor))
    for _ in range(RETRAINING_BATCHES):
        batch.train(learner, weights)
        tests.append(trial.test(learner.act, weights[None]))
    policy = pack_learner(learner, weights, factor) if trial.keeps_policies else None
    return JobOutput(Tests.of(tests, episodes=learner.episodes, steps=learner.steps).pack(), policy)


def rehearse(trial: Trial, grid: Floats, fit: Callable[..., Baseline] | None) -> None:
    """Run a tiny sweep. That compiles what workers will need, and finds a broken task early."""
    tiny = replace(trial, episodes=2, steps=trial.steps and 20, eval_episodes=2)
    tiny.train(learner := tiny.new_learner())
    _swept(tiny, unpack_learner(pack_learner(learner), trial.kernel), grid[:2])
    if fit is not None:
        from_logs(tiny, grid[:2], fit)


def _train_in_stages(trial: Trial, warm_start: WarmStart | None) -> tuple[Learner, list[Learner]]:
    """The trained learner, and copies of it from earlier. Copying leaves the training as it is."""

    def start() -> tuple[Learner, Actor | None]:
        learner = trial.new_learner()
        return learner, warm_start.teach(learner, trial.seed) if warm_start else None

    def keep_copies(_: Episodes) -> None:
        for stage in _STAGES:
            if stage not in copies and 1 <= stage * trial.spent(learner) <= _OVERSHOOT:
                copies[stage] = unpack_learner(pack_learner(learner), trial.kernel)
                copies[stage].begin(trial.seed, None)
                copies[stage].finish()  # so that it has learned from all the steps that it counts

    copies: dict[int, Learner] = {}
    learner, explore = start()
    trial.train(learner, explore=explore, on_batch=keep_copies)
    for stage in set(_STAGES) - copies.keys():  # the batches were too long to stop there
        copies[stage], explore = start()
        trial.share(1, stage).train(copies[stage], explore=explore)
    return learner, [copies[stage] for stage in _STAGES]


def _swept(trial: Trial, learner: Learner, grid: Floats) -> Tests:
    # Testing every weight afresh lets any later rule confirm its choice from the files alone.
    tests = [trial.test(learner.act, grid, phase) for phase in (Phase.TEST, Phase.CONFIRM)]
    samples = trial.task.samples(learner.act, grid, trial.seed) if trial.shows_samples else []
    found = Tests.of(tests, episodes=learner.episodes, steps=learner.steps, samples=samples)
    if trial.shows_samples and isinstance(learner, ModelLearner):
        inspection = inspect(trial.task, learner, grid, trial.seed)
        return found._replace(inspection=inspection.model_dump())
    return found
