"""The work of each kind of job: train a policy, test it, and return the files to store.

Workers import this module, so it leaves out the statistics and the reports.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.recording import Recording
from mogp.commands.balance.replicate import RETRAINING_BATCHES, Replicate
from mogp.commands.balance.training import STAGES, Training
from mogp.core.arrays import Actions, Floats, Keys, Masks
from mogp.core.digests import short_digest
from mogp.core.errors import NotFiniteError
from mogp.core.policy import Actor
from mogp.core.streams import Phase
from mogp.learners.base import Learner
from mogp.learners.scaled_task import scaled_task
from mogp.learners.storage import pack_learner, unpack_learner
from mogp.learners.trivial import try_trivial_policies
from mogp.learners.warm_start import WarmStart
from mogp.runs.jobs import JobOutput

# Every weight is tested to choose, and again on fresh episodes, so that any later rule can confirm
# its choice from the files alone.
_PHASES = (Phase.TEST, Phase.CONFIRM)
_REPORT_SECONDS = 0.05


def isolated(work: Callable[..., JobOutput], *arguments: Any) -> JobOutput:
    """Do a job's work, so that a number that is not finite ends this job and no other."""
    try:
        return work(*arguments)
    except NotFiniteError as error:
        return JobOutput(None, error=str(error))


def sweep(
    replicate: Replicate,
    grid: Floats,
    warm_start: WarmStart | None,
    checkpoint: bytes | None,
    report: Callable[[float], None],
) -> JobOutput:
    """One segment of training a policy over random weights, and testing it at each weight."""
    training = Training(replicate, grid, warm_start, checkpoint)
    report(training.seconds)
    if not training.advance(report) or not _test_trained(training, report):
        return JobOutput(None, checkpoint=training.pack())
    learner, (first, fresh, *earlier) = training.learner, training.tests
    policy = pack_learner(learner) if replicate.keeps_policies else None
    stages = JobResult.stacked(earlier)
    result = _with_samples(replicate, learner, grid, JobResult.stacked([first, fresh]))._replace(
        stages=[(each.episodes, each.steps) for each in earlier],
        stage_totals=stages.totals,
        stage_returns=stages.returns,
        policy_digest=short_digest(policy or b""),
        last_gain=training.gain,
        recording=Recording.of(replicate, learner.act, grid),
    )
    return JobOutput(result.pack(), policy, training.pack(with_tests=False))


def extend_curve(replicate: Replicate, grid: Floats, policy: bytes) -> JobOutput:
    """Test a stored policy at more weights that the rule may choose."""
    learner = unpack_learner(policy, replicate.kernel)
    tests = [replicate.test(learner.act, grid, phase) for phase in _PHASES]
    result = JobResult.of(tests, episodes=learner.episodes, steps=learner.steps)
    return JobOutput(_with_samples(replicate, learner, grid, result).pack())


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
    result = JobResult.of(tests, episodes=learner.episodes, steps=learner.steps)
    return JobOutput(result._replace(policy_digest=short_digest(policy or b"")).pack(), policy)


def smoke_test(replicate: Replicate, grid: Floats, *, with_hybrid: bool) -> None:
    """Run a tiny sweep. That compiles what workers will need, and finds a broken task early."""
    tiny = replace(replicate, episodes=2, steps=replicate.steps and 20, eval_episodes=2)
    tiny.train(learner := tiny.new_learner())
    stored = tiny.copy_of(learner)
    _with_samples(tiny, stored, grid[:2], JobResult.of([tiny.test(stored.act, grid[:2])]))
    if with_hybrid:
        hybrid(tiny, grid[:2])


def _test_trained(training: Training, report: Callable[[float], None]) -> bool:
    """Test the policy twice, and then its earlier stages. Returns False if it must pause first."""
    replicate, grid = training.replicate, training.grid
    episodes = replicate.eval_episodes
    shorter = replace(replicate, eval_episodes=min(episodes, max(episodes // 4, 10)))
    tests = [(replicate, phase, 1) for phase in _PHASES]
    tests += [(shorter, Phase.TEST, stage) for stage in STAGES]
    position = training.seconds
    for number, (tester, phase, stage) in enumerate(tests):
        seconds = tester.test_seconds * len(grid)
        if number == len(training.tests):
            if not training.has_time_to_test(tester.eval_episodes * len(grid)):
                return False
            learner = training.at_stage(stage)
            actor = _reporting(learner.act, replicate, report, position, position + seconds)
            outcomes = tester.test(actor, grid, phase)
            result = JobResult.of([outcomes], episodes=learner.episodes, steps=learner.steps)
            training.tests.append(result)
            report(position + seconds)
        position += seconds
    return True


def _reporting(
    actor: Actor, replicate: Replicate, report: Callable[[float], None], start: float, end: float
) -> Actor:
    """The same actor, which reports its steps as progress from `start` to `end` at most."""
    step_seconds = replicate.costs._replace(is_estimate=True).test_step
    position = reported = start

    def act(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        nonlocal position, reported
        position = min(position + len(keys) * step_seconds, end)
        if position - reported >= _REPORT_SECONDS:
            report(reported := position)
        return actor(observations, masks, weights, keys)

    return act


def _with_samples(
    replicate: Replicate, learner: Learner, grid: Floats, result: JobResult
) -> JobResult:
    """Add what the report shows of the first seed: episodes, and the learner's diagnostics."""
    if not replicate.shows_samples:
        return result
    task, seed = replicate.task, replicate.seed
    samples = task.samples(learner.act, grid, seed)
    inspection = learner.inspect(task, grid, seed) if hasattr(learner, "inspect") else None
    return result._replace(
        samples=samples, inspection=inspection.model_dump() if inspection else None
    )
