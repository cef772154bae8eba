from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.envs.task import gym_task
from mogp.gp.cells import RIDGE, even_cells, fitted_cells
from mogp.learners.loop import evaluate, train
from mogp.learners.replay.learner import ReplayLearner, ReplaySettings
from mogp.learners.replay.mdp import CellMDP, Stopping
from mogp.learners.replay.memory import episode_memory
from mogp.learners.storage import pack_learner, unpack_learner

EVEN = np.array([[0.5, 0.5]])


class Corridor(gymnasium.Env):
    """Walk on (1) to a big prize at the far end, take a small one now (0), or fall back (2)."""

    objective_names = ("prize", "time")
    observation_space, action_space = spaces.Discrete(12), spaces.Discrete(3)

    def __init__(self, scale=1.0):
        self.scales = np.array([scale, 1.0])

    def reset(self, *, seed=None, options=None):
        self.at = 0
        return 0, {}

    def step(self, action):
        self.at = self.at + 1 if action == 1 else 0
        prize = 1 if action == 0 else 12 if self.at == 11 else 0
        return self.at, self.scales * [prize, -1], prize > 0, False, {}


class Dial(gymnasium.Env):
    """One choice: action 0 pays column 3, and action 1 a sure 0.5. Other columns are noise."""

    objective_names = ("x", "sure")
    observation_space, action_space = spaces.Box(0, 1, (6,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.random(6, np.float32)
        return self.seen, {}

    def step(self, action):
        return self.seen, [0, 0.5] if action else [self.seen[3], 0], True, False, {}


def trained(make, *, steps, weights=None, **settings):
    task = gym_task(make, max_steps=30)
    learner = ReplayLearner(task.spec, ReplaySettings(**settings))
    train(task, learner, seed=0, steps=steps, weights=weights)
    return task, learner


def single_steps(states, actions, rewards, successors, terminated, masks=None):
    count = len(states)
    everything = np.ones((count, 3), np.int8)
    return Episodes(
        observations=np.float32(states)[:, None],
        masks=everything,
        actions=np.array(actions),
        rewards=np.array(rewards, float),
        lengths=np.ones(count, int),
        weights=EVEN.repeat(count, axis=0),
        terminated=np.array(terminated),
        final_observations=np.float32(successors)[:, None],
        final_masks=everything if masks is None else np.int8(masks),
    )


def values_after(episodes, gamma):
    learner = ReplayLearner(gym_task(Corridor).spec, ReplaySettings(gamma=gamma))
    learner.learn(episodes)
    return learner.means(np.zeros((1, 1)), EVEN)[0]


def test_the_posterior_equals_a_dense_gp_on_its_own_bootstrapped_targets():
    rng = np.random.default_rng(0)
    states, successors, actions = *rng.integers(4, size=(2, 300)), rng.integers(3, size=300)
    rewards, ended = rng.normal(size=(300, 2)) + states[:, None], rng.random(300) < 0.2
    masks = (rng.random((300, 3)) < 0.5) | np.eye(3, dtype=bool)[actions]
    memory = episode_memory(single_steps(states, actions, rewards, successors, ended, masks))
    weights, model = (
        np.array([0.3, 0.7]),
        CellMDP(memory, even_cells(memory.observations, 9, 9), 0.9),
    )
    order = model.cells.locate(np.arange(4)[:, None])
    means = model.means(weights, Stopping(1e-12, 1000))[order]

    targets = rewards @ weights + 0.9 * ~ended * np.where(masks, means[successors], -np.inf).max(1)
    pairs = 3 * states + actions
    gram, cross = 1.0 * (pairs[:, None] == pairs), 1.0 * (np.arange(12)[:, None] == pairs)
    dense = cross @ np.linalg.solve(gram + RIDGE * np.eye(300), targets)
    assert means.ravel() == pytest.approx(dense, abs=1e-6)


def test_deviations_equal_a_dense_gp_with_each_pairs_noise():
    rewards = [[1, 0], [3, 0], [5, 0], [2, 0]]
    memory = episode_memory(single_steps([0] * 4, [0, 0, 0, 1], rewards, [0] * 4, [True] * 4))
    model, weights = CellMDP(memory, even_cells(memory.observations, 9, 9), 0.9), np.array([1.0, 0])
    deviations = model.deviations(weights, model.means(weights, Stopping(0, 9)))[0]
    # The squared variances, and one imagined target at 0.3 of the largest value, which is 3.
    for action, (count, squares) in enumerate([(3, 8), (1, 0), (0, 0)]):
        noise = (squares + 0.9**2) / (count + 1)
        prior = np.full(count, noise / RIDGE)
        explained = prior @ np.linalg.solve(prior + noise * np.eye(count), prior)
        assert deviations[action] ** 2 == pytest.approx(noise / RIDGE - explained, rel=1e-3)


@pytest.mark.parametrize(("terminated", "value"), [(True, 1), (False, 1 / (1 - 0.75))])
def test_a_time_limit_is_bootstrapped_and_an_ending_is_not(terminated, value):
    episodes = single_steps([0], [0], [[1, 1]], [0], [terminated])
    assert values_after(episodes, 0.75)[0] == pytest.approx(value, rel=1e-4)


def test_a_masked_action_stays_out_of_the_target():
    masks = [[0, 1, 1], [1, 1, 1], [1, 1, 1]]
    rewards = [[0, 0], [100, 100], [2, 2]]
    episodes = single_steps([0, 1, 1], [0, 0, 1], rewards, [1, 1, 1], [False, True, True], masks)
    assert values_after(episodes, 0.5)[0] == pytest.approx(1, rel=1e-4)


def test_an_untried_action_does_not_beat_a_costly_one():
    assert values_after(single_steps([0], [2], [[-9, -9]], [0], [True]), 0.9).argmax() == 2


@pytest.mark.parametrize("scale", [1, 1000, 0.001])
@pytest.mark.parametrize("gamma", [0.99, 1])
def test_it_finds_a_distant_prize_and_answers_each_weight_on_any_scale(scale, gamma):
    """A random walk would need about 3^11 episodes."""
    task, learner = trained(lambda: Corridor(scale), steps=1500, gamma=gamma)
    grid = np.array([[0.4, 0.6], [0.6, 0.4], [1, 0]]) / [scale, 1]
    grid /= grid.sum(axis=1, keepdims=True)
    totals = evaluate(task, learner.act, grid, seed=0, episodes=1, gamma=1).totals[:, 0]
    assert totals / [scale, 1] == pytest.approx(np.array([[1, -1], [12, -11], [12, -11]]))


def test_training_at_fixed_weights():
    weights = np.array([0.9, 0.1])
    task, learner = trained(Corridor, steps=1500, weights=weights)
    outcomes = evaluate(task, learner.act, weights[None], seed=0, episodes=1, gamma=1)
    assert outcomes.totals.ravel().tolist() == [12, -11]


def test_it_generalises_over_continuous_observations_within_a_bounded_memory():
    _, learner = trained(Dial, steps=3000, memory=1500, batch=64)
    assert len(learner.arrays()["actions"]) <= 1500
    assert learner.arrays()["visits"].sum() == pytest.approx(3000)
    seen = np.random.default_rng(0).random((400, 6))
    for weight in (0.4, 0.7):
        actions = learner.means(seen, np.tile([weight, 1 - weight], (400, 1))).argmax(axis=1)
        assert np.mean(actions == (weight * seen[:, 3] < (1 - weight) * 0.5)) > 0.93


def test_cells_separate_all_rows_up_to_their_limit():
    rng = np.random.default_rng(0)
    for _ in range(30):
        shape = rng.integers(1, [200, 5])
        points = np.float32(rng.integers(-3, 4, shape) * 10.0 ** rng.integers(-30, 38, shape[1]))
        distinct = len(np.unique(points, axis=0))
        assert len(set(even_cells(points, 999, 999).locate(points))) == distinct
        assert even_cells(points, 5, 999).size == min(5, distinct)
        fitted = fitted_cells(
            points, rng.integers(3, size=len(points)), rng.random((2, len(points))), 5, 0
        )
        assert set(fitted.locate(points)) == set(range(fitted.size))


@pytest.mark.parametrize("make", [Corridor, Dial])
def test_a_saved_learner_carries_on_exactly(make):
    task, settings = gym_task(make, max_steps=9), ReplaySettings(memory=150)
    whole, half = ReplayLearner(task.spec, settings), ReplayLearner(task.spec, settings)
    train(task, whole, seed=3, episodes=192)
    train(task, half, seed=3, episodes=160)
    resumed = unpack_learner(pack_learner(half))
    train(task, resumed, seed=3, episodes=32)
    for name, array in whole.arrays().items():
        assert np.array_equal(array, resumed.arrays()[name]), name


def test_damaged_arrays_are_refused_or_harmless():
    _, learner = trained(Corridor, steps=100)
    good, rng, refused = learner.arrays(), np.random.default_rng(0), 0
    for _ in range(150):
        name = rng.choice(list(good))
        array = good[name].copy()
        array.flat[rng.integers(array.size)] = rng.choice([-1, 0, 3, 127])
        try:
            learner.restore(good | {name: [array, array, array[1:], array.T][rng.integers(4)]})
        except InputError:
            refused += 1
        else:
            assert np.isfinite(learner.means(np.zeros((1, 1)), EVEN)).all()
    assert 0 < refused < 150


def test_the_first_releases_policy_still_opens():
    learner = unpack_learner(Path(__file__).parents[1] / "fixtures" / "replay-policy-1.npz")
    weights = np.array([[0.4, 0.6], [0.6, 0.4]])
    assert learner.means(np.zeros((2, 1)), weights).argmax(axis=1).tolist() == [0, 1]


def test_a_plan_over_cells_does_not_escape_where_no_episode_does():
    """A ball rolls to a cliff and falls on step 50. No action changes that."""
    random, count, length = np.random.default_rng(0), 20, 50
    places = (np.arange(length + 1) + random.random((count, 1)) / 2) / length
    actions = (random.random((count, length)) < 0.1).astype(int).ravel()
    everything = np.ones((count * length, 2), np.int8)
    episodes = Episodes(
        observations=np.float32(places[:, :-1]).reshape(-1, 1).repeat(6, axis=1),
        masks=everything,
        actions=actions,
        rewards=np.ones((count * length, 2)),
        lengths=np.full(count, length),
        weights=EVEN.repeat(count, axis=0),
        terminated=np.ones(count, bool),
        final_observations=np.float32(places[:, -1:]).repeat(6, axis=1),
        final_masks=everything[:count],
    )
    learner = ReplayLearner(gym_task(Dial).spec, ReplaySettings())
    learner.learn(episodes)

    def error():
        return learner.means(np.full((1, 6), 0.5), EVEN).max() - (1 - 0.99**25) / 0.01

    corrected = error()
    learner.restore({name: held for name, held in learner.arrays().items() if name != "trace"})
    assert abs(corrected) < error() / 3
