import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, Tuple

import mogp
from mogp.core.errors import InputError
from mogp.learners.storage import pack_learner, unpack_learner

QUICK = {"learner_settings": {"planning": 0.2}, "learner": "model"}


class Aim(gym.Env):
    """One step. Each objective wants the two columns at a point of its own; nothing is observed."""

    observation_space, objective_names = Box(0, 9, (2,)), ("a", "b", "c")
    action_space = Box(np.float32([0, -30]), np.float32([2, 10]))
    POINTS = np.array([[0.2, -20], [1.8, -20], [1, 6]])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.float32([3, 0]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        residuals = (((action - self.POINTS) / [1, 20]) ** 2).sum(axis=1)
        return np.float32([3, 0]), -residuals, True, False, {}


class Corridor(gym.Env):
    """Quit for 1, or walk four cells for 10 of the other objective. Running needs light 2."""

    observation_space, action_space = Tuple([Box(0, 5, (1,), int), Discrete(3)]), Discrete(3)
    objective_names = ("soon", "late")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return self.look()

    def look(self):
        self.light = int(self.np_random.integers(3))
        return (np.array([self.cell]), self.light), {"action_mask": [1, 1, self.light == 2]}

    def step(self, action):
        assert action < 2 or self.light == 2
        self.cell += action
        observation, info = self.look()
        rewards = np.array([action == 0, 10 * (self.cell >= 4)], float)
        return observation, rewards, rewards.any(), False, info


@pytest.fixture(scope="module")
def aimer():
    return mogp.train(Aim, steps=150, learner_settings={"planning": 0.01})


@pytest.fixture(scope="module")
def walker():
    return mogp.train(Corridor, steps=600, gamma=0.8, **QUICK)


def test_it_is_the_default_for_box_actions_and_aims_between_the_levels(aimer):
    weights = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    assert aimer.learner == "model"
    residuals = aimer.action_batch([[3, 0]] * 2, weights) - weights @ Aim.POINTS
    assert np.abs(residuals / [1, 20]).max() < 0.03


def test_it_looks_ahead_by_the_weights_and_keeps_to_the_masks(walker):
    def action(light, weight):
        return walker.action(([0], light), weight, mask=[1, 1, light == 2])

    assert [action(0, 0.1), action(2, 0.1), action(0, 0.97)] == [1, 2, 0]


def test_values_are_discounted_utilities(walker):
    values = walker.values(([2], 2), 0.3)
    np.testing.assert_allclose(values.mean, [0.3, 0.8 * 7, 7], atol=0.5)
    assert ((values.std > 0) & (values.std < 1)).all()


def test_a_copy_acts_the_same_and_trains_on_the_same(walker):
    copies = [mogp.Policy(unpack_learner(pack_learner(walker._learner)))]
    copies.append(pickle.loads(pickle.dumps(walker)))
    before = walker.values(([1], 0), 0.4).mean
    for copy in copies:
        np.testing.assert_array_equal(copy.values(([1], 0), 0.4).mean, before)
        mogp.train(Corridor, policy=copy, steps=20)
    first, second = (copy.values(([1], 0), 0.4).mean for copy in copies)
    np.testing.assert_array_equal(first, second)
    assert (first != before).any()


def test_a_stored_policy_acts_without_torch(aimer, tmp_path):
    aimer.save(tmp_path / "policy.npz")
    program = (
        "import sys, mogp; print(mogp.load_policy(sys.argv[1]).action([3, 0], [1, 0, 0])[0]);"
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "policy.npz"])
    assert float(printed) == pytest.approx(0.2, abs=0.03)


def test_a_single_weight_vector_and_a_small_memory():
    settings = {"planning": 0.01, "memory": 60}
    policy = mogp.train(Aim, steps=100, weights=[0, 1, 0], learner_settings=settings)
    assert policy.action([3, 0]) == pytest.approx(Aim.POINTS[1], rel=0.05)
    assert len(policy._learner.arrays()["states"]) == 60


@pytest.mark.parametrize("steps", [1, 2])
def test_a_step_or_two_is_enough_to_act_on(steps):
    assert Aim.action_space.contains(
        mogp.train(Aim, steps=steps, **QUICK).action([3, 0], [1, 0, 0])
    )
    assert mogp.train(Corridor, steps=steps, **QUICK).action(([0], 0), 0.5, mask=[0, 1, 0]) == 1


@pytest.mark.parametrize(
    ("name", "damage"),
    [("gp5_root", np.zeros((1, 2))), ("spread", np.zeros(4)), ("counts", np.arange(4))],
)
def test_damaged_arrays_are_refused(walker, name, damage):
    learner = unpack_learner(pack_learner(walker._learner))
    with pytest.raises(InputError, match=name):
        learner.restore(learner.arrays() | {name: damage})


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (Box(0, 1, (33,)), Box(0, 1, (1,)), "33 observation columns"),
        (Discrete(10**6), Discrete(2), "1,000,000 observation columns"),
        (Discrete(2), Box(0, 1, (7,)), "7 action columns"),
        (Discrete(2), Discrete(33), "33 actions"),
    ],
)
def test_too_large_a_task_is_pointed_to_tune(observations, actions, message):
    class Large(Aim):
        observation_space, action_space = observations, actions

        def reset(self, *, seed=None, options=None):
            return np.zeros(observations.shape, observations.dtype), {}

        def step(self, action):
            return self.reset()[0], np.zeros(3), True, False, {}

    with pytest.raises(InputError, match=f"{message}.*mogp tune"):
        mogp.train(Large, learner="model")
