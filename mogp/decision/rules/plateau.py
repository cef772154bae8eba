"""The plateau rule of Ultes et al. (2017), for a task whose objectives are success and a cost.

Success rises with its weight w and then levels off. A weight is on the plateau if its success rate
is within a tolerance of the best: 2 percentage points, or the 95% half-width of the paired
difference if that is larger. The edge is the lowest such weight. The rule picks the first weight
whose success reward, w / (1 - w), is at least 1.5 times the edge's.
"""

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.task import Objectives
from mogp.core.weights import log_odds
from mogp.decision import wording
from mogp.decision.evidence import SUCCESS, Evidence, Sweep, leading_column
from mogp.decision.findings import RemedyKind
from mogp.decision.results import Criteria, Status
from mogp.decision.rules.base import RETEST_FACTOR, TIE, Explanation, Pick, Rule, success_unit
from mogp.decision.statistics import pooled_estimate

TOLERANCE = 0.02  # in success rate; if success is not binary, in `success_unit`s
# docs/measurements/trust.md compares other ratios. On the paper's grid, with an edge on that grid,
# this one gives the paper's rule: the next weight after the edge.
MIN_REWARD_RATIO = 1.5
_NOISY_GAP = 0.05  # a curve that rises by more than this, yet not significantly, is not called flat
_SWEEP_HIGHER = f"Sweep higher success weights (--weights), or {wording.TRAIN_LONGER}."


