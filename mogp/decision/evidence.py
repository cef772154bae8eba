"""From test episodes to points with 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from mogp.core.arrays import Floats
from mogp.core.episodes import Outcomes
from mogp.core.task import Objectives
from mogp.decision.results import Curve, Difference, Point

SUCCESS, TURNS = "success", "turns"
_NORMAL_95 = 1.959963984540054


@dataclass(frozen=True)
class Sweep:
    """Every seed's test episodes at every weight vector. Within a seed they are paired."""

    objectives: Objectives
    grid: Floats  # (weights, objectives)
    totals: Floats  # (seeds, weights, episodes, objectives), raw and undiscounted
    returns: Floats  # (seeds, weights, objectives): the mean discounted raw return

    @classmethod
    def of(cls, objectives: Objectives, grid: Floats, seeds: Sequence[Outcomes]) -> Self:
        """Gather what `evaluate` gave for each seed."""
        totals = np.stack([outcomes.totals for outcomes in seeds])
        returns = np.stack([outcomes.discounted.mean(axis=1) for outcomes in seeds])
        return cls(objectives, grid, totals, returns)

    @cached_property
    def values(self) -> Floats:
        """The totals in each objective's own unit: successes and turns, not 40 and -2."""
        return self.totals / self.objectives.scales

    @property
    def means(self) -> Floats:
        """(weights, objectives)"""
        return self.values.mean(axis=(0, 2))

    def merged(self, other: "Sweep") -> Self:
        """Both sweeps of the same episodes as one, in ascending order of weights."""
        grid, order = np.unique([*self.grid, *other.grid], axis=0, return_index=True)
        totals = np.concatenate([self.totals, other.totals], axis=1)[:, order]
        returns = np.concatenate([self.returns, other.returns], axis=1)[:, order]
        return replace(self, grid=grid, totals=totals, returns=returns)

    def point(self, index: int) -> Point:
        columns = dict(
            zip(self.objectives.names, np.moveaxis(self.values[:, index], -1, 0), strict=True)
        )
        return Point(
            weights=self.grid[index].tolist(),
            # Adding 0 turns the -0.0 of a cost that never arose into 0.0.
            mean={name: values.mean() + 0.0 for name, values in columns.items()},
            ci95={name: _interval(name, values) for name, values in columns.items()},
            utility=self.grid[index] @ self.returns[:, index].mean(axis=0),
        )

    def points(self) -> Curve:
        return tuple(self.point(index) for index in range(len(self.grid)))


def margin(values: Floats) -> float:
    """Half the 95% t interval for the mean of independent values; 0 for a single value."""
    if values.size < 2:
        return 0.0
    return float(stdtrit(values.size - 1, 0.975) * _standard_error(values))


def seed_margin(values: Floats) -> float:
    """Half the 95% interval for the mean of (seeds, episodes) values.

    Seeds differ in both policy and users, so the spread of their means counts both sources of
    noise. A few seeds can agree by luck, so the episodes' own margin is a floor.
    """
    return max(margin(values.mean(axis=1)), margin(values))


def paired_difference(first: Floats, second: Floats) -> Difference:
    """Test first - second, both (seeds, episodes). The p-value agrees with the interval."""
    gaps = first - second
    mean, half = float(gaps.mean()), seed_margin(gaps)
    levels = [level for level in (gaps.mean(axis=1), gaps) if level.size > 1]
    p_value = max((_p_value(level) for level in levels), default=1.0)
    return Difference(mean=mean + 0.0, ci95=(mean - half, mean + half), p_value=p_value)


def _standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / np.sqrt(values.size))


def _p_value(gaps: Floats) -> float:
    if (error := _standard_error(gaps)) == 0:
        return float(gaps.mean() == 0)
    return float(2 * stdtr(gaps.size - 1, -abs(gaps.mean()) / error))


def _interval(name: str, values: Floats) -> tuple[float, float]:
    mean = float(values.mean())
    if name == SUCCESS and np.all((values == 0) | (values == 1)):
        half = margin(values.mean(axis=1))
        low, high = _wilson(mean, values.size)
        return max(0.0, min(low, mean - half)), min(1.0, max(high, mean + half))
    half = seed_margin(values)
    low, high = mean - half + 0.0, mean + half + 0.0
    if values.min() >= 0:  # a count's interval stops at zero
        return max(low, 0.0), high
    return low, min(high, 0.0) if values.max() <= 0 else high


def _wilson(share: float, count: int) -> tuple[float, float]:
    """The score interval (Wilson 1927), which keeps a width at 0% and 100%."""
    prior = _NORMAL_95**2 / count
    half = np.sqrt(prior * share * (1 - share) + prior**2 / 4)
    return (share + prior / 2 - half) / (1 + prior), (share + prior / 2 + half) / (1 + prior)
