from collections import namedtuple
from dataclasses import make_dataclass

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import wrappers

import mogp
from mogp.core.errors import from_users_code
from mogp.envs.task import gym_task
from tests.envs.cue import Cue, play, totals, variant

Reversed, Terms = namedtuple("Reversed", "b a"), make_dataclass("Terms", ["b", "a"])


def named(vector):
    return {"a": vector[0], "b": vector[1]}


def sparse(vector):
    return {name: term for name, term in named(vector).items() if term}


def live(value):
    return torch.tensor(value, requires_grad=True)


@pytest.mark.parametrize(
    "report",
    [
        lambda v: (named(v), {"a": 99, "b": 99}),
        lambda v: (sparse(v), {}),
        lambda v: (0.0, sparse(v)),
        lambda v: (0.0, {name: term or None for name, term in named(v).items()}),
        lambda v: (0.0, {"rewards": sparse(v), "episode": {"a": 99}}),
        lambda v: (0.0, {"a": v[0], "reward_terms": {"b": v[1]}}),
        lambda v: (Reversed(*v[::-1]), {}),
        lambda v: (Terms(*v[::-1]), {}),
        lambda v: (pd.Series(v[::-1], ["b", "a"]), {}),
        lambda v: (pd.Series(v), {}),
        lambda v: (live(v), {}),
        lambda v: ([live(v[0]), v[1:]], {}),
        lambda v: (live(1.0), named(live(v))),
        lambda v: (0.0, {"vector_reward": live(v)}),
        lambda v: (0.0, {"vector_reward": named(v)}),
    ],
)
@pytest.mark.parametrize(("names", "expected"), [(["a", "b"], [4, 0]), (["b", "a"], [0, 4])])
def test_terms_are_read_by_name_however_they_come(report, names, expected):
    task = gym_task(variant(report=lambda self, vector: report(vector)), objectives=names)
    assert (totals(task) == expected).all()


def test_names_come_from_the_reward_where_nothing_else_gives_them():
    def names(report):
        env = variant(objective_names=None, report=lambda self, vector: report(vector))
        return gym_task(env).spec.objectives.names

    assert names(lambda v: (named(v), {})) == ("a", "b")
    assert names(lambda v: (0.0, {"vector_reward": v})) == ("r0", "r1")
    assert names(lambda v: (0.0, {"lives": 3, "rewards": named(v)})) == ("a", "b")
    assert names(lambda v: (Terms(*v), {})) == ("b", "a")
    with pytest.raises(mogp.InputError, match="keys vary"):
        names(lambda v: ({"time": -1} | sparse(v), {}))


def test_a_key_that_is_rare_is_told_from_one_that_is_misspelt():
    def report(self, vector):
        return 0.0, {"speed": 1} | ({"crash": -1} if self.time > 9 else {})

    env = variant(objective_names=None, report=report)
    task = gym_task(env, objectives=["speed", "crash"])
    assert (totals(task) == [4, 0]).all()
    assert "'crash'" in task.diagnose().notes[0]
    with pytest.raises(mogp.InputError, match=r"no key 'crashes'.*\['speed'\]"):
        gym_task(env, objectives=["speed", "crashes"])
    exported = mogp.ScalarReward(env(), 0.5, objectives=["speed", "crash"])
    exported.reset(seed=0)
    assert [exported.step(0)[1] for _ in range(4)] == [0.5] * 4


@pytest.mark.parametrize("terms", [{"stats": {"crash": -1}}, {"crash_cost": -1, "note": "crash"}])
def test_a_term_that_seems_to_be_reported_elsewhere_is_a_doubt(terms):
    env = variant(objective_names=None, report=lambda self, _: (0.0, {"speed": 1} | terms))
    (doubt,) = gym_task(env, objectives=["speed", "crash"]).diagnose().doubts
    assert repr(next(iter(terms))) in doubt


def test_a_rare_key_may_be_put_together_from_parts():
    def report(self, vector):
        return 0.0, {"speed": 1} | ({f"hit_{self.obstacle}": -1} if self.time > 9 else {})

    env = variant(objective_names=None, report=report, obstacle="wall")
    assert (totals(gym_task(env, objectives=["speed", "hit_wall"])) == [4, 0]).all()
    with pytest.raises(mogp.InputError, match="no key 'hit_wal'"):
        gym_task(env, objectives=["speed", "hit_wal"])


@pytest.mark.parametrize(
    "parts",
    [
        {"step": lambda self, action: (0, [1, 2], True, {})},
        {"reset": lambda self: 0},
        {"reset": lambda self, seed=None, options=None: 0},
    ],
)
@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: wrappers.TimeLimit(env, 9)])
def test_the_old_gym_api_is_named(parts, wrap):
    with pytest.raises(mogp.InputError, match="old Gym API"):
        gym_task(lambda: wrap(variant(**parts)()))


def test_a_wrapper_may_bring_an_old_environment_up_to_date():
    class Updated(gymnasium.Wrapper):
        def step(self, action):
            observation, reward, done, info = self.env.step(action)
            return observation, reward, done, False, info

    old = variant(step=lambda self, action: (0, [1, 2], True, {}))
    assert np.array_equal(play(lambda: Updated(old()), 1).totals, [[1, 2]])


@pytest.mark.parametrize("method", ["__init__", "reset", "step"])
@pytest.mark.parametrize("kind", [ValueError, TypeError, ImportError, FileNotFoundError])
def test_any_other_error_in_the_users_code_is_left_as_it_is(method, kind):
    def fail(self, *arguments, **options):
        raise kind("mine")

    with pytest.raises(kind, match="mine") as caught:
        gym_task(type("Broken", (Cue,), {method: fail}))
    assert type(caught.value) is kind
    assert from_users_code(caught.value) == (kind is FileNotFoundError)


def test_an_error_while_importing_the_users_module_is_left_as_it_is(tmp_path, monkeypatch):
    (tmp_path / "broken_module.py").write_text("import a_package_that_is_missing\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="a_package_that_is_missing"):
        gym_task("broken_module:Mine-v0")
