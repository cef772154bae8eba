"""Bayesian linear regressions, one per group, whose targets can be revised.

For features X and targets Y, with a prior deviation of `scale` noise deviations,

    precision = I / scale^2 + X'X,    evidence = X'Y,    mean = precision^-1 evidence.

Y has a column per output, and all outputs share one covariance, in units of their noise. Only the
evidence depends on Y, so new targets for old points cost no more than a matrix product.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from mogp.core.arrays import Floats, Ints
from mogp.core.compiled import compiled_algebra


class PooledPosterior:
    def __init__(self, groups: int, size: int, outputs: int, scale: float) -> None:
        self.adopt(
            np.tile(np.eye(size) / scale**2, (groups, 1, 1)), np.zeros((groups, outputs, size))
        )

    def adopt(self, precision: Floats, evidence: Floats) -> None:
        self.precision, self.evidence = precision, evidence
        self.covariance: Floats = np.array([_inverse(each) for each in precision])

    @property
    def mean(self) -> Floats:
        """(groups, outputs, features)"""
        return self.evidence @ self.covariance

    def add_points(self, features: Floats, groups: Ints) -> None:
        """Observe a target of 0 at each point; `add_to_targets` then says what it is."""
        for group in set(groups.tolist()):
            rows = features[groups == group].astype(float)
            self.precision[group] += rows.T @ rows
            self.covariance[group] = _inverse(self.precision[group])

    def add_to_targets(self, features: Floats, groups: Ints, changes: Floats) -> None:
        _add_evidence(self.evidence, features, groups, changes)


def _inverse(positive_definite: Floats) -> Floats:
    """LAPACK's own calls take under half the time of `numpy.linalg.inv` at this size."""
    root, failed = dpotrf(positive_definite)
    if failed:
        raise np.linalg.LinAlgError("the precision is not positive definite")
    inverse_root, _ = dtrtri(root, overwrite_c=True)
    return inverse_root @ inverse_root.T


@compiled_algebra
def _add_evidence(evidence: Floats, features: Floats, groups: Ints, changes: Floats) -> None:
    for point, group in enumerate(groups):
        for output in range(changes.shape[1]):
            change = changes[point, output]
            for feature in range(features.shape[1]):
                evidence[group, output, feature] += features[point, feature] * change
