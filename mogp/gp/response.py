"""Response surfaces: GP regression from the log weights of a training to each of its outcomes.

For an outcome t, in units of about one natural logarithm, at a position x, in decades:

    u(x) = (x, trend . x)                  the position, and how far it lies along the trend
    t(x) = c + a (m s(trend . x) + f(u))   s is a tanh, since outcomes level off
    f    ~ GP(0, Matern(u / l) + s(u)' diag(v / l^2) s(u'))

A long length scale l removes a weight from both kernels (automatic relevance determination). The
amplitude a, each l and the noise are MAP estimates under log-Student priors, so that a few trials
leave them alone and many can take them anywhere.
"""

import copy
import math
from typing import Any, Self

import gpytorch
import numpy as np
import torch
from gpytorch.constraints import Positive
from gpytorch.distributions import MultivariateNormal
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp
from scipy.stats import norm
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from mogp.core.arrays import Bools, Floats, Ints
from mogp.gp.torch_state import isolated_torch

# The medians of the priors, and the spread of their logarithms.
_AMPLITUDE, _LENGTH, _NOISE, _SPREAD, _FREEDOM = 0.6, 2.5, 0.1, 0.6, 4
_SLOPE, _SLOPE_SPREAD = 0.8, 0.5  # along the trend, in amplitudes a decade
_LEVELS_OFF = 3.0  # decades
_LEVEL_VARIANCE = 25.0  # of c
_JITTER = 1e-6
_ITERATIONS = 12
# The mean and variance that an ordinary training, a failed seed and any other outlier add to an
# outcome. A seed may fail on every outcome, or on one, as when it finds a wasteful gait.
_COMPONENTS = ((0.0, 0.0), (-0.8, 0.25), (0.0, 2.0))
_FAILED, _PARTLY_FAILED, _WILD = 0.1, 0.04, 0.02  # prior probabilities
_STEEP, _STEEPER = 0.2, 3  # how often a surface varies more than the model thinks, and how much
_NEIGHBOURS, _CLOSE = 3, 0.15  # trials, and decades in each weight


def _level_off(inputs: torch.Tensor) -> torch.Tensor:
    return _LEVELS_OFF * torch.tanh(inputs / _LEVELS_OFF)


class _Kernel(gpytorch.kernels.MaternKernel):
    """Matern plus linear, with one set of length scales. The last input is the trend."""

    def __init__(self, outcomes: int, terms: int) -> None:
        super().__init__(
            ard_num_dims=terms + 1,
            batch_shape=torch.Size([outcomes]),
            lengthscale_constraint=Positive(torch.exp, torch.log),
        )
        self.double()
        # The more weights there are, the less each is expected to do.
        dilution = math.sqrt(max(terms, 3) / 3)
        self.lengthscale = _LENGTH * torch.tensor([dilution] * terms + [1.0]).double()
        self.slopes = _LENGTH * _SLOPE_SPREAD * torch.tensor([0.7] * terms + [1.0]).double()

    def forward(
        self, left: torch.Tensor, right: torch.Tensor, diag: bool = False, **options: Any
    ) -> torch.Tensor:
        first, second = (
            _level_off(rows) * self.slopes / self.lengthscale for rows in (left, right)
        )
        linear = (first * second).sum(-1) if diag else first @ second.mT
        return super().forward(left, right, diag=diag, **options) + linear


