"""The base of the public wrappers: it reads the reward's terms at each step."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.envs.contents import Contents
from mogp.envs.layers import Hook, layers
from mogp.envs.rewards import RewardReader, is_scalar


class RewardTerms(gymnasium.Wrapper):
    """Gives `weights . terms` as the reward, and keeps the terms in `info["vector_reward"]`.

    It reads the terms as a run does: it adds up those of skipped frames, and refuses a misspelt
    name at the end of the first episode. A subclass sets `weights`.
    """

    weights: Floats

    def __init__(self, env: gymnasium.Env, names: Sequence[str], *, checked: bool = False) -> None:
        """`checked` says that a run has already found these names to be right."""
        super().__init__(env)
        self._read, self._checked, self._count = RewardReader(env, names), checked, len(names)
        self._frames: list[list[Floats]] = []  # the terms of each inner layer, within this step
        if any(type(layer).__module__ != TimeLimit.__module__ for layer in layers(env)[:-1]):
            for layer in layers(env)[1:]:
                self._frames.append([])
                Hook(layer, partial(_keep_frame, RewardReader(layer, names), self._frames[-1]))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        # Recorders such as Minari's need the same keys after a reset as after a step.
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, "vector_reward": np.zeros(self._count)}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        for frames in self._frames:
            frames.clear()
        observation, reward, terminated, truncated, info = self.env.step(action)
        terms = self._terms(reward, info)
        if (terminated or truncated) and not self._checked:
            # A key that a whole episode lacked is only rare if the environment's code has it.
            for name in self._read.unseen:
                if not Contents(self.env).mentions(name):
                    raise self._read.misspelt(name)
            self._checked = True
        self._read.require_finite(terms)
        info = {**info, "vector_reward": terms}
        return observation, float(self.weights @ terms), terminated, truncated, info

    def _terms(self, reward: Any, info: dict[str, Any]) -> Floats:
        terms = np.array(self._read(reward, info), float)
        frames = max(self._frames, key=len, default=[])
        if len(frames) > 1 and is_scalar(reward) and np.array_equal(terms, frames[-1]):
            return np.sum(frames, axis=0)  # `info` is the last frame's alone
        return terms


def _keep_frame(read: RewardReader, frames: list[Floats], action: Any, result: Any) -> None:
    if action is not None:
        with suppress(InputError):  # the terms may be made further out
            frames.append(np.array(read(result[1], result[4]), float))
