"""The weights that a conditioned policy is trained over, and how it is told them."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from mogp.core.arrays import Bools, Floats
from mogp.core.errors import InputError
from mogp.core.named_weights import (
    NamedWeights,
    Ranges,
    find_term,
    named_pairs,
    weight_number,
    weight_range,
)
from mogp.core.records import Record
from mogp.core.weights import weight_vector

_FACTOR = 10  # each way from its start, for a weight that is given no range
_START = "--start speed=1,effort=0.01"


class WeightSpace(Record):
    """The simplex or, with a `start`, a box on a log scale in the user's own units.

    Arrays of weights have a column for each term. A *position* has one for each weight that
    varies, and runs from -1 to 1 over its range. On the simplex, it is the weights themselves.
    """

    terms: tuple[str, ...]
    start: tuple[float, ...] | None = None
    ranges: tuple[tuple[float, float], ...] = ()  # of each term; the end nearer 0 is first

    @classmethod
    def of(cls, terms: Sequence[str], start: NamedWeights | None, ranges: Ranges = None) -> Self:
        """The first term of `start` keeps its weight. A term that it leaves out weighs 0."""
        if start is None:
            if ranges:
                raise InputError(f"a range needs a start, as in {_START}")
            return cls(terms=tuple(terms))
        given = {
            find_term(name, terms): weight_number(value, f"the start of {name}")
            for name, value in named_pairs(start, _START)
        }
        first = next(iter(given), None)
        if first is None or not given[first]:
            raise InputError(f"the first term sets the scale, so it cannot be 0: write {_START}")
        weights = {term: given.get(term, 0.0) for term in terms}
        ends = {term: _around(weight, _FACTOR) for term, weight in weights.items()}
        ends[first] = _around(given[first], 1)
        for name, pair in named_pairs(ranges or {}, "--range effort=0.001:0.1"):
            if (term := find_term(name, terms)) == first:
                raise InputError(f"{term} is the first term, which keeps its weight: give no range")
            ends[term] = weight_range(term, pair, weights[term])
        if all(near == far for near, far in ends.values()):
            raise InputError(f"no weight can vary: start needs a second term, as in {_START}")
        return cls(terms=tuple(terms), start=tuple(weights.values()), ranges=tuple(ends.values()))

    @property
    def varies(self) -> tuple[bool, ...]:
        return tuple(near != far for near, far in self.ranges) or (True,) * len(self.terms)

    @property
    def size(self) -> int:
        """The number of columns in a position."""
        return sum(self.varies)

    @property
    def signs(self) -> Floats:
        """-1 for a term whose weight is negative, and otherwise 1."""
        return np.where(np.array(self.start or (1,) * len(self.terms)) < 0, -1.0, 1.0)

    @property
    def first_term(self) -> str | None:
        """A term that keeps its weight, and so sets the scale. None on the simplex."""
        fixed = (
            term
            for term, ends in zip(self.terms, self.ranges, strict=False)
            if ends[0] == ends[1] != 0
        )
        return next(fixed, None)

    def options(self) -> dict[str, Any]:
        """The arguments with which `RandomWeights` draws from this space."""
        if self.start is None or (first := self.first_term) is None:
            return {"objectives": list(self.terms)}
        start = dict(zip(self.terms, self.start, strict=True))
        ranges = dict(zip(self.terms, self.ranges, strict=True))
        return {
            "objectives": list(self.terms),
            "start": {first: start[first]} | start,
            "ranges": {term: ends for term, ends in ranges.items() if term != first and ends[0]},
        }

    def or_stored(self, stored: Self | None) -> Self:
        """The space that a policy's file states, unless this one, the user's, contradicts it."""
        if stored and (stored.terms != self.terms or (self.start and stored.ranges != self.ranges)):
            raise InputError(f"the policy was trained with {stored.describe()}")
        return stored or self

    def describe(self) -> str:
        if self.start is None:
            return f"{', '.join(self.terms)} on the simplex"
        spans = (" to ".join(f"{end:.12g}" for end in dict.fromkeys(ends)) for ends in self.ranges)
        return ", ".join(f"{term} at {span}" for term, span in zip(self.terms, spans, strict=True))

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        """Draw weights: uniformly from the simplex, or log-uniformly from each range."""
        if self.start is None:
            return random.dirichlet(np.ones(len(self.terms)), count)
        return self.weights_at(random.uniform(-1, 1, (count, self.size)))

    def weights_at(self, positions: Floats) -> Floats:
        if self.start is None:
            return positions
        varies, middles, halves = self._log_ranges()
        weights = np.tile(self.start, (len(positions), 1))
        weights[:, varies] = self.signs[varies] * np.exp(middles + halves * positions)
        return weights

    def positions(self, weights: Floats) -> Floats:
        """What a policy sees of these weights."""
        if self.start is None:
            return weights
        varies, middles, halves = self._log_ranges()
        return ((np.log(np.abs(weights[:, varies])) - middles) / halves).clip(-1, 1)

    def vector(self, given: Any) -> Floats:
        """Check one set of weights: by name, where the rest keep their start, or in order."""
        if isinstance(given, Mapping) or (isinstance(given, str) and "=" in given):
            weights = dict(zip(self.terms, self.start or (0,) * len(self.terms), strict=True))
            for name, value in named_pairs(given, "speed=1,effort=0.02"):
                weights[find_term(name, self.terms)] = weight_number(value, name)
            given = list(weights.values())
        if self.start is None:
            return weight_vector(given, len(self.terms))
        entries = given.split(":") if isinstance(given, str) else np.ravel(given).tolist()
        if len(entries) != len(self.terms):
            raise InputError(f"give a weight for each of {', '.join(self.terms)}, not {given!r}")
        vector = np.array(list(map(weight_number, entries, self.terms)))
        for term, weight, ends in zip(self.terms, vector, self.ranges, strict=True):
            if not min(ends) - 1e-9 * abs(weight) <= weight <= max(ends) + 1e-9 * abs(weight):
                known = " to ".join(f"{end:g}" for end in dict.fromkeys(ends))
                raise InputError(f"the policy knows {term} only at {known}, not at {weight:g}")
        return vector

    def vectors(self, given: Any) -> Floats:
        """Check one or more sets of weights, in order. In text, ";" separates named sets."""
        if isinstance(given, str):
            given = given.split(";" if "=" in given else ",")
        elif isinstance(given, Mapping) or not np.iterable(given):
            given = [given]
        elif self.start is not None and all(isinstance(each, int | float) for each in given):
            given = [given] if list(given) else []
        if not list(given):
            raise InputError("give at least one set of weights")
        return np.array([self.vector(each) for each in given])

    def _log_ranges(self) -> tuple[Bools, Floats, Floats]:
        """Which terms vary, and the middle and half the width of their ranges, in logarithms."""
        varies = np.array(self.varies)
        near, far = np.log(np.abs(np.array(self.ranges)[varies])).T
        return varies, (near + far) / 2, (far - near) / 2


def start_terms(start: NamedWeights | None) -> list[str] | None:
    """The names in `start`, which stand for the objectives where none are given."""
    return None if start is None else [name for name, _ in named_pairs(start, _START)]


def _around(weight: float, factor: int) -> tuple[float, float]:
    return float(f"{weight / factor:.15g}"), float(f"{weight * factor:.15g}")
