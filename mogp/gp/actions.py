"""Exact GP posteriors over (state, action) pairs, from sufficient statistics, for `offline`.

Both kernels have a part that the actions share and a part of each action's own,

    k((s, a), (s', a')) = noise^2 [k_shared(s, s') + delta(a, a') k_own(s, s')],

so an action that was seldom taken is drawn towards the others. Prior variances are in units of
the noise's. The posterior mean is then linear in `sums`, the features times the targets added up
over each action's rows, and one factorisation serves any number of targets.

The variances maximise the marginal likelihood of every row. That has a closed form in these
statistics, where GPyTorch would need the rows themselves, and so a small sample of them.
"""

from typing import Protocol, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from mogp.core.arrays import Floats, Ints

_MIN_VARIANCE, _MAX_VARIANCE = 1e-8, 1e6  # bounds on the fitted prior variances
_MEAN_VARIANCE = 1e12  # a flat prior on the overall mean, so shifting a target changes nothing
_MACKAY_UPDATES = 8


class ActionPosterior(Protocol):
    def mean(self, sums: Floats) -> Floats:
        """The coefficients' posterior mean. It and `sums` are (features, actions, targets)."""

    def with_fitted_prior(self, sums: Floats, squares: float, least: float = 0) -> Self:
        """A copy whose prior variances maximise the marginal likelihood of one target.

        `squares` is that target's sum of squares. `least` is a floor on the variance of the
        interaction between state and action.
        """


class FeaturePosterior:
    """k(s, s') = the sum of variance f(s) f(s') over the features f. The first feature is 1.

    The features of a group have one variance. A factorisation costs O(actions x features^3).
    """

    def __init__(self, grams: Floats, groups: Ints, variances: Floats | None = None) -> None:
        """`grams` holds each action's X^T X. `variances` is (2, groups): shared, then own."""
        self.grams, self.groups = grams, groups
        self.variances = np.full((2, groups.max() + 1), 0.1) if variances is None else variances
        self.variances[0, groups[0]] = _MEAN_VARIANCE
        shared, self._own_precision = 1 / self.variances[:, groups]
        # Given the shared coefficients the actions are independent, so use a Schur complement.
        self._own_cov = np.array([_inverse(gram + np.diag(self._own_precision)) for gram in grams])
        self._coupling = self._own_cov @ grams
        from_actions = self._own_precision[:, None] * self._coupling.sum(axis=0)
        self._shared_cov = _inverse(np.diag(shared) + (from_actions + from_actions.T) / 2)

    def mean(self, sums: Floats) -> Floats:
        return self._means(sums)[1]

    def with_fitted_prior(self, sums: Floats, squares: float, least: float = 0) -> Self:
        """MacKay's (1992) updates: variance = squared coefficients / effective parameters."""
        posterior = self
        n_rows = self.grams[:, 0, 0].sum()
        for _ in range(_MACKAY_UPDATES):
            shared, total = (each[..., 0] for each in posterior._means(sums[..., None]))
            noise = _residual_sum_of_squares(squares, sums, total) / max(n_rows - 1, 1)
            squared = np.array([shared**2, ((total - shared[:, None]) ** 2).sum(axis=1)]) / noise
            sum_squares, dof = (
                np.array([np.bincount(self.groups, part) for part in each])
                for each in (squared, posterior._effective_parameters())
            )
            variances = np.clip(sum_squares / np.maximum(dof, 1e-8), _MIN_VARIANCE, _MAX_VARIANCE)
            variances[1, 1:] = np.maximum(variances[1, 1:], least)
            posterior = type(self)(self.grams, self.groups, variances)
        return posterior

    def _means(self, sums: Floats) -> tuple[Floats, Floats]:
        """The shared coefficients, and their sum with each action's own."""
        own = self._own_precision[:, None]
        alone = self._own_cov @ np.ascontiguousarray(sums.swapaxes(0, 1))
        shared = self._shared_cov @ (own * alone.sum(axis=0))
        return shared, (alone + self._own_cov @ (own * shared)).swapaxes(0, 1)

    def _effective_parameters(self) -> Floats:
        """1 - posterior variance / prior variance, for the shared and the own coefficients."""
        own = np.einsum("aii->i", self._own_cov)
        own = own + np.einsum("aij,aij->i", self._coupling @ self._shared_cov, self._coupling)
        shared = self._shared_cov.diagonal() / self.variances[0, self.groups]
        return np.array([1 - shared, len(self.grams) - own * self._own_precision])


