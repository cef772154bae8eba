"""The search space. A *position* is the base-10 logarithm of each weight over its start."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mogp.commands.tune.options import Names, Ranges, Start
from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.tables import column_key
from mogp.core.text import comma_list

Weights: TypeAlias = dict[str, float]

DECADES, MOST_TERMS = 3, 12
PLACEHOLDERS = ("seed", "out")  # of a command, beside the terms
_DIGITS = 3  # so that a weight survives being typed into a table
_SMALLEST, _LARGEST = 1e-30, 1e30


@dataclass(frozen=True)
class Space:
    """The first term keeps its weight, so positions have one entry for each of the others."""

    start: Weights
    ranges: dict[str, tuple[float, float]]  # of the others, nearest to zero first

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(self.start)

    @property
    def box(self) -> tuple[Floats, Floats]:
        """The lowest and highest position."""
        ends = [
            [math.log10(end / self.start[term]) if end else 0.0 for end in pair]
            for term, pair in self.ranges.items()
        ]
        low, high = np.array(ends).T
        return low, high

    @property
    def flags(self) -> dict[str, list[str]]:
        """The command-line options that give this space."""
        moving = {term: ends for term, ends in self.ranges.items() if ends[0] != ends[1]}
        return {
            "start": [f"{term}={weight!r}" for term, weight in self.start.items()],
            "ranges": [
                f"{term}={ends[0]!r}:{ends[1]!r}"
                for term, ends in moving.items()
                if ends != _around(self.start[term], 10**DECADES)
            ],
            "fixed": [term for term in self.ranges if term not in moving],
        }

    def weights(self, position: Floats) -> Weights:
        weights = dict(self.start)
        for (term, ends), decades in zip(self.ranges.items(), position.tolist(), strict=True):
            if decades:
                rounded = float(f"{self.start[term] * 10**decades:.{_DIGITS}g}")
                weights[term] = min(max(rounded, min(ends)), max(ends))
        return weights

    def position(self, weights: Mapping[str, float]) -> Floats:
        """The position of weights, scaled by the first. A weight of 0 lies just below the range."""
        low, high = self.box
        with np.errstate(divide="ignore"):
            ratios = [weights[term] / start if start else 1 for term, start in self.start.items()]
            first, *others = np.log10(ratios).clip(-100)
        moved = np.where(list(self.start.values())[1:], np.array(others) - first, 0)
        return moved.clip(np.minimum(low, -DECADES) - 1, np.maximum(high, DECADES) + 1)

    def checked(self, weights: Mapping[str, Any], where: str) -> Weights:
        """Validate weights that come from the user, and put them in the order of the terms."""
        if set(weights) != set(self.start):
            raise InputError(f"{where}: give one weight for each of {', '.join(self.start)}")
        found = {term: _number(weights[term], f"{where}: {term}") for term in self.start}
        for term, weight in found.items():
            if weight and np.sign(weight) != np.sign(self.start[term]):
                raise InputError(
                    f"{where}: {term} is {weight:g}, but starts at {self.start[term]:g}, and a "
                    "weight keeps its sign"
                )
        return found


def make_space(start: Start, ranges: Ranges = None, fixed: Names = None) -> Space:
    weights = {
        term: _number(value, f"the start of {term}")
        for term, value in _pairs(start, "--start speed=1,effort=0.01")
    }
    if not 2 <= len(weights) <= MOST_TERMS:
        raise InputError(f"--start needs 2 to {MOST_TERMS} terms, not {len(weights)}")
    if taken := [term for term in weights if term.lower() in PLACEHOLDERS]:
        raise InputError(f"a term cannot be called {taken[0]}: a command uses that name")
    first, *others = weights
    held = {_term(name, weights) for name in comma_list(fixed, split_items=True)}
    if zero := [t for t, weight in weights.items() if not weight and (t == first or t not in held)]:
        raise InputError(
            f"{zero[0]} cannot start at 0, since weights are searched by factors of their start: "
            "give it a small weight, or leave it out"
        )
    limits = {term: _around(weights[term], 1 if term in held else 10**DECADES) for term in others}
    for name, ends in _pairs(ranges or {}, "--range effort=0.001:0.1"):
        if (term := _term(name, weights)) == first or term in held:
            why = "is the first term, which keeps its weight" if term == first else "is fixed"
            raise InputError(f"{term} {why}, so it takes no range")
        limits[term] = _range(term, ends, weights[term])
    if all(low == high for low, high in limits.values()):
        raise InputError(
            f"nothing is left to tune: {first} keeps its weight and the rest are fixed"
        )
    return Space(weights, limits)


def format_weights(weights: Mapping[str, float]) -> str:
    return ", ".join(f"{term}={weight:.12g}" for term, weight in weights.items())


def _around(weight: float, factor: int) -> tuple[float, float]:
    return float(f"{weight / factor:.15g}"), float(f"{weight * factor:.15g}")


def _pairs(given: str | Sequence[str] | Mapping[str, Any], example: str) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif all(isinstance(text, str) for text in given):
        entries = [entry.partition("=") for entry in comma_list(given, split_items=True)]
        pairs = [(name.strip() if equals else "", value) for name, equals, value in entries]
    else:
        pairs = [("", None)]
    if not all(isinstance(name, str) and column_key(name) for name, _ in pairs):
        raise InputError(f"cannot read {given!r}: write it as {example}, with decimal points")
    keys = [column_key(name) for name, _ in pairs]
    if twice := [name for name, _ in pairs if keys.count(column_key(name)) > 1]:
        raise InputError(f"{twice[0]} is given twice")
    return pairs


def _term(name: str, terms: Iterable[str]) -> str:
    for term in terms:
        if column_key(term) == column_key(name):
            return term
    raise InputError(f"there is no term {name!r}; the terms are {', '.join(terms)}")


def _number(value: Any, what: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if number and not _SMALLEST <= abs(number) <= _LARGEST:
        raise InputError(f"{what} must be a number of a size from 1e-30 to 1e30, not {value!r}")
    return number


def _range(term: str, given: Any, start: float) -> tuple[float, float]:
    ends = given.split(":") if isinstance(given, str) else np.ravel(given).tolist()
    if len(ends) != 2:
        raise InputError(f"the range of {term} needs two ends, as in --range {term}=0.001:0.1")
    near, far = sorted((_number(end, f"an end of {term}'s range") for end in ends), key=abs)
    if not 0 < near / start <= 1 <= far / start:
        raise InputError(
            f"the range of {term}, {near:g} to {far:g}, must hold its start, {start:g}, and not 0"
        )
    return near, far
