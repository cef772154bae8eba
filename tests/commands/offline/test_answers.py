"""What `offline` answers, and when it declines to, on synthetic tables whose truth is known."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_ind

import mogp
from mogp.commands.offline import crossfit
from mogp.commands.offline.answer import headline
from mogp.commands.offline.validity import robustness_value
from mogp.learners.table import boosting

pytestmark = pytest.mark.filterwarnings("ignore:the run that learned this policy")
ROLES = {"action": "offer", "objectives": "sales,cost", "costs": "cost"}
ROWS = 2000


def experiment(effect=lambda x: 2 * (x > 0), rows=ROWS, seed=0):
    rng = np.random.default_rng(seed)
    x, offer = rng.uniform(-1, 1, rows), rng.integers(2, size=rows)
    sales = 10 + offer * effect(x) + rng.normal(size=rows)
    return pl.DataFrame({"x": x, "offer": offer, "sales": sales, "cost": offer})


@pytest.fixture
def run(monkeypatch):
    """Runs an experiment's table without trees, which take most of the time."""
    monkeypatch.setattr(boosting, "MIN_ROWS", np.inf)
    return lambda table, **options: mogp.offline(table, **ROLES | {"randomized": True} | options)


def failed(result):
    return {check.name: check.detail for check in result.choice.checks if not check.passed}


def test_a_clean_experiment_is_answered_in_actions():
    table = experiment()
    result = mogp.offline(table, **ROLES, randomized=True)
    assert result.choice.verdict == "supported"
    assert headline(result).startswith("Supported. Use offer = ")
    assert " where x " in headline(result)
    assert result.policy.action({"x": [-0.1, 0.1]}) == [0, 1]
    low, high = result.differences["sales"].ci95
    assert low < 0.5 < high  # half of the responders gain 2 that they did not get in the logs
    never, always = result.effects
    assert (never.mean["cost"], always.mean["cost"]) == (0, pytest.approx(1))
    assert always.differences["sales"].mean == pytest.approx(0.5, abs=0.1)
    assert "%" not in result.comparison.split("cost")[1].split(")")[0]
    assert result.policy.gains({"x": 0.5}) == pytest.approx({"sales": 1, "cost": 0.5}, abs=0.3)


def test_trees_find_an_interaction_and_survive_saving(tmp_path):
    rng = np.random.default_rng(0)
    x, offer = rng.normal(size=(3000, 25)), rng.integers(2, size=1500)
    responds, rows = (x[:, 0] > 0) ^ (x[:, 1] > 0.5), pl.DataFrame(x)
    sales = 4 * offer * responds[:1500] + rng.normal(size=1500)
    table = rows[:1500].with_columns(offer=offer, sales=sales, cost=offer)
    policy = mogp.offline(table, **ROLES, randomized=True, weights=[1 / 3]).policy
    actions = policy.action(rows[1500:])
    assert np.mean(actions == responds[1500:]) > 0.95
    policy.save(tmp_path / "policy.npz")
    assert mogp.load_policy(tmp_path / "policy.npz").action(rows[1500:]) == actions


def test_no_fold_is_valued_by_trees_that_saw_it(monkeypatch):
    seen = []

    def record(log, train, valid, predictions):
        seen.append({*train, *valid})
        return boosting.Blend(np.ones(2), None)

    def chunk(basis, behaviour, episodes, rows, original=crossfit._chunk):
        assert len(rows) + len(seen[0]) == 500
        assert seen.pop(0).isdisjoint(rows)
        return original(basis, behaviour, episodes, rows)

    monkeypatch.setattr(boosting, "fit_blend", record)
    monkeypatch.setattr(crossfit, "_chunk", chunk)
    mogp.offline(experiment(rows=500), **ROLES, weights=[0.5])
    assert seen == []


def test_one_objective(run, tmp_path):
    result = run(experiment(np.sign).drop("cost"), objectives="sales", costs=None, out=tmp_path)
    assert (result.choice.verdict, result.choice.weights) == ("supported", (1,))
    assert result.policy.action({"x": [-0.5, 0.5]}) == [0, 1]
    assert "Who gets which action" in (tmp_path / "report.html").read_text()
    nothing = run(experiment(np.zeros_like).drop("cost"), objectives="sales", costs=None)
    assert (nothing.choice.verdict, nothing.differences) == ("unsupported", None)


def test_observed_actions_are_never_supported(run):
    result = run(experiment(), randomized=False)
    assert (result.choice.verdict, result.gains) == ("uncertain", ())
    assert "of the remaining variance" in failed(result)["no hidden cause"]
    assert result.comparison.endswith("if no hidden cause is at work.")


def test_a_hidden_cause_of_the_robustness_value_erases_the_estimate():
    rng, size = np.random.default_rng(0), 200_000
    cause, first, second = rng.normal(size=(3, size))
    # The cause explains a fifth of the action, and a fifth of the outcome given the action.
    action = cause + 2 * first
    outcome = cause + np.sqrt(3.2) * second
    correlation = np.corrcoef(action, outcome)[0, 1]
    t = correlation * np.sqrt(size / (1 - correlation**2))
    assert robustness_value(t, size) == pytest.approx(0.2, abs=0.005)