class TabularPosterior:
    """For discrete states: value = state effect + action effect + (state, action) effect.

    The three are independent random effects. A state's features are one-hot, so the coefficients
    are a table of values. A factorisation costs O(states x actions^2).
    """

    def __init__(self, counts: Floats, variances: Floats | None = None) -> None:
        """`counts` is (states, actions); `variances` are those of a state, an action and a pair."""
        self.counts = counts
        self.variances = np.array([1.0, 1.0, 0.5]) if variances is None else variances
        state, action, pair = self.variances
        self._shrinkage = 1 / (1 + counts * pair)  # a pair's weight on its state and action effects
        self._weights = weights = counts * self._shrinkage
        self._state_var = 1 / (1 / state + weights.sum(axis=1))
        actions = counts.shape[1]
        uniform = np.full((actions, actions), 1 / actions)
        prior = (np.eye(actions) - uniform) / action + uniform / (action + actions * _MEAN_VARIANCE)
        precision = prior + np.diag(weights.sum(axis=0)) - weights.T * self._state_var @ weights
        self._action_cov = np.linalg.inv(precision)

    def mean(self, sums: Floats) -> Floats:
        # The targets are few, and NumPy is several times quicker with a short axis first.
        table = sums.transpose(2, 0, 1).copy()
        alone = np.einsum("tsa,sa->ts", table, self._shrinkage) * self._state_var
        actions = np.einsum("tsa,sa->ta", table, self._shrinkage) - alone @ self._weights
        actions = actions @ self._action_cov
        states = alone - self._state_var * (actions @ self._weights.T)
        table *= self.variances[2]
        table += states[..., None]
        table += actions[:, None]
        table *= self._shrinkage
        return table.transpose(1, 2, 0)

    def with_fitted_prior(self, sums: Floats, squares: float, least: float = 0) -> Self:
        def loss(logarithms: Floats) -> float:
            return -type(self)(self.counts, np.exp(logarithms)).log_likelihood(sums, squares)

        lowest = (_MIN_VARIANCE, _MIN_VARIANCE, max(least, _MIN_VARIANCE))
        bounds = np.log([(low, _MAX_VARIANCE) for low in lowest])
        best = minimize(loss, np.log([0.5, 0.05, 0.1]), bounds=bounds, tol=1e-6)
        return type(self)(self.counts, np.exp(best.x))

    def log_likelihood(self, sums: Floats, squares: float) -> float:
        """The log marginal likelihood at the best noise, up to a constant."""
        state, action, _ = self.variances
        residual = _residual_sum_of_squares(squares, sums, self.mean(sums[..., None])[..., 0])
        log_determinant = (
            -np.linalg.slogdet(self._action_cov)[1]
            + (self.counts.shape[1] - 1) * np.log(action)
            + np.log(state / self._state_var).sum()
            - np.log(self._shrinkage).sum()
        )
        return float(-((self.counts.sum() - 1) * np.log(residual) + log_determinant) / 2)


def _inverse(precision: Floats) -> Floats:
    return cho_solve(cho_factor(precision), np.eye(len(precision)))


def _residual_sum_of_squares(squares: float, sums: Floats, coefficients: Floats) -> float:
    """y^T inv(I + K) y, kept above rounding error for a target that is fitted exactly."""
    return max(squares - float((sums * coefficients).sum()), 1e-14 * squares, 1e-300)
