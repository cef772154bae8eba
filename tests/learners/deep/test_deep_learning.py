"""The deep learner on tiny tasks whose best policies are known."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import mogp
from mogp.core.errors import NotFiniteError
from tests.learners.test_stored_policies import FOLDER

pytestmark = pytest.mark.filterwarnings("ignore::mogp.commands.train.call.TrainingWarning")


class Targets(gymnasium.Env):
    """One step. Each objective is minus the squared distance to its own target, which moves."""

    observation_space, action_space = spaces.Box(-1e5, 1e5, (1,)), spaces.Box(10, 30, (1,))

    def __init__(self, targets=(15, 25), units=1, nan_after=np.inf):
        self.targets, self.units, self.left = np.array(targets), units, nan_after
        self.objective_names = tuple(map(str, targets))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shift = self.np_random.uniform(-2, 2)
        return np.float32([1000 * self.shift]), {}

    def step(self, action):
        self.left -= 1
        reward = -((action[0] - self.targets - self.shift) ** 2) * self.units
        return np.float32([0]), reward if self.left > 0 else reward * np.nan, True, False, {}


def train(steps=8192, settings=(), **options):
    settings = {"rollout": 256, "width": 32, "learning_rate": 0.005, **dict(settings)}
    return mogp.train(
        lambda: Targets(**options), learner="deep", steps=steps, learner_settings=settings
    )


@pytest.mark.parametrize("units", [(1, 1), (1e4, 1e-3)])
def test_it_follows_the_weights_and_the_observation_in_any_units(units):
    policy = train(units=units)
    for share in (0.1, 0.5, 0.9):
        weights = np.array([share, 1 - share]) / units
        for shift in (-1.5, 1.5):
            action = policy.action([1000 * shift], weights / weights.sum())
            assert action == pytest.approx(25 - 10 * share + shift, abs=1.2)


def test_six_objectives():
    targets = (13, 16, 19, 21, 24, 27)
    actions = train(targets=targets).action_batch([[0]] * 6, 0.7 * np.eye(6) + 0.05)
    np.testing.assert_allclose(actions.ravel(), 0.7 * np.array(targets) + 6, atol=1.5)


class Lottery(gymnasium.Env):
    """One step from one start. Action 0 pays 1, and action 1 pays 5 one time in ten."""

    objective_names = ("money", "nothing")
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        money = 5 * (self.np_random.random() < 0.1) if action else 1
        return 0, np.array([money, 0.0]), True, False, {}


def test_imitating_lucky_episodes_does_not_decide_the_action():
    settings = {"rollout": 256, "width": 16, "imitation": 3}
    policy = mogp.train(Lottery, learner="deep", steps=4096, learner_settings=settings)
    assert policy.action_batch([0, 0], [(1, 0), (0.5, 0.5)]).tolist() == [0, 0]


def test_nan_from_the_environment_stops_it():
    with pytest.raises(NotFiniteError, match="NaN or infinite reward"):
        train(steps=2000, settings={"batch": 1}, nan_after=1500)


def test_divergence_stops_it():
    with pytest.raises(NotFiniteError, match="diverged after"):
        train(steps=2000, settings={"learning_rate": 1e12})


def test_loading_acting_and_training_import_no_torch():
    script = (
        "import sys, mogp\n"
        "from tests.learners.test_stored_policies import Slide, answers\n"
        f"answers(policy := mogp.load_policy({str(FOLDER / 'deep.npz')!r}))\n"
        "mogp.train(Slide, policy=policy, steps=24)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=FOLDER.parents[2])
