"""The exact posteriors against a dense temporal-difference solve and GPyTorch."""

import gpytorch
import numpy as np
import pytest
import torch
from linear_operator import to_linear_operator
from scipy.linalg import block_diag

from mogp.core.episodes import Episodes
from mogp.core.streams import Phase, episode_keys, normals
from mogp.gp.linear import LinearPosterior
from mogp.gp.pooled import PooledPosterior

GROUPS, SCALE, NOISE = 3, 1.5, 0.7


def points(rng, count):
    belief = rng.normal(size=(count, 4)) * (rng.random((count, 4)) < 0.7)
    features = np.hstack([belief, rng.dirichlet([1, 1], count)])
    return features, rng.integers(GROUPS, size=count)


def gram(first, second):
    (x, a), (y, b) = first, second
    return (a[:, None] == b) * SCALE**2 * (x[:, :4] @ y[:, :4].T + x[:, 4:] @ y[:, 4:].T)


def predict(posterior, test):
    features, groups = test
    rows, everything = np.arange(len(groups)), np.ones((len(groups), GROUPS), np.int8)
    variances = posterior.variances(features, everything)
    return posterior.means(features)[rows, groups], variances[rows, groups]


@pytest.mark.parametrize("gamma", [0, 0.9, 1])
def test_regressing_returns_equals_the_temporal_difference_model(gamma):
    """Engel et al. (2005): rewards = H Q + noise, whose covariance is noise^2 H H'."""
    rng, lengths = np.random.default_rng(0), np.array([5, 1, 12, 7, 15])
    train, test, rewards = points(rng, 40), points(rng, 20), rng.normal(size=(40, 1))
    h = block_diag(*(np.eye(n) - gamma * np.eye(n, k=1) for n in lengths))
    cross = gram(test, train) @ h.T
    solved = np.linalg.solve(h @ gram(train, train) @ h.T + NOISE**2 * h @ h.T, cross.T)

    episodes = Episodes(None, None, None, rewards, lengths, None, None, None, None)
    posterior = LinearPosterior(GROUPS, 6, SCALE, NOISE)
    posterior.update(*train, episodes.returns(gamma)[:, 0])
    means, variances = predict(posterior, test)
    np.testing.assert_allclose(means, solved.T @ rewards[:, 0], rtol=0, atol=1e-8)
    np.testing.assert_allclose(variances, np.diag(gram(test, test) - cross @ solved), 0, 1e-8)


def test_it_equals_gpytorchs_exact_gp():
    rng = np.random.default_rng(1)
    train, test, targets = points(rng, 60), points(rng, 20), rng.normal(size=60)

    def inputs(features, groups):
        return torch.tensor(np.hstack([features, np.eye(GROUPS)[groups]]))

    def linear(columns, variance):
        kernel = gpytorch.kernels.LinearKernel(active_dims=columns).double()
        kernel.variance = torch.tensor(variance, dtype=torch.float64)
        return kernel

    class Model(gpytorch.models.ExactGP):
        def forward(self, x):
            # GPyTorch's own product of low-rank kernels adds a jitter of 1e-8.
            covariance = to_linear_operator(delta(x).to_dense() * dots(x).to_dense())
            return gpytorch.distributions.MultivariateNormal(0 * x[:, 0], covariance)

    likelihood = gpytorch.likelihoods.GaussianLikelihood().double()
    likelihood.noise = torch.tensor(NOISE**2, dtype=torch.float64)
    model = Model(inputs(*train), torch.tensor(targets), likelihood)
    delta, dots = linear((6, 7, 8), SCALE**2), linear((0, 1, 2, 3), 1) + linear((4, 5), 1)
    with torch.no_grad():
        expected = model.eval()(inputs(*test))

    posterior = LinearPosterior(GROUPS, 6, SCALE, NOISE)
    posterior.update(*train, targets)
    np.testing.assert_allclose(
        predict(posterior, test), (expected.mean, expected.variance), 0, 1e-8
    )


@pytest.mark.parametrize("noise", [5, 1e-4])
def test_a_million_updates_of_repeated_states_stay_finite_and_right(noise):
    rng, posterior = np.random.default_rng(2), LinearPosterior(1, 8, 1.0, noise)
    states, truth = rng.normal(size=(5, 8)), rng.normal(size=8)  # too few to pin the truth down
    for _ in range(10):
        features = states[rng.integers(5, size=100_000)]
        targets = features @ truth + noise * rng.normal(size=100_000)
        posterior.update(features, np.zeros(100_000, int), targets)
    assert np.isfinite(posterior.root).all()
    variances = posterior.variances(states, np.ones((5, 1), np.int8))
    assert (variances >= 0).all()
    np.testing.assert_allclose(variances, noise**2 / 200_000, rtol=0.02)
    np.testing.assert_allclose(posterior.means(states)[:, 0], states @ truth, atol=noise / 50)


def test_skipping_hopeless_variances_does_not_change_the_draw():
    rng, posterior = np.random.default_rng(3), LinearPosterior(GROUPS, 6, SCALE, NOISE)
    posterior.update(*points(rng, 15), rng.normal(size=15))
    (features, sure), keys = points(rng, 500), episode_keys(0, Phase.TRAIN, 0, 500)
    masks = ((rng.random((500, GROUPS)) < 0.7) | np.eye(GROUPS, dtype=bool)[sure]).astype(np.int8)
    spread = 3 * np.sqrt(posterior.variances(features, masks))
    draws = np.where(masks, posterior.means(features) + spread * normals(keys, GROUPS), -np.inf)
    np.testing.assert_array_equal(
        posterior.thompson_sample(features, masks, 3.0, keys), draws.argmax(1)
    )


@pytest.mark.parametrize("pool", [[], [0, 2]])
def test_revised_targets_give_the_dense_posterior_of_the_final_ones(pool):
    def gram(first, second):
        """Pooled groups share 3 coefficients, from which each has a deviation of 0.4."""
        (x, g), (y, h) = first, second
        same, pooled = g[:, None] == h, np.outer(np.isin(g, pool), np.isin(h, pool))
        common = np.where(pooled, 1 + 0.4**2 * same, same) * (x[:, :3] @ y[:, :3].T)
        return SCALE**2 * (common + same * (x[:, 3:] @ y[:, 3:].T))

    rng = np.random.default_rng(4)
    posterior = PooledPosterior((GROUPS, 2, 6), SCALE, common=3, deviation=0.4)
    train, (features, groups) = points(rng, 50), (test := points(rng, 20))
    first, final = rng.normal(size=(2, 50, 2))
    for half in (slice(20), slice(20, 50)):
        posterior.add_points(train[0][half], train[1][half], np.array(pool, int))
    posterior.add_to_targets(*train, first)
    posterior.add_to_targets(*train, final - first)
    solved = np.linalg.solve(gram(train, train) + np.eye(50), gram(train, test))
    means = np.einsum("rof,rf->ro", posterior.mean[groups], features)
    variances = np.einsum("ri,rij,rj->r", features, posterior.covariance[groups], features)
    np.testing.assert_allclose(means, solved.T @ final, 0, 1e-8)
    np.testing.assert_allclose(
        variances, np.diag(gram(test, test) - gram(test, train) @ solved), 0, 1e-8
    )
