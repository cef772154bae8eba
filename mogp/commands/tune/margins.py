"""Safety margins: how far inside each bound to aim, so that fresh trainings can show it is met."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from mogp.commands.tune.acquisition import Problem, optimum
from mogp.commands.tune.spread import SeedSpread
from mogp.core.arrays import Floats

_PLANNED = 3  # margins are set for this many confirmations, so that more keep the same weights
_DEAREST = 0.125  # the share of the goal that margins may cost
_LEAST = 0.15  # warped; no price shrinks a margin below this, since the price is a prediction too


class Margins(NamedTuple):
    widths: Floats  # (bounds,), on the warped scale
    is_tight: bool = False  # whether seeds differ so much that wide enough ones would cost too much


def choose_margins(
    problem: Problem, noise: Floats, confidence: float, rng: np.random.Generator
) -> Margins:
    """Set margins at which confirmation is likely to succeed, unless they cost too much goal."""
    surrogate = problem.surrogate
    if confidence == 0.5 or not surrogate.target.bounds:
        return Margins(problem.margins)
    boldest = optimum(problem, rng)
    skew, deviation, freedom = _spread_at_bounds(problem, boldest, noise)
    if skew.max() > 0.02:
        skewed = replace(problem, margins=skew)
        if skewed.is_met(position := optimum(skewed, rng)):
            problem, boldest = skewed, position

    def cost(widths: Floats) -> float:
        careful = replace(problem, margins=problem.margins + widths)
        position = optimum(careful, rng)
        return problem.gain(position, boldest) if careful.is_met(position) else np.inf

    # A t test passes half of the time at its own half-width. The rest of the margin covers the
    # luck of the fresh seeds, and the surrogate's own error.
    error = deviation / np.sqrt(_PLANNED)
    model_error = surrogate.response.predict(boldest[None])[1][surrogate.rows, 0]
    widths = stats.t.ppf(confidence, freedom) * error
    widths += stats.norm.ppf(confidence) * np.hypot(error, model_error)
    for share in (1, 0.5, 0.25):
        if (price := cost(share * widths)) < np.inf:
            widths *= share
            affordable = widths * _DEAREST / max(price, _DEAREST)
            widths = np.maximum(affordable, widths.clip(max=_LEAST))
            return Margins(problem.margins + widths, is_tight=price > _DEAREST or share < 1)
    return Margins(problem.margins)


def _spread_at_bounds(
    problem: Problem, position: Floats, noise: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each bound, on the warped scale: the skew, the deviation, and its degrees of freedom.

    The surrogate predicts a typical training, but a requirement bounds the mean of all. The skew
    is how much worse that mean is, by the smearing estimate of Duan (1983).
    """
    surrogate, rows = problem.surrogate, problem.surrogate.rows
    spread = SeedSpread.near(surrogate, position)
    centre = surrogate.means(position[None])[:, 0]
    centre[rows] = [bound.value for bound in surrogate.target.bounds]
    deviations = spread.deviations(centre)
    mean = centre + deviations.sum(axis=1) / (deviations.shape[1] + 1)
    typical, average = surrogate.slack(surrogate.warp(np.c_[centre, mean])).T
    squares = ((deviations * surrogate.warp.slopes(centre[:, None])) ** 2).sum(axis=1)
    freedom = spread.freedom + _PLANNED - 1
    deviation = np.sqrt((squares + (_PLANNED - 1) * noise**2) / freedom)
    return (typical - average).clip(0), deviation[rows], freedom[rows]
