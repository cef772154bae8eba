"""Outcomes at each weight vector, and how they were measured: the input to every decision."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.conventions import Conventions
from mogp.core.episodes import Outcomes
from mogp.core.task import Diagnosis, Objectives
from mogp.decision import wording
from mogp.decision.results import Curve, Interval, Point
from mogp.decision.statistics import SEEDS, Design, interval

SUCCESS = "success"  # the objective that the plateau rule reads


@dataclass(frozen=True)
class Evidence:
    """All that a decision may use. A check whose input is None reports that it could not run."""

    sweep: "Sweep"  # the curve, from which a rule picks
    fresh: "Sweep | None" = (
        None  # held-out tests, which no rule sees; they include the pick's weights
    )
    # The sweep's tests on a finer grid that does not depend on `--weights`. It locates the edge of
    # a plateau, and the ends of the range of good weights.
    reference: "Sweep | None" = None
    stages: tuple["Sweep", ...] = ()  # tests after a quarter, a half and all of the training
    trivial: "Trivial | None" = None
    diagnosis: Diagnosis | None = None  # the problems that were found in the environment


@dataclass(frozen=True)
class Trivial:
    """The outcomes of baselines that learn nothing: random actions, and constant ones."""

    sweep: "Sweep"  # its first row is random actions, and the rest are the best constant ones
    actions_change_state: bool  # if not, the task is a bandit, and a constant may well be best


@dataclass(frozen=True)
class Sweep:
    """The outcomes of testing each replicate (a trained policy) at each weight vector.

    A unit is one test, usually an episode. Each replicate is tested on the same units at every
    weight, so differences between weights are paired. `totals` are raw rewards (40 for a success),
    and `values` are those divided by the objectives' scales (1 for a success).
    """

    objectives: Objectives
    grid: Floats  # (weights, terms)
    totals: Floats  # (replicates, weights, units, objectives), raw and undiscounted
    # (replicates, weights, terms): the mean discounted raw return. Its last axis is empty if the
    # outcomes are other metrics than the reward's terms.
    returns: Floats
    declared: Conventions = field(default_factory=Conventions)
    design: Design = SEEDS
    # The names of the reward's terms, if `grid` is in the user's own units. Otherwise each row of
    # `grid` has a weight for each objective, and sums to 1.
    terms: tuple[str, ...] = ()
    # (sources, weights, objectives), raw: error in the means that the spread of the units does not
    # show, such as a model's. The error is the sum over k of z[k] errors[k], for independent
    # standard normal z. So the norm over k is a standard error, also for a difference of rows.
    errors: Floats | None = None
    limits: Floats | None = None  # (objectives, 2): the values that are possible, if known

    @classmethod
    def of(
        cls,
        objectives: Objectives,
        grid: Floats,
        replicates: Sequence[Outcomes],
        declared: Conventions | None = None,
        design: Design = SEEDS,
    ) -> Self:
        """Stack the test episodes of several replicates."""
        totals = np.stack([outcomes.totals for outcomes in replicates])
        returns = np.stack([outcomes.discounted.mean(axis=1) for outcomes in replicates])
        return cls(objectives, grid, totals, returns, declared or Conventions(), design)

    @classmethod
    def of_values(cls, objectives: Objectives, grid: Floats, values: Floats, **fields: Any) -> Self:
        """Make a sweep of outcomes that are not the reward's terms, and so have no utility.

        `values` has the shape of `totals`, in each objective's own unit.
        """
        no_returns = np.empty((*values.shape[:2], 0))
        return cls(objectives, grid, values * objectives.scales, no_returns, **fields)

    @cached_property
    def values(self) -> Floats:
        """The totals in each objective's own unit: successes and turns, not 40 and -2."""
        return self.totals / self.objectives.scales

    @cached_property
    def value_errors(self) -> Floats:
        """`errors` in each objective's own unit, with a length of 0 if there are none."""
        if self.errors is None:
            return np.zeros((0, len(self.grid), len(self.objectives)))
        return self.errors / self.objectives.scales

    @cached_property
    def means(self) -> Floats:
        """(weights, objectives): the mean of `values` over replicates and units."""
        return self.values.mean(axis=(0, 2))

    @cached_property
    def observed_range(self) -> list[Interval]:
        """Each objective's lowest and highest value in any test."""
        return [(each.min(), each.max()) for each in np.moveaxis(self.values, -1, 0)]

    @cached_property
    def conventions(self) -> Conventions:
        """The declared conventions, with binary objectives added to `shares` (rates)."""
        shares = [
            name
            for at, name in enumerate(self.objectives.names)
            if name in self.declared.shares
            or (self.observed_range[at] == (0, 1) and np.isin(self.values[..., at], (0, 1)).all())
        ]
        return self.declared.model_copy(update={"shares": tuple(shares)})

    @cached_property
    def normalized_grid(self) -> Floats:
        """The absolute weights, scaled so that each row sums to 1."""
        if not self.terms:
            return self.grid
        sizes = np.abs(self.grid)
        return sizes / sizes.sum(axis=1, keepdims=True).clip(1e-300)

    @property
    def leading_weights(self) -> Floats:
        """Each row's normalized weight on success, or else on the first term."""
        if not self.terms:
            return self.grid[:, leading_column(self.objectives)]
        named = [at for at, term in enumerate(self.terms) if SUCCESS in term.casefold()]
        return self.normalized_grid[:, next(iter(named), 0)]

    @property
    def tests(self) -> int:
        """The number of units behind each mean."""
        return self.totals[:, 0, :, 0].size

    @property
    def sample_size(self) -> int:
        """The number of episodes or trainings that messages quote."""
        return len(self.totals) if self.design.replicates == "trainings" else self.tests

    def format_weights(self, row: int) -> str:
        """Write a row's weights as the command line takes them."""
        if not self.terms:
            return wording.weights(self.grid[row])
        return wording.named_weights(self.named_weights(row))

    def named_weights(self, row: int) -> dict[str, float]:
        """A row's weights in the user's own units, by the names of their terms."""
        signed = self.grid[row] * (self.declared.weight_signs or 1)
        return dict(zip(self.terms, signed.tolist(), strict=True))

    def row_of(self, weights: Sequence[float] | Floats) -> int | None:
        tolerance = 1e-11 * np.abs(weights) if self.terms else 1e-11
        found = np.flatnonzero((np.abs(self.grid - weights) <= tolerance).all(axis=1))
        return int(found[0]) if len(found) else None

    def rows(self, rows: Sequence[int] | Ints) -> Self:
        """Keep only these weights."""
        return replace(
            self,
            grid=self.grid[rows],
            totals=self.totals[:, rows],
            returns=self.returns[:, rows],
            errors=None if self.errors is None else self.errors[:, rows],
        )

    def followed_by(self, other: "Sweep") -> Self:
        """Append the weights of another sweep of the same replicates and units."""
        errors = np.concatenate([self.value_errors, other.value_errors], axis=1)
        return replace(
            self,
            grid=np.concatenate([self.grid, other.grid]),
            totals=np.concatenate([self.totals, other.totals], axis=1),
            returns=np.concatenate([self.returns, other.returns], axis=1),
            errors=errors * self.objectives.scales if len(errors) else None,
        )

    def merged(self, other: "Sweep") -> Self:
        """As `followed_by`, with each weight once, in ascending order."""
        both = self.followed_by(other)
        return both.rows(np.unique(both.grid, axis=0, return_index=True)[1])

    def pooled(self, other: "Sweep") -> Self:
        """Append the units of another sweep of the same replicates, weights and size."""
        totals = np.concatenate([self.totals, other.totals], axis=2)
        return replace(self, totals=totals, returns=(self.returns + other.returns) / 2)

    def point(self, row: int) -> Point:
        """Summarise one row: each objective's mean with its 95% interval, and the utility."""
        means, intervals = {}, {}
        for at, name in enumerate(self.objectives.names):
            numbers = np.array([self.values[:, row, :, at].mean(), *self._interval(row, at)])
            if self.limits is not None:
                numbers = numbers.clip(*self.limits[at])
            means[name], *intervals[name] = numbers + 0.0  # adding 0.0 turns -0.0 into 0.0
        returns = self.returns[:, row].mean(axis=0)
        utility = self.grid[row] @ returns if len(returns) else 0
        return Point(weights=self.grid[row].tolist(), mean=means, ci95=intervals, utility=utility)

    def points(self) -> Curve:
        return tuple(self.point(row) for row in range(len(self.grid)))

    def _interval(self, row: int, column: int) -> Interval:
        low, high = interval(
            self.values[:, row, :, column],
            self.design,
            share=self.objectives.names[column] in self.conventions.shares,
            observed_range=self.observed_range[column],
            errors=self.value_errors[:, row, column],
        )
        if not self._is_count[column]:
            return low, high
        # A t interval over two or three seeds reaches far beyond the largest count that a task
        # allows. Requirements are still judged by the whole interval, in `confidence_bound`.
        least, most = self.observed_range[column]
        return max(low, least), min(high, most)

    @cached_property
    def _is_count(self) -> Bools:
        """For each objective, whether it is observed, varies, and takes only whole numbers."""
        whole = (self.values == self.values.round()).all(axis=(0, 1, 2))
        varies = np.ptp(self.observed_range, axis=1) > 0
        return whole & varies & (self.design.observed and len(self.grid) > 1)


