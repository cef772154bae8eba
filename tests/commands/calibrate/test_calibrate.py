"""`calibrate`, against settings that are known and calls that can be counted by hand."""

import errno
import json
import runpy
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from markupsafe import escape
from typer.testing import CliRunner

import mogp
from mogp.cli import app
from mogp.commands import publishing
from mogp.commands.calibrate import procedure
from mogp.commands.calibrate.calls import logged_calls, simulated_calls
from mogp.commands.calibrate.channel import fit_channel
from mogp.commands.calibrate.checks import run_checks
from mogp.commands.calibrate.distances import Comparison
from mogp.commands.calibrate.patience import fit_patience
from mogp.commands.calibrate.results import CalibrationResult, Statistic
from mogp.commands.calibrate.split import split_callers
from mogp.commands.calibrate.statistics import ERROR_RATE, samples
from mogp.commands.calibrate.user import match_length
from mogp.core import files
from mogp.core.acts import Act
from mogp.core.policy import act_randomly
from mogp.core.streams import Phase, episode_keys
from mogp.corpora.corpus import Corpus, LoggedDialogue, LoggedTurn
from mogp.corpora.mapping.acts import ActMapper
from mogp.corpora.reading import read_calls, read_logs
from mogp.decision.statistics import Estimate
from mogp.learners.hybrid.collection import dialogue_act_records
from mogp.learners.loop import record
from mogp.tasks import resolve_task

TASK, FIXTURES = "CamRestaurants", Path(__file__).parents[2] / "fixtures"
TRUTH = mogp.Setting(
    channel={"error_rate": 0.35}, user={"patience": 2, "greet": 0.1, "silent": 0.15, "requests": 3}
)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "<b>$x$.jsonl"
    return mogp.collect(TASK, out=path, episodes=600, setting=TRUTH).path


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(procedure, "_FITTING_CALLS", 200)
    monkeypatch.setattr(procedure, "_TEST_CALLS", 1000)


def table(path):
    return logged_calls(read_calls(path), ActMapper(resolve_task(TASK).coded))


@pytest.fixture(scope="module")
def fit(log):
    return mogp.calibrate(TASK, log, out=log.parent / "users.toml"), log.parent


def test_a_known_setting_is_recovered_and_written(log, fit):
    fit, tmp_path = fit
    user = fit.setting.user
    assert fit.setting.channel.error_rate == pytest.approx(0.35, abs=0.03)
    assert np.mean(user.patience) == pytest.approx(2, abs=1)
    assert [np.mean(user.greet), np.mean(user.silent)] == pytest.approx([0.1, 0.15], abs=0.05)
    assert np.mean(user.requests) == pytest.approx(3, abs=0.7)
    assert (user.overlook, user.thank) == (TRUTH.user.overlook, TRUTH.user.thank)
    assert "user.defer" in fit.uninformed
    assert (fit.calls, fit.kept) == ((400, 200), ("channel", "patience", "habits"))
    assert fit.overall.fitted < 2 * fit.overall.noise < fit.overall.unfitted
    assert [check.passed for check in fit.checks if check.name != "success"] == [True, True]
    success = fit.statistics[1]
    assert success.fitted == pytest.approx(success.training, abs=0.07)
    assert success.unfitted > success.training + 0.3
    assert mogp.Setting.load(tmp_path / "users.toml") == fit.setting
    assert "&lt;b&gt;$x$" in (tmp_path / "users-report" / "report.html").read_text()
    with pytest.raises(mogp.InputError, match="--force"):
        mogp.calibrate(TASK, log, out=tmp_path / "users.toml")


def test_the_page_shows_a_command_that_repeats_the_run(log, fit, monkeypatch):
    fit, folder = fit
    assert escape(fit.command) in (folder / "users-report" / "report.html").read_text()
    called = []
    monkeypatch.setattr(mogp, "calibrate", lambda **options: called.append(options) or fit)
    assert CliRunner().invoke(app, shlex.split(fit.command)[1:]).exit_code == 0
    expected = {"task": TASK, "logs": log, "out": folder / "users.toml", "force": True, "seed": 0}
    assert expected.items() <= called[0].items()


