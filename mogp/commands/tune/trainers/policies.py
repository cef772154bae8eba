"""For `tune` with a task: a trainer returns a policy, and we test it."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.trainers.function import Function, Train
from mogp.commands.tune.trials import Tested
from mogp.core.errors import InputError
from mogp.core.task import Task
from mogp.decision.criteria import make_criteria
from mogp.decision.requirements import find_objective
from mogp.learners import loop
from mogp.policies.evaluation import subject_of
from mogp.tasks import TaskName, TaskOptions, resolve_task


def with_task_test(
    name: TaskName, max_steps: int | None, function: Function, config: SearchConfig
) -> tuple[SearchConfig, Function]:
    """Wrap a trainer so that its policy is tested on a task, whose objectives are the outcomes."""
    assert config.episodes is not None
    options = TaskOptions(objectives=config.objectives) if config.objectives else TaskOptions()
    if max_steps is not None:
        options["max_steps"] = max_steps
    task = resolve_task(name, **options)
    known = task.spec.objectives
    make_criteria(known, **config.options)
    costs = [each for each, scale in zip(known.names, known.scales, strict=True) if scale < 0]
    costs += [find_objective(each, known) for each in config.costs]
    train = _TrainAndTest(function.train, task, config.episodes)
    return replace(config, costs=tuple(costs)), replace(function, train=train)


@dataclass(frozen=True)
class _TrainAndTest:
    """Trains a policy and tests it. Each seed has test episodes of its own."""

    train: Train
    task: Task
    episodes: int

    def __call__(self, weights: dict[str, float], seed: int) -> Any:
        returned = self.train(dict(weights), seed)
        if returned is None or isinstance(returned, Mapping):
            return returned
        task, actor, trained = subject_of(self.task, _as_policy(returned))
        objectives = self.task.spec.objectives
        if trained and trained.weights is None and set(weights) != set(objectives.names):
            raise InputError(
                "a policy for all weights can be tested only if the terms are the task's "
                f"objectives, {', '.join(objectives.names)}"
            )
        vector = np.abs([weights.get(name, 1.0) for name in objectives.names])
        grid = vector[None] / vector.sum()
        outcomes = loop.evaluate(task, actor, grid, seed=seed, episodes=self.episodes, gamma=1)
        values = (outcomes.totals[0] / objectives.scales).T.tolist()
        tested = Tested(zip(objectives.names, values, strict=True))
        tested.capped = outcomes.capped
        return tested


def _as_policy(returned: Any) -> Any:
    """What `evaluate` takes. A policy that was trained for one balance need not ask for weights."""
    if hasattr(returned, "predict"):  # as in Stable-Baselines3
        return lambda observation, weights: returned.predict(observation, deterministic=True)[0]
    if callable(returned) and "weights" not in (takes := inspect.signature(returned).parameters):
        if "mask" in takes:
            return lambda observation, weights, mask: returned(observation, mask=mask)
        return lambda observation, weights: returned(observation)
    return returned
