"""Environments that restart on their own, and the checkpoints between them."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from mogp.envs.task import gym_task
from mogp.learners.deep.learner import DeepLearner, DeepSettings
from mogp.learners.loop import train
from mogp.learners.storage import pack_checkpoint, pack_learner, unpack_checkpoint


class Countdown(gymnasium.Env):
    """Observes (length, time), and is paid the time and the action. Lengths are 1 to 12."""

    objective_names = ("time", "action")
    observation_space, action_space = spaces.Box(0, 999, (2,)), spaces.Discrete(2)
    steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.length, self.time = self.np_random.integers(1, 13), 0
        return np.float32([self.length, 0]), {}

    def step(self, action):
        Countdown.steps += 1
        self.time += 1
        reward = np.array([self.time, action], float)
        return np.float32([self.length, self.time]), reward, self.time == self.length, False, {}


class Corridor(Countdown):
    """Always starts alike, so the learner keeps episodes to imitate. Action 1 may end it."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.length = 9
        return np.float32([9, 0]), {}

    def step(self, action):
        seen, reward, ended, cut, info = super().step(action)
        return seen, reward, ended or (action == 1 and self.np_random.random() < 0.3), cut, info


@pytest.fixture(autouse=True)
def short_intervals(monkeypatch):
    monkeypatch.setattr(DeepLearner, "restart_interval", 256)


@pytest.fixture(scope="module")
def task():
    return gym_task(Countdown, max_steps=10)


def new_learner(task, **settings):
    return DeepLearner(
        task.spec, DeepSettings(**{"batch": 4, "rollout": 64, "width": 8} | settings)
    )


def rollouts(task, **budget):
    found, Countdown.steps = [], 0
    train(task, learner := new_learner(task), seed=0, on_batch=found.append, **budget)
    return learner, found


def test_no_environment_idles_and_the_budget_is_exact(task):
    learner, found = rollouts(task, steps=403)
    assert [len(each.actions) for each in found] == [64] * 6 + [16, 3]
    assert learner.steps == Countdown.steps == 403
    assert learner.episodes == sum((each.observations[:, 1] == 0).sum() for each in found)


def test_each_piece_is_consecutive_steps_of_one_episode(task):
    _, found = rollouts(task, steps=512)
    for rollout in found:
        ends = rollout.lengths.cumsum()
        for at, seen in enumerate(np.split(rollout.observations, ends[:-1])):
            length, times = seen[0, 0], np.append(seen[:, 1], rollout.final_observations[at, 1])
            assert (seen[:, 0] == length).all()
            assert (np.diff(times) == 1).all()
            assert rollout.terminated[at] == (times[-1] == length)
        assert np.array_equal(rollout.rewards[:, 0], rollout.observations[:, 1] + 1)
        assert np.array_equal(rollout.rewards[:, 1], rollout.actions)
        assert np.array_equal(rollout.completed.lengths, rollout.completed.final_observations[:, 0])
    assert max(each.longest for each in found) == 10  # the time limit counts from each restart


def test_a_budget_of_episodes_plays_each_to_its_end(task):
    learner, found = rollouts(task, episodes=21)
    seen = np.concatenate([each.observations for each in found])
    lengths = seen[seen[:, 1] == 0, 0]
    assert learner.episodes == len(lengths) == 21
    assert learner.steps == Countdown.steps == np.minimum(lengths, 10).sum()


def test_episodes_longer_than_the_time_between_restarts_get_fewer_copies(task):
    learner = new_learner(task, batch=64)  # each of 64 copies would take four steps
    train(task, learner, seed=0, steps=1024)
    assert learner.batch_size == 16


@pytest.mark.parametrize("env", [Countdown, Corridor])
def test_training_from_a_checkpoint_is_the_unbroken_training(env):
    task, checkpoints = gym_task(env), []

    def save(_):
        if whole.at_boundary:
            checkpoints.append(pack_checkpoint(whole))

    train(task, whole := new_learner(task), seed=3, steps=768, on_batch=save)
    assert len(checkpoints) == 3
    train(task, resumed := unpack_checkpoint(checkpoints[0]), seed=3, steps=512)
    assert ("archive_lengths" in whole.training_arrays()) == (env is Corridor)
    np.testing.assert_equal(resumed.arrays(), whole.arrays())
    assert resumed.episodes == whole.episodes
    assert len(pack_learner(whole)) < len(checkpoints[-1]) / 2


def test_a_stored_checkpoint_opens_whole_and_trains_on():
    path = Path(__file__).parents[1] / "fixtures" / "deep-checkpoint-1.npz"
    learner = unpack_checkpoint(path)
    with np.load(path) as stored:
        arrays = {name: stored[name] for name in stored if name != "header"}
    np.testing.assert_equal(learner.arrays() | learner.training_arrays(), arrays)
    train(gym_task(Corridor), learner, seed=3, steps=256)
    assert (learner.steps, learner.arrays()["updates"]) == (512, 8)
