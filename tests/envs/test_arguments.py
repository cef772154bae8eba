"""An environment's arguments tell tasks apart, and no key among them is written out."""

import gymnasium
import pytest

import mogp
from mogp.core.task import TaskSpec, TaskSummary
from mogp.envs.task import gym_task
from tests.envs.cue import Cue

SECRETS = {"api_key": "hush-1", "login": "hush-2", "feed": {"urls": ["https://u:hush-3@x.test"]}}


class Shop(Cue):
    def __init__(self, **arguments):
        super().__init__()


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    arguments = {**SECRETS, "size": 3, "pin": 987654}
    spec = gymnasium.envs.registration.EnvSpec("Shop-v0", Shop, kwargs=arguments)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)


def shop(**arguments):
    return lambda: gymnasium.make("Shop-v0", disable_env_checker=True, **arguments)


def test_a_description_holds_no_key():
    spec = gym_task(shop(mode="hard", token="hush-4")).spec
    assert spec.details["arguments"] == "mode='hard', pin='***', size=3, token='***'"
    assert "hush" not in spec.model_dump_json()


@pytest.mark.parametrize("record", [TaskSpec, TaskSummary])
def test_a_key_in_an_old_file_is_masked_as_it_is_read(record):
    stored = gym_task("Shop-v0").spec.model_dump(include=set(record.model_fields))
    stored["details"] = {"arguments": "api_key='hush hush', size=3"}
    assert record.checked(stored, "").details["arguments"] == "api_key='***', size=3"


def test_a_test_notes_other_arguments_but_not_another_key():
    policy = mogp.train("Shop-v0", episodes=2)

    def notes(**arguments):
        return mogp.evaluate(shop(**arguments), policy, weights=0.5, episodes=1).notes

    assert notes(api_key="another") == ()
    assert "other arguments" in notes(feed={"urls": []})[0]


def test_a_policy_that_was_trained_on_features_is_not_tested_without_them():
    class Real(Cue):
        def __init__(self):
            super().__init__()
            self.observation_space = gymnasium.spaces.Box(-float("inf"), float("inf"), (1,))

    policy = mogp.train(Real, episodes=2, features=lambda seen: [-seen])
    with pytest.raises(mogp.InputError, match="features="):
        mogp.evaluate(Real, policy, weights=0.5, episodes=1)