def test_a_fit_that_does_not_help_on_the_test_logs_is_not_kept(log, tmp_path, quickly, monkeypatch):
    monkeypatch.setattr(publishing, "write_report", lambda *_: None)
    test_logs = mogp.collect(TASK, out=tmp_path / "env3.jsonl", episodes=100, seed=1).path
    fit = mogp.calibrate(TASK, log, test_logs=test_logs, out=tmp_path / "users.toml")
    assert (fit.calls, fit.kept, fit.test_corpus) == ((600, 100), (), "env3.jsonl")
    assert fit.fitted.channel.error_rate == pytest.approx(0.35, abs=0.03)
    assert fit.overall.gain.ci95[1] < 0
    assert mogp.Setting.load(tmp_path / "users.toml") == fit.setting == mogp.Setting()
    assert "no gain" in str(fit)


def test_only_the_part_that_helps_is_kept(log, tmp_path, quickly):
    same_channel = mogp.Setting(channel=TRUTH.channel)
    other = mogp.collect(TASK, out=tmp_path / "a.jsonl", episodes=200, seed=1, setting=same_channel)
    fit = mogp.calibrate(TASK, log, test_logs=other.path)
    assert fit.kept == ("channel",)
    assert (fit.setting.user, fit.setting.channel) == (fit.start.user, fit.fitted.channel)


def test_logs_with_no_true_acts_or_outcomes_leave_the_channel_and_say_so(log, quickly):
    corpus = read_calls(log)
    bare = [
        replace(call, outcome={}, turns=tuple(turn._replace(said=None) for turn in call.turns))
        for call in corpus.dialogues[:150]
    ]
    parts = split_callers(replace(corpus, dialogues=bare), None, 0)
    fit = procedure.calibrate(resolve_task(TASK), *parts, 0)
    assert fit.fitted.channel == fit.start.channel
    assert {"channel.error_rate", "user.overlook"} <= set(fit.uninformed)
    assert [check.passed for check in fit.checks[:2]] == [None, None]
    assert any("true_acts" in note for note in fit.notes)


def test_no_caller_is_on_both_sides(log):
    corpus = read_calls(log)
    calls = [replace(call, user=f"u{at % 30}") for at, call in enumerate(corpus.dialogues)]
    logs, later = replace(corpus, dialogues=calls[:500]), replace(corpus, dialogues=calls[510:530])
    for test_logs, callers in ((None, (20, 10)), (later, (10, 20))):
        fitted, tested = (
            {c.user for c in each.dialogues} for each in split_callers(logs, test_logs, 0)
        )
        assert (len(fitted), len(tested), fitted & tested) == (*callers, set())
    with pytest.raises(mogp.InputError, match="cannot test the fit"):
        split_callers(corpus, replace(corpus, dialogues=corpus.dialogues[:50]), 0)
    with pytest.raises(mogp.InputError, match="leaves out 500 calls"):
        split_callers(logs, logs, 0)


def calls_of(lengths, callers):
    """Calls in which the caller only ever says hello."""
    turn, mapper = LoggedTurn("user", (Act("hello"),)), ActMapper(resolve_task(TASK).coded)
    calls = [
        LoggedDialogue(f"u{c}", "", (turn,) * n, {}) for n, c in zip(lengths, callers, strict=True)
    ]
    return logged_calls(Corpus("calls", calls), mapper)


