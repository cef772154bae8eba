"""`balance` with a user's own trainer or policies, on a task whose answer is known."""

import json
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import mogp
from mogp.commands.balance.trainer.jobs import MakeEnv
from mogp.envs.task import gym_task
from mogp.envs.wrappers.weight_space import WeightSpace
from tests.envs.cue import variant

START = {"speed": 2, "energy": -0.5, "wear": -0.1}
GOAL = {"start": START, "require": "energy<=4", "maximize": "speed", "progress": False, "jobs": 1}


class Motor(gymnasium.Env):
    """Speed is the throttle times the grip, and energy is the throttle's square.

    The best throttle is grip x w_speed / (2 |w_energy|). With a mean energy of at most 4, that
    gives a mean speed of at most 2 sqrt(E[grip^2]), or 2.003. Wear is chance alone.
    """

    observation_space, action_space = spaces.Box(0, 2, (1,)), spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, api_key=None):
        self.api_key = api_key

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.grip = self.np_random.uniform(0.9, 1.1, 1).astype("f")
        return self.grip, {}

    def step(self, action):
        terms = {"speed": action[0] * self.grip[0], "energy": action[0] ** 2}
        return self.grip, 0.0, True, False, terms | {"wear": self.np_random.random()}


def best_policy(observation, boldness=1.0):
    grip, energy_position, _ = observation
    return [boldness * grip / (0.5 * 10**energy_position)]


def fit(make_env, seed, boldness_if_fixed=1.0):
    env = make_env()
    is_fixed = env.reset(seed=0)[0][1] == env.reset(seed=1)[0][1]
    boldness = (1 + seed / 200) * (boldness_if_fixed if is_fixed else 1)
    return lambda observation: best_policy(observation, boldness) if env else None  # holds `env`


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trainer")

    class Counted:  # a callable object, so that its count is no part of the run's identity
        calls = 0

        def __call__(self, make_env, seed):
            type(self).calls += 1
            return fit(make_env, seed)

    options = GOAL | {"trainer": Counted(), "out": folder, "env_options": {"api_key": "hush-1"}}
    return mogp.balance(Motor, seeds=3, **options), folder, options


def test_the_answer_is_near_the_optimum_in_the_users_units(run):
    result, folder, _ = run
    weights, best = result.choice.rewards, result.trainer.best
    assert result.choice.verdict == "supported"
    assert (weights["speed"], np.sign(weights["wear"])) == (2, -1)
    assert -0.55 < weights["energy"] < -0.501  # at which the bound is reached
    assert result.choice.point.mean["speed"] > 1.85
    assert result.trainer.policies[best].meets
    assert f"policies/seed-{best}.npz at the weights speed=2, energy=-0.5" in repr(result)
    policy = mogp.load_policy(folder / result.policies[best], allow_pickle=True)
    assert policy.model([1, 0, 0]) == result.policy.model([1, 0, 0])
    (point,) = mogp.evaluate(Motor, policy, weights=weights, episodes=500, seed=9).points
    assert 3.2 < point.mean["energy"] <= 4


def test_the_page_does_not_say_that_the_weights_carry_over_and_holds_no_key(run):
    _, folder, _ = run
    page = (folder / "report.html").read_text()
    assert "--retrain checks that" in page
    assert "--start speed=2,energy=-0.5" in page
    assert not [path for path in folder.rglob("*.*") if b"hush-1" in path.read_bytes()]


def test_the_weights_are_exported_in_the_users_units_with_a_warning(run):
    with pytest.warns(UserWarning, match="not shown to carry over"):
        env = mogp.ScalarReward(Motor(), run[0])
    assert env.weights.tolist() == list(run[0].choice.rewards.values())


def test_another_requirement_chooses_from_the_stored_run(run):
    result, folder, _ = run
    assert mogp.choose(folder).choice == result.choice
    other = mogp.choose(folder, require="energy<=2", maximize="speed")
    assert other.choice.rewards["energy"] < -0.7
    assert other.trainer.policies[0].point.weights == other.choice.weights


@pytest.mark.parametrize(("reckless", "trainings"), [(0, 1), (1, 2), (9, 3)])
def test_by_default_it_trains_again_only_while_no_policy_will_do(reckless, trainings):
    seeds = []

    def sometimes_reckless(make_env, seed):
        seeds.append(seed)
        return partial(best_policy, boldness=100 if seed < reckless else 1)

    result = mogp.balance(
        Motor, trainer=sometimes_reckless, weights="energy=-0.6;energy=-1", **GOAL
    )
    assert seeds == list(range(trainings))
    assert (result.choice.verdict == "unsupported") == (reckless > 2)


