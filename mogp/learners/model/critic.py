"""The value network W(afterstate, weights): the utility still to come, for all weights."""

import numpy as np

from mogp.core.arrays import Floats
from mogp.learners.network import Network, Soap

_BATCH, _PASSES = 256, 2
_UNIT = 0.1  # the network's unit of output, as a share of the returns' scale
_HUBER = 1.0  # errors beyond so many units pull no harder


class Critic:
    """The network has an output for each objective, and these are weighted like rewards.

    It sees standardised states, the weights, and each objective's share of the utility's scale,
    which still tells weights apart where the rewards' units differ a thousandfold.
    """

    def __init__(self, width: int, objectives: int, hidden: tuple[int, ...]) -> None:
        self.network = Network((width + 2 * objectives, *hidden, objectives))
        self.centre: Floats = np.zeros(width)
        self.spread: Floats = np.ones(width)
        self.scales: Floats = np.ones(objectives)  # of each objective's returns

    def __call__(self, afterstates: Floats, weights: Floats) -> Floats:
        """`weights` must broadcast against the leading axes of `afterstates`."""
        inputs, shares, units = self._inputs(afterstates, weights)
        outputs = self.network(inputs.reshape(-1, inputs.shape[-1]))
        return units * np.einsum("...k,...k->...", outputs.reshape(*inputs.shape[:-1], -1), shares)

    def rescale(self, centre: Floats, spread: Floats, scales: Floats) -> None:
        """Change the standardisation of inputs and outputs, and the outer layers to match."""
        first, last = self.network.layers[0], self.network.layers[-1]
        first[-1] += (centre - self.centre) / self.spread @ first[: len(centre)]
        first[: len(centre)] *= (spread / self.spread)[:, None]
        last *= self.scales / scales
        self.centre, self.spread, self.scales = centre, spread, scales

    def optimisers(self) -> list[Soap]:
        return [Soap(layer) for layer in self.network.layers]

    def fit(
        self,
        examples: tuple[Floats, Floats, Floats],
        optimisers: list[Soap],
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        """Minimise the Huber loss on (afterstates, weights, utilities), in minibatches."""
        afterstates, weights, utilities = examples
        inputs, shares, units = self._inputs(afterstates, weights)
        shares, targets = shares.astype(np.float32), (utilities / units).astype(np.float32)
        for _ in range(_PASSES):
            for rows in rng.permutation(len(targets)).reshape(-1, _BATCH):
                activations, share = self.network.activations(inputs[rows]), shares[rows]
                errors = np.einsum("ij,ij->i", activations[-1], share) - targets[rows]
                deltas = errors.clip(-_HUBER, _HUBER)[:, None] * share
                gradients = self.network.gradients(activations, deltas)
                for optimiser, gradient in zip(optimisers, gradients, strict=True):
                    optimiser.step(gradient, rate)

    def _inputs(self, afterstates: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        totals, width = weights @ self.scales, len(self.centre)
        shares = weights * self.scales / totals[..., None]
        inputs = np.empty((*afterstates.shape[:-1], width + 2 * len(self.scales)), np.float32)
        inputs[..., :width] = (afterstates - self.centre) / self.spread
        inputs[..., width:] = 2 * (
            np.concatenate([weights, shares], axis=-1) - 1 / len(self.scales)
        )
        return inputs, shares, _UNIT * totals
