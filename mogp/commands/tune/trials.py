"""One training: its weights, its seed and what came of it. Each is stored as a file of its own."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, Self

import numpy as np

from mogp.core.records import Record
from mogp.core.secrets import masked
from mogp.core.tables import column_key

TRIAL_FORMAT = 2


class Trial(Record):
    """One training. It is pending while it has neither outcomes nor a failure."""

    format: int = TRIAL_FORMAT
    number: int
    stage: Literal["earlier", "search", "confirm", "repeat"] = "search"
    weights: dict[str, float]
    seed: int | None = None  # None: a table did not say
    outcomes: dict[str, float] = {}  # noqa: RUF012 (pydantic copies it)
    episodes: dict[str, tuple[float, ...]] | None = None  # behind the outcomes, if we tested them
    capped: int = 0  # test episodes that mogp cut off at its own time limit
    failure: str | None = None
    code: str | None = None  # a digest of the trainer's source
    question: str | None = None  # of a confirmation: a digest of all that led to its weights

    @property
    def pending(self) -> bool:
        return not self.outcomes and self.failure is None

    def failed(self, reason: str) -> Self:
        return self.model_copy(update={"failure": reason, "outcomes": {}, "episodes": None})

    def finished(self, returned: Any, wanted: Sequence[str] = ()) -> Self:
        """A copy with what a trainer returned. Whatever is no number, such as a path, is left out.

        A NaN fails the trial, unless the `wanted` outcomes are named and it is not among them.
        """
        if isinstance(returned, Tested):
            means = {name: np.mean(values) for name, values in returned.items()}
            trial = self.finished(means, wanted)
            episodes = {name: tuple(returned[name]) for name in trial.outcomes}
            return trial.model_copy(
                update={"episodes": episodes or None, "capped": returned.capped}
            )
        if isinstance(numbers := plain(returned), str):
            return self.failed(
                f'it gave {masked(numbers):.80}, not named numbers such as {{"speed": 1.2}}'
            )
        keys = set(map(column_key, wanted))
        for name, value in numbers.items():
            if not _is_usable(value) and (not keys or column_key(name) in keys):
                return self.failed(f"{name} was {'NaN' if math.isnan(value) else value}")
        outcomes = {name: value for name, value in numbers.items() if _is_usable(value)}
        if not outcomes:
            return self.failed("no outcome was a finite number")
        return self.model_copy(update={"outcomes": outcomes})


class Tested(dict[str, list[float]]):
    """Each outcome of each test episode of a policy."""

    capped = 0


def plain(returned: Any) -> Any:
    """The named numbers in what a trainer returned, or else a description of it."""
    if isinstance(returned, Tested | str):
        return returned
    entries = returned.items() if isinstance(returned, Mapping) else ()
    read = {str(name): _number(value) for name, value in entries}
    numbers = {name: value for name, value in read.items() if value is not None}
    return numbers or f"{masked(repr(masked(returned))):.80}"


def _is_usable(value: float) -> bool:
    return abs(value) < 1e100  # beyond this a training has diverged, and squares would overflow


def _number(value: Any) -> float | None:
    if value is None:  # JSON's only spelling of NaN
        return math.nan
    if not isinstance(value, str | bytes):
        with suppress(TypeError, ValueError, RuntimeError, OverflowError):
            return float(value.item() if hasattr(value, "item") else value)
    return None
