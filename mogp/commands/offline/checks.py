"""The checks behind the verdict: whether the logs cover the policy, and show that it gains."""

from functools import partial

import numpy as np

from mogp.commands.offline import validity
from mogp.commands.offline.evidence import SCORES, Estimates
from mogp.core.arrays import Bools, Floats
from mogp.core.text import counted
from mogp.corpora.tables.log import at_time_limit, state_shows_last_step
from mogp.corpora.tables.table import ReadLog
from mogp.decision import wording
from mogp.decision.case import Case
from mogp.decision.checks import CheckFunction
from mogp.decision.checks.pick import clear, requirements, stable
from mogp.decision.findings import Finding, Remedy, RemedyKind
from mogp.decision.results import Choice
from mogp.decision.rules.constraints import Constraints
from mogp.decision.statistics import estimate

BEATS_THE_LOGS = "beats the logs"
_OVERLAP, _MARKOV, _AGREEMENT = "overlap", "Markov state", "estimators agree"
# These checks are about the chosen weights, and cast no doubt on the estimates at the others.
_OF_THE_CHOICE = {
    *("effective sample size", "rare outcomes", BEATS_THE_LOGS, "worth its cost"),
    *("clear choice", "requirements", "stable"),
}
_EVERYONE = 0.99  # of the rows
_ENOUGH, _TOO_FEW = 50, 20  # effective episodes
_MISSING = 0.03  # how far the mean importance weight may lie from 1, whatever the sample's size
_MATERIAL = 0.1  # of an objective's range over the curve and the logs
_MAX_AUTOCORRELATION = 0.05  # a correlation
_NO_COMPARISON = "the logs cannot show what any other policy would do"
_EXPLORE = "Log some decisions with the action drawn at random, and record its propensity."
_MORE = "Log more decisions, or group the actions into fewer."

REMEDIES = {
    RemedyKind.TESTS: Remedy("Log more decisions, or ask for less with --require."),
    RemedyKind.TRAINING: Remedy(
        "If the objectives should conflict, log more decisions or more columns."
    ),
    RemedyKind.WIDER: Remedy("Say what you need with --require, and --minimize or --maximize."),
}


def all_checks(estimates: Estimates, read: ReadLog, shares: Floats) -> list[CheckFunction]:
    """Causes come before their effects. Once a rule is found, no other answer means anything.

    `shares` is as `validity.latest_rows` takes it.
    """
    if estimates.audit.assignment == "rule":
        return [partial(_fixed_rule, estimates)]
    coverage = (_overlap, _sample_size, _common_enough, _markov, _agreement)
    return [
        *(partial(validity.reported, doubt) for doubt in read.doubts),
        partial(validity.no_leak, estimates, read.roles),
        partial(validity.no_hidden_cause, estimates, read.roles),
        *(partial(check, estimates) for check in coverage),
        partial(validity.latest_rows, estimates, read.roles, shares),
        clear,
        partial(_beats_the_logs, estimates, shares[0]),
        partial(_worth_its_cost, estimates),
        *(requirements, _stable_if_chosen),
    ]


def usable(estimates: Estimates, choice: Choice) -> Bools:
    """The weights whose estimates a claim of a gain may rest on."""
    failed = {check.name for check in choice.checks if not check.passed} - _OF_THE_CHOICE
    refused = choice.verdict == "unsupported" and choice.weights is not None
    return (estimates.effective >= _ENOUGH) & (not (refused or failed))


def _imbalance(estimates: Estimates) -> np.ndarray:
    """For each weight, -1 or 1 where the importance weights average clearly under or over 1."""
    gaps = [estimate(each - 1, SCORES) for each in estimates.fit.learned.overlap.T]
    return np.array(
        [np.sign(gap.mean) * (abs(gap.mean) > _MISSING and gap.p_value < 0.002) for gap in gaps]
    )


def _fixed_rule(estimates: Estimates, case: Case) -> Finding:
    detail = f"The logged actions follow a fixed rule, so {_NO_COMPARISON}."
    return _unexplained_actions(estimates, detail, _EXPLORE)


def _unexplained_actions(estimates: Estimates, detail: str, advice: str) -> Finding:
    """A fatal lack of overlap. If some columns reveal the action, they may be the cause."""
    leak = next(iter(estimates.audit.leaks), None)
    if leak and leak.kind == "propensity":
        detail, advice = f"{leak.finding}, and with the rest of the state, the action.", leak.advice
    elif leak and leak.kind == "action":
        subject = "one of them" if len(leak.columns) > 1 else "it"
        detail = (
            f"{leak.finding}. Either {subject} was recorded after the decision, or the actions "
            f"follow a fixed rule, and then {_NO_COMPARISON}."
        )
        advice = f"{leak.advice} Otherwise: {advice[0].lower()}{advice[1:]}"
    return Finding(_OVERLAP, False, detail, advice=advice, fatal=True)


