"""Describes a Gymnasium Box, MultiDiscrete or MultiBinary action space."""

import math
from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from mogp.core.records import Record


class ActionArray(Record):
    """The shape and the flattened bounds of an action that is an array.

    Actors give a Box action as a row of floats. Any other is an index into `TaskSpec.actions`,
    which lists every combination, the last column changing fastest.
    """

    kind: Literal["box", "multi_discrete", "multi_binary"]
    low: tuple[float, ...]
    high: tuple[float, ...]
    shape: tuple[PositiveInt, ...]
    dtype: str

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.low) == len(self.high) == math.prod(self.shape):
            raise ValueError("an action needs a lower and an upper bound for each column")
        if any(low > high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("an action's lower bound is above its upper bound")
        if self.dtype not in _DTYPES:
            raise ValueError(f"an action cannot be of type {self.dtype!r}")
        return self

    @property
    def levels(self) -> tuple[int, ...]:
        """How many whole numbers each column can take."""
        return tuple(int(high - low) + 1 for low, high in zip(self.low, self.high, strict=True))


_DTYPES = (
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("bool", "float16", "float32", "float64"),
)
