"""Online GP regression on a bounded dictionary (Engel, Mannor and Meir 2005).

With L the Cholesky factor of the dictionary's Gram matrix, z(x) = inv(L) k(dictionary, x) are
orthonormal features, and Engel's recursive update is Bayesian linear regression on them. We keep a
Cholesky factor of that regression's precision P, and update it by QR. Nothing is subtracted from a
covariance, so no variance turns negative, however small the noise's standard deviation sigma.

A point x joins the dictionary if its residual variance u(x) = k(x, x) - z(x) · z(x) is over
`threshold` k(x, x): Engel's test of approximate linear dependence (ALD). A full dictionary still
learns from every point. With Z the features of all points and P = I + Z^T Z / sigma^2,

    mean(x) = z(x) · inv(P) Z^T y / sigma^2,    variance(x) = u(x) + z(x) · inv(P) z(x).
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dtpqrt

from mogp.core.arrays import Floats

_CHUNK = 256  # points learned at once, which limits the size of their own Gram matrix


class SparsePosterior:
    """With m points in the dictionary, learning or predicting one more point costs O(m^2)."""

    def __init__(self, input_dim: int, noise_std: float, threshold: float, max_points: int) -> None:
        self.noise_std = noise_std
        self.threshold = threshold
        self.max_points = max_points
        self.set_state(np.empty((0, input_dim)), np.empty((0, 0)), np.empty((0, 0)), np.empty(0))

    def __len__(self) -> int:
        return len(self.points)

    def set_state(
        self, points: Floats, gram_root: Floats, precision_root: Floats, whitened_mean: Floats
    ) -> None:
        """Each root is an upper Cholesky factor U: U^T U is the Gram matrix, or the precision P."""
        self.points = points
        self.gram_root = np.asfortranarray(gram_root)
        self.precision_root = np.asfortranarray(precision_root)
        self.whitened_mean = whitened_mean  # precision_root @ the mean coefficients of z
        mean = dtrsm(1.0, self.precision_root, whitened_mean[:, None])
        # The posterior mean at x is k(x, points) @ coefficients.
        self.coefficients = dtrsm(1.0, self.gram_root, mean)[:, 0]

    def variances(self, cross_cov: Floats, prior_var: Floats) -> Floats:
        """The posterior variance at each x, from k(x, points) and k(x, x)."""
        features = _solve_rows(self.gram_root, cross_cov)
        residual_var = np.maximum(prior_var - _squared_norms(features), 0)
        return residual_var + _squared_norms(_solve_rows(self.precision_root, features))

    def learn(
        self, kernel: Callable[[Floats, Floats], Floats], inputs: Floats, targets: Floats
    ) -> None:
        """Update the dictionary and the posterior on `inputs`, (points, input_dim), in order."""
        for start in range(0, len(inputs), _CHUNK):
            chunk, y = inputs[start : start + _CHUNK], targets[start : start + _CHUNK]
            covariances = kernel(chunk, np.vstack([self.points, chunk]))
            cross_cov, gram = np.hsplit(covariances, [len(self)])
            features, selected = self._select_points(_solve_rows(self.gram_root, cross_cov), gram)
            gram_root = block_diag(self.gram_root, np.eye(len(selected)))
            gram_root[:, len(self) :] = features[selected].T
            precision_root, whitened_mean = self._update_precision(features, y)
            points = np.vstack([self.points, chunk[selected]])
            self.set_state(points, gram_root, precision_root, whitened_mean)

    def _select_points(self, features: Floats, gram: Floats) -> tuple[Floats, list[int]]:
        """Incremental Cholesky: select the points that pass the ALD test.

        Returns all points' features, and the indices of those selected. Each of those adds a
        feature, which is zero for the points that came before it.
        """
        size = len(self)
        prior_var = gram.diagonal()
        residual_var = prior_var - _squared_norms(features)
        max_new = min(len(gram), self.max_points - size)
        features = np.hstack([features, np.zeros((len(gram), max_new))])
        selected = []
        for row in range(len(gram)):
            if size < self.max_points and residual_var[row] > self.threshold * prior_var[row] > 0:
                remaining = features[row:]
                residual_cov = gram[row:, row] - remaining[:, :size] @ remaining[0, :size]
                remaining[:, size] = residual_cov / np.sqrt(residual_var[row])
                residual_var[row:] -= remaining[:, size] ** 2
                selected.append(row)
                size += 1
        return features[:, :size], selected

    def _update_precision(self, features: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """The new `precision_root` and `whitened_mean`. New coefficients start at N(0, 1)."""
        old_size, size = len(self), features.shape[1]
        system = np.eye(size + 1, order="F")
        system[:old_size, :old_size] = self.precision_root
        system[:old_size, size] = self.whitened_mean
        rows = np.column_stack([features, targets]) / self.noise_std
        # QR of the triangle stacked on the new rows. 16 is a block size for LAPACK.
        system = dtpqrt(0, min(size + 1, 16), system, rows, overwrite_a=True)[0]
        return system[:size, :size], system[:size, size].copy()


def _solve_rows(upper: Floats, rows: Floats) -> Floats:
    """rows @ inv(upper), straight from BLAS: SciPy's checks cost more than a small solve."""
    return dtrsm(1.0, upper, rows, side=1)


def _squared_norms(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
