"""The best single training of a search, for those who ship a policy and not a set of weights."""

from mogp.commands.tune.search import Search
from mogp.commands.tune.trials import Trial


def best_trial(search: Search) -> Trial | None:
    """The training with the highest goal, of those whose own outcomes met every requirement.

    With no goal, it is the one at the chosen weights that did best on all outcomes together.
    """
    model = search.model
    if model is None:
        return None
    has_goal = model.target.goal.any()
    surrogate = model.surrogate
    trials = search.usable if has_goal else search.fresh
    if not trials or not (met := model.meets_requirements(trials)).any():
        return None
    warped = surrogate.warp(model.measure(trials))
    merits = model.target.goal @ warped if has_goal else warped.sum(axis=0)
    return trials[met.nonzero()[0][merits[met].argmax()]]