class _Prior(gpytorch.models.GP):
    """One independent GP for each outcome. Inputs are (outcomes, points, terms + 1)."""

    def __init__(self, outcomes: int, terms: int) -> None:
        super().__init__()
        self.kernel = _Kernel(outcomes, terms)
        medians = {"log_amplitude": _AMPLITUDE, "log_noise": _NOISE}
        for name, median in medians.items():
            value = torch.full((outcomes, 1), math.log(median), dtype=torch.float64)
            self.register_parameter(name, torch.nn.Parameter(value))

    def mean(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.log_amplitude.exp() * _SLOPE * _level_off(inputs[..., -1])

    def covariance(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        scale = (2 * self.log_amplitude).exp()[..., None]
        return scale * self.kernel.forward(left, right) + _LEVEL_VARIANCE

    def variance(self, inputs: torch.Tensor) -> torch.Tensor:
        scale = (2 * self.log_amplitude).exp()
        return scale * self.kernel.forward(inputs, inputs, diag=True) + _LEVEL_VARIANCE

    def noisy_covariance(self, inputs: torch.Tensor, extra: torch.Tensor) -> torch.Tensor:
        noise = (2 * self.log_noise).exp() + extra + _JITTER
        return self.covariance(inputs, inputs) + torch.diag_embed(noise)

    def forward(self, inputs: torch.Tensor, extra: torch.Tensor) -> MultivariateNormal:
        return MultivariateNormal(self.mean(inputs), self.noisy_covariance(inputs, extra))


class Response:
    """The posterior, given `values` (outcomes, trials) at `positions` (trials, terms).

    Higher values are better. `trends` (outcomes, terms) says which way each is expected to rise,
    and `extra_noise` (trials,) is a variance to add to each trial's noise. Outliers are recognised
    by the `judged` outcomes, whose direction must be known.
    """

    @isolated_torch()
    def __init__(
        self, positions: Floats, values: Floats, trends: Floats, extra_noise: Floats, judged: Ints
    ) -> None:
        self._prior = _Prior(*trends.shape)
        self._judged = judged
        self._trends = trends
        self._level = values.mean(axis=1, keepdims=True)
        self._extra_noise = extra_noise
        self.outlier_probability = np.zeros(len(extra_noise))
        self._positions = positions
        self._kept = np.ones(positions.shape[1])
        self._medians = parameters_to_vector(self._prior.parameters()).detach()
        self._inputs = self._features(positions)
        self._values = values - self._level
        self._solve()
        if len(positions) > 2:
            # Failed seeds are found before fitting, or they would pass for noise. Other outliers
            # must wait until after it, or a steep surface would pass for one.
            if len(judged) > 1:
                self._find_outliers(failed_seeds_only=True)
            self._fit()
            self._find_outliers(failed_seeds_only=False)

    @property
    def noise(self) -> Floats:
        """Each outcome's standard deviation between ordinary trainings."""
        return self._prior.log_noise.detach().exp().numpy()[:, 0]

    @property
    def residuals(self) -> tuple[Floats, Floats]:
        """Each trial's value minus the surface, and its share of a degree of freedom.

        Both are (outcomes, trials). The share is one minus the trial's leverage: near 0 where the
        surface rests on that trial alone, and near 1 where others fix it, or for an outlier.
        """
        noise = self.noise[:, None] ** 2 + self._added_variance + _JITTER
        return noise * self._alpha, noise * np.einsum("ott->ot", self._precision)

    @isolated_torch(gradients=False)
    def predict(self, positions: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of each surface: (outcomes, positions)."""
        inputs = self._features(positions)
        cross = self._prior.covariance(inputs, self._inputs).numpy()
        mean = self._prior.mean(inputs).numpy() + np.einsum("opt,ot->op", cross, self._alpha)
        variance = self._prior.variance(inputs).numpy() - (cross @ self._precision * cross).sum(-1)
        return self._level + mean, np.sqrt(variance.clip(1e-12))

    @isolated_torch(gradients=False)
    def change(self, origin: Floats, positions: Floats) -> tuple[Floats, Floats]:
        """As `predict`, for the difference between each position and `origin`."""
        both = np.vstack([origin, positions])
        inputs = self._features(both)
        (mean, deviation) = self.predict(both)
        cross = self._prior.covariance(inputs, self._inputs).numpy()
        shared = self._prior.covariance(inputs[:, :1], inputs).numpy()
        shared = (shared - cross[:, :1] @ self._precision @ cross.mT)[:, 0]
        variance = deviation[:, :1] ** 2 + deviation**2 - 2 * shared
        return (mean - mean[:, :1])[:, 1:], np.sqrt(variance[:, 1:].clip(1e-12))

    @isolated_torch()
    def with_pending(self, positions: Floats) -> Self:
        """The posterior if pending trials at these positions come out as predicted."""
        other = copy.copy(self)
        zeros = np.zeros(len(positions))
        other._positions = np.vstack([self._positions, positions])
        other._inputs = self._features(other._positions)
        other._values = np.hstack([self._values, self.predict(positions)[0] - self._level])
        other._extra_noise = np.r_[self._extra_noise, zeros]
        other.outlier_probability = np.r_[self.outlier_probability, zeros]
        other._solve()
        return other

    @isolated_torch(gradients=False)
    def log_bayes_factors(self) -> Floats:
        """The log Bayes factor of each surface against a constant with the best-fitting noise."""
        noises = np.geomspace(1e-3, 10, 60)[:, None, None]
        variances = noises**2 + self._added_variance  # (noises, 1, trials)
        weight = (1 / variances).sum(-1) + 1 / _LEVEL_VARIANCE
        weighted_sum = (self._values / variances).sum(-1)
        misfit = (self._values**2 / variances).sum(-1) - weighted_sum**2 / weight
        size = np.log(2 * np.pi * variances).sum(-1) + np.log(weight * _LEVEL_VARIANCE)
        return self._log_likelihoods().detach().numpy() + (misfit + size).min(axis=0) / 2

    @isolated_torch()
    def relevance(self, term: int) -> Floats:
        """The log Bayes factor of each surface against one that is fitted without this weight."""
        other = copy.deepcopy(self)
        other._kept[term] = 0
        other._inputs = other._features(self._positions)
        other._fit()
        return (self._log_likelihoods() - other._log_likelihoods()).detach().numpy()

    @property
    def _added_variance(self) -> Floats:
        """The variance added to each trial's noise. A likely outlier gets almost no weight."""
        chance = self.outlier_probability
        return self._extra_noise + 0.3 * np.minimum(chance**2 / (1.001 - chance), 30)

    def _features(self, positions: Floats) -> torch.Tensor:
        positions = positions * self._kept
        repeated = np.broadcast_to(positions, (len(self._trends), *positions.shape))
        return torch.from_numpy(np.dstack([repeated, self._trends @ positions.T]))

    @isolated_torch(gradients=False)
    def _solve(self) -> None:
        covariance = self._prior.noisy_covariance(
            self._inputs, torch.from_numpy(self._added_variance)
        )
        self._precision = np.linalg.inv(covariance.numpy())
        residuals = self._values - self._prior.mean(self._inputs).numpy()
        self._alpha = np.einsum("ost,ot->os", self._precision, residuals)

    def _log_likelihoods(self) -> torch.Tensor:
        # GPyTorch's fast estimate of a log determinant is random, which a line search cannot use.
        with gpytorch.settings.fast_computations(False, False, False):
            marginal = self._prior.forward(self._inputs, torch.from_numpy(self._added_variance))
            return marginal.log_prob(torch.from_numpy(self._values))

    @isolated_torch()
    def _fit(self) -> None:
        parameters = list(self._prior.parameters())
        medians = self._medians
        prior = torch.distributions.StudentT(_FREEDOM, medians, _SPREAD)

        def loss(logarithms: Floats) -> tuple[float, Floats]:
            vector_to_parameters(torch.tensor(logarithms), parameters)
            log_prior = prior.log_prob(parameters_to_vector(parameters)).sum()
            value = -log_prior - self._log_likelihoods().sum()
            gradient = parameters_to_vector(torch.autograd.grad(value, parameters))
            return value.item(), gradient.numpy()

        bounds = [(median - 4, median + 4) for median in medians.tolist()]
        found = minimize(
            loss, medians.numpy(), jac=True, bounds=bounds, options={"maxiter": _ITERATIONS}
        )
        vector_to_parameters(torch.tensor(found.x), parameters)

    def _find_outliers(self, *, failed_seeds_only: bool) -> None:
        """Estimate each trial's probability of being an outlier, from its leave-one-out error.

        One trial is updated at a time, the clearest first, and then the posterior is recomputed.
        """
        self.outlier_probability = np.zeros(len(self._positions))
        self._solve()
        for _ in range(2 + len(self._positions) // 5):
            log_odds = self._outlier_log_odds(failed_seeds_only)
            changes = abs(expit(log_odds) - self.outlier_probability)
            if changes.max() <= 0.1:
                return
            trial = np.argmax((changes > 0.1) * (changes + log_odds.clip(0)))
            self.outlier_probability[trial] = expit(log_odds[trial])
            self._solve()

    def _outlier_log_odds(self, failed_seeds_only: bool) -> Floats:
        """A failed seed is better on no outcome. An error that trades them off may be a cliff."""
        precision = np.einsum("ott->ot", self._precision)[self._judged]
        errors = self._alpha[self._judged] / precision  # Rasmussen and Williams 2006, eq. 5.12
        variances = (1 / precision - self._added_variance + self._extra_noise).clip(_JITTER)
        usual, worse, wild = (
            norm.logpdf(errors, shift, np.sqrt(variances + more)) for shift, more in _COMPONENTS
        )
        ordinary = math.log(1 - _FAILED - _PARTLY_FAILED - _WILD) + usual.sum(axis=0)
        on_one = logsumexp(worse - usual, axis=0, b=1 / len(errors)) + usual.sum(axis=0)
        failed = np.logaddexp(
            math.log(_FAILED) + worse.sum(axis=0), math.log(_PARTLY_FAILED) + on_one
        )
        other = math.log(_WILD) + wild.sum(axis=0)
        noise = self.noise[self._judged, None] ** 2
        wide = np.sqrt(noise + _STEEPER**2 * (variances - noise).clip(0))
        steep = math.log(_STEEP) + norm.logpdf(errors, 0, wide).sum(axis=0)
        ordinary = np.logaddexp(math.log(1 - _STEEP) + ordinary, steep)
        failed[(errors > 2 * np.sqrt(variances)).any(axis=0)] = -np.inf
        if failed_seeds_only:
            return failed - ordinary
        return (
            np.where(self._is_contradicted(errors), np.logaddexp(failed, other), failed) - ordinary
        )

    def _is_contradicted(self, errors: Floats) -> Bools:
        """Whether each trial has another close by, and yet no neighbour with similar outcomes."""
        values = self._values[self._judged]
        (trials, terms) = self._positions.shape
        distances = cdist(self._positions, self._positions) + np.diag(np.full(trials, np.inf))
        nearest = distances.argsort(kind="stable")[:, : min(_NEIGHBOURS, trials - 1)]
        least_gap = np.linalg.norm(values[..., None] - values[:, nearest], axis=0).min(axis=1)
        has_neighbour = distances.min(axis=1) < _CLOSE * math.sqrt(terms)
        return has_neighbour & (2 * least_gap > np.linalg.norm(errors, axis=0))
