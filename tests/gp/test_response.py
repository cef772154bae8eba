import numpy as np
import pytest
from scipy.stats import multivariate_normal

from mogp.gp.response import Response

TRENDS = np.array([[1.0, -0.5], [0.0, 0.0]])


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    positions = rng.uniform(-2, 2, (25, 2))
    values = np.array([np.tanh(positions[:, 0]), 0 * positions[:, 0]]) + rng.normal(
        0, 0.05, (2, 25)
    )
    return positions, values, Response(positions, values, TRENDS, np.full(25, 1e-4), np.arange(2))


def prior(response, row, positions):
    """The formula in the module's docstring, written out."""
    amplitude = response._prior.log_amplitude[row].exp().item()
    lengths = response._prior.kernel.lengthscale[row, 0].detach().numpy()
    inputs = np.c_[positions, positions @ TRENDS[row]]
    gaps = np.sqrt(5) * np.linalg.norm((inputs[:, None] - inputs) / lengths, axis=-1)
    level = 3 * np.tanh(inputs / 3)
    linear = level * 1.25 * np.array([0.7, 0.7, 1]) / lengths
    kernel = (1 + gaps + gaps**2 / 3) * np.exp(-gaps) + linear @ linear.T
    return amplitude * 0.8 * level[:, -1], amplitude**2 * kernel + 25


@pytest.mark.parametrize("row", [0, 1])
def test_the_posterior_and_the_bayes_factor_match_a_dense_solve(data, row):
    positions, values, response = data
    queries = np.array([[0.3, -1.0], [2.5, 0.5]])
    mean, covariance = prior(response, row, np.vstack([positions, queries]))
    mean += values[row].mean()
    seen = covariance[:25, :25] + np.diag(
        response.noise[row] ** 2 + response._added_variance + 1e-6
    )
    gain = np.linalg.solve(seen, covariance[:25, 25:]).T
    expected = mean[25:] + gain @ (values[row] - mean[:25])
    spread = covariance[25:, 25:] - gain @ covariance[:25, 25:]
    found, deviation = response.predict(queries)
    assert found[row] == pytest.approx(expected, abs=1e-5)
    assert deviation[row] ** 2 == pytest.approx(np.diag(spread), rel=1e-3)
    smoother = covariance[:25, :25] @ np.linalg.inv(seen)
    residuals, shares = response.residuals
    assert shares[row] == pytest.approx(1 - np.diag(smoother), abs=1e-4)
    assert residuals[row] == pytest.approx(
        (np.eye(25) - smoother) @ (values[row] - mean[:25]), abs=1e-4
    )
    change, doubt = response.change(queries[0], queries[1:])
    assert change[row, 0] == pytest.approx(expected[1] - expected[0], abs=1e-5)
    assert doubt[row, 0] ** 2 == pytest.approx([1, -1] @ spread @ [1, -1], rel=1e-3)
    constant = max(
        multivariate_normal(cov=25 + np.diag(noise**2 + response._added_variance)).logpdf(
            values[row] - values[row].mean()
        )
        for noise in np.geomspace(0.01, 2, 100)
    )
    factor = multivariate_normal(mean[:25], seen).logpdf(values[row]) - constant
    assert response.log_bayes_factors()[row] == pytest.approx(factor, abs=0.2)


def test_it_learns_the_noise_and_which_weight_moves_which_outcome(data):
    response = data[2]
    assert response.noise == pytest.approx([0.05, 0.05], rel=0.35)
    assert (response.log_bayes_factors() > 3).tolist() == [True, False]
    assert (response.relevance(0) > 3).tolist() == [True, False]
    assert (response.relevance(1) < 3).all()


def test_a_running_trial_narrows_the_band_and_leaves_the_mean(data):
    place = np.array([[3.0, 3.0]])
    (mean, deviation), after = data[2].predict(place), data[2].with_pending(place).predict(place)
    assert after[0] == pytest.approx(mean)
    assert (after[1] < 0.9 * deviation).all()


def test_a_failed_seed_is_told_from_a_cliff():
    positions = np.linspace(-2, 2, 17)[:, None]
    values = np.array([-0.4, 0.4])[:, None] * positions.T
    values[:, 4] -= 1
    values[:, 14:] += np.array([[-1.5], [1.5]])
    response = Response(positions, values, np.array([[-1.0], [1.0]]), np.zeros(17), np.arange(2))
    assert response.outlier_probability[4] > 0.95
    assert response.predict(positions[[4]])[0][:, 0] == pytest.approx([0.4, -0.4], abs=0.1)
    assert response.predict(positions[[15]])[0][:, 0] == pytest.approx(values[:, 15], abs=0.3)
