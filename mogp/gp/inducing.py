"""Sparse GPs with a squared-exponential kernel, fitted in one batch and evaluated in NumPy.

    k(x, x') = scale^2 exp(-|(x - x') / lengthscales|^2 / 2)

With L the Cholesky factor of the Gram matrix of m inducing points, z(x) = inv(L) k(points, x) are
features whose coefficients theta have a standard normal prior (the projected process: Rasmussen
and Williams 2006, 8.3.4). Fitting n rows costs O(n m^2), a mean O(m) and a variance O(m^2).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh, solve_triangular
from scipy.special import expit, log_expit

from mogp.core.arrays import Bools, Floats

_CANDIDATES = 1200  # rows among which inducing points are sought
_STUDENT_DEGREES = 4.0  # degrees of freedom of the Student-t noise in a robust fit
_NEWTON_STEPS = 40
_UNUSED_LENGTHSCALE = 1e5  # the length scale of an input that is not used
_INPUT_PENALTY = 3.0  # the log marginal likelihood that a group of inputs must add


class Hyperparameters(NamedTuple):
    lengthscales: Floats  # one for each input
    scale: float  # the prior's standard deviation
    noise: float  # a standard deviation


class InducingPosterior:
    """mean(x) = offset + b(x) @ coefficients and variance(x) = scale^2 - |b(x) @ root|^2.

    b(x) holds the correlations of x with the inducing points.
    """

    def __init__(
        self,
        points: Floats,
        lengthscales: Floats,
        coefficients: Floats,
        root: Floats,
        offset: float,
        scale: float,
    ) -> None:
        self.points, self.lengthscales = points, lengthscales
        self.coefficients, self.root = coefficients, root
        self.offset, self.scale = float(offset), float(scale)
        self._exponents = _exponents(points, lengthscales**-2.0)

    @classmethod
    def constant(cls, columns: int, value: float) -> "InducingPosterior":
        no_points = np.zeros((0, columns))
        return cls(no_points, np.ones(columns), np.zeros(0), np.zeros((0, 0)), value, 0)

    def means(self, inputs: Floats) -> Floats:
        return self.offset + _correlations(_monomials(inputs), self._exponents) @ self.coefficients

    def variances(self, inputs: Floats) -> Floats:
        """The posterior variance of the function at each row, without noise."""
        explained = _correlations(_monomials(inputs), self._exponents) @ self.root
        return np.maximum(self.scale**2 - np.einsum("ij,ij->i", explained, explained), 0)


class MeansAtLevels:
    """Several GPs' posterior means, with some input columns set to each row of `levels` in turn.

    The kernel is a product over columns, so all the levels cost one set of exponentials.
    """

    def __init__(
        self, posteriors: Sequence[InducingPosterior], columns: slice, levels: Floats
    ) -> None:
        self._offsets = np.array([posterior.offset for posterior in posteriors])
        self._n_levels = len(levels)
        self._factors = []
        for posterior in posteriors:
            precisions = posterior.lengthscales**-2.0
            varied = _exponents(posterior.points[:, columns], precisions[columns])
            table = _correlations(_monomials(levels), varied) * posterior.coefficients
            precisions[columns] = 0
            self._factors.append((_exponents(posterior.points, precisions), table.T.copy()))

    def means(self, inputs: Floats) -> Floats:
        """The means, (GPs, rows, levels). The inputs' values in the varied columns are ignored."""
        monomials = _monomials(inputs)
        out = np.empty((len(self._factors), len(inputs), self._n_levels))
        for means, (exponents, table) in zip(out, self._factors, strict=True):
            np.matmul(_correlations(monomials, exponents), table, out=means)
        out += self._offsets[:, None, None]
        return out


def regress(
    inputs: Floats, targets: Floats, kernel: Hyperparameters, limit: int, *, robust: bool = False
) -> InducingPosterior:
    """GP regression on at most `limit` inducing points. The prior mean is the targets' mean.

    A robust fit is iteratively reweighted least squares for Student-t noise, so that a few jumps,
    such as collisions, do not bend the function everywhere else.
    """
    basis = _Basis(inputs, kernel, limit)
    features = basis.features(inputs)
    offset = targets.mean()
    precisions = np.full(len(inputs), kernel.noise**-2.0)
    for _ in range(3 if robust else 1):
        factor = _precision_cholesky(features, precisions)
        theta = cho_solve(factor, features.T @ (precisions * (targets - offset)))
        squares = (targets - offset - features @ theta) ** 2
        noise = max(kernel.noise**2, 2.2 * np.median(squares))  # 2.2: median to normal variance
        precisions = (_STUDENT_DEGREES + 1) / (_STUDENT_DEGREES * noise + squares)
    return basis.posterior(theta, factor, offset)


def log_marginal_likelihood(
    inputs: Floats, targets: Floats, kernel: Hyperparameters, limit: int
) -> float:
    """The log marginal likelihood of the model that `regress` fits."""
    features = _Basis(inputs, kernel, limit).features(inputs) / kernel.noise
    scaled_targets = (targets - targets.mean()) / kernel.noise
    factor = _precision_cholesky(features, np.ones(len(inputs)))
    projected = features.T @ scaled_targets
    misfit = scaled_targets @ scaled_targets - projected @ cho_solve(factor, projected)
    half_log_determinant = np.log(factor[0].diagonal()).sum() + len(inputs) * np.log(kernel.noise)
    return -misfit / 2 - half_log_determinant - len(inputs) * np.log(2 * np.pi) / 2


