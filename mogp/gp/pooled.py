"""Bayesian linear regressions, one per group, with partial pooling and revisable targets.

The `shared` learner has one for each group of actions. In units of the noise, the coefficients'
prior is N(0, scale^2 I). For a group's features X, and targets Y with a column for each output,

    precision = I / scale^2 + X^T X,    information = X^T Y,    mean = inv(precision) information.

In *pooled* groups, the first few coefficients are instead a common vector m, of that same prior,
plus a smaller deviation of precision k. Given m the groups are independent, with covariances C and
means C (information + k m). So m has precision I / scale^2 + sum(k I - k^2 C), over its own rows
and columns of each C, and the exact posterior costs one more small inverse.

All outputs share one covariance, in units of their noise. Only the information vector depends on Y,
so new targets for old points cost no more than a matrix product.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.compiled import jit_fastmath


class PooledPosterior:
    def __init__(
        self, shape: tuple[int, int, int], scale: float, *, common: int, deviation: float
    ) -> None:
        """`shape` is (groups, outputs, features), and the first `common` features can be pooled.

        `deviation` is a pooled group's prior standard deviation about m, as a fraction of `scale`.
        """
        groups, _, size = shape
        self._n_common = common
        self._prior_precision = scale**-2
        self._own_precision = (scale * deviation) ** -2  # k
        is_common = np.arange(size) < common
        self._extra_precision = np.diag((self._own_precision - self._prior_precision) * is_common)
        precision = np.tile(np.eye(size) * self._prior_precision, (groups, 1, 1))
        self.set_state(precision, np.zeros(shape), np.zeros(groups, bool))

    def set_state(self, precision: Floats, information: Floats, pooled: Bools) -> None:
        self.precision, self.information, self.pooled = precision, information, pooled
        self._cov_given_m = np.empty_like(precision)
        self._factorise(range(len(precision)))

    @property
    def mean(self) -> Floats:
        """The posterior mean of the coefficients: (groups, outputs, features)."""
        mean = self.information @ self._cov_given_m
        m_information = self._own_precision * mean[self.pooled, :, : self._n_common].sum(axis=0)
        mean[self.pooled] += m_information @ self._common_covariance @ self._gains
        return mean

    def add_points(self, features: Floats, groups: Ints, pool: Ints) -> None:
        """Add points with a target of 0, which `add_to_targets` then changes.

        The groups listed in `pool` are pooled from now on.
        """
        self.pooled[pool] = True
        changed = set(groups.tolist())
        for group in changed:
            rows = features[groups == group].astype(float)
            self.precision[group] += rows.T @ rows
        self._factorise(changed)

    def add_to_targets(self, features: Floats, groups: Ints, changes: Floats) -> None:
        """Add `changes`, (points, outputs), to the targets of points that were added before."""
        _add_information(self.information, features, groups, changes)

    def _factorise(self, changed: Iterable[int]) -> None:
        """Recompute C for the changed groups, then the covariances of m and of every group."""
        for group in changed:
            precision = self.precision[group] + self.pooled[group] * self._extra_precision
            self._cov_given_m[group] = _cholesky_inverse(precision)
        k, identity = self._own_precision, np.eye(self._n_common)
        self._gains = gains = k * self._cov_given_m[self.pooled, : self._n_common]  # d mean / d m
        from_groups = k * (identity - gains[:, :, : self._n_common]).sum(axis=0)
        self._common_covariance = np.linalg.inv(self._prior_precision * identity + from_groups)
        self.covariance: Floats = self._cov_given_m.copy()
        self.covariance[self.pooled] += gains.mT @ self._common_covariance @ gains


def _cholesky_inverse(positive_definite: Floats) -> Floats:
    """At this size LAPACK takes half the time of `numpy.linalg.inv`."""
    root, failed = dpotrf(positive_definite)
    if failed:
        raise np.linalg.LinAlgError("the precision is not positive definite")
    inverse_root, _ = dtrtri(root, overwrite_c=True)
    return inverse_root @ inverse_root.T


@jit_fastmath
def _add_information(information: Floats, features: Floats, groups: Ints, changes: Floats) -> None:
    for point, group in enumerate(groups):
        for output in range(changes.shape[1]):
            change = changes[point, output]
            for feature in range(features.shape[1]):
                information[group, output, feature] += features[point, feature] * change