def test_more_seeds_and_other_tests_repeat_no_training(run):
    _, folder, options = run
    before = options["trainer"].calls
    result = mogp.balance(
        Motor, seeds=4, eval_episodes=20, weights="energy=-1;energy=-2", **options
    )
    assert options["trainer"].calls == before + 1
    assert len(result.curve) == 2
    assert json.loads((folder / "results.json").read_text())["settings"]["seeds"] == 4
    with pytest.raises(mogp.InputError, match="different run"):
        mogp.balance(Motor, **options | {"ranges": "energy=-0.1:-1"})


@pytest.mark.parametrize(("boldness", "holds"), [(1, True), (2, False), (0.3, False)])
def test_retraining_tells_whether_the_weights_carry_over(boldness, holds):
    def trainer(make_env, seed):
        return fit(make_env, seed, boldness_if_fixed=boldness)

    options = {
        "weights": "energy=-0.7;energy=-2",
        "seeds": 3,
        "retrain": True,
    }
    result = mogp.balance(Motor, trainer=trainer, **options, **GOAL)
    assert result.trainer.carry_over.holds is holds
    assert ("The weights carry over" in str(result)) is holds


def test_the_answer_is_the_best_policy_at_its_own_weights():
    timid, bold = (partial(best_policy, boldness=each) for each in (0.3, 1))
    result = mogp.balance(
        Motor, policy=[timid, bold, timid], weights="energy=-0.3;energy=-0.7", **GOAL
    )
    assert (result.choice.verdict, result.choice.rewards["energy"]) == ("supported", -0.7)
    assert result.policy.model is bold
    assert "Use policy[1] at" in repr(result)
    assert result.choice.point.mean["speed"] == pytest.approx(1 / 0.7, rel=0.05)


def test_a_policy_that_ignores_its_weights_is_not_supported():
    result = mogp.balance(
        Motor, policy=lambda seen: [1.5 * seen[0]], weights="energy=-1;energy=-2", **GOAL
    )
    assert result.choice.verdict != "supported"
    assert "trade-off found" in [check.name for check in result.choice.checks if not check.passed]


def test_a_given_policy_that_has_changed_is_tested_again(tmp_path):
    boldness = np.ones(1)

    class Model:
        def predict(self, observations):
            return np.array([best_policy(each, boldness[0]) for each in observations])

    options = GOAL | {"policy": [Model()], "out": tmp_path, "weights": "energy=-0.7;energy=-2"}
    assert mogp.balance(Motor, **options).choice.rewards["energy"] == -0.7
    boldness[0] = 2
    assert mogp.balance(Motor, **options).choice.rewards["energy"] == -2


def test_a_trainers_environment_has_the_mask_and_time_limit_of_the_tests():
    masked = variant(length=99, info=lambda self: {"action_mask": np.arange(3) != self.cue})
    task = gym_task(masked, max_steps=2)
    env = MakeEnv(task, WeightSpace(terms=("a", "b")))()
    observation, _ = env.reset(seed=0)
    for is_last in (False, True):
        assert env.get_wrapper_attr("action_masks")().tolist() == (observation[:3] == 0).tolist()
        observation, _, _, truncated, _ = env.step(0)
        assert truncated is is_last


def test_without_a_start_the_sweep_is_the_usual_one():
    def policy(observation, weights):
        return observation * weights[0] / (2 * max(weights[1], 0.01))

    class Signed(Motor):
        def step(self, action):
            seen, _, *flags, terms = super().step(action)
            return seen, [terms["speed"], -terms["energy"]], *flags, {}

    result = mogp.balance(Signed, policy=policy, require="r1>=-1.5", progress=False)
    assert result.choice.weights == (0.7, 0.3)  # an energy of 1.36; at 0.8 it is 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trainer": fit, "policy": best_policy}, "not both"),
        ({"trainer": fit, "steps": 100}, "mogp's own learners"),
        ({"trainer": lambda weights: 0}, "make_env and a seed"),
        ({"trainer": lambda make_env, seed: None}, "a policy is"),
        ({"policy": best_policy, "retrain": True}, "needs --trainer"),
        ({"policy": []}, "at least one"),
        ({}, "--start is for"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(mogp.InputError, match=message):
        mogp.balance(Motor, **options, **GOAL)
