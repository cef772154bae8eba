"""The base class of the rules that pick one weight vector from a curve."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.errors import InputError
from mogp.core.task import Objectives
from mogp.core.text import format_count
from mogp.decision import wording
from mogp.decision.evidence import Evidence, Sweep, leading_column
from mogp.decision.findings import RemedyKind
from mogp.decision.requirements import confidence_bound, meets, score_errors, scores
from mogp.decision.results import Criteria, Point, Status
from mogp.decision.statistics import pooled_estimate

TIE = 1e-9  # differences below this are rounding
MIN_EFFECT = 0.05  # the smallest difference that matters, as a share of an objective's range
RETEST_FACTOR = 1.5  # a tolerance is this much wider when a pick is tested on other samples


class Pick(NamedTuple):
    """A rule's answer before the checks, which turn it into a `Choice`.

    `row` and `edge` (where a plateau starts) are indices into the swept weights.
    """

    row: int | None
    status: Status
    edge: int | None = None


class Explanation(NamedTuple):
    """A rule's account of its pick."""

    message: str  # what was found, in whole sentences
    doubt: str | None = None  # one sentence, if the rule did not find what it looks for
    advice: str | None = None
    remedy: RemedyKind | None = None
    closest: str | None = None  # if no weights meet the requirements, which come closest


class Retest(NamedTuple):
    """How a pick did on held-out tests."""

    point: Point
    tests: int
    tested: str  # such as "1,500 fresh dialogues"
    holds: bool
    reason: str  # a clause, such as "it meets every requirement"


