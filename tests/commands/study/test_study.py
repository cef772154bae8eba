import csv
import json
from pathlib import Path

import numpy as np
import pytest

import mogp
from mogp.commands.study.published import DOMAINS, paper_row
from mogp.commands.study.report import REPORT_FILES, study_report
from mogp.commands.study.report.latex import latex_table
from mogp.commands.study.results import StudyResult
from mogp.core.task import Objectives
from mogp.core.weights import default_grid
from mogp.decision.criteria import make_criteria
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.rules import make_rule
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.task import DialogueTask
from mogp.learners.loop import evaluate, train
from mogp.learners.registry import make_learner
from mogp.learners.scaled_task import scaled_task
from mogp.report.document import charts_in
from mogp.report.table import NumberCell, Table
from tests.release.test_stored import assert_holds

SMALL = {"episodes": 60, "eval_episodes": 10, "seeds": 2, "jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mogp.commands.publishing.write_report", lambda result, folder: None)
        mogp.study(out=out, domains="camhotels", paper_only=True, **SMALL)
        return out, mogp.study(out=out, domains="camhotels", **SMALL)


def test_a_study_is_made_of_ordinary_runs(study):
    out, result = study
    (domain,) = result.domains
    assert (domain.size.constraints, domain.size.entities, result.source) == (5, 33, "synthetic")
    alone = mogp.balance(
        "CamHotels", learner="paper", hang_up=False, compare="single", retrain=True, **SMALL
    )
    assert alone.curves == domain.without_hang_up.curves
    assert alone.retraining.standard == domain.without_hang_up.retraining.standard
    assert list(domain.with_hang_up.curves) == ["paper", "single", "hybrid"]
    assert mogp.choose(out / "runs" / "CamHotels").choice == domain.with_hang_up.choice
    with pytest.raises(mogp.InputError, match="holds a study"):
        mogp.choose(out)


def test_the_control_has_the_standard_ratio_at_the_chosen_success_reward(study):
    (domain,) = study[1].domains
    run, control = domain.with_hang_up, domain.control(True)
    reward = run.choice.rewards["success"]
    assert reward != 20
    assert control.curve.rewards == pytest.approx({"success": reward, "turns": -reward / 20})
    ends = run.retraining.chosen.points[-1], control.curve.points[-1]
    gain = ends[0].mean["success"] - ends[1].mean["success"]
    assert control.differences["success"].mean == pytest.approx(gain)

    def turns(seed):
        scaled = scaled_task(task := DialogueTask(load_domain("CamHotels")), reward / 20)
        learner, weights = make_learner(task.spec, "paper"), np.array([0.5, 0.5])
        for _ in range(10):
            train(scaled, learner, seed=seed, episodes=8, weights=weights)
        found = evaluate(task, learner.act, weights[None], seed=seed, episodes=10, gamma=1)
        return found.totals[..., 1].mean() / -2

    assert ends[1].mean["turns"] == pytest.approx((turns(0) + turns(1)) / 2)


@pytest.mark.parametrize("edge", range(1, 8))
def test_on_the_papers_grid_the_choice_is_one_step_past_the_edge(edge):
    objectives = Objectives(names=("success", "turns"), scales=(40, -2))
    totals = np.zeros((2, 9, 10, 2))
    totals[:, edge:, :, 0], totals[..., 1] = 40, -2
    sweep = Sweep(objectives, default_grid(2), totals, totals.mean(axis=2))
    assert make_rule(Evidence(sweep), make_criteria(objectives)).pick.row == edge + 1


def test_the_error_rate_is_swept(study):
    out, result = study
    rates = [run.result.task.details["error_rate"] for run in result.error_rates]
    assert rates == [run.error_rate for run in result.error_rates] == [0, 0.15, 0.3, 0.45]
    assert result.error_rates[1].result.curve == result.domains[0].with_hang_up.curve
    assert len(json.loads((out / "results.json").read_text())["claims"]) == 6


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_format_opens_whole(version):
    stored = (Path(__file__).parents[2] / "fixtures" / f"study-results-{version}.json").read_text()
    study = StudyResult.model_validate_json(stored)
    assert study.format == version
    assert_holds(study.model_dump(mode="json"), json.loads(stored))
    findings = [row[2] for row in study_report(study).exports["claims"].rows]
    assert findings == [c.get("finding") or c["verdict"] for c in json.loads(stored)["claims"]]


def test_the_papers_weights_give_its_rewards():
    for row in map(paper_row, DOMAINS):
        reward = 20 * row.success_weight / (1 - row.success_weight)
        assert row.success_reward == pytest.approx(reward, abs=0.7)


def test_real_domains_are_found_under_pydials_names(data_dir):
    options = SMALL | {"seeds": 1, "paper_only": True}
    result = mogp.study(domain_dir=data_dir / "pydial-domains", domains=["Laptops"], **options)
    assert (result.source, result.domains[0].size.constraints) == ("file", 11)


def test_table_1_has_the_same_intervals_in_every_format(study):
    report = study_report(study[1])
    retraining = study[1].domains[0].with_hang_up.retraining
    low, high = retraining.chosen.points[-1].ci95["success"]
    (row,) = csv.DictReader(report.exports["table1"].csv().splitlines())
    assert (float(row["chosen success low"]), float(row["chosen success high"])) == (low, high)
    assert float(row["gain high"]) == retraining.differences["success"].ci95[1]
    interval = f"({100 * low:.1f} to {100 * high:.1f})"
    assert interval in report.texts["tables.md"]
    assert interval in report.texts["table1.tex"]


def test_latex_groups_headings_and_escapes_text():
    rows = [["a_b & c", NumberCell(-0.5, "-0.5%", "[-1, 0]"), 2]]
    lines = latex_table(Table(["name", "old gain", "new gain"], rows, "95%", "p<1")).splitlines()
    assert lines[4:9] == [
        r" & \multicolumn{2}{c}{gain} \\",
        r"name & old & new \\",
        r"\hline",
        r"a\_b \& c & $-$0.5\% & 2 \\",
        r"{\scriptsize } & {\scriptsize [$-$1, 0]} & {\scriptsize } \\",
    ]
    assert r"\caption{95\%. p\textless{}1}" in lines


def test_every_report_file_is_declared(study):
    report = study_report(study[1])
    written = {f"{name}.csv" for name in report.exports}
    written |= {*report.texts, *(f"{chart.name}.pdf" for chart in charts_in(report.sections))}
    assert written <= set(REPORT_FILES)


@pytest.mark.parametrize("name", ["table1.csv", "figure2.png", "runs/TV/results.json"])
def test_a_users_file_is_refused_before_any_work(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(mogp.InputError, match="is not part of this run"):
        mogp.study(out=tmp_path, domains="TV", paper_only=True, **SMALL)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


@pytest.mark.parametrize("bad", [{"domains": "Flights"}, {"domain_dir": "nowhere"}])
def test_an_unknown_domain_touches_nothing(tmp_path, bad):
    with pytest.raises(mogp.InputError, match=r"Flights|nowhere"):
        mogp.study(out=tmp_path / "out", **bad)
    assert not (tmp_path / "out").exists()
