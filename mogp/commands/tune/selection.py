"""Which weights to confirm, so that a longer search never gives a worse answer.

The best answer that an earlier, shorter search confirmed is kept until a better one is confirmed.
"""

from collections.abc import Sequence

from mogp.commands.tune.estimates import FreshEstimates
from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.space import Weights
from mogp.commands.tune.trials import Trial

_WORTH_TESTING = 0.02  # the share of the goal that new weights must be expected to gain
_PRICE_OF_PROOF = 0.1  # the share of the goal that may go for showing the requirements


def first_to_confirm(model: SearchModel) -> Weights | None:
    """The model's recommendation, unless the earlier answer is as good. None if nothing will do."""
    weights, status, _ = model.recommendation
    if (earlier := _earlier_answer(model)) is None:
        return None if status == "unmet" else weights
    gain = model.problem().gain(*model.positions([earlier.weights, weights]))
    return weights if status != "unmet" and gain > _WORTH_TESTING else earlier.weights


def fall_back(model: SearchModel, weights: Weights, fresh: Sequence[Trial]) -> Weights | None:
    """The earlier answer, if the `fresh` trainings did not show that `weights` are better."""
    if (earlier := _earlier_answer(model)) is None or earlier.weights == weights:
        return None
    if fresh and not (new := FreshEstimates(model, weights, fresh)).missed:
        gain = _goal(new) - _goal(earlier)
        if earlier.unproven and gain > (0 if new.unproven else -_PRICE_OF_PROOF):
            return None
        if not new.unproven and gain > 0:
            return None
    return earlier.weights


def _earlier_answer(model: SearchModel) -> FreshEstimates | None:
    """The best of the confirmed weights that meet the requirements, or could soon be shown to."""
    groups: dict[tuple[float, ...], list[Trial]] = {}
    for trial in model.trials if model.target.goal.any() else ():
        if trial.stage == "confirm" and model.space.holds(trial.weights):
            groups.setdefault(tuple(trial.weights.values()), []).append(trial)
    answers = [FreshEstimates(model, trials[0].weights, trials) for trials in groups.values()]
    sound = [each for each in answers if not each.missed and _is_within_reach(each)]
    return max(
        sound, key=lambda each: _goal(each) - _PRICE_OF_PROOF * bool(each.unproven), default=None
    )


def _is_within_reach(answer: FreshEstimates) -> bool:
    return not answer.unproven or (answer.trainings_needed() or 1000) <= 3 * len(answer.trials)


def _goal(answer: FreshEstimates) -> float:
    surrogate = answer.model.surrogate
    return float(surrogate.target.goal @ surrogate.warp(answer.means[:, None])[:, 0])
