"""The checks behind the verdict of `tune`. Only fresh trainings can make it "supported"."""

from functools import partial

import numpy as np

from mogp.commands.tune.acquisition import best_next_trial, halton_points, optimum
from mogp.commands.tune.confirmation import ConfirmationResults
from mogp.core.task import capped_notes
from mogp.core.text import counted
from mogp.decision import checks, wording
from mogp.decision.case import Case
from mogp.decision.checks import CheckFunction
from mogp.decision.findings import Finding, RemedyKind

_STRONG_EVIDENCE = 3.0  # a log Bayes factor (Kass and Raftery 1995)
_SETTLED = 0.05  # the expected relative gain of one more trial
_PLACES, _HOPE = 2000, 1.0  # how many weights to look at, and how many standard deviations
_AT_EDGE, _BEYOND = 0.05, 0.5  # decades


def search_checks(results: ConfirmationResults) -> list[CheckFunction]:
    """The checks that apply, with causes before their effects."""
    of_search = [weights_matter, directions_known, episodes_complete, clear, inside_range, settled]
    of_confirmation = [trainings_finish, seeds_differ, as_predicted, requirements]
    chosen = (
        [within_reach, weights_matter] if results.is_infeasible else of_search + of_confirmation
    )
    return [partial(check, results) for check in chosen]


def within_reach(results: ConfirmationResults, case: Case) -> Finding:
    model, limits = (
        results.model,
        [str(requirement) for requirement in results.model.criteria.require],
    )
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


def weights_matter(results: ConfirmationResults, case: Case) -> Finding:
    surrogate, trainings = results.model.surrogate, counted(len(results.model.trials), "training")
    used = np.array(surrogate.used)
    varies = np.ptp(surrogate.values[used], axis=1) > 0
    moved = used[varies & (surrogate.response.log_bayes_factors()[used] > _STRONG_EVIDENCE)]
    if len(moved):
        names = wording.listing(
            list(dict.fromkeys(results.model.target.outcomes[row] for row in moved))
        )
        return Finding("weights matter", True, f"Over {trainings}, the weights move {names}.")
    detail = f"Over {trainings}, no effect of the weights shows above the noise between seeds."
    if not results.model.has_explored:
        return Finding("weights matter", False, detail, RemedyKind.TRAINING)
    advice = "See that your trainer uses them, and start from weights at which it learns."
    return Finding("weights matter", False, detail, None, advice)


def directions_known(results: ConfirmationResults, case: Case) -> Finding | None:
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
    fatal = bool(weights_matter(results, case).passed)  # if not, no direction changes the answer
    return Finding("directions known", False, detail, None, advice, fatal)


def episodes_complete(results: ConfirmationResults, case: Case) -> Finding | None:
    notes = capped_notes(sum(trial.capped for trial in (*results.model.trials, *results.fresh)))
    return Finding("episodes complete", False, notes[0]) if notes else None


def clear(results: ConfirmationResults, case: Case) -> Finding | None:
    if results.model.target.goal.any():
        return None
    finding = checks.clear(case)
    advice = "Say what you need with --require and --maximize."
    return finding._replace(remedy=None, advice=advice)


def inside_range(results: ConfirmationResults, case: Case) -> Finding | None:
    """Fail if a weight is at the end of its range, and the goal is still rising there."""
    model, (low, high) = results.model, results.model.space.box
    if not model.target.goal.any():
        return None
    inward = (results.position < low + _AT_EDGE) * 1.0 - (results.position > high - _AT_EDGE)
    for axis in np.flatnonzero(inward):
        inside = results.position + _BEYOND * inward * (np.arange(len(low)) == axis)
        change, deviation = model.surrogate.response.change(results.position, inside[None])
        if (model.target.goal @ (change + deviation))[0] < -_SETTLED:
            term = model.space.terms[axis + 1]
            detail = f"The weight of {term} is at the end of its range, and going on may pay."
            advice = f"If that is allowed, widen it with --range {term}=LOW:HIGH."
            return Finding("inside the range", False, detail, None, advice)
    return Finding("inside the range", True, "No weight is held back by the end of its range.")


