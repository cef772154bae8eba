"""A chosen balance as an ordinary environment, for libraries that want one reward."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from mogp.core.errors import InputError
from mogp.core.weights import weight_vector
from mogp.envs.contents import Contents
from mogp.envs.rewards import RewardReader, declared_objectives, is_scalar, numbered


class ScalarReward(gymnasium.Wrapper, RecordConstructorArgs):
    """Gives `weights . objectives` as the reward, and keeps the vector in `info["vector_reward"]`.

    `balance` is what `mogp.balance` returned, its `choice`, or weights. With bare weights, pass
    `objectives` if the reward's terms are keys of `info`.

    >>> env = ScalarReward(gymnasium.make("mogp/Dialogue-v0", domain="CamRestaurants"), 0.6)
    """

    def __init__(
        self,
        env: gymnasium.Env,
        balance: Any,
        *,
        objectives: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"ScalarReward wraps one gymnasium.Env, not {env!r}")
        weights = getattr(balance, "choice", balance)
        self._names_checked = hasattr(weights, "verdict")  # a run's probe has checked them
        if self._names_checked:
            if weights.weights is None or weights.point is None:
                raise InputError(f"no weights were chosen. {weights.message}")
            objectives = objectives or list(weights.point.mean)
            weights = weights.weights
        known = declared_objectives(env, objectives)
        names = known.names if known else numbered(max(2, np.size(weights)))
        self.weights = weight_vector(weights, len(names))
        self._read, self._named = RewardReader(env, names), known is not None
        # Plain values, so that `gymnasium.make(env.spec)` can make this again.
        RecordConstructorArgs.__init__(self, balance=self.weights.tolist(), objectives=objectives)
        gymnasium.Wrapper.__init__(self, env)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        # Recorders such as Minari's need the same keys after a reset as after a step.
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, "vector_reward": np.zeros(len(self.weights))}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not self._named and is_scalar(info.get("vector_reward", reward)):
            raise InputError(f"pass objectives=, the reward's terms among the keys {list(info)}")
        vector = np.array(self._read(reward, info), float)
        if (terminated or truncated) and not self._names_checked:
            # A key that a whole episode lacked is rare if the environment's code has it.
            for name in self._read.unseen:
                if not Contents(self.env).mentions(name):
                    raise self._read.misspelt(name)
            self._names_checked = True
        self._read.require_finite(vector)
        info = {**info, "vector_reward": vector}
        return observation, float(self.weights @ vector), terminated, truncated, info