def select_inputs(
    inputs: Floats, targets: Floats, kernel: Hyperparameters, groups: Sequence[slice], limit: int
) -> Hyperparameters:
    """Choose the groups of standardised inputs to use, by penalised marginal likelihood.

    A coordinate search lengthens, shortens or switches off each group's length scales. Under noise,
    a sample of rows makes some inputs seem to matter by chance, and a planner would exploit those.
    """

    def penalised_likelihood(lengthscales: Floats) -> float:
        n_used = sum(lengthscales[group].min() < _UNUSED_LENGTHSCALE / 2 for group in groups)
        trial = kernel._replace(lengthscales=lengthscales)
        return log_marginal_likelihood(inputs, targets, trial, limit) - _INPUT_PENALTY * n_used

    best = kernel.lengthscales
    best_score = penalised_likelihood(best)
    for group in groups:
        before = -np.inf
        while best_score > before + 1:
            current, before = best[group], best_score
            for option in (_UNUSED_LENGTHSCALE, np.minimum(current, 9) / 3, current * 3):
                trial = best.copy()
                trial[group] = np.minimum(option, _UNUSED_LENGTHSCALE)
                if (trial != best).any() and (score := penalised_likelihood(trial)) > best_score:
                    best, best_score = trial, score
    return kernel._replace(lengthscales=best)


def classify(
    inputs: Floats, labels: Bools, kernel: Hyperparameters, limit: int, offset: float
) -> InducingPosterior:
    """Laplace's approximation to the posterior of the log odds, whose prior mean is `offset`."""
    basis = _Basis(inputs, kernel, limit)
    features = basis.features(inputs)
    signs = np.where(labels, 1.0, -1.0)

    def loss(theta: Floats) -> float:
        return theta @ theta / 2 - log_expit(signs * (offset + features @ theta)).sum()

    theta = np.zeros(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        probabilities = expit(offset + features @ theta)
        curvatures = probabilities * (1 - probabilities)
        near = curvatures > 1e-7  # most rows lie far from the boundary, and add nothing
        factor = _precision_cholesky(features[near], curvatures[near])
        gradient = features.T @ (labels - probabilities) - theta
        step = cho_solve(factor, gradient)
        if gradient @ step < 1e-6:
            break
        before = loss(theta)
        while loss(theta + step) > before:
            step /= 2
        theta = theta + step
    return basis.posterior(theta, factor, offset)


class _Basis:
    """Inducing points chosen by pivoted Cholesky, and the whitened features z(x) on them."""

    def __init__(self, inputs: Floats, kernel: Hyperparameters, limit: int) -> None:
        rows = inputs[:: math.ceil(len(inputs) / _CANDIDATES)]
        monomials, exponents = _monomials(rows), _exponents(rows, kernel.lengthscales**-2.0).T
        tolerance = max(0.02 * (kernel.noise / kernel.scale) ** 2, 1e-9)
        factor, residual_var = np.zeros((min(limit, len(rows)), len(rows))), np.ones(len(rows))
        chosen: list[int] = []
        for size in range(len(factor)):
            pivot = int(residual_var.argmax())
            if chosen and residual_var[pivot] < tolerance:
                break
            column = np.exp(monomials @ exponents[pivot]) - factor[:size, pivot] @ factor[:size]
            factor[size] = column / np.sqrt(residual_var[pivot])
            residual_var -= factor[size] ** 2
            chosen.append(pivot)
        self._kernel, self._points, self._exponents = kernel, rows[chosen], exponents[chosen].T
        upper = factor[: len(chosen), chosen]
        self._whitening = kernel.scale * solve_triangular(upper, np.eye(len(chosen)))

    def features(self, inputs: Floats) -> Floats:
        return _correlations(_monomials(inputs), self._exponents) @ self._whitening

    def posterior(
        self, theta: Floats, factor: tuple[Floats, bool], offset: float
    ) -> InducingPosterior:
        identity = np.eye(len(theta))
        eigenvalues, eigenvectors = eigh(identity - cho_solve(factor, identity))
        root = self._whitening @ (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0)))
        lengthscales, scale, _ = self._kernel
        return InducingPosterior(
            self._points, lengthscales, self._whitening @ theta, root, offset, scale
        )


def _precision_cholesky(features: Floats, precisions: Floats) -> tuple[Floats, bool]:
    scaled = features * np.sqrt(precisions)[:, None]
    return cho_factor(scaled.T @ scaled + np.eye(features.shape[1]))


def _monomials(inputs: Floats) -> Floats:
    """(x^2, x, 1) for each row, so that one matrix product gives all squared distances."""
    return np.concatenate([inputs**2, inputs, np.ones((len(inputs), 1))], axis=1)


def _exponents(points: Floats, precisions: Floats) -> Floats:
    """The matrix that turns a row's monomials into the logarithms of its correlations."""
    squares = np.broadcast_to(-precisions[:, None] / 2, points.T.shape)
    return np.vstack([squares, (points * precisions).T, -(points**2) @ precisions / 2])


def _correlations(monomials: Floats, exponents: Floats) -> Floats:
    logarithms = monomials @ exponents
    return np.exp(logarithms, out=logarithms)
