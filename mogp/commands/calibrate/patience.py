"""The user's patience, by maximum likelihood.

A user of patience p leaves at the system's p-th repeat. After k repeats it also leaves, with
probability (k / p)^2, whenever it would have to correct the system. Callers leave for other
reasons too, at rates that the turns with no repeat show.
"""

from typing import NamedTuple

import numpy as np

from mogp.commands.calibrate.calls import TurnTable
from mogp.commands.calibrate.user import MIN_CASES
from mogp.core.arrays import Bools, Floats
from mogp.dialogue import acts
from mogp.dialogue.acts import NO_VALUE
from mogp.dialogue.settings import MAX_COUNT, Range

_LOG_RATIO = 2.0  # about a likelihood-ratio test at the 5% level
UNBOUNDED = MAX_COUNT - 1  # a patience that no dialogue uses up
_FLOOR = 1e-4  # the likelihood of a call that no patience in the range explains


class Patience(NamedTuple):
    range: Range
    plausible: Range  # the least and the largest mean that fit about as well


def fit_patience(calls: TurnTable) -> Patience | None:
    """The likeliest uniform range of patience, or None if the system hardly repeated itself."""
    if calls.repeated.sum() < MIN_CASES:
        return None
    sums = np.pad(_likelihoods(calls).cumsum(axis=1), ((0, 0), (1, 0)))
    lows, highs = np.triu_indices(MAX_COUNT)
    widths, means = highs - lows, (lows + highs) / 2 + 1
    mixtures = (sums[:, highs + 1] - sums[:, lows]) / (widths + 1)
    # A penalty on the width prefers a single number to a range, and a narrow range to a wide one.
    scores = np.log(mixtures + _FLOOR).sum(axis=0) - _LOG_RATIO / 2 * np.minimum(widths, 2)
    near = np.flatnonzero(scores > scores.max() - _LOG_RATIO)
    # If few callers gave up, the data give only a lower bound, so take that.
    best = near[means[near].argmin()] if means[near].max() >= UNBOUNDED else scores.argmax()
    return Patience((lows[best] + 1.0, highs[best] + 1.0), (means[near].min(), means[near].max()))


def log_likelihood(calls: TurnTable, patience: Range) -> float:
    """The log likelihood of the calls under a uniform range of patience, up to a constant."""
    low, high = (round(end) for end in patience)
    return float(np.log(_likelihoods(calls)[:, low - 1 : high].mean(axis=1) + _FLOOR).sum())


def _likelihoods(calls: TurnTable) -> Floats:
    """Relative likelihoods: (calls with a repeat, each patience from 1 up)."""
    repeats = calls.running_total(calls.repeated)
    hung_up = calls.said.are(acts.BYE)
    told = calls.prompt.by_slot(len(calls.domain.constraints))
    contradicts = (calls.constraints >= 0) & (told != NO_VALUE) & (told != calls.constraints)
    corrects = contradicts.any(axis=1) & calls.prompt.are(acts.INFORM, acts.CONFIRM)
    # The base rate of hanging up is estimated for each kind of prompt, and for corrections (-1).
    situations = np.where(corrects, -1, 2 * calls.prompt.kinds + calls.offered)
    base_rate = np.zeros(len(hung_up))
    for situation in np.unique(situations):
        here = situations == situation
        base_rate[here] = _rate(
            hung_up[here & (repeats == 0 if situation < 0 else ~calls.repeated)]
        )
    used = np.minimum(repeats[:, None] / np.arange(1, MAX_COUNT + 1), 1)
    gives_up = np.where(corrects[:, None], used**2, used == 1)
    stays = (1 - base_rate[:, None]) * (1 - gives_up)
    chances = np.where(hung_up[:, None], 1 - stays, stays)
    each = np.multiply.reduceat(chances, np.flatnonzero(calls.first))[repeats[calls.last] > 0]
    return each / np.maximum(each.max(axis=1, keepdims=True), np.finfo(float).tiny)


def _rate(events: Bools) -> float:
    return (events.sum() + 0.5) / (len(events) + 1)
