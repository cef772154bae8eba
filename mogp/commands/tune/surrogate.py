"""The surrogate model: GPs from log weights to warped outcomes, and where trainings crash."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from mogp.commands.tune.outcomes import find_outcome
from mogp.commands.tune.target import GOOD_QUANTILES, Constraint, Target, Warp
from mogp.core.arrays import Floats
from mogp.core.tables import column_name

_TOLERANCE = 0.1  # a trial's extra noise, as a share of its distance from the best outcomes
_LOGARITHMIC, _LEAST_UNIT = 0.9, 0.2  # the elasticity that counts as 1, and the least unit
_CRASH_RADIUS, _CRASHES_FORGIVEN = 0.7, 1.1  # decades, and crashes


class Surrogate:
    """A model of `values` (measures, trials) at `positions`. Trials at `crashes` gave none."""

    def __init__(
        self,
        terms: Sequence[str],
        target: Target,
        positions: Floats,
        values: Floats,
        crashes: Floats,
    ) -> None:
        from mogp.gp.response import Response  # GPyTorch takes seconds to import

        target = replace(
            target, bounds=tuple(_moved_inside(each, values[each.row]) for each in target.bounds)
        )
        self.target, self.positions, self.values, self._crashes = target, positions, values, crashes
        self.warp = Warp.fit(values, target)
        # The index of each constraint's measure, and of all measures that the choice depends on.
        self.rows = np.array([bound.row for bound in target.bounds], int)
        self.used = np.union1d(
            self.rows, np.flatnonzero(target.goal if target.goal.any() else target.signs)
        )
        # For each constraint: 1 if a higher warped value gives more slack, and the warped bound.
        self._sides = np.array([bound.side for bound in target.bounds])[:, None]
        self._sides = self._sides * target.signs[self.rows, None]
        limits = self.warp(np.tile([bound.value for bound in target.bounds], (len(values), 1)))
        self._limits = limits[self.rows, range(len(self.rows))][:, None]
        warped = self.warp(values)
        self.incumbent = self._best_trial(warped)
        # Trials whose outcomes are far from those wanted are fitted loosely. Otherwise one cliff
        # would shorten the length scales, and leave the model unsure of everything.
        gaps = (warped - warped[:, [self.incumbent]])[self.used] * target.goal.any()
        extra_noise = _TOLERANCE**2 * (gaps**2).mean(axis=0)
        trends = _trends(terms, target)
        self.response = Response(positions, warped, trends, extra_noise, self.used)
        # For each bound, the weights that should help to meet it.
        self.directions = (self._sides * trends[self.rows] > 0).astype(float)

    def slack(self, warped: Floats) -> Floats:
        """The constraint slack of warped measures, negative where violated: (bounds, points)."""
        return self._sides * (warped[self.rows] - self._limits)

    def safety(self, positions: Floats) -> Floats:
        """Nearby finished trials minus nearby crashes. One crash, maybe bad luck, is forgiven."""

        def near(others: Floats) -> Floats:
            distances = ((positions[:, None] - others) ** 2).sum(axis=-1)
            return np.exp(-distances / (2 * _CRASH_RADIUS**2)).sum(axis=1)

        return _CRASHES_FORGIVEN + near(self.positions) - near(self._crashes)

    def means(self, positions: Floats) -> Floats:
        """The predicted measures, in their own units: (measures, positions)."""
        return self._in_own_units(self.response.predict(positions)[0])

    def band(self, positions: Floats, deviations: float = 1.96) -> tuple[Floats, Floats]:
        mean, deviation = self.response.predict(positions)
        ends = [self._in_own_units(mean + side * deviations * deviation) for side in (-1, 1)]
        return np.minimum(*ends), np.maximum(*ends)

    def goal_unit(self, position: Floats) -> float:
        """The change in the warped goal that stands for a relative change of 1 at this position.

        It is 1 where the warp is logarithmic. It is less where the goal is small beside the best
        value seen, as it may be when that was far outside the bounds.
        """
        values = abs(self.means(position[None]) - self.warp.origins)
        elasticity = (values / np.hypot(self.warp.widths, values))[:, 0]
        return float(np.clip(self.target.goal @ elasticity / _LOGARITHMIC, _LEAST_UNIT, 1))

    def with_pending(self, positions: Floats) -> Self:
        """The surrogate if pending trials at these positions come out as predicted."""
        other = copy.copy(self)
        other.response = self.response.with_pending(positions)
        other.positions = np.vstack([self.positions, positions])
        other.values = np.hstack([self.values, self.means(positions)])
        return other

    def _best_trial(self, warped: Floats) -> int:
        """The index of the trial with the highest goal, less its violations of the bounds."""
        goal = self.target.goal @ warped
        if goal.max() <= 0:  # a cost: what giving up saves must not outweigh the bounds it misses
            goal = goal.clip(max=np.quantile(goal, GOOD_QUANTILES[0]) + 1)
        return int(np.argmax(goal + self.slack(warped).clip(max=0).sum(axis=0)))

    def _in_own_units(self, warped: Floats) -> Floats:
        """Undo the warp, keeping an outcome to the sign that it always had, and a share below 1."""
        low, high = self.values.min(axis=1, keepdims=True), self.values.max(axis=1, keepdims=True)
        ceiling = np.where((self.warp.origins == 1) | ((high == 1) & (low >= 0)), 1, np.inf)
        ceiling = np.where((high <= 0) & (low < 0), 0, ceiling)
        return self.warp.undo(warped).clip(np.where(low >= 0, 0, -np.inf), ceiling)


def _moved_inside(bound: Constraint, seen: Floats) -> Constraint:
    """Move a bound that trials only ever touch, as in `falls<=0`, halfway to the narrowest miss.

    A smooth surface would never predict a value strictly inside the original bound.
    """
    slack = bound.side * (seen - bound.value)
    if slack.max() != 0 or not slack.any():
        return bound
    return bound._replace(value=bound.value + bound.side * slack[slack < 0].max() / 2)


def matching_terms(terms: Sequence[str], outcomes: Sequence[str]) -> Mapping[str, int]:
    """The term that each outcome is named after, as `mean_speed` is after `speed`."""
    found = {}
    for outcome in outcomes:
        words = _words(outcome)
        spelled = map(_words, terms)
        same = [at for at, term in enumerate(terms) if find_outcome(term, [outcome])]
        akin = [at for at, parts in enumerate(spelled) if parts <= words or words <= parts]
        if len(same or akin) == 1:
            found[outcome] = (same or akin)[0]
    return found


def _words(name: str) -> set[str]:
    return set(re.split(r"[_./]", column_name(name)))


def _trends(terms: Sequence[str], target: Target) -> Floats:
    """The prior slope of each measure in each log weight: (measures, terms - 1).

    An outcome improves with the weight of its matching term, and worsens with the others.
    A goal with no matching term is given the first, which is usually the task itself. Any other
    outcome improves a little with the terms that are left.
    """
    own = matching_terms(terms, target.outcomes)
    spare = [at for at in range(1, len(terms)) if at not in own.values()]
    bounded = {bound.row for bound in target.bounds}
    trends = np.zeros((len(target.outcomes), len(terms)))
    for row, outcome in enumerate(target.outcomes):
        if outcome in own:
            helpers = [own[outcome]]
            strength = 1.0
        elif target.goal[row] == 1 and 0 not in own.values():
            helpers = [0]
            strength = 1.0
        elif row in bounded or target.goal[row] == 1:
            helpers = spare or list(range(1, len(terms)))
            strength = 0.5
        else:
            continue
        trends[row] = -strength / (len(terms) - len(helpers))
        trends[row, helpers] = strength / len(helpers)
    return trends[:, 1:]
