"""What the trials so far say of other weights, on scales on which a GP fits outcomes well."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.tables import column_key, column_name

_LINEAR_WITHIN = 0.25  # of the value that matters
_GOOD = (0.75, 1)  # quantiles
_LEAST_SPAN = 0.1
_SLACK = 0.1  # how far the surface may miss a trial, as a share of its distance from the best one
_CRASH_RADIUS, _BENEFIT_OF_DOUBT = 0.7, 1.1  # decades, and crashes


class Bound(NamedTuple):
    """A requirement on one of the measures."""

    row: int
    side: int  # 1 for a floor, -1 for a ceiling
    value: float


@dataclass(frozen=True)
class Aim:
    """What is wanted of each measure: an outcome's mean, or a tail that a requirement bounds."""

    outcomes: tuple[str, ...]  # the outcome behind each measure
    signs: Floats  # 1 where more is better
    goal: Floats  # each measure's part in what is maximised; all 0 where the front is mapped
    bounds: tuple[Bound, ...] = ()


@dataclass(frozen=True)
class Warp:
    """Logarithmic in size and linear near zero, so a difference is about a relative one.

    Higher is better. A collapse to zero is then a finite step, and negative values are allowed.
    """

    origins: Floats  # each (measures, 1)
    widths: Floats
    factors: Floats

    @classmethod
    def fit(cls, values: Floats, aim: Aim) -> Self:
        columns = []
        for row, (seen, sign) in enumerate(zip(values, aim.signs, strict=True)):
            bounds = [bound.value for bound in aim.bounds if bound.row == row]
            # The best value matters, unless it is the smallest: a cost vanishes on giving up.
            wanted = bounds[0] if bounds else max(sign * np.quantile(sign * seen, _GOOD), key=abs)
            seen = np.r_[seen, bounds]
            # For a share such as "success >= 0.98", what matters is how much is missing.
            origin = float(
                bool(bounds) and 0.75 < wanted < 1 and seen.min() >= 0 and seen.max() <= 1
            )
            seen, width = seen - origin, _LINEAR_WITHIN * abs(wanted - origin)
            if not width or seen.min() < 0 < seen.max():
                width = max(width, np.median(abs(seen[seen != 0])) if seen.any() else 1)
            # An outcome with a large constant in it hardly moves, relatively.
            span = np.ptp(np.arcsinh(seen / width))
            stretch = _LEAST_SPAN / span if 1e-9 < span < _LEAST_SPAN and len(seen) > 3 else 1
            columns.append((origin, width, sign * stretch))
        return cls(*np.array(columns).T[..., None])

    def __call__(self, values: Floats) -> Floats:
        return self.factors * np.arcsinh((values - self.origins) / self.widths)

    def undo(self, warped: Floats) -> Floats:
        return self.origins + self.widths * np.sinh((warped / self.factors).clip(-50, 50))