def test_a_response_that_reverses_late_is_not_supported(run):
    days = np.datetime64("2025-01-01") + np.arange(ROWS) // 5
    late = np.arange(ROWS) > 0.85 * ROWS
    table = experiment(lambda x: np.where(late, -1, 2) * (x > 0)).with_columns(day=days)
    result = run(table.sample(fraction=1, shuffle=True, seed=0), state="x")
    assert "by day, the policy" in failed(result)["holds on the latest rows"]
    assert "holds on the latest rows" in failed(run(table))  # where the policy can see the date
    steady = experiment().with_columns(week=np.arange(ROWS) // 100)
    assert "holds on the latest rows" not in failed(result := run(steady, time="week"))
    assert (result.log.time, result.policy.columns) == ("week", ("x",))


@pytest.mark.parametrize("options", [{}, {"propensity": "p"}])
def test_a_column_that_the_action_moves_is_left_out(run, options):
    noise = np.random.default_rng(1).normal(0, 2, ROWS)
    result = run(experiment().with_columns(after=pl.col("sales") + noise, p=0.5), **options)
    assert "after" not in result.policy.columns
    assert failed(result)["no leak"] == "The action moves after, so the policy does not use it."


def test_a_column_that_the_action_moves_both_ways_is_named(run):
    noise = np.random.default_rng(1).normal(0, 2, ROWS)
    result = run(experiment(np.sign).with_columns(after=pl.col("sales") + noise))
    assert failed(result)["no leak"] == "The action seems to move after."


def test_a_column_that_follows_a_weak_effect_is_named_although_its_means_are_alike(run):
    table = experiment(lambda x: 0.6 * (x > 0))
    after = table["sales"].to_numpy() + np.random.default_rng(8).normal(0, 2, ROWS)
    offered = table["offer"].to_numpy() == 1
    assert ttest_ind(after[offered], after[~offered]).pvalue > 0.05
    assert "after" in failed(run(table.with_columns(after=after)))["no leak"]
    before = after - 0.6 * offered * (table["x"].to_numpy() > 0)
    assert "no leak" not in failed(run(table.with_columns(before=before)))


def test_a_column_that_moves_both_ways_apart_from_the_outcome_is_named(run):
    table, (z, noise) = experiment(), np.random.default_rng(1).normal(size=(2, ROWS))
    after = noise + (table["offer"].to_numpy() - 0.5) * np.sign(z)
    assert "how z goes with after" in failed(run(table.with_columns(z=z, after=after)))["no leak"]


def test_columns_that_give_the_action_away_together_are_named(run):
    rng, table = np.random.default_rng(1), experiment()
    before = rng.integers(5, 40, ROWS)
    change = np.where(table["offer"], -before, np.maximum(rng.integers(-25, 5, ROWS), 4 - before))
    result = run(table.with_columns(before=before, change=change), randomized=False)
    assert result.choice.checks[0].detail.startswith("The columns before and change together")


@pytest.mark.parametrize("given", [True, False])
def test_a_policy_keeps_to_where_its_action_was_tried(run, given):
    rng = np.random.default_rng(0)
    age = rng.integers(16, 70, ROWS)
    offer = rng.integers(1 + (age >= 21))
    table = {"age": age, "offer": offer, "sales": 3 * offer + rng.normal(size=ROWS), "cost": offer}
    options = {"randomized": False, "maximize": "sales"}
    if given:
        table["p"], options["propensity"] = np.where(age >= 21, 0.5, 1), "p"
    result = run(table, **options)
    assert result.policy.action({"age": range(16, 70)}) == [0] * 5 + [1] * 49
    assert "rows where age < 21" in result.untried[0]
    assert "--allow-untried" in result.untried[1]
    assert result.effects[1].coverage == pytest.approx(np.mean(age >= 21))
    free = run(table, **options, allow_untried=True)
    assert free.policy.action({"age": 18}, 0.9) == 1
    assert "keeps to the logs" in failed(free)


def test_a_small_experiment_finds_what_a_t_test_finds(run):
    found = set()
    for seed in range(6):
        table = experiment(lambda x: 0.2, rows=445, seed=seed)
        p_value = ttest_ind(*(table.filter(offer=each)["sales"] for each in (0, 1))).pvalue
        result = run(table)
        ours = result.effects[1].differences["sales"].p_value
        assert np.log(ours / p_value) == pytest.approx(0, abs=0.7)
        assert result.choice.status == ("no_knee" if ours < 0.05 else "undecided")
        assert result.choice.verdict != "supported"
        chosen = result.choice.point.mean
        for other in (point.mean for point in result.curve):
            assert other["sales"] <= chosen["sales"] or other["cost"] >= chosen["cost"]
        found.add(result.choice.status)
    assert found == {"no_knee", "undecided"}


def test_spending_less_on_nothing_is_not_supported(run):
    for seed in range(3):
        result = run(experiment(np.zeros_like, seed=seed), require="cost<=0.3", maximize="sales")
        assert result.choice.verdict != "supported" or result.choice.point.mean["cost"] < 0.02