@dataclass(frozen=True)
class Predictions(Sweep):
    """A model's estimate of the outcomes at each weight vector, with its standard errors.

    A rule can pick from predictions, but only fresh tests can support the pick. So a decision on
    them has no range of good weights and no mixture, and reports what the fresh tests measured.
    """

    ends: Floats = field(kw_only=True)  # (2, weights, objectives): of the 95% intervals

    @classmethod
    def of_model(
        cls,
        objectives: Objectives,
        grid: Floats,
        means: Floats,
        standard_errors: Floats,
        ends: Floats,
        **fields: Any,
    ) -> Self:
        """`means` and `standard_errors` are (weights, objectives), in each objective's own unit."""
        errors, design = standard_errors[None] * objectives.scales, Design(observed=False)
        values = means[None, :, None]
        return cls.of_values(
            objectives, grid, values, design=design, errors=errors, ends=ends, **fields
        )

    def rows(self, rows: Sequence[int] | Ints) -> Self:
        return replace(super().rows(rows), ends=self.ends[:, rows])

    def _interval(self, row: int, column: int) -> Interval:
        return tuple(self.ends[:, row, column])


def leading_column(objectives: Objectives) -> int:
    """The objective whose weight stands for the whole vector: success, or else the first."""
    return objectives.names.index(SUCCESS) if SUCCESS in objectives.names else 0
