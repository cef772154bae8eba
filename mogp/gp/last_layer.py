"""A Gaussian process on the features that a neural network has learned."""

import numpy as np

from mogp.core.arrays import Floats


class LastLayerGP:
    """Bayesian linear regression on a network's last hidden layer (Snoek et al. 2015).

    Its kernel is f(x).f(x') + 1, where f gives the features, in units of the noise variance. The
    features change as the network trains, so each batch discounts the earlier ones by `memory`, as
    in recursive least squares with forgetting. The prior mean is whatever `coefficients` held.
    """

    def __init__(self, coefficients: Floats, memory: float) -> None:
        """`coefficients` is (features + 1, outputs), with the bias last. It is updated in place."""
        self.coefficients, self._memory = coefficients, memory
        self.gram = np.zeros((len(coefficients),) * 2)  # the discounted sum of f f'

    def observe(self, features: Floats, targets: Floats) -> None:
        """Condition on a batch: (rows, features) and (rows, outputs)."""
        design, residuals = _with_bias(features), targets - self.means(features)
        self.gram *= self._memory
        self.gram += design.T @ design
        self.coefficients += np.linalg.solve(self._precision, design.T @ residuals)

    def means(self, features: Floats) -> Floats:
        """The posterior mean: (rows, outputs)."""
        return features @ self.coefficients[:-1] + self.coefficients[-1]

    def variances(self, features: Floats) -> Floats:
        """The posterior variance of any output, as a multiple of its noise variance: (rows,)."""
        design = _with_bias(features)
        return np.einsum("ij,ij->i", design @ np.linalg.inv(self._precision), design).clip(min=0)

    @property
    def _precision(self) -> Floats:
        return self.gram + np.eye(len(self.gram))


def _with_bias(features: Floats) -> Floats:
    return np.hstack([features, np.ones((len(features), 1))])
