"""Which of the policies to use, and whether their weights carry over to a training of their own."""

from dataclasses import replace

import numpy as np

from mogp.commands.balance.trainer.results import CarryOver, PolicyOutcome, TrainerResult
from mogp.core.arrays import Bools
from mogp.decision import wording
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.requirements import confidence_bound, meets, scores
from mogp.decision.results import Choice, Criteria
from mogp.decision.rules.constraints import Constraints
from mogp.decision.statistics import paired_difference

# Of an objective's range over the sweep. Two trainings at one weight often differ by half of this.
_TOLERANCE = 0.1


def with_best_policy(found: TrainerResult, evidence: Evidence, choice: Choice) -> TrainerResult:
    """Judge each policy by itself at the chosen weights, since only one of them will be used."""
    sweep, criteria = evidence.sweep, choice.criteria
    if choice.weights is None or (row := sweep.row_of(choice.weights)) is None:
        return found.model_copy(update={"policies": (), "best": None})
    assert evidence.fresh is not None
    both = replace(sweep.pooled(evidence.fresh), declared=sweep.conventions)
    # The other weights stay in, to show how far an outcome can stray.
    both = both.rows([row, *range(len(sweep.grid))])
    alone = [
        replace(both, totals=both.totals[[seed]], returns=both.returns[[seed]])
        for seed in range(len(both.totals))
    ]
    sure = np.array([_met(each, criteria, surely=True).all() for each in alone])
    merits = np.array([each.returns[0, 0] @ choice.weights for each in alone])
    if criteria.rule == "constraints":
        merits = Constraints(evidence, criteria).merits(np.array([each.means[0] for each in alone]))
    policies = tuple(
        PolicyOutcome(point=each.point(0), meets=met) for each, met in zip(alone, sure, strict=True)
    )
    usable = sure.any() and choice.verdict != "unsupported"
    best = int(np.where(sure, merits, -np.inf).argmax()) if usable else None
    return found.model_copy(update={"policies": policies, "best": best})


def chosen_again(
    found: TrainerResult, evidence: Evidence, new: Choice, old: Choice
) -> TrainerResult:
    """The same under another choice. A retraining was judged for the old one, and is dropped."""
    kept = found.carry_over if (new.weights, new.criteria) == (old.weights, old.criteria) else None
    return with_best_policy(found.model_copy(update={"carry_over": kept}), evidence, new)


def carry_over(fixed: Sweep, evidence: Evidence, choice: Choice) -> CarryOver:
    """Compare trainings at the chosen weights alone with the conditioned policies at those weights.

    The weights carry over if the fixed trainings meet the requirements with confidence, and no
    objective without a requirement can be materially worse. They do not if a requirement is missed
    by the mean, or such an objective is surely worse. `fixed` was tested on the fresh episodes.
    """
    sweep, fresh, criteria = evidence.sweep, evidence.fresh, choice.criteria
    assert fresh is not None
    assert choice.weights is not None
    row, objectives = fresh.row_of(choice.weights), sweep.objectives
    fixed = replace(fixed.followed_by(fresh), declared=sweep.conventions)
    differences = {
        name: paired_difference(fixed.values[:, 0, :, at], fresh.values[:, row, :, at])
        for at, name in enumerate(objectives.names)
    }
    gains = np.sort(
        [each.ci95 for each in differences.values()] * np.sign(objectives.scales)[:, None]
    )
    free = _judged_by_gain(objectives.names, criteria)
    maybe_worse, worse = (
        gains < -_TOLERANCE * np.ptp(sweep.means, axis=0)[:, None] - 1e-12
    ).T & free
    faults = [
        *(
            f"miss {each}"
            for each in np.array(criteria.require)[~_met(fixed, criteria, surely=False)]
        ),
        *(f"do worse on {name}" for name in np.array(objectives.names)[worse]),
    ]
    sure = _met(fixed, criteria, surely=True).all() and not maybe_worse.any()
    point, holds = fixed.point(0), False if faults else (sure and len(fixed.totals) > 1) or None
    means = wording.means(point.mean, fixed.conventions)
    gave = f"Trained at these weights alone, policies gave {means}"
    message = {
        True: f"The weights carry over. {gave}.",
        False: f"The weights do not carry over. {gave}: they {' and '.join(faults)}.",
        None: f"It is not clear that the weights carry over. {gave}, and more --seeds would tell.",
    }[holds]
    return CarryOver(point=point, differences=differences, holds=holds, message=message)


def _judged_by_gain(names: tuple[str, ...], criteria: Criteria) -> Bools:
    """The goal if there is one, or else every objective that has no requirement."""
    if goal := criteria.maximize or criteria.minimize:
        return np.array(names) == goal
    return ~np.isin(names, [each.objective for each in criteria.require])


def _met(sweep: Sweep, criteria: Criteria, *, surely: bool) -> Bools:
    """Whether the first row meets each requirement: by its mean, or by its confidence bound."""
    met = []
    for each in criteria.require:
        scored = scores(each, sweep)[:, :1]
        bound = confidence_bound(each, sweep, scored, criteria.confidence)[0]
        met.append(meets(each, bound if surely else scored.mean()))
    return np.array(met, bool)
