import os
import random
from collections import deque
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from mo_gymnasium.wrappers import LinearReward, MONormalizeReward
from scipy import stats

import mogp
from mogp.core.task import Diagnosis
from mogp.envs.task import gym_task
from tests.envs.cue import Cue, play, totals, variant

MODULE_GENERATOR = np.random.default_rng(0)


def noisy(make, draw):
    """An environment that pays a draw from what its constructor made."""

    def __init__(self):
        Cue.__init__(self)
        self.held = make()

    return variant(__init__=__init__, length=1, pay=lambda self, _: [draw(self.held), 0.0])


class Slotted:
    __slots__ = ("generator",)

    def __init__(self):
        self.generator = random.Random(0)


def frozen_distribution():
    distribution = stats.uniform()
    distribution.random_state = 0
    return distribution


def stream(generator):
    while True:
        yield generator.random()


def test_a_sound_environment_gets_no_remark():
    assert gym_task(Cue).diagnose() == Diagnosis(randomness="seen")
    assert gym_task(lambda: wrappers.RecordEpisodeStatistics(Cue())).diagnose() == Diagnosis()


@pytest.mark.parametrize(
    ("make", "draw"),
    [
        (lambda: np.random.default_rng(0), lambda held: held.random()),
        (lambda: np.random.RandomState(0), lambda held: held.rand()),
        (lambda: random.Random(0), lambda held: held.random()),
        (lambda: torch.Generator().manual_seed(0), lambda held: torch.rand(1, generator=held)),
        (lambda: SimpleNamespace(parts=[random.Random(0)]), lambda held: held.parts[0].random()),
        (lambda: spaces.Box(0, 1, seed=0), lambda held: held.sample()),
        (lambda: deque([Slotted()]), lambda held: held[0].generator.random()),
        (frozen_distribution, lambda held: held.rvs()),
        (lambda: stream(random.Random(0)), next),
        (lambda: random.seed(0), lambda held: random.random()),
        (lambda: None, lambda held: MODULE_GENERATOR.random()),
    ],
)
def test_generators_that_reset_does_not_seed_still_give_independent_episodes(make, draw):
    task = gym_task(noisy(make, draw))
    first, again, other = (totals(task, seed=seed)[:, 0] for seed in (0, 0, 1))
    assert len({*first, *other}) == 60
    assert np.array_equal(first, again)
    (note,) = task.diagnose().notes
    assert "does not seed" in note
    assert task.max_copies > 1


def test_the_users_global_generator_is_left_as_it_was():
    before = random.getstate()
    totals(gym_task(variant(draw=lambda self: random.randrange(3))))
    assert random.getstate() == before


def test_what_the_first_reset_draws_for_good_is_the_same_in_every_copy():
    def pay(self, action):
        return [self.prize, self.held.random()]

    def draw(self):
        if not hasattr(self, "prize"):
            self.prize = self.held.random()
        return 0

    env = type("Lazy", (noisy(lambda: random.Random(0), None),), {"pay": pay, "draw": draw})
    prizes, draws = totals(gym_task(env)).T
    assert (len(set(prizes)), len(set(draws))) == (1, 30)


def test_a_reset_that_ignores_its_seed_is_a_fault():
    env = variant(reset=lambda self, seed=None, options=None: Cue.reset(self, seed=42))
    (fault,) = gym_task(env).diagnose().faults
    assert "whatever seed" in fault


def test_a_generator_that_cannot_be_reached_is_a_fault_and_gives_successive_draws():
    task = gym_task(noisy(lambda: iter(range(10**6)), next))
    assert "how many came before" in task.diagnose().faults[0]
    assert totals(task)[:, 0].tolist() == list(range(30))


def test_true_randomness_keeps_working():
    task = gym_task(variant(draw=lambda self: os.urandom(1)[0] % 3))
    diagnosis = task.diagnose()
    assert (diagnosis.faults, diagnosis.doubts, diagnosis.randomness) == ((), (), "seen")
    assert "will not repeat" in diagnosis.notes[0]
    assert (totals(task) == [4, 0]).all()


def test_copies_that_share_a_simulator_run_one_at_a_time():
    world = {}
    env = variant(cue=property(lambda _: world["cue"], lambda _, cue: world.update(cue=cue)))
    assert (totals(gym_task(env)) == [4, 0]).all()
    policy = mogp.train(env, episodes=30, gamma=0)
    assert [policy.action(cue, 0.9) for cue in range(3)] == [0, 1, 2]
    assert "one at a time" in policy.notes[0]


def test_copies_that_cannot_coexist_run_one_at_a_time():
    users = []

    def connect(self):
        if users:
            raise OSError("the port is in use")
        Cue.__init__(self)
        users.append(self)

    env = variant(__init__=connect, close=lambda self: users.clear())
    assert (totals(gym_task(env)) == [4, 0]).all()
    assert not users


