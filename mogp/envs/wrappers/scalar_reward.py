"""A chosen balance as an ordinary environment, for libraries that want one reward."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.named_weights import find_term, weight_number
from mogp.core.weights import weight_vector
from mogp.envs.rewards import declared_objectives, is_scalar, numbered
from mogp.envs.wrappers.terms import RewardTerms


class ScalarReward(RewardTerms, RecordConstructorArgs):
    """Gives `weights . objectives` as the reward, and keeps the vector in `info["vector_reward"]`.

    `balance` is what `mogp.balance` returned, its `choice`, weights that sum to 1, or a dict of
    weights in your own units. With bare weights, pass `objectives` if the terms are keys of `info`.

    >>> env = ScalarReward(gymnasium.make("mogp/Dialogue-v0", domain="CamRestaurants"), 0.6)
    """

    def __init__(
        self, env: gymnasium.Env, balance: Any, *, objectives: Sequence[str] | None = None
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"ScalarReward wraps one gymnasium.Env, not {env!r}")
        from_run = hasattr(getattr(balance, "choice", balance), "verdict")
        weights = _chosen_weights(balance) if from_run else balance
        if isinstance(weights, Mapping):
            objectives = objectives or list(weights)
        elif from_run:
            objectives = objectives or list(getattr(balance, "choice", balance).point.mean)
        known = declared_objectives(env, objectives)
        names = known.names if known else numbered(max(2, np.size(weights)))
        self._named = known is not None
        if isinstance(weights, Mapping):
            named = {find_term(name, names): weight for name, weight in weights.items()}
            recorded: Any = {name: weight_number(named.get(name, 0), name) for name in names}
            self.weights = np.array(list(recorded.values()))
        else:
            self.weights = weight_vector(weights, len(names))
            recorded = self.weights.tolist()
        # Plain values, so that `gymnasium.make(env.spec)` can make this again.
        RecordConstructorArgs.__init__(self, balance=recorded, objectives=objectives)
        RewardTerms.__init__(self, env, names, checked=from_run)

    def _terms(self, reward: Any, info: dict[str, Any]) -> Floats:
        if not self._named and is_scalar(info.get("vector_reward", reward)):
            raise InputError(f"pass objectives=, the reward's terms among the keys {list(info)}")
        return super()._terms(reward, info)


def _chosen_weights(balance: Any) -> Any:
    """A result's or a choice's weights: as a dict if they are in the user's own units."""
    choice = getattr(balance, "choice", balance)
    if choice.weights is None or choice.point is None:
        raise InputError(f"no weights were chosen. {choice.message}")
    trainer = getattr(balance, "trainer", None)
    if choice.verdict == "unsupported":
        warnings.warn("these weights come from a run that is unsupported", stacklevel=3)
    elif hasattr(trainer, "carry_over") and not (trainer.carry_over and trainer.carry_over.holds):  # type: ignore[union-attr]
        message = "these weights were not shown to carry over to a training at fixed weights"
        warnings.warn(message, stacklevel=3)
    has_start = getattr(getattr(trainer, "weight_space", None), "start", None) is not None
    on_simplex = np.isclose(sum(choice.weights), 1) and min(choice.weights) >= 0
    return choice.weights if on_simplex and not has_start else choice.rewards
