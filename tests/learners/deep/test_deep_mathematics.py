"""The parts of the deep learner, against SciPy, finite differences and cases worked by hand."""

import numpy as np
import pytest
from scipy import special, stats

from mogp.core.actions import ActionArray
from mogp.core.episodes import Episodes
from mogp.core.streams import Phase, episode_keys
from mogp.learners.deep.advantages import generalised_advantages, scalarise_advantages
from mogp.learners.deep.critic import Critic
from mogp.learners.deep.distributions import Categorical, Gaussian
from mogp.learners.deep.imitation import Archive
from mogp.learners.deep.inputs import Moments

BOX = ActionArray(kind="box", low=(0, -4), high=(2, 4), shape=(2,), dtype="float32")
KEYS = episode_keys(0, Phase.TRAIN, 0, 20_000)


def episodes(rewards, lengths, terminated):
    steps, count = len(rewards), len(lengths)
    return Episodes(
        observations=np.zeros((steps, 1)),
        masks=np.ones((steps, 1)),
        actions=np.arange(steps),
        rewards=np.array(rewards, float),
        lengths=np.array(lengths),
        weights=np.ones((count, 1)),
        terminated=np.array(terminated),
        final_observations=np.zeros((count, 1)),
        final_masks=np.ones((count, 1)),
    )


def slopes(function, outputs):
    shifts = 1e-3 * np.eye(outputs.shape[1])
    return np.transpose([function(outputs + h) - function(outputs - h) for h in shifts]) / 2e-3


def test_advantages_bootstrap_a_cut_episode_and_not_an_ended_one():
    batch = episodes([[1], [2], [3]], [2, 1], [False, True])
    values, ends = np.array([[4.0], [6], [1]]), np.array([[10.0], [99]])
    found = generalised_advantages(batch, batch.rewards, values, ends, gamma=0.5, trace=0.5)
    # The errors are 1 + 3 - 4 = 0, 2 + 5 - 6 = 1 and 3 + 0 - 1 = 2.
    assert found.ravel().tolist() == [0.25, 1, 2]


def test_weighted_advantages_have_unit_deviation_at_any_weights():
    advantages = np.random.default_rng(0).normal(size=(500, 2)) @ [[1000, 0.001], [0, 0.002]]
    for weights in ([1, 0], [0, 1], [1e-6, 1]):
        rows, covariance = np.tile(weights, (500, 1)), np.cov(advantages.T, bias=True)
        assert scalarise_advantages(advantages, rows, covariance).std() == pytest.approx(1)


def test_the_softmax_leaves_out_masked_actions():
    outputs, masks = np.array([[0.5, 9, -1, 0], [1, 2, 3, 4]]), np.int8([[1, 0, 1, 1], [1] * 4])
    softmax, actions = Categorical(4, exploration=40), np.array([2, 0])

    def logs(outputs):
        return special.log_softmax(np.where(masks, outputs, -np.inf), axis=1)

    score = softmax.score(outputs, masks, actions, decay=0.5)
    np.testing.assert_allclose(score.log_probabilities, logs(outputs)[[0, 1], actions])
    expected = slopes(lambda each: logs(each)[[0, 1], actions], outputs)
    np.testing.assert_allclose(score.gradients, expected, atol=1e-5)
    expected = slopes(lambda each: stats.entropy(np.exp(logs(each)), axis=1), outputs)
    np.testing.assert_allclose(score.regulariser, expected, atol=1e-5)
    drawn = softmax.sample(outputs[[0] * len(KEYS)], masks[[0] * len(KEYS)], KEYS)
    np.testing.assert_allclose(np.bincount(drawn) / len(KEYS), np.exp(logs(outputs)[0]), atol=0.01)


def test_a_clipped_action_has_the_probability_of_its_tail():
    outputs, gaussian = np.array([[0.7, -0.2, 1, -2]] * 3), Gaussian(BOX, exploration=1)
    actions = np.array([[1.5, 1], [2, -4], [0, 4]])

    def logs(outputs):
        noise = 0.5 * np.exp(0.2 * outputs[:, 2:])
        normal, scaled = stats.norm(outputs[:, :2], noise), (actions - [1, 0]) / [1, 4]
        tails = np.where(scaled > 0, normal.logsf(1), normal.logcdf(-1))
        inside = normal.logpdf(scaled) + 0.5 * np.log(2 * np.pi)
        return np.where(abs(scaled) == 1, tails, inside).sum(axis=1)

    score = gaussian.score(outputs, None, actions)
    np.testing.assert_allclose(score.log_probabilities, logs(outputs), rtol=1e-5)
    np.testing.assert_allclose(score.gradients, slopes(logs, outputs), rtol=1e-4)
    drawn = gaussian.sample(outputs[[0] * len(KEYS)], None, KEYS)
    at_top = stats.norm.sf(1, 0.7, 0.5 * np.exp(0.2))
    assert (drawn[:, 0] == 2).mean() == pytest.approx(at_top, abs=0.01)


def test_running_moments_are_those_of_all_rows():
    rows = np.random.default_rng(0).normal([1e6, 0, 0.1], [1, 1e-9, 0], (100, 3))
    moments = Moments(3)
    for part in np.split(rows, [1, 30]):
        moments.add(part)
    np.testing.assert_allclose(moments.mean, rows.mean(axis=0))
    np.testing.assert_allclose(moments.deviation, [*rows.std(axis=0)[:2], 1])


def test_new_scales_change_no_prediction_of_the_critic():
    rng, critic = np.random.default_rng(0), Critic((3, 8, 2), actions=2)
    critic.network.randomise(rng)
    inputs, weights = rng.normal(size=(50, 3)).astype("f"), rng.random((50, 2))
    targets = critic.standardise(rng.normal(5, 2, (50, 2)), np.zeros(2), first=True)
    critic.condition(inputs, rng.integers(2, size=50), targets)
    before, _ = critic.action_values(inputs, weights)
    critic.standardise(rng.normal(-300, 100, (50, 2)), np.zeros(2), first=False)
    assert critic.scales.min() > 8
    np.testing.assert_allclose(critic.action_values(inputs, weights)[0], before, atol=1e-4)


def test_the_archive_gives_each_weight_its_own_best_episodes():
    rewards = [[n, 0] for n in range(1, 7)] + [[0, 0], [0, 2]] + [[0, 3]] * 3
    archive = Archive.of(episodes(rewards, [1] * 6 + [2, 1, 1, 1], [True] * 10), gamma=0.5)
    archive = archive.pruned(np.eye(2))
    assert archive.actions.tolist() == [2, 3, 4, 5, 6, 7, 8, 9, 10]
    for weights, expected in (([1, 0], {2, 3, 4, 5}), ([0, 1], {6, 7, 8, 9, 10})):
        steps = archive.sample(np.tile(weights, (200, 1)), np.random.default_rng(0))
        assert set(archive.actions[steps]) == expected
