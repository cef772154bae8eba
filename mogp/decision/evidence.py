"""Outcomes at each weight, with how they were got. Every source gives a decision this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from mogp.core.arrays import Floats, Ints
from mogp.core.conventions import Conventions
from mogp.core.episodes import Outcomes
from mogp.core.task import Diagnosis, Objectives
from mogp.decision import wording
from mogp.decision.results import Curve, Interval, Point
from mogp.decision.statistics import SEEDS, Design, interval


@dataclass(frozen=True)
class Sweep:
    """Each replicate's tests at each weight vector. Within a replicate they are paired."""

    objectives: Objectives
    grid: Floats  # (weights, terms)
    totals: Floats  # (replicates, weights, units, objectives), raw and undiscounted
    returns: Floats  # (replicates, weights, terms): the mean discounted raw return
    declared: Conventions = field(default_factory=Conventions)
    design: Design = SEEDS

    @classmethod
    def of(
        cls,
        objectives: Objectives,
        grid: Floats,
        replicates: Sequence[Outcomes],
        declared: Conventions | None = None,
        design: Design = SEEDS,
    ) -> Self:
        """Gather what `evaluate` gave for each replicate."""
        totals = np.stack([outcomes.totals for outcomes in replicates])
        returns = np.stack([outcomes.discounted.mean(axis=1) for outcomes in replicates])
        return cls(objectives, grid, totals, returns, declared or Conventions(), design)

    @cached_property
    def values(self) -> Floats:
        """The totals in each objective's own unit: successes and turns, not 40 and -2."""
        return self.totals / self.objectives.scales

    @cached_property
    def means(self) -> Floats:
        """(weights, objectives)"""
        return self.values.mean(axis=(0, 2))

    @cached_property
    def observed_range(self) -> list[Interval]:
        """Each objective's lowest and highest value in any test."""
        return [(each.min(), each.max()) for each in np.moveaxis(self.values, -1, 0)]

    @cached_property
    def conventions(self) -> Conventions:
        """Those declared; an objective that is always 0 or 1, and is seen at both, is a share."""
        shares = [
            name
            for at, name in enumerate(self.objectives.names)
            if name in self.declared.shares
            or (self.observed_range[at] == (0, 1) and np.isin(self.values[..., at], (0, 1)).all())
        ]
        return self.declared.model_copy(update={"shares": tuple(shares)})

    @property
    def tests(self) -> int:
        """How many stand behind each mean."""
        return self.totals[:, 0, :, 0].size

    def row_of(self, weights: Sequence[float] | Floats) -> int | None:
        found = np.flatnonzero(np.abs(self.grid - weights).max(axis=1) < 1e-11)
        return int(found[0]) if len(found) else None

    def rows(self, rows: Sequence[int] | Ints) -> Self:
        picked = {"totals": self.totals[:, rows], "returns": self.returns[:, rows]}
        return replace(self, grid=self.grid[rows], **picked)  # type: ignore[arg-type]

    def followed_by(self, other: "Sweep") -> Self:
        """The rows of two sweeps of the same tests."""
        return replace(
            self,
            grid=np.concatenate([self.grid, other.grid]),
            totals=np.concatenate([self.totals, other.totals], axis=1),
            returns=np.concatenate([self.returns, other.returns], axis=1),
        )

    def merged(self, other: "Sweep") -> Self:
        """As `followed_by`, with each weight once, in ascending order."""
        both = self.followed_by(other)
        return both.rows(np.unique(both.grid, axis=0, return_index=True)[1])

    def pooled(self, other: "Sweep") -> Self:
        """The tests of two sweeps of the same policies and weights."""
        totals = np.concatenate([self.totals, other.totals], axis=2)
        return replace(self, totals=totals, returns=(self.returns + other.returns) / 2)

    def point(self, row: int) -> Point:
        mean, ci95 = {}, {}
        for at, name in enumerate(self.objectives.names):
            values, share = self.values[:, row, :, at], name in self.conventions.shares
            mean[name] = values.mean() + 0.0  # a cost that never arose is 0.0, not -0.0
            ci95[name] = interval(
                values, self.design, share=share, observed_range=self.observed_range[at]
            )
        utility = self.grid[row] @ self.returns[:, row].mean(axis=0)
        return Point(weights=self.grid[row].tolist(), mean=mean, ci95=ci95, utility=utility)

    def points(self) -> Curve:
        return tuple(self.point(row) for row in range(len(self.grid)))


@dataclass(frozen=True)
class Trivial:
    """Policies that learn nothing, on the sweep's own episodes, or on more if those are few."""

    sweep: Sweep  # its first row is random actions, and the rest are the best constant ones
    actions_change_state: bool  # if not, each step stands alone, and a constant may well be best


@dataclass(frozen=True)
class Evidence:
    """A source gives what it has. A check that needs more says that it could not be made."""

    sweep: Sweep  # the curve, from which a rule picks
    fresh: Sweep | None = None  # tests that no rule has seen, at the pick's weights at least
    reference: Sweep | None = None  # the sweep's tests at weights that do not depend on its grid
    stages: tuple[Sweep, ...] = ()  # after a quarter, a half and all of the training
    trivial: Trivial | None = None
    diagnosis: Diagnosis | None = None
    spell: Callable[[Floats], str] = wording.weights  # how sentences write a weight vector
