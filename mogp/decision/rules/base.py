"""What every rule shares: the limits within which it picks, and what is as good as its pick."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.errors import InputError
from mogp.core.task import Objectives
from mogp.decision import wording
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.findings import RemedyKind
from mogp.decision.requirements import confidence_bound, meets, scores
from mogp.decision.results import Criteria, Status
from mogp.decision.statistics import pooled_estimate

SUCCESS = "success"  # the objective that the plateau rule reads
TIE = 1e-9
MIN_EFFECT = 0.05  # the share of an objective's range that is worth minding
RETEST_FACTOR = 1.5  # what was within a tolerance may be this many off when it is tested again


class Pick(NamedTuple):
    """Rows of the curve, and what kind of answer they are."""

    row: int | None
    status: Status
    edge: int | None = None


class Explanation(NamedTuple):
    message: str  # what was found, in whole sentences
    doubt: str | None = None  # one sentence, if the rule did not find what it looks for
    advice: str | None = None
    remedy: RemedyKind | None = None


class Rule(ABC):
    """Measures the evidence's noise once, and can then pick from any resample of its means.

    `means` has the curve's rows and then the ladder's. Its columns are the objectives, and then
    the amount that each requirement bounds.
    """

    def __init__(self, evidence: Evidence, criteria: Criteria) -> None:
        self.evidence, self.criteria, self.sweep = evidence, criteria, evidence.sweep
        self.objectives, self.curve = self.sweep.objectives, np.arange(len(self.sweep.grid))
        self.signs = np.sign(self.objectives.scales)
        self.tested = (
            self.sweep.followed_by(evidence.reference) if evidence.reference else self.sweep
        )
        self.above_min_weight = meets_min_weight(
            criteria, self.objectives, self.tested.grid, len(self.curve)
        )
        scored = [scores(requirement, self.tested) for requirement in criteria.require]
        self.values = np.concatenate([self.tested.values, *(s[..., None] for s in scored)], axis=3)
        self.means = self.values.mean(axis=(0, 2)).round(12)
        self._margins = [
            confidence_bound(requirement, self.tested, each, criteria.confidence)
            - each.mean(axis=(0, 2))
            for requirement, each in zip(criteria.require, scored, strict=True)
        ]

    @classmethod
    def objection(cls, objectives: Objectives, criteria: Criteria) -> str | None:
        """Why this rule cannot serve, if it cannot."""
        if criteria.minimize is None and criteria.maximize is None:
            return None
        return f"--minimize and --maximize go with the constraints rule, not {cls.__name__.lower()}"

    @abstractmethod
    def choose(self, means: Floats, rows: Ints) -> Pick:
        """The best of these rows of the curve, which are those within the user's limits."""

    @abstractmethod
    def describe(self, pick: Pick) -> Explanation:
        """What was found, for a pick that has a row."""

    def shortfalls(self, means: Floats, pick: Pick) -> Floats:
        """How far each row falls short of the pick, in tolerances: up to 1 is as good."""
        gains = means[:, : len(self.objectives)] * self.signs
        return ((gains[pick.row] - gains) / (MIN_EFFECT * spans(gains[self.curve]))).max(axis=1)

    def recheck(self, pick: Pick, fresh: Sweep, row: int) -> tuple[bool, str]:
        """Whether the pick holds at this row of fresh tests, and a clause that says how."""
        worse = []
        for at, name in enumerate(self.objectives.names):
            before = pooled_estimate(self.signs[at] * self.sweep.values[:, pick.row, :, at])
            after = pooled_estimate(self.signs[at] * fresh.values[:, row, :, at])
            least = MIN_EFFECT * float(np.ptp(self.sweep.means[:, at])) + TIE
            if before.minus(after).exceeds(least, tries=2 * len(self.objectives)):
                worse.append(f"{name} is worse than in the sweep")
        return not worse, " and ".join(worse) or "it is no worse than in the sweep, beyond chance"

    def comparable(self, pick: Pick) -> Ints:
        """The rows among which to look for the range of good weights."""
        return np.arange(len(self.means))

    def met(self, means: Floats, *, surely: bool) -> Bools:
        """(rows, requirements): by the means, or with the user's confidence."""
        columns = [
            meets(requirement, means[:, len(self.objectives) + at] + surely * self._margins[at])
            for at, requirement in enumerate(self.criteria.require)
        ]
        return np.array(columns, bool).reshape(-1, len(means)).T

    def allowed(self, means: Floats) -> Bools:
        """The rows that surely meet the limits; if none of the curve's does, those that seem to."""
        sure = self.above_min_weight & self.met(means, surely=True).all(axis=1)
        if sure[self.curve].any():
            return sure
        return self.above_min_weight & self.met(means, surely=False).all(axis=1)

    def pick_from(self, means: Floats) -> Pick:
        rows = np.flatnonzero(self.allowed(means)[self.curve])
        return self.choose(means, rows) if len(rows) else Pick(None, "unmet")

    @cached_property
    def pick(self) -> Pick:
        return self.pick_from(self.means)

    def explain(self, pick: Pick) -> Explanation:
        if pick.row is None:
            return self._unmet()
        if len(self.curve) == 1:
            only = "Only one weight was swept, so there was nothing to choose."
            return Explanation(only, only, "Give more --weights.", RemedyKind.WIDER)
        return self.describe(pick)

    @property
    def limits(self) -> str:
        limits = [str(requirement) for requirement in self.criteria.require]
        if self.criteria.min_weight is not None:
            limits.append(f"a weight of at least {self.criteria.min_weight:g}")
        return " and ".join(limits)

    def within_limits(self, found: Explanation) -> Explanation:
        """For a rule whose own words leave the limits out."""
        only = f" Only weights with {self.limits} could be chosen." if self.limits else ""
        return found._replace(message=found.message + only)

    def outcomes(self, row: int) -> str:
        means = dict(zip(self.objectives.names, self.sweep.means[row], strict=True))
        return wording.means(means, self.sweep.conventions)

    def most_central(self, rows: Ints, merits: Floats) -> int:
        """The row of most merit. Many weights can give one policy; the central one is safest."""
        tied = rows[merits >= merits.max() - TIE]
        weights = self.sweep.grid[tied]
        return int(tied[np.linalg.norm(weights - weights.mean(axis=0), axis=1).round(9).argmin()])

    def _unmet(self) -> Explanation:
        rows, conventions = self.curve[self.above_min_weight[self.curve]], self.sweep.conventions
        doubt = f"None of the {len(rows):,} weights that were tried has {self.limits}."
        message = doubt
        advice, remedy = f"Relax the requirement, or {wording.TRAIN_LONGER}.", RemedyKind.TRAINING
        for at, requirement in enumerate(self.criteria.require, len(self.objectives)):
            amounts = self.means[rows, at]
            best = amounts.argmax() if requirement.is_floor else amounts.argmin()
            message += (
                f" The best {requirement.subject} is "
                f"{wording.bounded(requirement, amounts[best], conventions)}, "
                f"at {self.evidence.spell(self.sweep.grid[rows[best]])}."
            )
            if requirement.objective in conventions.shares and requirement.bound > 1:
                share = f"{wording.capital(requirement.objective)} is a share: write 0.9 or 90%."
                return Explanation(message, doubt, share)
        return Explanation(message, doubt, advice, remedy)


