"""Every interval and test, for values of shape (replicates, units) and a stated design."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from mogp.core.arrays import Floats, Ints
from mogp.decision.results import Difference, Interval

SIGNIFICANCE = 0.05
_SKEWED = 0.1  # the skewness of a mean above which a t interval's two tails are plainly unequal


@dataclass(frozen=True)
class Design:
    """What is independent of what. A replicate is one trained policy, and a unit one test of it."""

    # Seeds are independent. Folds share most of their training data, and so agree too well.
    replicates: Literal["seeds", "folds"] = "seeds"
    clusters: Ints | None = None  # a label for each value; those of one user belong together
    inflation: float = 1.0  # of the variance, for dependence that the values cannot show
    deterministic: bool = False  # shown to be, so that equal values mean no uncertainty
    observed: bool = True  # False for a model's or an estimator's scores, which are no outcomes


SEEDS = Design()


class Estimate(NamedTuple):
    """A mean with its t distribution, from which both its interval and its p-value come."""

    mean: float
    error: float
    df: float

    def margin(self, level: float = 0.95) -> float:
        return _critical(level, self.df) * self.error if level else 0.0

    @property
    def p_value(self) -> float:
        """Two-sided, against a mean of 0."""
        if self.error == 0:
            return float(self.mean == 0)
        return float(2 * stats.t.sf(abs(self.mean) / self.error, self.df))

    def exceeds(self, least: float = 0, *, tries: int = 1, alpha: float = SIGNIFICANCE) -> bool:
        """Whether the mean is above `least`, and above 0 beyond chance in the best of `tries`."""
        return self.mean > least and self.p_value * tries < alpha

    def minus(self, other: "Estimate") -> "Estimate":
        """The gap to an independent estimate, with Welch's degrees of freedom."""
        gap, error = self.mean - other.mean, float(np.hypot(self.error, other.error))
        if error in (0, np.inf):
            return Estimate(gap, error, 1)
        parts = ((each.error / error) ** 4 / each.df for each in (self, other))
        return Estimate(gap, error, 1 / sum(parts))

    def difference(self) -> Difference:
        """As results store it. One value says nothing, so its interval only reaches 0."""
        half = self.margin() if self.error < np.inf else abs(self.mean)
        ends = (self.mean - half, self.mean + half)
        return Difference(mean=self.mean + 0.0, ci95=ends, p_value=self.p_value)


def estimate(values: Floats, design: Design = SEEDS) -> Estimate:
    """The mean, with the wider of its uncertainties over the replicates and over the units.

    Replicates differ in both policy and units, so their spread counts both kinds of noise. But a
    few can agree by luck, so the units' own spread is a floor. Flat values are one replicate.
    """
    values = np.atleast_2d(values)
    return max([*_between(values, design), _mean_of(values, design)], key=Estimate.margin)


def pooled_estimate(values: Floats, design: Design = SEEDS) -> Estimate:
    """The mean for these very policies, leaving out how much another training would differ."""
    return estimate(np.reshape(values, (1, -1)), design)


def paired_difference(first: Floats, second: Floats, design: Design = SEEDS) -> Difference:
    return estimate(first - second, design).difference()


def holm(p_values: list[float]) -> list[float]:
    """P-values corrected for how many there are (Holm 1979), in the order given."""
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[order.argsort()].tolist()


def interval(
    values: Floats,
    design: Design = SEEDS,
    *,
    share: bool = False,
    observed_range: Interval | None = None,
    level: float = 0.95,
) -> Interval:
    """An interval for a mean outcome that holds for shares, rare events and long tails too.

    `observed_range` is the lowest and highest value that the outcome was seen to take anywhere.
    """
    values = np.atleast_2d(values)
    mean = float(values.mean())
    if not level or (np.ptp(values) == 0 and (design.deterministic or not design.observed)):
        return mean + 0.0, mean + 0.0
    if share and design.observed and np.isin(values, (0, 1)).all():
        half = max((each.margin(level) for each in _between(values, design)), default=0)
        low, high = stats.binomtest(int(values.sum()), values.size).proportion_ci(level, "wilson")
        return max(0.0, min(low, mean - half)), min(1.0, max(high, mean + half))
    if np.ptp(values) == 0:
        return _unseen_interval(mean, values.size, observed_range, level)
    half = estimate(values, design).margin(level)
    low, high = _score_interval(values, level)
    low, high = min(low, mean - half) + 0.0, max(high, mean + half) + 0.0
    if share:
        return min(max(low, 0.0), mean), max(min(high, 1.0), mean)
    if design.observed and values.min() >= 0:  # a count's interval stops at zero
        return max(low, 0.0), high
    return low, min(high, 0.0) if design.observed and values.max() <= 0 else high


def trials_to_rule_out(share: float, confidence: float) -> int:
    """How many trials without an event show that it is rarer than `share`."""
    return int(np.ceil(np.log1p(-confidence) / np.log1p(-share)))


@lru_cache(1024)  # a sweep asks for the same few, thousands of times
def _critical(level: float, df: float) -> float:
    return float(stats.t.ppf((1 + level) / 2, df))


def _mean_of(values: Floats, design: Design, inflation: float = 1) -> Estimate:
    if values.size < 2:
        return Estimate(float(values.mean()), 0 if design.deterministic else np.inf, 1)
    variance = values.var(ddof=1) / values.size * design.inflation * inflation
    return Estimate(float(values.mean()), float(np.sqrt(variance)), values.size - 1)


def _between(values: Floats, design: Design) -> list[Estimate]:
    """The estimates that treat whole replicates, and whole clusters, as the independent units."""
    found = []
    if (count := len(values)) > 1:
        # Nadeau and Bengio (2003): add the ratio of test to training data to the usual 1 / count.
        overlap = 1 + count / (count - 1) if design.replicates == "folds" else 1
        found.append(_mean_of(values.mean(axis=1), design, overlap))
    if design.clusters is not None:
        labels = np.unique(design.clusters, return_inverse=True)[1].ravel()
        sums = np.bincount(labels, values.ravel() - values.mean())
        found.append(_mean_of(values.mean() + sums * len(sums) / values.size, design))
    return [each for each in found if each.error < np.inf]


def _score_interval(values: Floats, level: float) -> Interval:
    """Wilson's idea for skewed values: the variance under each candidate mean grows with it."""
    mean, centred = float(values.mean()), values - values.mean()
    second, third = np.mean(centred**2), np.mean(centred**3)
    if not abs(third) > _SKEWED * second**1.5 * np.sqrt(values.size):
        return mean, mean
    prior = _critical(level, np.inf) ** 2 / values.size
    shift = prior * third / second / 2
    half = np.sqrt(shift**2 + prior * second)
    return float(mean + shift - half), float(mean + shift + half)


def _unseen_interval(
    value: float, count: int, observed_range: Interval | None, level: float
) -> Interval:
    """Equal values still allow a few others: as far off as any seen, or else by their own size."""
    if observed_range is None or observed_range[0] == observed_range[1]:
        observed_range = (value - (abs(value) or 1), value + (abs(value) or 1))
    unseen = 1 - ((1 - level) / 2) ** (1 / count)
    return value + unseen * (observed_range[0] - value) + 0.0, value + unseen * (
        observed_range[1] - value
    ) + 0.0
