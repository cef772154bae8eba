"""Sensitivity analysis on the surrogate: what each weight does, and which bound to relax."""

from dataclasses import replace

import numpy as np

from mogp.commands.tune.acquisition import optimum
from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.results import Band, Effect, Relaxation, Shape
from mogp.core.arrays import Floats

_POINTS = 49
# Changes are about relative ones. A weight moves an outcome if the change is clear and not small,
# and the trials are much better explained with that weight than without it.
_CLEARLY, _SMALL, _STRONG_EVIDENCE = 2.5, 0.1, 3
# It does not matter if it was varied by this many decades, and no outcome should move this much.
_LEAST_SPAN, _MUCH = 0.5, 0.2


def find_effects(model: SearchModel, centre: Floats) -> tuple[Effect, ...]:
    low, high = model.space.box
    return tuple(_effect(model, centre, axis) for axis in np.flatnonzero(low < high).tolist())


def find_relaxations(model: SearchModel) -> tuple[Relaxation, ...]:
    """For each requirement whose removal makes the rest feasible, the best bound within reach."""
    surrogate, found = model.surrogate, []
    for at, (requirement, bound) in enumerate(
        zip(model.criteria.require, model.target.bounds, strict=True)
    ):
        margins = np.where(np.arange(len(model.target.bounds)) == at, -np.inf, 0)
        goal = (
            np.eye(len(model.target.signs))[bound.row] * bound.side * model.target.signs[bound.row]
        )
        problem = replace(model.problem(margins), goal=goal)
        position = optimum(problem, model.random())
        shortfall = -surrogate.slack(surrogate.response.predict(position[None])[0])[at, 0]
        if problem.is_met(position) and shortfall > 0:
            reachable = surrogate.means(position[None])[bound.row, 0]
            found.append((shortfall, Relaxation(requirement=str(requirement), reachable=reachable)))
    return tuple(relaxation for _, relaxation in sorted(found, key=lambda entry: entry[0]))


def goal_without_margins(model: SearchModel, chosen: Floats) -> dict[str, float]:
    """The goal at weights that only just meet the bounds, if it is much better there."""
    if not model.problem_with_margins.margins.any():
        return {}
    boldest = optimum(model.problem(), model.random())[None]
    if model.target.goal @ model.surrogate.response.change(chosen, boldest)[0][:, 0] < _SMALL / 2:
        return {}
    means = model.surrogate.means(boldest)[:, 0]
    return {model.target.outcomes[row]: means[row] for row in np.flatnonzero(model.target.goal)}


def _effect(model: SearchModel, centre: Floats, axis: int) -> Effect:
    """Describe the very curves that the figure draws: one weight varied over what was tried."""
    surrogate = model.surrogate
    names = model.outcomes.names
    term = model.space.terms[axis + 1]
    tried = np.r_[surrogate.positions[:, axis], centre[axis]]
    least, most = tried.min(), tried.max()
    widen = max(0, _LEAST_SPAN - (most - least)) / 2  # so that there is always a line to draw
    line = np.tile(centre, (_POINTS, 1))
    line[:, axis] = np.linspace(least - widen, most + widen, _POINTS)
    means = surrogate.means(line)
    (lows, highs) = surrogate.band(line)
    change, deviation = surrogate.response.change(centre, line)
    evidence = surrogate.response.relevance(axis)
    relevant = (evidence > _STRONG_EVIDENCE) | (evidence.sum() > _STRONG_EVIDENCE) & (evidence > 0)
    relevant &= (abs(change) > np.maximum(_CLEARLY * deviation, _SMALL)).any(axis=1)
    shapes = map(_shape, means, lows, highs)
    moves = {
        name: shape
        for name, shape, ok in zip(names, shapes, relevant, strict=False)
        if ok and shape
    }
    flat = (abs(change) + deviation).max(axis=1) < _MUCH
    is_idle = flat[surrogate.used].all() and most - least >= _LEAST_SPAN and not moves
    start = model.space.start[term]
    return Effect(
        term=term,
        matters=True if moves else False if is_idle else None,
        moves=moves,
        tried=(start * 10**least, start * 10**most),
        weights=(start * 10 ** line[:, axis]).tolist(),
        bands={
            name: Band(mean=mean, low=low, high=high)
            for name, mean, low, high in zip(names, means, lows, highs, strict=False)
        },
    )


def _shape(curve: Floats, low: Floats, high: Floats) -> Shape | None:
    """How a curve runs from left to right. A turn counts only if it is clear of the ends' bands."""
    if low.max() > high[[0, -1]].max():
        return "up, then down"
    if high.min() < low[[0, -1]].min():
        return "down, then up"
    if abs(curve[-1] - curve[0]) <= np.ptp(curve) / 2:
        return None
    return "up" if curve[-1] > curve[0] else "down"
