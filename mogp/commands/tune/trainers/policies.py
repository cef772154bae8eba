"""For `tune` with a task: a trainer returns a policy, and we test it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.options import TuneOptions
from mogp.commands.tune.outcomes import read_returned
from mogp.commands.tune.trainers.function import Function, Train
from mogp.core.errors import InputError
from mogp.core.task import Task
from mogp.decision.requirements import find_objective
from mogp.learners import loop
from mogp.policies.evaluation import subject_of
from mogp.tasks import resolve_task


def with_task_test(
    options: TuneOptions, function: Function, config: SearchConfig
) -> tuple[SearchConfig, Function]:
    """Wrap a trainer so that its policy is tested on a task, whose objectives are the outcomes."""
    assert config.episodes is not None
    assert options.task is not None
    given: dict[str, Any] = {"max_steps": options.max_steps, "env_options": options.env_options}
    given["objectives"] = config.objectives or None
    task = resolve_task(options.task, own_policy=True, **given)
    known = task.spec.objectives
    config.criteria(known.names)  # refuses a name that the task does not have
    costs = [each for each, scale in zip(known.names, known.scales, strict=True) if scale < 0]
    costs += [find_objective(each, known) for each in config.costs]
    train = _TrainAndTest(function.train, task, config.episodes)
    return replace(config, task_costs=tuple(costs)), replace(function, train=train)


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
        task, actor, trained = subject_of(self.task, returned)
        objectives = self.task.spec.objectives
        if trained and trained.weights is None and set(weights) != set(objectives.names):
            raise InputError(
                "a policy for all weights can be tested only if the terms are the task's "
                f"objectives, {', '.join(objectives.names)}"
            )
        vector = np.abs([weights.get(name, 1.0) for name in objectives.names])
        grid = vector[None] / vector.sum()
        outcomes = loop.evaluate(task, actor, grid, seed=seed, episodes=self.episodes, gamma=1)
        values = dict(
            zip(objectives.names, (outcomes.totals[0] / objectives.scales).T, strict=True)
        )
        return replace(read_returned(values), capped=outcomes.capped, policy=returned)
