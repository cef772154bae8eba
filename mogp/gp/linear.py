"""GP-SARSA's update for a linear kernel: one exact Bayesian linear regression for each action.

The composite kernel on a belief b, an action a and reward weights w (Ultes et al. 2017),

    k((b, a, w), (b', a', w')) = delta(a, a') (b.b' + w.w'),

is delta(group, group') scale^2 x.x', with the action as the group and x = (b, w) as the features.
GP-SARSA (Engel, Mannor and Meir 2005) models an episode's rewards as r = H Q + H e, where H takes
temporal differences and e is white noise. Multiplying by inv(H) gives returns = Q + e, so its
posterior is that of regressing each step's discounted return y on x. `learners/paper.py` does so.

Each group keeps its mean m and a square root S of its covariance, so a variance is |S'x|^2, which
rounding cannot make negative. One observation (x, y), with f = S'x and v = f.f + noise^2, gives

    m += S f (y - m.x) / v,    S -= S f f' / (v + noise sqrt(v))        (Potter's update).

That and a variance each cost O(features^2), however much has been observed.
"""

import math

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.compiled import compiled_algebra, inner_algebra
from mogp.core.streams import keyed_normal
from mogp.gp.products import combine_rows, dot

_SIMD_WIDTH = 8  # single-precision numbers in an AVX register


class LinearPosterior:
    """Independent regressions on `size` features. `scale` and `noise` are standard deviations."""

    def __init__(self, groups: int, size: int, scale: float, noise: float) -> None:
        self.noise = noise
        self.set_state(np.zeros((groups, size)), np.tile(scale * np.eye(size), (groups, 1, 1)))

    def set_state(self, mean: Floats, root: Floats) -> None:
        """Set the means, (groups, features), and the covariances' square roots."""
        # Padding with zeros changes no result, and lets each row fill whole SIMD registers.
        self.mean, self._root = (
            mean,
            np.pad(root, ((0, 0), (0, 0), (0, -root.shape[2] % _SIMD_WIDTH))),
        )
        self.single_root = self._root.astype(np.float32)  # sampling is limited by memory speed

    @property
    def root(self) -> Floats:
        """The square root S of each covariance: (groups, features, features)."""
        return self._root[:, :, : self.mean.shape[1]]

    def observe(self, features: Floats, groups: Ints, targets: Floats) -> None:
        """Update on `features` (rows, features), with a group and a target for each row."""
        # The order does not matter to the result, and one group at a time stays in the cache.
        order, f = groups.argsort(kind="stable"), np.empty(self._root.shape[2])
        _potter_update(self.mean, self._root, self.noise, features, groups, targets, order, f)
        for group in set(groups.tolist()):
            self.single_root[group] = self._root[group]

    def means(self, features: Floats) -> Floats:
        """The posterior mean for each row in each group: (rows, groups)."""
        return features @ self.mean.T

    def variances(self, features: Floats, wanted: Masks) -> Floats:
        """The posterior variances, (rows, groups). They are 0 where `wanted` is 0."""
        out = np.zeros(wanted.shape)
        _fill_variances(self._root, features, wanted, np.empty(self._root.shape[2]), out)
        return out

    def thompson_sample(self, features: Floats, allowed: Masks, spread: float, keys: Keys) -> Ints:
        """Thompson sampling: each row's allowed group with the highest draw from its posterior.

        A draw is mean + spread x standard deviation x a standard normal number.
        """
        means, roots, x = self.means(features), self.single_root, features.astype(np.float32)
        f, draws = np.empty(roots.shape[2], np.float32), np.empty(allowed.shape)
        highest, best = np.full(len(keys), -np.inf), np.zeros(len(keys), np.int64)
        fill_best_draws(roots, x, means, allowed, spread, keys, f, draws, highest, best)
        return best


@inner_algebra
def _project(root: Floats, x: Floats, f: Floats) -> np.floating:
    """Set f = S'x and return f.f."""
    combine_rows(root, x, f)
    return dot(f, f)


@compiled_algebra
def _fill_variances(roots: Floats, features: Floats, wanted: Masks, f: Floats, out: Floats) -> None:
    for group in range(len(roots)):
        for row in range(len(features)):
            if wanted[row, group]:
                out[row, group] = _project(roots[group], features[row], f)


@compiled_algebra
def fill_best_draws(
    roots: Floats,
    features: Floats,
    means: Floats,
    allowed: Masks,
    spread: float,
    keys: Keys,
    f: Floats,
    draws: Floats,
    highest: Floats,
    best: Ints,
) -> None:
    """Set `best` to each row's group with the highest draw, and `highest` to that draw.

    Negative draws come last: one whose mean is already beaten needs no variance.
    """
    for negatives in (False, True):
        for group in range(len(roots)):
            for row in range(len(features)):
                if not allowed[row, group]:
                    continue
                if not negatives:
                    draws[row, group] = spread * keyed_normal(keys[row], group)
                draw, mean = draws[row, group], means[row, group]
                if (draw < 0) == negatives and (draw >= 0 or mean > highest[row]):
                    value = mean + draw * math.sqrt(_project(roots[group], features[row], f))
                    if value > highest[row]:
                        highest[row], best[row] = value, group


@compiled_algebra
def _potter_update(
    means: Floats,
    roots: Floats,
    noise: float,
    features: Floats,
    groups: Ints,
    targets: Floats,
    order: Ints,
    f: Floats,
) -> None:
    """Potter's update, for each point in `order`. `f` is scratch space."""
    for point in order:
        x, mean, root = features[point], means[groups[point]], roots[groups[point]]
        variance = _project(root, x, f) + noise**2
        step = (targets[point] - dot(mean, x)) / variance
        shrink = 1 / (variance + noise * math.sqrt(variance))
        for at in range(len(root)):
            row = root[at]
            gain = dot(row, f)
            mean[at] += gain * step
            gain *= shrink
            for column in range(len(f)):
                row[column] -= gain * f[column]
