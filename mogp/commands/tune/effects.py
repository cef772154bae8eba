"""Sensitivity analysis on the surrogate: what each weight does, and which bound to relax."""

from dataclasses import replace

import numpy as np

from mogp.commands.tune.acquisition import optimum
from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.results import Band, Effect, Relaxation
from mogp.core.arrays import Floats

_POINTS = 49
# Changes are about relative ones. A weight moves an outcome if the change is clear and not small,
# and the trials are much better explained with that weight than without it.
_CLEARLY, _SMALL, _STRONG_EVIDENCE = 2.5, 0.1, 3
# It does not matter if that is not so, and no outcome should move much within a factor of 3.
_NEARBY, _MUCH = 0.5, 0.2


def effects(model: SearchModel, centre: Floats) -> tuple[Effect, ...]:
    low, high = model.space.box
    return tuple(_effect(model, centre, axis) for axis in np.flatnonzero(low < high).tolist())


def relaxations(model: SearchModel) -> tuple[Relaxation, ...]:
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


def without_margins(model: SearchModel, chosen: Floats) -> dict[str, float]:
    """The goal at weights that only just meet the bounds, if it is much better there."""
    if not model.problem_with_margins.margins.any():
        return {}
    boldest = optimum(model.problem(), model.random())[None]
    if model.target.goal @ model.surrogate.response.change(chosen, boldest)[0][:, 0] < _SMALL / 2:
        return {}
    means = model.surrogate.means(boldest)[:, 0]
    return {model.target.outcomes[row]: means[row] for row in np.flatnonzero(model.target.goal)}


def _effect(model: SearchModel, centre: Floats, axis: int) -> Effect:
    def line(low: float, high: float) -> Floats:
        positions = np.tile(centre, (_POINTS, 1))
        positions[:, axis] = np.linspace(np.clip(low, *ends), np.clip(high, *ends), _POINTS)
        return positions

    surrogate, names, term = model.surrogate, model.outcomes.names, model.space.terms[axis + 1]
    box = model.space.box
    start, here, ends = model.space.start[term], centre[axis], (box[0][axis], box[1][axis])
    least, most = surrogate.positions[:, axis].min(), surrogate.positions[:, axis].max()
    evidence, tried = surrogate.response.relevance(axis), line(least, most)
    change, deviation = surrogate.response.change(centre, tried)
    clear = abs(change) > np.maximum(_CLEARLY * deviation, _SMALL)
    rising = (clear * change * np.sign(tried[:, axis] - here)).sum(axis=1) * model.target.signs
    rising *= (evidence > _STRONG_EVIDENCE) | (evidence.sum() > _STRONG_EVIDENCE) & (evidence > 0)
    change, deviation = surrogate.response.change(centre, line(here - _NEARBY, here + _NEARBY))
    still = (evidence <= _STRONG_EVIDENCE) & ((abs(change) + 2 * deviation).max(axis=1) < _MUCH)
    idle = still[surrogate.used].all() and most - least >= _NEARBY
    shown = line(min(least, here) - _NEARBY, max(most, here) + _NEARBY)
    curves = zip(names, surrogate.means(shown), *surrogate.band(shown), strict=False)
    return Effect(
        term=term,
        matters=True if rising[surrogate.used].any() else False if idle else None,
        moves={
            n: "up" if way > 0 else "down" for n, way in zip(names, rising, strict=False) if way
        },
        tried=(start * 10**least, start * 10**most),
        weights=(start * 10 ** shown[:, axis]).tolist(),
        bands={name: Band(mean=mean, low=low, high=high) for name, mean, low, high in curves},
    )
