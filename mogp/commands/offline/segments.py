"""Who gets which action: a policy summed up by a small decision tree."""

import numpy as np

from mogp.commands.offline.results import Segment
from mogp.core.arrays import Bools, Floats, Ints
from mogp.corpora.tables.log import Schema, StateColumn

_SEGMENTS = 6
_NAMED = 4  # categories that a description lists


def describe_policy(schema: Schema, states: Floats, actions: Ints) -> tuple[Segment, ...]:
    """Groups of these rows that mostly share an action, the largest first."""
    from sklearn.tree import DecisionTreeClassifier

    if np.ptp(actions) == 0:
        return (_segment(schema, "every row", actions, 1),)
    inputs = states.clip(-1e30, 1e30)
    for at in np.flatnonzero(schema.categorical):
        # In order of their mean action, one threshold can part any two sets of categories.
        codes = states[:, at].astype(int)
        inputs[:, at] = (np.bincount(codes, actions) / np.bincount(codes).clip(1))[codes]
    tree = DecisionTreeClassifier(
        max_leaf_nodes=_SEGMENTS, min_samples_leaf=0.01, min_impurity_decrease=0.003, random_state=0
    ).fit(inputs, actions)
    paths, nodes, segments = tree.decision_path(inputs).toarray() > 0, tree.tree_, []
    for leaf in np.flatnonzero(nodes.children_left < 0):
        inside = paths[:, leaf]
        split = dict.fromkeys(nodes.feature[paths[inside.argmax()] & (nodes.children_left >= 0)])
        conditions = [_condition(schema.state[at], states[:, at], inside) for at in split]
        text = "; ".join(filter(None, conditions)) or "every row"
        segments.append(_segment(schema, text, actions[inside], inside.mean()))
    return tuple(sorted(segments, key=lambda segment: -segment.share))


def _segment(schema: Schema, rows: str, actions: Ints, share: float) -> Segment:
    counts = np.bincount(actions)
    action, agreement = schema.actions[counts.argmax()], counts.max() / len(actions)
    return Segment(rows=rows, share=share, action=action, agreement=agreement)


def _condition(column: StateColumn, values: Floats, inside: Bools) -> str:
    """What the rows inside have in this column."""
    held, name = values[inside], column.name
    if column.categories is not None:
        present = np.unique(held).astype(int)
        absent = np.setdiff1d(np.unique(values).astype(int), present)
        verb, codes = ("is not", absent) if 0 < len(absent) < len(present) else ("is", present)
        listed = ", ".join(column.categories[code] or "empty" for code in codes[:_NAMED])
        more = f" or {len(codes) - _NAMED} more" if len(codes) > _NAMED else ""
        return f"{name} {verb} {listed}{more}"
    if (empty := np.isnan(held)).all():
        return f"{name} is empty"
    low, high = np.nanmin(held), np.nanmax(held)
    lowest, highest = low == np.nanmin(values), high == np.nanmax(values)
    if low == high:
        span = f"is {low:.4g}"
    elif lowest and highest:
        return "" if empty.any() else f"{name} is not empty"
    else:
        span = f"is {low:.4g} to {high:.4g}"
        span = f"≤ {high:.4g}" if lowest else f"≥ {low:.4g}" if highest else span
    return f"{name} {span}{' or is empty' * bool(empty.any())}"
