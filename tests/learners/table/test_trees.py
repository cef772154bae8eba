"""Trees as arrays, against scikit-learn; and regions, against their own words."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from mogp.core.task import Objectives
from mogp.corpora.tables.log import Schema, StateColumn
from mogp.learners.table.regions import partition
from mogp.learners.table.trees import LEAVES, Trees


def rows(rng, count):
    states = np.column_stack([rng.normal(size=count), rng.integers(5, size=count)])
    states[rng.random(count) < 0.2, 0] = np.nan
    return states


def test_stored_trees_predict_as_scikit_learn_does():
    rng, indicators = np.random.default_rng(0), np.eye(3, dtype=bool)
    states, actions = rows(rng, 900), rng.integers(3, size=900)
    targets = np.nan_to_num(states[:, 0], nan=3) * actions + states[:, 1] + rng.normal(size=900)
    x = np.hstack([states, indicators[actions]])
    model = HistGradientBoostingRegressor(
        max_leaf_nodes=LEAVES, learning_rate=0.3, early_stopping=True
    )
    model.fit(x[:700], targets[:700], X_val=x[700:], y_val=targets[700:])
    trees = Trees.of(model, 2, indicators, np.array([False, True]))
    assert 5 < (best := len(trees.leaf_values)) < model.n_iter_
    new = np.vstack([rows(rng, 200), [[1e9, np.nan], [np.nan, 1.5]]])
    predicted = trees.predict(new)
    for action, marks in enumerate(indicators):
        stages = list(model.staged_predict(np.hstack([new, np.tile(marks, (len(new), 1))])))
        assert predicted[:, action, 1] == pytest.approx(stages[best - 1])
    assert not predicted[..., 0].any()
    assert np.diff(trees.contrasts().predict(new), axis=1) == pytest.approx(
        np.diff(predicted, axis=1)
    )
    assert trees.only_for(1).predict(new) == pytest.approx(predicted * indicators[1, :, None])


SCHEMA = Schema(
    action="a",
    actions=(0, 1),
    state=(StateColumn(name="x"), StateColumn(name="plan", categories=tuple("abcde"))),
    objectives=Objectives(names=("y",), scales=(1,)),
)


@pytest.mark.parametrize("seed", range(5))
def test_every_row_lies_in_exactly_one_region(seed):
    rng = np.random.default_rng(seed)
    states = rows(rng, 300)
    leaves = partition(
        SCHEMA, states, rng.integers(2, size=300), summary=seed % 2, max_leaf_nodes=20
    )
    new = np.vstack([states, rows(rng, 300) * [9, 1], [[np.nan, np.nan], [0, np.nan]]])
    assert (sum(leaf.region.contains(new) for leaf in leaves) == 1).all()
    assert all(leaf.region.contains(states).any() for leaf in leaves)


def test_regions_are_named_by_round_numbers():
    states = rows(np.random.default_rng(0), 3000).round(1)
    labels = 1 * ((states[:, 0] >= 0.5) & np.isin(states[:, 1], (1, 3)))
    assert {leaf.region.describe(SCHEMA, states) for leaf in partition(SCHEMA, states, labels)} == {
        "x < 0.5 (or empty)",
        "x ≥ 0.5 and plan is b or d",
        "x ≥ 0.5 and plan is not b or d",
    }