def settled(results: ConfirmationResults, case: Case) -> Finding:
    model = results.model
    if model.target.goal.any():
        problem = model.problem_with_margins
        doubt = best_next_trial(problem, model.random(), results.position)[1]
        if not problem.is_met(optimum(problem, model.random())):
            detail = "The model knows of no weights that meet every requirement."
            return Finding("settled", False, detail, RemedyKind.TRAINING)
        if (cost := model.cost_of_uncertainty(results.position)) > 2 * _SETTLED:
            detail = (
                "The model is too unsure to go near weights that it expects to do "
                f"{np.expm1(cost):.0%} better."
            )
            return Finding("settled", False, detail, RemedyKind.TRAINING)
        detail = f"The model expects one more trial to gain {_about(doubt)}."
        return Finding("settled", doubt < _SETTLED, detail, RemedyKind.TRAINING)
    front = model.positions(model.front)
    spans = np.ptp(model.surrogate.values, axis=1)[:, None] + 1e-300
    low, high = model.surrogate.band(front, 1)
    doubt = float(np.median((high - low) / 2 / spans, axis=1).max())
    detail = f"The model knows the front to {_about(doubt)} of each outcome's range."
    return Finding("settled", doubt < 2 * _SETTLED, detail, RemedyKind.TRAINING)


def trainings_finish(results: ConfirmationResults, case: Case) -> Finding | None:
    if not results.crashes:
        return None
    tried = counted(len(results.crashes) + len(results.fresh), "fresh training")
    detail = f"{len(results.crashes)} of {tried} at these weights failed: {results.crashes[0]}."
    advice = "Find out why trainings fail at these weights before you rely on them."
    return Finding("trainings finish", False, detail, None, advice, fatal=not results.fresh)


def seeds_differ(results: ConfirmationResults, case: Case) -> Finding | None:
    if results.seeded or not results.fresh or not results.repeats_exactly:
        return None
    detail = "The fresh trainings gave the very same outcomes, so they count as one."
    advice = "Give each training its own seed: {seed} in a command, or a seed column in a table."
    return Finding("seeds differ", False, detail, None, advice)


def as_predicted(results: ConfirmationResults, case: Case) -> Finding:
    name, surrogate = "holds afresh", results.model.surrogate
    if not results.fresh:
        detail = "No fresh training has tested these weights, so all this is the model's guess."
        return Finding(name, None, detail, RemedyKind.TESTS)
    tests, worse = counted(len(results.fresh), "fresh training"), results.far_worse
    if results.far_better is not None:
        detail = f"Most of {tests} did much better on {results.far_better} than the model expected."
        return Finding(name, False, detail, RemedyKind.TRAINING)
    if not worse.any():
        return Finding(name, True, f"Of {tests}, none was far from what the model expected.")
    outcome = results.model.target.outcomes[surrogate.used[worse.sum(axis=1).argmax()]]
    count = worse.any(axis=0).sum()
    detail = f"{count} of {tests} did much worse on {outcome} than the model expected."
    return Finding(
        name, False, detail, RemedyKind.SEEDS if results.collapsed else RemedyKind.TRAINING
    )


def requirements(results: ConfirmationResults, case: Case) -> Finding | None:
    finding = checks.requirements(case) if results.fresh else None
    if finding and finding.passed and (missed := results.missed_today):
        detail = f"The trainings of this run miss {missed}, although stored ones met it."
        return Finding("requirements", False, detail, None, "Start afresh, with --force.", True)
    if finding and finding.passed and results.collapsed:
        return finding._replace(detail=f"{finding.detail[:-1]}, by the seeds that did not fail.")
    return finding._replace(remedy=RemedyKind.TRAINING) if finding and finding.fatal else finding


def _about(share: float) -> str:
    return "less than 1%" if share < 0.01 else f"about {share:.0%}"
