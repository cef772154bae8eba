"""What users stored with release 52fa883 opens whole, and gives the answers that it gave."""

import json
import shutil

import pytest

import mogp
from tests.release import questions as ask

ANSWERS = json.loads((ask.STORED / "answers.json").read_text())


def assert_holds(now, then, where=""):
    """All that was there is there still, to rounding. Objects may have gained keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}.{key}"
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-4, abs=1e-4), where
    else:
        assert now == then, where


def unpacked(name, folder):
    shutil.unpack_archive(ask.STORED / f"{name}.zip", folder)
    return json.loads((folder / "results.json").read_text())


def trained(folder):
    """When each stored job and policy was written."""
    files = [*folder.glob("jobs/**/*.npz"), *folder.glob("policies/*.npz")]
    return {path: path.stat().st_mtime_ns for path in files}


def assert_same_means(result, stored):
    for name, curve in stored["curves"].items():
        then = [{key: point[key] for key in ("weights", "mean")} for point in curve]
        assert_holds(ask.as_json(ask.means(result.curves[name])), then, name)


@pytest.mark.parametrize("path", ask.POLICIES, ids=lambda path: path.stem)
def test_a_policy_acts_as_it_did(path):
    assert_holds(ask.as_json(ask.policy_answers(path)), ANSWERS["policies"][path.name])


@pytest.mark.parametrize("name", ["shared-policy-1", "replay-continuous", "kernel-rbf"])
def test_a_policy_that_is_saved_again_acts_as_it_did(name, tmp_path, monkeypatch):
    (path,) = (path for path in ask.POLICIES if path.stem == name)
    mogp.load_policy(path).save(copy := tmp_path / path.name)
    monkeypatch.setitem(ask.POLICIES, copy, ask.POLICIES[path])
    assert_holds(ask.as_json(ask.policy_answers(copy)), ANSWERS["policies"][path.name])


@pytest.mark.parametrize(
    ("path", "task"),
    [
        (ask.FIXTURES / "shared-policy-1.npz", ask.CAFES),
        (ask.FIXTURES / "paper-policy-1.npz", ask.CAFES),
        (ask.STORED / "replay-continuous.npz", ask.Slide),
        (ask.STORED / "kernel-rbf.npz", ask.Slide),
    ],
    ids=["shared", "paper", "replay", "kernel"],
)
def test_a_policy_trains_on(path, task):
    before = ANSWERS["policies"][path.name]["episodes"]
    assert mogp.train(task, policy=path, episodes=3).episodes == before + 3


def test_the_manager_replies_as_it_did():
    assert_holds(ask.manager_answers(), ANSWERS["manager"])


def test_the_entry_points_give_the_same_dialogues():
    assert_holds(ask.entry_point_answers(), ANSWERS["entry points"])


@pytest.mark.parametrize("name", ANSWERS["hybrid"])
def test_a_hybrid_policy_acts_as_it_did(name):
    assert_holds(ask.hybrid_answers(name), ANSWERS["hybrid"][name])


@pytest.mark.parametrize("name", ANSWERS["logs"])
def test_logs_are_read_whole(name):
    assert_holds(ask.as_json(ask.log_answers(name)), ANSWERS["logs"][name])


@pytest.mark.parametrize("name", ask.RUNS)
def test_a_run_opens_whole_and_takes_another_rule(name, tmp_path):
    stored = unpacked(name, tmp_path)
    result = mogp.choose(tmp_path)
    assert_same_means(result, stored)
    kept = {key: stored[key] for key in ("task", "learner", "settings", "policies", "command")}
    kept["choice"] = {key: stored["choice"][key] for key in ("weights", "status", "rewards")}
    assert_holds(result.model_dump(mode="json"), kept)
    assert all(mogp.load_policy(tmp_path / file).episodes for file in result.policies)
    first = next(iter(result.curve[0].mean))
    best = mogp.choose(tmp_path, maximize=first).choice.point.mean[first]
    assert best == max(point.mean[first] for point in result.curve)


@pytest.mark.parametrize("name", ask.RUNS)
def test_a_run_resumes_without_training_again(name, tmp_path):
    stored, before = unpacked(name, tmp_path), trained(tmp_path)
    result = ask.RUNS[name](out=tmp_path)
    assert before.items() <= trained(tmp_path).items()
    assert_same_means(result, stored)


def test_a_study_opens_and_resumes_without_training_again(tmp_path):
    stored, before = unpacked("study", tmp_path), trained(tmp_path)
    run = stored["domains"][0]["with_hang_up"]
    assert_same_means(mogp.choose(tmp_path / "runs" / "CamRestaurants"), run)
    result = ask.STUDY(out=tmp_path)
    assert before.items() <= trained(tmp_path).items()
    assert_same_means(result.domains[0].with_hang_up, run)
    assert list(result.domains[0].with_hang_up.choice.weights) == run["choice"]["weights"]
    opened = type(result).model_validate(stored)
    assert_holds(opened.model_dump(mode="json")["claims"], stored["claims"])
