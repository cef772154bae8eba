"""Choose reward weights with your own trainer: Stable-Baselines3's PPO, trained only once.

A cart must carry its pole as far as it can in two seconds, gently and without dropping it. Copy
this file, and put your own environment, terms and trainer in its place. It needs
`pip install ".[sb3]"`, and about 50 CPU seconds.
"""

from collections.abc import Callable

import gymnasium
import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import mogp

START = {"distance": 1, "energy": 0.1, "fall": 1}  # the weights that you would have guessed


class Porter(gymnasium.Wrapper):
    """CartPole with a continuous push, on an endless track. Its reward's terms are in `info`."""

    def __init__(self) -> None:
        super().__init__(CartPoleEnv())
        self.env.x_threshold = np.inf
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def step(self, action: np.ndarray) -> tuple:
        push = min(max(float(action[0]), -1), 1)
        self.env.force_mag = 10 * push
        observation, _, fell, _, _ = self.env.step(1)
        terms = {"distance": 0.02 * observation[1], "energy": -0.02 * push**2, "fall": -fell}
        return observation, sum(START[name] * terms[name] for name in START), fell, False, terms


gymnasium.register("Porter-v0", lambda: Porter(), max_episode_steps=100)


def fit(make_env: Callable[[], gymnasium.Env], seed: int) -> PPO:
    """Your usual training. `make_env()` is the task inside `mogp.RandomWeights`."""
    envs = VecNormalize(make_vec_env(make_env, 16), gamma=0.98)
    settings = {"n_steps": 64, "batch_size": 256, "n_epochs": 8, "gamma": 0.98}
    model = PPO(
        "MlpPolicy",
        envs,
        learning_rate=lambda left: 0.003 * left,
        policy_kwargs={"log_std_init": -1},
        seed=seed,
        **settings,
    )
    return model.learn(80_000)


if __name__ == "__main__":
    result = mogp.balance(
        "Porter-v0",
        trainer=fit,
        start=START,
        require=["energy>=-0.1", "fall>=-0.05"],
        maximize="distance",
        out="runs/porter",
    )
    print(result)

    if result.choice.verdict == "supported":
        # The answer is this policy at these weights, which it sees in its observation.
        policy, weights = result.policy, result.choice.rewards
        env = mogp.RandomWeights(gymnasium.make("Porter-v0"), start=START, weights=weights)
        observation, _ = env.reset(seed=0)
        normalised = policy.vec_normalize.normalize_obs(observation)
        print("Its first push:", policy.model.predict(normalised, deterministic=True)[0])
