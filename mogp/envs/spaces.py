"""Observations as flat rows, and the spaces that mogp can and cannot learn in."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.task import Coordinate

MAX_COLUMNS = 2048
_UNBOUNDED = 1e9  # environments write "no bound" as the largest number of a type
_NUMBER, _NESTED = (int, float, np.generic), (tuple, list, Mapping)
_ADVICE = "pass features=, a function from an observation to a short vector of numbers"


def flatten_observation(observation: Any) -> Floats:
    """One observation as a row: arrays ravelled, tuples in order, dicts in order of key."""
    if isinstance(observation, np.ndarray):
        return observation.astype(np.float32).ravel()
    return np.array(_numbers(observation), np.float32)


def _numbers(value: Any) -> list[Any]:
    if isinstance(value, _NUMBER):
        return [value]
    if not isinstance(value, _NESTED):
        return np.ravel(value).tolist()
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str)]
    numbers: list[Any] = []
    for part in value:
        numbers += [part] if isinstance(part, _NUMBER) else _numbers(part)
    return numbers


def describe_observations(space: spaces.Space) -> tuple[Coordinate, ...]:
    """What each column of `flatten_observation` holds."""
    coordinates = _coordinates(space)
    check_width(len(coordinates))
    return tuple(coordinates)


def check_width(columns: int) -> None:
    if not 1 <= columns <= MAX_COLUMNS:
        raise InputError(
            f"an observation must hold 1 to {MAX_COLUMNS:,} numbers, not {columns:,}: {_ADVICE}"
        )


def _coordinates(space: spaces.Space) -> list[Coordinate]:
    match space:
        case spaces.Dict():
            return [entry for key in sorted(space, key=str) for entry in _coordinates(space[key])]
        case spaces.Tuple():
            return [entry for part in space for entry in _coordinates(part)]
        case spaces.Discrete():
            return _bounded("category", space.start, space.start + space.n - 1)
        case spaces.MultiDiscrete():
            return _bounded("category", space.start, space.start + space.nvec - 1)
        case spaces.MultiBinary():
            return _bounded("category", np.zeros(space.shape), np.ones(space.shape))
        case spaces.Box() if _is_image(space):
            raise InputError(f"observations of shape {space.shape} are images: {_ADVICE}")
        case spaces.Box():
            return _bounded("real" if space.dtype.kind == "f" else "integer", space.low, space.high)
    raise InputError(f"{type(space).__name__} observations have no fixed columns: {_ADVICE}")


def _is_image(box: spaces.Box) -> bool:
    pixels = box.dtype == np.uint8 and box.high.max(initial=0) == 255
    return len(box.shape) >= 2 and (pixels or box.low.size > MAX_COLUMNS)


def _bounded(kind: Literal["real", "integer", "category"], low: Any, high: Any) -> list[Coordinate]:
    check_width(np.size(low))
    lows, highs = (
        [bound if abs(bound) < _UNBOUNDED else None for bound in np.ravel(side).astype(float)]
        for side in (low, high)
    )
    return [Coordinate(kind=kind, low=a, high=b) for a, b in zip(lows, highs, strict=True)]
