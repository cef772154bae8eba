"""A chosen balance as an ordinary environment, for libraries that want one reward."""

import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.weights import weight_vector
from mogp.envs.rewards import declared_objectives, is_scalar, numbered
from mogp.envs.wrappers.terms import RewardTerms


class ScalarReward(RewardTerms, RecordConstructorArgs):
    """Gives `weights . objectives` as the reward, and keeps the vector in `info["vector_reward"]`.

    `balance` is what `mogp.balance` returned, its `choice`, or weights. With bare weights, pass
    `objectives` if the reward's terms are keys of `info`.

    >>> env = ScalarReward(gymnasium.make("mogp/Dialogue-v0", domain="CamRestaurants"), 0.6)
    """

    def __init__(
        self, env: gymnasium.Env, balance: Any, *, objectives: Sequence[str] | None = None
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"ScalarReward wraps one gymnasium.Env, not {env!r}")
        weights = choice = getattr(balance, "choice", balance)
        if from_run := hasattr(choice, "verdict"):
            if choice.weights is None or choice.point is None:
                raise InputError(f"no weights were chosen. {choice.message}")
            if choice.verdict == "unsupported":
                warnings.warn("these weights come from a run that is unsupported", stacklevel=2)
            weights, objectives = choice.weights, objectives or list(choice.point.mean)
        known = declared_objectives(env, objectives)
        names = known.names if known else numbered(max(2, np.size(weights)))
        self.weights, self._named = weight_vector(weights, len(names)), known is not None
        # Plain values, so that `gymnasium.make(env.spec)` can make this again.
        RecordConstructorArgs.__init__(self, balance=self.weights.tolist(), objectives=objectives)
        RewardTerms.__init__(self, env, names, checked=from_run)

    def _terms(self, reward: Any, info: dict[str, Any]) -> Floats:
        if not self._named and is_scalar(info.get("vector_reward", reward)):
            raise InputError(f"pass objectives=, the reward's terms among the keys {list(info)}")
        return super()._terms(reward, info)
