"""What the logs support: whether the policy beats the logged system, and a balance."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from mogp.commands.hybrid.results import AgainstLogs, HybridResult
from mogp.core.arrays import Floats
from mogp.decision import wording
from mogp.decision.case import Case
from mogp.decision.checks.pick import clear, requirements, stable
from mogp.decision.choice import decide
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.findings import Finding, Remedy, RemedyKind
from mogp.decision.results import Choice, Criteria, Curve, Difference
from mogp.decision.statistics import SIGNIFICANCE, Design, estimate
from mogp.learners.hybrid.cross_validation import Fold
from mogp.learners.hybrid.dataset import TRUE_USER, Dataset
from mogp.learners.hybrid.models.combination import IMITATION

FOLDS = Design(replicates="folds")
LOGGED, LOGGED_UNTIL_OFFER = "logged", "logged, until the first offer"
IMITATION_NAME = "imitation of the logged systems"
_FALLBACKS_NOTED = 0.01
_WEAK_CORRELATION = 0.2
_MORE_LOGS = (
    "The hybrid policy keeps close to the logs, so it can show only the trade-offs that they hold. "
    "Sweep other --weights, or add logs from systems that behave differently."
)


def compare_with_logs(result: HybridResult) -> AgainstLogs:
    """Whether the policy is better or worse than the logged system, or the logs cannot tell.

    Two comparisons must agree, as each has its own bias. Against the logged calls, a learned user
    may be kinder than real ones. Against an imitation on that user, the imitation may be poor.
    """
    against = next(c for c in result.comparisons if c.other in (LOGGED, LOGGED_UNTIL_OFFER))
    paired, *checking = (
        each.difference
        for each in result.comparisons
        if each.other == IMITATION_NAME and each.user != TRUE_USER  # real logs have no true user
    )
    policy: Literal["hybrid", "supervised"] = (
        "hybrid" if "hybrid" in result.scores else "supervised"
    )
    score = result.scores[policy]
    direct = against.difference
    cut = against.other != LOGGED
    sign, doubt = _sign(direct), None
    if sign != _sign(paired):
        doubt = "Only one of the two differences is beyond chance."
        if sign and _sign(paired):
            doubt = "The two disagree, so the learned user is not like the real ones."
    elif not sign:
        doubt = "Neither difference is beyond chance."
    elif any(np.sign(each.mean) != sign for each in checking):
        doubt = "With another model of the user, the order is reversed."
    elif result.logging_policies is None and not _score_correlates_with_success(result):
        doubt = "But the logs do not show that a higher score means more success."
    verdict: Literal["better", "worse", "cannot tell"]
    verdict = "cannot tell" if doubt else "better" if sign > 0 else "worse"
    subject = f"the {policy} policy is {'better or worse' if doubt else verdict}"
    number = partial(_number, places=1 if abs(score) >= 1 else 3)
    return AgainstLogs(
        verdict=verdict,
        policy=policy,
        headline=f"Cannot tell whether {subject} than the logged system"
        if doubt
        else f"{wording.capital(subject)} than the logged system, on a user learned from its logs",
        detail=f"Its {result.score.replace('_', ' ')} is {number(score)}, against "
        f"{number(score - direct.mean)} for the logged calls"
        f"{', cut like its own at the first offer' * cut} (a difference of "
        f"{' to '.join(map(number, direct.ci95))}), and {number(score - paired.mean)} for an "
        f"imitation of the logged system on the same learned user "
        f"({' to '.join(map(number, paired.ci95))}). {doubt or 'Both are beyond chance.'}",
        score=score,
        logged=score - direct.mean,
        imitation=score - paired.mean,
        until_offer=cut,
        difference=direct,
    )


def _number(value: float, places: int) -> str:
    return f"{value:z,.{places}f}"


def _sign(difference: Difference) -> int:
    return int(np.sign(difference.mean)) if difference.p_value < SIGNIFICANCE else 0


def _score_correlates_with_success(result: HybridResult) -> bool:
    return result.success_correlations.get(result.score, 0) >= _WEAK_CORRELATION


def cautions(result: HybridResult) -> list[str]:
    """Warnings for the report, where the logs cannot support the scores."""
    notes = [
        f"With {each}, no action beat the value assumed for unseen states in "
        f"{each.fallbacks:.0%} of decisions. The supervised policy took those."
        for run in result.cross_validations[-1:]
        for each in run.trials
        if each.fallbacks >= _FALLBACKS_NOTED
    ]
    if (error := result.fit.q_error) is not None and error >= (result.fit.mean_error or 0):
        notes.append(
            "On held-out dialogues, Q predicts returns no better than their mean. These logs say "
            "little about which actions pay, so trust neither the hybrid's gain nor a balance."
        )
    if result.score in result.success_correlations and not _score_correlates_with_success(result):
        notes.append(
            f"The score has a correlation of only {result.success_correlations[result.score]:.2f} "
            "with logged success, so a higher score need not mean more success."
        )
    return notes


def model_based_choice(
    dataset: Dataset, folds: Sequence[Fold], grid: Floats, criteria: Criteria
) -> tuple[dict[str, Curve], Choice]:
    """Choose weights from the sweep on the learned user, with folds as replicates."""
    objectives, conventions = dataset.objectives, dataset.conventions
    sweeps = [
        Sweep.of(objectives, grid, [fold.sweeps[user] for fold in folds], conventions, FOLDS)
        for user in folds[0].sweeps
    ]
    curves = {
        name: sweep.points() for name, sweep in zip(("hybrid", TRUE_USER), sweeps, strict=False)
    }
    learned = partial(_q_beats_chance, dataset, folds)
    no_worse = partial(_no_worse_than_imitation, folds)
    checks = (learned, clear, requirements, no_worse, stable, _untested_on_real_users)
    # The usual advice names options that logs do not have.
    remedies = dict.fromkeys(RemedyKind, Remedy(_MORE_LOGS))
    remedies[RemedyKind.TESTS] = Remedy("Raise --calls, or add more logs.")
    return curves, decide(Evidence(sweeps[0]), criteria, checks, remedies)


def _q_beats_chance(dataset: Dataset, folds: Sequence[Fold], case: Case) -> Finding:
    """Test Q's held-out covariance with the returns: random outcomes give a curve too."""
    covariances = np.concatenate([fold.covariances for fold in folds])
    users = Design(clusters=dataset.logged.users[np.concatenate([fold.tested for fold in folds])])
    names = dataset.objectives.names
    unknown = [
        name
        for name, values in zip(names, covariances.T[-len(names) :], strict=True)
        if not estimate(values, users).exceeds()
    ]
    if not unknown:
        return Finding(
            "learned", True, "On held-out logs, Q predicts each objective beyond chance."
        )
    detail = f"On held-out logs, Q predicts {wording.listing(unknown)} no better than chance."
    advice = "Add more logs, with outcomes that vary and systems that behave differently."
    return Finding("learned", False, detail, advice=advice, fatal=True)


def _no_worse_than_imitation(folds: Sequence[Fold], case: Case) -> Finding:
    imitation = np.stack([fold.main_tests[IMITATION].totals for fold in folds])
    behind = estimate((imitation - case.sweep.totals[:, case.row]) @ case.weights, FOLDS).exceeds()
    detail = (
        f"At the chosen weights, the policy does {'clearly' if behind else 'not do clearly'} worse "
        "than an imitation of the logged system."
    )
    return Finding("keeps up with the logs", not behind, detail, RemedyKind.WIDER)


def _untested_on_real_users(case: Case) -> Finding:
    detail = "The curve comes from a user learned from the logs, and no real user met its policies."
    return Finding("holds afresh", None, detail, advice="Test the balance on real users.")
