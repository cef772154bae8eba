"""Flatten observations to float32 rows, and describe their columns."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from mogp.core.arrays import Floats
from mogp.core.errors import InputError, NotFiniteError
from mogp.core.task import Coordinate, TaskSpec
from mogp.envs.numbers import UNBOUNDED, as_array

MAX_COLUMNS = 2048
UNBOUNDED_REAL = Coordinate(kind="real", low=None, high=None)
_FLOAT32_INTEGERS = 2**24  # from here on, single precision skips whole numbers
_RESCALE = "shift or rescale it, in the environment or with features="
_NUMBER, _NESTED = (int, float, np.generic), (tuple, list, Mapping)
_ADVICE = "pass features=, a function from an observation to a short vector of numbers"


def flatten_observation(observation: Any, dtype: type = np.float32) -> Floats:
    """One observation as a row: arrays ravelled, tuples in order, dicts in order of key."""
    if isinstance(observation, np.ndarray):
        return observation.astype(dtype).ravel()
    return np.array(_numbers(observation), dtype)


def observation_row(observation: Any, wide: Sequence[int]) -> Floats:
    """Flatten an observation, and keep the precision of the columns in `wide`.

    Their float32 rounding errors, and the rounding errors of those, are appended as further
    columns.
    """
    if not wide:
        return flatten_observation(observation)
    exact = flatten_observation(observation, np.longdouble)
    row = exact.astype(np.float32)
    remainder = (exact - row).take(wide, mode="clip")  # the caller refuses a row that is too short
    rounded = remainder.astype(np.float32)
    return np.concatenate([row, rounded, remainder - rounded], dtype=np.float32)


def merged_columns(exact: Floats) -> tuple[int, ...]:
    """The columns of `exact`, (rows, columns), in which float32 rounds distinct values together."""
    ordered = np.sort(exact, axis=0)
    gaps, size = np.diff(ordered, axis=0), np.abs(ordered).max(axis=0)
    matters = (gaps >= 1) | (gaps > np.maximum(1e-3 * np.ptp(ordered, axis=0), 1e-13 * size))
    merged = matters & (np.diff(ordered.astype(np.float32), axis=0) == 0)
    if len(tiny := np.flatnonzero(merged.any(axis=0) & (size < 1e-30))):
        raise InputError(f"column {tiny[0]} of its observation is too small to hold: {_RESCALE}")
    return tuple(np.flatnonzero(merged.any(axis=0)).tolist())


def widened(spec: TaskSpec, wide: tuple[int, ...]) -> TaskSpec:
    """The spec with the extra columns that `observation_row` appends for `wide`."""
    observation = spec.observation + (UNBOUNDED_REAL,) * 2 * len(wide)
    return spec.model_copy(update={"observation": observation, "wide_columns": wide})


class PrecisionGuard:
    """Refuses observations that are not finite, and integers that float32 rounds together."""

    def __init__(self, exempt: Sequence[int]) -> None:
        self._exempt = exempt
        self._originals: dict[tuple[int, float], Any] = {}

    def check(self, rows: Floats, observations: Sequence[Any]) -> None:
        if np.abs(rows).max() < _FLOAT32_INTEGERS:
            return
        if not np.isfinite(rows).all():
            raise NotFiniteError(
                "the environment gave an observation that is NaN or infinite in single precision"
            )
        if len(self._originals) > 100_000:
            self._originals.clear()
        for row in np.flatnonzero(np.abs(rows).max(axis=1) >= _FLOAT32_INTEGERS).tolist():
            for column, value in enumerate(flatten_observation(observations[row], np.longdouble)):
                if abs(value) < _FLOAT32_INTEGERS or value % 1 or column in self._exempt:
                    continue
                if (
                    other := self._originals.setdefault((column, rows[row, column]), value)
                ) != value:
                    raise InputError(
                        f"single precision cannot tell {int(other)} from {int(value)} in column "
                        f"{column} of the observation: {_RESCALE}"
                    )


def _numbers(value: Any) -> list[Any]:
    if isinstance(value, _NUMBER):
        return [value]
    if not isinstance(value, _NESTED):
        return as_array(value).ravel().tolist()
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
        [bound if abs(bound) < UNBOUNDED else None for bound in np.ravel(side).astype(float)]
        for side in (low, high)
    )
    return [Coordinate(kind=kind, low=a, high=b) for a, b in zip(lows, highs, strict=True)]
