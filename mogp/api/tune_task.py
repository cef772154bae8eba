"""For `tune` with a task: a trainer returns a policy, and we test it."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mogp.api.evaluation import subject_of
from mogp.core.errors import InputError
from mogp.core.task import Task
from mogp.learners import loop
from mogp.sources.search.trainers.function import Train
from mogp.sources.search.trials import Tested


@dataclass(frozen=True)
class TrainAndTest:
    """Each seed has test episodes of its own, so that fresh trainings are wholly fresh."""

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
        (totals,) = loop.evaluate(
            task, actor, grid, seed=seed, episodes=self.episodes, gamma=1
        ).totals
        return Tested(zip(objectives.names, (totals / objectives.scales).T.tolist(), strict=True))


def _as_policy(returned: Any) -> Any:
    """What `evaluate` takes. A policy that was trained for one balance need not ask for weights."""
    if hasattr(returned, "predict"):  # as in Stable-Baselines3
        return lambda observation, weights: returned.predict(observation, deterministic=True)[0]
    if callable(returned) and "weights" not in (takes := inspect.signature(returned).parameters):
        if "mask" in takes:
            return lambda observation, weights, mask: returned(observation, mask=mask)
        return lambda observation, weights: returned(observation)
    return returned
