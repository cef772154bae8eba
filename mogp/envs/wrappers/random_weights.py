"""A wrapper with which any single-objective trainer learns one policy for all weights."""

from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.named_weights import NamedWeights, Ranges
from mogp.envs.wrappers.batched import batched_random_weights
from mogp.envs.wrappers.conditioning import Conditioning
from mogp.envs.wrappers.terms import RewardTerms
from mogp.envs.wrappers.weight_source import WeightSource


class RandomWeights(RewardTerms, RecordConstructorArgs):
    """Draws weights for each episode, adds them to the observation, and weights the reward.

    `objectives` names the reward's columns, or the keys of `info` that hold its terms. Weights are
    uniform on the simplex or, with `start`, log-uniform around those weights and in their units:
    the first term keeps its weight, and the others go a factor of 10 each way, or over `ranges`.
    `weights` fixes them, to run a trained policy at a chosen balance.

    `env` may be a batch of environments, with arrays or tensors that have a row for each.

    >>> start = {"reward_forward": 1, "reward_ctrl": 0.1}
    >>> env = RandomWeights(gymnasium.make("Hopper-v5"), start=start)
    """

    def __new__(cls, env: Any = None, *arguments: Any, **options: Any) -> Any:
        if hasattr(getattr(env, "unwrapped", env), "num_envs"):
            return batched_random_weights(env, WeightSource(env, *arguments, **options))
        return super().__new__(cls)

    def __init__(
        self,
        env: Any,
        objectives: Sequence[str] | str | None = None,
        *,
        start: NamedWeights | None = None,
        ranges: Ranges = None,
        weights: Any = None,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"RandomWeights wraps a gymnasium.Env, not {env!r}")
        options = {"start": start, "ranges": ranges, "weights": weights}
        self._source = WeightSource(env, objectives, **options)
        self.weight_space = self._source.space
        RecordConstructorArgs.__init__(self, objectives=objectives, **options)
        RewardTerms.__init__(self, env, self.weight_space.terms)
        self._condition = Conditioning(env.observation_space, self.weight_space)
        self.observation_space = self._condition.space
        self._position: Floats

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = super().reset(seed=seed, options=options)
        self._source.seed(seed)
        drawn = self._source.draw(1)
        (self.weights,), (self._position,) = drawn, self.weight_space.positions(drawn)
        return self._condition(observation, self._position), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = super().step(action)
        return self._condition(observation, self._position), reward, terminated, truncated, info
