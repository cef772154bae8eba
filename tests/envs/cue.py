"""A small task whose answers are known, and ways to play it."""

from contextlib import closing

import gymnasium
import numpy as np
from gymnasium import spaces

from mogp.core.policy import random_actor
from mogp.core.streams import Phase, episode_keys
from mogp.envs.task import gym_task
from mogp.learners.loop import evaluate, record


class Cue(gymnasium.Env):
    """Repeating a random cue pays (1, 0), and any other action (0, 2)."""

    length = 4
    objective_names = ("a", "b")

    def __init__(self):
        self.observation_space, self.action_space = spaces.Discrete(3), spaces.Discrete(3)

    def draw(self):
        return int(self.np_random.integers(3))

    def observe(self):
        return self.cue

    def info(self):
        return {}

    def pay(self, action):
        return np.array([1.0, 0.0] if action == self.cue else [0.0, 2.0])

    def report(self, vector):
        return vector, {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.cue = 0, self.draw()
        return self.observe(), self.info()

    def step(self, action):
        reward, info = self.report(self.pay(action))
        self.time, self.cue = self.time + 1, self.draw()
        return self.observe(), reward, self.time >= self.length, False, info | self.info()


def variant(**parts):
    return type("Variant", (Cue,), parts)


def play(make, count=20, **options):
    """Episodes of random allowed actions."""
    task = gym_task(make, **options)
    weights = np.ones((count, len(task.spec.objectives)))
    with closing(task.make_envs(count, 0)) as envs:
        keys = episode_keys(0, Phase.TRAIN, 0, count)
        return record(envs, random_actor(task.spec), weights, keys)


def totals(task, actor=None, episodes=30, seed=0):
    """Each test episode's totals; by default, of repeating the cue."""
    actor = actor or (lambda seen, *_: seen[:, 0].astype(int))
    return evaluate(task, actor, np.eye(2)[:1], seed=seed, episodes=episodes, gamma=1).totals[0]
