"""Continuous actions: how much force is it worth to keep a drifting boat on its mark?"""

import gymnasium
import numpy as np
from gymnasium.spaces import Box

import mogp


class Boat(gymnasium.Env):
    """A synthetic boat that gusts push off its mark, and a thruster that pushes it back."""

    observation_space, action_space = Box(-5, 5, (1,)), Box(-1, 1, (1,))
    objective_names = ("on_mark", "fuel")

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.offset = self.np_random.uniform(-2, 2, 1)
        return self.offset.astype(np.float32), {}

    def step(self, action: np.ndarray) -> tuple:
        rewards = -(np.concatenate([self.offset, action]) ** 2)
        self.offset = (self.offset + 0.5 * action + self.np_random.normal(0, 0.2)).clip(-5, 5)
        return self.offset.astype(np.float32), rewards, False, False, {}


# For the whole front, with a verdict: mogp balance continuous_control:Boat-v0
gymnasium.register("Boat-v0", Boat, max_episode_steps=40)

if __name__ == "__main__":
    mogp.train("Boat-v0", steps=1500, gamma=0.9, out="boat.npz")
    policy = mogp.load_policy("boat.npz")
    for weight in (0.1, 0.5, 0.9):
        (thrust,) = policy.action([0.5], weight)
        print(f"Half a length off the mark, at a weight of {weight}: thrust {thrust:.2f}")
