import numpy as np
import pytest
import torch

from mogp.core.task import Coordinate
from mogp.learners.model.coding import BoxControls, DiscreteControls, States
from mogp.learners.model.critic import Critic
from mogp.learners.model.dynamics import Dynamics
from mogp.learners.model.fitting import Fitter
from mogp.learners.model.memory import Transitions
from mogp.learners.model.planner import Explorer, Planner, lambda_returns
from mogp.learners.model.simulator import Simulator
from mogp.learners.network import Network

LINE = States([Coordinate(kind="real", low=-10, high=10)])


def fitted(states, controls, rewards, after, *, space, ended=None, coding=LINE):
    flags = np.zeros(len(states), bool)
    masks, ended = np.ones((len(states), 0), np.int8), flags if ended is None else ended
    data = Transitions(states, controls, rewards, after, masks, ended, flags, flags)
    fitter = Fitter(Dynamics.blank(coding, space, rewards.shape[1]), 40)
    return Simulator(fitter.fit(data, tune=True), data)


def planned(planner, simulator, steps=40_000):
    rng, model, count = np.random.default_rng(1), simulator.dynamics, len(planner.critic.scales)
    planner.critic.rescale(model.centre, model.spread, np.full(count, 10.0))
    planner.critic.network.randomise(rng)
    planner.improve(simulator, lambda rows: rng.dirichlet(np.ones(count), rows), steps, rng)
    return planner


@pytest.fixture(scope="module")
def walk():
    """Bumpy ground, seen between -1 and 1 only. Further right plainly pays more."""
    rng = np.random.default_rng(0)
    states, controls = rng.uniform(-1, 1, (2, 120, 1))
    after = states + controls + np.sin(6 * states) / 3
    return fitted(states, controls, states, after, space=BoxControls([-1], [1]))


def test_lambda_returns_by_hand():
    targets, values = np.array([1.0, 2, 3, 4]), np.array([10.0, 20, 30, 40])
    found = lambda_returns(targets, values, np.array([0.5, 0, 0.5, 0.5]))
    assert found.tolist() == [1 + 0.5 * (2 - 10), 2, 3 + 0.5 * (4 - 30), 4]


def test_gradients_agree_with_torch():
    rng, network = np.random.default_rng(0), Network((3, 5, 4, 2))
    for layer in network.layers:
        layer[:] = rng.normal(size=layer.shape)
    inputs, deltas = (rng.normal(size=(7, size)).astype("f") for size in (3, 2))
    layers = [torch.tensor(layer, requires_grad=True) for layer in network.layers]
    values = torch.tensor(inputs)
    for depth, layer in enumerate(layers):
        values = values @ layer[:-1] + layer[-1]
        values = (values + (values**2 + 0.04).sqrt()) / 2 if depth < 2 else values
    (values * torch.tensor(deltas)).sum().backward()
    np.testing.assert_allclose(network(inputs), values.detach(), atol=1e-4)
    for ours, layer in zip(
        network.gradients(network.activations(inputs), deltas), layers, strict=True
    ):
        np.testing.assert_allclose(ours, layer.grad, atol=1e-3)


def test_new_units_leave_the_critics_values_alone():
    rng, critic = np.random.default_rng(0), Critic(2, 2, (8,))
    for layer in critic.network.layers:
        layer[:] = rng.normal(size=layer.shape)
    states, weights = rng.normal(size=(5, 2)), rng.dirichlet([1, 1], 5)
    before = critic(states, weights)
    critic.rescale(np.array([1.0, -2]), np.array([3, 0.5]), np.array([7.0, 7]))
    np.testing.assert_allclose(critic(states, weights), before, atol=1e-5)


def test_the_best_level_of_a_parabola_is_its_top_within_the_bounds():
    space, tops = BoxControls([0], [4]), np.array([[0.13], [-0.9], [1.7]])
    best = space.best(-((space.levels.T - tops) ** 2))
    np.testing.assert_allclose(space.decode(best), [[2.26], [0.2], [4]])
    assert space.best((space.levels.T - 0.1) ** 2).tolist() == [[-1]]


