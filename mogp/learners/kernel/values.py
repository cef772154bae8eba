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

_MAX_PAIRS = 2**19  # in one kernel call: each of its terms makes a matrix this big


class JointValues:
    """For any kernel: one dictionary, queried once for each belief and action."""

    def __init__(
        self, covariance: "Covariance", layout: InputColumns, posteriors: list[SparsePosterior]
    ) -> None:
        self.covariance = covariance
        self.layout = layout
        self.posteriors = posteriors
        self._stack_points()

    def learn(self, beliefs: Floats, actions: Ints, weights: Floats, targets: Floats) -> None:
        self.posteriors[0].learn(
            self.covariance, self.layout.rows(beliefs, actions, weights), targets
        )
        self._stack_points()

    def predict(
        self, beliefs: Floats, weights: Floats, masks: Masks, *, with_variances: bool
    ) -> tuple[Floats, Floats]:
        """Q's posterior means and variances, each (rows, actions), for the allowed actions."""
        means, variances = np.zeros(masks.shape), np.zeros(masks.shape)
        posterior, pairs = self.posteriors[0], np.argwhere(masks)
        for chunk in _chunks(len(pairs), max(len(posterior), self.layout.width)):
            at, actions = pairs[chunk].T
            rows = self.layout.rows(beliefs[at], actions, weights[at])
            cross = self.covariance(rows, self._points)
            means[at, actions] = cross @ posterior.coefficients
            if with_variances:
                variances[at, actions] = posterior.variances(cross, self.covariance.diagonal(rows))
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
            if size > posterior.cap or not (gram_root.diagonal() * precision_root.diagonal()).all():
                raise InputError("its dictionary is over its cap, or singular")
            gram = self.covariance(points, points)
            tolerance = 1e-5 * gram.max(initial=0)
            if not np.allclose(gram_root.T @ gram_root, gram, rtol=0, atol=tolerance):
                raise InputError("its dictionary was not built with this kernel")
            posterior.set_state(points, gram_root, precision_root, whitened_mean)
        self._stack_points()

    def _stack_points(self) -> None:
        self._points = np.vstack([posterior.points for posterior in self.posteriors])


class SeparateValues(JointValues):
    """For delta(a, a') times a kernel that ignores the action: one dictionary for each action.

    All points are stored as action 0, so that one query a belief meets every dictionary.
    """

    def learn(self, beliefs: Floats, actions: Ints, weights: Floats, targets: Floats) -> None:
        rows = self.layout.rows(beliefs, 0, weights)
        for action in np.unique(actions):
            taken = actions == action
            self.posteriors[action].learn(self.covariance, rows[taken], targets[taken])
        self._stack_points()

    def predict(
        self, beliefs: Floats, weights: Floats, masks: Masks, *, with_variances: bool
    ) -> tuple[Floats, Floats]:
        means, variances = np.zeros(masks.shape), np.zeros(masks.shape)
        stops = np.cumsum([len(posterior) for posterior in self.posteriors])
        for chunk in _chunks(len(masks), stops[-1]):
            rows = self.layout.rows(beliefs[chunk], 0, weights[chunk])
            crosses = self.covariance(rows, self._points)
            prior = self.covariance.diagonal(rows) if with_variances else None
            for action in np.flatnonzero(masks[chunk].any(axis=0)):
                posterior = self.posteriors[action]
                cross = crosses[:, stops[action] - len(posterior) : stops[action]]
                means[chunk, action] = cross @ posterior.coefficients
                if prior is not None:
                    at = np.flatnonzero(masks[chunk, action])
                    variances[chunk.start + at, action] = posterior.variances(cross[at], prior[at])
        return means, variances


def _chunks(rows: int, columns: int) -> Iterator[slice]:
    size = max(_MAX_PAIRS // max(columns, 1), 1)
    return (slice(start, start + size) for start in range(0, rows, size))
