"""S, Q and their combination, against independent solutions and cases by hand."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax

from mogp.learners.hybrid.models.combination import (
    REINFORCEMENT,
    SUPERVISED,
    Combination,
    choose_actions,
)
from mogp.learners.hybrid.models.decisions import Decisions, EarlyStopping, Rewards
from mogp.learners.hybrid.models.maxent import fit_maxent, masked_softmax, surprisals
from mogp.learners.hybrid.models.sarsa import _Sarsa, fit_q


def decisions_of(features, actions, count, lengths=None, masks=None):
    masks = np.ones((1, count), np.int8) if masks is None else masks
    lengths = np.ones(len(actions), int) if lengths is None else np.array(lengths)
    return Decisions(csr_array(np.float32(features)), np.array(actions), masks, lengths)


def test_maxent_comes_close_to_the_exact_optimum_with_masks():
    rng = np.random.default_rng(0)
    features = np.column_stack([np.ones(4000), rng.random((4000, 7)) < 0.4])
    masks = (rng.random((4000, 4)) < 0.7).astype(np.int8) | np.int8([1, 0, 0, 0])
    barred = np.where(masks, 0, -1e9)
    actions = (features @ rng.normal(size=(8, 4)) + barred + rng.gumbel(size=(4000, 4))).argmax(1)

    def losses(weights):
        return -log_softmax(features @ weights.reshape(8, 4) + barred, axis=1)[range(4000), actions]

    best = minimize(lambda weights: losses(weights).mean(), np.zeros(32), method="L-BFGS-B")
    decisions, everything = decisions_of(features, actions, 4, masks=masks), np.arange(4000)
    weights = fit_maxent(decisions, everything, everything, rng)
    np.testing.assert_allclose(
        surprisals(weights, decisions, everything), losses(weights), atol=1e-4
    )
    assert best.fun <= losses(weights).mean() < best.fun + 0.005


@pytest.mark.parametrize(("decay", "gamma"), [(0.0, 1.0), (0.9, 1.0), (0.6, 0.8), (1.0, 0.0)])
def test_a_small_step_equals_sarsa_with_eligibility_traces(decay, gamma):
    rng = np.random.default_rng(1)
    features = rng.normal(size=(6, 4))
    features = np.float32(features / np.linalg.norm(features, axis=1, keepdims=True))
    actions, rewards = rng.integers(3, size=6), rng.normal(size=(6, 1))
    start = rng.normal(size=(4, 4))
    q = [*np.einsum("tf,tf->t", features, start[actions] + start[3]), 0.0]
    trace, expected = np.zeros((4, 4)), np.zeros((4, 4))
    for time in range(6):
        trace *= gamma * decay
        trace[[actions[time], 3]] += features[time]
        expected += (rewards[time] + gamma * q[time + 1] - q[time]) * trace
    learner = _Sarsa(
        decisions_of(features, actions, 3, [6]), Rewards(rewards, np.array([True]), gamma), 0
    )
    weights = start.copy()
    learner.sweep(weights, np.array([0]), decay, 1e-7)
    np.testing.assert_allclose((weights - start) / 1e-7, expected, atol=1e-4)


def test_q_finds_each_objectives_returns_on_a_chain():
    # The first step costs 1. Then action 0 earns (10, 0) and action 1 earns (2, 4), equally often.
    actions = np.tile([0, 0, 0, 1], 300)
    rewards = np.tile([[-1.0, 0], [10, 0], [-1, 0], [2, 4]], (300, 1))
    decisions = decisions_of(np.tile(np.eye(2), (600, 1)), actions, 2, [2] * 600)
    parts = (np.arange(500), np.arange(500, 600))
    q = fit_q(decisions, Rewards(rewards, np.ones(600, bool)), *parts, np.random.default_rng(0))
    np.testing.assert_allclose(q[:, 1], [[10, 2], [0, 4]], atol=0.2)
    np.testing.assert_allclose(q[:, 0, 0], [5, 2], atol=0.6)


def test_a_time_limit_is_not_an_end():
    # One state that pays 1 for ever is worth 1 / (1 - 0.5), however soon the log stops.
    decisions = decisions_of(np.ones((900, 1)), [0] * 900, 1, [3] * 300)
    rewards, everything = Rewards(np.ones((900, 1)), np.zeros(300, bool), 0.5), np.arange(300)
    q = fit_q(decisions, rewards, everything, everything, np.random.default_rng(0))
    assert q.item() == pytest.approx(2, abs=0.05)


def test_returns_by_hand():
    rewards = Rewards(np.array([[1.0], [2], [4], [8]]), np.ones(2, bool), 0.5)
    assert rewards.returns(np.array([3, 1])).ravel().tolist() == [3, 4, 4, 8]


def test_early_stopping_keeps_the_best_pass():
    stopping, losses = EarlyStopping(np.zeros(1)), [5, 3, 4, 4, 4, 1]
    while stopping.running:
        stopping.record(np.array([len(losses)]), losses.pop(0))
    assert (stopping.weights.item(), losses) == (5, [1])


@pytest.mark.parametrize(
    ("rule", "end", "mask", "action", "fell_back"),
    [
        (SUPERVISED, None, [1, 1, 1, 1], 0, False),
        (SUPERVISED, None, [0, 1, 1, 1], 1, False),
        (REINFORCEMENT, None, [1, 1, 1, 1], 2, False),
        (Combination("U", -100), None, [1, 1, 1, 1], 0, False),  # 66 against 34.8
        (Combination("U", 8), None, [1, 1, 1, 1], 1, False),  # 1.2, 2.4 and 0.32
        (Combination("U", 15.5), None, [1, 1, 1, 1], 2, False),
        (
            Combination("U", 50),
            None,
            [1, 1, 1, 1],
            0,
            True,
        ),  # the product would pick the least likely
        (Combination("UO", 0), 3, [1, 1, 1, 1], 0, False),  # u = Q(end) = 0
        (Combination("UO", 0), None, [1, 1, 1, 1], 1, False),  # u = V = 11.2
        (Combination("UO", 0), 3, [1, 1, 1, 0], 1, False),  # the end action is masked, so u = V
    ],
)
def test_policies_by_hand(rule, end, mask, action, fell_back):
    logits, q = np.log([[0.6, 0.3, 0.01, 0.09]]), np.array([[10.0, 16, 40, 0]])
    choices = choose_actions(rule, logits, q, np.int8([mask]), end)
    assert (choices.actions[0], choices.fell_back[0]) == (action, fell_back)


def test_softmax_gives_masked_actions_nothing():
    assert masked_softmax(np.log([[1.0, 3, 100]]), np.int8([[1, 1, 0]]))[0] == pytest.approx(
        [0.25, 0.75, 0]
    )
