"""Checks of the search itself: whether the weights matter, and whether it has converged."""

import numpy as np

from mogp.commands.tune.acquisition import halton_points, optimum
from mogp.commands.tune.confirmation import ConfirmationResults
from mogp.commands.tune.model import SearchModel
from mogp.core.task import capped_notes
from mogp.core.text import format_count
from mogp.decision import checks, wording
from mogp.decision.case import Case
from mogp.decision.findings import Finding, RemedyKind

_STRONG_EVIDENCE = 3.0  # a log Bayes factor (Kass and Raftery 1995)
_RISING = 0.05  # the share of the goal that the last half decade of a range must add
_FRONT_ERROR = 0.1  # of an outcome's range
_UNUSED = 0.3  # warped: a quarter of a bound
# The gains, as warped shares of the goal, that are worth searching on for. The second is lower,
# since a straight line understates a concave trade-off.
_MODEL_GAIN, _LINE_GAIN = 0.2, 0.145
_MOST_LUCK = 0.1  # taken off a trial's goal; more would let a very noisy search pass as settled
_PLACES, _HOPE = 2000, 1.0  # how many weights to look at, and how many standard deviations
_AT_EDGE, _BEYOND = 0.05, 0.5  # decades


def check_reach(results: ConfirmationResults, case: Case) -> Finding:
    """Explain a search that found no weights within the bounds, and whether more trials may."""
    model = results.model
    limits = [str(requirement) for requirement in results.model.criteria.require]
    detail = f"No training out of {len(model.trials)} met {wording.listing(limits)}"
    positions = halton_points(*model.space.box, _PLACES, model.random())
    mean, deviation = model.surrogate.response.predict(positions)
    hopeful = model.surrogate.slack(mean) + _HOPE * deviation[model.surrogate.rows]
    if hopeful.min(axis=0).max() > 0 or not model.has_explored:
        detail += ", but weights that were not tried still might."
        return Finding("within reach", False, detail, RemedyKind.TRAINING, fatal=True)
    detail += f", and {'they look impossible together' if limits[1:] else 'it looks out of reach'}."
    advice = results.relax_advice
    advice = advice or "No one requirement is to blame: relax several, or widen --range."
    return Finding("within reach", False, detail, None, advice, fatal=True)


def check_weights_matter(results: ConfirmationResults, case: Case) -> Finding:
    """Check that the weights explain some outcome much better than noise does."""
    model = results.model
    if not (moved := _moved_by_weights(model)) and results.fresh:
        # Repeats at the same weights show the noise, so the evidence may be clearer with them.
        trials = [*model.trials, *(t for t in results.fresh if t not in model.trials)]
        model = SearchModel(model.config, model.outcomes.names, trials, ())
        moved = _moved_by_weights(model)
    trainings = format_count(len(model.trials), "training")
    if moved:
        detail = f"Over {trainings}, the weights move {wording.listing(moved)}."
        return Finding("weights matter", True, detail)
    detail = f"Over {trainings}, no effect of the weights shows above the noise between seeds."
    if not results.model.has_explored:
        return Finding("weights matter", False, detail, RemedyKind.TRAINING)
    advice = "See that your trainer uses them, and start from weights at which it learns."
    return Finding("weights matter", False, detail, None, advice)


def _moved_by_weights(model: SearchModel) -> list[str]:
    surrogate, used = model.surrogate, model.surrogate.used
    varies = np.ptp(surrogate.values[used], axis=1) > 0
    rows = used[varies & (surrogate.response.log_bayes_factors()[used] > _STRONG_EVIDENCE)]
    return list(dict.fromkeys(model.target.outcomes[row] for row in rows))


def check_directions(results: ConfirmationResults, case: Case) -> Finding | None:
    """Fail if the choice rests on an outcome of which either more or less may be better."""
    model = results.model
    used = {model.target.outcomes[row] for row in model.surrogate.used}
    if not (unknown := [name for name in model.unknown_directions if name in used]):
        return None
    detail = f"Nothing says whether more or less is better of {wording.listing(unknown)}."
    advice = (
        "Say so with --costs or --gains, or name the goal with --maximize or --minimize. The "
        "trainings so far are kept."
    )
    fatal = bool(model.criteria.require or _moved_by_weights(model))  # else no direction matters
    return Finding("directions known", False, detail, None, advice, fatal)


def check_episodes(results: ConfirmationResults, case: Case) -> Finding | None:
    """Fail if mogp's own time limit truncated any test episode."""
    notes = capped_notes(sum(trial.capped for trial in (*results.model.trials, *results.fresh)))
    return Finding("episodes complete", False, notes[0]) if notes else None


