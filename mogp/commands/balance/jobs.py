"""The work of each kind of job: train a policy, test it, and return the files to store.

Workers import this module, so it leaves out the statistics and the reports.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mogp.commands.balance.recording import Recording
from mogp.commands.balance.replicate import RETRAINING_BATCHES, Replicate
from mogp.core.arrays import Floats
from mogp.core.digests import short_digest
from mogp.core.episodes import Episodes, Outcomes
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.core.policy import Actor
from mogp.core.streams import Phase
from mogp.learners.base import Learner
from mogp.learners.scaled_task import scaled_task
from mogp.learners.storage import pack_learner, unpack_learner
from mogp.learners.trivial import try_trivial_policies
from mogp.learners.warm_start import WarmStart
from mogp.runs.jobs import JOB_FORMAT, JobOutput

_STAGES = (4, 2)  # the policy is also tested after a quarter and a half of its budget
_MAX_OVERSHOOT = 1.4  # a batch that ends this many times later than a stage cannot stand for it


class JobResult(NamedTuple):
    """What a job stores: one or more tests of a policy, and what it was trained on."""

    totals: Floats  # undiscounted: (tests, weights, episodes, objectives)
    returns: Floats  # discounted means: (tests, weights, objectives)
    episodes: int = 0
    steps: int = 0
    samples: Sequence[list[str]] = ()  # the lines of one episode for each weight vector, or none
    note: str = ""  # on where the training data came from, if that needs saying
    capped: int = 0  # the test episodes that mogp's own limit on steps cut short
    stages: Sequence[tuple[int, int]] = ()  # the episodes and steps trained at each earlier stage
    stage_totals: Floats | None = None  # as `totals`, with a test for each stage, on fewer episodes
    stage_returns: Floats | None = None
    actions_change_state: bool = True
    inspection: dict[str, Any] | None = None  # a learner's own diagnostics, if it has `inspect`
    policy_digest: str = ""  # of the file of the policy that a sweep trained
    recording: Recording | None = None  # of that policy

    @classmethod
    def of(cls, tests: Sequence[Outcomes], **rest: Any) -> "JobResult":
        totals = np.stack([test.totals for test in tests])
        returns = np.stack([test.discounted.mean(axis=1) for test in tests])
        capped = sum(test.capped for test in tests)
        return cls(totals, returns, capped=capped, **rest)

    @classmethod
    def read(cls, path: Path) -> "JobResult":
        header, arrays = unpack_arrays(path, "job", JOB_FORMAT)
        recording = Recording.from_arrays(arrays) if "recorded_actions" in arrays else None
        own: dict[str, Any] = {name: array for name, array in arrays.items() if name in cls._fields}
        return cls(**header | own, recording=recording)

    def pack(self) -> bytes:
        fields = self._asdict()
        if recording := fields.pop("recording"):
            fields |= recording.arrays()
        arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        header = {name: value for name, value in fields.items() if name not in arrays}
        return pack_arrays("job", JOB_FORMAT, header, arrays)


def sweep(replicate: Replicate, grid: Floats, warm_start: WarmStart | None) -> JobOutput:
    """Train one policy over random weights, and test it at each weight vector."""
    learner, earlier = _train_in_stages(replicate, warm_start)
    policy = pack_learner(learner) if replicate.keeps_policies else None
    episodes = replicate.eval_episodes
    shorter = replace(replicate, eval_episodes=min(episodes, max(episodes // 4, 10)))
    stages = JobResult.of([shorter.test(each.act, grid) for each in earlier])
    result = _test_on_grid(replicate, learner, grid)._replace(
        stages=[(each.episodes, each.steps) for each in earlier],
        stage_totals=stages.totals,
        stage_returns=stages.returns,
        policy_digest=short_digest(policy or b""),
        recording=Recording.of(replicate, learner.act, grid),
    )
    return JobOutput(result.pack(), policy)


def extend_curve(replicate: Replicate, grid: Floats, policy: bytes) -> JobOutput:
    """Test a stored policy at more weights that the rule may choose."""
    learner = unpack_learner(policy, replicate.kernel)
    return JobOutput(_test_on_grid(replicate, learner, grid).pack())


def extend_reference(replicate: Replicate, grid: Floats, policy: bytes) -> JobOutput:
    """Test a stored policy on the reference grid. Its points are never chosen or confirmed."""
    learner = unpack_learner(policy, replicate.kernel)
    return JobOutput(JobResult.of([replicate.test(learner.act, grid)]).pack())


def single(replicate: Replicate, weights: Floats) -> JobOutput:
    """Train and test a single-objective policy for one weight vector."""
    learner = replicate.new_learner()
    replicate.for_one_weight.train(learner, weights)
    tests = [replicate.test(learner.act, weights[None])]
    return JobOutput(JobResult.of(tests, episodes=learner.episodes, steps=learner.steps).pack())


def handcrafted(replicate: Replicate, grid: Floats) -> JobOutput:
    """Test the task's fixed rules. They ignore the weights, so one test serves them all."""
    assert replicate.task.handcrafted is not None
    once = JobResult.of([replicate.test(replicate.task.handcrafted, grid[:1])])
    totals, returns = (each.repeat(len(grid), axis=1) for each in (once.totals, once.returns))
    return JobOutput(JobResult(totals, returns).pack())


