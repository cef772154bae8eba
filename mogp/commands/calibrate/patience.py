"""The user's patience, by maximum likelihood.

A user of patience p leaves at the system's p-th repeat. After k repeats it also leaves, with
probability (k / p)^2, whenever it would have to correct the system. Callers leave for other
reasons too, at rates that the turns with no repeat show.
"""

from typing import NamedTuple

import numpy as np

from mogp.commands.calibrate.calls import Calls
from mogp.commands.calibrate.user import LEAST_CASES
from mogp.core.arrays import Bools, Floats
from mogp.dialogue import acts
from mogp.dialogue.acts import NO_VALUE
from mogp.dialogue.settings import MAX_COUNT, Range

_CLEARLY = 2.0  # in log likelihood; about a test at the 5% level
UNBOUNDED = MAX_COUNT - 1  # a patience that no dialogue uses up
_OUTLIERS = 1e-4  # the likelihood of a call that no patience in the range explains


class Patience(NamedTuple):
    range: Range
    plausible: Range  # the least and the largest mean that fit about as well


def fit_patience(calls: Calls) -> Patience | None:
    """None if the system hardly ever repeated itself."""
    if calls.repeated.sum() < LEAST_CASES:
        return None
    sums = np.pad(_likelihoods(calls).cumsum(axis=1), ((0, 0), (1, 0)))
    lows, highs = np.triu_indices(MAX_COUNT)
    widths, means = highs - lows, (lows + highs) / 2 + 1
    mixtures = (sums[:, highs + 1] - sums[:, lows]) / (widths + 1)
    # A range must explain clearly more than a single number does, and a wide one more again.
    scores = np.log(mixtures + _OUTLIERS).sum(axis=0) - _CLEARLY / 2 * np.minimum(widths, 2)
    near = np.flatnonzero(scores > scores.max() - _CLEARLY)
    # Where nothing bounds it above, the likeliest is often the limit. Take only what is shown.
    best = near[means[near].argmin()] if means[near].max() >= UNBOUNDED else scores.argmax()
    return Patience((lows[best] + 1.0, highs[best] + 1.0), (means[near].min(), means[near].max()))


def _likelihoods(calls: Calls) -> Floats:
    """Of each call with a repeat, at each patience from 1 up, as a share of its largest."""
    repeats, left = calls.so_far(calls.repeated), calls.said.are(acts.BYE)
    told = calls.prompt.by_slot(len(calls.domain.constraints))
    contradicts = (calls.wishes >= 0) & (told != NO_VALUE) & (told != calls.wishes)
    corrects = contradicts.any(axis=1) & calls.prompt.are(acts.INFORM, acts.CONFIRM)
    situations = np.where(corrects, -1, 2 * calls.prompt.kinds + calls.offered)
    anyway = np.zeros(len(left))
    for situation in np.unique(situations):
        here = situations == situation
        anyway[here] = _rate(left[here & (repeats == 0 if situation < 0 else ~calls.repeated)])
    used = np.minimum(repeats[:, None] / np.arange(1, MAX_COUNT + 1), 1)
    gives_up = np.where(corrects[:, None], used**2, used == 1)
    stays = (1 - anyway[:, None]) * (1 - gives_up)
    chances = np.where(left[:, None], 1 - stays, stays)
    each = np.multiply.reduceat(chances, np.flatnonzero(calls.first))[repeats[calls.last] > 0]
    return each / np.maximum(each.max(axis=1, keepdims=True), np.finfo(float).tiny)


def _rate(events: Bools) -> float:
    return (events.sum() + 0.5) / (len(events) + 1)
