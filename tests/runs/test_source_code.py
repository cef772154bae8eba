"""Edits that change a task are noticed, and others are not."""

import importlib
import linecache
import sys
from functools import partial

import gymnasium
import pytest

import mogp
from mogp.runs.source_code import code_digests
from mogp.tasks import resolve_task

FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": "TAX = 0.2\nUNUSED = 1\ndef price(count):\n    return count * (1 + TAX)\n",
    "shop/stock.py": "SHELF = 4\n",
    "shop/late.py": "FEE = 7\n",
    "shop/starred.py": "RENT = 9\n",
    "shop/base.py": """
import gymnasium
from . import stock

class Base(gymnasium.Env):
    objective_names = ("sales", "cost")
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.left = stock.SHELF
        return 0, {}
""",
    "shop/env.py": """
import functools, time
import gymnasium
import numpy as np
from shop.base import Base
from .prices import price
from .starred import *

SETTINGS = {"waste": 0.5}
SETTINGS["wage"] = 11
STARTED, CALLS = time.time(), []

@functools.cache
def demand(action):
    return action + 13

class Shop(Base):
    "A shop."
    margin = 17

    def __init__(self, sizes=()):
        self.age = time.time() - STARTED

    def step(self, action):
        from shop.late import FEE
        CALLS.append(action)  # for debugging
        self.left -= 1
        result = price(demand(action)) * self.margin, -SETTINGS["waste"] - FEE - RENT
        return 0, np.array(result), not self.left, False, {}

class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 19 * reward

def make():
    return gymnasium.wrappers.TransformReward(Doubled(Shop()), lambda reward: reward + 23)

def features(observation):
    return [observation, 29]

def plot():
    return "a figure"

gymnasium.register("Shop-v0", "shop.env:make", kwargs={})
gymnasium.register("Plain-v0", Shop, kwargs={"sizes": [31, 2]})
result = dict(seeds=37, factory=lambda: Doubled(Shop([41])))
""",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write the package with one edit, and import it as a new process would."""

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
            del sys.modules[name]
        for name in ("Shop-v0", "Plain-v0"):
            gymnasium.registry.pop(name, None)

    def load(old="", new=""):
        assert old in "".join(FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        forget()
        linecache.clearcache()
        return importlib.import_module("shop.env")

    (tmp_path / "shop").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield load
    forget()


def edited(load, task, old, new):
    before, after = (code_digests(task(load(*edit))) for edit in ((), (old, new)))
    return {name for name in before | after if before.get(name) != after.get(name)}


def by_id(module):
    return resolve_task("Shop-v0", features=module.features)


def by_lambda(module):
    return resolve_task(module.result["factory"])


@pytest.mark.parametrize(
    ("task", "old", "new", "name"),
    [
        (by_id, "self.left -= 1", "self.left -= 2", "Shop"),
        (by_id, "margin = 17", "margin = 1", "Shop"),
        (by_id, "return 0, {}", "return 1, {}", "Base"),
        (by_id, "0.5", "0.6", "SETTINGS"),
        (by_id, "= 11", "= 1", "SETTINGS"),
        (by_id, "+ 13", "+ 1", "demand"),
        (by_id, "TAX = 0.2", "TAX = 0.3", "TAX"),
        (by_id, "SHELF = 4", "SHELF = 5", "SHELF"),
        (by_id, "FEE = 7", "FEE = 1", "FEE"),
        (by_id, "RENT = 9", "RENT = 1", "RENT"),
        (by_id, "19 *", "1 *", "Doubled"),
        (by_id, "+ 23", "+ 1", "make"),
        (by_id, "29]", "1]", "features"),
        (by_lambda, "[41]", "[1]", "<lambda>"),
        (by_lambda, "19 *", "1 *", "Doubled"),
        (lambda module: resolve_task("Plain-v0"), "[31,", "[1,", "arguments"),
    ],
)
def test_an_edit_is_noticed_and_named(load, task, old, new, name):
    assert edited(load, task, old, new) == {name}


@pytest.mark.parametrize("task", [by_id, by_lambda])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# for debugging", "\n\n"),
        ('"A shop."', '"The shop."'),
        ("a figure", "a table"),
        ("seeds=37", "seeds=1"),
        ("UNUSED = 1", "UNUSED = 2"),
        ("import functools, time", "import os\n\n\nimport functools, time"),
    ],
)
def test_other_edits_are_not(load, task, old, new):
    assert edited(load, task, old, new) == set()


def test_a_dialogue_has_code_only_in_an_objective_of_ones_own():
    def task(cost):
        calls = []

        def measure(transcript):
            calls.append(transcript.success)
            return cost * len(transcript.turns)

        return resolve_task("TV", objectives=["success", mogp.Objective("cost", measure)]), calls

    assert code_digests(resolve_task("TV")) == {}
    first, calls = task(1)
    calls.append(True)
    assert code_digests(first) == code_digests(task(1)[0]) != code_digests(task(2)[0])


@pytest.mark.parametrize("keeps_source", [True, False], ids=["notebook", "prompt"])
def test_code_without_a_file(keeps_source, monkeypatch):
    def digests(cost, body, size=1):
        namespace = {"__name__": "notebook"}
        cells = [f"COST = {cost}", f"class Maze:\n  size = {size}\n  def step(self): return {body}"]
        for number, cell in enumerate(cells):
            name = f"<cell {number} of {id(namespace)}>"
            if keeps_source:
                monkeypatch.setitem(linecache.cache, name, (0, None, cell.splitlines(True), name))
            exec(compile(cell, name, "exec"), namespace)
        return code_digests(partial(namespace["Maze"]))

    first = digests(1, "COST")
    assert first == digests(1, "COST")
    assert first not in (digests(2, "COST"), digests(1, "-COST"), digests(1, "COST", size=2))


def test_a_digest_is_the_same_in_every_release_and_version_of_python(load):
    assert code_digests(load().Doubled)["Doubled"] == "58c11e72314e"
