"""The one path from evidence to a recommendation: a rule's pick, the checks, and a verdict."""

from collections.abc import Mapping, Sequence

import numpy as np

from mogp.decision.case import Case
from mogp.decision.checks import COMMON_CHECKS, CheckFunction
from mogp.decision.evidence import Evidence, Predictions, Sweep
from mogp.decision.findings import Finding, Grade, Remedy, RemedyKind
from mogp.decision.mixtures import find_mixture
from mogp.decision.ranges import good_range
from mogp.decision.results import Check, Choice, Criteria, Verdict
from mogp.decision.rewards import rewards
from mogp.decision.rules import make_rule
from mogp.decision.rules.base import Pick, Rule


def decide(
    evidence: Evidence,
    criteria: Criteria,
    checks: Sequence[CheckFunction] = COMMON_CHECKS,
    remedies: Mapping[RemedyKind, Remedy] | None = None,
    *,
    rule: Rule | None = None,
    pick: Pick | None = None,
) -> Choice:
    """Pick weights by the rule that `criteria` names, run the checks, and give a verdict.

    Of equally severe failures the first gives the advice, so list root causes first in `checks`.
    `rule` replaces the named rule, for a command that optimises over weights itself. `pick` is the
    pick of a stored run, to be checked as it stands.
    """
    rule = rule or make_rule(evidence, criteria)
    case = Case(rule, pick or rule.pick)
    sweep = evidence.sweep
    row, status, edge = case.pick
    findings = sorted(filter(None, (check(case) for check in checks)), key=lambda each: each.grade)
    advice, command = _advice([_suit_remedy(each, sweep) for each in findings], remedies or {})
    explanation = rule.explain(case.pick)
    measured = not isinstance(sweep, Predictions)
    return Choice(
        weights=None if row is None else case.weights.tolist(),
        rewards=None if row is None else _rewards(sweep, row),
        rule=criteria.rule,
        status=status,
        message=explanation.message,
        closest=explanation.closest,
        advice=advice,
        criteria=criteria,
        point=None if row is None else case.point,
        edge=None if edge is None else sweep.grid[edge].tolist(),
        break_even=case.break_even,
        wins=case.bootstrap.wins,
        confirmation=case.confirmation,
        verdict="unsupported" if row is None else _verdict(findings),
        checks=tuple(Check(name=f.name, passed=f.passed, detail=f.detail) for f in findings),
        range=good_range(rule, case.pick) if measured else None,
        mixture=find_mixture(rule, case.pick) if measured else None,
        remedy=command,
    )


def _rewards(sweep: Sweep, row: int) -> dict[str, float] | None:
    if sweep.terms:
        return sweep.named_weights(row)
    return rewards(sweep.objectives, sweep.grid[row], sweep.conventions)


def _verdict(findings: Sequence[Finding]) -> Verdict:
    worst = min((finding.grade for finding in findings), default=Grade.NOT_RUN)
    if worst == Grade.FATAL:
        return "unsupported"
    return "supported" if worst == Grade.PASSED else "uncertain"


def _suit_remedy(finding: Finding, sweep: Sweep) -> Finding:
    """Advise more seeds in place of more test episodes, where those are all alike."""
    alike = sweep.design.observed and not np.ptp(sweep.totals, axis=2).any()
    if finding.remedy is RemedyKind.TESTS and alike and sweep.totals.shape[2] > 1:
        return finding._replace(remedy=RemedyKind.SEEDS, advice=None)
    return finding


def _advice(
    findings: Sequence[Finding], remedies: Mapping[RemedyKind, Remedy]
) -> tuple[str | None, str | None]:
    """The advice and the command for the most severe finding that has any."""
    for finding in findings:
        if not finding.passed and (finding.remedy or finding.advice):
            remedy = remedies.get(finding.remedy, Remedy()) if finding.remedy else Remedy()
            default_advice = finding.remedy.value if finding.remedy else None
            return remedy.advice or finding.advice or default_advice, remedy.command
    return None, None
