"""The critic: a network that predicts each objective's return, and whose last layer is a GP."""

import numpy as np

from mogp.core.arrays import Floats, Ints
from mogp.gp.last_layer import LastLayerGP
from mogp.learners.network import Network

_MEMORY = 0.9  # how much of the earlier updates' statistics each update keeps


class Critic:
    """V(observation, weights), with one output for each reward column.

    The network predicts standardised returns. When their mean and scale move, its last layer is
    adjusted so that no prediction changes (PopArt: van Hasselt et al. 2016).
    """

    def __init__(self, sizes: tuple[int, ...], actions: int) -> None:
        self.network = Network(sizes)
        last, outputs = self.network.layers[-1], sizes[-1]
        self.gp = LastLayerGP(last, _MEMORY)
        # Each discrete action's advantage. Only `action_values` needs these.
        self._action_gps = [LastLayerGP(np.zeros(last.shape), _MEMORY) for _ in range(actions)]
        self.centre, self.scales = np.zeros(outputs), np.ones(outputs)
        self.noise = np.eye(outputs)  # the covariance of the standardised returns about V

    def features(self, inputs: Floats) -> Floats:
        return self.network.activations(inputs)[-2]

    def values(self, features: Floats) -> Floats:
        """The posterior mean of V, in the rewards' units: (rows, outputs)."""
        return self.centre + self.scales * self.gp.means(features)

    def action_values(self, inputs: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of each action's weighted return: (rows, actions) each.

        `weights` has a column for each output.
        """
        features, scaled = self.features(inputs), weights * self.scales
        advantages = [(gp.means(features) * scaled).sum(axis=1) for gp in self._action_gps]
        means = np.array(advantages) + (self.values(features) * weights).sum(axis=1)
        variances = np.array([gp.variances(features) for gp in self._action_gps])
        noise = ((scaled @ self.noise) * scaled).sum(axis=1).clip(min=0)
        return means.T, np.sqrt(noise * (variances + self.gp.variances(features))).T

    def standardise(self, returns: Floats, floors: Floats, first: bool) -> Floats:
        """Move the centre and scales towards those of `returns`, and standardise them.

        No scale moves below `floors`. In the `first` update they move the whole way.
        """
        rate = 1 if first else 1 - _MEMORY
        centre = self.centre + rate * (returns.mean(axis=0) - self.centre)
        scales = self.scales + rate * (np.maximum(returns.std(axis=0), floors) - self.scales)
        if not first:  # an untrained critic has no predictions to keep
            for gp in (self.gp, *self._action_gps):
                gp.coefficients *= self.scales / scales
            self.gp.coefficients[-1] += (self.centre - centre) / scales
        self.centre[:], self.scales[:] = centre, scales
        return ((returns - centre) / scales).astype(np.float32)

    def gradients(self, inputs: Floats, targets: Floats) -> list[Floats]:
        """The gradient of half the mean squared error, for each layer."""
        activations = self.network.activations(inputs)
        return self.network.gradients(activations, (activations[-1] - targets) / len(inputs))

    def condition(self, inputs: Floats, actions: Ints, targets: Floats) -> None:
        """Update the GPs with standardised returns, at the features as they now are."""
        features = self.features(inputs)
        self.gp.observe(features, targets)
        residuals = targets - self.gp.means(features)
        self.noise += (1 - _MEMORY) * (residuals.T @ residuals / len(residuals) - self.noise)
        for action, gp in enumerate(self._action_gps):
            gp.observe(features[taken := actions == action], residuals[taken])

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = self.network.arrays() | {"gram": self.gp.gram, "noise": self.noise}
        arrays |= {"centre": self.centre, "scales": self.scales}
        for action, gp in enumerate(self._action_gps):
            arrays |= {f"action{action}_mean": gp.coefficients, f"action{action}_gram": gp.gram}
        return arrays