def hybrid(replicate: Replicate, grid: Floats) -> JobOutput:
    """Fit the hybrid learner to as much logged experience as the sweep trains on, and test it."""
    from mogp.learners.hybrid.baseline import train_baseline  # most runs need not import it

    budget = {"episodes": replicate.episodes, "steps": replicate.steps}
    fitted = train_baseline(replicate.task, seed=replicate.seed, gamma=replicate.gamma, **budget)
    training = {"episodes": fitted.episodes, "steps": fitted.steps, "note": fitted.note}
    return JobOutput(JobResult.of([replicate.test(fitted.actor, grid)], **training).pack())


def trivial(replicates: Sequence[Replicate], grid: Floats) -> JobOutput:
    """Test random actions and the best constant ones: a test for each seed, a row for each."""
    first, seeds = replicates[0], [each.seed for each in replicates]
    tests, matters = try_trivial_policies(first.task, grid, seeds, first.eval_episodes, first.gamma)
    return JobOutput(JobResult.of(tests, actions_change_state=matters).pack())


def retrain(replicate: Replicate, weights: Floats, factor: float) -> JobOutput:
    """Train for one weight vector on rewards times `factor`, with a test after each batch."""
    learner, tests = replicate.new_learner(), []
    batch = replace(replicate.for_retraining_batch, task=scaled_task(replicate.task, factor))
    for _ in range(RETRAINING_BATCHES):
        batch.train(learner, weights)
        tests.append(replicate.test(learner.act, weights[None]))
    policy = pack_learner(learner, weights, factor) if replicate.keeps_policies else None
    return JobOutput(
        JobResult.of(tests, episodes=learner.episodes, steps=learner.steps).pack(), policy
    )


def smoke_test(replicate: Replicate, grid: Floats, *, with_hybrid: bool) -> None:
    """Run a tiny sweep. That compiles what workers will need, and finds a broken task early."""
    tiny = replace(replicate, episodes=2, steps=replicate.steps and 20, eval_episodes=2)
    tiny.train(learner := tiny.new_learner())
    _test_on_grid(tiny, _copy(tiny, learner), grid[:2])
    if with_hybrid:
        hybrid(tiny, grid[:2])


def _train_in_stages(
    replicate: Replicate, warm_start: WarmStart | None
) -> tuple[Learner, list[Learner]]:
    """The trained learner, and copies of it from earlier. Copying leaves the training as it is."""

    def start() -> tuple[Learner, Actor | None]:
        learner = replicate.new_learner()
        return learner, warm_start.teach(learner, replicate.seed) if warm_start else None

    def keep_copies(_: Episodes) -> None:
        for stage in _STAGES:
            if stage not in copies and 1 <= stage * replicate.share_used(learner) <= _MAX_OVERSHOOT:
                copies[stage] = _copy(replicate, learner)
                copies[stage].begin(replicate.seed, None)
                copies[stage].finish()  # so that it has learned from all the steps that it counts

    copies: dict[int, Learner] = {}
    learner, explore = start()
    replicate.train(learner, explore=explore, on_batch=keep_copies)
    for stage in set(_STAGES) - copies.keys():  # the batches were too long to stop there
        copies[stage], explore = start()
        replicate.with_budget_share(1, stage).train(copies[stage], explore=explore)
    return learner, [copies[stage] for stage in _STAGES]


def _copy(replicate: Replicate, learner: Learner) -> Learner:
    """The learner as it would be after storing, or a plain copy if the run stores no policies."""
    if replicate.keeps_policies:
        return unpack_learner(pack_learner(learner), replicate.kernel)
    return copy.deepcopy(learner)


def _test_on_grid(replicate: Replicate, learner: Learner, grid: Floats) -> JobResult:
    """Test twice at each weight vector: once to choose, and on fresh episodes to confirm.

    Confirming every weight lets any later rule confirm its choice from the files alone.
    """
    tests = [replicate.test(learner.act, grid, phase) for phase in (Phase.TEST, Phase.CONFIRM)]
    result = JobResult.of(tests, episodes=learner.episodes, steps=learner.steps)
    if not replicate.shows_samples:
        return result
    task, seed = replicate.task, replicate.seed
    samples = task.samples(learner.act, grid, seed)
    inspection = learner.inspect(task, grid, seed) if hasattr(learner, "inspect") else None
    return result._replace(
        samples=samples, inspection=inspection.model_dump() if inspection else None
    )
