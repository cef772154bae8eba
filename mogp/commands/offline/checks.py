"""The checks behind the verdict: their order, and those of whether the choice gains anything."""

from functools import partial

import numpy as np

from mogp.commands.offline import coverage, validity
from mogp.commands.offline.evidence import Estimates
from mogp.core.arrays import Bools, Floats
from mogp.corpora.tables.table import ReadLog
from mogp.decision.case import Case
from mogp.decision.checks import CheckFunction
from mogp.decision.checks.pick import clear, requirements, stable
from mogp.decision.findings import Finding, Remedy, RemedyKind
from mogp.decision.results import Choice
from mogp.decision.rules.constraints import Constraints

BEATS_THE_LOGS = "beats the logs"
# These checks are about the chosen weights, and cast no doubt on the estimates at the others.
_OF_THE_CHOICE = {
    *("effective sample size", "rare outcomes", BEATS_THE_LOGS, "worth its cost"),
    *("clear choice", "requirements", "stable"),
}
_EVERYONE = 0.99  # a policy that gives one action to this share of rows counts as constant
_MATERIAL = 0.1  # giving up less than this share of an objective's range needs no gain in return

REMEDIES = {
    RemedyKind.TESTS: Remedy("Log more decisions, or ask for less with --require."),
    RemedyKind.TRAINING: Remedy(
        "If the objectives should conflict, log more decisions or more columns."
    ),
    RemedyKind.WIDER: Remedy("Say what you need with --require, and --minimize or --maximize."),
}


def all_checks(estimates: Estimates, read: ReadLog, shares: Floats) -> list[CheckFunction]:
    """List the checks, with causes before their effects.

    `shares` is (periods, weights, actions): how often the policy takes each action in all rows,
    and then in ever later ones.
    """
    if estimates.audit.assignment == "rule":  # no other check would mean anything
        return [partial(coverage.fixed_rule, estimates)]
    return [
        *(partial(validity.report_doubt, doubt) for doubt in read.doubts),
        partial(validity.check_leaks, estimates, read.roles),
        partial(validity.check_hidden_cause, estimates, read.roles),
        partial(coverage.check_overlap, estimates),
        partial(coverage.check_sample_size, estimates),
        partial(coverage.check_rare_outcomes, estimates),
        partial(coverage.check_markov_state, estimates),
        partial(coverage.check_agreement, estimates),
        partial(validity.check_latest_rows, estimates, read.roles, shares),
        clear,
        partial(_beats_the_logs, estimates, shares[0]),
        partial(_worth_its_cost, estimates),
        requirements,
        _stable_if_chosen,
    ]


def usable(estimates: Estimates, choice: Choice) -> Bools:
    """The weights whose estimates a claim of a gain may rest on."""
    failed = {check.name for check in choice.checks if not check.passed} - _OF_THE_CHOICE
    refused = choice.verdict == "unsupported" and choice.weights is not None
    return (estimates.effective >= coverage.MIN_EFFECTIVE) & (not (refused or failed))


def _beats_the_logs(estimates: Estimates, shares: Floats, case: Case) -> Finding:
    """Test the gain in utility at each weight, and at the choice also in the user's own goal.

    `shares` is (weights, actions): how often the policy takes each action.
    """
    name, grid = BEATS_THE_LOGS, case.sweep.grid

    def is_gain(row: int, mix: Floats) -> bool:
        if shares[row].max() < _EVERYONE:
            return estimates.gain(row, mix).exceeds(tries=len(grid))
        # One action for everyone is the usual test of an experiment, in which nothing is learned.
        effect = estimates.gain(int(shares[row].argmax()), mix, estimates.constants)
        return effect.exceeds(tries=shares.shape[1] - 1)

    better = np.array([is_gain(row, weights) for row, weights in enumerate(grid)])
    if isinstance(case.rule, Constraints) and np.count_nonzero(case.rule.goal) == 1:
        better[case.row] |= is_gain(case.row, case.rule.goal * case.rule.signs)
    if better[case.row] or (case.pick.row is None and better.any()):
        subject = "The policy" if case.pick.row is not None else "At some weights the policy"
        return Finding(name, True, f"{subject} beats the logs beyond chance.")
    advice = "Log more decisions, or add columns that say where each action works."
    if better.any():
        detail = "At the chosen weights the policy does no better than the logs, beyond chance."
        return Finding(name, False, detail, advice=advice)
    detail = "The logs cannot tell whether any policy does better than today's practice."
    return Finding(name, False, detail, advice=advice, fatal=True)


def _worth_its_cost(estimates: Estimates, case: Case) -> Finding | None:
    """If the choice gives up much of one objective, it must get something significant for that.

    Otherwise a policy that spends half of today's budget on nothing would beat the logs.
    """
    name = "worth its cost"
    objectives = case.sweep.objectives
    means = case.sweep.totals[0].mean(axis=1)
    if case.pick.status != "chosen" or min(means.shape) < 2:
        return None
    rows, mixes = np.eye(len(means)), np.eye(len(objectives))
    for at, best in enumerate(means.argmax(axis=0)):
        less = rows[case.row] - rows[best]
        if not estimates.contrast(-less, mixes[at]).exceeds(_MATERIAL * np.ptp(means[:, at])):
            continue
        tries = (
            len(objectives) - 1 if case.row in case.sweep.grid.argmax(axis=0) else len(objectives)
        )
        if not any(estimates.contrast(less, mix).exceeds(tries=tries) for mix in mixes):
            detail = (
                f"The weights {case.sweep.format_weights(best)} do better in {objectives.names[at]}"
                ", and the logs cannot tell whether they do worse in anything."
            )
            return Finding(name, False, detail, advice=coverage.LOG_MORE)
    return Finding(name, True, "What the choice gives up in one objective buys a gain in another.")


def _stable_if_chosen(case: Case) -> Finding | None:
    """A best guess has failed a check already, and a single policy has no rival."""
    return stable(case) if case.pick.status == "chosen" and len(case.sweep.grid) > 1 else None
