"""The actor: a network from inputs to a distribution over actions, and its two losses."""

import math
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Actions, Floats, Ints, Masks
from mogp.learners.deep.distributions import Categorical, Gaussian
from mogp.learners.network import Network, Optimiser

_CLIP = 0.2  # how far from 1 PPO lets the ratio of new to old probability move
_AVERAGING = 0.1  # the newest network's share of the running average
_IMITATED_UP_TO = 1 / 3  # the probability beyond which an action is not imitated


class Samples(NamedTuple):
    """Steps for the actor to learn from, a row for each."""

    inputs: Floats
    masks: Masks
    actions: Actions
    advantages: Floats  # (rows,), already scalarised

    def take(self, rows: Ints) -> "Samples":
        return Samples._make(array.take(rows, axis=0) for array in self)


class ActorNetwork:
    """`network` explores and is trained. `average`, its running average, is tested and stored.

    Averaging removes the noise of the last updates, as a learning rate that fell to zero would.
    """

    def __init__(self, sizes: tuple[int, ...], distribution: Categorical | Gaussian) -> None:
        """`sizes` are the widths of the input and of the hidden layers."""
        self.distribution = distribution
        self.network = Network((*sizes, distribution.width))
        self.average = Network((*sizes, distribution.width))
        self.optimiser = Optimiser(self.network)

    def log_probabilities(self, inputs: Floats, masks: Masks, actions: Actions) -> Floats:
        return self.distribution.score(self.network(inputs), masks, actions).log_probabilities

    def ppo_gradients(
        self, batch: Samples, old_log_probabilities: Floats, decay: float
    ) -> list[Floats]:
        """Each layer's gradient of PPO's clipped loss, less the distribution's regulariser."""
        activations = self.network.activations(batch.inputs)
        score = self.distribution.score(activations[-1], batch.masks, batch.actions, decay)
        ratios = np.exp((score.log_probabilities - old_log_probabilities).clip(-20, 2))
        clipped = np.where(batch.advantages > 0, ratios > 1 + _CLIP, ratios < 1 - _CLIP)
        ascent = (~clipped * ratios * batch.advantages)[:, None] * score.gradients
        return self.network.gradients(activations, (ascent + score.regulariser) / -len(ratios))

    def imitation_gradients(self, batch: Samples) -> list[Floats]:
        """Each layer's gradient of the negative log-probability, weighted by the advantages.

        The best episodes may only be lucky. So imitation stops short of making an action the
        likeliest, and leaves that to the policy gradient, which follows expected returns.
        """
        activations = self.network.activations(batch.inputs)
        score = self.distribution.score(activations[-1], batch.masks, batch.actions)
        unlikely = score.log_probabilities < math.log(_IMITATED_UP_TO)
        ascent = (unlikely * batch.advantages)[:, None] * score.gradients
        return self.network.gradients(activations, ascent / -len(ascent))

    def update_average(self, updates: int) -> None:
        """Move the average towards the network. It is a plain mean over the first few updates."""
        share = max(_AVERAGING, 1 / updates)
        for average, layer in zip(self.average.layers, self.network.layers, strict=True):
            average += share * (layer - average)
