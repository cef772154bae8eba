"""Test one policy at each weight."""

from os import PathLike

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.commands.evaluate.options import EvaluateOptions
from mogp.commands.options import library_call
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import settled
from mogp.core.records import Record
from mogp.core.task import TaskSpec, TaskSummary, capped_notes
from mogp.core.weights import weight_grid
from mogp.decision.evidence import Sweep
from mogp.decision.results import Curve
from mogp.decision.statistics import Design
from mogp.learners import loop
from mogp.learners.registry import default_gamma
from mogp.policies.evaluation import subject_of


class Evaluation(Record):
    """How one policy does at each weight vector, on the same episodes."""

    format: int = 1
    task: TaskSummary
    gamma: float  # the discount of each point's utility
    points: Curve
    notes: tuple[str, ...] = ()  # cautions to show with the result


@library_call(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> Evaluation:
    """Test a policy of either kind, its file, "handcrafted" or "random" at each weight.

    The policy may also be a function from an observation and a weight vector to an action. If it
    has a parameter called `mask`, it gets the action mask too.
    """
    episodes, seed, gamma = options.episodes, options.seed, options.gamma
    weights, lattice, policy = options.weights, options.lattice, options.policy
    if isinstance(policy, str | PathLike) and policy not in ("handcrafted", "random"):
        policy = settled(policy)
    require_at_least("episodes", episodes, 1)
    require_at_least("seed", seed, 0)
    if gamma is not None and not 0 <= gamma <= 1:
        raise InputError(f"gamma must be from 0 to 1, not {gamma}")
    problem = options.resolve_task()
    spec, diagnosis = problem.spec, problem.diagnose()
    tested, actor, trained = subject_of(problem, policy)
    if weights is None and lattice is None and trained and trained.weights is not None:
        weights = np.array([trained.weights])
    grid = weight_grid(weights, len(spec.objectives), lattice)
    if (values := episodes * grid.size) > loop.MAX_TEST_VALUES:
        raise InputError(
            f"weights x episodes x objectives is {values:,}, and the limit is "
            f"{loop.MAX_TEST_VALUES:,}: lower one of them"
        )
    if gamma is None:  # the default learner lends its own, so that utilities compare
        gamma = trained._learner.settings.gamma if trained else default_gamma(spec)
    with announce_compilation(), threadpool_limits(1):
        outcomes = loop.evaluate(tested, actor, grid, seed=seed, episodes=episodes, gamma=gamma)
    design = Design(deterministic=diagnosis.randomness == "none" and trained is not None)
    points = Sweep.of(spec.objectives, grid, [outcomes], problem.conventions, design).points()
    notes = (
        *(_changes_since_training(trained._learner.spec, spec) if trained else ()),
        *(*diagnosis.faults, *diagnosis.doubts, *capped_notes(outcomes.capped), *diagnosis.notes),
    )
    return Evaluation(task=TaskSummary.of(problem), gamma=gamma, points=points, notes=notes)


def _changes_since_training(trained: TaskSpec, tested: TaskSpec) -> tuple[str, ...]:
    """A forgotten flag would otherwise pass for a poor policy."""
    then, now = trained.details, tested.details
    changes = [
        f"The policy was trained with {name} = {then.get(name)}, and this test has {now.get(name)}."
        for name in ("setting", "error_rate", "hang_up", "max_steps")
        if then.get(name) != now.get(name)
    ]
    # Policies of the first releases have no digest.
    digest = now.get("arguments_digest")
    if then.get("arguments_digest", digest) != digest:
        changes.append("The policy was trained with other arguments to the environment.")
    return tuple(changes)
