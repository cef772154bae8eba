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
from mogp.commands.offline.rule import table_rule
from mogp.commands.offline.support import SampledPolicy
from mogp.core.arrays import Floats
from mogp.corpora.tables.table import ReadLog
from mogp.decision.choice import decide
from mogp.decision.results import Criteria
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
    """The fields of an `OfflineResult` that the log decides, and the policy."""
    read = _check_balance(read, rng.spawn(1)[0])
    log, basis = read.log, choose_basis(read.log, rng)
    behaviour = fit_behaviour(basis, rng)
    if (found := audit(basis, behaviour, rng)).assignment == "rule":
        behaviour = behaviour.without_choice()
    behaviour = replace(behaviour, allow_untried=allow_untried)
    fit = cross_fit(basis, behaviour, weights, rng)
    estimates = Estimates(log, fit, found)
    sampled = SampledPolicy(basis, behaviour, estimates, rng)

    rule = table_rule(
        estimates, criteria, searched=weights is None or len(log.schema.objectives) == 1
    )
    row = rule.pick.row
    read = replace(read, doubts=[*read.doubts, *sampled.untried_doubts(row)])
    all_checks = checks.all_checks(estimates, read, sampled.shares_over_time)
    choice = decide(rule.evidence, criteria, all_checks, checks.REMEDIES, rule=rule)

    summary, curves = (
        _summary(read),
        {name: each.points() for name, each in estimates.sweeps.items()},
    )
    differences, comparison, default = None, answer.CANNOT_TELL, None
    if row is not None and choice.verdict != "unsupported":
        differences, default = gains.differences(estimates, row), choice.weights
        logged, assumed = curves[LOGGED][0], not summary.randomized
        comparison = answer.comparison(differences, logged, estimates.conventions, assumed=assumed)
    elif row is None and any(c.name == checks.BEATS_THE_LOGS and c.passed for c in choice.checks):
        comparison = "No policy is recommended, since none meets the requirements."
    can_compare = found.assignment == "chance"
    fields = {
        "objectives": log.schema.objectives.names,
        "curves": curves,
        "choice": choice,
        "differences": differences,
        "comparison": comparison,
        "effects": gains.effects(estimates, sampled.coverage) if can_compare else (),
        "gains": gains.free_gains(estimates, checks.usable(estimates, choice)),
        "untried": sampled.untried(row) if can_compare else (),
        "support": sampled.support(),
        "estimator": fit.estimator,
        "log": summary,
        "conventions": estimates.conventions,
        "notes": (*(f"{leak.finding}. {leak.advice}" for leak in found.leaks), *read.notes),
    }
    standing = Standing(verdict=choice.verdict, reason=choice.checks[0].detail)
    model = (basis.features, behaviour, fit.q, fit.weights)
    return fields, TablePolicy(log.schema, *model, default, standing)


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
