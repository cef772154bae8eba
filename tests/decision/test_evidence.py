import numpy as np
import pytest
from scipy import stats

from mogp.commands.balance.metrics import curve_metrics, default_reference
from mogp.core.episodes import Outcomes
from mogp.core.task import Objectives
from mogp.decision.evidence import Sweep
from mogp.decision.statistics import paired_difference


def test_a_point_by_hand():
    objectives = Objectives(names=("success", "turns"), scales=(40, -2))
    totals = np.array([[[40.0, -8.0], [0.0, -16.0]]])
    sweep = Sweep.of(objectives, np.array([[0.6, 0.4]]), [Outcomes(totals, totals / 2)])
    (point,) = sweep.points()
    assert point.mean == {"success": 0.5, "turns": 6.0}
    assert point.utility == pytest.approx(0.6 * 10 - 0.4 * 6)


def test_one_seed_gives_the_textbook_intervals(dialogue_sweep):
    sweep = dialogue_sweep([0.9], random=np.random.default_rng(0), seeds=1)
    success, turns = sweep.values[0, 0].T
    wilson = stats.binomtest(int(success.sum()), 300).proportion_ci(method="wilson")
    assert sweep.point(0).ci95["success"] == pytest.approx(wilson)
    assert sweep.point(0).ci95["turns"] == pytest.approx(
        stats.ttest_1samp(turns, 0).confidence_interval()
    )


def test_certain_outcomes_keep_honest_bounds(dialogue_sweep):
    never, always = dialogue_sweep([0, 1]).points()
    assert never.ci95["success"] == pytest.approx((0, 0.00255), abs=1e-5)
    assert always.ci95["success"] == pytest.approx((0.99745, 1), abs=1e-5)
    assert never.ci95["turns"] == pytest.approx((1, 1 + 7 * (1 - 0.025 ** (1 / 1500))))


@pytest.mark.parametrize(("seeds", "spread"), [(1, 0), (5, 0), (5, 0.08)])
def test_intervals_cover_the_truth(dialogue_sweep, seeds, spread):
    random = np.random.default_rng(1)
    covered = 0
    for _ in range(400):
        sweep = dialogue_sweep([0.7], random=random, seeds=seeds, seed_spread=spread)
        low, high = sweep.point(0).ci95["success"]
        covered += low <= 0.7 <= high
    assert 0.92 <= covered / 400 <= 0.995


def test_the_difference_is_a_paired_t_test_over_seeds():
    random = np.random.default_rng(2)
    first, second = random.normal(size=(2, 5, 50)) + 3 * random.normal(size=(2, 5, 1))
    expected = stats.ttest_rel(first.mean(axis=1), second.mean(axis=1))
    difference = paired_difference(first, second)
    assert difference.p_value == pytest.approx(expected.pvalue)
    assert difference.ci95 == pytest.approx(expected.confidence_interval())
    assert paired_difference(first, first).p_value == 1


def test_merging_sorts_the_weights(exact_sweep):
    coarse = exact_sweep([[0, 1], [1, 0]], [[1, 2], [5, 6]])
    merged = coarse.merged(exact_sweep([[0.5, 0.5]], [[3, 4]]))
    assert merged.means.tolist() == merged.returns[0].tolist() == [[1, 2], [3, 4], [5, 6]]


def test_metrics_by_hand(exact_sweep):
    # The policy answers the middle weight with a poor return, and the last with a wrong one.
    sweep = exact_sweep([[0, 1], [0.5, 0.5], [1, 0]], [[0, 4], [4, 0], [3, 3]])
    metrics = curve_metrics(sweep, np.array([-1, -1]), np.array([[0, 4], [3, 3], [5, 0]]))
    assert metrics.expected_utility == pytest.approx((4 + 2 + 3) / 3)
    assert metrics.set_expected_utility == pytest.approx((4 + 3 + 4) / 3)
    assert metrics.hypervolume == pytest.approx(16 + 1 + 1)
    assert metrics.optimal_expected_utility == pytest.approx(4)
    assert (metrics.maximum_utility_loss, metrics.negative_losses) == (2, 0)
    assert default_reference([sweep]) == pytest.approx([-0.4, -0.4])


def test_beating_the_known_front_is_flagged_and_not_clipped(exact_sweep):
    sweep = exact_sweep([[0, 1], [1, 0]], [[0, 4], [4, 0]])
    metrics = curve_metrics(sweep, np.zeros(2), np.array([[0, 3], [2, 0]]))
    assert (metrics.maximum_utility_loss, metrics.negative_losses) == (-1, 2)
