"""The plateau rule of Ultes et al. (2017).

The edge of the plateau is the lowest weight whose success is as good as the best. The rule picks
the first weight that lies a safe margin above it.
"""

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.task import Objectives
from mogp.core.weights import log_odds
from mogp.decision import wording
from mogp.decision.evidence import SUCCESS, Evidence, Sweep, leading_column
from mogp.decision.findings import RemedyKind
from mogp.decision.results import Criteria, Status
from mogp.decision.rules.base import (
    RETEST_FACTOR,
    TIE,
    Explanation,
    Pick,
    Rule,
    success_unit,
)
from mogp.decision.statistics import pooled_estimate

TOLERANCE = 0.02  # of one whole success
# The choice's reward over the edge's; see docs/measurements/trust.md. On the paper's grid, and
# with an edge on that grid, this is the paper's rule: the next weight.
MARGIN = 1.5
_NOISY_GAP = 0.05  # of one whole success: too wide to call flat, if only noise lets it pass


class Plateau(Rule):
    def __init__(self, evidence: Evidence, criteria: Criteria) -> None:
        super().__init__(evidence, criteria)
        self._column, self._unit = leading_column(self.objectives), success_unit(self.sweep)
        self._weights = self.tested.leading_weights
        self._odds = log_odds(self._weights)
        order = self._weights.argsort(kind="stable")
        self._swept = order[order < len(self.curve)]
        # The reference grid places the edge, so that it does not move with the swept weights.
        self._reference = order[order >= len(self.curve)] if evidence.reference else self._swept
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
        edge = self._swept[np.argmax(self._below_best(means, self._swept)[self._swept] <= 1)]
        shortfalls = self._below_best(means, self._reference)
        rows = rows[self._weights[rows].argsort()]
        inside = rows[self._has_margin(rows, self._edge(shortfalls))]
        if self.evidence.reference and (shortfalls[inside] <= 1).any():
            inside = inside[shortfalls[inside] <= 1]
        ends: dict[int, Status] = {self._swept[-1]: "no_plateau", self._swept[0]: "flat"}
        return Pick(int(next(iter(inside), rows[-1])), ends.get(edge, "chosen"), int(edge))

    def shortfalls(self, means: Floats, pick: Pick) -> Floats:
        return self._below_best(means, self._reference)

    def comparable(self, pick: Pick) -> Ints:
        return self._reference

    def recheck(self, pick: Pick, fresh: Sweep, row: int) -> tuple[bool, str]:
        success = fresh.means[:, self._column]
        if not success.any():
            return False, "it never succeeds"
        if (gap := success.max() - success[row]) == 0:
            return True, "no weight has more success"
        below = wording.change(SUCCESS, gap, self.sweep.conventions).lstrip("+")
        holds = gap <= RETEST_FACTOR * TOLERANCE * self._unit * (1 + TIE)
        return holds, f"its success is {below} below the best of any weight"

    def describe(self, pick: Pick) -> Explanation:
        return self.within_limits(self._describe(pick))

    def _describe(self, pick: Pick) -> Explanation:
        success = self.means[:, self._column]
        edge = self._edge(self._below_best(self.means, self._reference))
        top = success[self._reference].max()
        at, chosen = (wording.weight(self._weights[row].item()) for row in (edge, pick.row))
        there, best = (
            wording.amount(SUCCESS, x, self.sweep.conventions) for x in (success[edge], top)
        )
        higher = f"Sweep higher success weights (--weights), or {wording.TRAIN_LONGER}."
        if not success.any():
            never = "The curve is flat: the policy never succeeds, at any weight."
            return Explanation(never, never, higher, RemedyKind.TRAINING)
        if edge == self._reference[0] and top - success[edge] > _NOISY_GAP * self._unit:
            noisy = (
                f"The curve is too noisy to tell from a flat one: success at the lowest weight, "
                f"{at}, is {there} and the best is {best}, but that gap may be chance."
            )
            return Explanation(
                f"{noisy} So {chosen} is only a fallback.", noisy, remedy=RemedyKind.TESTS
            )
        if edge == self._reference[0]:
            flat = (
                f"The curve is flat: success at the lowest weight, {at}, is already as good as "
                f"the best ({best})."
            )
            remedy = self.sweep.conventions.if_flat
            advice = (
                f"{f'{remedy}, sweep' if remedy else 'Sweep'} lower success weights (--weights), "
            )
            advice += "or keep your present balance with --min-weight."
            fallback = f"{flat} No edge shows, so {chosen} is only a fallback."
            return Explanation(fallback, flat, advice, RemedyKind.LOWER)
        if edge == self._reference[-1]:
            rising = (
                f"Success never levels off: it is still rising at the highest weight, {at}, where "
                f"it is {best}."
            )
            fallback = (
                f"{rising} There is no plateau to choose from, so {chosen} is only a fallback."
            )
            return Explanation(fallback, rising, higher, RemedyKind.HIGHER)
        found = (
            f"Success reaches its plateau at a success weight of {at}, with {there} against a best "
            f"of {best}. The choice is {chosen}"
        )
        if self._has_margin(np.array(pick.row), edge):
            return Explanation(f"{found}, which leaves a margin inside that edge.")
        close = f"No weight that could be chosen lies a safe margin above the plateau's edge, {at}."
        return Explanation(f"{found}.", close, higher, RemedyKind.HIGHER)

    def _edge(self, shortfalls: Floats) -> int:
        """The lowest reference weight that is as good as the best, with no dip between the two."""
        gaps = shortfalls[self._reference]
        dips = np.flatnonzero(gaps[: gaps.argmin()] > RETEST_FACTOR)
        start = max(dips, default=0) if self.evidence.reference else 0
        return int(self._reference[start + np.argmax(gaps[start:] <= 1)])

    def _has_margin(self, rows: Ints, edge: int) -> Bools:
        beyond = self._weights[rows] > self._weights[edge]
        return beyond & (self._odds[rows] >= self._odds[edge] + np.log(MARGIN) - TIE)

    def _below_best(self, means: Floats, among: Ints) -> Floats:
        """Each row's gap to the most successful row of `among`, in tolerances."""
        success = means[:, self._column]
        best = int(among[success[among].argmax()])
        if best not in self._tolerances:
            # Seeds are pooled on purpose. A margin that grew with their disagreement would put
            # a weight on the plateau because some seeds fail there.
            values = self.tested.values[..., self._column]
            errors = self.errors[..., self._column]
            gaps = [
                pooled_estimate(
                    values[:, best] - values[:, row], errors=errors[:, best] - errors[:, row]
                )
                for row in range(len(success))
            ]
            margins = [gap.margin() if self.sweep.tests > 1 else 0 for gap in gaps]
            self._tolerances[best] = np.maximum(margins, TOLERANCE * self._unit) * (1 + TIE)
        return (success[best] - success) / self._tolerances[best]
