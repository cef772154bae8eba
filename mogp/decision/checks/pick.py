"""Whether the rule's pick is clear, meets the requirements, and survives other samples."""

from dataclasses import replace

import numpy as np

from mogp.core.text import format_count
from mogp.decision import wording
from mogp.decision.case import Case
from mogp.decision.findings import Finding, RemedyKind
from mogp.decision.requirements import confidence_bound, meets, scores

_STABLE = 0.7  # the share of resamples in which the pick must be as good as the resample's own


def clear(case: Case) -> Finding:
    """Check that the rule found what it looks for, such as a plateau or a knee."""
    name, found = "clear choice", case.rule.explain(case.pick)
    if found.doubt is not None:
        return Finding(name, False, found.doubt, found.remedy, found.advice, case.pick.row is None)
    even = case.break_even
    if even is not None and case.sweep.leading_weights[case.row] < even:
        below = (
            f"The choice is below the break-even weight, {even:.2f}, so a policy that is trained "
            "for it alone may learn to give up at once."
        )
        return Finding(
            name, False, below, None, f"{below} Check with --retrain, or set --min-weight."
        )
    return Finding(name, True, f"The {case.rule.criteria.rule} rule found what it looks for.")


def requirements(case: Case) -> Finding | None:
    """Check each requirement with the user's confidence.

    The sweep picked the weights, so its tests alone would flatter them. The bound must hold on the
    sweep, and also on the sweep and the fresh tests together.
    """
    name, criteria, conventions = "requirements", case.rule.criteria, case.sweep.conventions
    if not criteria.require or case.pick.row is None:
        return None
    tests = replace(case.all_tests, declared=conventions)
    if case.sweep.design.observed and (fresh := case.evidence.fresh) is not None:
        # The other weights show how far an outcome can stray where this one's never did.
        tests = tests.followed_by(case.sweep.pooled(fresh))
    sample = format_count(tests.sample_size, case.noun)
    sure, level = case.rule.met(case.rule.means, surely=True)[case.row], criteria.confidence
    for requirement, was_sure in zip(criteria.require, sure, strict=True):
        scored = scores(requirement, tests)[:, :1]
        mean, (worst,) = scored.mean(), confidence_bound(requirement, tests, scored, level)
        seen = f"{requirement.subject} is {wording.bounded(requirement, mean, conventions)}"
        if not meets(requirement, mean):
            missed = f"Over {sample}, {seen}, which misses {requirement}."
            return Finding(name, False, missed, RemedyKind.TESTS, fatal=True)
        if not (meets(requirement, worst) and (was_sure or not case.sweep.design.observed)):
            close = (
                f"Only the mean meets {requirement}: {seen}, too close for {level:.0%} confidence."
            )
            if np.ptp(scored) == 0:
                close = (
                    f"In all {sample}, {seen}, but that is too few "
                    f"to rule out a rare one that breaks {requirement}."
                )
            advice = "To be sure, raise --eval-episodes or --seeds, or ask for a little less."
            return Finding(name, False, close, RemedyKind.TESTS, advice)
    how = "by its mean" if level == 0.5 else f"with {100 * level:g}% confidence"
    return Finding(name, True, f"Each requirement is met {how}.")


def stable(case: Case) -> Finding | None:
    """Check that the pick is as good as the winner of most bootstrap resamples."""
    if case.pick.row is None:
        return None
    wins, still_good = case.bootstrap
    if not wins:
        return Finding("stable", None, f"One {case.noun} cannot be resampled.", RemedyKind.TESTS)
    detail = f"The choice is as good as the rule's own pick in {still_good:.0%} of resamples."
    return Finding("stable", bool(still_good >= _STABLE), detail, RemedyKind.TESTS)


def confirmed(case: Case) -> Finding | None:
    """Check the pick on held-out tests."""
    name = "holds afresh"
    if case.pick.row is None:
        return None
    if (retest := case.retest) is None:
        return Finding(name, None, f"No fresh {case.noun}s were there to test the choice on.")
    advice = (
        f"The choice did not hold on fresh {case.noun}s. Before you rely on it, raise --seeds or "
        f"--eval-episodes, or {wording.TRAIN_LONGER}."
    )
    return Finding(
        name, retest.holds, f"On {retest.tested}, {retest.reason}.", RemedyKind.TESTS, advice
    )
