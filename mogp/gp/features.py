"""The belief vector b of the linear kernel, built from a task's observations."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from mogp.core.arrays import Floats, Ints
from mogp.core.streams import normals, uniforms
from mogp.core.task import Coordinate, TaskSpec

# Changing these would break stored policies. An update costs the square of the features' count.
_MAX_LEVELS = 64  # an integer with more values than this is treated as continuous
_MAX_INDICATORS = 512
_JOINT_BUCKETS = 251  # a prime, so that the cells of a grid seldom hash to one bucket
_FOURIER_FEATURES = 128
_LENGTH_SCALE = 0.25  # for one continuous column scaled to [-1, 1]; it grows with their number


def feature_map(spec: TaskSpec) -> "FeatureMap":
    return FeatureMap(spec.observation, as_given=bool(spec.details.get("own_features")))


def state_map(spec: TaskSpec) -> tuple[Callable[[Floats], Floats], int]:
    """The function from observations to the kernel's belief vectors, and those vectors' size."""
    if spec.structure is None:
        features = feature_map(spec)
        return features, features.size
    start, stop = spec.structure.state
    return (lambda observations: observations[:, start:stop]), stop - start


class FeatureMap:
    """Maps observations to a constant and blocks of features, with a norm of at most 1 in all.

    Discrete columns give an indicator for each value, and one for their combination (hashed, if
    there are many). Continuous columns give themselves, and random Fourier features of a
    squared-exponential kernel (Rahimi and Recht 2007). A user's own features only gain the
    constant.
    """

    def __init__(self, coordinates: Sequence[Coordinate], *, as_given: bool = False) -> None:
        self._as_given = as_given
        levels = _count_levels(coordinates)
        self._discrete, self._real = np.flatnonzero(levels), np.flatnonzero(levels == 0)
        self._levels = levels[self._discrete]
        bounds: Floats = np.array([(entry.low, entry.high) for entry in coordinates], float)
        self._lows = bounds[self._discrete, 0]
        counts = self._levels.tolist()
        self._buckets = min(math.prod(counts), _JOINT_BUCKETS) if len(counts) > 1 else 0
        strides = [math.prod(counts[:i]) % _JOINT_BUCKETS for i in range(len(counts))]
        self._strides = np.array(strides, int)
        low, high = bounds[self._real].T  # NaN where there is no bound
        self._bounded = high > low
        self._centres = np.where(self._bounded, (low + high) / 2, 0)
        self._half_widths = np.where(self._bounded, (high - low) / 2, 1)
        n_real = len(self._real)
        keys = np.arange(_FOURIER_FEATURES, dtype=np.uint64)
        self._frequencies = normals(keys, n_real).T / (_LENGTH_SCALE * max(n_real, 1))
        self._phases = math.tau * uniforms(keys + np.uint64(_FOURIER_FEATURES), 1)[:, 0]
        self.size: int = self(np.zeros((1, len(coordinates)))).shape[1]

    def __call__(self, observations: Floats) -> Floats:
        blocks: list[Floats] = [np.ones((len(observations), 1))]
        if self._as_given:
            return np.hstack([*blocks, observations])
        if len(self._discrete):
            blocks += self._indicators(observations[:, self._discrete])
        if len(self._real):
            blocks += self._fourier_features(observations[:, self._real])
        return np.hstack(blocks) / math.sqrt(len(blocks))

    def _indicators(self, columns: Floats) -> list[Floats]:
        values = np.clip(columns - self._lows, 0, self._levels - 1).astype(int)
        starts = self._levels.cumsum() - self._levels
        blocks = [_unit_multi_hot(values + starts, self._levels.sum())]
        if self._buckets:
            bucket = values @ self._strides % self._buckets
            blocks.append(_unit_multi_hot(bucket[:, None], self._buckets))
        return blocks

    def _fourier_features(self, columns: Floats) -> list[Floats]:
        scaled = (columns - self._centres) / self._half_widths
        scaled = np.where(self._bounded, scaled.clip(-1, 1), scaled / (1 + np.abs(scaled)))
        cosines = np.cos(scaled @ self._frequencies + self._phases)
        return [
            scaled / math.sqrt(scaled.shape[1]),
            cosines / np.linalg.norm(cosines, axis=1, keepdims=True),
        ]


def _count_levels(coordinates: Sequence[Coordinate]) -> Ints:
    """How many indicators each column gets; 0 for one that is treated as continuous."""
    levels, remaining = np.zeros(len(coordinates), int), _MAX_INDICATORS
    for column, entry in enumerate(coordinates):
        if entry.kind != "real" and entry.low is not None and entry.high is not None:
            count = int(entry.high - entry.low) + 1
            limit = remaining if entry.kind == "category" else min(remaining, _MAX_LEVELS)
            if 0 < count <= limit:
                levels[column] = count
                remaining -= count
    return levels


def _unit_multi_hot(positions: Ints, size: int) -> Floats:
    block = np.zeros((len(positions), size))
    np.put_along_axis(block, positions, 1 / math.sqrt(positions.shape[1]), axis=1)
    return block
