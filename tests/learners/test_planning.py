import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from mogp.envs.task import gym_task
from mogp.learners import costs, selection
from mogp.learners.costs import default_budget, default_eval_episodes, time_task, usual_pace
from mogp.learners.registry import make_learner
from mogp.learners.selection import pick_learner
from mogp.tasks import resolve_task


def walk(columns, move, actions=None):
    """A task of 20 steps whose observation changes by `move(observation, push, generator)`."""

    class Walk(gymnasium.Env):
        objective_names = ("place", "effort")
        observation_space = spaces.Box(-np.inf, np.inf, (columns,))
        action_space = actions or spaces.Discrete(3)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.at = move(np.zeros(columns), 0, self.np_random)
            return np.float32(self.at), {}

        def step(self, action):
            push = float(np.sum(action)) - (actions is None)
            self.at = move(self.at, push, self.np_random)
            return np.float32(self.at), np.array([self.at[0], -abs(push)]), False, False, {}

    return gym_task(Walk, max_steps=20)


def on_grid(at, push, rng):
    return np.clip(at + push / 2, -1, 1)


def smooth(at, push, rng):
    return 0.9 * at + push + rng.normal(0, 0.01, len(at))


def chaotic(at, push, rng):
    return at + np.sin(1000 * (at + push + rng.normal(0, 1e-4)))


@pytest.mark.parametrize(
    ("task", "steps", "learner", "reason"),
    [
        (lambda: resolve_task("CamRestaurants"), None, "shared", "features"),
        (lambda: walk(1, on_grid), None, "replay", "recurred"),
        (lambda: walk(1, smooth), None, "model", "a model predicted"),
        (lambda: walk(1, chaotic), None, "deep", "could not predict"),
        (lambda: walk(8, smooth), None, "deep", "8 observation columns"),
        (lambda: walk(8, smooth, spaces.Box(-1, 1, (1,))), 5000, "model", "too few steps"),
        (lambda: walk(40, smooth, spaces.Box(-1, 1, (1,))), 5000, "deep", "too large"),
    ],
)
def test_the_learner_follows_what_the_task_does(monkeypatch, task, steps, learner, reason):
    monkeypatch.setattr(selection, "_MODEL_TRIAL_STEPS", 200)
    task = task()
    pick = pick_learner(task, usual_pace(task.spec), steps)
    assert (pick.name, reason in pick.reason) == (learner, True)


def test_only_a_far_slower_simulator_changes_the_budget(monkeypatch):
    task = walk(8, smooth)
    learner = make_learner(task.spec, "deep")

    def most_steps(step_seconds):
        clock = itertools.count(step=8 * step_seconds)  # eight environments step together
        monkeypatch.setattr(costs.time, "perf_counter", lambda: next(clock))
        return default_budget(time_task(task), learner).steps

    assert most_steps(1e-6) == most_steps(7e-5) == most_steps(2e-4)
    for seconds in (1e-3, 1e-2, 1e-1):
        assert 0.4 < most_steps(seconds) * seconds / costs.TRAINING_SECONDS < 2.5


def test_long_episodes_and_many_weights_get_fewer_tests():
    task = walk(8, smooth)
    learner = make_learner(task.spec, "deep")
    pace = usual_pace(task.spec).model_copy(update={"episode_steps": 2000})
    tests = [default_eval_episodes(pace, learner, weights) for weights in (1, 30, 5000)]
    assert learner.default_eval_episodes == tests[0] > tests[1] > tests[2] == 4
