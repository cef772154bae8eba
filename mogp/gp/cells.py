"""State aggregation: trees that divide observations into cells, and a GP constant on each cell.

The kernel is 1 for two points of one group, such as one action in one cell, and 0 otherwise. So
regression on a group's n targets y has the mean sum(y) / (n + RIDGE) and the variance
noise^2 / (n + RIDGE).
"""

from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys
from mogp.core.compiled import jit, jit_helper
from mogp.core.streams import random_index, uniform

RIDGE = 1e-6  # noise variance / prior variance: a prior wide enough for a thousand steps' rewards
_MIN_SPLIT = 128  # the fewest rows in a node that `fitted_cells` will split


class Cells(NamedTuple):
    """A binary tree whose leaves are the cells, as arrays over its nodes, root first."""

    columns: Ints  # the column that a node tests; -1 at a leaf
    thresholds: Floats
    links: Ints  # the left child, which the right one follows; at a leaf, the cell's number

    @property
    def size(self) -> int:
        return (len(self.links) + 1) // 2

    def locate(self, observations: Floats) -> Ints:
        """The cell of each row."""
        cells = np.empty(len(observations), np.int64)
        _locate(*self, np.ascontiguousarray(observations, np.float32), cells)
        return cells


class CellPosterior:
    """The posterior of each group's mean. Point i stands for `counts[i]` observations."""

    def __init__(self, groups: Ints, counts: Floats, size: int) -> None:
        self.groups = groups
        self.counts = np.bincount(groups, counts, size)
        self.shares = counts / (self.counts[groups] + RIDGE)  # each point's weight in its mean

    def means(self, targets: Floats) -> Floats:
        """Each group's posterior mean, given a target for each point."""
        return np.bincount(self.groups, self.shares * targets, len(self.counts)).astype(float)

    def deviations(self, sample_variances: Floats, outlier: float) -> Floats:
        """Each group's posterior standard deviation, given the variance of its own targets.

        One pseudo-observation at the distance `outlier` keeps the noise above 0 after a few equal
        targets.
        """
        noise = (self.counts * sample_variances + outlier**2) / (self.counts + 1)
        return np.sqrt(noise / (self.counts + RIDGE))


def even_cells(observations: Floats, max_cells: int, max_depth: int) -> Cells:
    """A k-d tree: halve each cell across its widest side, while its rows differ."""
    no_targets = np.zeros((0, len(observations)))
    return _build_tree(observations, no_targets, max_cells, max_depth, min_split=2, seed=0)


def fitted_cells(
    observations: Floats, actions: Ints, targets: Floats, max_cells: int, seed: int
) -> Cells:
    """An extremely randomised tree (Geurts et al. 2006) for `targets`, which is (outputs, rows)."""
    extras = np.vstack([targets, actions])
    return _build_tree(observations, extras, max_cells, max_cells, _MIN_SPLIT, seed)


def _build_tree(
    observations: Floats, extras: Floats, max_cells: int, max_depth: int, min_split: int, seed: int
) -> Cells:
    max_nodes = 2 * max(1, min(max_cells, len(observations))) - 1
    tree = Cells(np.full(max_nodes, -1), np.zeros(max_nodes), np.zeros(max_nodes, np.int64))
    table = np.ascontiguousarray(np.vstack([observations.T, extras], dtype=float))
    points = table[: observations.shape[1]]
    widths = points.max(axis=1, initial=-np.inf) - points.min(axis=1, initial=np.inf)
    spans = np.zeros((max_nodes, 3), np.int64)  # each node's first row, end row and depth
    stream = np.array([seed], np.uint64)
    sums = np.zeros((int(extras[-1:].max(initial=0)) + 1, 2, 2))  # [action, side]: count, sum
    n_nodes = _grow(table, widths, max_depth, min_split, stream, sums, spans, *tree)
    return Cells._make(part[:n_nodes] for part in tree)


