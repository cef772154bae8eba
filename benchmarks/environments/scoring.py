"""The tasks on which mogp meets morl-baselines, and the one scorer that both go through."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import VectorWrapper

from mogp.core.arrays import Floats
from mogp.core.policy import Actor
from mogp.core.task import Task, TaskWrapper
from mogp.core.weights import default_grid, simplex_lattice
from mogp.envs.task import GymTask
from mogp.learners.loop import evaluate
from mogp.tasks import resolve_task


class Problem(NamedTuple):
    gamma: float
    lattice: int | None
    steps: int  # mogp's budget


DIALOGUE = "CamRestaurants"
PROBLEMS = {
    "deep-sea-treasure-v0": Problem(0.99, 100, 8000),
    "fruit-tree-v0": Problem(0.99, 4, 8000),
    "resource-gathering-v0": Problem(0.9, 10, 16_000),
    DIALOGUE: Problem(1.0, None, 20_000),
}
_DEATH_CHANCE, _DEATH = 0.1, np.array([-1.0, 0.0, 0.0])  # on an enemy of resource-gathering


class _NoMasks(VectorWrapper):
    def reset(self, **options: Any) -> Any:
        return self._unmasked(*self.env.reset(**options))

    def step(self, actions: Any) -> Any:
        return self._unmasked(*self.env.step(actions))

    @staticmethod
    def _unmasked(*result: Any) -> Any:
        return *result[:-1], {"action_mask": np.ones_like(result[-1]["action_mask"])}


class _UnmaskedTask(TaskWrapper):
    """The peer cannot use masks, so mogp goes without them too."""

    def make_envs(self, count: int, seed: int) -> VectorWrapper:
        return _NoMasks(self.task.make_envs(count, seed))


def make_task(name: str) -> Task:
    return _UnmaskedTask(resolve_task(name)) if name == DIALOGUE else resolve_task(name)


def score(name: str, actor: Actor, seed: int) -> dict[str, float]:
    """Expected utility when asked for each weight; and set EU, and the loss if a front is known."""
    task, (gamma, lattice, _) = make_task(name), PROBLEMS[name]
    if isinstance(task, GymTask) and lattice:
        grid, front = simplex_lattice(len(task.spec.objectives), lattice), task.known_front(gamma)
        returns = exact_returns(task, actor, grid, gamma)
    else:
        grid, front = default_grid(2), None
        outcomes = evaluate(task, actor, grid, seed=seed, episodes=300, gamma=gamma)
        returns = outcomes.discounted.mean(axis=1)
    utilities = (grid * returns).sum(axis=1)
    scores = {"eu": utilities.mean(), "set_eu": (grid @ returns.T).max(axis=1).mean()}
    if front is not None:
        best = (grid @ front.T).max(axis=1)
        scores |= {"optimum": best.mean(), "mul": (best - utilities).max()}
    return {key: float(value) for key, value in scores.items()}


class _Lucky:
    """Stands in for an environment's generator: the agent survives every draw, and we count it."""

    draws = 0

    def random(self) -> float:
        self.draws += 1
        return 1.0


def exact_returns(task: GymTask, actor: Actor, grid: Floats, gamma: float) -> Floats:
    """Expected discounted returns with no sampling error, for tasks whose only chance is death."""
    env, masks = task.make_env(), np.ones((1, len(task.spec.actions)), np.int8)
    keys = np.zeros(1, np.uint64)

    def chooser(weights: Floats) -> Callable[[Any], int]:
        return lambda seen: int(actor(seen[None], masks, weights[None], keys)[0])

    return np.array([_exact_return(env, chooser(weights), gamma) for weights in grid])


def _exact_return(env: Any, choose: Callable[[Any], int], gamma: float) -> Floats:
    observation, _ = env.reset(seed=0)
    luck = env.unwrapped.np_random = _Lucky()
    total, discount, ended = np.zeros(env.unwrapped.reward_space.shape), 1.0, False
    while not ended:
        draws = luck.draws
        observation, reward, terminated, truncated, _ = env.step(choose(observation))
        if luck.draws > draws:
            total += discount * _DEATH_CHANCE * _DEATH
            discount *= 1 - _DEATH_CHANCE
        total += discount * reward.astype(float)
        discount, ended = discount * gamma, terminated or truncated
    return total
