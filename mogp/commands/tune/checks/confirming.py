"""Checks of the fresh trainings at the chosen weights."""

from mogp.commands.tune.confirmation import ConfirmationResults
from mogp.commands.tune.model import CONVENTIONS
from mogp.core.text import format_count
from mogp.decision import wording
from mogp.decision.case import Case
from mogp.decision.findings import Finding, RemedyKind


def check_crashes(results: ConfirmationResults, case: Case) -> Finding | None:
    """Fail if a training at the chosen weights gave no outcomes."""
    if not results.crashes:
        return None
    tried = format_count(len(results.crashes) + len(results.fresh), "fresh training")
    detail = f"{len(results.crashes)} of {tried} at these weights failed: {results.crashes[0]}."
    advice = "Find out why trainings fail at these weights before you rely on them."
    return Finding("trainings finish", False, detail, None, advice, fatal=not results.fresh)


def check_seeds(results: ConfirmationResults, case: Case) -> Finding | None:
    """Fail if the trainer got no seeds and repeated itself, so that its trainings count as one."""
    if results.seeded or results.estimates is None or not results.estimates.repeats_exactly:
        return None
    detail = "The fresh trainings gave the very same outcomes, so they count as one."
    advice = "Give each training its own seed: {seed} in a command, or a seed column in a table."
    return Finding("seeds differ", False, detail, None, advice)


def check_prediction(results: ConfirmationResults, case: Case) -> Finding:
    """Compare the fresh trainings with the surrogate's prediction, in both directions."""
    name, surrogate = "holds afresh", results.model.surrogate
    if not results.fresh:
        detail = "No fresh training has tested these weights, so all this is the model's guess."
        return Finding(name, None, detail, RemedyKind.TESTS)
    if not results.of_this_run:
        detail = "Only stored trainings tested these weights, and the trainer may have changed."
        return Finding(name, None, detail, RemedyKind.TESTS)
    tests = format_count(len(results.fresh), "fresh training")
    worse = results.far_worse
    if results.far_better is not None:
        detail = f"Most of {tests} did much better on {results.far_better} than the model expected."
        return Finding(name, False, detail, RemedyKind.TRAINING)
    if not worse.any():
        return Finding(name, True, f"Of {tests}, none was far from what the model expected.")
    outcome = results.model.target.outcomes[surrogate.used[worse.sum(axis=1).argmax()]]
    count = worse.any(axis=0).sum()
    detail = f"{count} of {tests} did much worse on {outcome} than the model expected."
    return Finding(
        name, False, detail, RemedyKind.TRAINING if results.refutes_model else RemedyKind.SEEDS
    )


def check_requirements(results: ConfirmationResults, case: Case) -> Finding | None:
    """Check each requirement on all the fresh trainings, with the user's confidence."""
    name, fresh, criteria = "requirements", results.estimates, results.model.criteria
    if fresh is None or not criteria.require:
        return None
    tests = format_count(len(fresh.trials), "fresh training")
    level = f"{100 * criteria.confidence:g}%"
    if not (faults := fresh.missed or fresh.unproven):
        if missed := results.missed_today:
            detail = f"The trainings of this run miss {missed[0]}, although stored ones met it."
            return Finding(name, False, detail, RemedyKind.TESTS)
        how = "by its mean" if criteria.confidence == 0.5 else f"with {level} confidence"
        return Finding(name, True, f"Each requirement is met {how}.")
    requirement = faults[0]
    mean, bound = (
        wording.bounded(requirement, value, CONVENTIONS)
        for value in (fresh.mean_of(requirement), fresh.confidence_bound(requirement))
    )
    seen = f"Over {tests}, {requirement.subject} is {mean}"
    if fresh.missed:
        detail = f"{seen}, which misses {requirement}; {fresh.broke.sum()} of them broke a bound."
        return Finding(name, False, detail, RemedyKind.TRAINING, fatal=True)
    detail = f"{seen}, but with {level} confidence it may be {bound}, which misses {requirement}."
    if fresh.is_one_test_each(requirement):
        advice = (
            f"Have your trainer return {requirement.objective} as a list, with one value for each "
            "test episode. One whole number from each training cannot rule out a rare event."
        )
        return Finding(name, False, detail, None, advice)
    remedy = RemedyKind.TESTS if fresh.trainings_needed() else RemedyKind.TRAINING
    return Finding(name, False, detail, remedy)