def _overlap(estimates: Estimates, case: Case) -> Finding:
    name, given = _OVERLAP, estimates.log.propensities is not None
    if estimates.audit.assignment == "unmodelled":
        detail = (
            "The logged actions follow a pattern that the estimated propensities miss, and that "
            "may be a fixed rule."
        )
        return _unexplained_actions(
            estimates, detail, f"Give the true chances in --propensity. {_EXPLORE}"
        )
    imbalance, means = _imbalance(estimates), estimates.fit.learned.overlap.mean(axis=0)
    if not imbalance.any():
        detail = f"The importance weights average {means[case.row]:.2f}, and should average 1."
        return Finding(name, True, detail)
    row = case.row if imbalance[case.row] else np.abs((means - 1) * imbalance).argmax()
    cause = "the logs lack some of that policy's actions" if means[row] < 1 else ""
    causes = " or ".join(filter(None, (cause, "the propensities are wrong")))
    detail = (
        f"At the weights {wording.weights(case.sweep.grid[row])} the importance weights average "
        f"{means[row]:.2f} where they should average 1, so {causes}."
    )
    advice = "Check that the propensity is the chance of the action that was taken. " * given
    return Finding(name, False, detail, advice=advice + _EXPLORE, fatal=bool(imbalance[case.row]))


def _sample_size(estimates: Estimates, case: Case) -> Finding:
    size, episodes = estimates.effective[case.row], len(estimates.log.lengths)
    detail = f"The estimate rests on an effective {size:,.0f} of {counted(episodes, case.noun)}"
    detail += "." if size >= _ENOUGH else f", and needs {_ENOUGH}."
    passed, fatal = bool(size >= _ENOUGH), bool(size < _TOO_FEW)
    return Finding("effective sample size", passed, detail, advice=_MORE, fatal=fatal)


def _common_enough(estimates: Estimates, case: Case) -> Finding | None:
    """It fails only for the choice, but names every weight that is in doubt."""
    rows = [row for row, names in enumerate(estimates.rare) if names]
    if not rows:
        return None
    names = wording.listing([*dict.fromkeys(name for each in estimates.rare for name in each)])
    rows.sort(key=lambda row: row != case.row)
    weights = [wording.weights(case.sweep.grid[row]) for row in rows]
    detail = (
        f"at the weights {wording.listing(weights if len(rows) < 7 else [*weights[:5], 'others'])}"
        f", the logs hold too little {names} under the policy to measure it well, so the policy "
        "may fall short of the best there."
    )
    passed = case.row not in rows
    detail = f"The choice is not affected, but {detail}" if passed else wording.capital(detail)
    return Finding("rare outcomes", passed, detail, advice=_MORE)


def _markov(estimates: Estimates, case: Case) -> Finding | None:
    """If the state held all that matters, one step's error would say nothing of the next's."""
    name, autocorrelation = _MARKOV, estimates.fit.autocorrelation
    if autocorrelation is None or estimates.fit.estimator != "marginal":
        return None
    log = estimates.log
    if (at_time_limit(log.lengths) & ~log.cut_off).any() and not state_shows_last_step(
        log.lengths, log.states
    ):
        detail = f"Episodes end after {log.lengths.max()} steps, but the state does not count them."
        advice = "Name the step in --state too, or say in a column terminated which really ended."
        return Finding(name, False, detail, advice=advice)
    for objective, values in zip(case.sweep.objectives.names, autocorrelation.T, strict=True):
        found = estimate(values * np.sign(values.mean()), SCORES)
        if found.exceeds(_MAX_AUTOCORRELATION, tries=autocorrelation.shape[1]):
            detail = (
                f"The model's errors in {objective} carry over from step to step (a correlation of "
                f"{values.mean():.2f}), so the state misses something that the estimate needs."
            )
            advice = "Add to the state whatever lasts through an episode, or the step itself."
            return Finding(name, False, detail, advice=advice)
    return Finding(name, True, "The model's errors do not carry over from step to step.")


def _agreement(estimates: Estimates, case: Case) -> Finding:
    name, fit, objectives = _AGREEMENT, estimates.fit, case.sweep.objectives
    robust, sampled = fit.learned.robust[:, case.row], fit.learned.sampled[:, case.row]
    spans = np.ptp([*fit.scores.mean(axis=0), fit.logged.mean(axis=0)], axis=0)
    for at, objective in enumerate(objectives.names):
        gaps = (robust - sampled)[:, at] * objectives.scales[at]
        found = estimate(gaps * np.sign(gaps.mean()), SCORES)
        if found.exceeds(_MATERIAL * spans[at], tries=len(objectives), alpha=0.01):
            gap = wording.change(objective, gaps.mean(), case.sweep.conventions)
            detail = (
                f"In {objective}, the doubly robust estimate is {gap} from importance sampling."
            )
            advice = "Check the propensities, and that the state holds all that drove the actions."
            return Finding(name, False, detail, advice=advice)
    return Finding(name, True, "The doubly robust estimate agrees with importance sampling.")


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
    name, objectives, means = (
        "worth its cost",
        case.sweep.objectives,
        case.sweep.totals[0].mean(axis=1),
    )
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
            return Finding(name, False, detail, advice=_MORE)
    return Finding(name, True, "What the choice gives up in one objective buys a gain in another.")


def _stable_if_chosen(case: Case) -> Finding | None:
    """A best guess has failed a check already, and a single policy has no rival."""
    return stable(case) if case.pick.status == "chosen" and len(case.sweep.grid) > 1 else None
