import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mogp.gp.sparse import SparsePosterior


def rbf(left, right):
    return np.exp(-cdist(left, right, "sqeuclidean") / 2)


def linear(left, right):
    return left @ right.T


def predict(posterior, kernel, queries):
    cross = kernel(queries, posterior.points)
    prior = kernel(queries, queries).diagonal()
    return cross @ posterior.coefficients, posterior.variances(cross, prior)


def learned(kernel, inputs, targets, *, noise=0.5, threshold=1e-10, cap=1000, pieces=1):
    posterior = SparsePosterior(
        inputs.shape[1], noise_std=noise, threshold=threshold, max_points=cap
    )
    for piece in np.array_split(np.arange(len(inputs)), pieces):
        posterior.learn(kernel, inputs[piece], targets[piece])
    return posterior


def sample(count, columns):
    random = np.random.default_rng(0)
    return random.normal(size=(count, columns)), random.normal(size=count)


def test_one_observation_by_hand():
    posterior = learned(linear, np.array([[2.0, 0]]), np.array([10.0]), noise=1)
    means, variances = predict(posterior, linear, np.array([[2.0, 0], [0, 3]]))
    assert means == pytest.approx([10 * 4 / 5, 0])
    assert variances == pytest.approx([4 / 5, 9])


def test_an_empty_dictionary_gives_the_prior():
    posterior = SparsePosterior(2, noise_std=1, threshold=0.1, max_points=5)
    means, variances = predict(posterior, linear, np.array([[1.0, 2]]))
    assert (means.tolist(), variances.tolist()) == ([0], [5])


@pytest.mark.parametrize(("kernel", "size"), [(rbf, 300), (linear, 6)])
@pytest.mark.parametrize("pieces", [1, 7, 300])
def test_online_equals_a_dense_solve(kernel, size, pieces):
    inputs, targets = sample(320, 6)
    inputs, queries, targets = inputs[:300], inputs[300:], targets[:300]
    posterior = learned(kernel, inputs, targets, pieces=pieces)
    cross = kernel(queries, inputs)
    gain = np.linalg.solve(kernel(inputs, inputs) + 0.25 * np.eye(300), cross.T).T
    means, variances = predict(posterior, kernel, queries)
    assert len(posterior) == size
    assert means == pytest.approx(gain @ targets, abs=1e-8)
    assert variances == pytest.approx((kernel(queries, queries) - gain @ cross.T).diagonal())


def test_the_threshold_bounds_what_the_dictionary_misses():
    inputs, targets = sample(400, 2)
    points = learned(rbf, inputs, targets, threshold=0.05).points
    cross = rbf(inputs, points)
    explained = (cross * np.linalg.solve(rbf(points, points), cross.T).T).sum(axis=1)
    assert len(points) < 60
    assert 0.02 < (1 - explained).max() <= 0.05


def test_a_full_dictionary_stops_growing_and_keeps_learning():
    inputs, targets = sample(200, 3)
    posterior = learned(rbf, inputs, targets, cap=10, pieces=9)
    assert (posterior.points == inputs[:10]).all()
    posterior.learn(rbf, np.tile(inputs[0], (5000, 1)), np.full(5000, 7.0))
    assert len(posterior) == 10
    assert predict(posterior, rbf, inputs[:1])[0] == pytest.approx(7, abs=0.05)


@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-5, 1e-3])
def test_repeated_states_and_tiny_noise_leave_variances_sound(jitter):
    states, _ = sample(5, 3)
    inputs = np.tile(states, (100, 1)) + jitter * sample(500, 3)[0]
    posterior = learned(rbf, inputs, inputs[:, 0].copy(), noise=1e-9, pieces=20)
    means, variances = predict(posterior, rbf, inputs)
    assert means == pytest.approx(inputs[:, 0], abs=1e-4)
    assert ((variances >= 0) & (variances < 1e-8)).all()


def test_a_point_with_no_prior_variance_is_left_out():
    assert len(learned(linear, np.zeros((3, 2)), np.ones(3))) == 0
