"""From a log to a policy, its evidence and a decision."""

from typing import Any

import numpy as np

from mogp.commands.offline import checks
from mogp.commands.offline.audit import audit_actions, find_leaks, find_propensity
from mogp.commands.offline.crossfit import cross_fit
from mogp.commands.offline.evidence import Estimates
from mogp.commands.offline.gains import compare_with_logs
from mogp.commands.offline.results import LEARNER, LogSummary, Support
from mogp.commands.offline.segments import describe_policy
from mogp.core.arrays import Floats, Ints
from mogp.corpora.tables.table import ReadLog
from mogp.decision.choice import decide
from mogp.decision.evidence import Evidence
from mogp.decision.results import Criteria
from mogp.learners.table.basis import Basis, choose_basis
from mogp.learners.table.behaviour import Behaviour, fit_behaviour
from mogp.learners.table.learner import greedy_policies
from mogp.policies.table import Standing, TablePolicy

_DESCRIBED = 3000  # rows from which a policy is described


def analyse(
    read: ReadLog, weights: Floats | None, criteria: Criteria, rng: np.random.Generator
) -> tuple[dict[str, Any], TablePolicy]:
    """The fields of an `OfflineResult` that the log decides, and the policy."""
    log, basis = read.log, choose_basis(read.log, rng)
    behaviour, leaks = fit_behaviour(basis, rng), find_leaks(log, rng)
    if (assignment := audit_actions(basis, behaviour, rng)) == "rule":
        behaviour = behaviour.without_choice()
    if log.propensities is None:
        leaks |= find_propensity(log, assignment)
    fit = cross_fit(basis, behaviour, weights, rng)
    estimates = Estimates(log, fit, assignment, [] if read.state_named else [*leaks.values()])
    evidence = Evidence(estimates.sweeps[LEARNER])
    choice = decide(
        evidence, criteria, checks.all_checks(estimates, read.skipped_steps), checks.REMEDIES
    )
    gains, comparison = compare_with_logs(estimates, checks.usable(estimates, choice))
    warnings = [
        f"The column {leak.column} gives away {leak.revealed}. {leak.advice}"
        for leak in leaks.values()
    ]
    fields = {
        "objectives": log.schema.objectives.names,
        "curves": {name: sweep.points() for name, sweep in estimates.sweeps.items()},
        "choice": choice,
        "gains": gains,
        "comparison": comparison,
        "support": _support(basis, behaviour, estimates, rng),
        "estimator": fit.estimator,
        "log": _summary(read),
        "conventions": estimates.conventions,
        "notes": (*warnings, *read.notes),
    }
    default = None if choice.verdict == "unsupported" else choice.weights
    standing = Standing(verdict=choice.verdict, reason=choice.checks[0].detail)
    model = (basis.features, behaviour, fit.q, fit.weights)
    return fields, TablePolicy(log.schema, *model, default, standing)


def _support(
    basis: Basis, behaviour: Behaviour, estimates: Estimates, rng: np.random.Generator
) -> list[Support]:
    log, fit = basis.log, estimates.fit
    rows = rng.permutation(len(log.actions))[:_DESCRIBED]
    features, index = basis.encode(rows)
    taken = greedy_policies(fit.q, fit.weights, behaviour)(features)[index].T
    return [
        Support(
            effective_size=estimates.effective[at],
            overlap=fit.learned.overlap[:, at].mean(),
            rare=estimates.rare[at],
            departures=(actions != log.actions[rows]).mean(),
            shares=_shares(actions, len(log.schema.actions)),
            segments=describe_policy(log.schema, log.states[rows], actions),
        )
        for at, actions in enumerate(taken)
    ]


def _summary(read: ReadLog) -> LogSummary:
    log = read.log
    return LogSummary(
        name=read.name,
        columns=log.schema,
        rows=len(log.actions),
        episodes=len(log.lengths),
        users=len(np.unique(log.users)),
        cut_off=log.cut_off.sum(),
        shares=_shares(log.actions, len(log.schema.actions)),
        propensities="estimated" if log.propensities is None else "given",
    )


def _shares(actions: Ints, count: int) -> tuple[float, ...]:
    return tuple(np.bincount(actions, minlength=count) / len(actions))
