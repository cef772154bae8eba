"""What users stored with a release opens whole, and gives the answers that it gave."""

import json
import shutil

import pytest

import mogp
from mogp.commands.hybrid.results import HybridResult
from mogp.commands.offline.results import OfflineResult
from mogp.commands.study.results import StudyResult
from mogp.commands.tune.results import TuneResult
from tests.release import questions as ask
from tests.release.at_1165cc4 import questions as second

ANSWERS = json.loads((ask.STORED / "answers.json").read_text())
SECOND_ANSWERS = json.loads((second.STORED / "answers.json").read_text())
both_releases = pytest.mark.parametrize("release", [ask, second], ids=["52fa883", "1165cc4"])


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


def unpacked(name, folder, release=second):
    shutil.unpack_archive(release.STORED / f"{name}.zip", folder)
    return json.loads((folder / "results.json").read_text())


def assert_opens_whole(record, stored):
    """A later format may have a higher version, and more keys."""
    opened = record.model_validate(stored).model_dump(mode="json")
    assert_holds(opened, {key: value for key, value in stored.items() if key != "format"})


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


@both_releases
@pytest.mark.parametrize("name", ask.RUNS)
def test_a_run_opens_whole_and_takes_another_rule(name, release, tmp_path):
    stored = unpacked(name, tmp_path, release)
    result = mogp.choose(tmp_path)
    assert_same_means(result, stored)
    kept = {key: stored[key] for key in ("task", "learner", "settings", "policies", "command")}
    kept["choice"] = {key: stored["choice"][key] for key in ("weights", "status", "rewards")}
    assert_holds(result.model_dump(mode="json"), kept)
    assert all(mogp.load_policy(tmp_path / file).episodes for file in result.policies)
    first = next(iter(result.curve[0].mean))
    best = mogp.choose(tmp_path, maximize=first).choice.point.mean[first]
    assert best == max(point.mean[first] for point in result.curve)


@both_releases
def test_an_earlier_releases_run_is_not_resumed_and_loses_nothing(release, tmp_path):
    unpacked("environment-run", tmp_path, release)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(mogp.InputError, match="--force"):
        ask.RUNS["environment-run"](out=tmp_path)
    assert before == {path: path.read_bytes() for path in before}


@both_releases
def test_a_study_opens(release, tmp_path):
    stored = unpacked("study", tmp_path, release)
    run = stored["domains"][0]["with_hang_up"]
    assert_same_means(mogp.choose(tmp_path / "runs" / "CamRestaurants"), run)
    opened = StudyResult.model_validate(stored)
    assert_same_means(opened.domains[0].with_hang_up, run)
    assert_holds(opened.model_dump(mode="json")["claims"], stored["claims"])


@pytest.mark.parametrize("name", second.POLICIES)
def test_a_policy_of_format_2_acts_as_it_did(name):
    assert_holds(ask.as_json(second.policy_answers(name)), SECOND_ANSWERS["policies"][name])


@pytest.mark.parametrize("name", SECOND_ANSWERS["hybrid"])
def test_a_hybrid_run_opens_and_its_policy_acts_as_it_did(name, tmp_path):
    assert_opens_whole(HybridResult, unpacked(f"hybrid-{name}", tmp_path))
    answers = second.hybrid_answers(name, tmp_path / "policy.npz")
    assert_holds(answers, SECOND_ANSWERS["hybrid"][name])


@pytest.mark.parametrize("name", second.TABLES)
def test_a_tables_results_open_and_its_policy_acts_as_it_did(name, tmp_path):
    assert_opens_whole(OfflineResult, unpacked(f"table-{name}", tmp_path))
    answers = second.table_answers(name, tmp_path / "policy.npz")
    assert_holds(ask.as_json(answers), SECOND_ANSWERS["tables"][name])


def test_a_search_opens_and_its_trials_start_another(tmp_path):
    stored = unpacked("search", tmp_path)
    assert_opens_whole(TuneResult, stored)
    again = mogp.tune(table=tmp_path / "trials.csv", **second.SEARCH)
    for now, then in zip(again.trials, stored["trials"], strict=True):
        assert now.weights == pytest.approx(then["weights"])
        assert now.outcomes == pytest.approx(then["outcomes"])


def test_a_setting_gives_the_same_dialogues():
    assert_holds(second.setting_answers(), SECOND_ANSWERS["setting"])


def test_a_live_log_takes_more_dialogues(tmp_path):
    before = (second.STORED / "live.jsonl").read_text()
    (log := tmp_path / "live.jsonl").write_text(before)
    manager = mogp.DialogueManager(ask.CAFES, second.STORED / "shared.npz", log=log)
    manager.respond("inform(area=north)", weights=0.6)
    manager.finish(success=False)
    assert log.read_text().startswith(before)
    assert log.read_text().count("\n") == before.count("\n") + 1
