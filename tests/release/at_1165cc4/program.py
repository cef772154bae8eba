"""A program that follows the manual of release 1165cc4, for the names that were new in it."""

from pathlib import Path

import mogp
from tests.release import questions as first
from tests.release.at_1165cc4 import questions as ask
from tests.release.environments import Machine
from tests.release.program import QUICK


def check(folder: Path):
    found = mogp.check(Machine, objectives="output,upkeep", seed=1)
    assert not found.faults
    assert all(isinstance(each, str) for each in (*found.doubts, *found.notes))
    return found


def balance(folder: Path):
    asked = {"require": "share(upkeep<-20)<=50%", "maximize": "output", "confidence": 0.9}
    result = mogp.balance(Machine, objectives="output,upkeep", steps=400, **asked, **QUICK)
    assert result.choice.verdict in ("supported", "uncertain", "unsupported")
    assert {"learned", "settled", "holds afresh"} <= {each.name for each in result.choice.checks}
    return result


def tune(folder: Path):
    result = mogp.tune(
        ask.train, **ask.SEARCH, ranges={"effort": (0.01, 10)}, trials=6, confirm=2, seed=1
    )
    assert isinstance(result, mogp.Tuning)
    assert result.choice.rewards["speed"] == 1
    return result


def tuner(folder: Path):
    search = mogp.Tuner(**ask.SEARCH, trials=4)
    while trials := search.ask(2):
        for trial in trials:
            search.tell(trial, ask.train(trial.weights, trial.seed))
    assert str(search.result())
    return search.result()


def offline(folder: Path):
    roles = {"action": "offer", "objectives": ["stayed", "cost"], "costs": ["cost"]}
    result = mogp.offline(
        "offers", **roles, propensity="p", require="cost<=2", maximize="stayed", out=folder / "run"
    )
    row, policy = {"plan": "basic", "months": 2, "visits": 12}, result.policy
    assert isinstance(policy, mogp.TablePolicy)
    assert result.comparison
    assert policy.action(row) in policy.actions
    assert (set(policy.columns), policy.objectives) == (set(row), ("stayed", "cost"))
    assert policy.weights == result.choice.weights
    policy.save(folder / "policy.npz")
    assert mogp.load_table_policy(folder / "policy.npz").action(row, 0.9) == policy.action(row, 0.9)
    return result


def calibrate(folder: Path):
    log = mogp.collect("CamRestaurants", out=folder / "log.jsonl", episodes=90, setting="env6")
    fitted = mogp.calibrate("CamRestaurants", log.path, out=folder / "users.toml")
    fitted.setting.save(folder / "again.toml")
    assert mogp.Setting.load(folder / "again.toml") == fitted.setting
    assert all(isinstance(each, str) for each in (*fitted.uninformed, *fitted.notes))
    return fitted


def live(folder: Path):
    mogp.train(first.CAFES, episodes=25).save(file := folder / "policy.npz")
    manager = mogp.DialogueManager(first.CAFES, file, learn=True, log=folder / "live.jsonl")
    reply = manager.respond("inform(area=north)", weights=0.6)
    manager.finish(success=True, user="ann")
    assert manager.policy.episodes == mogp.load_policy(file).episodes == 26
    assert (folder / "live.jsonl").exists()
    return reply


PARTS = (check, balance, tune, tuner, offline, calibrate, live)
