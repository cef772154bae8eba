"""Confidence intervals and significance tests, for values of shape (replicates, units)."""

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
    """The sampling design. A replicate is one trained policy, and a unit is one test of it."""

    # Seeds are independent. Folds share most of their training data, and so agree too well.
    # Trainings are seeds, in a source whose sentences count those and not their test episodes.
    replicates: Literal["seeds", "folds", "trainings"] = "seeds"
    clusters: Ints | None = None  # a label for each value; those of one user belong together
    inflation: float = 1.0  # of the variance, for dependence that the values cannot show
    deterministic: bool = False  # if the task is known to be, equal values mean no uncertainty
    observed: bool = True  # False for the estimates of a model or an off-policy estimator


SEEDS = Design()
_NO_ERRORS = np.zeros(0)


class Estimate(NamedTuple):
    """A mean, its standard error, and the degrees of freedom of its t distribution."""

    mean: float
    error: float
    df: float

    def margin(self, level: float = 0.95) -> float:
        """Half the width of the two-sided confidence interval."""
        return _critical(level, self.df) * self.error if level else 0.0

    @property
    def p_value(self) -> float:
        """The p-value of a two-sided t test against a mean of 0."""
        if self.error == 0:
            return float(self.mean == 0)
        return float(2 * stats.t.sf(abs(self.mean) / self.error, self.df))

    def exceeds(self, least: float = 0, *, tries: int = 1, alpha: float = SIGNIFICANCE) -> bool:
        """Whether the mean is above `least`, and differs significantly from 0.

        `tries` is the number of comparisons for which to make Bonferroni's correction.
        """
        return self.mean > least and self.p_value * tries < alpha

    def minus(self, other: "Estimate") -> "Estimate":
        """Subtract an independent estimate, with Welch's degrees of freedom."""
        gap, error = self.mean - other.mean, float(np.hypot(self.error, other.error))
        if error in (0, np.inf):
            return Estimate(gap, error, 1)
        parts = ((each.error / error) ** 4 / each.df for each in (self, other))
        return Estimate(gap, error, 1 / sum(parts))

    def difference(self) -> Difference:
        """Convert to the stored form. A single value gets an interval that just includes 0."""
        half = self.margin() if self.error < np.inf else abs(self.mean)
        ends = (self.mean - half, self.mean + half)
        return Difference(mean=self.mean + 0.0, ci95=ends, p_value=self.p_value)


def estimate(values: Floats, design: Design = SEEDS, errors: Floats = _NO_ERRORS) -> Estimate:
    """Estimate the mean, taking the larger of the standard errors over replicates and over units.

    Replicates differ in both policy and units, so their spread counts both kinds of noise. But a
    few can agree by luck, so the units' own spread is a floor. A vector is one replicate.
    `errors` are the standard errors of further independent sources, as in `Sweep.errors`.
    """
    values = np.atleast_2d(values)
    found = max([*_over_groups(values, design), _mean_of(values, design)], key=Estimate.margin)
    if not (extra := float(np.linalg.norm(errors))):
        return found
    if values.size == 1 and not design.observed:  # a prediction has no error but the stated one
        return Estimate(found.mean, extra, np.inf)
    return found._replace(error=float(np.hypot(found.error, extra)))


def pooled_estimate(
    values: Floats, design: Design = SEEDS, errors: Floats = _NO_ERRORS
) -> Estimate:
    """Estimate the mean of these very policies, ignoring how much another training would differ."""
    return estimate(np.reshape(values, (1, -1)), design, errors)


def paired_difference(first: Floats, second: Floats, design: Design = SEEDS) -> Difference:
    return estimate(first - second, design).difference()


def holm(p_values: list[float]) -> list[float]:
    """Correct p-values for multiple comparisons (Holm 1979), keeping their order."""
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[order.argsort()].tolist()


def interval(
    values: Floats,
    design: Design = SEEDS,
    *,
    share: bool = False,
    observed_range: Interval | None = None,
    errors: Floats = _NO_ERRORS,
    level: float = 0.95,
) -> Interval:
    """Compute a confidence interval for a mean: the wider of a t interval and a score interval.

    The score interval (Wilson's, for a share) keeps the coverage for rare events and long tails.
    `observed_range` is the lowest and highest value that the outcome took at any weight.
    """
    values = np.atleast_2d(values)
    mean, is_constant = float(values.mean()), np.ptp(values) == 0 and not errors.any()
    if not level or (is_constant and (design.deterministic or not design.observed)):
        return mean + 0.0, mean + 0.0
    if share and design.observed and np.isin(values, (0, 1)).all():
        half = max((each.margin(level) for each in _over_groups(values, design)), default=0)
        low, high = stats.binomtest(int(values.sum()), values.size).proportion_ci(level, "wilson")
        return max(0.0, min(low, mean - half)), min(1.0, max(high, mean + half))
    if is_constant:
        return _constant_interval(mean, values.size, observed_range, level)
    half = estimate(values, design, errors).margin(level)
    low, high = _score_interval(values, level)
    low, high = min(low, mean - half) + 0.0, max(high, mean + half) + 0.0
    if share:
        return min(max(low, 0.0), mean), max(min(high, 1.0), mean)
    if design.observed and values.min() >= 0:  # a count's interval stops at zero
        return max(low, 0.0), high
    return low, min(high, 0.0) if design.observed and values.max() <= 0 else high


def trials_to_rule_out(share: float, confidence: float) -> int:
    """The number of trials without an event that shows it to be rarer than `share`."""
    return int(np.ceil(np.log1p(-confidence) / np.log1p(-share)))


@lru_cache(1024)  # a sweep asks for the same few, thousands of times
def _critical(level: float, df: float) -> float:
    return float(stats.t.ppf((1 + level) / 2, df))


def _mean_of(values: Floats, design: Design, inflation: float = 1) -> Estimate:
    if values.size < 2:
        return Estimate(float(values.mean()), 0 if design.deterministic else np.inf, 1)
    variance = values.var(ddof=1) / values.size * design.inflation * inflation
    return Estimate(float(values.mean()), float(np.sqrt(variance)), values.size - 1)


def _over_groups(values: Floats, design: Design) -> list[Estimate]:
    """Estimate the mean with whole replicates, and with whole clusters, as independent samples."""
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
    """Extend Wilson's score interval to skewed values, whose variance changes with their mean."""
    mean, centred = float(values.mean()), values - values.mean()
    second, third = np.mean(centred**2), np.mean(centred**3)
    if not abs(third) > _SKEWED * second**1.5 * np.sqrt(values.size):
        return mean, mean
    prior = _critical(level, np.inf) ** 2 / values.size
    shift = prior * third / second / 2
    half = np.sqrt(shift**2 + prior * second)
    return float(mean + shift - half), float(mean + shift + half)


def _constant_interval(
    value: float, count: int, observed_range: Interval | None, level: float
) -> Interval:
    """Bound the mean of values that are all equal, allowing for rare ones that were not seen.

    Their rate has the Clopper-Pearson bound for no events. They may lie anywhere in
    `observed_range` or, if that is a single point, as far from the value as its own size.
    """
    if observed_range is None or observed_range[0] == observed_range[1]:
        observed_range = (value - (abs(value) or 1), value + (abs(value) or 1))
    unseen = 1 - ((1 - level) / 2) ** (1 / count)
    return value + unseen * (observed_range[0] - value) + 0.0, value + unseen * (
        observed_range[1] - value
    ) + 0.0
