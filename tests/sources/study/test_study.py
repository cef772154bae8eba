import json
from pathlib import Path

import pytest

import mogp
from mogp.decision.results import Difference, Win
from mogp.sources.study.claims import DOMAINS, judge_claims, paper_row
from mogp.sources.study.results import StudyResult

SMALL = {"episodes": 60, "eval_episodes": 10, "seeds": 2, "jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mogp.report.write_study", lambda result, folder: None)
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
    assert alone.retraining == domain.without_hang_up.retraining
    assert list(domain.with_hang_up.curves) == ["paper", "single", "hybrid"]
    assert mogp.choose(out / "runs" / "CamHotels").choice == domain.with_hang_up.choice
    with pytest.raises(mogp.InputError, match="holds a study"):
        mogp.choose(out)


def test_the_error_rate_is_swept(study):
    out, result = study
    rates = [run.result.task.details["error_rate"] for run in result.error_rates]
    assert rates == [run.error_rate for run in result.error_rates] == [0, 0.15, 0.3, 0.45]
    assert result.error_rates[1].result.curve == result.domains[0].with_hang_up.curve
    assert len(json.loads((out / "results.json").read_text())["claims"]) == 6


def test_the_first_format_still_opens():
    stored = (Path(__file__).parents[2] / "fixtures" / "study-results-1.json").read_text()
    study = StudyResult.model_validate_json(stored)
    assert (study.format, len(study.domains[0].with_hang_up.curves["single"])) == (1, 9)


def test_the_papers_weights_give_its_rewards():
    for row in map(paper_row, DOMAINS):
        reward = 20 * row.success_weight / (1 - row.success_weight)
        assert row.success_reward == pytest.approx(reward, abs=0.7)


def test_claims_follow_the_evidence(study):
    run = study[1].domains[0].with_hang_up

    def verdicts(*rows):
        runs = {}
        for status, weight, single_gap, gain, p_value in rows:
            weights = (weight, 1 - weight)
            choice = {"status": status, "weights": weights, "wins": [Win(weights=weights, share=1)]}
            single = {"chosen_weights": (0.6, 0.4), "mean_gap": {"success": single_gap}}
            gap = Difference(mean=gain, ci95=(0, 0), p_value=p_value)
            differences = {"differences": {"success": gap, "turns": gap}}
            parts = {
                "choice": run.choice.model_copy(update=choice),
                "approaches": {"single": run.approaches["single"].model_copy(update=single)},
                "retraining": run.retraining.model_copy(update=differences),
            }
            runs[str(len(runs))] = run.model_copy(update=parts)
        return [claim.verdict for claim in judge_claims(runs, True)]

    good = ("chosen", 0.5, 0.05, 0.1, 0.01)
    assert verdicts(good, ("chosen", 0.7, 0.05, 0.1, 0.01)) == ["holds"] * 4
    mixed = verdicts(good, ("flat", 0.2, 0.05, 0.1, 0.2))
    assert mixed == ["holds in part", "does not hold", "holds in part", "holds in part"]
    assert verdicts(*[("flat", 0.6, 0.2, -0.1, 0.01)] * 2) == ["does not hold"] * 4


def test_real_domains_are_found_under_pydials_names(data_dir):
    options = SMALL | {"seeds": 1, "paper_only": True}
    result = mogp.study(domain_dir=data_dir / "pydial-domains", domains=["Laptops"], **options)
    assert (result.source, result.domains[0].size.constraints) == ("file", 11)


@pytest.mark.parametrize("bad", [{"domains": "Flights"}, {"domain_dir": "nowhere"}])
def test_an_unknown_domain_touches_nothing(tmp_path, bad):
    with pytest.raises(mogp.InputError, match=r"Flights|nowhere"):
        mogp.study(out=tmp_path / "out", **bad)
    assert not (tmp_path / "out").exists()
