"""Chooses the weights of the next trial: by expected improvement, or to look somewhere new."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mogp.commands.tune import acquisition
from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.space import Weights
from mogp.core.arrays import Floats

_INITIAL_SPREAD = 1.0  # decades round the start
_CONVERGED = 0.02  # an expected improvement so small that a trial is better spent elsewhere
_ACTIVE = 0.1  # the slack below which a constraint is active
# The distance from any trial, in decades, at which a second peak is looked for. One is likelier
# where the goal has peaked by itself than where a constraint holds it back.
_GAP_AT_PEAK, _GAP_AT_BOUND = 0.6, 1.3


def initial_weights(config: SearchConfig, started: int) -> Weights:
    """While no trial has finished: the user's start, and then quasi-random weights near it."""
    if not started:
        return dict(config.space.start)
    low, high = (end.clip(-_INITIAL_SPREAD, _INITIAL_SPREAD) for end in config.space.box)
    rng = np.random.default_rng(config.options.seed)
    return config.space.weights(acquisition.halton_points(low, high, started, rng)[-1])


def suggest_weights(model: SearchModel, pending: Sequence[Weights], number: int) -> Weights:
    """The weights for trial `number`, given those of the trials that are still running."""
    problem = model.problem_with_margins
    running = model.positions(pending)
    rng = model.random(number)
    if pending:
        problem = replace(problem, surrogate=model.surrogate.with_pending(running))
    if not model.target.goal.any():
        if number > 5 and number % 3 == 0 and model.recommendation.weights not in pending:
            return model.recommendation.weights  # the front matters most where the rule picks
        return model.space.weights(acquisition.largest_front_gap(problem, rng))
    position, improvement = acquisition.best_next_trial(problem, rng, running=running)
    if model.has_explored and improvement < _CONVERGED and problem.is_met(position):
        return model.space.weights(_explore(problem, position))
    return model.space.weights(acquisition.escape_flat_region(problem, position))


def _explore(problem: acquisition.Problem, best: Floats) -> Floats:
    """Leave a local search that has converged at `best`, if a large region is untried."""
    mean = problem.surrogate.response.predict(best[None])[0]
    is_constrained = problem.slack(best[None], mean).min() < _ACTIVE
    least_gap = _GAP_AT_BOUND if is_constrained else _GAP_AT_PEAK
    untried = acquisition.untried_position(problem, best, least_gap)
    return best if untried is None else untried
