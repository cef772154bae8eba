"""The one path from evidence to a recommendation: a rule's pick, the checks, and a verdict."""

from collections.abc import Mapping, Sequence

from mogp.decision.case import Case
from mogp.decision.checks import COMMON_CHECKS, CheckFunction
from mogp.decision.evidence import Evidence
from mogp.decision.findings import Finding, Remedy, RemedyKind
from mogp.decision.mixtures import find_mixture
from mogp.decision.ranges import good_range
from mogp.decision.results import Check, Choice, Criteria, Verdict
from mogp.decision.rewards import rewards
from mogp.decision.rules import make_rule
from mogp.decision.rules.base import Pick


def decide(
    evidence: Evidence,
    criteria: Criteria,
    checks: Sequence[CheckFunction] = COMMON_CHECKS,
    remedies: Mapping[RemedyKind, Remedy] | None = None,
    *,
    pick: Pick | None = None,
) -> Choice:
    """`checks` come in order of cause before effect. `pick` is one that was made already."""
    rule = make_rule(evidence, criteria)
    case, sweep = Case(rule, pick or rule.pick), evidence.sweep
    row, status, edge = case.pick
    findings = sorted(filter(None, (check(case) for check in checks)), key=_severity)
    advice, command = _help(findings, remedies or {})
    return Choice(
        weights=None if row is None else case.weights.tolist(),
        rewards=None if row is None else rewards(sweep.objectives, case.weights, sweep.conventions),
        rule=criteria.rule,
        status=status,
        message=rule.explain(case.pick).message,
        advice=advice,
        criteria=criteria,
        point=None if row is None else sweep.point(row),
        edge=None if edge is None else sweep.grid[edge].tolist(),
        break_even=case.break_even,
        wins=case.resampled[0],
        confirmation=case.confirmation,
        verdict="unsupported" if row is None else _verdict(findings),
        checks=tuple(Check(name=f.name, passed=f.passed, detail=f.detail) for f in findings),
        range=good_range(rule, case.pick),
        mixture=find_mixture(rule, case.pick),
        remedy=command,
    )


def _severity(finding: Finding) -> int:
    """Fatal failures, then other failures, then checks that could not be made, then passes."""
    if finding.passed is None:
        return 2
    return 3 if finding.passed else int(not finding.fatal)


def _verdict(findings: Sequence[Finding]) -> Verdict:
    gravest = min(map(_severity, findings), default=2)
    return "unsupported" if gravest == 0 else "supported" if gravest == 3 else "uncertain"


def _help(
    findings: Sequence[Finding], remedies: Mapping[RemedyKind, Remedy]
) -> tuple[str | None, str | None]:
    """The advice and the command for the gravest finding that has any."""
    for finding in findings:
        if not finding.passed and (finding.remedy or finding.advice):
            remedy = remedies.get(finding.remedy, Remedy()) if finding.remedy else Remedy()
            usual = finding.remedy.value if finding.remedy else None
            return remedy.advice or finding.advice or usual, remedy.command
    return None, None
