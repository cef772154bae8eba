"""Choose the weights to report: those at which the policy changes, in any units."""

from collections.abc import Callable

import numpy as np

from mogp.commands.offline.estimators import OffPolicyEvaluator
from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.weights import simplex_lattice, weight_text
from mogp.learners.table.learner import FittedQ, greedy_policies

_DECADES = 3  # searched on either side of the ratio at which the objectives matter equally
_MAX_RATIO = 1e9  # weights keep twelve decimals
_ROUNDS = 6
_LATTICE_POINTS = 36  # with more than two objectives
# These two are shares of each objective's range.
_MAX_GAP = 0.06  # a gap between neighbours on the front that is worth another weight
_MIN_CHANGE = 0.005


def find_weights(fit: FittedQ) -> Floats:
    """Find weights, in ascending order, whose policies differ in their predicted outcomes."""

    def expect(weights: Floats) -> Floats:
        q, values = fit.solve(weights)
        return OffPolicyEvaluator(
            fit, greedy_policies(q, weights, fit.behaviour), values
        ).expected()

    if len(effect_sizes := _effect_sizes(fit)) == 1:
        return np.ones((1, 1))
    if effect_sizes.max() > _MAX_RATIO * effect_sizes.min():
        names = fit.basis.log.schema.objectives.names
        raise InputError(
            f"actions change {names[effect_sizes.argmax()]} over {_MAX_RATIO:.0e} times as much "
            f"as {names[effect_sizes.argmin()]}, which weights cannot make up for: rescale one"
        )
    if len(effect_sizes) == 2:
        return _bisect(expect, np.log10(effect_sizes[1] / effect_sizes[0]))
    lattices = (simplex_lattice(len(effect_sizes), steps) for steps in range(7, 0, -1))
    lattice = next(each for each in lattices if len(each) <= _LATTICE_POINTS)
    lattice = lattice[np.argsort(lattice.max(axis=1), kind="stable")]  # the most even first
    weights = (lattice + 10.0**-_DECADES) / effect_sizes  # a little of each objective breaks ties
    weights /= weights.sum(axis=1, keepdims=True)
    outcomes = np.round(_shares(expect(weights)) / _MIN_CHANGE)
    return np.unique(weights[np.unique(outcomes, axis=0, return_index=True)[1]].round(12), axis=0)


def _effect_sizes(fit: FittedQ) -> Floats:
    """The mean standard deviation of each objective's Q over the actions of a state."""
    q = fit.logged_q(fit.basis.sampled_states)[:, :, 0]
    effect_sizes = fit.basis.frequencies @ q.std(axis=1, where=fit.allowed[..., None])
    spreads = fit.basis.log.rewards.std(axis=0)
    effect_sizes = np.maximum(effect_sizes, 0.01 * spreads)
    return np.where(
        np.ptp(fit.basis.log.rewards, axis=0) > 0, effect_sizes, effect_sizes.max() or 1
    )


def _bisect(expect: Callable[[Floats], Floats], centre: float) -> Floats:
    """Trace a front of two objectives, by bisecting its wide gaps in log10(first / second)."""
    ratios = centre + np.array([-_DECADES, -1, -0.5, 0, 0.5, 1, _DECADES])
    outcomes = expect(_weights_at(ratios))
    for _ in range(_ROUNDS):
        # A gap counts by its area: where only one objective moves, nothing is being traded.
        areas = np.abs(np.diff(_shares(outcomes), axis=0)).prod(axis=1)
        if not len(gaps := np.flatnonzero(areas > _MAX_GAP**2)):
            break
        middles = (ratios[gaps] + ratios[gaps + 1]) / 2
        outcomes = np.insert(outcomes, gaps + 1, expect(_weights_at(middles)), axis=0)
        ratios = np.insert(ratios, gaps + 1, middles)
    return _distinct_weights(ratios, _shares(outcomes))


def _distinct_weights(ratios: Floats, shares: Floats) -> Floats:
    """Keep one weight vector from each run of neighbours that have the same outcomes."""
    runs = np.split(
        np.arange(len(ratios)),
        np.flatnonzero(np.ptp([shares[1:], shares[:-1]], 0).max(1) > _MIN_CHANGE) + 1,
    )
    # Drop an end that gains next to nothing of the objective that it favours.
    while len(runs) > 2 and shares[runs[0][0], 1] - shares[runs[1][0], 1] < _MIN_CHANGE:
        del runs[0]
    while len(runs) > 2 and shares[runs[-1][0], 0] - shares[runs[-2][0], 0] < _MIN_CHANGE:
        del runs[-1]
    # A policy is named by the middle of the ratios that give it, which is furthest from a change.
    inner = np.clip(ratios, ratios[1] - 0.5, ratios[-2] + 0.5)
    return np.unique(_weights_at(np.array([inner[run[[0, -1]]].mean() for run in runs])), axis=0)


def _shares(outcomes: Floats) -> Floats:
    """Scale each objective to 0..1 over its range, unless that range is only rounding error."""
    floor = 1e-6 * np.abs(outcomes).max(axis=0) + 1e-300
    return (outcomes - outcomes.min(axis=0)) / np.maximum(np.ptp(outcomes, axis=0), floor)


def _weights_at(ratios: Floats) -> Floats:
    """Weights that print exactly, from the logarithms of the first over the second."""
    first = np.array([float(weight_text(weight)) for weight in 1 / (1 + 10.0**-ratios)])
    return np.column_stack([first, 1 - first]).round(12)
