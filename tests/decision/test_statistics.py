import numpy as np
import pytest
from scipy import stats

from mogp.decision.statistics import Design, estimate, holm, interval, trials_to_rule_out


def test_independent_estimates_give_welchs_test():
    random = np.random.default_rng(0)
    first, second = random.normal(1, 3, 8), random.normal(0, 1, 40)
    expected = stats.ttest_ind(first, second, equal_var=False)
    gap = estimate(first).minus(estimate(second)).difference()
    assert gap.p_value == pytest.approx(expected.pvalue)
    assert gap.ci95 == pytest.approx(expected.confidence_interval())


@pytest.mark.parametrize("seed", range(20))
def test_an_interval_excludes_zero_just_when_its_p_value_is_small(seed):
    random = np.random.default_rng(seed)
    gaps = random.normal(0.3, 1, (3, 20)) + random.normal(0, 0.2, (3, 1))
    found = estimate(gaps)
    assert found.margin(1 - found.p_value) == pytest.approx(abs(found.mean))
    assert (found.difference().ci95[0] > 0) == (found.p_value < 0.05)


def test_folds_count_for_less_than_seeds():
    values = np.array([[1.0], [2], [3], [4], [5]]).repeat(4, axis=1)
    # The variance of the five means is 2.5, and each fold tests on a quarter of what it trains on.
    assert estimate(values).error ** 2 == pytest.approx(2.5 / 5)
    assert estimate(values, Design("folds")).error ** 2 == pytest.approx(2.5 * (1 / 5 + 1 / 4))


def test_one_users_repeated_calls_count_once():
    users = np.random.default_rng(0).normal(size=12)
    together = estimate(users.repeat(30), Design(clusters=np.arange(12).repeat(30)))
    assert together == pytest.approx(estimate(users))


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_equal_values_keep_a_width_unless_the_task_is_deterministic():
    zeros, unseen = np.zeros((5, 300)), stats.binomtest(0, 1500).proportion_ci().high
    assert interval(zeros) == pytest.approx((-unseen, unseen))
    assert interval(zeros, observed_range=(-100, 0)) == pytest.approx((-100 * unseen, 0))
    assert interval(zeros, Design(deterministic=True)) == (0, 0)
    assert interval(np.array([7.0]))[0] < 7


@pytest.mark.parametrize("events", [1, 2, 5, 20])
def test_a_rare_loss_gets_wilsons_reach(events):
    losses = np.where(np.arange(1500) < events, -100.0, 0)
    wilson = stats.binomtest(events, 1500).proportion_ci(method="wilson")
    assert interval(losses)[0] == pytest.approx(-100 * wilson.high, rel=0.01)


def test_the_rule_of_three():
    assert trials_to_rule_out(0.01, 0.95) == 299
