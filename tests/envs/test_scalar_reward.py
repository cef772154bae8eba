import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mogp
from examples.own_environment import FAST, REPAIR, Machine
from mogp.core.errors import InputError
from mogp.envs.wrappers.scalar_reward import ScalarReward

TERMS = ["upkeep", "output"]


def rewards(env, *actions):
    env.reset(seed=0)
    return [env.step(action)[1] for action in actions]


def test_terms_in_info_are_weighted_by_name():
    assert rewards(ScalarReward(Machine(), 0.25, objectives=TERMS), REPAIR, FAST) == [-0.25, 2.25]


def test_the_terms_of_skipped_frames_are_added_up():
    class Twice(gymnasium.Wrapper):
        def step(self, action):
            self.env.step(action)
            return self.env.step(action)

    env = ScalarReward(gymnasium.Wrapper(Twice(Machine())), 0.25, objectives=TERMS)
    assert rewards(env, REPAIR, REPAIR) == [-0.5, -0.5]


@pytest.mark.filterwarnings("ignore:these weights come from")
def test_a_result_brings_its_weights_and_names():
    budget = {"steps": 300, "eval_episodes": 3, "seeds": 1, "jobs": 1, "progress": False}
    result = mogp.balance(Machine, objectives=TERMS, max_steps=10, **budget)
    upkeep, output = result.choice.weights
    for balance in (result, result.choice):
        found = rewards(ScalarReward(Machine(), balance), REPAIR, FAST)
        assert found == pytest.approx([-upkeep, 3 * output])
    with pytest.warns(UserWarning, match="unsupported"):
        ScalarReward(Machine(), result.choice.model_copy(update={"verdict": "unsupported"}))
    with pytest.raises(InputError, match="no weights were chosen"):
        ScalarReward(Machine(), result.choice.model_copy(update={"weights": None}))


def test_a_vector_reward_becomes_one_that_stock_tools_accept():
    pytest.importorskip("mo_gymnasium")
    env = ScalarReward(gymnasium.make("deep-sea-treasure-v0", disable_env_checker=True), [0.8, 0.2])
    with pytest.warns(UserWarning, match="different from the unwrapped"):
        check_env(env, skip_render_check=True)
    envs = gymnasium.vector.SyncVectorEnv([lambda: gymnasium.make(env.spec)] * 2)
    first_info = envs.reset(seed=0)[1]
    _, reward, _, _, info = envs.step(np.array([1, 3]))
    assert reward == pytest.approx([0.8 * 0.7 - 0.2, -0.2])
    assert info["vector_reward"] == pytest.approx(np.array([[0.7, -1], [0, -1]]))
    assert info.keys() == first_info.keys()


def test_bad_weights_and_missing_names_are_refused():
    with pytest.raises(InputError, match="from 0 to 1"):
        ScalarReward(Machine(), [np.nan, -3], objectives=TERMS)
    with pytest.raises(InputError, match="2 objectives"):
        ScalarReward(Machine(), [0.2, 0.3, 0.5], objectives=TERMS)
    with pytest.raises(InputError, match="pass objectives="):
        rewards(ScalarReward(Machine(), 0.5), FAST)