def leading_column(objectives: Objectives) -> int:
    """The objective whose weight stands for the whole vector: success, or else the first."""
    return objectives.names.index(SUCCESS) if SUCCESS in objectives.names else 0


def meets_min_weight(
    criteria: Criteria, objectives: Objectives, grid: Floats, swept: int | None = None
) -> Bools:
    """The weights that respect the minimum. There must be some among the first `swept`."""
    if not criteria.min_weight:
        return np.ones(len(grid), bool)
    leading = grid[:, leading_column(objectives)]
    if (highest := leading[:swept].max()) < criteria.min_weight:
        raise InputError(
            f"the minimum weight {criteria.min_weight:g} is above the highest one swept, "
            f"{highest:g}"
        )
    return leading >= criteria.min_weight


def success_unit(sweep: Sweep) -> float:
    """What one whole success is worth: 1 for a share, and otherwise in proportion to its values."""
    column = leading_column(sweep.objectives)
    if sweep.objectives.names[column] in sweep.conventions.shares:
        return 1.0
    low, high = sweep.observed_range[column]
    if low < high and np.isin(sweep.values[..., column], (low, high)).all():
        return high - low
    means = sweep.means[:, column]
    return float(max(np.ptp(means), abs(means.max()))) or 1.0


def spans(gains: Floats) -> Floats:
    """Each column's range, as something to divide by."""
    ranges = np.ptp(gains, axis=0)
    return np.where(ranges > 0, ranges, 1)


def unit_range(gains: Floats) -> Floats:
    return (gains - gains.min(axis=0)) / spans(gains)
