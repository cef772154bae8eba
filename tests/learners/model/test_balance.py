"""The `model` learner through `balance`, as a user meets it."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import mogp

QUICK = {"steps": 60, "seeds": 2, "eval_episodes": 12, "weights": "0.2,0.5,0.8", "jobs": 1}
QUICK |= {"progress": False, "learner_settings": {"planning": 0.01}}


class Dial(gym.Env):
    """One step. Output is the setting, wear is its square, and the gauge shows mere noise."""

    observation_space, action_space = Box(0, 1, (1,)), Box(0, 2, (1,))
    objective_names = ("output", "wear")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(1, np.float32), {}

    def step(self, action):
        return self.np_random.random(1, np.float32), self.rewards(action[0]), True, False, {}

    def rewards(self, setting):
        return np.array([setting + self.np_random.normal(0, 0.02), -(setting**2)])


class Unwired(Dial):
    def rewards(self, setting):
        return self.np_random.normal(size=2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("dial")


@pytest.fixture(scope="module")
def result(folder):
    return mogp.balance(Dial, out=folder, require="wear>=-0.5", maximize="output", **QUICK)


def test_the_curve_is_the_true_front_and_the_requirement_is_met(result):
    for point in result.curve:
        output, wear = point.weights
        assert point.mean["output"] == pytest.approx(min(output / (2 * wear), 2), abs=0.06)
    assert (result.learner, result.choice.weights) == ("model", (0.5, 0.5))
    assert {check.name: check.passed for check in result.choice.checks}["learned"]
    env = mogp.ScalarReward(Dial(), result)
    env.reset(seed=0)
    assert env.step(np.float32([2]))[1] == pytest.approx(0.5 * 2 - 0.5 * 4, abs=0.05)


def test_held_out_errors_tell_chance_from_what_can_be_predicted(result):
    found = {each.name: each for each in result.inspection.accuracy}
    assert found["reward: output"].error == pytest.approx(0.02, rel=0.4)
    assert found["reward: wear"].error < 0.01 * found["reward: wear"].deviation
    assert found["change in observation 0"].error == pytest.approx(12**-0.5, rel=0.2)


def test_the_page_has_the_accuracy_and_a_trajectory_for_each_weight(result, folder):
    paths = {path.weights: path for path in result.inspection.trajectories}
    assert len({path.observations for path in paths.values()}) == 1
    for point in result.curve:
        assert paths[point.weights].actions[0] == pytest.approx([point.mean["output"]], abs=0.06)
    page = (folder / "report.html").read_text()
    assert "How well does the model predict?" in page
    assert page.count('<dl class="sparklines">') == len(result.curve) + 3
    assert json.loads((folder / "results.json").read_text())["inspection"]["steps"] >= 300
    assert mogp.choose(folder).inspection == result.inspection


def test_a_broken_run_carries_on_to_the_same_numbers(result, folder):
    (folder / "jobs" / "sweep-seed-0.npz").unlink()
    assert (
        mogp.balance(Dial, out=folder, require="wear>=-0.5", maximize="output", **QUICK) == result
    )


def test_single_and_retrained_policies_find_the_same_settings():
    options = QUICK | {"seeds": 1, "weights": "0.4,0.7", "require": "wear>=-2"}
    found = mogp.balance(Dial, compare="single", retrain=True, maximize="output", **options)
    outputs = [point.mean["output"] for point in found.curves["single"]]
    assert outputs == pytest.approx([1 / 3, 7 / 6], abs=0.06)
    assert found.retraining.chosen.points[-1].mean["output"] == pytest.approx(7 / 6, abs=0.06)
    assert found.retraining.standard.points[-1].mean["output"] == pytest.approx(0.5, abs=0.06)


def test_where_there_is_nothing_to_learn_the_verdict_says_so():
    choice = mogp.balance(Unwired, **QUICK).choice
    assert choice.verdict == "unsupported"
    assert {check.name: check.passed for check in choice.checks}["learned"] is False


@pytest.mark.parametrize(("columns", "pointed"), [(2, True), (33, False)])
def test_replay_points_to_it_only_where_it_would_run(columns, pointed):
    class Wide(Dial):
        observation_space, action_space = Box(0, 1, (columns,)), Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return self.np_random.random(columns, np.float32), {}

        def step(self, action):
            return self.np_random.random(columns, np.float32), self.rewards(action), True, False, {}

    policy = mogp.train(Wide, learner="replay", steps=5)
    assert any("--learner model" in note for note in policy.notes) == pointed
