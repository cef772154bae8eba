"""The Gymnasium conventions, and how a dialogue ends and is paid."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from mo_gymnasium.wrappers import LinearReward
from mo_gymnasium.wrappers.vector import MORecordEpisodeStatistics

import mogp

ID = "mogp/Dialogue-v0"


def run(env, choose, seed=0):
    _, info = env.reset(seed=seed)
    rewards, ended = [], False
    while not ended:
        _, reward, ended, truncated, info = env.step(choose(info, len(rewards)))
        assert truncated is False
        rewards.append(reward)
    return np.array(rewards)


def always(env, *names):
    actions = [env.unwrapped.action_names.index(name) for name in names]
    return lambda info, turn: actions[turn % len(actions)]


def advised(info, turn):
    return info["handcrafted_action"]


@pytest.mark.filterwarnings("ignore:.*reward returned")
def test_gymnasiums_checker_accepts_it():
    check_env(gymnasium.make(ID, domain="TV").unwrapped)


def test_the_mask_can_be_sampled_from():
    env = gymnasium.make(ID)
    mask = env.reset(seed=0)[1]["action_mask"]
    assert mask.dtype == np.int8
    assert all(mask[env.action_space.sample(mask)] for _ in range(20))


def test_equal_weights_give_20_for_success_and_minus_1_a_turn():
    env = LinearReward(gymnasium.make(ID, setting="env1", record=True), np.array([0.5, 0.5]))
    total, transcript = run(env, advised).sum(), env.unwrapped.transcript()
    assert transcript.success
    assert total == 20 - len(transcript.turns)
    assert transcript.turns[-1].user == transcript.turns[-1].system == "bye()"


def test_hanging_up_ends_the_dialogue_at_once_and_only_where_it_is_allowed():
    env = gymnasium.make(ID)
    assert run(env, always(env, "bye")).tolist() == [[0, -2]]
    env = gymnasium.make(ID, hang_up=False)
    assert len(run(env, always(env, "bye"))) > 1


def test_the_25th_turn_terminates():
    env = gymnasium.make(ID)
    assert run(env, always(env, "request_area", "request_food")).sum(axis=0).tolist() == [0, -50]


def test_the_25th_act_can_still_succeed():
    env = gymnasium.make(ID, setting="env1")
    stall = always(env, "request_area", "request_food", "request_pricerange")
    inform = always(env, "inform")

    def choose(info, turn):
        return (inform if turn == 24 else stall)(info, turn)

    assert [40, -50] in [run(env, choose, seed).sum(axis=0).tolist() for seed in range(20)]


def test_objectives_come_in_the_order_named():
    questions = mogp.Objective("questions", lambda t: len(t.turns) - 1, scale=-0.5)
    env = gymnasium.make(ID, objectives=["repeats", questions, "turns"])
    assert env.unwrapped.objective_names == ("repeats", "questions", "turns")
    rewards = run(env, always(env, "request_area"))
    turns = len(rewards)  # the first act repeats nothing, and the last answers bye()
    assert rewards.sum(axis=0).tolist() == [-2 * (turns - 2), -0.5 * (turns - 1), -2 * turns]


def test_a_custom_objective_must_be_a_number():
    env = gymnasium.make(ID, objectives=["success", mogp.Objective("odd", lambda t: float("nan"))])
    with pytest.raises(mogp.InputError, match="'odd' gave nan"):
        run(env, advised)


def test_the_vector_environment_equals_single_ones_across_autoresets():
    envs = MORecordEpisodeStatistics(gymnasium.make_vec(ID, 3, domain="CamHotels"))
    singles = [gymnasium.make(ID, domain="CamHotels") for _ in range(3)]
    observations, info = envs.reset(seed=7)
    expected = [env.reset(seed=7 + row)[0] for row, env in enumerate(singles)]
    ended, finished = np.zeros(3, bool), 0
    for _ in range(40):
        np.testing.assert_array_equal(observations, expected)
        actions = info["handcrafted_action"]
        steps = [
            (env.reset()[0], [0, 0], False) if over else env.step(action)[:3]
            for env, action, over in zip(singles, actions, ended, strict=True)
        ]
        expected = [step[0] for step in steps]
        observations, rewards, ended, _, info = envs.step(actions)
        np.testing.assert_array_equal(rewards, [step[1] for step in steps])
        assert ended.tolist() == [step[2] for step in steps]
        finished += ended.sum()
    assert finished > 6


def test_a_partial_reset_leaves_the_others_alone():
    envs = gymnasium.make_vec(ID, 2, autoreset_mode="Disabled")
    envs.reset(seed=0)
    before = envs.step([0, 0])[0]
    after, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    assert [(a == b).all() for a, b in zip(before, after, strict=True)] == [False, True]


def test_a_seed_of_none_leaves_that_dialogue_unseeded():
    envs = gymnasium.make_vec(ID, 2, record=True)
    goals = []
    for _ in range(4):
        envs.reset(seed=[1, None])
        goals.append([envs.transcript(row).goal for row in range(2)])
    assert [len(set(column)) for column in zip(*goals, strict=True)] == [1, 4]


def test_a_step_limit_and_rendering_equal_those_of_gymnasiums_own_vector_environment():
    options = {"max_episode_steps": 3, "render_mode": "ansi"}
    ours = gymnasium.make_vec(ID, 2, **options)
    singles = [gymnasium.make(ID, **options) for _ in range(2)]
    ours.reset(seed=0)
    for row, env in enumerate(singles):
        env.reset(seed=row)
    over, cuts = [False, False], 0
    for _ in range(9):
        actions = [0, ours.action_names.index("bye")]
        _, _, ended, cut, _ = ours.step(actions)
        for row, env in enumerate(singles):
            if over[row]:
                env.reset()
            flags = (False, False) if over[row] else env.step(actions[row])[2:4]
            assert (ended[row], cut[row]) == flags
            assert ours.render()[row] == env.render()
        over, cuts = ended | cut, cuts + cut.sum()
    assert cuts == 2


def test_rendering_shows_the_acts():
    env = gymnasium.make(ID, render_mode="ansi")
    run(env, always(env, "request_food"))
    assert "\nSystem: request(food)\nUser: " in env.render()


@pytest.mark.parametrize("actions", [[16, 0], [-2, 0], [0], [0.5, 0]])
def test_actions_outside_the_space_are_refused(actions):
    envs = gymnasium.make_vec(ID, 2)
    envs.reset(seed=0)
    with pytest.raises(mogp.InputError, match="from 0 to 15"):
        envs.step(actions)
