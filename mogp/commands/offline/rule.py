"""The rules of choice, adapted to estimates from logs, whose noise can fake or hide a trade-off."""

from functools import cached_property

import numpy as np

from mogp.commands.offline.evidence import Estimates
from mogp.commands.offline.results import LEARNER
from mogp.core.arrays import Bools, Floats, Ints
from mogp.decision import wording
from mogp.decision.evidence import Evidence
from mogp.decision.results import Criteria
from mogp.decision.rules import make_rule
from mogp.decision.rules.base import MIN_EFFECT, TIE, Explanation, Pick, Rule
from mogp.decision.rules.constraints import Constraints
from mogp.decision.rules.knee import Knee

_NEGLIGIBLE = 0.02  # a change under this many standard deviations counts as none
_SAY_MORE = "Say what you need with --require, and --minimize or --maximize."


def make_table_rule(estimates: Estimates, criteria: Criteria, *, searched: bool) -> Rule:
    """Make the rule that picks the weights.

    `searched` says that the curve holds every policy that some weights give, and not only those
    of weights that the user named.
    """
    evidence = Evidence(estimates.sweeps[LEARNER])
    if searched and len(evidence.sweep.grid) == 1:
        return OnePolicy(evidence, criteria, estimates)
    if criteria.rule == "knee" and len(evidence.sweep.grid) > 1:
        return SignificantKnee(evidence, criteria, estimates)
    return make_rule(evidence, criteria)


class OnePolicy(Constraints):
    """For one objective, or where every weight gives the same policy.

    The model may have missed a trade-off, so a loss against the logs must be ruled out.
    """

    def __init__(self, evidence: Evidence, criteria: Criteria, estimates: Estimates) -> None:
        super().__init__(evidence, criteria)
        gains = [estimates.gain(0, mix) for mix in np.eye(len(self.objectives))]
        worst = np.array([gain.mean - gain.margin(0.9) for gain in gains])
        self._doubted = np.compress(
            worst < -_NEGLIGIBLE * estimates.spreads - TIE, self.objectives.names
        )

    def choose(self, means: Floats, rows: Ints) -> Pick:
        return Pick(0, "undecided" if len(self._doubted) else "chosen")

    def explain(self, pick: Pick) -> Explanation:
        if pick.row is None:
            return super().explain(pick)
        if pick.status == "undecided":
            return _cannot_tell(self._doubted.tolist())
        several = "Every weight gives this policy, so there is nothing to trade off."
        return Explanation(several if len(self.objectives) > 1 else "")


