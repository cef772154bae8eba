"""Binary trees that divide observations into cells, and the posterior on such a division.

The kernel is 1 for two points of one group, such as one action in one cell, and 0 otherwise. So
regression on a group's n targets y has the mean sum(y) / (n + RIDGE) and the variance
noise^2 / (n + RIDGE).
"""

from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys
from mogp.core.compiled import compiled, inner
from mogp.core.streams import below, uniform

RIDGE = 1e-6  # noise variance / prior variance: a prior wide enough for a thousand steps' rewards
_MIN_SPLIT = 128  # the fewest rows that `fitted_cells` will cut


class Cells(NamedTuple):
    """A binary tree whose leaves are the cells, as arrays over its nodes, root first."""

    columns: Ints  # the column that a node tests; -1 at a leaf
    thresholds: Floats
    links: Ints  # the child for values up to the threshold (the other is next); a leaf's cell

    @property
    def size(self) -> int:
        return (len(self.links) + 1) // 2

    def locate(self, observations: Floats) -> Ints:
        """The cell of each row."""
        found = np.empty(len(observations), np.int64)
        _locate(*self, np.ascontiguousarray(observations, np.float32), found)
        return found


class CellPosterior:
    """The posterior of each group's mean. Point i stands for `counts[i]` observations."""

    def __init__(self, groups: Ints, counts: Floats, size: int) -> None:
        self.groups = groups
        self.counts = np.bincount(groups, counts, size)
        self.shares = counts / (self.counts[groups] + RIDGE)  # of each point in its group's mean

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


def even_cells(observations: Floats, limit: int, depth: int) -> Cells:
    """A k-d tree: halve cells across their widest side, `depth` times or until rows are equal."""
    return _tree(observations, np.zeros((0, len(observations))), limit, depth, min_split=2, seed=0)


def fitted_cells(
    observations: Floats, actions: Ints, targets: Floats, limit: int, seed: int
) -> Cells:
    """A randomised regression tree for `targets`, which is (outputs, rows).

    It spends its cells on the columns that matter (Geurts, Ernst and Wehenkel 2006).
    """
    return _tree(observations, np.vstack([targets, actions]), limit, limit, _MIN_SPLIT, seed)


def _tree(
    observations: Floats, extras: Floats, limit: int, depth: int, min_split: int, seed: int
) -> Cells:
    nodes = 2 * max(1, min(limit, len(observations))) - 1
    tree = Cells(np.full(nodes, -1), np.zeros(nodes), np.zeros(nodes, np.int64))
    table = np.ascontiguousarray(np.vstack([observations.T, extras], dtype=float))
    points = table[: observations.shape[1]]
    widths = points.max(axis=1, initial=-np.inf) - points.min(axis=1, initial=np.inf)
    spans, stream = np.zeros((nodes, 3), np.int64), np.array([seed], np.uint64)
    sums = np.zeros((int(extras[-1:].max(initial=0)) + 1, 2, 2))
    used = _grow(table, widths, depth, min_split, stream, sums, spans, *tree)
    return Cells._make(part[:used] for part in tree)


@compiled
def _grow(
    table: Floats,
    widths: Floats,
    depth: int,
    min_split: int,
    stream: Keys,
    sums: Floats,
    spans: Ints,
    columns: Ints,
    thresholds: Floats,
    links: Ints,
) -> int:
    """Grow level by level, keeping each node's rows together. Returns the number of nodes.

    `table` has a line for each column of the observations, then perhaps targets and actions.
    """
    spans[0, 1] = table.shape[1]
    node, used, cells = 0, 1, 0
    while node < used:
        start, stop, level = spans[node]
        if used < len(links) and stop - start >= min_split and level < depth:
            columns[node], thresholds[node] = _best_cut(table, widths, start, stop, stream, sums)
        if columns[node] < 0:
            links[node] = cells
            cells += 1
        else:
            middle = _partition(table, columns[node], thresholds[node], start, stop)
            spans[used, 0], spans[used, 1], spans[used, 2] = start, middle, level + 1
            spans[used + 1, 0], spans[used + 1, 1], spans[used + 1, 2] = middle, stop, level + 1
            links[node] = used
            used += 2
        node += 1
    return used


@inner
def _best_cut(
    table: Floats, widths: Floats, start: int, stop: int, stream: Keys, sums: Floats
) -> tuple[int, float]:
    """The column and threshold at which to split a node's rows; column -1 if there is none.

    Without targets it halves the widest side. With them it draws a threshold for each column, and
    scores it by the side's width times the variance that it explains.
    """
    best, choice, cut = 0.0, -1, 0.0
    for column in range(len(widths)):
        values = table[column][start:stop]
        low, high, total = values[0], values[0], 0.0
        for value in values:
            low, high, total = min(low, value), max(high, value), total + value
        if low == high:
            continue
        score, threshold = (high - low) / widths[column], (low + high) / 2
        if len(table) > len(widths):
            mean = total / len(values)
            threshold = mean + (values[below(stream, len(values))] - mean) * uniform(stream) / 2
            explained = 1e-12  # so that width decides where the targets are flat
            for line in range(len(widths), len(table) - 1):
                targets, actions = table[line][start:stop], table[-1][start:stop]
                explained += _between_sum_of_squares(targets, actions, values, threshold, sums)
            score *= explained * (1 + uniform(stream))
        if score > best:
            best, choice, cut = score, column, threshold
    return choice, cut


@inner
def _between_sum_of_squares(
    targets: Floats, actions: Floats, values: Floats, threshold: float, sums: Floats
) -> float:
    """The targets' sum of squares between the two sides of a cut, added up over actions.

    Each action is taken apart, as one action's gain may hide another's loss.
    """
    sums[:] = 0
    for row in range(len(values)):
        action, side = int(actions[row]), int(values[row] > threshold)
        sums[action, side, 0] += 1
        sums[action, side, 1] += targets[row]
    explained = 0.0
    for action in range(len(sums)):
        lower, upper = sums[action, 0, 0], sums[action, 1, 0]
        if lower and upper:
            gap = sums[action, 0, 1] / lower - sums[action, 1, 1] / upper
            explained += gap**2 * lower * upper / (lower + upper)
    return explained


@inner
def _partition(table: Floats, column: int, threshold: float, start: int, stop: int) -> int:
    middle = start
    for row in range(start, stop):
        if table[column, row] <= threshold:
            for line in range(len(table)):
                table[line, row], table[line, middle] = table[line, middle], table[line, row]
            middle += 1
    return middle


@compiled
def _locate(columns: Ints, thresholds: Floats, links: Ints, points: Floats, out: Ints) -> None:
    for row in range(len(out)):
        node = 0
        while columns[node] >= 0:
            node = links[node] + (points[row, columns[node]] > thresholds[node])
        out[row] = links[node]
