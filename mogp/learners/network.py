"""A small neural network in NumPy, so that a stored policy acts without importing torch."""

from itertools import pairwise

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.compiled import jit

SOFTNESS = np.float32(0.01)
_BETA1, _BETA2 = 0.9, 0.99  # decay rates of the first and second moments
_WARM_UP, _REFRESH = 20, 40  # steps until the full rate, and between eigendecompositions


class Network:
    """A perceptron whose hidden units are (x + sqrt(x^2 + 4 softness)) / 2, a smooth rectifier.

    Each layer is one single-precision matrix, whose last row is the bias.
    """

    def __init__(self, sizes: tuple[int, ...]) -> None:
        self.layers = [np.zeros((rows + 1, units), np.float32) for rows, units in pairwise(sizes)]

    def randomise(self, rng: np.random.Generator) -> None:
        """He's initialisation, with the last layer left at zero."""
        for layer in self.layers[:-1]:
            layer[:-1] = rng.normal(0, np.sqrt(2 / len(layer)), layer[:-1].shape)
            layer[-1] = rng.normal(0, 0.5, layer.shape[1])

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"layer{depth}": layer for depth, layer in enumerate(self.layers)}

    def __call__(self, inputs: Floats) -> Floats:
        return self.activations(inputs)[-1]

    def activations(self, inputs: Floats) -> list[Floats]:
        """The inputs, each hidden layer's values and the outputs."""
        found = [inputs]
        for layer in self.layers[:-1]:
            found.append(found[-1] @ layer[:-1])
            _rectify(found[-1], layer[-1])
        return [*found, found[-1] @ self.layers[-1][:-1] + self.layers[-1][-1]]

    def gradients(self, activations: list[Floats], deltas: Floats) -> list[Floats]:
        """Backpropagate `deltas`, the loss's gradient at the outputs, to each layer."""
        found, ones = [np.empty_like(layer) for layer in self.layers], np.ones(len(deltas), "f")
        for depth in reversed(range(len(self.layers))):
            np.matmul(activations[depth].T, deltas, out=found[depth][:-1])
            np.matmul(ones, deltas, out=found[depth][-1])
            if depth:
                deltas = deltas @ self.layers[depth][:-1].T
                _times_derivative(deltas, activations[depth])
        return found


class Soap:
    """SOAP (Vyas et al. 2024): Adam in the eigenbasis of the gradients. Updates in place.

    The policy depends on small differences in value, which plain Adam is too slow to resolve.
    """

    def __init__(self, matrix: Floats) -> None:
        self._matrix, self._steps = matrix, np.zeros((), np.int64)
        self._mean, self._square = np.zeros_like(matrix), np.zeros_like(matrix)
        self._covariances = [np.zeros((size, size), np.float32) for size in matrix.shape]
        self._bases = [np.eye(size, dtype=np.float32) for size in matrix.shape]

    def step(self, gradient: Floats, rate: float) -> None:
        if self._steps % 4 == 0:
            for covariance, side in zip(self._covariances, (gradient, gradient.T), strict=True):
                covariance *= 0.95
                covariance += side @ side.T
        if self._steps % _REFRESH == 0:
            self._refresh()
        self._steps += 1
        left, right = self._bases
        move = left.T @ gradient @ right
        steps = int(self._steps)
        rate *= (1 - _BETA2**steps) ** 0.5 / (1 - _BETA1**steps)
        rate *= min(1, steps / _WARM_UP)
        _adam(move.ravel(), self._mean.ravel(), self._square.ravel(), rate)
        self._matrix -= left @ move @ right.T

    def arrays(self) -> dict[str, np.ndarray]:
        """Its whole state. Writing into these arrays restores it."""
        names = ("left_covariance", "right_covariance", "left_basis", "right_basis")
        sides = dict(zip(names, (*self._covariances, *self._bases), strict=True))
        return {"steps": self._steps, "mean": self._mean, "square": self._square, **sides}

    def _refresh(self) -> None:
        bases = [np.linalg.eigh(covariance)[1] for covariance in self._covariances]
        left, right = (new.T @ old for new, old in zip(bases, self._bases, strict=True))
        self._mean = left @ self._mean @ right.T
        self._square = left**2 @ self._square @ right.T**2
        self._bases = bases


class Optimiser:
    """SOAP for each layer of a network, on gradients that are clipped to a joint norm of 1."""

    def __init__(self, network: Network) -> None:
        self._layers = [Soap(layer) for layer in network.layers]

    def step(self, gradients: list[Floats], rate: float) -> None:
        norm = sum(float(np.vdot(gradient, gradient)) for gradient in gradients) ** 0.5
        for layer, gradient in zip(self._layers, gradients, strict=True):
            layer.step(gradient / norm if norm > 1 else gradient, rate)

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"layer{depth}_{name}": array
            for depth, layer in enumerate(self._layers)
            for name, array in layer.arrays().items()
        }


@jit
def _rectify(values: Floats, bias: Floats) -> None:
    for row in range(len(values)):
        for unit in range(len(bias)):
            half = np.float32(0.5) * (values[row, unit] + bias[unit])
            values[row, unit] = half + np.sqrt(half * half + SOFTNESS)


@jit
def _times_derivative(deltas: Floats, values: Floats) -> None:
    for row in range(len(values)):
        for unit in range(values.shape[1]):
            square = values[row, unit] * values[row, unit]
            deltas[row, unit] *= square / (square + SOFTNESS)


@jit
def _adam(gradient: Floats, mean: Floats, square: Floats, rate: float) -> None:
    """Update the moments, and overwrite the gradient with the step to subtract."""
    single = np.float32
    for at in range(len(gradient)):
        mean[at] += single(1 - _BETA1) * (gradient[at] - mean[at])
        square[at] += single(1 - _BETA2) * (gradient[at] * gradient[at] - square[at])
        gradient[at] = single(rate) * mean[at] / (np.sqrt(square[at]) + single(1e-8))
