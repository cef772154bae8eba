"""The one path from evidence to a recommendation: a rule's pick, the checks, and a verdict."""

from collections.abc import Mapping, Sequence

import numpy as np

from mogp.decision.case import Case
from mogp.decision.checks import COMMON_CHECKS, CheckFunction
from mogp.decision.evidence import Evidence, Predictions, Sweep
from mogp.decision.findings import Finding, Remedy, RemedyKind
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

    List `checks` with causes before their effects, since the first failure gives the advice.
    `rule` replaces the named rule, for a source that optimises over weights itself. `pick` is the
    pick of a stored run, to be checked as it stands.
    """
    rule = rule or make_rule(evidence, criteria)
    case, sweep = Case(rule, pick or rule.pick), evidence.sweep
    row, status, edge = case.pick
    findings = sorted(filter(None, (check(case) for check in checks)), key=_severity)
    advice, command = _advice([_fit_remedy(each, sweep) for each in findings], remedies or {})
    explanation, measured = rule.explain(case.pick), not isinstance(sweep, Predictions)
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
        wins=case.resampled[0],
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


def _severity(finding: Finding) -> int:
    """Fatal failures, then other failures, then checks that could not be made, then passes."""
    if finding.passed is None:
        return 2
    return 3 if finding.passed else int(not finding.fatal)


def _verdict(findings: Sequence[Finding]) -> Verdict:
    worst = min(map(_severity, findings), default=2)
    return "unsupported" if worst == 0 else "supported" if worst == 3 else "uncertain"


def _fit_remedy(finding: Finding, sweep: Sweep) -> Finding:
    """Where a policy's test episodes are all alike, more of them would add nothing."""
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
            usual = finding.remedy.value if finding.remedy else None
            return remedy.advice or finding.advice or usual, remedy.command
    return None, None