class SignificantKnee(Knee):
    """The knee rule, with significance tests of the bend and of a front that looks flat.

    With two objectives, a straight front may still end in a knee: where only some rows respond,
    giving them all the action gets everything that giving it to everyone would, for less.
    """

    def __init__(self, evidence: Evidence, criteria: Criteria, estimates: Estimates) -> None:
        super().__init__(evidence, criteria)
        self._estimates, self._gains = estimates, self.sweep.means * self.signs
        self._rows = np.flatnonzero(self.allowed(self.means))

    def choose(self, means: Floats, rows: Ints) -> Pick:
        """A resample is judged at the exchange rate of the knee that was found, if there is one."""
        if self._normal is None:
            return super().choose(means, rows)
        return Pick(self.most_central(rows, self._heights(means)[rows]), "chosen")

    def shortfalls(self, means: Floats, pick: Pick) -> Floats:
        if self._normal is None:
            return super().shortfalls(means, pick)
        return (self._heights(means)[pick.row] - self._heights(means)) / MIN_EFFECT

    @cached_property
    def pick(self) -> Pick:
        row, status, _ = self.pick_from(self.means)
        if row is None or self._normal is not None:
            return Pick(row, status)
        if self._is_affected.sum() < 2:
            return Pick(
                self._undominated(row), "undecided" if self._undecided_objectives else "flat"
            )
        if len(self.objectives) > 2:
            return Pick(self._undominated(row), "no_knee" if status == "flat" else status)
        # On a straight front, a point between the ends only picks rows by their noise.
        return Pick(self._undominated(self._ends[self.signs.argmax()]), "no_knee")

    def describe(self, pick: Pick) -> Explanation:
        if pick.status == "undecided":
            return _cannot_tell(self._undecided_objectives)
        if pick.status == "flat":
            return Explanation("No objective has to be given up for another.")
        if pick.status == "chosen":
            return super().describe(pick)
        if len(self.objectives) > 2:
            doubt = (
                "The objectives conflict, and no compromise clearly beats a mix of the extremes."
            )
        else:
            at = int(self.signs.argmax())
            more = self.objectives.names[at]
            other = self.objectives.names[1 - at]
            doubt = (
                f"Better {more} comes with worse {other}, and the logs show no rows where it comes "
                "clearly cheaper, so the choice depends on what it is worth to you."
            )
        return Explanation("", doubt, _SAY_MORE)

    @cached_property
    def _ends(self) -> list[int]:
        """The best row for each objective."""
        return self._rows[self._gains[self._rows].argmax(axis=0)].tolist()

    @cached_property
    def _is_affected(self) -> Bools:
        """Whether the policy, or giving one action to everyone, changes each objective."""
        constants = self._estimates.constants
        moves = np.ptp(self._gains, axis=0) > self.noise + TIE
        for at, mix in enumerate(np.eye(len(self.objectives))):
            effects = [
                self._estimates.gain(row, mix, constants) for row in range(len(constants.grid))
            ]
            # K actions make K - 1 independent comparisons.
            moves[at] |= any(effect.exceeds(tries=len(effects) - 1) for effect in effects)
        return moves

    @cached_property
    def _undecided_objectives(self) -> list[str]:
        """The objectives for which neither a change nor its absence can be shown."""
        unknown, each_row = [], np.eye(len(self.curve))
        for at, mix in enumerate(np.eye(len(self.objectives))):
            ends = each_row[self._gains[:, at].argmax()] - each_row[self._gains[:, at].argmin()]
            change = self._estimates.contrast(ends, mix)
            is_small = (
                change.mean + change.margin() <= _NEGLIGIBLE * self._estimates.spreads[at] + TIE
            )
            if not (self._is_affected[at] or is_small):
                unknown.append(self.objectives.names[at])
        return unknown

    def _heights(self, means: Floats) -> Floats:
        """Each row's distance beyond the chord, in shares of the objectives' ranges."""
        assert self._normal is not None
        return means[:, :2] * self.signs @ self._normal

    @cached_property
    def _normal(self) -> Floats | None:
        """The normal of a chord beyond which the front bends significantly, or None.

        The first chord joins the front's ends. The others join the best row for one objective to
        the action that is worst for it, given to everyone.
        """
        if len(self.objectives) > 2 or not len(self._rows) or self._is_affected.sum() < 2:
            return None
        cost = int(self.signs.argmin())
        constants = self._estimates.constants.means * self.signs
        worst_constants = len(self.curve) + constants.argmin(axis=0)
        chords = [(cost, self._ends[1 - cost])]
        chords += [(objective, worst_constants[objective]) for objective in (cost, 1 - cost)]
        normals = (self._test_chord(objective, int(far)) for objective, far in chords)
        return next((normal for normal in normals if normal is not None), None)

    def _test_chord(self, objective: int, far: int) -> Floats | None:
        """Test whether some row lies beyond a chord, and if so return the chord's normal.

        The chord runs from the best row for `objective` to the point `far`, which counts through
        the curve's rows and then the constant policies.
        """
        points = np.concatenate([self._gains, self._estimates.constants.means * self.signs])
        near, other_end = self._ends[objective], self._ends[1 - objective]
        spans = np.abs(points[near] - points[[far, other_end]]).max(axis=0)
        if spans.min() <= TIE:
            return None
        row = self._rows[(self._gains[self._rows] @ (1 / spans)).argmax()]
        # Compare that row with the mix of the chord's ends that equals it in `objective`.
        along = (points[near, objective] - points[row, objective]) / spans[objective]
        row_less_mix = np.bincount([row, near, far], [1, along - 1, -along], len(points))
        height = self._estimates.contrast(row_less_mix.astype(float), 1 / spans)
        return 1 / spans if height.exceeds(MIN_EFFECT, tries=len(self._rows)) else None

    def _undominated(self, row: int) -> int:
        """The row itself, or the best of those that are as good in every objective."""
        rivals = self._rows[(self._gains[self._rows] >= self._gains[row]).all(axis=1)]
        merits = (self._gains[rivals] / (self._estimates.spreads + TIE)).sum(axis=1)
        return int(rivals[merits.argmax()])


def _cannot_tell(names: list[str]) -> Explanation:
    doubt = f"The logs cannot tell how the choice of action changes {wording.listing(names)}."
    return Explanation(
        "", doubt, "Log more decisions, or add columns that say where an action works."
    )
