"""Test one policy at each weight."""

from os import PathLike
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.commands.evaluate.options import EvaluateOptions
from mogp.commands.evaluate.results import Evaluation
from mogp.commands.options import library_call
from mogp.core.arrays import Floats
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import absolute_path
from mogp.core.imports import is_named, load_named
from mogp.core.task import Task, TaskSpec, TaskSummary, capped_notes
from mogp.core.weights import weight_grid
from mogp.decision.evidence import Sweep
from mogp.decision.statistics import Design
from mogp.envs.user_units import in_user_units
from mogp.envs.wrappers.weight_space import WeightSpace, start_terms
from mogp.learners import loop
from mogp.learners.registry import default_gamma
from mogp.policies.evaluation import subject_of
from mogp.policies.external.kinds import is_external
from mogp.policies.external.stored import TrainedPolicy
from mogp.policies.policy import Policy


@library_call(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> Evaluation:
    """Test a policy at each weight, on the same episodes. The points are in the weights' order.

    The policy is one of mogp's or its file, "handcrafted", "random", or your own: a model of
    Stable-Baselines3, a torch module, or a function of an observation and, if it has those
    parameters, the weights and a `mask`. For one trained in `RandomWeights`, give the same `start`
    and `ranges`; `weights` are then in those units, as dicts or vectors.
    """
    episodes, seed, gamma = options.episodes, options.seed, options.gamma
    require_at_least("episodes", episodes, 1)
    require_at_least("seed", seed, 0)
    if gamma is not None and not 0 <= gamma <= 1:
        raise InputError(f"gamma must be from 0 to 1, not {gamma}")
    policy = _loaded(options.policy)
    task, space = _task_and_space(options, policy)
    conditioned = options.conditioned
    if isinstance(policy, TrainedPolicy):
        policy, conditioned = policy.policy, True
    tested, actor, trained = subject_of(task, policy, space, conditioned=conditioned)
    spec, diagnosis, grid = task.spec, task.diagnose(), _grid(options, space, trained)
    if (values := episodes * grid.size) > loop.MAX_TEST_VALUES:
        raise InputError(
            f"weights x episodes x objectives is {values:,}, and the limit is "
            f"{loop.MAX_TEST_VALUES:,}: lower one of them"
        )
    if gamma is None:  # a mogp policy's own discount; for any other, the default learner's
        gamma = trained._learner.settings.gamma if trained else default_gamma(spec)
    with announce_compilation(), threadpool_limits(1):
        outcomes = loop.evaluate(tested, actor, grid, seed=seed, episodes=episodes, gamma=gamma)
    design = Design(deterministic=diagnosis.randomness == "none" and trained is not None)
    points = Sweep.of(spec.objectives, grid, [outcomes], task.conventions, design).points()
    notes = (
        *(_changes_since_training(trained._learner.spec, spec) if trained else ()),
        *(*diagnosis.faults, *diagnosis.doubts, *capped_notes(outcomes.capped), *diagnosis.notes),
    )
    summary = TaskSummary.of(task)
    return Evaluation(task=summary, episodes=episodes, gamma=gamma, points=points, notes=notes)


def _loaded(policy: Any) -> Any:
    """The object that MODULE:NAME names, or a file's settled path. Anything else is kept."""
    if not isinstance(policy, str | PathLike) or policy in ("handcrafted", "random"):
        return policy
    return load_named(str(policy), "policy") if is_named(policy) else absolute_path(policy)


def _task_and_space(options: EvaluateOptions, policy: Any) -> tuple[Task, WeightSpace]:
    is_own = is_external(policy) or isinstance(policy, TrainedPolicy)
    if options.start is not None and not (is_own or policy == "random"):
        raise InputError("--start is for a policy of your own; mogp's take weights that sum to 1")
    stored = policy.weight_space if isinstance(policy, TrainedPolicy) else None
    names = options.objectives or (stored.terms if stored else start_terms(options.start))
    task = options.resolve_task(objectives=names, own_policy=is_own or policy == "random")
    space = WeightSpace.of(task.spec.objectives.names, options.start, options.ranges).or_stored(
        stored
    )
    return in_user_units(task, space), space


def _grid(options: EvaluateOptions, space: WeightSpace, trained: Policy | None) -> Floats:
    """The weight vectors to test, in the order given. With `start`, their absolute values."""
    weights, lattice = options.weights, options.lattice
    if space.start is not None:
        if lattice is not None:
            raise InputError("a lattice is for weights that sum to 1: with --start, give --weights")
        return np.abs(space.vectors([space.start] if weights is None else weights))
    if weights is None and lattice is None and trained and trained.weights is not None:
        return np.array([trained.weights])
    if weights is None or lattice is not None or (isinstance(weights, str) and "..." in weights):
        return weight_grid(weights, len(space.terms), lattice)
    return space.vectors(weights)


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
