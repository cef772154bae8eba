"""The short jobs of a run, each of which tests a policy and returns the files to store.

The jobs that train are in `sweep_job.py` and `fixed_weight_jobs.py`. Workers import all three,
so they leave out the statistics and the reports.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.replicate import Replicate
from mogp.core.arrays import Floats
from mogp.core.errors import NotFiniteError
from mogp.core.streams import Phase
from mogp.learners.base import Learner
from mogp.learners.storage import unpack_learner
from mogp.learners.trivial import try_trivial_policies
from mogp.runs.jobs import JobOutput

# Every weight is tested to choose, and again on fresh episodes, so that any later rule can confirm
# its choice from the files alone.
TEST_PHASES = (Phase.TEST, Phase.CONFIRM)


def isolated(work: Callable[..., JobOutput], *arguments: Any) -> JobOutput:
    """Do a job's work, and turn a NaN into a failure of this job alone."""
    try:
        return work(*arguments)
    except NotFiniteError as error:
        return JobOutput(None, error=str(error))


def extend_curve(replicate: Replicate, grid: Floats, policy: bytes) -> JobOutput:
    """Test a stored policy at more weights that the rule may choose."""
    learner = unpack_learner(policy, replicate.kernel)
    tests = [replicate.test(learner.act, grid, phase) for phase in TEST_PHASES]
    result = JobResult.of(tests, episodes=learner.episodes, steps=learner.steps)
    return JobOutput(add_examples(replicate, learner, grid, result).pack())


def extend_reference(replicate: Replicate, grid: Floats, policy: bytes) -> JobOutput:
    """Test a stored policy on the reference grid. Its points are never chosen or confirmed."""
    learner = unpack_learner(policy, replicate.kernel)
    return JobOutput(JobResult.of([replicate.test(learner.act, grid)]).pack())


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


def smoke_test(replicate: Replicate, grid: Floats, *, with_hybrid: bool) -> None:
    """Run a tiny sweep. That compiles what workers will need, and finds a broken task early."""
    tiny = replace(replicate, episodes=2, steps=replicate.steps and 20, eval_episodes=2)
    tiny.train(learner := tiny.new_learner())
    stored = tiny.copy_of(learner)
    add_examples(tiny, stored, grid[:2], JobResult.of([tiny.test(stored.act, grid[:2])]))
    if with_hybrid:
        hybrid(tiny, grid[:2])


def add_examples(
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
