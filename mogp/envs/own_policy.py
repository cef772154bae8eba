"""Describing a task for a user's own policy, which needs none of the limits of mogp's learners.

That policy gets the environment's own observations and gives its own actions. mogp only has to
draw random actions for a baseline, and to tell one observation from another.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from mogp.core.actions import ActionArray
from mogp.core.errors import InputError
from mogp.envs.numbers import UNBOUNDED
from mogp.envs.observations import flatten_observation


def describe_as_box(space: spaces.Space) -> tuple[ActionArray, ActionArray]:
    """Unbounded or very many actions, as a box: the part that baselines draw from, and all."""
    low: Any
    match space:
        case spaces.Box():
            low, high = space.low, space.high
        case spaces.Discrete():
            low, high = space.start, space.start + space.n - 1
        case spaces.MultiDiscrete():
            low, high = space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            low, high = np.zeros(space.shape), np.ones(space.shape)
        case _:
            raise InputError(
                f"its actions are {type(space).__name__}: convert them to a Box or to discrete "
                "ones, with a TransformAction wrapper"
            )
    low, high = (np.ravel(end).astype(float).clip(-UNBOUNDED, UNBOUNDED) for end in (low, high))
    # Where a side is open, draw from -1 to 1, or from within 2 of the other side.
    first = np.where(low > -UNBOUNDED, low, np.where(high < UNBOUNDED, high - 2, -1))
    last = np.where(high < UNBOUNDED, high, first + 2)
    fields = {"kind": "box", "shape": space.shape, "dtype": str(space.dtype)}
    drawn, whole = (
        ActionArray.checked(fields | {"low": a.tolist(), "high": b.tolist()}, "")
        for a, b in ((first, last), (low, high))
    )
    return drawn, whole


def summarise_observation(observation: Any) -> list[float]:
    """One number in place of an image or other observation that is no short row of numbers."""
    with suppress(TypeError, ValueError):
        numbers = flatten_observation(observation, float)
        return [float(np.float32(numbers @ np.linspace(1, 2, len(numbers)) / len(numbers)))]
    return [float(sum(repr(observation).encode()))]
