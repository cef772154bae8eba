"""Offer an environment's action mask where trainers look for it."""

from typing import Any

import gymnasium
import numpy as np

from mogp.core.arrays import Masks
from mogp.envs.actions import ListedActions
from mogp.envs.masks import MaskReader, MaskSource


class ActionMasks(gymnasium.Wrapper):
    """Adds the method `action_masks`, as MaskablePPO needs it, wherever the mask really is."""

    def __init__(self, env: gymnasium.Env, source: MaskSource, actions: ListedActions) -> None:
        super().__init__(env)
        self._read_mask = MaskReader(env, source, actions)
        self._actions = actions
        self._latest: tuple[Any, dict[str, Any]] = (None, {})  # the observation and the info

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._latest = self.env.reset(seed=seed, options=options)
        return self._latest

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._latest = result[0], result[4]
        return result

    def action_masks(self) -> Masks:
        allowed: Any = self._read_mask(*self._latest)
        if allowed is None:
            allowed = np.ones(self._actions.count, bool)
        return self._actions.mask(allowed)
