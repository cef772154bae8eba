"""Whole runs on small tasks whose right answers are plain."""

import json
import shlex
import shutil

import gymnasium
import numpy as np
import pytest

import mogp
from tests.release.questions import FIXTURES
from tests.release.test_stored import assert_holds

QUICK = {"steps": 160, "eval_episodes": 10, "seeds": 2, "jobs": 1, "progress": False}


def doors(prizes, names=("a", "b"), noise=0.0):
    class Doors(gymnasium.Env):
        observation_space = gymnasium.spaces.Discrete(1)
        action_space = gymnasium.spaces.Discrete(len(prizes))
        objective_names = names

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return 0, np.array(prizes[action], float), True, False, {}

    class NoisyDoors(Doors):
        def step(self, action):
            observation, prize, *rest = super().step(action)
            return observation, self.np_random.normal(prize, noise), *rest

    return NoisyDoors if noise else Doors


def test_the_best_constant_action_of_a_one_step_task_is_supported():
    result = mogp.balance(doors([(1, 0), (0.8, 0.8), (0, 1)], noise=0.02), **QUICK)
    assert result.choice.verdict == "supported"
    # The middle door is best from a weight of 0.2 to one of 0.8.
    assert result.choice.range.low[0] == pytest.approx(0.2, abs=0.03)
    assert result.choice.range.high[0] == pytest.approx(0.8, abs=0.03)
    assert [stage.steps for stage in result.stages] == [40, 80, 160]


def test_noise_has_no_winner():
    result = mogp.balance(doors([(0, 0)] * 3, noise=1), maximize="a", **QUICK)
    assert result.choice.verdict == "unsupported"
    assert str(result).startswith("Unsupported")
    assert repr(result).startswith("<Balance: Unsupported")
    assert all(check.detail in str(result) for check in result.choice.checks if not check.passed)


def test_the_edge_does_not_move_with_the_grid_and_the_choice_keeps_its_margin():
    # Success pays from a weight of 0.43, where 0.43 x 1 = 0.57 x 0.754.
    task, lows = doors([(0, 0), (1, -0.754)], ("success", "cost")), []
    for weights in ("0.1,0.3,...,0.9", "0.05,0.1,...,0.95", "0.6,0.8"):
        choice = mogp.balance(task, weights=weights, **QUICK).choice
        low, chosen = choice.range.low, choice.weights
        assert chosen[0] / chosen[1] >= 1.5 * low[0] / low[1]
        assert choice.verdict == "supported"
        lows.append(low[0])
    assert lows[0] == lows[1] == lows[2] == pytest.approx(0.44, abs=0.015)


def test_the_units_of_success_do_not_move_the_choice():
    shares = [(0, 0), (0.7, -0.2), (0.9, -0.4), (0.99, -0.6), (1, -0.67)]
    tasks = [doors(unit * np.array(shares), ("success", "cost")) for unit in (0.01, 1, 100)]
    assert len({mogp.balance(task, **QUICK).choice.weights for task in tasks}) == 1


def test_the_corners_are_tried_before_giving_up_and_the_goal_keeps_some_weight():
    choice = mogp.balance(
        doors([(0.5, 0), (1, -0.02)]), require="b>=-0.01", maximize="a", **QUICK
    ).choice
    assert choice.point.mean == {"a": 0.5, "b": 0}
    assert 0 < choice.weights[0] < 0.04


def test_the_gaps_are_tried_before_giving_up():
    task = doors([(0, 1), (0.56, 0.56), (1, 0)])
    result = mogp.balance(task, weights=[0.2, 0.7], require="a>=0.5,b>=0.5", **QUICK)
    assert result.choice.point.mean == pytest.approx({"a": 0.56, "b": 0.56})


def test_many_objectives_get_compromises_too():
    task = doors([*np.eye(16), np.full(16, 0.7)], tuple("abcdefghijklmnop"))
    choice = mogp.balance(task, **QUICK | {"eval_episodes": 1, "steps": 320}).choice
    assert list(choice.point.mean.values()) == pytest.approx([0.7] * 16)


def test_a_thin_tail_is_refused_before_training(tmp_path):
    with pytest.raises(mogp.InputError, match="needs at least 299"):
        mogp.balance(doors([(0, 0)] * 2), require="share(a<0)<=1%", out=tmp_path / "run", **QUICK)
    assert not (tmp_path / "run").exists()


def test_an_untrained_run_gives_the_command_for_more_training():
    options = QUICK | {"steps": None, "episodes": 4, "learner": "paper", "maximize": "success"}
    choice = mogp.balance("CamRestaurants", **options).choice
    assert choice.verdict != "supported"
    words = shlex.split(choice.remedy)
    assert words[:3] == ["mogp", "balance", "CamRestaurants"]
    assert words[words.index("--maximize") + 1] == "success"
    assert choice.remedy != mogp.balance("CamRestaurants", **options).command


def test_a_run_of_format_2_opens_whole(tmp_path):
    out = shutil.copytree(FIXTURES / "run-2", tmp_path / "run")
    stored = json.loads((out / "results.json").read_text())
    assert_holds(mogp.choose(out).model_dump(mode="json"), stored)
    assert None not in [check.passed for check in mogp.choose(out, rule="knee").choice.checks]


@pytest.mark.parametrize("options", [{}, {"rule": "knee"}])
def test_an_old_folder_marks_the_checks_that_it_cannot_make(tmp_path, options):
    old = shutil.copytree(FIXTURES / "run-1", tmp_path / "run")
    choice = mogp.choose(old, **options).choice
    passed = {check.name: check.passed for check in choice.checks}
    assert (passed["learned"], passed["settled"], passed["episodes differ"]) == (None, None, True)
    assert choice.verdict == "uncertain"
