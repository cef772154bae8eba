"""`collect` on other people's environments, and the hybrid policy that is learned from its log."""

import json
import zipfile

import gymnasium as gym
import numpy as np
import pytest

import mogp


class Parity(gym.Env):
    """One step, in which the right action is the parity of a number that float32 would round."""

    observation_space = gym.spaces.Box(2**60, 2**60 + 1, (1,), np.int64)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.number = 2**60 + int(self.np_random.integers(2))
        return np.array([self.number]), {}

    def step(self, action):
        return np.array([self.number]), np.array([action == self.number % 2, 0.1]), True, False, {}


def test_the_hybrid_policy_tells_apart_observations_that_float32_merges(tmp_path):
    log = mogp.collect(Parity, out=tmp_path / "log.jsonl", episodes=150)
    policy = mogp.hybrid(log.path, calls=100, folds=2).policy
    assert [policy.action(np.array([2**60 + odd])) for odd in (0, 1)] == list(policy.actions)
    with pytest.raises(mogp.InputError, match="observation of 1 finite"):
        policy.action([1, 2, 3])


class Shop(gym.Env):
    """The dearer action pays more, but half the time it is not allowed."""

    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, api_key):
        pass

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {"action_mask": np.int8([1, self.np_random.integers(2)])}

    def step(self, action):
        return 0, np.array([action, 0.1]), True, False, {"action_mask": np.int8([1, 1])}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    gym.register("CollectedShop-v0", Shop, kwargs={"api_key": "not-a-real-key"})
    log = mogp.collect("CollectedShop-v0", out=folder / "log.jsonl", episodes=90).path
    del gym.registry["CollectedShop-v0"]
    header, *episodes = log.read_text().splitlines()
    old = json.loads(header)  # as release 0.1 wrote it
    old["task"]["details"]["arguments"] = "api_key='not-a-real-key'"
    (folder / "old.jsonl").write_text("\n".join([json.dumps(old), *episodes]))
    return log, mogp.hybrid(folder / "old.jsonl", calls=100, folds=2).policy


def test_neither_a_log_nor_a_policy_holds_the_environments_arguments(shop, tmp_path):
    log, policy = shop
    policy.save(tmp_path / "policy.npz")
    with zipfile.ZipFile(tmp_path / "policy.npz") as archive:
        assert b"api_key" not in log.read_bytes() + archive.read("header.npy")


def test_a_policy_from_masked_logs_refuses_to_act_without_a_mask(shop):
    _, policy = shop
    assert [policy.action(0, mask=[1, dear]) for dear in (0, 1)] == list(policy.actions)
    with pytest.raises(mogp.InputError, match="mask="):
        policy.action(0)


def test_a_log_lands_where_it_was_asked_for_though_the_environment_changes_folder(
    tmp_path, monkeypatch
):
    def wandering():
        monkeypatch.chdir(tmp_path / "elsewhere")
        return Parity()

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    assert mogp.collect(wandering, out="log.jsonl", episodes=3).path == tmp_path / "log.jsonl"
    assert (tmp_path / "log.jsonl").exists()
