"""The knee rule: the point furthest beyond the plane through the Pareto front's extremes."""

from functools import cached_property
from typing import NamedTuple

import moocore
import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.weights import log_odds
from mogp.decision import wording
from mogp.decision.evidence import SUCCESS, leading_column
from mogp.decision.findings import RemedyKind
from mogp.decision.results import Status
from mogp.decision.rules.base import (
    MIN_EFFECT,
    TIE,
    Explanation,
    Pick,
    Rule,
    spans,
    success_unit,
)
from mogp.decision.rules.plateau import MIN_REWARD_RATIO, TOLERANCE
from mogp.decision.statistics import pooled_estimate

_BEND = 0.05  # how far, in shares of each objective's range, a knee must stand off a flat front
_ALIKE = 0.1  # extremes whose difference is this small, relatively, count as one


class _Front(NamedTuple):
    rows: Ints  # those that no other dominates
    shares: Floats  # every row's gains in the objectives that move, scaled to 0..1 over the front


class Knee(Rule):
    def choose(self, means: Floats, rows: Ints) -> Pick:
        rows, shares = self._front(means, rows)
        if shares.shape[1] < 2 or not shares[rows].any():
            return Pick(self.most_central(rows, shares[rows].sum(axis=1)), "flat")
        normal = _plane(shares[rows])
        heights = shares[rows] @ normal
        status: Status = "chosen" if heights.max() >= 1 + _BEND else "no_knee"
        if self._keeps_success(status):
            top = self._lost_success(means, rows)[rows] <= 1
        elif status == "chosen":
            top = self._well_inside(rows, shares @ normal)
        else:
            return Pick(self.most_central(rows, shares[rows].min(axis=1)), status)
        return Pick(self.most_central(rows[top], heights[top]), status)

    def shortfalls(self, means: Floats, pick: Pick) -> Floats:
        if pick.status != "chosen":
            return super().shortfalls(means, pick)
        rows, shares = self._front(means, np.flatnonzero(self.allowed(means)[self.curve]))
        heights = shares @ _plane(shares[rows])
        if not self._keeps_success(pick.status):
            return (heights[rows].max() - heights) / MIN_EFFECT
        return np.maximum(
            (heights[pick.row] - heights) / MIN_EFFECT, self._lost_success(means, rows)
        )

    def describe(self, pick: Pick) -> Explanation:
        return self.mention_limits(self._describe(pick))

    def _describe(self, pick: Pick) -> Explanation:
        assert pick.row is not None
        where = f"{self.sweep.format_weights(pick.row)} ({self.outcomes(pick.row)})"
        if pick.status == "chosen":
            if self.shortfalls(self.means, pick)[pick.row] > TIE:
                return Explanation(
                    f"The weights {where} are about as good as those at which the front bends "
                    "most, and lie further from any that are not."
                )
            return Explanation(
                f"The front bends most at the weights {where}: past them, gains cost more."
            )
        if pick.status == "flat":
            flat = "The curve is flat: no objective has to be given up for another, beyond chance."
            advice = "If the objectives should conflict, sweep wider (--lattice 10), or "
            advice += f"{wording.TRAIN_LONGER}."
            found = f"{flat} The weights {where} do as well as any."
            return Explanation(found, flat, advice, RemedyKind.TRAINING)
        doubt = "The front has no knee: no compromise that was tried beats a mix of its extremes."
        if (self.sweep.normalized_grid.max(axis=1) == 1).all():
            doubt = "Each weight that was swept favours one objective, so no compromise was tried."
        kind = (
            "cheapest of the most successful" if SUCCESS in self.objectives.names else "most even"
        )
        advice = "Say what you need with --require, or look between the weights with --refine."
        return Explanation(
            f"{doubt} The weights {where} are only the {kind}.", doubt, advice, RemedyKind.WIDER
        )

    def _front(self, means: Floats, rows: Ints) -> _Front:
        if (cost := self.sweep.conventions.step_cost) in self.objectives.names:
            # Where steps are free, policies dither, and no rewards have a step cost of -1.
            costly = rows[self.sweep.grid[rows, self.objectives.names.index(cost)] > 0]
            rows = costly if len(costly) else rows
        gains = means[:, : len(self.objectives)] * self.signs
        gains = gains[:, np.ptp(gains[rows], axis=0) > self.noise + TIE]
        if gains.shape[1] > 1:
            rows = rows[moocore.is_nondominated(gains[rows], maximise=True, keep_weakly=True)]
        return _Front(rows, (gains - gains[rows].min(axis=0)) / spans(gains[rows]))

    def _well_inside(self, rows: Ints, heights: Floats) -> Bools:
        """Select, of the rows as good as the best, those that are a safe margin from any worse one.

        If none is, select the furthest. Only the reference grid shows where the good weights end.
        """
        good = heights >= heights[rows].max() - MIN_EFFECT
        if not self.evidence.reference:
            return good[rows]
        odds = log_odds(self.tested.normalized_grid[:, 0])
        distances = np.abs(odds[rows[good[rows]], None] - odds[~good])
        margins = np.full(len(rows), -1.0)
        margins[good[rows]] = distances.min(axis=1, initial=np.log(MIN_REWARD_RATIO))
        return margins >= margins.max() - TIE

    def _keeps_success(self, status: Status) -> bool:
        """Whether to pick only among the most successful rows: nobody wants half the success."""
        names = self.objectives.names
        return SUCCESS in names and (status != "chosen" or len(names) > 2)

    def _lost_success(self, means: Floats, rows: Ints) -> Floats:
        success = means[:, leading_column(self.objectives)]
        return (success[rows].max() - success) / self._tolerance

    @cached_property
    def _tolerance(self) -> float:
        return TOLERANCE * success_unit(self.sweep) * (1 + TIE)

    @cached_property
    def noise(self) -> Floats:
        """For each objective, the range over the curve below which it counts as not moving."""
        values, errors = self.sweep.values, self.sweep.value_errors
        return np.array(
            [chance_range(values[..., at], errors[..., at]) for at in range(len(self.objectives))]
        )


def chance_range(values: Floats, errors: Floats | None = None) -> float:
    """The largest gap between an objective's lowest and highest mean that noise would explain.

    `values` is (replicates, weights, units), and `errors` is (sources, weights).
    """
    means = values.mean(axis=(0, 2))
    highest, lowest = means.argmax(), means.argmin()
    gaps = values[:, highest] - values[:, lowest]
    if gaps.size < 2:
        return 0.0
    # Twice the margin, since the extremes of many noisy means lie further apart than any two.
    extra = np.zeros(0) if errors is None else errors[:, highest] - errors[:, lowest]
    return 2 * pooled_estimate(gaps - gaps.mean(axis=1, keepdims=True), errors=extra).margin()


def _plane(shares: Floats) -> Floats:
    """The normal of the plane through each objective's best point, scaled so that those score 1.

    A plain sum would favour a point that is best in several objectives at once, as hanging up is
    in turns and repeats. It is the fallback where the extremes span no plane that faces forwards.
    """
    ties = TIE * shares.sum(axis=1, keepdims=True)
    extremes, plain = shares[(shares + ties).argmax(axis=0)], np.ones(shares.shape[1])
    normal = np.linalg.lstsq(extremes, plain, rcond=_ALIKE)[0]
    return normal if normal.min() > 0 else plain
