"""The end of the run with bounds checks on: what the files before it in `BOUNDED` leave out."""

import importlib
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mogp
from mogp.core.compiled import jit, jit_helper
from tests.learners.test_contract import Fork, train

pytestmark = pytest.mark.skipif(
    os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="needs NUMBA_BOUNDSCHECK=1"
)


@jit_helper
def _read(array, at):
    return array[at]


@jit
def _overrun(array):
    return _read(array, len(array))


def test_a_deliberate_overrun_raises():
    with pytest.raises(IndexError):
        _overrun(np.zeros(4)[:3])


@pytest.mark.parametrize("learner", ["paper", "model"])
def test_the_other_learners(learner):
    policy = train(learner, Fork, steps=67)
    assert np.isfinite(policy.values([0, 1], 0.5)).all()


def test_a_live_dialogue():
    manager = mogp.DialogueManager("CamRestaurants", mogp.train("CamRestaurants", episodes=30))
    assert manager.respond("inform(area=north)", 0.7).act


def test_a_table():
    arms = np.arange(200) % 2
    table = pd.DataFrame({"x": np.linspace(0, 1, 200), "arm": arms, "a": arms, "b": 1 - arms})
    assert mogp.offline(table, action="arm", objectives=["a", "b"]).curves


def test_every_compiled_function_has_run():
    root, functions = Path(mogp.__file__).parent, {}
    for path in root.rglob("*.py"):
        if "\n@jit" in path.read_text(encoding="utf-8"):
            name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
            for key, value in vars(importlib.import_module(name)).items():
                if hasattr(value, "signatures") and value.__module__ == name:
                    functions[f"{name}.{key}"] = value
    assert len(functions) > 20
    assert [name for name, function in functions.items() if not function.signatures] == []
