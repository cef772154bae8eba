"""The rules that pick one weight vector from a sweep.

A rule measures the sweep's noise once, and can then judge any resample of its means.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import moocore
import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.decision.criteria import heavy_enough, leading_column, meets
from mogp.decision.evidence import SUCCESS, TURNS, Sweep, margin
from mogp.decision.results import Criteria, Status

PLATEAU_TOLERANCE = 0.02
_BEND = 0.05  # how far, in shares of each objective's range, a knee must stand off a flat front
_ALIKE = 0.1  # extremes whose difference is this small, relatively, count as one
_TIE = 1e-9


class Verdict(NamedTuple):
    """Rows of the grid, and what kind of answer they are."""

    row: int | None
    status: Status
    edge: int | None = None


Judge: TypeAlias = Callable[[Floats], Verdict]  # of (weights, objectives) means
_Rule: TypeAlias = Callable[[Floats, Bools], Verdict]  # of the means, and the rows allowed


def make_judge(sweep: Sweep, criteria: Criteria) -> Judge:
    """Apply the criteria's rule to the weights that are within its limits."""
    rules = {"plateau": _plateau, "knee": _knee, "constraints": _best_within_limits}
    rule = rules[criteria.rule](sweep, criteria)
    candidates = heavy_enough(criteria, sweep.objectives, sweep.grid)

    def judge(means: Floats) -> Verdict:
        allowed = candidates.copy()
        for requirement in criteria.require:
            allowed &= meets(requirement, sweep.objectives, means)
        return rule(means.round(12), allowed) if allowed.any() else Verdict(None, "unmet")

    return judge


def _paired_margin(sweep: Sweep, first: int, second: int, column: int) -> float:
    """The 95% margin of the gap between two weights, over the episodes that both ran.

    Seeds are pooled on purpose. A margin that grew with their disagreement would put a weight
    on the plateau because some seeds fail there.
    """
    return margin(sweep.values[:, first, :, column] - sweep.values[:, second, :, column])


def _plateau(sweep: Sweep, criteria: Criteria) -> _Rule:
    """One grid step past the lowest weight whose success is as good as the best."""
    column = leading_column(sweep.objectives)
    order = sweep.grid[:, column].argsort()

    @functools.cache
    def tolerances(best: int) -> Floats:
        margins = [_paired_margin(sweep, best, row, column) for row in order]
        return np.maximum(margins, PLATEAU_TOLERANCE) + _TIE

    def rule(means: Floats, allowed: Bools) -> Verdict:
        success = means[order, column]
        edge = int(np.argmax(success.max() - success <= tolerances(order[success.argmax()])))
        places = np.flatnonzero(allowed[order])
        place = next(iter(places[places > edge]), places[-1])
        ends: dict[int, Status] = {len(order) - 1: "no_plateau", 0: "flat"}
        return Verdict(int(order[place]), ends.get(edge, "chosen"), int(order[edge]))

    return rule


def _knee(sweep: Sweep, criteria: Criteria) -> _Rule:
    """The point furthest beyond the plane through the front's extremes."""
    signs = np.sign(sweep.objectives.scales)
    noise = np.array([chance_range(sweep.values[..., column]) for column in range(len(signs))])

    names = sweep.objectives.names
    # Where turns are free, policies dither, and the balance has no form at a turn penalty of -1.
    costly = sweep.grid[:, names.index(TURNS)] > 0 if TURNS in names else np.True_

    def rule(means: Floats, allowed: Bools) -> Verdict:
        rows = np.flatnonzero(allowed & costly if (allowed & costly).any() else allowed)
        gains = means[rows] * signs
        gains = gains[:, np.ptp(gains, axis=0) > noise + _TIE]
        if gains.shape[1] < 2:
            return Verdict(_best(sweep.grid, rows, gains.sum(axis=1)), "flat")
        front = moocore.is_nondominated(gains, maximise=True, keep_weakly=True)
        rows, shares = rows[front], _unit_range(gains[front])
        if not shares.any():
            return Verdict(_best(sweep.grid, rows, shares.sum(axis=1)), "flat")
        heights = shares @ _plane(shares)
        status: Status = "chosen" if heights.max() >= 1 + _BEND else "no_knee"
        if SUCCESS not in names or (status == "chosen" and len(names) == 2):
            scores = heights if status == "chosen" else shares.min(axis=1)
            return Verdict(_best(sweep.grid, rows, scores), status)
        # Halfway between giving up and succeeding is nobody's wish.
        success = means[rows, leading_column(sweep.objectives)]
        top = success >= success.max() - PLATEAU_TOLERANCE - _TIE
        return Verdict(_best(sweep.grid, rows[top], heights[top]), status)

    return rule


def _plane(shares: Floats) -> Floats:
    """Weights under which each objective's best point scores 1, with objectives scaled to 0..1.

    A plain sum would favour a point that is best in several objectives at once, as hanging up is
    in turns and repeats. It is the fallback where the extremes span no plane that faces forwards.
    """
    ties = _TIE * shares.sum(axis=1, keepdims=True)
    extremes, plain = shares[(shares + ties).argmax(axis=0)], np.ones(shares.shape[1])
    normal = np.linalg.lstsq(extremes, plain, rcond=_ALIKE)[0]
    return normal if normal.min() > 0 else plain


def chance_range(values: Floats) -> float:
    """How far apart luck with the episodes can put one objective's lowest and highest mean."""
    means = values.mean(axis=(0, 2))
    gaps = values[:, means.argmax()] - values[:, means.argmin()]
    # Twice the margin, since the extremes of many noisy means lie further apart than any two.
    return 2 * margin(gaps - gaps.mean(axis=1, keepdims=True))


def _best_within_limits(sweep: Sweep, criteria: Criteria) -> _Rule:
    """The best value of the goal; without one, of the objectives that have no requirement."""
    names, signs = np.array(sweep.objectives.names), np.sign(sweep.objectives.scales)
    goal = (names == criteria.maximize) * 1.0 - (names == criteria.minimize)
    if not goal.any():
        free = ~np.isin(names, [requirement.objective for requirement in criteria.require])
        goal = signs * free if free.any() else signs

    def rule(means: Floats, allowed: Bools) -> Verdict:
        rows = np.flatnonzero(allowed)
        scores = _unit_range(means[rows] * goal).sum(axis=1)
        rows = rows[scores >= scores.max() - _TIE]
        otherwise = _unit_range(means[rows] * signs).sum(axis=1)
        return Verdict(_best(sweep.grid, rows, otherwise), "chosen")

    return rule


def _unit_range(gains: Floats) -> Floats:
    spans = np.ptp(gains, axis=0)
    return (gains - gains.min(axis=0)) / np.where(spans > 0, spans, 1)


def _best(grid: Floats, rows: Ints, scores: Floats) -> int:
    """The row of highest score. Many weights can give one policy; the central one is safest."""
    tied = rows[scores >= scores.max() - _TIE]
    distances = np.linalg.norm(grid[tied] - grid[tied].mean(axis=0), axis=1)
    return int(tied[distances.round(9).argmin()])
