"""Feature maps for the rows of a table.

A row holds numbers and category codes, which count from 0 in falling order of frequency. NaN is
an empty cell or an unseen category.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import dia_array, eye_array
from scipy.stats import rankdata

from mogp.core.arrays import Bools, Floats, Ints

_KNOTS = 65  # quantiles that stand for a column's distribution
_INDICATORS = 400  # the most categories, over all columns, that get a feature of their own
_FEW = 8  # a column of no more categories than this interacts with the others
_FOURIER = 48


class Encoded(NamedTuple):
    """Row i has the features `features[positions[i]]`."""

    features: Floats | dia_array
    positions: Ints


@dataclass(frozen=True)
class ColumnFeatures:
    """A constant, a kernel on each column, and two kernels on the columns together.

    A number has a linear kernel and a Brownian one on its rank, as a cosine series; a category
    has a delta kernel. Together they have a quadratic kernel, and an RBF kernel as random Fourier
    features. Ranks make all but the linear part free of units and outliers.
    """

    levels: Ints  # (columns,): how many categories have a feature; -1 for a number
    knots: Floats  # (3, numbers, knots): quantiles, their ranks in 0..1, and their z-scores
    waves: Ints  # (numbers,): terms of the cosine series
    gaps: Bools  # (numbers,): whether an empty cell has a feature
    pairs: Ints  # (2, products): which of the joint inputs are multiplied
    frequencies: Floats  # (joint inputs + 1, Fourier features); the last row holds the phases

    @classmethod
    def fit(cls, rows: Floats, categorical: Bools, budget: int, rng: np.random.Generator) -> Self:
        """Choose about `budget` features. The nonlinear kernels share what the linear leave."""
        numbers = rows[:, ~categorical].T
        knots = np.zeros((3, len(numbers), _KNOTS))
        for at, column in enumerate(numbers):
            knots[:, at] = _knots(column[~np.isnan(column)])
        levels = np.full(len(categorical), -1)
        levels[categorical] = _commonest(rows[:, categorical], min(_INDICATORS, budget * 3 // 2))
        gaps = np.isnan(numbers).sum(axis=1) > 0
        spare = max(budget - len(numbers) - gaps.sum() - levels[categorical].sum(), budget // 2)
        distinct = (np.diff(knots[0]) > 0).sum(axis=1) + 1
        waves = np.clip(distinct - 2, 0, min(12, spare // (4 * max(len(numbers), 1))))
        few = levels[(levels > 0) & (levels <= _FEW)]
        left = spare - waves.sum()
        joint = len(numbers) + few.sum()
        interacting = len(numbers) + len(few) > 1
        pairs = _products(len(numbers), few, left)
        fourier = min(_FOURIER, spare // 4, left - pairs.shape[1]) * interacting
        frequencies = rng.normal(size=(joint + 1, fourier)) * np.sqrt(3 / max(joint, 1))
        frequencies[-1] = rng.uniform(0, 2 * np.pi, fourier)
        return cls(levels, knots, waves, gaps, pairs, frequencies)

    @cached_property
    def groups(self) -> Ints:
        """For each feature, the kernel that it belongs to."""
        widths = [len(block) for block in self._blocks(np.zeros((1, len(self.levels))))]
        return np.repeat(np.arange(np.count_nonzero(widths)), [w for w in widths if w])

    @property
    def size(self) -> int:
        return len(self.groups)

    def __call__(self, rows: Floats) -> Encoded:
        features = np.concatenate(self._blocks(rows), dtype=float).T
        return Encoded(features, np.arange(len(rows)))

    def _blocks(self, rows: Floats) -> list[Floats]:
        """Each kernel's features, as (features, rows)."""
        blocks: list[Floats] = [np.ones((1, len(rows)))]
        joint = []
        for at, column in enumerate(rows.T[self.levels < 0]):
            quantiles, ranks, scores = self.knots[:, at]
            empty = np.isnan(column)
            rank = np.where(empty, 0.5, np.interp(column, quantiles, ranks)).astype(np.float32)
            orders = np.arange(1, self.waves[at] + 1, dtype=np.float32)[:, None]
            blocks.append(np.where(empty, 0, np.interp(column, quantiles, scores))[None])
            blocks.append(np.cos(np.pi * orders * rank) / orders * ~empty)
            blocks.append(empty[None][: int(self.gaps[at])])
            joint.append((rank[None] - 0.5) * 12**0.5)
        for column, levels in zip(rows.T, self.levels, strict=True):
            if levels > 0:
                blocks.append(column == np.arange(levels)[:, None])
                if levels <= _FEW:
                    joint.append(blocks[-1] - 1 / levels)
        inputs = np.concatenate([*joint, blocks[0]], dtype=np.float32)
        products = inputs[self.pairs[0]] * inputs[self.pairs[1]]
        fourier = np.cos(self.frequencies.T.astype(np.float32) @ inputs)
        return [*blocks, *(each / max(len(each), 1) ** 0.5 for each in (products, fourier))]


