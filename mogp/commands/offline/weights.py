"""Finding the weights at which the policy changes, whatever the objectives' units."""

from collections.abc import Callable

import numpy as np

from mogp.commands.offline.estimators import Valuer
from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.weights import simplex_lattice, weight_text
from mogp.learners.table.basis import predict
from mogp.learners.table.learner import Fit, greedy_policies

_DECADES = 3  # searched on either side of the ratio at which the objectives matter equally
_RATIO = 1e9  # weights keep twelve decimals
_ROUNDS = 6
_LATTICE_POINTS = 36  # with more than two objectives
# These two are shares of each objective's range.
_WIDE = 0.06  # a gap between neighbours on the front that is worth another weight
_ALIKE = 0.005


def find_weights(fit: Fit) -> Floats:
    """Weights whose policies differ in what the fit expects of them, in ascending order."""

    def expect(weights: Floats) -> Floats:
        q, values = fit.solve(weights)
        return Valuer(fit, greedy_policies(q, weights, fit.behaviour), values).expected()

    stakes = _stakes(fit)
    if stakes.max() > _RATIO * stakes.min():
        names = fit.basis.log.schema.objectives.names
        raise InputError(
            f"actions change {names[stakes.argmax()]} over {_RATIO:.0e} times as much as "
            f"{names[stakes.argmin()]}, which weights cannot make up for: rescale one of them"
        )
    if len(stakes) == 2:
        return _bisect(expect, np.log10(stakes[1] / stakes[0]))
    lattices = (simplex_lattice(len(stakes), steps) for steps in range(7, 0, -1))
    lattice = next(each for each in lattices if len(each) <= _LATTICE_POINTS)
    lattice = lattice[np.argsort(lattice.max(axis=1), kind="stable")]  # the most even first
    weights = (lattice + 10.0**-_DECADES) / stakes  # a little of each objective breaks ties
    weights /= weights.sum(axis=1, keepdims=True)
    outcomes = np.round(_shares(expect(weights)) / _ALIKE)
    return np.unique(weights[np.unique(outcomes, axis=0, return_index=True)[1]].round(12), axis=0)


def _stakes(fit: Fit) -> Floats:
    """How much the choice of action changes each objective, in its own units."""
    q = predict(fit.basis.probes, fit.logged_q)[:, :, 0]
    stakes = fit.basis.frequencies @ q.std(axis=1, where=fit.allowed[..., None])
    spreads = fit.basis.log.rewards.std(axis=0)
    stakes = np.maximum(stakes, 0.01 * spreads)
    return np.where(np.ptp(fit.basis.log.rewards, axis=0) > 0, stakes, stakes.max() or 1)


def _bisect(expect: Callable[[Floats], Floats], centre: float) -> Floats:
    """Halve the front's wide gaps, in the logarithm of the ratio of the weights."""
    ratios = centre + np.array([-_DECADES, -1, -0.5, 0, 0.5, 1, _DECADES])
    outcomes = expect(_pairs(ratios))
    for _ in range(_ROUNDS):
        # A gap counts by its area: where only one objective moves, nothing is being traded.
        areas = np.abs(np.diff(_shares(outcomes), axis=0)).prod(axis=1)
        if not len(gaps := np.flatnonzero(areas > _WIDE**2)):
            break
        middles = (ratios[gaps] + ratios[gaps + 1]) / 2
        outcomes = np.insert(outcomes, gaps + 1, expect(_pairs(middles)), axis=0)
        ratios = np.insert(ratios, gaps + 1, middles)
    shares = _shares(outcomes)
    runs = np.split(
        np.arange(len(ratios)),
        np.flatnonzero(np.ptp([shares[1:], shares[:-1]], 0).max(1) > _ALIKE) + 1,
    )
    # Drop an end that gains next to nothing of the objective that it favours.
    while len(runs) > 2 and shares[runs[0][0], 1] - shares[runs[1][0], 1] < _ALIKE:
        del runs[0]
    while len(runs) > 2 and shares[runs[-1][0], 0] - shares[runs[-2][0], 0] < _ALIKE:
        del runs[-1]
    # A policy is named by the middle of the ratios that give it, which is furthest from a change.
    inner = np.clip(ratios, ratios[1] - 0.5, ratios[-2] + 0.5)
    return np.unique(_pairs(np.array([inner[run[[0, -1]]].mean() for run in runs])), axis=0)


def _shares(outcomes: Floats) -> Floats:
    """From 0 to 1 over each objective's range, unless that is only rounding error."""
    floor = 1e-6 * np.abs(outcomes).max(axis=0) + 1e-300
    return (outcomes - outcomes.min(axis=0)) / np.maximum(np.ptp(outcomes, axis=0), floor)


def _pairs(ratios: Floats) -> Floats:
    """Weights that print exactly, from the logarithms of the first over the second."""
    first = np.array([float(weight_text(weight)) for weight in 1 / (1 + 10.0**-ratios)])
    return np.column_stack([first, 1 - first]).round(12)
