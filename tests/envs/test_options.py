"""`env_options` and `action_range`, and what a user's own policy can do without."""

import shlex
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import mogp
from mogp.commands.task_flags import read_env_options
from mogp.core.commands import command_line
from mogp.envs.task import gym_task
from tests.envs.cue import play


class Echo(gymnasium.Env):
    """Pays its action, and its `bonus`."""

    objective_names = ("action", "bonus")

    def __init__(self, bonus=0, actions=None, space=None):
        self.bonus, self.observation_space = bonus, space or spaces.Box(0, 1, (1,))
        self.action_space = actions or spaces.Box(0, np.inf, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), [np.sum(action), self.bonus], True, False, {}


@pytest.fixture
def echo(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Echo-v0", Echo)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    return spec.id


@pytest.mark.parametrize("by_id", [True, False])
def test_options_reach_the_environment_and_a_range_bounds_its_actions(echo, by_id):
    source, options = echo if by_id else Echo, {"env_options": {"bonus": 7}, "action_range": "-5:3"}
    actions, bonuses = play(source, 100, **options).rewards.T
    assert 0 <= actions.min() < 0.3 < 2.7 < actions.max() <= 3
    assert set(bonuses) == {7}
    assert gym_task(source, **options).spec.details["arguments"] == "bonus=7"
    with pytest.raises(mogp.InputError, match="takes no option 'bonsu'"):
        gym_task(source, **options | {"env_options": {"bonsu": 7}})


@pytest.mark.parametrize(
    ("actions", "given", "message"),
    [
        (None, "3:1", "LOW:HIGH"),
        (None, (0, np.inf), "LOW:HIGH"),
        (None, "-2:-1", "lies outside"),
        (None, "0,0:1,1", "shape"),
        (spaces.Discrete(2), "0:1", "for continuous actions"),
    ],
)
def test_a_bad_action_range_is_refused(actions, given, message):
    with pytest.raises(mogp.InputError, match=message):
        gym_task(lambda: Echo(actions=actions), action_range=given)


def test_options_survive_the_command_that_repeats_a_run_but_keys_do_not():
    options = {"size": 3, "id": "007", "n": "8", "map": "a b", "on": True, "word": "true"}
    options |= {"cells": [[1, 2.5]], "mode": "hard", "none": None}
    flags = {"env_options": options | {"feed": {"api_key": "hush"}}, "action_range": (-1, 2.5)}
    *words, flag, bounds = shlex.split(command_line(["check"], flags))[2:]
    assert (set(words[::2]), flag, bounds) == ({"--env-option"}, "--action-range", "-1:2.5")
    assert read_env_options(words[1::2]) == options | {"feed": {"api_key": "***"}}
    assert read_env_options(["a=false", "b=x=1"]) == {"a": False, "b": "x=1"}
    assert command_line(["check"], {"env_options": {"model": object()}}) is None


@pytest.mark.parametrize(
    ("actions", "action", "paid"),
    [(None, [250.0], 250), (None, [-4.0], 0), (spaces.MultiDiscrete([9] * 9), [8] * 9, 72)],
)
def test_a_users_own_policy_needs_no_bounds_or_short_observations(actions, action, paid):
    def policy(image):
        assert image.shape == (64, 64, 3)
        return action

    options = {"actions": actions, "space": spaces.Box(0, 255, (64, 64, 3), np.uint8)}
    result = mogp.evaluate(Echo, policy, env_options=options, weights=0.5, episodes=2)
    assert result.points[0].mean["action"] == paid


@pytest.mark.parametrize(
    ("module", "task", "extra"),
    [("Box2D", "LunarLander-v3", "box2d"), ("mujoco", "Hopper-v5", "mujoco")],
)
def test_a_missing_simulator_is_named_with_its_install_command(monkeypatch, module, task, extra):
    for name in [name for name in sys.modules if name.startswith(f"gymnasium.envs.{extra}")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(mogp.InputError, match=rf'not installed.*pip install "\.\[{extra}\]"'):
        gym_task(task)
