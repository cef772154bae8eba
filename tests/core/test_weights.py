import numpy as np
import pytest

from mogp.core.errors import InputError
from mogp.core.weights import weight_grid, weight_text


@pytest.mark.parametrize(
    "given",
    ["0.1,0.2,...,0.4", "0.4, 0.3,.2,0.1,0.1", [0.1, (0.2, 0.8), 0.3, 0.4], "0.1:0.9,.2,.3,.4"],
)
def test_ways_to_write_one_grid(given):
    assert weight_grid(given, 2).tolist() == [[0.1, 0.9], [0.2, 0.8], [0.3, 0.7], [0.4, 0.6]]


@pytest.mark.parametrize(
    ("objectives", "steps", "points"), [(2, 100, 101), (3, 10, 66), (6, 4, 126)]
)
def test_a_lattice_holds_every_vector_once(objectives, steps, points):
    grid = weight_grid(None, objectives, steps)
    assert len(np.unique(grid, axis=0)) == len(grid) == points
    np.testing.assert_allclose(grid.sum(axis=1), 1)
    np.testing.assert_allclose(grid * steps, (grid * steps).round())


@pytest.mark.parametrize(
    ("given", "objectives", "cause"),
    [
        ("-0.1", 2, "from 0 to 1"),
        ("nan", 2, "from 0 to 1"),
        ("half", 2, "not a number"),
        ("", 2, "not a number"),
        ([], 2, "needs 1 to"),
        ("0.5", 3, "3 entries"),
        ("0.5:0.6", 2, "sum to 1.1"),
        ("0.1,...,0.9", 2, "first,second"),
        ("0.2,0.1,...,0.9", 2, "must rise"),
        ("0,1e-9,...,1", 2, "needs 1 to 5,000"),
        ("0.1,0.3,...,0.8", 2, "do not end at 0.8"),
    ],
)
def test_bad_weights_name_their_fault(given, objectives, cause):
    with pytest.raises(InputError, match=cause):
        weight_grid(given, objectives)


def test_a_huge_lattice_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="needs 1 to 5,000"):
        weight_grid(None, 20, 1000)


def test_weights_near_either_end_stay_distinct_as_text():
    weights = (0, 0.00025, 1 / 3, 0.7, 2 / 3, 0.99975, 1)
    assert " ".join(map(weight_text, weights)) == "0 0.00025 0.333 0.7 0.667 0.99975 1"
