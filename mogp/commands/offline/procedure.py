"""From a log to a policy, its evidence and a decision."""

from dataclasses import replace
from typing import Any

import numpy as np

from mogp.commands.offline import answer, checks, gains, validity
from mogp.commands.offline.audit import audit
from mogp.commands.offline.crossfit import cross_fit
from mogp.commands.offline.evidence import Estimates
from mogp.commands.offline.imbalance import find_imbalance
from mogp.commands.offline.results import LOGGED, LogSummary
from mogp.commands.offline.rule import make_table_rule
from mogp.commands.offline.support import SampledPolicy
from mogp.core.arrays import Floats
from mogp.corpora.tables.table import ReadLog
from mogp.decision.choice import decide
from mogp.decision.results import Choice, Criteria
from mogp.learners.table.basis import choose_basis
from mogp.learners.table.behaviour import fit_behaviour
from mogp.policies.table import Standing, TablePolicy


def analyse(
    read: ReadLog,
    weights: Floats | None,
    criteria: Criteria,
    rng: np.random.Generator,
    *,
    allow_untried: bool = False,
) -> tuple[dict[str, Any], TablePolicy]:
    """Learn, value and choose. Returns the fields of an `OfflineResult`, and the policy."""
    read = _check_balance(read, rng.spawn(1)[0])
    log = read.log

    # Learn one policy for all weights, and value it on held-out rows.
    basis = choose_basis(log, rng)
    behaviour = fit_behaviour(basis, rng)
    audited = audit(basis, behaviour, rng)
    if audited.assignment == "rule":
        behaviour = behaviour.without_choice()
    behaviour = replace(behaviour, allow_untried=allow_untried)
    fit = cross_fit(basis, behaviour, weights, rng)
    estimates = Estimates(log, fit, audited)
    sampled = SampledPolicy(basis, behaviour, estimates, rng)

    # Pick the weights, and check the pick.
    searched = weights is None or len(log.schema.objectives) == 1
    rule = make_table_rule(estimates, criteria, searched=searched)
    read = replace(read, doubts=[*read.doubts, *sampled.untried_doubts(rule.pick.row)])
    all_checks = checks.all_checks(estimates, read, sampled.shares_over_time)
    choice = decide(rule.evidence, criteria, all_checks, checks.REMEDIES, rule=rule)

    default_weights = None if choice.verdict == "unsupported" else choice.weights
    standing = Standing(verdict=choice.verdict, reason=choice.checks[0].detail)
    model = (basis.features, behaviour, fit.q, fit.weights)
    policy = TablePolicy(log.schema, *model, default_weights, standing)
    return _result_fields(read, estimates, sampled, choice, rule.pick.row), policy


def _result_fields(
    read: ReadLog, estimates: Estimates, sampled: SampledPolicy, choice: Choice, row: int | None
) -> dict[str, Any]:
    """Gather the fields of the result. `row` is the choice's position on the curve."""
    summary = _summary(read)
    curves = {name: sweep.points() for name, sweep in estimates.sweeps.items()}
    differences, comparison = None, answer.CANNOT_TELL
    if row is not None and choice.verdict != "unsupported":
        differences = gains.differences(estimates, row)
        comparison = answer.comparison(
            differences, curves[LOGGED][0], estimates.conventions, assumed=not summary.randomized
        )
    elif any(check.name == checks.BEATS_THE_LOGS and check.passed for check in choice.checks):
        comparison = "No policy is recommended."
    has_overlap = estimates.audit.assignment == "chance"
    leaks = [f"{leak.finding}. {leak.advice}" for leak in estimates.audit.leaks]
    return {
        "objectives": read.log.schema.objectives.names,
        "curves": curves,
        "choice": choice,
        "differences": differences,
        "comparison": comparison,
        "effects": gains.effects(estimates, sampled.coverage) if has_overlap else (),
        "gains": gains.free_gains(estimates, checks.usable(estimates, choice)),
        "untried": sampled.describe_untried(row) if has_overlap else (),
        "support": sampled.support(),
        "estimator": estimates.fit.estimator,
        "log": summary,
        "conventions": estimates.conventions,
        "notes": (*leaks, *read.notes),
    }


def _check_balance(read: ReadLog, rng: np.random.Generator) -> ReadLog:
    """Leave out the columns that the action moves.

    Only where actions were drawn at random can such a column be told from a cause of the action.
    """
    # Over episodes, the chances usually depend on the state, so they must be given.
    if not (read.roles.propensity or (read.roles.randomized and not read.log.sequential)):
        return read
    log, imbalance = read.log, find_imbalance(read.log, rng)
    if log.propensities is None and not (imbalance.moved or imbalance.pair or imbalance.suspects):
        # Every row had the same chances, so a model of them would only add noise.
        shares = np.bincount(log.actions) / len(log.actions)
        return replace(read, log=replace(log, propensities=shares[log.actions]))
    left_out, doubt = validity.judge_imbalance(imbalance, read.roles)
    if doubt is None:
        return read
    notes = [f"Left out of the state, since the action moves them: {', '.join(left_out)}."]
    return replace(
        read,
        log=read.log.without(left_out),
        notes=read.notes + notes * bool(left_out),
        doubts=[*read.doubts, doubt],
    )


def _summary(read: ReadLog) -> LogSummary:
    log = read.log
    return LogSummary(
        name=read.name,
        columns=log.schema,
        rows=len(log.actions),
        episodes=len(log.lengths),
        users=len(np.unique(log.users)),
        cut_off=log.cut_off.sum(),
        shares=tuple(np.bincount(log.actions) / len(log.actions)),
        propensities="given" if read.roles.propensity else "estimated",
        randomized=bool(read.roles.propensity or read.roles.randomized),
        user=read.roles.user,
        time=read.roles.time,
    )