class Surrogate:
    """Fitted to `values` (measures, trials) at `positions`; `crashes` gave no values."""

    def __init__(
        self, terms: Sequence[str], aim: Aim, positions: Floats, values: Floats, crashes: Floats
    ) -> None:
        from mogp.gp.response import Response  # GPyTorch takes seconds to import

        aim = replace(
            aim, bounds=tuple(_off_the_end(each, values[each.row]) for each in aim.bounds)
        )
        self.aim, self.positions, self.values, self._crashes = aim, positions, values, crashes
        self.warp = Warp.fit(values, aim)
        self.rows = np.array([bound.row for bound in aim.bounds], int)
        # The measures that bear on the choice. The rest are only shown.
        self.used = np.union1d(self.rows, np.flatnonzero(aim.goal if aim.goal.any() else aim.signs))
        self._sides = np.array([bound.side for bound in aim.bounds])[:, None]
        self._sides = self._sides * aim.signs[self.rows, None]
        limits = self.warp(np.tile([bound.value for bound in aim.bounds], (len(values), 1)))
        self._limits = limits[self.rows, range(len(self.rows))][:, None]
        warped = self.warp(values)
        goal = aim.goal @ warped
        if goal.max() <= 0:  # a cost: what giving up saves must not outweigh the bounds it misses
            goal = goal.clip(max=np.quantile(goal, _GOOD[0]) + 1)
        self.leader = int(np.argmax(goal + self.room(warped).clip(max=0).sum(axis=0)))
        # Trials whose outcomes are far from those wanted are fitted loosely. Otherwise one cliff
        # would shorten the length scales, and leave the model unsure of everything.
        gaps = (warped - warped[:, [self.leader]])[self.used] * aim.goal.any()
        slack = _SLACK**2 * (gaps**2).mean(axis=0)
        trends = _trends(terms, aim)
        self.response = Response(positions, warped, trends, slack, self.used)
        # For each bound, the weights that should help to meet it.
        self.directions = (self._sides * trends[self.rows] > 0).astype(float)

    def room(self, warped: Floats) -> Floats:
        """How far inside each bound some warped measures are: (bounds, points)."""
        return self._sides * (warped[self.rows] - self._limits)

    def safety(self, positions: Floats) -> Floats:
        """Negative where the trainings nearby keep crashing. One crash may be bad luck."""

        def near(others: Floats) -> Floats:
            distances = ((positions[:, None] - others) ** 2).sum(axis=-1)
            return np.exp(-distances / (2 * _CRASH_RADIUS**2)).sum(axis=1)

        return _BENEFIT_OF_DOUBT + near(self.positions) - near(self._crashes)

    def means(self, positions: Floats) -> Floats:
        """What a typical training gives, in the measures' own units: (measures, positions)."""
        return self._plausible(self.response.predict(positions)[0])

    def band(self, positions: Floats, deviations: float = 1.96) -> tuple[Floats, Floats]:
        mean, deviation = self.response.predict(positions)
        ends = [self._plausible(mean + side * deviations * deviation) for side in (-1, 1)]
        return np.minimum(*ends), np.maximum(*ends)

    def expecting(self, positions: Floats) -> Self:
        """As it will be if trials that are still running come out as predicted."""
        other = copy.copy(self)
        other.response = self.response.expecting(positions)
        other.positions = np.vstack([self.positions, positions])
        other.values = np.hstack([self.values, self.means(positions)])
        return other

    def _plausible(self, warped: Floats) -> Floats:
        """An outcome that has kept its sign is taken to keep it, and a share to stay below 1."""
        low, high = self.values.min(axis=1, keepdims=True), self.values.max(axis=1, keepdims=True)
        ceiling = np.where((self.warp.origins == 1) | ((high == 1) & (low >= 0)), 1, np.inf)
        ceiling = np.where((high <= 0) & (low < 0), 0, ceiling)
        return self.warp.undo(warped).clip(np.where(low >= 0, 0, -np.inf), ceiling)


def _off_the_end(bound: Bound, seen: Floats) -> Bound:
    """A smooth surface never gets inside `falls<=0`, so aim halfway to the narrowest miss."""
    room = bound.side * (seen - bound.value)
    if room.max() != 0 or not room.any():
        return bound
    return bound._replace(value=bound.value + bound.side * room[room < 0].max() / 2)


def namesakes(terms: Sequence[str], outcomes: Sequence[str]) -> Mapping[str, int]:
    """The term that each outcome is named after, as `mean_speed` is after `speed`."""
    found = {}
    for outcome in outcomes:
        words = set(column_name(outcome).split("_"))
        same = [at for at, term in enumerate(terms) if column_key(term) == column_key(outcome)]
        spelled = [set(column_name(term).split("_")) for term in terms]
        akin = [at for at, parts in enumerate(spelled) if parts <= words or words <= parts]
        if len(same or akin) == 1:
            found[outcome] = (same or akin)[0]
    return found


def _trends(terms: Sequence[str], aim: Aim) -> Floats:
    """The prior: an outcome improves with its own term's weight, and worsens with the others.

    A goal with no namesake is given the first term, which is usually the task itself. Any other
    outcome leans a little towards the terms that are left.
    """
    own = namesakes(terms, aim.outcomes)
    spare = [at for at in range(1, len(terms)) if at not in own.values()]
    bounded = {bound.row for bound in aim.bounds}
    trends = np.zeros((len(aim.outcomes), len(terms)))
    for row, outcome in enumerate(aim.outcomes):
        if outcome in own:
            helpers, strength = [own[outcome]], 1.0
        elif aim.goal[row] == 1 and 0 not in own.values():
            helpers, strength = [0], 1.0
        elif row in bounded or aim.goal[row] == 1:
            helpers, strength = spare or list(range(1, len(terms))), 0.5
        else:
            continue
        trends[row] = -strength / (len(terms) - len(helpers))
        trends[row, helpers] = strength / len(helpers)
    return trends[:, 1:]
