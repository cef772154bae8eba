import subprocess
import sys
from copy import deepcopy

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from mogp.core.errors import InputError
from mogp.core.policy import act_randomly
from mogp.core.streams import Phase, episode_keys
from mogp.core.task import Structure
from mogp.envs.observations import flatten_observation
from mogp.envs.task import gym_task
from mogp.gp.features import feature_map
from mogp.learners.loop import evaluate, record, train
from mogp.learners.replay.learner import ReplayLearner, ReplaySettings

STRUCTURE = {
    "state": (0, 1),
    "shared": (0, 1),
    "action_groups": (0, 0, 0),
    "action_features": ((0,),) * 3,
}


class Toy(gymnasium.Env):
    """Its parts are arguments. It ends at random, unless told never to."""

    def __init__(self, reward=(1.0, -2.0), info=None, space=None, stop=0.3, log=None, **declared):
        self.reward, self.info, self.stop = reward, info or {}, stop
        self.log = [] if log is None else log
        self.observation_space, self.action_space = (
            deepcopy(space) or spaces.Discrete(3),
            spaces.Discrete(3),
        )
        vars(self).update(declared)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), dict(self.info)

    def step(self, action):
        self.log.append(action)
        ended = self.np_random.random() < self.stop
        return self.observation_space.sample(), self.reward, ended, False, dict(self.info)


def toy(*, objectives=("a", "b"), features=None, max_steps=None, **parts):
    options = {"objectives": objectives, "features": features, "max_steps": max_steps}
    return gym_task(lambda: Toy(**parts), **options)


def play(task, count=6, first=0):
    keys = episode_keys(0, Phase.TRAIN, first, count)
    weights = np.ones((count, len(task.spec.objectives)))
    return record(task.make_envs(count, 0), act_randomly, weights, keys)


@pytest.mark.parametrize(
    "parts",
    [
        {"reward": np.array([1, -2], np.float32)},
        {"reward": [1, -2]},
        {"reward": 7.0, "info": {"b": -2, "other": "text", "a": True}},
        {"reward": np.array([7.0]), "info": {"b": -2, "a": 1}},
        {"reward": 7.0, "info": {"vector_reward": np.array([1, -2])}},
    ],
)
def test_objectives_are_read_in_the_order_of_their_names(parts):
    assert np.unique(play(toy(**parts)).rewards, axis=0).tolist() == [[1, -2]]


def test_a_term_reported_only_at_the_end_is_zero_before_it():
    class Late(gymnasium.Wrapper):
        def step(self, action):
            *step, info = self.env.step(action)
            return *step, info | ({"b": 5} if step[2] else {})

    episodes = play(gym_task(lambda: Late(Toy(0.0, {"a": 1})), objectives=["a", "b"]))
    assert episodes.rewards.sum(axis=0).tolist() == [episodes.lengths.sum(), 5 * len(episodes)]


def test_declarations_are_found_through_wrappers():
    declared = {
        "objective_names": ("gain", "cost"),
        "objective_scales": (10, -2),
        "structure": Structure(**STRUCTURE),
        "pareto_front": lambda gamma: [[gamma, 2], [3, 4]],
    }

    def make():
        return gymnasium.wrappers.TimeLimit(Toy(**declared), 7)

    task = gym_task(make)
    assert (task.spec.objectives.names, task.spec.objectives.scales) == (("gain", "cost"), (10, -2))
    assert task.known_front(0.5).tolist() == [[0.5, 2], [3, 4]]
    assert task.spec.details["max_steps"] == 7
    assert task.spec.structure == declared["structure"]
    assert toy(structure="a maze").spec.structure is None
    assert toy().known_front(0.5) is None
    doubled = gym_task(lambda: gymnasium.wrappers.TransformReward(task.make_env(), np.negative))
    assert doubled.known_front(0.5) is None


