"""Reward weights for Stable-Baselines3: hold Gymnasium's pendulum up, within a budget of effort.

Needs `pip install stable-baselines3`. The same command carries on if it is stopped.
"""

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import mogp

STEPS = 30_000  # quick, but seeds then differ more than weights do: raise it if you can wait
PENALTIES = {"angle": 1.0, "spin": 0.1, "effort": 0.001}  # Gymnasium's own


class Reweighted(gymnasium.Wrapper):
    """The pendulum's three penalties, with weights of our choice."""

    def __init__(self, env: gymnasium.Env, weights: dict[str, float]) -> None:
        super().__init__(env)
        self.weights = weights

    def step(self, action: np.ndarray) -> tuple:
        observation, _, terminated, truncated, info = self.env.step(action)
        cos, sin, spin = observation
        terms = {"angle": np.arctan2(sin, cos) ** 2, "spin": spin**2, "effort": action[0] ** 2}
        # Dividing by the sum keeps the reward's scale, so that only its balance changes.
        reward = -sum(self.weights[name] * terms[name] for name in terms) / sum(
            self.weights.values()
        )
        return observation, float(reward), terminated, truncated, info | terms


def train(weights: dict[str, float], seed: int) -> dict[str, float]:
    torch.set_num_threads(1)
    envs = make_vec_env(
        "Pendulum-v1", 16, seed, wrapper_class=Reweighted, wrapper_kwargs={"weights": weights}
    )
    settings = {"n_steps": 100, "batch_size": 200, "gamma": 0.9, "learning_rate": 3e-3}
    model = PPO("MlpPolicy", envs, use_sde=True, sde_sample_freq=4, seed=seed, **settings)
    model.learn(STEPS)
    observations, steps = envs.reset(), []
    for _ in range(4 * 200):  # four new episodes in each environment
        observations, _, _, infos = envs.step(model.predict(observations, deterministic=True)[0])
        steps += infos
    return {
        "upright": np.mean([step["angle"] < 0.3**2 for step in steps]),
        "effort": np.mean([step["effort"] for step in steps]),
    }


if __name__ == "__main__":
    print(
        mogp.tune(
            train,
            start=PENALTIES,
            require="effort<=0.5",
            maximize="upright",
            trials=8,
            out="runs/pendulum",
        )
    )