@dataclass(frozen=True)
class CellFeatures:
    """An indicator for each logged state. Any other state counts as the nearest of them."""

    cells: Floats  # (states, columns), the commonest first
    categorical: Bools

    @property
    def size(self) -> int:
        return len(self.cells)

    def __call__(self, rows: Floats) -> Encoded:
        first, index = distinct_rows(rows)
        keys = (row.tobytes() for row in _comparable(rows[first]))
        known = np.array([self._positions.get(key, -1) for key in keys], int)
        known[known < 0] = [self._nearest(row) for row in rows[first[known < 0]]]
        return Encoded(eye_array(self.size), known[index])

    @cached_property
    def _positions(self) -> dict[bytes, int]:
        return {row.tobytes(): at for at, row in enumerate(_comparable(self.cells))}

    @cached_property
    def _spreads(self) -> Floats:
        return np.maximum(np.ma.masked_invalid(self.cells).std(axis=0).filled(0), 1e-30)

    def _nearest(self, row: Floats) -> int:
        gaps = np.where(self.categorical, self.cells != row, (self.cells - row) / self._spreads)
        unlike = np.isnan(self.cells) != np.isnan(row)  # an empty cell is far from any number
        return int(
            np.where(np.isnan(gaps), 1e6 * unlike, gaps.clip(-1e9, 1e9) ** 2).sum(1).argmin()
        )


def distinct_rows(rows: Floats) -> tuple[Ints, Ints]:
    """Where each distinct row first occurs, and which of them each row is."""
    if not rows.shape[1]:
        return np.zeros(1, int), np.zeros(len(rows), int)
    whole = _comparable(rows).view(f"V{8 * rows.shape[1]}")[:, 0]
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


def _comparable(rows: Floats) -> Floats:
    """Equal rows get equal bytes, whatever the sign of a zero or a NaN."""
    return np.ascontiguousarray(np.where(np.isnan(rows), np.inf, rows + 0.0), dtype=float)


def _products(numbers: int, levels: Ints, most: int) -> Ints:
    """(2, products): all pairs of inputs from different columns, or of numbers only, or none."""
    column = np.repeat(np.arange(numbers + len(levels)), [1] * numbers + list(levels))
    pairs = np.array(np.nonzero(column[:, None] < column))
    for inputs in (len(column), numbers, 0):
        if (pairs := pairs[:, pairs[1] < inputs]).shape[1] <= most:
            break
    return pairs


def _knots(values: Floats) -> Floats:
    """(3, knots): quantiles of the values, with their ranks and their z-scores."""
    if not len(values):
        return np.zeros((3, _KNOTS))
    # The outermost knots stop short of outliers, and values beyond them count as the knot.
    quantiles = np.quantile(values, np.linspace(0.002, 0.998, _KNOTS), method="nearest")
    if quantiles[0] == quantiles[-1]:  # a flag that is seldom set
        quantiles[[0, -1]] = values.min(), values.max()
    scores = (quantiles - quantiles.mean()) / (quantiles.std() or 1)
    return np.array([quantiles, (rankdata(quantiles) - 0.5) / _KNOTS, scores])


def _commonest(codes: Floats, most: int) -> Ints:
    """How many of each column's categories recur, and are among the commonest of all."""
    counts = [np.bincount(column[~np.isnan(column)].astype(int)) for column in codes.T]
    columns = np.repeat(np.arange(len(counts)), [len(each) for each in counts])
    every = np.concatenate([[], *counts])
    order = np.argsort(-every, kind="stable")[: min(most, (every > 2).sum())]
    return np.bincount(columns[order], minlength=len(counts))