def test_unnamed_columns_are_numbered():
    assert toy(objectives=None, reward=[1, 2, 3]).spec.objectives.names == ("r0", "r1", "r2")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"action_space": spaces.Box(-1, np.inf, (2,))}, "unbounded.*--action-range"),
        ({"action_space": spaces.Discrete(10**9)}, "limit is 1,024"),
        ({"space": spaces.Box(0, 255, (8, 8, 3), np.uint8)}, "images"),
        ({"space": spaces.Dict(view=spaces.Box(0, 1, (3, 84, 84)))}, "images"),
        ({"space": spaces.Box(0, 1, (10**5,))}, "features="),
        ({"space": spaces.Text(5)}, "no fixed columns"),
        ({"reward": [1, np.nan]}, "NaN or infinite reward for 'b'"),
        ({"reward": [1, 2, 3]}, "one number for each"),
        ({"reward": 1.0, "info": {"a": 1, "b": "high"}}, "one number for each"),
        ({"reward": 1.0, "info": {"a": 1, "B": 2}}, "no key 'b'"),
        ({"reward": 1.0, "info": {"x": 1}, "objectives": None}, r"it has \['x'\]"),
        ({"reward_space": spaces.Box(0, 1, (3,))}, "3 columns"),
        ({"objectives": ["a", "a"]}, "distinct"),
        ({"objectives": ["a"]}, "at least two"),
        ({"info": {"action_mask": [0, 0, 0]}}, "allowed no action"),
        ({"info": {"action_mask": [1]}}, "should hold 3"),
        ({"features": lambda seen: [np.nan]}, "observation that is NaN"),
        ({"features": lambda seen: "left"}, "must return numbers"),
        ({"structure": Structure(**STRUCTURE | {"state": (0, 2)})}, "columns beyond"),
        ({"max_steps": 0}, "max_steps"),
    ],
)
def test_what_cannot_be_learned_is_refused_with_the_reason(parts, message):
    with pytest.raises(InputError, match=message):
        play(toy(**parts))


def test_bad_sources_are_refused(monkeypatch):
    shared = Toy()
    for source, message in [
        (shared, "function that makes one"),
        (lambda: shared, "new environment each time"),
        (lambda: 3, "must return one gymnasium.Env"),
        ("no_such_module:Thing-v0", "cannot import"),
    ]:
        with pytest.raises(InputError, match=message):
            play(gym_task(source))
    monkeypatch.setitem(sys.modules, "mo_gymnasium", None)
    with pytest.raises(InputError, match=r"pip install .*\[mo\]"):
        gym_task("unheard-of-v0")


@pytest.mark.parametrize(
    "parts", [{"info": {"action_mask": np.int8([1, 0, 1])}}, {"action_masks": lambda: [1, 0, 1]}]
)
def test_masks_and_the_first_action_number_are_honoured(parts):
    log = []
    play(toy(log=log, action_space=spaces.Discrete(3, start=-1), **parts), 20)
    assert set(log) == {-1, 1}


def test_an_endless_episode_is_truncated_not_terminated():
    episodes = play(toy(stop=0, max_steps=4))
    assert set(episodes.lengths) == {4}
    assert not episodes.terminated.any()


def test_an_episode_depends_on_its_own_seed_alone():
    together, alone = play(toy(), 6), play(toy(), 1, first=5)
    assert len(set(together.lengths)) > 1
    assert np.array_equal(together.observations[-alone.lengths[0] :], alone.observations)
    assert np.array_equal(together.final_observations[-1], alone.final_observations[0])


@pytest.mark.parametrize("steps", [1, 7, 101])
def test_every_step_is_counted(steps):
    log = []
    task = toy(log=log)
    log.clear()  # of the probe's steps
    learner = ReplayLearner(task.spec, ReplaySettings())
    train(task, learner, seed=0, steps=steps)
    assert len(log) == learner.steps == steps
    outcomes = evaluate(task, learner.act, np.eye(2), seed=0, episodes=5, gamma=1)
    assert len(log) - steps == outcomes.totals[..., 0].sum()