class RunningMaximum(gymnasium.RewardWrapper):
    largest = 0.0

    def reward(self, reward):
        self.largest += reward.max()
        return reward / self.largest


@pytest.mark.parametrize(
    "wrap", [RunningMaximum, wrappers.NormalizeObservation, lambda e: MONormalizeReward(e, idx=1)]
)
def test_a_wrapper_that_keeps_state_is_named_and_voids_the_known_front(wrap):
    env = variant(pareto_front=lambda self, gamma: [[4, 0], [0, 8]])
    task = gym_task(lambda: wrappers.TimeLimit(wrap(wrappers.FlattenObservation(env())), 9))
    (fault,) = task.diagnose().faults
    assert f"wrapper {type(wrap(wrappers.FlattenObservation(env()))).__name__} " in fault
    assert task.known_front(1) is None


class Patient(gymnasium.RewardWrapper):
    """Leaves rewards alone until it has seen enough of them."""

    def __init__(self, env, seen, needed):
        super().__init__(env)
        self.seen, self.needed = seen, needed

    def reward(self, reward):
        self.seen.append(reward.sum())
        return reward / np.mean(self.seen) if len(self.seen) > self.needed else reward


class Largest(gymnasium.RewardWrapper):
    largest = 0.0

    def reward(self, reward):
        self.largest = max(self.largest, reward.max())
        return reward / self.largest


def test_a_normaliser_is_named_even_if_it_starts_late_or_settles_at_once_or_is_shared():
    everybodys = []
    for name, make in (
        ("Patient", lambda: Patient(Cue(), [], 500)),
        ("Patient", lambda: Patient(Cue(), everybodys, 0)),
        ("Largest", lambda: Largest(Cue())),
        ("Largest", lambda: Largest(variant(pay=lambda self, action: np.ones(2) + action)())),
    ):
        (fault,) = gym_task(make).diagnose().faults
        assert f"wrapper {name} " in fault


def test_a_normaliser_is_named_over_true_randomness():
    env = variant(draw=lambda self: os.urandom(1)[0] % 3)
    assert "MONormalize" in gym_task(lambda: MONormalizeReward(env(), idx=1)).diagnose().faults[0]
    assert "RunningMaximum" in gym_task(lambda: RunningMaximum(env())).diagnose().doubts[0]


def test_state_that_leaves_the_objectives_alone_is_no_fault():
    assert gym_task(lambda: Patient(Cue(), [], 10**9)).diagnose() == Diagnosis()
    env = variant(report=IN_INFO.report)
    assert gym_task(lambda: wrappers.NormalizeReward(env())).diagnose() == Diagnosis()


def test_totals_so_far_in_info_are_a_doubt():
    def report(self, vector):
        self.sums = vector + (self.sums if self.time else 0)
        return vector.sum(), dict(zip("ab", self.sums, strict=True))

    assert "totals so far" in gym_task(variant(report=report)).diagnose().doubts[0]


def test_a_frozen_normaliser_is_no_fault():
    def make():
        env = MONormalizeReward(Cue(), idx=0)
        env.update_running_mean = False
        return env

    assert gym_task(make).diagnose() == Diagnosis()


def test_state_that_outlives_reset_is_a_doubt():
    def pay(self, action):
        self.steps = getattr(self, "steps", 0) + 1
        return Cue.pay(self, action) / self.steps

    assert "outlives reset" in gym_task(variant(pay=pay)).diagnose().doubts[0]


class Skip(gymnasium.Wrapper):
    """Two frames a step. `join` makes one reward and info of theirs."""

    def __init__(self, env, join):
        super().__init__(env)
        self.join = join

    def step(self, action):
        first, second = self.env.step(action), self.env.step(action)
        reward, info = self.join(first, second)
        return second[0], reward, *second[2:4], info


STEADY = {"draw": lambda self: 0, "reward_space": spaces.Box(0, 2, (2,))}
IN_INFO = variant(**STEADY, report=lambda self, v: (v.sum(), {"a": v[0], "b": v[1]}))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Skip(IN_INFO(), lambda x, y: (x[1] + y[1], y[4])),
        lambda: Skip(Skip(IN_INFO(), lambda x, y: (0.0, y[4])), lambda x, y: (0.0, y[4])),
        lambda: Skip(LinearReward(variant(**STEADY)()), lambda x, y: (x[1] + y[1], y[4])),
        lambda: Skip(IN_INFO(), lambda x, y: (0.0, {k: x[4][k] + y[4][k] for k in "ab"})),
        lambda: Skip(IN_INFO(), lambda x, y: (0.0, y[4] | {"b": x[4]["b"] + y[4]["b"]})),
        lambda: Skip(variant(**STEADY)(), lambda x, y: (x[1] + y[1], {})),
    ],
)
def test_every_skipped_frame_counts_once(make):
    task = gym_task(make)
    assert (totals(task) == [4, 0]).all()
    assert (totals(task, lambda seen, *_: np.ones(len(seen), int)) == [0, 8]).all()
    assert not task.diagnose().doubts


