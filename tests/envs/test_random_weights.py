import copy

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from scipy import stats

import mogp
from tests.envs.cue import Cue

START = {"speed": 2, "effort": -0.1, "crash": 5}


class Cart(gymnasium.Env):
    """Its terms are in `info`, and effort is a positive cost. The action ends the episode."""

    action_space = spaces.Discrete(2)

    def __init__(self, space=None):
        self.observation_space = copy.deepcopy(space) or spaces.Box(0, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample(), {}

    def step(self, action):
        info = {"speed": 1.0, "effort": 3.0} | ({"crash": -1.0} if action else {})
        return self.observation_space.sample(), 99.0, bool(action), False, info


def wrapped(**options):
    return mogp.RandomWeights(Cart(), start=START, **options)


def shown_weights(observations):
    """Undo the scaling of `START`'s two weights that vary, a factor of 10 each way."""
    return np.array([-0.1, 5]) * 10.0 ** np.asarray(observations)[..., -2:]


def expected_rewards(observations, crashed):
    effort, crash = shown_weights(observations).T
    return 2 + 3 * effort - crash * np.asarray(crashed)


def test_the_reward_is_weighted_by_what_the_policy_sees():
    env = wrapped()
    first, _ = env.reset(seed=0)
    for action in (0, 1):
        observation, reward, *_, info = env.step(action)
        assert observation[-2:].tolist() == first[-2:].tolist()
        assert reward == pytest.approx(expected_rewards(observation, action), rel=1e-5)
        assert info["vector_reward"].tolist() == [1, 3, -action]


def test_weights_are_log_uniform_in_their_ranges_and_follow_the_seed():
    def draws(seed, count):
        env = wrapped(ranges={"effort": (-0.001, -1), "crash": (5, 5)})
        env.reset(seed=seed)
        return np.array([env.reset() and env.weights for _ in range(count)])

    speed, effort, crash = draws(0, 300).T
    assert (set(speed), set(crash)) == ({2}, {5})
    assert stats.kstest(np.log10(-effort), stats.uniform(-3, 3).cdf).pvalue > 0.01
    assert draws(0, 2)[:, 1].tolist() == effort[:2].tolist() != draws(1, 2)[:, 1].tolist()


def test_without_a_start_weights_are_uniform_on_the_simplex():
    env = mogp.RandomWeights(Cue())
    seen = np.array([env.reset(seed=seed)[0] for seed in range(300)])
    assert seen[:, :3].argmax(axis=1).tolist() == [Cue().reset(seed=s)[0] for s in range(300)]
    assert seen[:, 3:].sum(axis=1) == pytest.approx(1)
    assert stats.kstest(seen[:, 3], "uniform").pvalue > 0.01


def test_copies_that_are_never_seeded_draw_other_weights():
    env = wrapped()
    assert len({copy.deepcopy(env).reset()[0][-1] for _ in range(3)}) == 3


def test_fixed_weights_run_a_policy_at_one_balance():
    env = wrapped(weights={"effort": -1})
    assert env.reset()[0][-2:] == pytest.approx([1, 0], abs=1e-6)
    assert env.step(1)[1] == pytest.approx(2 - 3 - 5)


@pytest.mark.parametrize(
    ("space", "shape"),
    [
        (spaces.Box(-1, 1, (2, 3), np.float64), (8,)),
        (spaces.Discrete(4, start=3), (6,)),
        (spaces.MultiDiscrete([2, 3]), (7,)),
        (spaces.Dict(place=spaces.Discrete(3)), ["place", "weights"]),
        (spaces.Box(0, 255, (4, 4, 3), np.uint8), ["observation", "weights"]),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_observation_gains_the_weights(space, shape):
    env = mogp.RandomWeights(Cart(space), start=START)
    assert (env.observation_space.shape or sorted(env.observation_space)) == shape
    check_env(env, skip_render_check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "objectives= or start="),
        ({"start": "speed=0,effort=1"}, "cannot be 0"),
        ({"start": "speed=1,effort=0"}, "no weight can vary"),
        ({"start": START, "ranges": "speed=1:3"}, "first term"),
        ({"start": START, "ranges": "effort=0.01:1"}, "must hold its start"),
        ({"start": START, "weights": {"crash": 51}}, "only at 0.5 to 50"),
        ({"start": START, "objectives": ["speed", "effort"]}, "no term 'crash'"),
        ({"start": {"speed": 1, "efort": 1}}, "no key 'efort'"),
    ],
)
def test_bad_weights_and_names_are_refused(options, message):
    def play():
        env = mogp.RandomWeights(Cart(), **options)
        env.reset()
        env.step(1)

    with pytest.raises(mogp.InputError, match=message):
        play()


def test_it_runs_in_subprocesses():
    envs = AsyncVectorEnv([wrapped] * 2)
    observations, _ = envs.reset(seed=0)
    rewards = envs.step(np.array([0, 1]))[1]
    envs.close()
    assert observations[0, -1] != observations[1, -1]
    assert rewards == pytest.approx(expected_rewards(observations, [0, 1]), rel=1e-5)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_in_a_vector_environment_only_a_new_episode_gets_new_weights(mode):
    envs = mogp.RandomWeights(SyncVectorEnv([Cart] * 2, autoreset_mode=mode), start=START)
    first, _ = envs.reset(seed=0)
    after, rewards, *_, info = envs.step(np.array([0, 1]))
    assert rewards == pytest.approx(expected_rewards(first, [0, 1]), rel=1e-5)
    last = info["final_obs"][1] if mode == AutoresetMode.SAME_STEP else after[1]
    assert last[-1] == first[1, -1]
    if mode == AutoresetMode.NEXT_STEP:
        after, rewards, *_ = envs.step(np.array([0, 0]))
        assert rewards[1] == 0
    elif mode == AutoresetMode.DISABLED:
        after, _ = envs.reset(options={"reset_mask": np.array([False, True])})
    assert after in envs.observation_space
    assert (after[:, -1] == first[:, -1]).tolist() == [True, False]


class Tensors(gymnasium.Env):
    """Three carts at once, which reset within their last step, as in Isaac Lab."""

    num_envs, action_space = 3, spaces.MultiDiscrete([2] * 3)

    def __init__(self, key):
        self.key, rows = key, spaces.Box(0, 1, (3, 2))
        self.observation_space = spaces.Dict({key: rows}) if key else rows

    def observe(self):
        return {self.key: torch.zeros(3, 2)} if self.key else torch.zeros(3, 2)

    def reset(self, *, seed=None, options=None):
        return self.observe(), {}

    def step(self, actions):
        terms = {"speed": torch.ones(3), "effort": torch.full((3,), 3.0), "crash": -1.0 * actions}
        ended = actions.bool()
        return self.observe(), torch.zeros(3), ended, torch.zeros_like(ended), {"rewards": terms}


@pytest.mark.parametrize("key", [None, "policy"])
def test_a_batch_of_tensors_stays_one(key):
    envs, actions = mogp.RandomWeights(Tensors(key), start=START), torch.tensor([0, 1, 0])
    first, _ = envs.reset(seed=0)
    after, rewards, *_ = envs.step(actions)
    first, after, space = (
        each["weights"] if key else each for each in (first, after, envs.observation_space)
    )
    assert after.shape == space.shape == (3, 2 if key else 4)
    assert rewards.tolist() == pytest.approx(expected_rewards(first, actions), rel=1e-5)
    assert (after[:, -1] == first[:, -1]).tolist() == [True, False, True]
