"""Ordinary environments side by side, behind the vector API that the loop speaks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mogp.core.arrays import Actions, Bools, Floats
from mogp.core.errors import InputError
from mogp.core.task import TaskSpec
from mogp.envs.actions import action_codec
from mogp.envs.rewards import RewardReader, declared
from mogp.envs.spaces import flatten_observation


class GymBatch(VectorEnv):
    """See `Task.make_envs`. Unlike Gymnasium's own, it never steps an episode that has ended."""

    def __init__(
        self,
        envs: Sequence[Env],
        spec: TaskSpec,
        features: Callable[[Any], Any] | None,
        max_steps: int,
    ) -> None:
        count, columns, actions = len(envs), len(spec.observation), len(spec.actions)
        self.metadata = {"autoreset_mode": AutoresetMode.DISABLED}
        self.num_envs = count
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (columns,))
        self.single_action_space = (
            spaces.Discrete(actions)
            if (box := spec.action_box) is None
            else spaces.Box(np.array(box.low), np.array(box.high), dtype=np.float64)
        )
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._envs, self._features, self._max_steps = envs, features, max_steps
        self._actions = action_codec(spec.actions, spec.action_array)
        self._mask_methods = [declared(env, "action_masks") for env in envs]
        self._read_reward = RewardReader(spec.objectives.names)
        self._observations = np.zeros((count, columns), np.float32)
        self._masks = np.ones((count, actions), np.int8)
        self._rewards = np.zeros((count, len(spec.objectives)))
        self._terminated, self._truncated = np.zeros(count, bool), np.zeros(count, bool)
        self._time = 0

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Floats, dict[str, Any]]:
        self._time = 0
        self._terminated[:] = self._truncated[:] = False
        for row, (env, key) in enumerate(zip(self._envs, seed, strict=True)):
            # 32 bits, because many environments hand the seed on to generators that take no more.
            self._see(row, *reset_result(env.reset(seed=key % 2**32)))
        self._check()
        return self._observations, {"action_mask": self._masks}

    def step(self, actions: Actions) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        self._time += 1
        self._rewards[:] = 0
        capped, values = self._time >= self._max_steps, self._actions.values(actions)
        numbers = values.tolist() if values.ndim == 1 else values
        for row in np.flatnonzero(~(self._terminated | self._truncated)).tolist():
            result = step_result(self._envs[row].step(numbers[row]))
            observation, reward, terminated, truncated, info = result
            if ended := terminated or truncated or capped:
                self._terminated[row], self._truncated[row] = terminated, not terminated
            self._rewards[row] = self._read_reward(reward, info, ended)
            self._see(row, observation, info)
        self._check()
        info = {"action_mask": self._masks}
        return self._observations, self._rewards, self._terminated, self._truncated, info

    def close_extras(self, **options: Any) -> None:
        for env in self._envs:
            env.close()

    def _see(self, row: int, observation: Any, info: Mapping[str, Any]) -> None:
        mask = info.get("action_mask")
        if mask is None and isinstance(observation, dict):
            mask = observation.get("action_mask")
        if self._features is not None:
            observation = self._features(observation)
        if not isinstance(observation, np.ndarray) or observation.ndim != 1:
            observation = flatten_observation(observation)
        _put(self._observations, row, observation, "an observation")
        if mask is None and callable(method := self._mask_methods[row]):
            mask = method()
        if mask is None:
            self._masks[row] = 1
        else:
            self._masks[row] = self._actions.allowed(mask)

    def _check(self) -> None:
        self._read_reward.require_finite(self._rewards)
        if not np.isfinite(self._observations).all():
            raise InputError("the environment gave an observation that is NaN or infinite")
        if not self._masks.all():
            stuck = ~self._masks.any(axis=1)
            if (stuck & ~(self._terminated | self._truncated)).any():
                raise InputError("an action mask allowed no action, yet the episode had not ended")
            self._masks[stuck] = 1


def reset_result(result: Any) -> tuple[Any, dict[str, Any]]:
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise InputError("reset must return (observation, info), as Gymnasium's does")
    return result


def step_result(result: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
    if len(result) != 5:
        raise InputError("step must return (observation, reward, terminated, truncated, info)")
    return result


def _put(table: np.ndarray, row: int, values: np.ndarray, what: str) -> None:
    if len(values) != table.shape[1]:
        raise InputError(f"{what} should hold {table.shape[1]} numbers, but held {len(values)}")
    table[row] = values
