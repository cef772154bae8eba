"""Regions of the state that a person can read, such as "age < 21", from a classification tree."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.records import Record
from mogp.corpora.tables.dates import date_text
from mogp.corpora.tables.log import Schema, StateColumn

_SLACK = 0.015  # the share of a side's rows that a summary's rounded threshold may misplace


class Condition(Record):
    """What a region asks of one column: `low <= value < high`, or a category among `codes`."""

    column: int
    low: float | None = None
    high: float | None = None
    codes: tuple[int, ...] | None = None
    with_empty: bool  # whether it also holds for an empty number or an unseen category

    def holds(self, values: Floats) -> Bools:
        if self.codes is not None:
            inside = np.isin(values, self.codes)
        else:
            inside = values >= (-np.inf if self.low is None else self.low)
            inside &= values < (np.inf if self.high is None else self.high)
        return np.where(np.isnan(values), self.with_empty, inside)

    def describe(self, column: StateColumn, has_gaps: bool) -> str:
        if column.categories is not None:
            inside = set(self.codes or ())
            codes = set(range(len(column.categories))) - inside if self.with_empty else inside
            *others, last = (column.categories[code] or "empty" for code in sorted(codes))
            names = f"{', '.join(others)} or {last}" if others else last
            return f"{column.name} is {'not ' * self.with_empty}{names}"
        show = date_text if column.date_format else "{:.12g}".format
        if self.codes is not None:
            return f"{column.name} is empty"
        if self.low is None:
            text = " is not empty" if self.high is None else f" < {show(self.high)}"
        else:
            text = f" ≥ {show(self.low)}" + (
                "" if self.high is None else f" and < {show(self.high)}"
            )
        return column.name + text + " (or empty)" * bool(self.with_empty and has_gaps)


class Region(Record):
    conditions: tuple[Condition, ...] = ()

    def contains(self, states: Floats) -> Bools:
        inside = np.ones(len(states), bool)
        for condition in self.conditions:
            inside &= condition.holds(states[:, condition.column])
        return inside

    def describe(self, schema: Schema, states: Floats) -> str:
        """The conditions in words. Empty cells are mentioned only if these states have any."""
        parts = [
            each.describe(schema.state[each.column], bool(np.isnan(states[:, each.column]).any()))
            for each in self.conditions
        ]
        return " and ".join(parts) or "every row"

    def narrowed(self, new: Condition) -> "Region":
        """The part of the region in which this condition holds too."""
        kept = {condition.column: condition for condition in self.conditions}
        if old := kept.get(new.column):
            sets = [set(each.codes) for each in (old, new) if each.codes is not None]
            new = Condition(
                column=new.column,
                low=max((end for end in (old.low, new.low) if end is not None), default=None),
                high=min((end for end in (old.high, new.high) if end is not None), default=None),
                codes=tuple(sorted(set.intersection(*sets))) if sets else None,
                with_empty=old.with_empty and new.with_empty,
            )
        return Region(conditions=tuple((kept | {new.column: new}).values()))


class Leaf(NamedTuple):
    region: Region
    parent: Region  # the region that was split to make it


def partition(
    schema: Schema, states: Floats, labels: Ints, *, summary: bool = False, **settings: Any
) -> list[Leaf]:
    """Split the states into regions that mostly share a label. Any row lies in exactly one.

    `settings` go to scikit-learn's `DecisionTreeClassifier`. A `summary` is easier to read: it
    undoes any split whose sides have the same commonest label, and rounds thresholds further.
    """
    from sklearn.tree import DecisionTreeClassifier

    if not states.shape[1] or np.ptp(labels) == 0:
        return [Leaf(Region(), Region())]
    inputs = _tree_inputs(schema, states, labels)
    tree = DecisionTreeClassifier(random_state=0, **settings).fit(inputs, labels).tree_

    def majorities(node: int) -> set[int]:
        if tree.children_left[node] < 0:
            return {tree.value[node].argmax()}
        return majorities(tree.children_left[node]) | majorities(tree.children_right[node])

    def leaves(node: int, rows: Ints, region: Region, parent: Region) -> Iterator[Leaf]:
        if tree.children_left[node] < 0 or (summary and len(majorities(node)) == 1):
            yield Leaf(region, parent)
            return
        at = int(tree.feature[node])
        empty_left = bool(tree.missing_go_to_left[node])
        values = inputs[rows, at]
        left = np.where(np.isnan(values), empty_left, values <= tree.threshold[node])
        sides = _split(schema.state[at], at, states[rows, at], left, empty_left, _SLACK * summary)
        children = tree.children_left[node], tree.children_right[node]
        for child, inside, side in zip(children, (left, ~left), sides, strict=True):
            yield from leaves(child, rows[inside], region.narrowed(side), region)

    return list(leaves(0, np.arange(len(states)), Region(), Region()))


def _tree_inputs(schema: Schema, states: Floats, labels: Ints) -> Floats:
    """Replace each column by its ranks, which stay distinct in the tree's float32.

    Categories are ranked by their mean label, so that one threshold finds the best split of them
    into two sets (Breiman et al. 1984).
    """
    inputs = np.empty_like(states)
    for at, (column, values) in enumerate(zip(schema.state, states.T, strict=True)):
        if column.categories is not None:
            codes = values.astype(int)
            values = (np.bincount(codes, labels) / np.bincount(codes).clip(1))[codes]
        inputs[:, at] = np.where(
            np.isnan(values), np.nan, np.unique(values, return_inverse=True)[1]
        )
    return inputs


def _split(
    column: StateColumn, at: int, values: Floats, left: Bools, empty_left: bool, slack: float
) -> tuple[Condition, Condition]:
    """The conditions that part these values into `left` and the rest.

    To get a rounder threshold, the share `slack` of either side may cross it.
    """
    if column.categories is not None:
        sides = [set(values[side].astype(int).tolist()) for side in (left, ~left)]
        fewer = int(len(sides[1]) < len(sides[0]))  # the other side takes all other categories
        sides[1 - fewer] = set(range(len(column.categories))) - sides[fewer]
        first, second = (
            Condition(column=at, codes=tuple(sorted(codes)), with_empty=side != fewer)
            for side, codes in enumerate(sides)
        )
        return first, second
    if np.isnan(values[~left]).all():
        return Condition(column=at, with_empty=False), Condition(
            column=at, codes=(), with_empty=True
        )
    edge = _roundest(
        float(np.nanquantile(values[left], 1 - slack, method="higher")),
        float(np.nanquantile(values[~left], slack, method="lower")),
    )
    below = Condition(column=at, high=edge, with_empty=empty_left)
    return below, Condition(column=at, low=edge, with_empty=not empty_left)


def _roundest(above: float, up_to: float) -> float:
    """The number with the fewest digits that is over the first and no more than the second."""
    for decimals in range(-math.ceil(math.log10(max(abs(above), abs(up_to)))) - 1, 300):
        for middle in ((above + up_to) / 2, up_to):
            if above < (edge := round(float(middle), decimals)) <= up_to:
                return edge + 0.0
    return up_to