def test_distances_worked_by_hand_and_their_intervals_count_callers():
    lengths = [2] * 40 + [5] * 40
    short, mixed = calls_of([2] * 80, range(80)), calls_of([2] * 48 + [5] * 32, range(80))
    many, few = (
        Comparison(calls_of(lengths, callers)).distances(short, mixed)
        for callers in (range(80), np.arange(80) // 20)
    )
    overall, length, acts = many
    assert (length.unfitted, length.fitted, acts.fitted) == pytest.approx((0.5, 0.1, 0))
    assert (overall.unfitted, overall.gain.mean) == pytest.approx((0.25, 0.2))
    assert few[0].gain.ci95[0] < 0 < overall.gain.ci95[0]


@pytest.mark.parametrize(("fitted", "passed"), [(0.38, True), (0.345, None), (0.33, False)])
def test_a_check_fails_only_beyond_the_sampling_error_of_both_sets_of_callers(fitted, passed):
    known = {"share": True, "parameters": (), "cases": 99, "training": 0.3, "unfitted": 0.15}
    found = Statistic(name=ERROR_RATE, logged=0.4, ci95=(0.35, 0.45), fitted=fitted, **known)
    assert (
        next(run_checks([found], (100, 44), fit_is_kept=True)).passed is passed
    )  # within 6 points


def test_the_pace_matches_the_mean_length():
    start, logged = mogp.Setting().user, calls_of([6] * 50 + [7] * 50, range(100))

    def simulate(user):  # from 8 turns at the start, 5 fewer for each unit of `volunteer`
        return SimpleNamespace(lengths=np.array([8 - 5 * (np.mean(user.volunteer) - 0.45)]))

    pace = match_length(logged, start, {"volunteer": start.volunteer, "greet": (0, 0)}, simulate)
    assert (list(pace), np.mean(pace["volunteer"])) == (
        ["volunteer"],
        pytest.approx(0.75, abs=0.02),
    )


def test_overlook_raises_the_success_that_callers_report():
    def by_name(observations, masks, weights, keys):
        return np.full(len(masks), task.spec.actions.index("inform_byname"))

    rates = []
    for overlook in (0, 1):
        task = resolve_task(TASK, setting=mogp.Setting(masks=False, user={"overlook": overlook}))
        calls = simulated_calls(task, by_name, 200, 0, phase=Phase.TEST, annotated=True)
        rates.append(calls.success[calls.last].mean())
    assert rates[1] > rates[0] + 0.1


def test_the_stored_results_open():
    result = CalibrationResult.model_validate_json((FIXTURES / "calibration-1.json").read_text())
    assert (result.calls, result.setting == result.fitted) == ((400, 200), True)


def test_the_same_dialogues_measure_the_same_logged_as_simulated(tmp_path):
    task, keys = resolve_task(TASK, setting="env1"), episode_keys(0, Phase.COLLECT, 0, 100)
    task = replace(task, hang_up=False)
    episodes = record(task.make_envs(100, 0), act_randomly, np.zeros((100, 2)), keys)
    (path := tmp_path / "calls.jsonl").write_text(
        "\n".join(map(json.dumps, dialogue_act_records(task, episodes, 0)))
    )
    simulated = samples(
        simulated_calls(task, act_randomly, 100, 0, phase=Phase.COLLECT, annotated=True)
    )
    for name, logged in samples(table(path)).items():
        np.testing.assert_array_equal(logged.values, simulated[name].values, name)


def test_a_stored_call_counted_by_hand():
    means = {
        name: each.values.tolist()
        for name, each in samples(table(FIXTURES / "calls-1.jsonl")).items()
    }
    assert means["First hypothesis wrong"] == [1, 0, 0, 1]
    assert means["Confidence when wrong"] == [0.5]
    assert means["Constraints restated, if an offer omits one"] == [1]
    assert means["Changes to dontcare"] == [0]
    assert means["Goodbyes with thanks"] == means["Repeats by the system"] == [1]
    assert (means["Turns"], means["Constraints stated"]) == ([4], [2])


def test_the_channel_is_counted_from_what_was_said_and_heard():
    (call,) = read_calls(FIXTURES / "calls-1.jsonl").dialogues
    turns = [turn for turn in call.turns if turn.speaker == "user"] * 1000
    fitted = mogp.Setting(channel=fit_channel(turns, ActMapper(resolve_task(TASK).coded))).channel
    assert (fitted.error_rate, fitted.errors.dropped) == (0.5, 1)
    assert fitted.errors_by_act["bye"].relative_rate == pytest.approx(2, abs=0.05)
    assert (fitted.lengths_when_wrong, fitted.true_ranks) == ((0, 1, 0, 0, 0), (1, 0, 0, 0, 0))


def test_a_fit_that_is_closer_overall_is_refused_if_it_spoils_the_length():
    real = calls_of([7] * 30 + [8] * 20, range(50))
    closer = [SimpleNamespace(gain=Estimate(0.1, 0.01, 49).difference())]
    helps = [
        procedure._helps(
            SimpleNamespace(calls=calls_of([turns] * 2, "ab"), distances=closer), real, real
        )
        for turns in (8, 9)
    ]
    assert helps == [True, False]


@pytest.mark.parametrize("patience", [(1, 1), (4, 5), (9, 9), (3, 10)])
def test_patience_is_recovered(patience):
    task = resolve_task(TASK, setting=mogp.Setting(user={"patience": patience}), hang_up=False)

    def stubborn(observations, masks, weights, keys):
        return np.where(keys % 10 < 6, 0, act_randomly(observations, masks, weights, keys))

    calls = simulated_calls(task, stubborn, 500, 0, phase=Phase.TEST, annotated=True)
    assert fit_patience(calls).range == patience


def test_a_system_that_never_repeats_itself_says_nothing_of_patience():
    def varied(observations, masks, weights, keys):
        return np.full(len(masks), next(actions))

    actions = iter([0, 3] * 13)
    calls = simulated_calls(resolve_task(TASK), varied, 100, 0, phase=Phase.TEST, annotated=True)
    assert fit_patience(calls) is None


@pytest.mark.parametrize(
    ("task", "name", "out", "cause"),
    [
        (TASK, "calls-1.jsonl", "users.toml", "needs 50 calls"),
        (TASK, "collected-1.jsonl", "users.toml", "collect again"),
        (TASK, "calls-1.jsonl", "users.json", "ends in .toml"),
        ("deep-sea-treasure-v0", "calls-1.jsonl", "users.toml", "needs a dialogue task"),
    ],
)
def test_refusals_write_nothing(tmp_path, task, name, out, cause):
    with pytest.raises(mogp.InputError, match=cause):
        mogp.calibrate(task, FIXTURES / name, out=tmp_path / out)
    assert not [*tmp_path.iterdir()]


def test_the_starting_setting_is_never_replaced(log, tmp_path):
    TRUTH.save(start := tmp_path / "users.toml")
    with pytest.raises(mogp.InputError, match="is read by this command"):
        mogp.calibrate(TASK, log, setting=start, out=start, force=True)
    assert mogp.Setting.load(start) == TRUTH


def test_a_full_disk_is_named_and_the_same_call_then_works(log, fit, tmp_path, monkeypatch):
    write, out, full_at = files._replace, tmp_path / "users.toml", ["users.toml", "statistics.csv"]

    def write_until_full(path, data):
        if [path.name] == full_at[-1:] and len(data) > 1:  # the check before the work passes
            full_at.pop()
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    monkeypatch.setattr(files, "_replace", write_until_full)
    monkeypatch.setattr(
        publishing,
        "write_report",
        lambda _, at: files.write_atomically(at / "statistics.csv", "a,b"),
    )
    monkeypatch.setattr(procedure, "calibrate", lambda *_, **__: fit[0])
    for named in ("users-report", "users.toml"):
        with pytest.raises(OSError, match=named):
            mogp.calibrate(TASK, log, out=out)
    assert mogp.calibrate(TASK, log, out=out).setting == mogp.Setting.load(out)


def test_a_stored_collected_log_gives_its_acts_and_its_steps():
    path = FIXTURES / "collected-acts-1.jsonl"
    lengths = [len(call.turns) // 2 for call in read_calls(path).dialogues]
    assert lengths == read_logs(path).episodes.lengths.tolist()
    assert len(lengths) == 3


def test_the_example_goes_from_dstc2_to_a_policy_that_has_learned_live(
    data_dir, tmp_path, monkeypatch, capsys
):
    files = "pydial-domains/CamRestaurants-rules.json", "corpora/dstc2-train.tar.xz"
    monkeypatch.setattr("sys.argv", ["example", *(str(data_dir / name) for name in files)])
    monkeypatch.chdir(tmp_path)
    left = runpy.run_path(str(FIXTURES.parents[1] / "examples" / "dstc2" / "from_calls_to_live.py"))
    assert not any(check.passed is False for check in left["fit"].checks)
    assert left["fit"].overall.gain.ci95[0] > 0.1
    assert mogp.load_policy("deployed.npz").episodes == 3001
    assert "phone=" in capsys.readouterr().out