def test_a_task_runs_in_a_process_that_registered_nothing(monkeypatch):
    class Local(gymnasium.Env):
        observation_space = action_space = spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 1, [3, 4], True, False, {}

    spec = gymnasium.envs.registration.EnvSpec("Local-v0", Local, disable_env_checker=True)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    tasks = [gym_task("Local-v0"), gym_task(lambda: gymnasium.make("Local-v0"))]
    script = """import gymnasium, numpy, pickle, sys
for task in pickle.load(sys.stdin.buffer):
    gymnasium.registry.pop("Local-v0", None)
    envs = task.make_envs(1, 0)
    envs.reset(seed=[0])
    print(envs.step(numpy.zeros(1, int))[1].tolist())"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=cloudpickle.dumps(tasks)
    )
    assert printed.decode().splitlines() == ["[[3.0, 4.0]]"] * 2


def test_nested_observations_flatten_as_the_spec_describes():
    pair = spaces.Tuple([spaces.MultiBinary(2), spaces.Box(-np.inf, 5, (1,))])
    space = spaces.Dict([("z", spaces.Discrete(4, start=7)), ("a", pair)])
    assert [(entry.kind, entry.low, entry.high) for entry in toy(space=space).spec.observation] == [
        ("category", 0, 1),
        ("category", 0, 1),
        ("real", None, 5),
        ("category", 7, 10),
    ]
    assert flatten_observation({"z": 8, "a": ([1, 0], np.array([2.5]))}).tolist() == [1, 0, 2.5, 8]


def test_features_can_express_any_function_of_a_small_grid():
    features = feature_map(toy(space=spaces.Box(-2, 5, (2,), int)).spec)
    grid = np.mgrid[-2:6, -2:6].reshape(2, -1).T.astype(np.float32)
    assert features(grid).shape == (64, features.size)
    assert np.linalg.matrix_rank(features(grid)) == 64


def test_features_of_quantities_fit_a_curve_between_samples():
    features = feature_map(toy(space=spaces.Box(0, 1000, (1,))).spec)
    seen, unseen = np.linspace(0, 1000, 30)[:, None], np.linspace(10, 990, 23)[:, None]
    fit = np.linalg.lstsq(features(seen), np.sin(seen / 100), rcond=1e-6)[0]
    assert features(unseen) @ fit == pytest.approx(np.sin(unseen / 100), abs=0.01)


def test_features_stay_bounded_for_any_space():
    parts = [spaces.Discrete(10**6), spaces.MultiDiscrete([3] * 300), spaces.Box(-np.inf, np.inf)]
    task = toy(space=spaces.Tuple([*parts, spaces.Box(0, np.inf, (2,))]))
    features = feature_map(task.spec)
    assert features.size < 1100
    assert np.linalg.norm(features(1e6 * play(task).observations), axis=1).max() <= 1 + 1e-9


def test_a_users_features_replace_any_observation_and_are_used_as_given():
    task = toy(space=spaces.Text(5), features=lambda text: [len(text), 0.5])
    seen = play(task).observations
    assert set(seen[:, 0]) <= {1, 2, 3, 4, 5}
    assert np.array_equal(feature_map(task.spec)(seen)[:, 1:], seen)


def test_a_mask_inside_the_observation_is_honoured():
    mask = spaces.Box(np.array([0, 1, 0]), np.array([0, 1, 0]), dtype=np.int8)
    episodes = play(toy(space=spaces.Dict(place=spaces.Discrete(3), action_mask=mask)))
    assert set(episodes.actions) == {1}


def test_names_in_another_order_than_the_rewards_columns_are_refused():
    assert play(toy(info={"a": 1, "b": -2})).rewards[0].tolist() == [1, -2]
    with pytest.raises(InputError, match="in the reward's order"):
        play(toy(info={"a": -2, "b": 1}))
