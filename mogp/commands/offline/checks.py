"""The checks that are particular to logs. They join the common ones in making the verdict."""

from functools import partial

import numpy as np

from mogp.commands.offline.evidence import SCORES, Estimates
from mogp.core.arrays import Bools
from mogp.core.text import counted
from mogp.corpora.tables.log import at_time_limit, state_shows_last_step
from mogp.decision import wording
from mogp.decision.case import Case
from mogp.decision.checks import CheckFunction
from mogp.decision.checks.pick import clear, requirements, stable
from mogp.decision.findings import Finding, Remedy, RemedyKind
from mogp.decision.results import Choice
from mogp.decision.statistics import estimate

_OVERLAP, _LEAK, _MARKOV, _AGREEMENT = "overlap", "no leak", "Markov state", "estimators agree"
_STEPS = "no missing steps"
_ENOUGH, _TOO_FEW = 50, 20  # effective episodes
_MISSING = 0.03  # how far the mean importance weight may lie from 1, whatever the sample's size
_MATERIAL = 0.1  # of an objective's range over the curve and the logs
_MAX_AUTOCORRELATION = 0.05  # a correlation
_FIXED_RULE = "The logged actions follow a fixed rule"
_EXPLORE = "Log some decisions with the action drawn at random, and record its propensity."
_MORE = "Log more decisions, or group the actions into fewer."

REMEDIES = {
    RemedyKind.TESTS: Remedy("Log more decisions, or ask for less with --require."),
    RemedyKind.TRAINING: Remedy(
        "If the objectives should conflict, log more decisions or more columns."
    ),
    RemedyKind.WIDER: Remedy("Say what you need with --require, and --minimize or --maximize."),
}


def all_checks(estimates: Estimates, skipped_steps: str | None) -> list[CheckFunction]:
    """Causes come before their effects. Once a rule is found, no other answer means anything."""
    if estimates.assignment == "rule":
        return [partial(_fixed_rule, estimates)]
    own = (_overlap, _sample_size, _common_enough, _no_leak, _markov, _agreement, _beats_the_logs)
    bound = [partial(check, estimates) for check in own]
    return [partial(_no_missing_steps, skipped_steps), *bound, clear, requirements, stable]


def _no_missing_steps(skipped_steps: str | None, case: Case) -> Finding | None:
    if skipped_steps is None:
        return None
    advice = "Add the missing rows, or number the steps without gaps if none is missing."
    return Finding(_STEPS, False, skipped_steps, advice=advice)


def usable(estimates: Estimates, choice: Choice) -> Bools:
    """The weights whose estimates a claim of a gain may rest on."""
    failed = {check.name for check in choice.checks if not check.passed}
    refused = choice.verdict == "unsupported" and choice.weights is not None
    in_doubt = refused or bool(failed & {_STEPS, _OVERLAP, _LEAK, _MARKOV, _AGREEMENT})
    return (estimates.effective >= _ENOUGH) & (not in_doubt)


def _imbalance(estimates: Estimates) -> np.ndarray:
    """For each weight, -1 or 1 where the importance weights average clearly under or over 1."""
    gaps = [estimate(each - 1, SCORES) for each in estimates.fit.learned.overlap.T]
    return np.array(
        [np.sign(gap.mean) * (abs(gap.mean) > _MISSING and gap.p_value < 0.002) for gap in gaps]
    )


def _fixed_rule(estimates: Estimates, case: Case) -> Finding:
    cause, advice = _FIXED_RULE, _EXPLORE
    for leak in estimates.leaks:
        if leak.kind in ("action", "propensity"):
            cause = f"{_FIXED_RULE}, or the column {leak.column} reveals them"
            advice = f"{leak.advice} Otherwise: {_EXPLORE.lower()}"
    detail = f"{cause}, so the logs cannot show what any other policy would do."
    return Finding(_OVERLAP, False, detail, advice=advice, fatal=True)


def _overlap(estimates: Estimates, case: Case) -> Finding:
    name, given = _OVERLAP, estimates.log.propensities is not None
    if estimates.assignment == "unmodelled":
        detail = (
            "The logged actions follow a pattern that the estimated propensities miss, and that "
            "may be a fixed rule."
        )
        advice = f"Give the true chances in --propensity. {_EXPLORE}"
        return Finding(name, False, detail, advice=advice, fatal=True)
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


def _no_leak(estimates: Estimates, case: Case) -> Finding | None:
    if not estimates.leaks:
        return None
    leak = estimates.leaks[0]
    detail = f"The column {leak.column} gives away {leak.revealed}"
    detail += ", so it may date from after the decision."
    return Finding(_LEAK, False, detail, advice=leak.advice)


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


def _beats_the_logs(estimates: Estimates, case: Case) -> Finding:
    name, grid = "beats the logs", case.sweep.grid
    better = np.array([estimates.gain(*each).exceeds(tries=len(grid)) for each in enumerate(grid)])
    if better[case.row] or (case.pick.row is None and better.any()):
        where = "its own" if case.pick.row is not None else "some"
        return Finding(name, True, f"At {where} weights the policy beats the logs beyond chance.")
    advice = "Log more decisions, or add columns that say where each action works."
    if better.any():
        detail = "At the chosen weights the policy does no better than the logs, beyond chance."
        return Finding(name, False, detail, advice=advice)
    detail = "At no weights does the policy do better than the logged behaviour, beyond chance."
    return Finding(name, False, detail, advice=advice, fatal=True)
