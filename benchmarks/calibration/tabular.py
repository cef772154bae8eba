"""Small synthetic tasks in which any policy's true outcomes can be computed exactly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete
from gymnasium.vector import VectorEnv

from mogp.core.arrays import Floats, Ints
from mogp.core.policy import Actor
from mogp.core.streams import derive_keys, uniforms
from mogp.core.task import Coordinate, Objectives, Task, TaskSpec

QUANTILES = 4000  # a step's luck is one of so many equally likely draws


@dataclass(frozen=True)
class Tabular(Task):
    """Episodes start in a state drawn from `starts`, and are cut off after `horizon` steps."""

    names: tuple[str, ...]
    rewards: Floats  # (states, actions, draws, objectives)
    following: Ints  # (states, actions, draws)
    starts: Ints
    horizon: int = 1

    @cached_property
    def spec(self) -> TaskSpec:
        states, actions = self.following.shape[:2]
        return TaskSpec(
            name="Tabular",
            source="environment",
            env_id=None,
            objectives=Objectives(names=self.names, scales=(1,) * len(self.names)),
            actions=tuple(map(str, range(actions))),
            observation=(Coordinate(kind="category", low=0, high=states - 1),),
        )

    def make_envs(self, count: int, seed: int) -> VectorEnv:
        return _Envs(self, count)

    def actions_of(self, actor: Actor, weights: Floats) -> Ints:
        """A policy's action in each state."""
        states, actions = self.following.shape[:2]
        observations = np.arange(states, dtype=np.float32)[:, None]
        masks, keys = np.ones((states, actions), np.int8), np.zeros(states, np.uint64)
        return actor(observations, masks, np.tile(weights, (states, 1)), keys)

    def true_means(self, actions: Ints) -> Floats:
        states = np.arange(len(actions))
        paid, following = (
            self.rewards[states, actions].mean(axis=1),
            self.following[states, actions],
        )
        values = np.zeros_like(paid)
        for _ in range(self.horizon):
            values = paid + values[following].mean(axis=1)
        return values[self.starts].mean(axis=0)

    def first_rewards(self, actions: Ints) -> Floats:
        """Every equally likely outcome of an episode of one step."""
        return self.rewards[self.starts, actions[self.starts]].reshape(-1, len(self.names))

    def best_actions(self, weights: Floats) -> Ints:
        """The first actions of the optimal policy, which over a long horizon is stationary."""
        paid, values = self.rewards.mean(axis=2) @ weights, np.zeros(len(self.rewards))
        for _ in range(self.horizon):
            q = paid + values[self.following].mean(axis=2)
            values = q.max(axis=1)
        return q.argmax(axis=1)


class _Envs(VectorEnv):
    def __init__(self, task: Tabular, count: int) -> None:
        self.task, self.num_envs = task, count
        self.action_space = MultiDiscrete([task.following.shape[1]] * count)
        self._info = {"action_mask": np.ones((count, task.following.shape[1]), np.int8)}

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self._luck = uniforms(derive_keys(np.array(seed, np.uint64), 7), self.task.horizon + 1).T
        self._states, self._time = self.task.starts[self._draw(0, len(self.task.starts))], 0
        return self._states[:, None].astype(np.float32), self._info

    def step(self, actions: Ints) -> Any:
        self._time += 1
        at = self._states, actions, self._draw(self._time, self.task.following.shape[2])
        self._states = self.task.following[at]
        over = np.full(self.num_envs, self._time == self.task.horizon)
        ends = (over, over & False) if self.task.horizon == 1 else (over & False, over)
        return self._states[:, None].astype(np.float32), self.task.rewards[at], *ends, self._info

    def _draw(self, time: int, choices: int) -> Ints:
        return (self._luck[time] * choices).astype(int)