def test_a_reward_that_drops_skipped_frames_is_a_doubt():
    task = gym_task(lambda: Skip(variant(**STEADY)(), lambda x, y: (y[1], {})))
    assert "Skip skips frames" in task.diagnose().doubts[0]


class Still(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)
    time = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, [action, self.cost()], self.time == 50, False, {}

    def cost(self):
        return 0


@pytest.mark.parametrize(
    ("cost", "randomness"),
    [
        (lambda self: 0, "none"),
        (lambda self: self.np_random.random() < 1e-9, "unseen"),
        (lambda self: self.time == 49 and self.np_random.integers(2), "unseen"),  # never reached
        (lambda self: self.np_random.random(), "seen"),
    ],
)
def test_only_an_environment_that_cannot_draw_counts_as_deterministic(cost, randomness):
    assert gym_task(type("E", (Still,), {"cost": cost})).diagnose().randomness == randomness


def test_an_environment_may_say_that_it_is_deterministic_unless_it_is_seen_to_vary():
    def randomness(noise):
        parts = {"cost": lambda self: self.np_random.normal(0, noise), "deterministic": True}
        return gym_task(type("E", (Still,), parts)).diagnose().randomness

    assert (randomness(0), randomness(1)) == ("none", "seen")


@pytest.mark.parametrize(
    ("origin", "dtype"), [(2**24, np.int64), (2**60, np.int64), (1.7e9, np.float64)]
)
def test_observations_too_fine_for_single_precision_stay_apart(origin, dtype):
    def __init__(self):
        Cue.__init__(self)
        self.observation_space = spaces.Box(0, 2**62, (1,), dtype)

    env = variant(__init__=__init__, observe=lambda self: np.array([origin + self.cue], dtype))
    policy = mogp.train(env, episodes=40, gamma=0)
    seen = np.array([[origin + cue] for cue in range(3)], dtype)
    assert policy.action_batch(seen, 0.9).tolist() == [0, 1, 2]


def test_whole_numbers_that_merge_only_late_are_refused():
    env = variant(length=40, observe=lambda self: self.cue + 2**30 * (self.time > 35))
    with pytest.raises(mogp.InputError, match=r"cannot tell 107374182\d from 107374182\d"):
        play(env)


def test_observations_outside_their_space_are_noted():
    assert "bounds" in gym_task(variant(observe=lambda self: 3 * self.cue)).diagnose().notes[0]
    assert "fractions" in gym_task(variant(observe=lambda self: self.cue / 2)).diagnose().notes[0]


@pytest.mark.parametrize(("limits", "max_steps"), [([3], 9), ([9], 3), ([3, 9], None)])
def test_the_recorded_time_limit_is_the_one_that_ran(limits, max_steps):
    def make():
        env = variant(length=99)()
        for limit in limits:
            env = wrappers.TimeLimit(env, limit)
        return env

    assert gym_task(make, max_steps=max_steps).spec.details["max_steps"] == 3
    assert set(play(make, max_steps=max_steps).lengths) == {3}


def test_an_environment_that_counts_its_own_steps_is_played_to_the_end():
    day = variant(length=1440, pay=lambda self, _: [self.time == 1439, -1])
    (point,) = mogp.evaluate(day, "random", weights=0.5, episodes=1).points
    assert point.mean == {"a": 1, "b": -1440}


def test_only_the_default_time_limit_is_reported_as_cutting():
    class Pole(Cue):
        def step(self, action):
            seen, reward, *_, info = super().step(action)
            return seen, reward, action != 0, False, info

    def notes(**options):
        return mogp.evaluate(
            Pole, lambda seen, weights: 0, weights=0.5, episodes=2, **options
        ).notes

    assert "cut off 2 of its episodes" in notes()[0]
    assert notes(max_steps=5) == ()


def test_check_reports_what_it_understood():
    masked = variant(info=lambda self: {"action_mask": np.arange(3) == self.cue})
    found = mogp.check(masked)
    assert dict(found.objectives["a"]) == dict(found.length) == {"low": 4, "mean": 4, "high": 4}
    assert (found.masked, found.learner, found.actions) == (1, "replay", "3 discrete")
    assert f"A default run: {found.estimate}" in str(found)
    assert not found.faults
    assert "always 4" in str(found) == repr(found)
    assert mogp.check(lambda: RunningMaximum(Cue())).faults
