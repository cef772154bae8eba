"""The GP on a network's features, against the same process solved with its kernel matrix."""

import numpy as np

from mogp.gp.last_layer import LastLayerGP


def dense(features, targets, noises, asked):
    gram, cross = features @ features.T + 1 + np.diag(noises), asked @ features.T + 1
    solved = np.linalg.solve(gram, cross.T).T
    return solved @ targets, (asked**2).sum(axis=1) + 1 - (solved * cross).sum(axis=1)


def test_a_batch_gives_the_exact_posterior_and_older_ones_count_as_noisier():
    rng = np.random.default_rng(0)
    features, targets, asked = (rng.normal(size=shape) for shape in ((30, 5), (30, 2), (7, 5)))
    gp = LastLayerGP(np.zeros((6, 2)), memory=0.5)
    gp.observe(features[:20], targets[:20])
    means, variances = dense(features[:20], targets[:20], np.ones(20), asked)
    np.testing.assert_allclose(gp.means(asked), means)
    np.testing.assert_allclose(gp.variances(asked), variances)

    gp.observe(features[20:], targets[20:])
    _, variances = dense(features, targets, np.repeat([2, 1], [20, 10]), asked)
    np.testing.assert_allclose(gp.variances(asked), variances)


def test_without_forgetting_two_batches_are_one():
    rng = np.random.default_rng(1)
    features, targets = rng.normal(size=(30, 5)), rng.normal(size=(30, 2))
    gp = LastLayerGP(np.zeros((6, 2)), memory=1)
    gp.observe(features[:9], targets[:9])
    gp.observe(features[9:], targets[9:])
    np.testing.assert_allclose(
        gp.means(features), dense(features, targets, np.ones(30), features)[0]
    )
