"""Test one policy at each weight."""

import inspect
from collections.abc import Callable
from os import PathLike
from typing import Any, NamedTuple, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.core.arrays import Floats, Masks
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.policy import Actor, random_actor
from mogp.core.records import Record
from mogp.core.task import Task, TaskSpec, TaskSummary, capped_notes
from mogp.core.weights import Weights, weight_grid
from mogp.decision.evidence import Sweep
from mogp.decision.results import Curve
from mogp.decision.statistics import Design
from mogp.envs.actions import action_codec
from mogp.learners import loop
from mogp.learners.registry import default_gamma
from mogp.learners.storage import require_fit
from mogp.policies.hybrid import HybridPolicy
from mogp.policies.hybrid_control import control
from mogp.policies.loading import load_any_policy
from mogp.policies.policy import Policy
from mogp.tasks import TaskName, TaskOptions, require_dialogue, resolve_task


class Evaluation(Record):
    """How one policy does at each weight vector, on the same episodes."""

    format: int = 1
    task: TaskSummary
    gamma: float  # the discount of each point's utility
    points: Curve
    notes: tuple[str, ...] = ()  # cautions to show with the result


class Subject(NamedTuple):
    """What is tested, and the task as that needs it."""

    task: Task
    actor: Actor
    trained: Policy | None = None


def evaluate(
    task: TaskName,
    policy: Policy | HybridPolicy | str | PathLike[str] | Callable[..., Any],
    *,
    weights: Weights | None = None,
    lattice: int | None = None,
    episodes: int = 300,
    seed: int = 0,
    gamma: float | None = None,
    **options: Unpack[TaskOptions],
) -> Evaluation:
    """Test a policy of either kind, its file, "handcrafted" or "random" at each weight.

    The policy may also be a function from an observation and a weight vector to an action. If it
    has a parameter called `mask`, it gets the action mask too.
    """
    require_at_least("episodes", episodes, 1)
    require_at_least("seed", seed, 0)
    if gamma is not None and not 0 <= gamma <= 1:
        raise InputError(f"gamma must be from 0 to 1, not {gamma}")
    problem = resolve_task(task, **options)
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


def subject_of(task: Task, policy: Any) -> Subject:
    if policy == "random":
        return Subject(task, random_actor(task.spec))
    if policy == "handcrafted":
        return Subject(task, require_dialogue(task, "the handcrafted policy").handcrafted)
    if callable(policy):
        return Subject(*task.driven_by(_checked(policy, task.spec)))
    if not isinstance(trained := load_any_policy(policy), Policy):
        return Subject(*control(trained, task).for_episodes())
    require_fit(trained._learner.spec, task.spec)
    if trained._learner.spec.details.get("own_features") != task.spec.details.get("own_features"):
        raise InputError(
            "give features= in the test if, and only if, the policy was trained with it"
        )
    return Subject(task, trained._act, trained)


def _checked(function: Callable[..., Any], spec: TaskSpec) -> Callable[[Any, Floats, Masks], Any]:
    """A user's function, whose actions are checked before the environment gets them."""
    codec = action_codec(spec.actions, spec.action_array)
    takes_mask = "mask" in inspect.signature(function).parameters and codec.count > 0

    def choose(observation: Any, weights: Floats, mask: Masks) -> Any:
        value = function(observation, weights, **({"mask": codec.mask(mask)} if takes_mask else {}))
        action = codec.action(value)
        if codec.count and not mask[action]:
            raise InputError(
                f"the policy chose {value!r}, which the action mask forbids. Give the function a "
                "parameter called mask, and choose among the actions that it allows"
            )
        return action

    return choose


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