@jit
def _grow(
    table: Floats,
    widths: Floats,
    max_depth: int,
    min_split: int,
    stream: Keys,
    sums: Floats,
    spans: Ints,
    columns: Ints,
    thresholds: Floats,
    links: Ints,
) -> int:
    """Grow level by level, keeping each node's rows together. Returns the number of nodes.

    `table` is (variables, rows): the observations' columns, then any targets, then the actions.
    """
    spans[0, 1] = table.shape[1]
    node, n_nodes, n_cells = 0, 1, 0
    while node < n_nodes:
        start, stop, depth = spans[node]
        if n_nodes < len(links) and stop - start >= min_split and depth < max_depth:
            columns[node], thresholds[node] = _best_split(table, widths, start, stop, stream, sums)
        if columns[node] < 0:
            links[node] = n_cells
            n_cells += 1
        else:
            middle = _partition(table, columns[node], thresholds[node], start, stop)
            left, right = n_nodes, n_nodes + 1
            spans[left, 0], spans[left, 1], spans[left, 2] = start, middle, depth + 1
            spans[right, 0], spans[right, 1], spans[right, 2] = middle, stop, depth + 1
            links[node] = left
            n_nodes += 2
        node += 1
    return n_nodes


@jit_helper
def _best_split(
    table: Floats, widths: Floats, start: int, stop: int, stream: Keys, sums: Floats
) -> tuple[int, float]:
    """The column and threshold at which to split a node's rows; column -1 if there is none.

    Without targets it halves the widest side. With them it draws a threshold for each column, and
    scores it by the side's width times the variance that it explains.
    """
    best_score, best_column, best_threshold = 0.0, -1, 0.0
    for column in range(len(widths)):
        values = table[column][start:stop]
        low, high, total = values[0], values[0], 0.0
        for value in values:
            low, high, total = min(low, value), max(high, value), total + value
        if low == high:
            continue
        score, threshold = (high - low) / widths[column], (low + high) / 2
        if len(table) > len(widths):  # there are targets
            mean = total / len(values)
            threshold = (
                mean + (values[random_index(stream, len(values))] - mean) * uniform(stream) / 2
            )
            explained = 1e-12  # so that width decides where the targets are flat
            for variable in range(len(widths), len(table) - 1):
                targets, actions = table[variable][start:stop], table[-1][start:stop]
                explained += _between_sum_of_squares(targets, actions, values, threshold, sums)
            score *= explained * (1 + uniform(stream))
        if score > best_score:
            best_score, best_column, best_threshold = score, column, threshold
    return best_column, best_threshold


@jit_helper
def _between_sum_of_squares(
    targets: Floats, actions: Floats, values: Floats, threshold: float, sums: Floats
) -> float:
    """The targets' sum of squares between the two sides of a cut, added up over actions.

    Actions are kept separate, as one action's gain may hide another's loss.
    """
    sums[:] = 0
    for row in range(len(values)):
        action, side = int(actions[row]), int(values[row] > threshold)
        sums[action, side, 0] += 1
        sums[action, side, 1] += targets[row]
    explained = 0.0
    for action in range(len(sums)):
        n_left, n_right = sums[action, 0, 0], sums[action, 1, 0]
        if n_left and n_right:
            gap = sums[action, 0, 1] / n_left - sums[action, 1, 1] / n_right
            explained += gap**2 * n_left * n_right / (n_left + n_right)
    return explained


@jit_helper
def _partition(table: Floats, column: int, threshold: float, start: int, stop: int) -> int:
    middle = start
    for row in range(start, stop):
        if table[column, row] <= threshold:
            for i in range(len(table)):
                table[i, row], table[i, middle] = table[i, middle], table[i, row]
            middle += 1
    return middle


@jit
def _locate(columns: Ints, thresholds: Floats, links: Ints, points: Floats, out: Ints) -> None:
    for row in range(len(out)):
        node = 0
        while columns[node] >= 0:
            node = links[node] + (points[row, columns[node]] > thresholds[node])
        out[row] = links[node]
