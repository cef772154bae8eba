import numpy as np
import pytest
import torch
from gpytorch.kernels import LinearKernel, RBFKernel, ScaleKernel
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from mogp.gp.covariance import Covariance
from mogp.gp.marginal import maximise_likelihood


def test_fitting_finds_the_same_optimum_as_scipy():
    random = np.random.default_rng(0)
    inputs = random.uniform(0, 20, (80, 1))

    def law(scale, lengthscale, noise):
        gram = scale * np.exp(-((inputs - inputs.T) ** 2) / (2 * lengthscale**2))
        return multivariate_normal(cov=gram + noise**2 * np.eye(80))

    targets = law(9, 1.2, 0.5).rvs(random_state=random)
    fit = maximise_likelihood(ScaleKernel(RBFKernel()), inputs, targets, noise=5)
    found = (fit.kernel.outputscale.item(), fit.kernel.base_kernel.lengthscale.item(), fit.noise)
    best = minimize(lambda logs: -law(*np.exp(logs)).logpdf(targets), np.log([9, 1.2, 0.5]))
    assert found == pytest.approx(np.exp(best.x), rel=0.01)
    assert fit.before == pytest.approx(law(np.log(2), np.log(2), 5).logpdf(targets) / 80)
    assert fit.after == pytest.approx(law(*found).logpdf(targets) / 80)


def test_a_small_scale_survives_beside_a_large_one():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(60, 12))
    targets = inputs @ [*[0.5, -0.5] * 5, 60, -60] + random.normal(size=60)
    kernel = LinearKernel(active_dims=range(10)) + LinearKernel(active_dims=(10, 11))
    fit = maximise_likelihood(kernel, inputs, targets, noise=5)
    variances = [part.variance.item() for part in fit.kernel.kernels]
    assert variances == pytest.approx([0.5**2, 60**2], rel=0.4)


def test_a_product_of_singular_kernels_is_exact_on_equal_rows():
    def linear(*columns):
        kernel = LinearKernel(active_dims=columns).double()
        kernel.variance = torch.tensor(1.0, dtype=torch.float64)
        return kernel

    rows = np.random.default_rng(0).normal(size=(30, 3))
    a, b, c = (np.outer(column, column) for column in rows.T)
    covariance = Covariance((linear(0) + linear(1)) * linear(2))
    assert covariance(rows, rows) == pytest.approx((a + b) * c, abs=1e-12)
    assert covariance.diagonal(rows) == pytest.approx(((a + b) * c).diagonal())


def test_a_search_that_overshoots_keeps_the_best_that_it_found():
    class Brittle(RBFKernel):
        def forward(self, x1, x2, **options):
            return super().forward(x1, x2, **options) * (np.nan if self.lengthscale > 3 else 1)

    inputs = np.linspace(0, 1, 30)[:, None]
    fit = maximise_likelihood(Brittle().double(), inputs, np.ones(30), noise=1)
    assert fit.after > fit.before
    assert fit.kernel.lengthscale <= 3
