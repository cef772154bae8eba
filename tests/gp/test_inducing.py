import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit
from scipy.stats import multivariate_normal

from mogp.gp.inducing import (
    Hyperparameters,
    InducingPosterior,
    MeansAtLevels,
    classify,
    log_marginal_likelihood,
    regress,
    select_inputs,
)
from mogp.gp.relevance import fit_hyperparameters

KERNEL = Hyperparameters(np.array([0.5, 0.9, 0.7]), 1.5, 0.2)


def gram(left, right, kernel=KERNEL):
    gaps = (left[:, None] - right) / kernel.lengthscales
    return kernel.scale**2 * np.exp(-(gaps**2).sum(axis=2) / 2)


def sample(rows):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, 3))
    return (
        inputs,
        3 + np.sin(2 * inputs[:, 0]) + 0.2 * rng.normal(size=rows),
        rng.normal(size=(9, 3)),
    )


def test_with_every_row_inducing_it_is_the_exact_gp():
    inputs, targets, new = sample(25)
    posterior = regress(inputs, targets, KERNEL, 25)
    noisy, cross = gram(inputs, inputs) + 0.04 * np.eye(25), gram(new, inputs)
    means = targets.mean() + cross @ np.linalg.solve(noisy, targets - targets.mean())
    variances = 2.25 - np.diag(cross @ np.linalg.solve(noisy, cross.T))
    np.testing.assert_allclose(posterior.means(new), means, atol=1e-9)
    np.testing.assert_allclose(posterior.variances(new), variances, atol=1e-9)
    evidence = multivariate_normal(np.full(25, targets.mean()), noisy).logpdf(targets)
    assert log_marginal_likelihood(inputs, targets, KERNEL, 25) == pytest.approx(evidence)


def test_with_fewer_it_is_the_projected_process():
    inputs, targets, new = sample(80)
    posterior = regress(inputs, targets, KERNEL, 12)
    points = posterior.points
    own, data, cross = gram(points, points), gram(points, inputs), gram(new, points)
    inverse = np.linalg.inv(own + data @ data.T / 0.04)
    means = targets.mean() + cross @ inverse @ data @ (targets - targets.mean()) / 0.04
    variances = 2.25 - np.diag(cross @ (np.linalg.inv(own) - inverse) @ cross.T)
    assert len(points) == 12
    np.testing.assert_allclose(posterior.means(new), means, atol=1e-9)
    np.testing.assert_allclose(posterior.variances(new), variances, atol=1e-9)


def test_repeated_rows_take_one_inducing_point():
    posterior = regress(np.ones((50, 3)), np.arange(50.0), KERNEL, 20)
    assert len(posterior.points) == 1
    assert posterior.variances(np.ones((1, 3))) == pytest.approx(1 / (1 / 2.25 + 50 / 0.04))


def test_a_profile_gives_the_means_at_each_level():
    inputs, targets, new = sample(40)
    posteriors = [regress(inputs, targets, KERNEL, 15), InducingPosterior.constant(3, 7)]
    levels = np.array([[0, 1.0], [-1, 0.5]])
    found = MeansAtLevels(posteriors, slice(1, 3), levels).means(new)
    for index, level in enumerate(levels):
        new[:, 1:] = level
        np.testing.assert_allclose(found[:, :, index], [each.means(new) for each in posteriors])


def test_a_robust_fit_is_not_bent_by_a_few_jumps():
    inputs, kernel = np.linspace(-2, 2, 200)[:, None], Hyperparameters(np.ones(1), 1, 0.01)
    truth = np.sin(inputs[:, 0])
    targets = truth + 3 * (np.arange(200) % 40 == 7)
    plain, robust = (regress(inputs, targets, kernel, 30, robust=on) for on in (False, True))
    assert np.abs(robust.means(inputs) - truth).max() < 0.01
    assert np.abs(plain.means(inputs) - truth).max() > 0.1


def test_the_classifier_finds_the_mode_of_the_log_odds():
    inputs, targets, _ = sample(20)
    labels, precision = targets > 3, np.linalg.inv(gram(inputs, inputs))

    def loss(odds):
        return (odds + 1) @ precision @ (odds + 1) / 2 - log_expit((2 * labels - 1) * odds).sum()

    found = classify(inputs, labels, KERNEL, 20, -1).means(inputs)
    np.testing.assert_allclose(found, minimize(loss, np.zeros(20)).x, atol=2e-3)


def test_selection_drops_what_does_not_matter_and_finds_what_does():
    inputs, targets, _ = sample(600)
    wrong, groups = KERNEL._replace(lengthscales=np.array([200, 3, 3.0])), np.s_[:1, 1:2, 2:]
    used = select_inputs(inputs, targets, wrong, groups, 40).lengthscales < 100
    assert used.tolist() == [True, False, False]


def test_fitted_hyperparameters_show_the_noise_and_the_input_that_matters():
    inputs, targets, _ = sample(100)
    scores = (targets - targets.mean()) / targets.std()
    found = fit_hyperparameters(inputs, scores, Hyperparameters(np.full(3, 3.0), 1, 0.1))
    assert found.noise * targets.std() == pytest.approx(0.2, rel=0.25)
    assert found.lengthscales[0] < 2
    assert found.lengthscales[1:].min() > 8
