"""The exact posterior for `delta(group, group') x scale^2 x.x'`: a linear regression per group.

One observation (x, y) of a group, with s = C x and v = x.s + noise^2, updates its mean m and
covariance C by

    m += s (y - m.x) / v,    C -= s s' / v.

That and a variance each cost O(features^2), however much has been observed.
"""

import math

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.compiled import compiled_algebra, inner_algebra
from mogp.core.streams import keyed_normal


class LinearPosterior:
    def __init__(self, groups: int, size: int, scale: float, noise: float) -> None:
        self.noise = noise
        self.mean: Floats = np.zeros((groups, size))
        self.covariance: Floats = np.tile(scale**2 * np.eye(size), (groups, 1, 1))

    def observe(self, features: Floats, groups: Ints, targets: Floats) -> None:
        # The order does not matter to the result, and one group at a time stays in the cache.
        order, scratch = groups.argsort(kind="stable"), np.empty(features.shape[1])
        _update(self.mean, self.covariance, self.noise, features, groups, targets, order, scratch)

    def means(self, features: Floats) -> Floats:
        """(rows, groups)"""
        return features @ self.mean.T

    def variances(self, features: Floats, wanted: Masks) -> Floats:
        """(rows, groups), and 0 where not wanted."""
        out = np.zeros(wanted.shape)
        _fill_variances(self.covariance, features, wanted, out)
        return out

    def best_draws(self, features: Floats, allowed: Masks, spread: float, keys: Keys) -> Ints:
        """Each row's allowed group with the highest mean + spread x deviation x a normal draw."""
        draws, best = np.empty(allowed.shape), np.zeros(len(keys), np.int64)
        means, records = self.means(features), np.full(len(keys), -np.inf)
        _find_best(self.covariance, features, means, allowed, spread, keys, draws, records, best)
        return best


@inner_algebra
def _variance(covariance: Floats, x: Floats) -> float:
    """x'Cx from the lower triangle. Rounding can take it just below 0, which is cut off."""
    total = 0.0
    for row in range(len(x)):
        if x[row] != 0:
            off_diagonal = 0.0
            for column in range(row):
                off_diagonal += covariance[row, column] * x[column]
            total += x[row] * (2 * off_diagonal + covariance[row, row] * x[row])
    return max(total, 0.0)


@compiled_algebra
def _fill_variances(covariances: Floats, features: Floats, wanted: Masks, out: Floats) -> None:
    for group in range(len(covariances)):
        for row in range(len(features)):
            if wanted[row, group]:
                out[row, group] = _variance(covariances[group], features[row])


@compiled_algebra
def _find_best(
    covariances: Floats,
    features: Floats,
    means: Floats,
    allowed: Masks,
    spread: float,
    keys: Keys,
    draws: Floats,
    records: Floats,
    best: Ints,
) -> None:
    """A negative draw cannot lift a group over its mean. Taking those last spares most variances."""
    for negatives in (False, True):
        for group in range(len(covariances)):
            for row in range(len(features)):
                if not allowed[row, group]:
                    continue
                if not negatives:
                    draws[row, group] = spread * keyed_normal(keys[row], group)
                draw, mean = draws[row, group], means[row, group]
                if (draw < 0) == negatives and (draw >= 0 or mean > records[row]):
                    value = mean + draw * math.sqrt(_variance(covariances[group], features[row]))
                    if value > records[row]:
                        records[row], best[row] = value, group


@compiled_algebra
def _update(
    means: Floats,
    covariances: Floats,
    noise: float,
    features: Floats,
    groups: Ints,
    targets: Floats,
    order: Ints,
    s: Floats,
) -> None:
    size = len(s)
    for point in order:
        x, mean, covariance = features[point], means[groups[point]], covariances[groups[point]]
        s.fill(0.0)
        for row in range(size):
            entry = x[row]
            if entry != 0:
                for column in range(size):
                    s[column] += covariance[row, column] * entry
        variance, error = 0.0, targets[point]
        for row in range(size):
            variance += x[row] * s[row]
            error -= x[row] * mean[row]
        root = math.sqrt(max(variance, 0.0) + noise**2)
        for row in range(size):
            s[row] /= root  # so that C stays exactly symmetric
            mean[row] += s[row] * error / root
        for row in range(size):
            entry = s[row]
            if entry != 0:
                for column in range(size):
                    covariance[row, column] -= entry * s[column]
