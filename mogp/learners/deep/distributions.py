"""The distributions over actions that the actor's outputs describe.

Each gives its log-probabilities and its regulariser with their gradients, for backpropagation.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from mogp.core.actions import ActionArray
from mogp.core.arrays import Actions, Floats, Keys, Masks
from mogp.core.policy import best_allowed
from mogp.core.streams import normals, uniforms

_ENTROPY_BONUS = 0.1
_FORBIDDEN = np.float32(-1e9)  # the logit of a masked action
_FIRST_NOISE = 0.5  # the standard deviation, in half-widths of the box
_NOISE_GAIN = 0.2  # slows the learning of the noise, which would otherwise collapse early
_NOISE_PULL = 0.1  # the strength with which the log of the noise is drawn to its schedule
_OVERSHOOT, _OVERSHOOT_PULL = 1.1, 0.1  # a mean beyond this gets no signal from clipped actions


class Score(NamedTuple):
    """Gradients are with respect to the actor's outputs: (rows, outputs)."""

    log_probabilities: Floats  # (rows,)
    gradients: Floats  # of each row's log-probability
    regulariser: Floats  # the gradient of the bonus that keeps the policy exploring


class Categorical:
    """A softmax over the allowed actions. The outputs are its logits."""

    def __init__(self, actions: int, exploration: float) -> None:
        self.width = actions
        self._first_bonus = _ENTROPY_BONUS * exploration

    def mode(self, outputs: Floats, masks: Masks) -> Actions:
        return best_allowed(outputs, masks)

    def sample(self, outputs: Floats, masks: Masks, keys: Keys) -> Actions:
        """Draw by the Gumbel-max trick."""
        exponentials = -np.log1p(-uniforms(keys, self.width))
        return best_allowed(outputs - np.log(exponentials + 1e-300), masks)

    def score(self, outputs: Floats, masks: Masks, actions: Actions, decay: float = 1) -> Score:
        """The regulariser is an entropy bonus, which falls with the square of `decay`."""
        # Actions run down the first axis here, because NumPy is slow to reduce many short rows.
        logs = np.where(masks, outputs, _FORBIDDEN).T.copy()
        logs -= logs.max(axis=0)
        probabilities = np.exp(np.maximum(logs, -40))  # smaller ones make slow subnormal products
        totals = probabilities.sum(axis=0)
        probabilities *= masks.T / totals
        logs -= np.log(totals)
        terms = probabilities * logs
        entropy_gradients = probabilities * terms.sum(axis=0) - terms
        taken, gradients = (actions, np.arange(len(actions))), -probabilities
        gradients[taken] += 1
        return Score(logs[taken], gradients.T, self._first_bonus * decay**2 * entropy_gradients.T)


class Gaussian:
    """Independent normal actions, clipped to a box that is scaled to [-1, 1].

    The outputs are the means, and then a term of each log standard deviation. A draw that is
    clipped has the probability of the whole tail (Fujita and Maeda 2018).
    """

    def __init__(self, box: ActionArray, exploration: float) -> None:
        self._log_first_noise = math.log(_FIRST_NOISE * max(exploration, 0.01))
        self.low, self.high = np.array(box.low), np.array(box.high)
        self.centre, self.radius = (self.high + self.low) / 2, (self.high - self.low) / 2
        self.columns, self.width = len(self.low), 2 * len(self.low)

    def mode(self, outputs: Floats, masks: Masks) -> Actions:
        return self._in_box(outputs[:, : self.columns])

    def sample(self, outputs: Floats, masks: Masks, keys: Keys) -> Actions:
        means, log_noise = self._parameters(outputs)
        return self._in_box(means + np.exp(log_noise) * normals(keys, self.columns))

    def score(self, outputs: Floats, masks: Masks, actions: Actions, decay: float = 1) -> Score:
        """The regulariser draws the noise towards its first level times the root of `decay`."""
        means, log_noise = self._parameters(outputs)
        scaled = ((actions - self.centre) / np.where(self.radius, self.radius, 1)).astype("f")
        precision = np.exp(-log_noise)
        z = (scaled - means) * precision
        logs, slopes, noise_slopes = -0.5 * z**2 - log_noise, z.copy(), z**2 - 1
        sides = (actions >= self.high).astype("f") - (actions <= self.low)
        at = np.nonzero(sides)
        logs[at] = tails = log_ndtr(-sides[at] * z[at])
        slopes[at] = sides[at] * np.exp(-0.5 * z[at] ** 2 - tails) / math.sqrt(math.tau)
        noise_slopes[at] = slopes[at] * z[at]
        target = self._log_first_noise + 0.5 * math.log(decay)
        pulls = (
            _OVERSHOOT_PULL * (means.clip(-_OVERSHOOT, _OVERSHOOT) - means),
            _NOISE_PULL * _NOISE_GAIN * (target - log_noise),
        )
        gradients = np.hstack([slopes * precision, _NOISE_GAIN * noise_slopes])
        return Score(np.einsum("ij->i", logs), gradients, np.hstack(pulls))

    def _parameters(self, outputs: Floats) -> tuple[Floats, Floats]:
        log_noise = self._log_first_noise + _NOISE_GAIN * outputs[:, self.columns :]
        return outputs[:, : self.columns].copy(), log_noise

    def _in_box(self, scaled: Floats) -> Floats:
        return (self.centre + self.radius * scaled).clip(self.low, self.high)
