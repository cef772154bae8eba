"""`collect` on other people's environments, and the hybrid policy that is learned from its log."""

import gymnasium as gym
import numpy as np
import pytest

import mogp


class Parity(gym.Env):
    """One step, in which the right action is the parity of a number that float32 would round."""

    observation_space = gym.spaces.Box(2**60, 2**60 + 1, (1,), np.int64)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.number = 2**60 + int(self.np_random.integers(2))
        return np.array([self.number]), {}

    def step(self, action):
        return np.array([self.number]), np.array([action == self.number % 2, 0.1]), True, False, {}


def test_the_hybrid_policy_tells_apart_observations_that_float32_merges(tmp_path):
    log = mogp.collect(Parity, out=tmp_path / "log.jsonl", episodes=150)
    policy = mogp.hybrid(log.path, calls=100, folds=2).policy
    assert [policy.action(np.array([2**60 + odd])) for odd in (0, 1)] == list(policy.actions)
    with pytest.raises(mogp.InputError, match="observation of 1 finite"):
        policy.action([1, 2, 3])
