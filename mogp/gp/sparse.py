"""Online GP regression on a bounded dictionary (Engel, Mannor and Meir 2005).

With L L' the dictionary's Gram matrix, z(x) = inv(L) k(dictionary, x) are orthonormal features,
and the published recursion is Bayesian linear regression on them. We keep a triangular root of
that regression's precision and update it by QR. Nothing is subtracted from a covariance, so no
variance turns negative, however small the noise.

u(x) = k(x, x) - z(x).z(x) is what the dictionary leaves unexplained, and x joins it if that is over
`threshold` x k(x, x). A full dictionary still learns from every point. With Z the features of all
points and P = I + Z'Z / noise^2,

    mean(x) = z(x)' inv(P) Z'y / noise^2,    variance(x) = u(x) + z(x)' inv(P) z(x).
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dtpqrt

from mogp.core.arrays import Floats

_CHUNK = 256  # points learned at once: their own Gram matrix is needed


class SparsePosterior:
    """With m points in the dictionary, learning or predicting one more point costs O(m^2)."""

    def __init__(self, columns: int, *, noise: float, threshold: float, cap: int) -> None:
        self.noise = noise  # a standard deviation
        self.threshold = threshold
        self.cap = cap
        self.set_state(np.empty((0, columns)), np.empty((0, 0)), np.empty((0, 0)), np.empty(0))

    def __len__(self) -> int:
        return len(self.points)

    def set_state(
        self, points: Floats, gram_root: Floats, precision_root: Floats, whitened_mean: Floats
    ) -> None:
        """Set the state. Each root is an upper triangular U, with U'U the matrix that it names."""
        self.points = points
        self.gram_root = np.asfortranarray(gram_root)
        self.precision_root = np.asfortranarray(precision_root)
        self.whitened_mean = whitened_mean  # precision_root @ the mean of the features' weights
        mean = dtrsm(1.0, self.precision_root, whitened_mean[:, None])
        # The posterior mean at x is k(x, points) @ coefficients.
        self.coefficients = dtrsm(1.0, self.gram_root, mean)[:, 0]

    def variances(self, cross: Floats, prior: Floats) -> Floats:
        """The posterior variance at each x, from k(x, points) and k(x, x)."""
        features = _solve_rows(self.gram_root, cross)
        unexplained = np.maximum(prior - _squared_lengths(features), 0)
        return unexplained + _squared_lengths(_solve_rows(self.precision_root, features))

    def learn(
        self, kernel: Callable[[Floats, Floats], Floats], inputs: Floats, targets: Floats
    ) -> None:
        """Take in noisy observations, in order."""
        for start in range(0, len(inputs), _CHUNK):
            chunk = inputs[start : start + _CHUNK]
            cross, gram = np.hsplit(kernel(chunk, np.vstack([self.points, chunk])), [len(self)])
            features, admitted = self._admit(_solve_rows(self.gram_root, cross), gram)
            gram_root = block_diag(self.gram_root, np.eye(len(admitted)))
            gram_root[:, len(self) :] = features[admitted].T
            precision_root, whitened_mean = self._regress(features, targets[start : start + _CHUNK])
            points = np.vstack([self.points, chunk[admitted]])
            self.set_state(points, gram_root, precision_root, whitened_mean)

    def _admit(self, features: Floats, gram: Floats) -> tuple[Floats, list[int]]:
        """Add to the dictionary each point that it explains too little of.

        Returns the features and the admitted rows. Each such row adds a feature, which is zero for
        the points that came before it.
        """
        size, prior = len(self), gram.diagonal()
        unexplained = prior - _squared_lengths(features)
        features = np.hstack([features, np.zeros((len(gram), min(len(gram), self.cap - size)))])
        admitted = []
        for row in range(len(gram)):
            if size < self.cap and unexplained[row] > self.threshold * prior[row] > 0:
                later = features[row:]
                leftover = gram[row:, row] - later[:, :size] @ later[0, :size]
                later[:, size] = leftover / np.sqrt(unexplained[row])
                unexplained[row:] -= later[:, size] ** 2
                admitted.append(row)
                size += 1
        return features[:, :size], admitted

    def _regress(self, features: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Update the precision's root and whitened mean by QR. New features start at N(0, 1)."""
        old, size = len(self), features.shape[1]
        system = np.eye(size + 1, order="F")
        system[:old, :old], system[:old, size] = self.precision_root, self.whitened_mean
        rows = np.column_stack([features, targets]) / self.noise
        system = dtpqrt(0, min(size + 1, 16), system, rows, overwrite_a=True)[0]
        return system[:size, :size], system[:size, size].copy()


def _solve_rows(upper: Floats, rows: Floats) -> Floats:
    """rows @ inv(upper), straight from BLAS: SciPy's checks cost more than a small solve."""
    return dtrsm(1.0, upper, rows, side=1)


def _squared_lengths(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
