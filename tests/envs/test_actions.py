import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers

import mogp
from mogp.core.policy import constant_actors
from mogp.envs.task import gym_task
from tests.envs.cue import Cue, play, totals, variant


def logging(space, taken, **parts):
    def __init__(self):
        Cue.__init__(self)
        self.action_space = space

    def pay(self, action):
        assert space.contains(action)
        taken.append(tuple(np.ravel(action).tolist()))
        return np.array([np.sum(action), -np.sum(action)], float)

    return variant(__init__=__init__, pay=pay, **parts)


@pytest.mark.parametrize(
    ("space", "mask", "legal"),
    [
        (spaces.MultiDiscrete([2, 2]), [True, False, True, True], {(0, 0), (0, 1)}),
        (spaces.MultiDiscrete([2, 3], start=[5, -1]), ([0, 1], [1, 0, 1]), {(6, -1), (6, 1)}),
        (spaces.MultiDiscrete([2, 3]), np.eye(2, 3), {(0, 0), (1, 1)}),
        (spaces.MultiBinary(3), np.int8([0, 1, 2]), {(0, 1, 0), (0, 1, 1)}),
        (spaces.MultiBinary(3), np.array([False, False, True]), {(0, 0, 0), (0, 0, 1)}),
        (spaces.MultiBinary(2), [0, 1, 1, 1], {(1, 0), (1, 1)}),
        (spaces.Box(1, 3, (1,), int), torch.tensor([0, 1, 1]), {(2,), (3,)}),
    ],
)
def test_array_actions_keep_to_their_masks_in_training_and_afterwards(space, mask, legal, tmp_path):
    taken = []
    env = logging(space, taken, action_masks=lambda self: mask)
    mogp.train(env, episodes=24, gamma=0).save(tmp_path / "policy.npz")
    assert set(taken) == legal
    policy = mogp.load_policy(tmp_path / "policy.npz")
    for weight, best in ((0.9, max), (0.1, min)):
        action = policy.action(0, weight, mask=mask)
        assert space.contains(action)
        assert tuple(action) == best(legal, key=sum)
    with pytest.raises(mogp.InputError, match="mask="):
        policy.action(0, 0.9)


def test_box_actions_arrive_in_the_shape_type_and_bounds_of_their_space():
    taken, space = [], spaces.Box(np.float32([[0.1], [-2]]), np.float32([[0.3], [4]]))
    task = gym_task(logging(space, taken))
    assert play(task.factory).actions.shape == (80, 2)
    assert totals(task, lambda seen, *_: np.full((len(seen), 2), 9.0))[0, 0] == pytest.approx(17.2)
    sums = {
        name: totals(task, act, 1)[0, 0] / 4 for name, act in constant_actors(task.spec).items()
    }
    assert len(sums) == 10
    assert [sums["0.1,0"], sums["0.2,1"]] == pytest.approx([0.1, 1.2])
    with pytest.raises(mogp.InputError, match="--learner model"):
        mogp.train(task.factory, learner="replay")


class Strict(Cue):
    """The cue is the one action that is not allowed."""

    def allowed(self):
        return np.int8(np.arange(3) != self.cue)

    def pay(self, action):
        assert action != self.cue
        return np.array([action, -action], float)


class InInfo(Strict):
    def info(self):
        return {"action_mask": self.allowed()}


class Plural(Strict):
    def info(self):
        return {"action_masks": self.allowed()}


class ByMethod(Strict):
    action_masks = Strict.allowed


class ByProperty(Strict):
    action_masks = property(Strict.allowed)


class InObservation(Strict):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Dict(
            cue=spaces.Discrete(3), action_mask=spaces.MultiBinary(3)
        )

    def observe(self):
        return {"cue": self.cue, "action_mask": self.allowed()}


class Listed(Strict):
    def info(self):
        return {"legal_actions": np.flatnonzero(self.allowed()).tolist()}


class Available(Strict):
    def get_avail_actions(self):
        return self.allowed().tolist()


class OtherMethod(Strict):
    valid_action_mask = Strict.allowed


class Nested(InObservation):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Dict(board=self.observation_space)

    def observe(self):
        return {"board": super().observe()}


class Late(InInfo):
    """The first two steps allow anything, and have no mask."""

    def info(self):
        return super().info() if self.time > 1 else {}

    def pay(self, action):
        return super().pay(action) if self.time > 1 else np.zeros(2)


def reversed_actions(env):
    return wrappers.TransformAction(env, lambda action: 2 - action, spaces.Discrete(3))


