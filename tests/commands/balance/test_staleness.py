"""A stored answer is today's answer, or is refused."""

import json
import os
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import mogp
from mogp.commands.balance.plan import Budget, Plan
from mogp.commands.balance.recording import Recording, find_change
from mogp.core.policy import random_actor
from mogp.tasks import resolve_task

QUICK = {"steps": 160, "eval_episodes": 10, "seeds": 2, "jobs": 1, "progress": False}
QUICK |= {"weights": [0.2, 0.5, 0.8]}
PRICES = [[0, 0], [6, -2], [8, -9]]


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("mogp.commands.publishing.write_report", lambda result, folder: None)


class Shop(gymnasium.Env):
    """Its prices come from a variable, which no digest of code or files covers."""

    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(3)
    objective_names = ("gain", "cost")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return int(os.environ.get("SHOP_SIGN", "0")), {}

    def prices(self):
        return json.loads(os.environ["SHOP_PRICES"])

    def noise(self):
        return self.np_random.normal(0, 0.1, 2)

    def step(self, action):
        return 0, self.prices()[action] + self.noise(), True, False, {}


class ShopWithFile(Shop):
    def prices(self):
        return json.loads(Path("prices.json").read_text())


class Corridor(Shop):
    """Only a policy that has learned gets to the prize: each cell has one way on, of three."""

    observation_space = gymnasium.spaces.Discrete(13)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return 0, {}

    def step(self, action):
        self.cell += action == 1
        prize = float(os.environ["PRIZE"]) * (self.cell == 12)
        ended = action != 1 or self.cell == 12
        return self.cell, np.array([prize + (action == 1), -0.01]), bool(ended), False, {}


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("SHOP_PRICES", "[[0, 0], [6, -2.01], [8, -9]]", r"total of cost was -\d\.\d+ and is now"),
        ("SHOP_SIGN", "1", "other observations"),
    ],
)
def test_a_task_that_behaves_differently_is_refused(tmp_path, monkeypatch, name, value, cause):
    monkeypatch.setenv("SHOP_PRICES", json.dumps(PRICES))
    first = mogp.balance(Shop, out=tmp_path, **QUICK)
    with monkeypatch.context() as changed:
        changed.setenv(name, value)
        with pytest.raises(mogp.InputError, match=f"{cause}.*--force"):
            mogp.balance(Shop, out=tmp_path, **QUICK)
        for sweep in tmp_path.glob("jobs/sweep-*"):  # as if it had been interrupted
            sweep.unlink()
        with pytest.raises(mogp.InputError, match=cause):
            mogp.balance(Shop, out=tmp_path, **QUICK)
    assert mogp.balance(Shop, out=tmp_path, **QUICK) == first


def recorded(env, actor=None, seeds=3):
    plan = Plan.of(resolve_task(env), Budget(steps=10, eval_episodes=10, seeds=seeds))
    actor = actor or random_actor(plan.task.spec)
    return [(each, Recording.of(each, actor, plan.grid)) for each in plan.replicates]


def test_a_change_that_only_the_policy_reaches_is_found(monkeypatch):
    monkeypatch.setenv("PRIZE", "10")
    by_chance = recorded(Corridor, seeds=1)
    by_policy = recorded(Corridor, lambda seen, *_: np.ones(len(seen), int), seeds=1)
    monkeypatch.setenv("PRIZE", "1")
    assert find_change(by_chance) is None
    assert "gain was 22 and is now 13" in find_change(by_policy)


def test_a_task_that_no_seed_repeats_is_compared_statistically(monkeypatch):
    draws = iter(np.random.default_rng(0).normal(0, 1, (50_000, 2)))  # out of any seed's reach
    monkeypatch.setattr(Shop, "noise", lambda self: next(draws))
    monkeypatch.setenv("SHOP_PRICES", json.dumps(PRICES))
    recordings = recorded(Shop)
    assert [find_change(recordings) for _ in range(10)] == [None] * 10
    # A shift of one deviation; and a swap, which leaves the mean of random actions as it was.
    for prices in ([[0, -1], [6, -3], [8, -10]], [[0, 0], [6, -9], [8, -2]]):
        monkeypatch.setenv("SHOP_PRICES", json.dumps(prices))
        assert "total of cost" in find_change(recordings)


def test_choose_does_not_support_a_run_whose_data_has_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("prices.json").write_text(json.dumps(PRICES))
    result = mogp.balance(ShopWithFile, out="run", **QUICK)
    assert mogp.choose("run").choice.verdict == result.choice.verdict == "supported"
    Path("prices.json").write_text("[[0, 0], [6, -20], [8, -90]]")
    monkeypatch.chdir("run")
    for options in ({}, {"rule": "knee"}, {"maximize": "gain"}):
        stale = mogp.choose(".", **options)
        assert (stale.choice.verdict, stale.curve) == ("unsupported", result.curve)
        assert "prices.json, which has changed" in str(stale)
    assert mogp.choose(shutil.copytree(".", tmp_path / "elsewhere" / "run")) == result


def test_the_folder_is_where_it_was_named_and_no_input_is_replaced(tmp_path, monkeypatch):
    class Wanderer(Shop):
        def __init__(self):
            os.chdir(tmp_path / "away")

    (tmp_path / "away").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOP_PRICES", json.dumps(PRICES))
    mogp.balance(Wanderer, out="run", **QUICK)
    assert (tmp_path / "run" / "results.json").exists()

    (table := tmp_path / "curves.csv").write_text("name,area\na,north\nb,south\n")
    with pytest.raises(mogp.InputError, match=r"curves\.csv"):
        mogp.balance(table, out=tmp_path, constraints=["area"], force=True, **QUICK)
    assert table.read_text().startswith("name,area")


def test_episodes_that_mogp_cut_off_leave_the_verdict_in_doubt(monkeypatch):
    monkeypatch.setenv("SHOP_PRICES", json.dumps(PRICES))
    monkeypatch.setattr("mogp.learners.loop.capped_in", lambda envs: 1)
    result = mogp.balance(Shop, **QUICK)
    assert result.choice.verdict == "uncertain"
    assert "totals are incomplete" in str(result)
