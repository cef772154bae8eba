"""GP-SARSA's update: one exact Bayesian linear regression for each action.

`learners/paper.py` shows that GP-SARSA with the composite kernel regresses each step's discounted
return y on its features x, as y = theta[a]·x + noise of standard deviation sigma. The posterior of
theta[a] is N(m, C). It starts at N(0, prior_std^2 I), and each step (x, a, y) updates it:

    v = x·Cx + sigma^2,    m += Cx (y - m·x) / v,    C -= Cx (Cx)^T / v

We keep a square root S, with C = S S^T, so that rounding cannot make a variance negative. With
f = S^T x, we have Cx = Sf and x·Cx = f·f, and the update of C becomes Potter's:

    S -= Cx f^T / (v + sigma sqrt(v))

In the code m is `mean`, S is `root`, f is `projection`, v is `variance` and sigma is `noise_std`.
An update costs O(features^2), however many steps came before it.
"""

import math

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.compiled import jit_fastmath, jit_helper_fastmath
from mogp.core.streams import keyed_normal
from mogp.gp.products import combine_rows, dot

_SIMD_WIDTH = 8  # single-precision numbers in an AVX register


@jit_fastmath
def _potter_update(
    means: Floats,
    roots: Floats,
    noise_std: float,
    features: Floats,
    actions: Ints,
    targets: Floats,
    order: Ints,
    projection: Floats,
) -> None:
    """Apply the update above, in place, for each step in `order`. `projection` is scratch space."""
    for step in order:
        x, mean, root = features[step], means[actions[step]], roots[actions[step]]
        variance = _project(root, x, projection) + noise_std**2
        scaled_error = (targets[step] - dot(mean, x)) / variance
        shrinkage = 1 / (variance + noise_std * math.sqrt(variance))
        for i in range(len(root)):
            root_row = root[i]
            cov_x = dot(root_row, projection)  # entry i of Cx
            mean[i] += cov_x * scaled_error
            shrunk_cov_x = cov_x * shrinkage
            for j in range(len(projection)):
                root_row[j] -= shrunk_cov_x * projection[j]


@jit_helper_fastmath
def _project(root: Floats, x: Floats, projection: Floats) -> np.floating:
    """Set `projection` to S^T x, and return the posterior variance x·Cx."""
    combine_rows(root, x, projection)
    return dot(projection, projection)


class LinearPosterior:
    """The posterior N(m, S S^T) of each action's regression coefficients."""

    def __init__(self, n_actions: int, n_features: int, prior_std: float, noise_std: float) -> None:
        self.noise_std = noise_std
        root = np.tile(prior_std * np.eye(n_features), (n_actions, 1, 1))
        self.set_state(np.zeros((n_actions, n_features)), root)

    def update(self, features: Floats, actions: Ints, targets: Floats) -> None:
        """Update on some steps: `features` is (steps, features), and the others are (steps,)."""
        order = actions.argsort(kind="stable")  # one action at a time stays in the CPU's cache
        scratch = np.empty(self._root.shape[2])
        _potter_update(
            self.mean, self._root, self.noise_std, features, actions, targets, order, scratch
        )
        for action in set(actions.tolist()):
            self.root_float32[action] = self._root[action]

    def means(self, features: Floats) -> Floats:
        """The posterior mean m·x for each row of `features`: (rows, actions)."""
        return features @ self.mean.T

    def variances(self, features: Floats, masks: Masks) -> Floats:
        """The posterior variance x·Cx of each allowed action, and 0 for the others."""
        out = np.zeros(masks.shape)
        _fill_variances(self._root, features, masks, np.empty(self._root.shape[2]), out)
        return out

    def thompson_sample(self, features: Floats, masks: Masks, std_scale: float, keys: Keys) -> Ints:
        """Each row's allowed action with the highest draw of mean + `std_scale` std N(0, 1)."""
        roots, x, means = self.root_float32, features.astype(np.float32), self.means(features)
        scratch = np.empty(roots.shape[2], np.float32), np.empty(masks.shape)
        best_draw, best_action = np.full(len(keys), -np.inf), np.zeros(len(keys), np.int64)
        fill_best_draws(roots, x, means, masks, std_scale, keys, *scratch, best_draw, best_action)
        return best_action

    @property
    def root(self) -> Floats:
        """The square root S of each action's covariance: (actions, features, features)."""
        return self._root[:, :, : self.mean.shape[1]]

    def set_state(self, mean: Floats, root: Floats) -> None:
        self.mean = mean  # (actions, features)
        # Padding with zeros changes no result, and lets each row fill whole SIMD registers.
        self._root = np.pad(root, ((0, 0), (0, 0), (0, -root.shape[2] % _SIMD_WIDTH)))
        self.root_float32 = self._root.astype(np.float32)  # halves the memory that sampling reads


@jit_fastmath
def _fill_variances(roots: Floats, x: Floats, masks: Masks, scratch: Floats, out: Floats) -> None:
    for action in range(len(roots)):
        for row in range(len(x)):
            if masks[row, action]:
                out[row, action] = _project(roots[action], x[row], scratch)


@jit_fastmath
def fill_best_draws(
    roots: Floats,
    features: Floats,
    means: Floats,
    masks: Masks,
    std_scale: float,
    keys: Keys,
    projection: Floats,
    z_scores: Floats,
    best_draw: Floats,
    best_action: Ints,
) -> None:
    """Thompson sampling, with draws of mean + z std. `projection` and `z_scores` are scratch space.

    A std is costly, so the first pass takes only the actions with z >= 0. The second takes the
    rest, and skips those whose mean is already beaten, since a negative z cannot help them.
    """
    for second_pass in (False, True):
        for action in range(len(roots)):
            for row in range(len(features)):
                if not masks[row, action]:
                    continue
                if not second_pass:
                    z_scores[row, action] = std_scale * keyed_normal(keys[row], action)
                z, mean = z_scores[row, action], means[row, action]
                if (z < 0 and mean > best_draw[row]) if second_pass else z >= 0:
                    draw = mean + z * math.sqrt(_project(roots[action], features[row], projection))
                    if draw > best_draw[row]:
                        best_draw[row], best_action[row] = draw, action
