"""Bounds for continuous actions, for `--action-range`."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from mogp.core.errors import InputError
from mogp.envs.numbers import UNBOUNDED


class BoundedActions(gymnasium.Wrapper):
    """Narrows a `Box` of actions to a range. Bounds of its own that are tighter still hold."""

    def __init__(self, env: gymnasium.Env, low: Any, high: Any) -> None:
        super().__init__(env)
        box = env.action_space
        if not (isinstance(box, spaces.Box) and box.dtype.kind == "f"):
            raise InputError(f"--action-range is for continuous actions, and these are {box}")
        try:
            low, high = (np.broadcast_to(end, box.shape).astype(box.dtype) for end in (low, high))
        except ValueError:
            raise InputError(
                f"each end of the action range must fit the shape {box.shape}"
            ) from None
        low, high = np.maximum(box.low, low), np.minimum(box.high, high)
        if (low > high).any():
            raise InputError(f"the action range lies outside the environment's own, {box}")
        self.action_space = spaces.Box(low, high, dtype=box.dtype.type)


def with_bounded_actions(factory: Callable[[], Any], low: Any, high: Any) -> Any:
    env = factory()
    return BoundedActions(env, low, high) if isinstance(env, gymnasium.Env) else env


def read_action_range(given: Any) -> tuple[Any, Any]:
    """The two ends, from "LOW:HIGH" or a pair. An end may have a value for each column."""
    try:
        parts = [end.split(",") for end in given.split(":")] if isinstance(given, str) else given
        low, high = (np.array(end, float).squeeze() for end in parts)
        if (low < high).all() and max(abs(low).max(), abs(high).max()) < UNBOUNDED:
            return low.tolist(), high.tolist()
    except (TypeError, ValueError):
        pass
    raise InputError(f"write the action range as LOW:HIGH, finite and rising, not {given!r}")
