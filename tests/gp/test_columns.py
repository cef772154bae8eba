import numpy as np
import pytest

from mogp.gp.columns import CellFeatures, ColumnFeatures

KINDS = np.array([False, False, True])


def table(rng, rows=3000):
    return np.column_stack([rng.normal(size=(rows, 2)), rng.integers(3, size=rows)])


def features(rows):
    return ColumnFeatures.fit(rows, KINDS, 200, np.random.default_rng(0))(rows).features


def test_units_change_no_feature():
    rows = table(np.random.default_rng(0))
    assert features(rows * [1e6, 1e-4, 1] + [5e6, 0, 0]) == pytest.approx(features(rows), abs=1e-4)


def test_the_features_span_bends_interactions_and_gaps():
    rows = table(np.random.default_rng(0))
    x, y, kind = rows.T.copy()
    rows[:100, 1] = np.nan
    found = features(rows).astype(float)
    for target in (np.abs(x), np.tanh(x) * (kind == 1), np.isnan(rows[:, 1]), x * y):
        fitted = found @ np.linalg.lstsq(found, target)[0]
        assert np.var(target - fitted) < 0.12 * np.var(target)


def test_an_unseen_state_counts_as_the_nearest_cell():
    cells = CellFeatures(np.array([[0.0, 0], [10, 0], [10, 1], [np.nan, 1]]), KINDS[1:])
    rows = np.array([[10, 1], [np.nan, 1], [-0.0, 0], [8, 0], [99, 1], [1, np.nan]])
    assert cells(rows).positions.tolist() == [2, 3, 0, 1, 2, 0]
