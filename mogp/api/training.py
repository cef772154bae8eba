"""Train one policy, and evaluate one."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.api.policies import Policy, as_policy
from mogp.api.tasks import TaskName, TaskOptions, require_dialogue, resolve_task
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import require_writable, unpack_arrays
from mogp.core.policy import Actor, random_actor
from mogp.core.records import Record
from mogp.core.task import Task, TaskSpec, TaskSummary
from mogp.core.weights import Weight, Weights, weight_grid, weight_vector
from mogp.decision.evidence import Sweep
from mogp.decision.results import Curve
from mogp.learners import loop
from mogp.learners.registry import LearnerChoice, make_learner
from mogp.learners.scaled_task import scaled_task
from mogp.learners.storage import POLICY_FORMAT, require_fit


class Evaluation(Record):
    """How one policy does at each weight vector, on the same episodes."""

    format: int = 1
    task: TaskSummary
    gamma: float  # the discount of each point's utility
    points: Curve
    notes: tuple[str, ...] = ()  # cautions to show with the result


def train(
    task: TaskName,
    *,
    out: str | PathLike[str] | None = None,
    weights: Weight | None = None,
    learner: LearnerChoice = None,
    policy: Policy | str | PathLike[str] | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    gamma: float | None = None,
    learner_settings: Mapping[str, Any] | None = None,
    **options: Unpack[TaskOptions],
) -> Policy:
    """Train a policy over random weights, or for one vector of `weights`, and save it as `out`.

    The budget is the learner's, unless `episodes` or `steps` says otherwise. Given a `policy`,
    training carries on from it, with its learner and settings, on episodes it has not seen.
    """
    require_at_least("seed", seed, 0)
    if out is not None:
        _require_writable(Path(out))
    problem = resolve_task(task, **options)
    if policy is None:
        fixed = None if weights is None else weight_vector(weights, len(problem.spec.objectives))
        settings = {"gamma": gamma, **(learner_settings or {})}
        policy = Policy(make_learner(problem.spec, learner, **settings), fixed)
    elif any(given is not None for given in (weights, learner, gamma, learner_settings)):
        raise InputError("a policy trains on with its own weights, learner and settings")
    policy = as_policy(policy)
    require_fit(policy._learner.spec, problem.spec)
    episodes, steps = policy._learner.budget(episodes, steps)
    with announce_compilation(), threadpool_limits(1):
        loop.train(
            scaled_task(problem, policy._reward_factor),
            policy._learner,
            seed=seed,
            episodes=episodes,
            steps=steps,
            weights=policy._weights,
        )
    if out is not None:
        policy.save(out)
    return policy


def evaluate(
    task: TaskName,
    policy: Policy | str | PathLike[str],
    *,
    weights: Weights | None = None,
    lattice: int | None = None,
    episodes: int = 300,
    seed: int = 0,
    gamma: float | None = None,
    **options: Unpack[TaskOptions],
) -> Evaluation:
    """Test a policy, a policy file, "handcrafted" or "random" on `episodes` at each weight."""
    require_at_least("episodes", episodes, 1)
    require_at_least("seed", seed, 0)
    if gamma is not None and not 0 <= gamma <= 1:
        raise InputError(f"gamma must be from 0 to 1, not {gamma}")
    problem = resolve_task(task, **options)
    objectives = problem.spec.objectives
    if policy in ("handcrafted", "random"):
        actor = _fixed_actor(problem, policy == "random")
        learner = make_learner(problem.spec)  # lends its discount, so that utilities compare
    else:
        policy = as_policy(policy)
        require_fit(policy._learner.spec, problem.spec)
        actor, learner = policy._act, policy._learner
        if weights is None and lattice is None and policy.weights is not None:
            weights = np.array([policy.weights])
    grid = weight_grid(weights, len(objectives), lattice)
    gamma = learner.settings.gamma if gamma is None else gamma
    with announce_compilation(), threadpool_limits(1):
        outcomes = loop.evaluate(problem, actor, grid, seed=seed, episodes=episodes, gamma=gamma)
    points = Sweep.of(objectives, grid, [outcomes], problem.conventions).points()
    notes = _changes_since_training(learner.spec, problem.spec)
    return Evaluation(task=TaskSummary.of(problem), gamma=gamma, points=points, notes=notes)


def _changes_since_training(trained: TaskSpec, tested: TaskSpec) -> tuple[str, ...]:
    """A forgotten flag would otherwise pass for a poor policy."""
    return tuple(
        f"The policy was trained with {name} = {then}, and this test has {now}."
        for name in ("setting", "error_rate", "hang_up", "max_steps", "arguments")
        if (then := trained.details.get(name)) != (now := tested.details.get(name))
    )


def _fixed_actor(task: Task, random: bool) -> Actor:
    return (
        random_actor(task.spec)
        if random
        else require_dialogue(task, "the handcrafted policy").handcrafted
    )


def _require_writable(path: Path) -> None:
    """Find out before training, not after."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file, such as {path / 'policy.npz'}")
    if path.exists():
        try:
            unpack_arrays(path, "policy", POLICY_FORMAT)
        except InputError as error:
            raise InputError(f"{path} exists and is no policy: choose another --out") from error
    require_writable(path)
