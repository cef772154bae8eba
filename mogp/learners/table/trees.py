"""Gradient-boosted regression trees as plain arrays, which can be stored without pickle.

scikit-learn grows them. To predict, each tree keeps one bit for each of its eight leaves, and every
split clears the bits that a row's value rules out, until one is left (Lucchese et al. 2015).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints

LEAVES = 8
_ALL = 2**LEAVES - 1
_CELLS = 2**18  # this many rows x trees are done at a time, to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Trees:
    """A sum of trees over (state, action). The first axis of every array is the trees."""

    split_columns: Ints  # (trees, splits): the state's column, or -1 for no split
    split_thresholds: Floats  # (trees, splits)
    split_leaves: Ints  # (trees, splits, 3): the bits kept for a low, a high and an empty value
    action_leaves: Ints  # (trees, actions): the bits kept for each action
    leaf_values: Floats  # (trees, leaves)
    tree_objectives: Bools  # (trees, objectives): marks the one that each tree adds to

    @classmethod
    def of(cls, model: Any, columns: int, inputs: Bools, objective: Bools) -> Self:
        """Convert a fitted `HistGradientBoostingRegressor`, up to its best iteration.

        Its first `columns` features are the state. `inputs` is (actions, further features): what
        each action gives those.
        """
        count = max(1, int(np.argmax(model.validation_score_)))
        trees = cls(
            np.full((count, LEAVES - 1), -1),
            np.zeros((count, LEAVES - 1)),
            np.full((count, LEAVES - 1, 3), _ALL, np.uint8),
            np.full((count, len(inputs)), _ALL, np.uint8),
            np.zeros((count, LEAVES)),
            np.tile(objective, (count, 1)),
        )
        # scikit-learn has no public view of these trees. A test compares the predictions.
        for tree, (predictor,) in enumerate(model._predictors[:count]):
            values = predictor.nodes["value"][predictor.nodes["is_leaf"] > 0]
            trees.leaf_values[tree, : len(values)] = values
            trees.action_leaves[tree] = 2 ** len(values) - 1
            for split, (column, threshold, kept) in enumerate(_splits(predictor.nodes)):
                if column < columns:
                    trees.split_columns[tree, split] = column
                    trees.split_thresholds[tree, split] = threshold
                    trees.split_leaves[tree, split] = kept
                else:
                    trees.action_leaves[tree] &= kept[1 * (inputs[:, column - columns] > threshold)]
        trees.leaf_values[0] += model._baseline_prediction.item()
        return trees

    @classmethod
    def sum(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def scaled(self, factor: float) -> Self:
        return replace(self, leaf_values=self.leaf_values * factor)

    def only_for(self, action: int) -> Self:
        """The same trees, adding nothing for any other action."""
        is_it = np.arange(self.action_leaves.shape[1]) == action
        return replace(self, action_leaves=self.action_leaves * is_it)

    def contrasts(self) -> Self:
        """Without the trees that are the same for all actions, and so cannot change a choice."""
        return type(self)(*(getattr(self, field.name)[~self._shared] for field in fields(self)))

    def predict(self, states: Floats) -> Floats:
        """(rows, actions, objectives): the sum of all trees, for each action in each state."""
        trees, actions = self.action_leaves.shape
        found = np.zeros((len(states), actions, self.tree_objectives.shape[1]))
        positions = [
            np.where(np.isnan(states[:, column]), -1, edges.searchsorted(states[:, column]))
            for column, edges, _ in self._tables
        ]
        for start in range(0, len(states), step := _CELLS // max(trees, 1) + 1):
            rows = slice(start, start + step)
            bits = np.full((len(found[rows]), trees), _ALL, np.uint8)
            for (_, _, table), position in zip(self._tables, positions, strict=True):
                bits &= table[position[rows]]
            found[rows] += self._add_up(bits, self._shared, 0)[:, None]
            for action, leaves in enumerate(self.action_leaves.T):
                found[rows, action] += self._add_up(bits, ~self._shared & (leaves > 0), action)
        return found

    def _add_up(self, bits: Ints, trees: Bools, action: int) -> Floats:
        """(rows, objectives): the sum of these trees' leaves."""
        leaves = bits.compress(trees, axis=1) & self.action_leaves[trees, action]
        values = self._by_bits.take(leaves + np.flatnonzero(trees) * (_ALL + 1))
        return values @ self.tree_objectives[trees].astype(float)

    @cached_property
    def _shared(self) -> Bools:
        return (self.action_leaves == self.action_leaves[:, :1]).all(axis=1)

    @cached_property
    def _by_bits(self) -> Floats:
        """(trees, 256): each leaf's value, at the byte in which only its bit is set."""
        values = np.zeros((len(self.leaf_values), _ALL + 1))
        values[:, 2 ** np.arange(LEAVES)] = self.leaf_values
        return values

    @cached_property
    def _tables(self) -> list[tuple[int, Floats, np.ndarray]]:
        """For each column that is split: its thresholds, and each tree's bits between them.

        A table is (thresholds + 2, trees), and its last row is for an empty cell.
        """
        tables = []
        for column in np.unique(self.split_columns[self.split_columns >= 0]):
            used = self.split_columns == column
            edges, ranks = np.unique(self.split_thresholds[used], return_inverse=True)
            sides = 1 * (np.arange(len(edges) + 2) > ranks[:, None])
            sides[:, -1] = 2
            table = np.full((len(used), len(edges) + 2), _ALL, np.uint8)
            kept = np.take_along_axis(self.split_leaves[used], sides, axis=1)
            np.bitwise_and.at(table, used.nonzero()[0], kept)
            tables.append((int(column), edges, np.ascontiguousarray(table.T)))
        return tables


def _splits(nodes: np.ndarray) -> Iterator[tuple[int, float, Ints]]:
    """Each split's column and threshold, and the bits that a low, high or empty value keeps."""
    is_leaf = nodes["is_leaf"] > 0
    below = np.where(is_leaf, 1 << (is_leaf.cumsum() - 1).clip(0), 0)  # the leaves under each node
    for at in np.flatnonzero(~is_leaf)[::-1]:  # children come after their parent
        node = nodes[at]
        left, right = below[node["left"]], below[node["right"]]
        below[at] = left | right
        kept = _ALL ^ np.array([right, left, right if node["missing_go_to_left"] else left])
        yield int(node["feature_idx"]), float(node["num_threshold"]), kept.astype(np.uint8)