class Rule(ABC):
    """Picks the best row of a curve among those that meet the user's requirements.

    A subclass writes `choose` and `describe`. Methods take the means as an argument, so that the
    bootstrap can pick again from resampled ones. `means` has the curve's rows and then the
    reference grid's. Its columns are the objectives, and then what each requirement bounds.
    """

    def __init__(self, evidence: Evidence, criteria: Criteria) -> None:
        self.evidence, self.criteria = evidence, criteria
        self.sweep, self.objectives = evidence.sweep, evidence.sweep.objectives
        self.curve = np.arange(len(self.sweep.grid))  # the rows that may be picked
        self.signs = np.sign(self.objectives.scales)  # 1 where more is better, and -1 for a cost
        tested = self.sweep.followed_by(evidence.reference) if evidence.reference else self.sweep
        self.tested = tested  # the curve, and then the reference grid
        self.above_min_weight = _at_least(criteria, tested.leading_weights, len(self.curve))
        scored = [scores(requirement, tested) for requirement in criteria.require]
        self.values = np.concatenate([tested.values, *(s[..., None] for s in scored)], axis=3)
        errors = (score_errors(requirement, tested)[..., None] for requirement in criteria.require)
        self.errors = np.concatenate([tested.value_errors, *errors], axis=2)
        self.means = self.values.mean(axis=(0, 2)).round(12)
        # From each mean to its one-sided confidence bound, for each requirement.
        self._bound_offsets = [
            confidence_bound(requirement, tested, each, criteria.confidence)
            - each.mean(axis=(0, 2))
            for requirement, each in zip(criteria.require, scored, strict=True)
        ]

    @classmethod
    def objection(cls, objectives: Objectives, criteria: Criteria) -> str | None:
        """The reason why this rule does not apply, or None if it does."""
        if criteria.minimize is None and criteria.maximize is None:
            return None
        return f"--minimize and --maximize go with the constraints rule, not {cls.__name__.lower()}"

    @abstractmethod
    def choose(self, means: Floats, rows: Ints) -> Pick:
        """Pick the best of `rows`, which are the rows of the curve within the user's limits."""

    @abstractmethod
    def describe(self, pick: Pick) -> Explanation:
        """Explain a pick that has a row."""

    def shortfalls(self, means: Floats, pick: Pick) -> Floats:
        """Each row's shortfall from the pick, in tolerances. A row within 1 is as good."""
        gains = means[:, : len(self.objectives)] * self.signs
        return ((gains[pick.row] - gains) / (MIN_EFFECT * spans(gains[self.curve]))).max(axis=1)

    def fresh_row(self, pick: Pick) -> int | None:
        """The row of the fresh tests that has the pick's weights, if there is one."""
        fresh = self.evidence.fresh
        return fresh.row_of(self.sweep.grid[pick.row]) if fresh and pick.row is not None else None

    def retest(self, pick: Pick) -> Retest | None:
        """Test the requirements, and the rule's own claim, on the fresh tests if there are any."""
        fresh, row = self.evidence.fresh, self.fresh_row(pick)
        if fresh is None or row is None:
            return None
        misses = [
            f"it misses {requirement}"
            for requirement in self.criteria.require
            if not meets(requirement, scores(requirement, fresh)[:, row].mean())
        ]
        holds, reason = self.recheck(pick, fresh, row)
        faults = misses if holds else [*misses, reason]
        tested = format_count(fresh.sample_size, f"fresh {self.sweep.conventions.episode}")
        reason = " and ".join(faults) or reason
        return Retest(fresh.point(row), fresh.tests, tested, not faults, reason)

    def recheck(self, pick: Pick, fresh: Sweep, row: int) -> tuple[bool, str]:
        """Test the rule's claim at a row of the fresh tests. Return whether it holds, and why."""
        worse = []
        for at, name in enumerate(self.objectives.names):
            before = pooled_estimate(
                self.signs[at] * self.sweep.values[:, pick.row, :, at],
                errors=self.errors[:, pick.row, at],
            )
            after = pooled_estimate(self.signs[at] * fresh.values[:, row, :, at])
            least = MIN_EFFECT * float(np.ptp(self.sweep.means[:, at])) + TIE
            if before.minus(after).exceeds(least, tries=2 * len(self.objectives)):
                worse.append(f"{name} is worse than in the sweep")
        return not worse, " and ".join(worse) or "it is no worse than in the sweep, beyond chance"

    def rows_for_range(self) -> Ints:
        """The rows among which to look for the range of good weights."""
        return np.arange(len(self.means))

    def met(self, means: Floats, *, surely: bool) -> Bools:
        """(rows, requirements): whether each is met by the mean or, if `surely`, by its bound."""
        columns = [
            meets(
                requirement, means[:, len(self.objectives) + at] + surely * self._bound_offsets[at]
            )
            for at, requirement in enumerate(self.criteria.require)
        ]
        return np.array(columns, bool).reshape(-1, len(means)).T

    def allowed(self, means: Floats) -> Bools:
        """The rows that meet the limits with confidence or, if the curve has none, by the mean."""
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

    def mention_limits(self, found: Explanation) -> Explanation:
        """Add the user's limits to an explanation that does not mention them."""
        only = f" Only weights with {self.limits} could be chosen." if self.limits else ""
        return found._replace(message=found.message + only)

    def outcomes(self, row: int) -> str:
        means = dict(zip(self.objectives.names, self.sweep.means[row], strict=True))
        return wording.means(means, self.sweep.conventions)

    def most_central(self, rows: Ints, merits: Floats) -> int:
        """The best row. Many weights can give one policy, so a tie goes to the central one."""
        tied = rows[merits >= merits.max() - TIE]
        weights = self.sweep.normalized_grid[tied]
        return int(tied[np.linalg.norm(weights - weights.mean(axis=0), axis=1).round(9).argmin()])

    def _unmet(self) -> Explanation:
        rows, conventions = self.curve[self.above_min_weight[self.curve]], self.sweep.conventions
        doubt = f"None of the {len(rows):,} weights that were tried has {self.limits}."
        advice, remedy = f"Relax the requirement, or {wording.TRAIN_LONGER}.", None
        bests = []
        for at, requirement in enumerate(self.criteria.require, len(self.objectives)):
            amounts = self.means[rows, at]
            best = amounts.argmax() if requirement.is_floor else amounts.argmin()
            bests.append(
                f"The best {requirement.subject} is "
                f"{wording.bounded(requirement, amounts[best], conventions)}, "
                f"at {self.sweep.format_weights(rows[best])}."
            )
            if requirement.objective in conventions.shares and requirement.bound > 1:
                advice = f"{wording.capital(requirement.objective)} is a share: write 0.9 or 90%."
                break
        else:
            remedy = RemedyKind.TRAINING
        closest = " ".join(bests)
        return Explanation(f"{doubt} {closest}", doubt, advice, remedy, closest)


def meets_min_weight(criteria: Criteria, objectives: Objectives, grid: Floats) -> Bools:
    """The rows of a grid that respect the minimum weight. It is an error if none does."""
    return _at_least(criteria, grid[:, leading_column(objectives)], len(grid))


def _at_least(criteria: Criteria, leading: Floats, swept: int) -> Bools:
    if (highest := leading[:swept].max()) < (least := criteria.min_weight or 0):
        raise InputError(
            f"the minimum weight {least:g} is above the highest one swept, {highest:g}"
        )
    return leading >= least


def success_unit(sweep: Sweep) -> float:
    """The size of one success: 1 for a share, and otherwise the spread of its values."""
    column = leading_column(sweep.objectives)
    if sweep.objectives.names[column] in sweep.conventions.shares:
        return 1.0
    low, high = sweep.observed_range[column]
    if low < high and np.isin(sweep.values[..., column], (low, high)).all():
        return high - low
    means = sweep.means[:, column]
    return float(max(np.ptp(means), abs(means.max()))) or 1.0


def spans(gains: Floats) -> Floats:
    """Each column's range, or 1 where that is 0, so that it can be a divisor."""
    ranges = np.ptp(gains, axis=0)
    return np.where(ranges > 0, ranges, 1)


def unit_range(gains: Floats) -> Floats:
    """Scale each column to run from 0 to 1."""
    return (gains - gains.min(axis=0)) / spans(gains)
