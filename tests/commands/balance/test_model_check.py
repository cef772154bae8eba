from collections import deque

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from mogp.commands.balance.checks import sweep_checks
from mogp.envs.task import gym_task
from mogp.learners.loop import train
from mogp.learners.model.inspection import Accuracy, Inspection
from mogp.learners.model.relevance import explained_by_history
from mogp.learners.registry import make_learner


class Valve(gymnasium.Env):
    """Hold a level at 0. Two more columns follow a sine wave, and are easy to predict."""

    objective_names = ("level", "effort")
    observation_space, action_space = spaces.Box(-9, 9, (3,)), spaces.Box(-1, 1, (1,))

    def __init__(self, delay=0, noise=0.02, wave_pays=0):
        self.delay, self.noise, self.wave_pays = delay, noise, wave_pays

    def observe(self):
        return np.array([self.level, np.sin(self.phase), np.cos(self.phase)], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level, self.phase = self.np_random.uniform(-1, 1, 2) * [1, np.pi]
        self.pipe = deque([0.0] * self.delay)
        return self.observe(), {}

    def step(self, action):
        reward = [self.wave_pays * np.sin(self.phase) - self.level**2, -(action[0] ** 2)]
        self.pipe.append(action[0])
        flow = 0.3 * self.pipe.popleft() + self.np_random.normal(0, self.noise)
        self.level, self.phase = np.clip(0.95 * self.level + flow, -9, 9), self.phase + 0.3
        return self.observe(), reward, False, False, {}


@pytest.mark.parametrize(
    ("options", "passed", "detail"),
    [
        ({}, True, "or more"),
        ({"delay": 3, "wave_pays": 3}, False, "hides a delay"),
    ],
    ids=["sound", "hidden delay"],
)
def test_a_model_is_judged_on_what_the_returns_depend_on(options, passed, detail):
    task = gym_task(Valve, env_options=options, max_steps=40)
    learner = make_learner(task.spec, "model", planning=0.1, inducing_points=30)
    train(task, learner, seed=0, steps=400)
    inspection = learner.inspect(task, np.array([[0.9, 0.1], [0.6, 0.4]]), 0)
    assert min(each.explained for each in inspection.accuracy[1:3]) > 0.9
    finding = sweep_checks(inspection)[0](None)
    assert finding.passed is inspection.predicts is passed
    assert detail in finding.detail
    assert (inspection.explained_inputs["reward: level"] > 1 / 3) is passed


def test_errors_that_earlier_actions_explain_are_told_from_chance():
    states, controls, noise = np.random.default_rng(0).normal(size=(3, 2000, 1))
    errors = np.hstack([np.roll(controls, 2, axis=0) + noise, noise, states])
    inputs, times = np.hstack([states, controls]), np.arange(2000) % 50
    shares = explained_by_history(inputs, controls, errors, times, errors.var(axis=0))
    assert shares == pytest.approx([0.5, 0, 0], abs=0.04)
    fields = {"steps": 1, "accuracy": (), "trajectories": (), "explained_inputs": {"a": 0.9}}
    inspection = Inspection(**fields, explained_by_history={"change in x": shares[0]})
    assert "hides a delay" in sweep_checks(inspection)[0](None).detail


@pytest.mark.parametrize(("errors", "passed"), [((0.1, 0.9, 0.9), False), ((0.1, 0.9), True)])
def test_in_an_old_run_every_column_counts_the_same(errors, passed):
    changes = [Accuracy(name="change in x", error=error, deviation=1) for error in errors]
    reward = Accuracy(name="reward: a", error=1, deviation=1)
    assert Inspection(steps=100, accuracy=(*changes, reward), trajectories=()).predicts is passed
