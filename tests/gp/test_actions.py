"""The posteriors over (state, action) pairs, against dense solves and GPyTorch."""

import numpy as np
import pytest

from mogp.gp.actions import FeaturePosterior, TabularPosterior

ACTIONS, GROUPS = 3, np.array([0, 1, 1, 2, 2, 2])


def feature_data(rows, variances, seed=0):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(rows), rng.normal(size=(rows, 5))])
    taken = np.eye(ACTIONS)[rng.integers(ACTIONS, size=rows)]
    shared, own = np.sqrt(variances[:, GROUPS])
    truth = (shared * rng.normal(size=6))[:, None] + own[:, None] * rng.normal(size=(6, ACTIONS))
    y = ((x @ truth) * taken).sum(axis=1) + rng.normal(size=rows)
    return x, taken, y, np.einsum("na,ni,nj->aij", taken, x, x), x.T @ (taken * y[:, None])


def dense_mean(cross, kernel, y):
    """A GP with unit noise and a flat prior on its level, by generalised least squares."""
    solved = np.linalg.solve(kernel + np.eye(len(y)), np.column_stack([y, np.ones(len(y))]))
    level = solved[:, 0].sum() / solved[:, 1].sum()
    return level + cross @ (solved[:, 0] - level * solved[:, 1])


def gpytorch_likelihood(kernel, y):
    """At the best noise, with a wide prior on the level."""
    import gpytorch
    import torch

    covariance = kernel + 1e5 + np.eye(len(y))
    noise = y @ np.linalg.solve(covariance, y) / (len(y) - 1)
    prior = gpytorch.distributions.MultivariateNormal(
        torch.zeros(len(y), dtype=torch.float64), torch.from_numpy(noise * covariance)
    )
    return prior.log_prob(torch.from_numpy(y)).item() + np.log(noise) / 2


def feature_kernel(x, left, right, variances):
    shared, own = variances[:, GROUPS]
    return (x[:, 1:] * shared[1:]) @ x[:, 1:].T + (left @ right.T) * ((x * own) @ x.T)


def test_features_give_the_dense_posterior_mean_for_every_action():
    variances = np.array([[1.0, 0.5, 2.0], [0.3, 1.5, 0.01]])
    x, taken, y, grams, sums = feature_data(60, variances)
    found = x @ FeaturePosterior(grams, GROUPS, variances.copy()).mean(sums[..., None])[..., 0]
    kernel = feature_kernel(x, taken, taken, variances)
    for action, row in enumerate(np.eye(ACTIONS)):
        cross = feature_kernel(x, np.tile(row, (60, 1)), taken, variances)
        assert found[:, action] == pytest.approx(dense_mean(cross, kernel, y), abs=1e-8)


def test_tuned_features_are_at_the_top_of_gpytorchs_marginal_likelihood():
    x, taken, y, grams, sums = feature_data(150, np.array([[1.0, 2.0, 1.0], [1.0, 0.5, 0.3]]))
    best = FeaturePosterior(grams, GROUPS).with_fitted_prior(sums, y @ y).variances
    top = gpytorch_likelihood(feature_kernel(x, taken, taken, best), y)
    for at in [(0, 1), (0, 2), (1, 0), (1, 1), (1, 2)]:
        for factor in (0.7, 1.4):
            other = best.copy()
            other[at] *= factor
            assert gpytorch_likelihood(feature_kernel(x, taken, taken, other), y) < top + 1e-3


@pytest.mark.parametrize("level", [0, 7, 1e6])
def test_a_target_that_the_action_decides_is_fitted_exactly(level):
    x, taken, _, grams, _ = feature_data(200, np.ones((2, 3)))
    y = level + taken @ [0, 1, 10]
    sums = x.T @ (taken * y[:, None])
    posterior = FeaturePosterior(grams, GROUPS).with_fitted_prior(sums, y @ y)
    found = x @ posterior.mean(sums[..., None])[..., 0] - level
    assert found == pytest.approx(np.tile([0, 1, 10], (200, 1)), abs=1e-3)


def test_cells_give_the_dense_mean_and_gpytorchs_likelihood():
    rng = np.random.default_rng(1)
    states, actions, y = rng.integers(7, size=40), rng.integers(3, size=40), rng.normal(5, 1, 40)
    counts, sums = np.zeros((2, 8, 3))  # the last state is never seen
    np.add.at(counts, (states, actions), 1)
    np.add.at(sums, (states, actions), y)

    def kernel(s, a, variances):
        same_state, same_action = s[:, None] == states, a[:, None] == actions
        return np.tensordot(variances, [same_state, same_action, same_state & same_action], 1)

    offsets = []
    for variances in np.array([[0.7, 0.2, 1.3], [3.0, 0.01, 0.1]]):
        posterior, gram = TabularPosterior(counts, variances), kernel(states, actions, variances)
        cross = kernel(*np.divmod(np.arange(24), 3), variances)
        assert posterior.mean(sums[..., None]).ravel() == pytest.approx(dense_mean(cross, gram, y))
        offsets.append(posterior.log_likelihood(sums, y @ y) - gpytorch_likelihood(gram, y))
    assert offsets[0] == pytest.approx(offsets[1], abs=1e-3)
