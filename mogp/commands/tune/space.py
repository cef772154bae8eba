"""The search space. A *position* is the base-10 logarithm of each weight over its start."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np

from mogp.commands.tune.options import Names, Ranges, Start
from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.named_weights import (
    NamedWeights,
    find_term,
    named_pairs,
    weight_number,
    weight_range,
)
from mogp.core.text import comma_list
from mogp.runs.folder import RESULTS, read_json

Weights: TypeAlias = dict[str, float]

DECADES, MOST_TERMS = 3, 30
PLACEHOLDERS = ("seed", "out")  # of a command, beside the terms
_DIGITS = 3  # so that a weight survives being typed into a table
_SAME = 0.02  # decades between weights that count as equal, however they were rounded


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
    def dimensions(self) -> int:
        """The number of weights that may move."""
        return sum(low != high for low, high in self.ranges.values())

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

    def are_same(self, first: Mapping[str, float], second: Mapping[str, float]) -> bool:
        return bool(abs(self.position(first) - self.position(second)).max() <= _SAME)

    def holds(self, weights: Mapping[str, float]) -> bool:
        """Whether weights lie within the ranges."""
        return self.are_same(weights, self.weights(self.position(weights).clip(*self.box)))

    def checked(self, weights: Mapping[str, Any], where: str) -> Weights:
        """Validate weights that come from the user, and put them in the order of the terms."""
        if set(weights) != set(self.start):
            raise InputError(f"{where}: give one weight for each of {', '.join(self.start)}")
        found = {term: weight_number(weights[term], f"{where}: {term}") for term in self.start}
        for term, weight in found.items():
            if weight and np.sign(weight) != np.sign(self.start[term]):
                raise InputError(
                    f"{where}: {term} is {weight:g}, but starts at {self.start[term]:g}, and a "
                    "weight keeps its sign"
                )
        return found


def make_space(start: Start, ranges: Ranges = None, fixed: Names = None) -> Space:
    weights = {
        term: weight_number(value, f"the start of {term}")
        for term, value in named_pairs(_start_of(start), "--start speed=1,effort=0.01")
    }
    if not 2 <= len(weights) <= MOST_TERMS:
        raise InputError(f"--start needs 2 to {MOST_TERMS} terms, not {len(weights)}")
    if taken := [term for term in weights if term.lower() in PLACEHOLDERS]:
        raise InputError(f"a term cannot be called {taken[0]}: a command uses that name")
    first, *others = weights
    held = {find_term(name, weights) for name in comma_list(fixed, split_items=True)}
    if zero := [t for t, weight in weights.items() if not weight and (t == first or t not in held)]:
        raise InputError(
            f"{zero[0]} cannot start at 0, since weights are searched by factors of their start: "
            "give it a small weight, or leave it out"
        )
    limits = {term: _around(weights[term], 1 if term in held else 10**DECADES) for term in others}
    for name, ends in named_pairs(ranges or {}, "--range effort=0.001:0.1"):
        if (term := find_term(name, weights)) == first or term in held:
            why = "is the first term, which keeps its weight" if term == first else "is fixed"
            raise InputError(f"{term} {why}, so it takes no range")
        limits[term] = weight_range(term, ends, weights[term])
    if all(low == high for low, high in limits.values()):
        raise InputError(
            f"nothing is left to tune: {first} keeps its weight and the rest are fixed"
        )
    return Space(weights, limits)


def format_weights(weights: Mapping[str, float]) -> str:
    return ", ".join(f"{term}={weight:.12g}" for term, weight in weights.items())


def _around(weight: float, factor: int) -> tuple[float, float]:
    return float(f"{weight / factor:.15g}"), float(f"{weight * factor:.15g}")


def _start_of(start: Start) -> NamedWeights:
    """The weights as given, or those that a result or a run's folder recommends."""
    given = start[0] if isinstance(start, list) and len(start) == 1 else start
    if isinstance(given, PathLike) or (
        isinstance(given, str) and "=" not in given and Path(given).is_dir()
    ):
        choice = read_json(Path(given, RESULTS), sys.maxsize).get("choice")
        rewards = choice.get("rewards") if isinstance(choice, dict) else None
    elif hasattr(given, "choice"):
        rewards = given.choice and given.choice.rewards
    else:
        return cast(NamedWeights, start)
    if not rewards or not any(rewards.values()):
        raise InputError("that run recommends no weights to start from")
    least = min(abs(weight) for weight in rewards.values() if weight)
    return {term: weight or least / 100 for term, weight in rewards.items()}  # 0 has no logarithm
