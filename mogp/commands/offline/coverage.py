"""The checks of whether the logs cover the policy, so that its off-policy estimates hold."""

import numpy as np

from mogp.commands.offline.evidence import SCORES, Estimates
from mogp.core.text import format_count
from mogp.corpora.tables.log import at_time_limit, state_shows_last_step
from mogp.decision import wording
from mogp.decision.case import Case
from mogp.decision.findings import Finding
from mogp.decision.statistics import estimate

MIN_EFFECTIVE = 50  # an effective sample of fewer episodes makes the verdict uncertain
_TOO_FEW = 20  # and of fewer than this, unsupported
_WEIGHT_TOLERANCE = 0.03  # how far the mean importance weight may lie from 1, in any sample
_MAX_DISAGREEMENT = 0.1  # between two estimators, as a share of the objective's range
_MAX_AUTOCORRELATION = 0.05
_OVERLAP, _MARKOV, _AGREEMENT = "overlap", "Markov state", "estimators agree"
_NO_COMPARISON = "the logs cannot show what any other policy would do"
_EXPLORE = "Log some decisions with the action drawn at random, and record its propensity."
LOG_MORE = "Log more decisions, or group the actions into fewer."


def _weight_errors(estimates: Estimates) -> np.ndarray:
    """For each weight, -1 or 1 where the importance weights average clearly under or over 1."""
    gaps = [estimate(each - 1, SCORES) for each in estimates.fit.learned.overlap.T]
    return np.array(
        [
            np.sign(gap.mean) * (abs(gap.mean) > _WEIGHT_TOLERANCE and gap.p_value < 0.002)
            for gap in gaps
        ]
    )


def fixed_rule(estimates: Estimates, case: Case) -> Finding:
    """Report a deterministic behaviour policy, under which no other policy can be valued."""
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


def check_overlap(estimates: Estimates, case: Case) -> Finding:
    """Check that the importance weights average 1, as they do if the logs cover the policy."""
    name, given = _OVERLAP, estimates.log.propensities is not None
    if estimates.audit.assignment == "unmodelled":
        detail = (
            "The logged actions follow a pattern that the estimated propensities miss, and that "
            "may be a fixed rule."
        )
        return _unexplained_actions(
            estimates, detail, f"Give the true chances in --propensity. {_EXPLORE}"
        )
    errors = _weight_errors(estimates)
    means = estimates.fit.learned.overlap.mean(axis=0)
    if not errors.any():
        detail = f"The importance weights average {means[case.row]:.2f}, and should average 1."
        return Finding(name, True, detail)
    row = case.row if errors[case.row] else np.abs((means - 1) * errors).argmax()
    cause = "the logs lack some of that policy's actions" if means[row] < 1 else ""
    causes = " or ".join(filter(None, (cause, "the propensities are wrong")))
    detail = (
        f"At the weights {wording.weights(case.sweep.grid[row])} the importance weights average "
        f"{means[row]:.2f} where they should average 1, so {causes}."
    )
    advice = "Check that the propensity is the chance of the action that was taken. " * given
    return Finding(name, False, detail, advice=advice + _EXPLORE, fatal=bool(errors[case.row]))


def check_sample_size(estimates: Estimates, case: Case) -> Finding:
    """Check Kish's effective sample size of the importance weights."""
    size, episodes = estimates.effective[case.row], len(estimates.log.lengths)
    detail = (
        f"The estimate rests on an effective {size:,.0f} of {format_count(episodes, case.noun)}"
    )
    detail += "." if size >= MIN_EFFECTIVE else f", and needs {MIN_EFFECTIVE}."
    passed, fatal = bool(size >= MIN_EFFECTIVE), bool(size < _TOO_FEW)
    return Finding("effective sample size", passed, detail, advice=LOG_MORE, fatal=fatal)


def check_rare_outcomes(estimates: Estimates, case: Case) -> Finding | None:
    """Check for outcomes too rare to measure. Fail only at the choice, but name every weight."""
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
    return Finding("rare outcomes", passed, detail, advice=LOG_MORE)


def check_markov_state(estimates: Estimates, case: Case) -> Finding | None:
    """Check that successive Bellman errors are uncorrelated, as they are in a Markov state."""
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


def check_agreement(estimates: Estimates, case: Case) -> Finding:
    """Check that the doubly robust estimate agrees with importance sampling alone."""
    name, fit, objectives = _AGREEMENT, estimates.fit, case.sweep.objectives
    robust, sampled = fit.learned.robust[:, case.row], fit.learned.sampled[:, case.row]
    spans = np.ptp([*fit.scores.mean(axis=0), fit.logged.mean(axis=0)], axis=0)
    for at, objective in enumerate(objectives.names):
        gaps = (robust - sampled)[:, at] * objectives.scales[at]
        found = estimate(gaps * np.sign(gaps.mean()), SCORES)
        if found.exceeds(_MAX_DISAGREEMENT * spans[at], tries=len(objectives), alpha=0.01):
            gap = wording.change(objective, gaps.mean(), case.sweep.conventions)
            detail = (
                f"In {objective}, the doubly robust estimate is {gap} from importance sampling."
            )
            advice = "Check the propensities, and that the state holds all that drove the actions."
            return Finding(name, False, detail, advice=advice)
    return Finding(name, True, "The doubly robust estimate agrees with importance sampling.")