def test_categories_are_drawn_by_their_chances():
    coding = States(
        [Coordinate(kind="category", low=5, high=7), *[Coordinate(kind="category", low=0, high=1)]]
    )
    assert coding.encode(np.array([[6, 1]])).tolist() == [[0, 1, 0, 1]]
    drawn = np.zeros((4000, 4))
    coding.draw_categories(np.tile([0.7, 0.01, 0.3, 1], (4000, 1)), drawn, np.random.default_rng(0))
    assert drawn.mean(axis=0) == pytest.approx([0.7, 0, 0.3, 0], abs=0.03)
    assert (drawn.sum(axis=1) == 1).all()


def test_one_critic_finds_the_riccati_gain_at_each_weight():
    rng, gamma = np.random.default_rng(0), 0.9
    states, controls = rng.uniform(-1, 1, (2, 150, 1))
    rewards, after = -(np.hstack([states, controls]) ** 2), states + 0.5 * controls
    simulator = fitted(states, controls, rewards, after, space=BoxControls([-1], [1]))
    planner = planned(Planner(Critic(1, 2, (32, 32)), gamma), simulator, 60_000)
    for weight in (0.2, 0.7):
        cost = gain = 0
        for _ in range(200):
            gain = gamma * cost / 2 / (1 - weight + gamma * cost / 4)
            cost = weight + (1 - weight) * gain**2 + gamma * cost * (1 - gain / 2) ** 2
        at, weights = np.array([[0.6], [-0.6]]), np.tile([weight, 1 - weight], (2, 1))
        chosen, _ = planner.best(simulator.dynamics, at, None, weights)
        np.testing.assert_allclose(chosen, -gain * at, atol=0.08)


def test_caution_keeps_the_policy_near_the_data():
    """Further right plainly pays more, but the other reward is known between -1 and 1 only."""
    states, controls = np.random.default_rng(0).uniform(-1, 1, (2, 120, 1))
    rewards = np.hstack([states, np.sin(6 * states)])
    slope = fitted(states, controls, rewards, states + controls, space=BoxControls([-1], [1]))

    def last(caution):
        planner = planned(Planner(Critic(1, 2, (32, 32)), 0.9, caution), slope)
        state = np.zeros((1, 1))
        for _ in range(8):
            control, _ = planner.best(slope.dynamics, state, None, np.array([[0.95, 0.05]]))
            state = slope.dynamics.predict(state, control).afterstates
        return state.item()

    assert 0 < last(2) < 1.7 < 3 < last(0)


def test_the_explorer_leaves_the_data(walk):
    explorer = planned(Explorer(Critic(1, 1, (32, 32)), 0.9), walk, 20_000)
    chosen, _ = explorer.best(walk.dynamics, np.array([[0.9], [-0.9]]), None, np.ones((2, 1)))
    assert chosen[0] > 0.5 > -0.5 > chosen[1]


def test_an_end_and_its_reward_are_learned_apart_from_other_steps():
    rng, space = np.random.default_rng(0), DiscreteControls(2)
    states, actions = rng.uniform(-1, 1, (150, 1)), rng.integers(2, size=150)
    after = states + 0.2 * actions[:, None]
    rewards = np.where(after > 0.8, 100.0, -1)
    simulator = fitted(
        states, space.encode(actions), rewards, after, space=space, ended=after[:, 0] > 0.8
    )
    step = simulator.dynamics.profile(np.array([[0.72], [-0.5]]), np.zeros((2, 2)), 0)
    np.testing.assert_allclose(step.ends, [[0, 1], [0, 0]], atol=0.1)
    np.testing.assert_allclose(step.rewards[..., 0], 101 * step.ends - 1, atol=0.02)


def test_a_wall_leaves_no_kink_and_noise_stays_where_it_was_seen():
    rng, space = np.random.default_rng(0), BoxControls([-1], [1])
    states, controls = rng.uniform(-1, 1, (2, 300, 1)) * [[[10]], [[1]]]
    after = (states + 4 * controls + (states < -5) * rng.normal(size=(300, 1))).clip(-10, 10)
    simulator = fitted(states, controls, 0 * states, after, space=space)
    at = np.array([[9.0], [9], [5]])
    step = simulator.dynamics.predict(at, np.array([[1], [0.2], [1]]))
    np.testing.assert_allclose(step.afterstates[:, 0], [10, 9.8, 9], atol=0.1)
    calm, rough = (simulator.draw(*np.full((2, 200, 1), x), rng).std() for x in (3.0, -7.0))
    assert calm < 0.1 < 0.5 < rough
