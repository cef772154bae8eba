"""The range of weights that are as good as the pick, for two objectives."""

from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.weights import geometric_midpoint, log_odds
from mogp.decision.results import Range
from mogp.decision.rules.base import RETEST_FACTOR, Pick, Rule

_RESOLUTION = 0.11  # in log odds: an end is placed to about a tenth of its reward


class _GoodRows(NamedTuple):
    grid: Floats  # in ascending order
    first: int
    last: int


def good_range(rule: Rule, pick: Pick) -> Range | None:
    if (good := _good_rows(rule, pick)) is None:
        return None
    low, high = good.grid[[good.first, good.last]].tolist()
    return Range(low=low, high=high)


def next_reference_weights(rule: Rule) -> Floats:
    """Bisect the gap beyond each end of the range, until the ends are placed closely enough."""
    if (good := _good_rows(rule, rule.pick)) is None:
        return rule.sweep.grid[:0]
    grid, first, last = good
    odds = log_odds(grid[:, 0])
    gaps = [at for at in (first - 1, last) if 0 <= at < len(grid) - 1]
    wide = [at for at in gaps if _RESOLUTION < odds[at + 1] - odds[at] < np.inf]
    return np.reshape([geometric_midpoint(grid[at], grid[at + 1]) for at in wide], (-1, 2))


def _good_rows(rule: Rule, pick: Pick) -> _GoodRows | None:
    """Find the unbroken run of good weights around the pick. A dip within noise is no break."""
    if pick.row is None or rule.sweep.grid.shape[1] != 2 or len(rule.objectives) != 2:
        return None
    if rule.sweep.terms:  # two free weights have no order
        return None
    shortfalls = np.where(rule.allowed(rule.means), rule.shortfalls(rule.means, pick), np.inf)
    if shortfalls[pick.row] > RETEST_FACTOR:
        return None
    shortfalls[pick.row] = 0
    rows = [pick.row, *rule.rows_for_range()]
    grid, unique, places = np.unique(
        rule.tested.grid[rows], axis=0, return_index=True, return_inverse=True
    )
    gaps, at = shortfalls[rows][unique], places.ravel()[0]
    breaks = np.flatnonzero(gaps > RETEST_FACTOR)
    start, stop = max(breaks[breaks < at], default=0), min(breaks[breaks > at], default=len(gaps))
    good = start + np.flatnonzero(gaps[start:stop] <= 1)
    return _GoodRows(grid, int(good[0]), int(good[-1]))
