"""Whether a conditioned policy's weights carry over to a training at those weights alone."""

from dataclasses import replace

import numpy as np

from mogp.commands.balance.trainer.answer import requirements_met
from mogp.commands.balance.trainer.results import CarryOver
from mogp.decision import wording
from mogp.decision.evidence import Sweep
from mogp.decision.results import Choice, Criteria, Difference
from mogp.decision.statistics import estimate, pooled_estimate

_TOLERANCE = 0.1  # the loss that does not matter, as a share of an objective's range over the sweep
_MESSAGES = {
    True: "The weights carry over. {found}.",
    False: "The weights do not carry over. {found}: they {faults}.",
    None: "It is not clear that the weights carry over. {found}, and more --seeds would tell.",
}


def judge_carry_over(fixed: Sweep, conditioned: Sweep, choice: Choice) -> CarryOver:
    """Compare trainings at the chosen weights alone with the chosen policy's fresh tests.

    The weights carry over if the trainings meet the requirements with confidence, over seeds, and
    the goal cannot be materially worse. They do not if a requirement is missed by the mean, or the
    goal is surely worse.
    """
    assert choice.weights is not None
    criteria, names = choice.criteria, conditioned.objectives.names
    fixed = replace(fixed, declared=conditioned.conventions)
    chosen = conditioned.values[:, conditioned.row_of(choice.weights)]
    differences = {
        name: estimate(fixed.values[:, 0, :, at])
        .minus(pooled_estimate(chosen[..., at]))
        .difference()
        for at, name in enumerate(names)
    }
    losses = {
        name: _loss_interval(differences[name], conditioned, names.index(name))
        for name in _goal_objectives(names, criteria)
    }
    met = requirements_met(fixed, criteria, with_confidence=False)
    faults = [
        f"miss {each}" for each, is_met in zip(criteria.require, met, strict=True) if not is_met
    ]
    faults += [f"do worse on {name}" for name, (least, _) in losses.items() if least > _TOLERANCE]
    is_sure = (
        len(fixed.totals) > 1
        and requirements_met(fixed, criteria, with_confidence=True).all()
        and all(most <= _TOLERANCE for _, most in losses.values())
    )
    holds = False if faults else True if is_sure else None
    point = fixed.point(0)
    means = wording.means(point.mean, fixed.conventions)
    found = f"Trained at these weights alone, policies gave {means}"
    message = _MESSAGES[holds].format(found=found, faults=" and ".join(faults))
    return CarryOver(point=point, differences=differences, holds=holds, message=message)


def _goal_objectives(names: tuple[str, ...], criteria: Criteria) -> list[str]:
    """The objective to maximise or minimise, or else all that have no requirement."""
    if goal := criteria.maximize or criteria.minimize:
        return [goal]
    return [name for name in names if name not in {each.objective for each in criteria.require}]


def _loss_interval(difference: Difference, sweep: Sweep, column: int) -> list[float]:
    """The 95% interval of what the fixed trainings lose, as a share of the objective's range."""
    unit = np.sign(sweep.objectives.scales[column]) * max(np.ptp(sweep.means[:, column]), 1e-12)
    return sorted(-end / unit for end in difference.ci95)
