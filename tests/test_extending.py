"""A new rule, a new check and a new source of evidence, at their smallest."""

import numpy as np

from mogp.core.task import Objectives
from mogp.core.weights import default_grid
from mogp.decision import wording
from mogp.decision.checks import COMMON_CHECKS
from mogp.decision.choice import decide
from mogp.decision.criteria import make_criteria
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.findings import Finding
from mogp.decision.rules import RULES
from mogp.decision.rules.base import Explanation, Pick, Rule
from mogp.report.document import Report
from mogp.report.sections.decision import decision_blocks
from mogp.report.sections.explorer import evidence_section
from mogp.report.tradeoff import Series, Tradeoff
from mogp.report.writer import write_report


class Fairest(Rule):
    def choose(self, means, rows):
        lowest = means[rows, : len(self.objectives)].min(axis=1)
        return Pick(self.most_central(rows, lowest), "chosen")

    def describe(self, pick):
        return Explanation(f"The lower outcome is highest with {self.outcomes(pick.row)}.")


def enough_tests(case):
    return Finding("enough tests", case.sweep.tests >= 100, f"There are {case.sweep.tests} tests.")


def measure(objectives, grid, seed):
    """Totals are (seeds, weights, episodes, objectives)."""
    totals = np.sqrt(grid)[:, None] + np.random.default_rng(seed).normal(0, 0.1, (3, 9, 50, 2))
    return Sweep(objectives, grid, totals, totals.mean(axis=2))


def test_they_give_a_verdict_and_a_page(tmp_path, monkeypatch):
    monkeypatch.setitem(RULES, "fairest", Fairest)
    objectives, grid = Objectives(names=("a", "b"), scales=(1, 1)), default_grid(2)
    sweep, criteria = measure(objectives, grid, 0), make_criteria(objectives, rule="fairest")
    choice = decide(
        Evidence(sweep, fresh=measure(objectives, grid, 1)),
        criteria,
        (enough_tests, *COMMON_CHECKS),
    )
    assert (choice.weights, choice.verdict) == ((0.5, 0.5), "supported")

    shown = Tradeoff(
        "Roots", objectives, sweep.conventions, [Series("roots", sweep.points())], choice
    )
    headline = wording.headline(choice, objectives, sweep.conventions)
    lead, sections = decision_blocks(shown, ()), [evidence_section(shown, "Made up.", "Outcomes")]
    write_report(Report("Roots", "synthetic", headline, choice.verdict, lead, sections), tmp_path)
    assert "enough tests" in (tmp_path / "report.html").read_text()