def check_rule(results: ConfirmationResults, case: Case) -> Finding | None:
    """With no goal, fail if the rule found no knee or plateau on the predicted front."""
    if results.model.target.goal.any():
        return None
    finding = checks.clear(case)
    advice = "Say what you need with --require and --maximize."
    return finding._replace(remedy=None, advice=advice)


def check_range(results: ConfirmationResults, case: Case) -> Finding | None:
    """Fail if a weight is at the end of its range, and the goal is still rising there."""
    model, (low, high) = results.model, results.model.space.box
    if not model.target.goal.any():
        return None
    inward = (results.position < low + _AT_EDGE) * 1.0 - (results.position > high - _AT_EDGE)
    for axis in np.flatnonzero(inward):
        inside = results.position + _BEYOND * inward * (np.arange(len(low)) == axis)
        change, deviation = model.surrogate.response.change(results.position, inside[None])
        if (model.target.goal @ (change + deviation))[0] < -_RISING:
            term = model.space.terms[axis + 1]
            detail = f"The weight of {term} is at the end of its range, and going on may pay."
            advice = f"If that is allowed, widen it with --range {term}=LOW:HIGH."
            return Finding("inside the range", False, detail, None, advice)
    return Finding("inside the range", True, "No weight is held back by the end of its range.")


def check_convergence(results: ConfirmationResults, case: Case) -> Finding:
    """Fail if more trials are likely to find better weights."""
    model = results.model
    if not model.target.goal.any():
        return _front_is_known(model)
    if reason := _reason_to_search_on(results):
        return Finding("settled", False, reason, RemedyKind.TRAINING)
    gain = model.expected_gain(results.position)
    detail = f"The model expects one more trial to gain {_about(gain)}."
    return Finding("settled", gain < model.negligible_gain, detail, RemedyKind.TRAINING)


def _reason_to_search_on(results: ConfirmationResults) -> str | None:
    if (trials := len(results.model.trials)) < results.model.least_trials:
        return f"{format_count(trials, 'training')} cannot show what each of the weights does."
    problem = results.model.problem()
    boldest = optimum(problem, results.model.random())
    if not problem.is_met(boldest):
        return "The model knows of no weights that meet every requirement."
    change, deviation = problem.surrogate.response.change(results.position, boldest[None])
    unit = problem.surrogate.goal_unit((results.position + boldest) / 2)
    gain, error = (problem.goal @ np.c_[change, deviation] / unit).tolist()
    if gain - error / 2 > _MODEL_GAIN:
        return f"The model expects weights nearer the bounds to do {np.expm1(gain):.0%} better."
    if (gain := _gain_from_unused_bounds(results) / unit) > _LINE_GAIN:
        return (
            "The fresh trainings leave much of every bound unused, and the trials suggest that "
            f"using it would gain {np.expm1(gain):.0%}."
        )
    return None


def _gain_from_unused_bounds(results: ConfirmationResults) -> float:
    """The most that the goal rises on a straight line from the fresh means towards a trial's.

    The line ends at the first bound, and of the trials beyond one only the nearest is used. This
    needs no model, so it holds where the model is wrong.
    """
    surrogate = results.model.surrogate
    if results.estimates is None or not len(surrogate.rows):
        return 0.0
    here = surrogate.warp(results.estimates.means[:, None])
    trials = surrogate.warp(surrogate.values)
    if (slack := surrogate.slack(here)).min() < _UNUSED:
        return 0.0
    luck = results.model.noise.clip(max=_MOST_LUCK)
    gains = surrogate.target.goal @ (trials - here - luck[:, None])
    reach = (slack / np.maximum(slack - surrogate.slack(trials), slack)).min(axis=0)
    beyond = reach[(gains > 0) & (reach < 1)]
    return float((gains * reach * (reach >= beyond.max(initial=0))).max())


def _front_is_known(model: SearchModel) -> Finding:
    spans = np.ptp(model.surrogate.values, axis=1)[:, None] + 1e-300
    low, high = model.surrogate.band(model.positions(model.front), deviations=1)
    error = float(np.median((high - low) / 2 / spans, axis=1).max())
    detail = f"The model knows the front to {_about(error)} of each outcome's range."
    return Finding("settled", error < _FRONT_ERROR, detail, RemedyKind.TRAINING)


def _about(share: float) -> str:
    return "less than 1%" if share < 0.01 else f"about {share:.0%}"