class Plateau(Rule):
    """The edge is found twice.

    The edge among the swept weights gives the status, which says whether the user's own grid
    contains a plateau. The edge on the reference grid, if there is one, decides the pick, so that
    the pick does not depend on how coarse the user's grid is.
    """

    def __init__(self, evidence: Evidence, criteria: Criteria) -> None:
        super().__init__(evidence, criteria)
        self._column = leading_column(self.objectives)
        self._success_unit = success_unit(self.sweep)
        self._weights = self.tested.leading_weights
        self._log_rewards = log_odds(self._weights)
        ascending = self._weights.argsort(kind="stable")
        is_swept = ascending < len(self.curve)
        self._swept_rows = ascending[is_swept]
        self._reference_rows = ascending[~is_swept] if evidence.reference else self._swept_rows
        self._tolerances: dict[int, Floats] = {}

    @classmethod
    def objection(cls, objectives: Objectives, criteria: Criteria) -> str | None:
        if len(objectives) == 2 and SUCCESS in objectives.names:
            return super().objection(objectives, criteria)
        return (
            f"the plateau rule needs two objectives, one named {SUCCESS}, but this task has "
            f"{', '.join(objectives.names)}: use the knee rule or --require"
        )

    def choose(self, means: Floats, rows: Ints) -> Pick:
        swept_edge = self._swept_edge(means)
        status: Status = "chosen"
        if swept_edge == self._swept_rows[0]:
            status = "flat"
        elif swept_edge == self._swept_rows[-1]:
            status = "no_plateau"
        return Pick(self._first_safe_row(means, rows), status, swept_edge)

    def shortfalls(self, means: Floats, pick: Pick) -> Floats:
        return self._gaps_to_best(means, self._reference_rows)

    def rows_for_range(self) -> Ints:
        return self._reference_rows

    def recheck(self, pick: Pick, fresh: Sweep, row: int) -> tuple[bool, str]:
        success = fresh.means[:, self._column]
        if not success.any():
            return False, "it never succeeds"
        if (gap := success.max() - success[row]) == 0:
            return True, "no weight has more success"
        below = wording.change(SUCCESS, gap, self.sweep.conventions).lstrip("+")
        holds = gap <= RETEST_FACTOR * TOLERANCE * self._success_unit * (1 + TIE)
        return holds, f"its success is {below} below the best of any weight"

    def describe(self, pick: Pick) -> Explanation:
        assert pick.row is not None
        edge = self._reference_edge(self.shortfalls(self.means, pick))
        if not self.means[:, self._column].any():
            never = "The curve is flat: the policy never succeeds, at any weight."
            explanation = Explanation(never, never, _SWEEP_HIGHER, RemedyKind.TRAINING)
        elif edge == self._reference_rows[0]:
            explanation = self._describe_flat(pick.row, edge)
        elif edge == self._reference_rows[-1]:
            explanation = self._describe_rising(pick.row, edge)
        else:
            explanation = self._describe_plateau(pick.row, edge)
        return self.mention_limits(explanation)

    def _first_safe_row(self, means: Floats, rows: Ints) -> int:
        """The lowest of `rows` that is safely above the edge, or else the highest of them."""
        gaps = self._gaps_to_best(means, self._reference_rows)
        rows = rows[self._weights[rows].argsort()]
        candidates = rows[self._is_safely_above(rows, self._reference_edge(gaps))]
        on_plateau = gaps[candidates] <= 1
        if self.evidence.reference and on_plateau.any():
            candidates = candidates[on_plateau]
        return int(candidates[0] if len(candidates) else rows[-1])

    def _swept_edge(self, means: Floats) -> int:
        on_plateau = self._gaps_to_best(means, self._swept_rows)[self._swept_rows] <= 1
        return int(self._swept_rows[on_plateau.argmax()])

    def _reference_edge(self, gaps: Floats) -> int:
        """The lowest weight on the plateau. A reference grid is searched from its last dip on."""
        gaps = gaps[self._reference_rows]
        dips = np.flatnonzero(gaps[: gaps.argmin()] > RETEST_FACTOR)
        start = max(dips, default=0) if self.evidence.reference else 0
        return int(self._reference_rows[start + np.argmax(gaps[start:] <= 1)])

    def _is_safely_above(self, rows: Ints, edge: int) -> Bools:
        needed = self._log_rewards[edge] + np.log(MIN_REWARD_RATIO) - TIE
        return (self._weights[rows] > self._weights[edge]) & (self._log_rewards[rows] >= needed)

    def _gaps_to_best(self, means: Floats, among: Ints) -> Floats:
        """(best success of `among` - success) / tolerance. At most 1 is on the plateau."""
        success = means[:, self._column]
        best = int(among[success[among].argmax()])
        if best not in self._tolerances:
            self._tolerances[best] = self._tolerances_against(best)
        return (success[best] - success) / self._tolerances[best]

    def _tolerances_against(self, best: int) -> Floats:
        # Variance between seeds is left out: it would widen the tolerance just where some fail.
        values = self.tested.values[..., self._column]
        errors = self.errors[..., self._column]
        half_widths = np.zeros(len(self.means))
        for row in range(len(self.means) if self.sweep.tests > 1 else 0):
            gaps = values[:, best] - values[:, row]
            half_widths[row] = pooled_estimate(
                gaps, errors=errors[:, best] - errors[:, row]
            ).margin()
        return np.maximum(half_widths, TOLERANCE * self._success_unit) * (1 + TIE)

    def _describe_flat(self, row: int, edge: int) -> Explanation:
        lowest, best = self._weight_text(edge), self._success_text(self._best_row)
        fallback = f"{self._weight_text(row)} is only a fallback."
        rise = self.means[self._best_row, self._column] - self.means[edge, self._column]
        if rise > _NOISY_GAP * self._success_unit:
            doubt = (
                "The curve is too noisy to tell from a flat one: success at the lowest weight, "
                f"{lowest}, is {self._success_text(edge)} and the best is {best}, but that gap may "
                "be chance."
            )
            return Explanation(f"{doubt} So {fallback}", doubt, remedy=RemedyKind.TESTS)
        doubt = (
            f"The curve is flat: success at the lowest weight, {lowest}, is already as good as "
            f"the best ({best})."
        )
        first_step = self.sweep.conventions.if_flat
        advice = f"{first_step}, sweep" if first_step else "Sweep"
        advice += (
            " lower success weights (--weights), or keep your present balance with --min-weight."
        )
        message = f"{doubt} The plateau's edge was not found, so {fallback}"
        return Explanation(message, doubt, advice, RemedyKind.LOWER)

    def _describe_rising(self, row: int, edge: int) -> Explanation:
        doubt = (
            "Success never levels off: it is still rising at the highest weight, "
            f"{self._weight_text(edge)}, where it is {self._success_text(self._best_row)}."
        )
        fallback = (
            f"There is no plateau to choose from, so {self._weight_text(row)} is only a fallback."
        )
        return Explanation(f"{doubt} {fallback}", doubt, _SWEEP_HIGHER, RemedyKind.HIGHER)

    def _describe_plateau(self, row: int, edge: int) -> Explanation:
        message = (
            f"Success reaches its plateau at a success weight of {self._weight_text(edge)}, with "
            f"{self._success_text(edge)} against a best of {self._success_text(self._best_row)}. "
            f"The choice is {self._weight_text(row)}"
        )
        if self._is_safely_above(np.array(row), edge):
            return Explanation(f"{message}, which is safely above that edge.")
        doubt = (
            "No weight that could be chosen lies a safe margin above the plateau's edge, "
            f"{self._weight_text(edge)}."
        )
        return Explanation(f"{message}.", doubt, _SWEEP_HIGHER, RemedyKind.HIGHER)

    @property
    def _best_row(self) -> int:
        return int(self._reference_rows[self.means[self._reference_rows, self._column].argmax()])

    def _weight_text(self, row: int) -> str:
        return wording.weight(self._weights[row].item())

    def _success_text(self, row: int) -> str:
        return wording.amount(SUCCESS, self.means[row, self._column], self.sweep.conventions)