@pytest.mark.parametrize(
    "env",
    [
        InInfo,
        Plural,
        ByMethod,
        ByProperty,
        InObservation,
        Listed,
        Available,
        OtherMethod,
        Nested,
        Late,
    ],
)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: env,
        wrappers.FlattenObservation,
        lambda env: wrappers.TimeLimit(reversed_actions(env), 9),
        lambda env: wrappers.TransformAction(env, lambda a: a // 2, spaces.Discrete(6)),
    ],
)
def test_no_step_is_illegal_wherever_the_mask_comes_from(env, wrap):
    assert set(play(lambda: wrap(env())).rewards[:, 0]) == {0, 1, 2}


@pytest.mark.parametrize(
    ("info", "kind", "text"),
    [
        (Listed.info, "notes", "takes info['legal_actions'] for the legal actions"),
        (lambda self: {"mask": self.allowed()}, "doubts", "ignores info['mask']"),
        (lambda self: InInfo.info(self) if self.time else {}, "doubts", "reset gave none"),
    ],
)
def test_a_mask_that_may_go_unheeded_is_a_doubt(info, kind, text):
    (found,) = getattr(gym_task(variant(allowed=Strict.allowed, info=info)).diagnose(), kind)
    assert text in found


@pytest.mark.parametrize(
    "parts",
    [
        {"valid_actions": ("left", "stay", "right")},
        {"legal_actions": (0, 3, 4)},  # what each action stands for
        {"action_mask": lambda self, state: [1, 0, 0]},
        {"info": lambda self: {"valid_actions": 3}},
    ],
)
def test_what_is_only_named_like_a_mask_forbids_nothing(parts):
    assert play(variant(**parts)).masks.all()


def test_a_wrappers_own_mask_is_not_converted_again():
    class Masker(gymnasium.Wrapper):
        def action_masks(self):
            return self.unwrapped.allowed()[::-1]

    assert set(play(lambda: Masker(reversed_actions(InInfo()))).rewards[:, 0]) == {0, 1, 2}


def test_a_wrapper_that_changes_actions_behind_the_masks_back_is_refused():
    class Reversed(gymnasium.Wrapper):
        def step(self, action):
            return self.env.step(2 - action)

    with pytest.raises(mogp.InputError, match="Reversed changes the actions"):
        gym_task(lambda: Reversed(variant(action_masks=Strict.allowed)()))


def test_a_mask_of_logits_is_refused():
    with pytest.raises(mogp.InputError, match="1 where allowed"):
        gym_task(variant(action_masks=lambda self: [0, -np.inf, 0]))


def test_constant_actors_respect_masks():
    task = gym_task(InInfo)
    means = [totals(task, actor)[:, 0].mean() for actor in constant_actors(task.spec).values()]
    assert means[0] < means[1] < means[2]


def test_a_policy_reads_the_mask_in_each_observation_of_a_batch():
    policy = mogp.train(InObservation, episodes=40, gamma=0)
    batch = {"cue": np.arange(3), "action_mask": 1 - np.eye(3, dtype=np.int8)}
    assert policy.action_batch(batch, 0.9).tolist() == [2, 2, 1]
    assert policy.action_batch(batch, [(0.1, 0.9), (0.9, 0.1), (0.1, 0.9)]).tolist() == [1, 2, 0]
    assert policy.action({"cue": 2, "action_mask": [1, 0, 0]}, 0.9) == 0
    with pytest.raises(mogp.InputError, match="3 observations need as many"):
        policy.action_batch(batch, [(0.1, 0.9)])


def test_a_function_is_evaluated_on_the_environments_own_observations():
    def last_allowed(observation, weights, mask):
        assert mask[observation["cue"]] == 0
        return np.flatnonzero(mask)[-1 if weights[0] > 0.5 else 0]

    policy, options = (
        mogp.train(InObservation, episodes=40, gamma=0),
        {"weights": [0.1, 0.9], "episodes": 130, "gamma": 1},
    )
    expected = mogp.evaluate(InObservation, policy, **options).points
    for function in (last_allowed, policy.action):
        assert mogp.evaluate(InObservation, function, **options).points == expected


@pytest.mark.parametrize(
    ("action", "message"), [(0, "mask forbids"), (3, "0 to 2"), (0.5, "0 to 2")]
)
def test_a_functions_illegal_action_is_never_taken(action, message):
    with pytest.raises(mogp.InputError, match=message):
        mogp.evaluate(InInfo, lambda observation, weights: action)


def test_a_saved_policy_finds_the_mask_in_a_flattened_observation(tmp_path):
    def make():
        return wrappers.FlattenObservation(InObservation())

    mogp.train(make, episodes=40, gamma=0).save(tmp_path / "policy.npz")
    policy = mogp.load_policy(tmp_path / "policy.npz")
    assert policy.action([1, 0, 0, 1, 0, 0], 0.9) == 0  # the mask comes first, then the cue
