"""The sparse posterior of Q(belief, action, weights), evaluated in few calls to the kernel."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from mogp.core.arrays import Floats, Ints, Masks
from mogp.core.errors import InputError
from mogp.gp.kernels.inputs import InputColumns
from mogp.gp.sparse import SparsePosterior
from mogp.learners.base import checked_array

if TYPE_CHECKING:
    from mogp.gp.covariance import Covariance

_MAX_PAIRS = 2**19  # pairs of inputs in one kernel call; each term makes a matrix this big


class JointQ:
    """For any kernel: one dictionary, queried once for each belief and action."""

    def __init__(
        self, covariance: "Covariance", layout: InputColumns, posteriors: list[SparsePosterior]
    ) -> None:
        self.covariance, self.layout, self.posteriors = covariance, layout, posteriors
        self._stack_points()

    def learn(self, beliefs: Floats, actions: Ints, weights: Floats, targets: Floats) -> None:
        inputs = self.layout.rows(beliefs, actions, weights)
        self.posteriors[0].learn(self.covariance, inputs, targets)
        self._stack_points()

    def predict(
        self, beliefs: Floats, weights: Floats, masks: Masks, *, with_variances: bool = False
    ) -> tuple[Floats, Floats]:
        """Q's posterior means and variances, each (rows, actions), for the allowed actions."""
        means, variances = np.zeros(masks.shape), np.zeros(masks.shape)
        (posterior,) = self.posteriors
        pairs = np.argwhere(masks)
        for chunk in _chunks(len(pairs), max(len(posterior), self.layout.width)):
            states, actions = pairs[chunk].T
            inputs = self.layout.rows(beliefs[states], actions, weights[states])
            cross = self.covariance(inputs, self._points)
            means[states, actions] = cross @ posterior.coefficients
            if with_variances:
                prior = self.covariance.diagonal(inputs)
                variances[states, actions] = posterior.variances(cross, prior)
        return means, variances

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{key}_{index}": array
            for index, each in enumerate(self.posteriors)
            for key, array in (
                ("points", each.points),
                ("gram_root", each.gram_root),
                ("precision_root", each.precision_root),
                ("evidence", each.whitened_mean),
            )
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        for index, posterior in enumerate(self.posteriors):
            points = checked_array(arrays, f"points_{index}", (None, self.layout.width))
            size = len(points)
            gram_root = checked_array(arrays, f"gram_root_{index}", (size, size))
            precision_root = checked_array(arrays, f"precision_root_{index}", (size, size))
            whitened_mean = checked_array(arrays, f"evidence_{index}", (size,))
            is_singular = not (gram_root.diagonal() * precision_root.diagonal()).all()
            if size > posterior.max_points or is_singular:
                raise InputError("its dictionary is over its cap, or singular")
            gram = self.covariance(points, points)
            tolerance = 1e-5 * gram.max(initial=0)
            if not np.allclose(gram_root.T @ gram_root, gram, rtol=0, atol=tolerance):
                raise InputError("its dictionary was not built with this kernel")
            posterior.set_state(points, gram_root, precision_root, whitened_mean)
        self._stack_points()

    def _stack_points(self) -> None:
        self._points = np.vstack([posterior.points for posterior in self.posteriors])


class PerActionQ(JointQ):
    """For delta(a, a') times a kernel that ignores the action: one dictionary for each action.

    All points are stored as action 0, so that one kernel call serves every dictionary.
    """

    def learn(self, beliefs: Floats, actions: Ints, weights: Floats, targets: Floats) -> None:
        inputs = self.layout.rows(beliefs, 0, weights)
        for action in np.unique(actions):
            taken = actions == action
            self.posteriors[action].learn(self.covariance, inputs[taken], targets[taken])
        self._stack_points()

    def predict(
        self, beliefs: Floats, weights: Floats, masks: Masks, *, with_variances: bool = False
    ) -> tuple[Floats, Floats]:
        means, variances = np.zeros(masks.shape), np.zeros(masks.shape)
        stops = np.cumsum([len(posterior) for posterior in self.posteriors])
        for chunk in _chunks(len(masks), stops[-1]):
            inputs = self.layout.rows(beliefs[chunk], 0, weights[chunk])
            all_cross = self.covariance(inputs, self._points)
            prior = self.covariance.diagonal(inputs) if with_variances else None
            for action in np.flatnonzero(masks[chunk].any(axis=0)):
                posterior = self.posteriors[action]
                cross = all_cross[:, stops[action] - len(posterior) : stops[action]]
                means[chunk, action] = cross @ posterior.coefficients
                if prior is not None:
                    i = np.flatnonzero(masks[chunk, action])
                    variances[chunk.start + i, action] = posterior.variances(cross[i], prior[i])
        return means, variances


def _chunks(n_inputs: int, columns: int) -> Iterator[slice]:
    size = max(_MAX_PAIRS // max(columns, 1), 1)
    return (slice(start, start + size) for start in range(0, n_inputs, size))
