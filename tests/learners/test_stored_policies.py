"""Policy files of format 2 act as they did when they were stored. Never store one again.

`python -m tests.learners.test_stored_policies NAME` stores one that is new.
"""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import mogp
from mogp.learners.registry import LEARNERS

FOLDER = Path(__file__).parents[1] / "fixtures" / "policy-2"
NAMES = [*LEARNERS, "product", "model-box", "deep-box"]


class Slide(gymnasium.Env):
    """Two switches push a point, and the second may not be on past the middle.

    It has all that format 2 added: array actions, a mask in the observation, and a wide column.
    """

    objective_names = ("height", "effort")
    action_space = spaces.MultiBinary(2)
    observation_space = spaces.Box(np.zeros(6), np.array([1, 1, 1, 1, 1, 2**31]), dtype=float)
    structure = mogp.Structure(
        state=(0, 5), shared=(0, 5), action_groups=(0, 1, 2, 3), action_features=((),) * 4
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height, self.time = self.np_random.random(), 0
        return seen(self.height, self.time), {}

    def action_masks(self):
        return [1, 1, 1, int(self.height < 0.5)]

    def step(self, action):
        push, self.time = float(np.sum(action)), self.time + 1
        self.height = 0.7 * self.height + 0.15 * push
        reward = np.array([self.height, -0.2 * push**2])
        return seen(self.height, self.time), reward, False, self.time == 6, {}


class SmoothSlide(Slide):
    action_space, action_masks, structure = spaces.Box(0, 1, (2,)), None, None


def seen(height, time):
    low = height < 0.5
    return np.array([height, 1, low, 1, low, 2**30 + time])


def answers(policy):
    asked = [(seen(height, 1), w) for height in (0.1, 0.4, 0.8) for w in (0.05, 0.6, 0.95)]
    found = {"actions": [policy.action(*each).tolist() for each in asked]}
    if policy.actions:
        found["values"] = [np.array(policy.values(*each)).tolist() for each in asked]
    return found


def task(name):
    return SmoothSlide if name.endswith("box") else Slide


@pytest.mark.parametrize("name", NAMES)
def test_it_acts_as_it_did_and_trains_on(name):
    policy = mogp.load_policy(FOLDER / f"{name}.npz")
    found, stored = answers(policy), json.loads((FOLDER / f"{name}.json").read_text())
    for key, expected in stored.items():
        np.testing.assert_allclose(found[key], expected, rtol=1e-3, atol=1e-3)
    if not name.startswith("model"):  # whose fitting takes seconds; the contract covers it
        assert mogp.train(task(name), policy=policy, episodes=2).episodes == 42


if __name__ == "__main__":
    for name in sys.argv[1:]:
        learner = name.removesuffix("-box")
        deep = {"batch": 2, "rollout": 12, "width": 16, "learning_rate": 0.01}
        quick = {"model": {"planning": 0.05}, "deep": deep}.get(learner)
        policy = mogp.train(
            task(name), learner=learner, episodes=40, gamma=0.7, learner_settings=quick
        )
        policy.save(FOLDER / f"{name}.npz")
        (FOLDER / f"{name}.json").write_text(json.dumps(answers(policy)) + "\n")
