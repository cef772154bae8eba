"""`offline` on synthetic logs whose truth is known."""

import numpy as np
import polars as pl
import pytest

import mogp
from mogp.learners.table import boosting

ROLES = {"action": "treat", "objectives": ["cured", "cost"], "costs": ["cost"]}
EPISODES = {**ROLES, "episode": "who", "step": "day"}


pytestmark = pytest.mark.filterwarnings("ignore:the run that learned this policy")


@pytest.fixture(autouse=True)
def _without_trees(monkeypatch):
    """These logs are smooth, so trees would only cost time. `test_answers.py` has them."""
    monkeypatch.setattr(boosting, "MIN_ROWS", np.inf)


def cure_rate(x, treat):
    return 0.3 + 0.6 * treat * x**2


def decisions(rows=3000, chance=lambda x, z: 0.7 - 0.4 * x, seed=0):
    """Treatment helps those with a high x, who are treated least often. z is noise."""
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, rows))
    treat = (rng.random(rows) < chance(x, z)).astype(int)
    cured = (rng.random(rows) < cure_rate(x, treat)).astype(int)
    p = np.where(treat, chance(x, z), 1 - chance(x, z))
    return pl.DataFrame({"x": x, "z": z, "treat": treat, "p": p, "cured": cured, "cost": treat})


def verdicts(result):
    return {check.name: check.passed for check in result.choice.checks}


def errors(result, truth):
    """Each estimate's distance from the truth, in half-widths of its interval."""
    return np.array(
        [
            abs(point.mean[name] - true) / (np.ptp(point.ci95[name]) / 2 + 1e-9)
            for point in result.curve
            for name, true in zip(result.objectives, truth(point.weights), strict=True)
        ]
    )


@pytest.mark.parametrize("given", [True, False])
def test_single_decisions_are_learned_and_valued(given):
    table = decisions()
    result = mogp.offline(
        table, **ROLES, state="x,z", propensity="p" if given else None, randomized=not given
    )
    x, z = np.random.default_rng(1).random((2, 10_000))

    def truth(weights):
        treat = np.array(result.policy.action({"x": x, "z": z}, weights))
        return cure_rate(x, treat).mean(), treat.mean()

    assert errors(result, truth).max() < 1.3
    for point in result.curve:
        (first, second), (cured, cost) = point.weights, truth(point.weights)
        best = np.maximum(first * 0.3, first * cure_rate(x, 1) - second).mean()
        assert first * cured - second * cost > best - 0.01
    assert result.log.propensities == ("given" if given else "estimated")
    assert result.curves["logged"][0].mean["cost"] == pytest.approx(table["cost"].mean())
    assert [gain.objective for gain in result.gains] == ["cost", "cured"]
    for name, gap in result.differences.items():
        logged = result.curves["logged"][0].mean[name]
        assert gap.mean == pytest.approx(result.choice.point.mean[name] - logged)
    assert result.choice.verdict == "supported"
    treated = [each for each in result.support[len(result.curve) // 2].segments if each.action]
    assert treated[0].rows.startswith("x ≥ ")


@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_units_move_the_weights_but_not_the_front(unit):
    table = decisions(1500)
    plain = mogp.offline(table, **ROLES, propensity="p")
    scaled = mogp.offline(table.with_columns(pl.col("cost") * unit), **ROLES, propensity="p")
    costs = np.array([point.mean["cost"] for point in scaled.curve]) / unit
    assert np.diff(costs).max() < 0.2
    assert np.ptp(costs) > 0.7
    chosen = scaled.choice.point.mean["cost"] / unit
    assert chosen == pytest.approx(plain.choice.point.mean["cost"], abs=0.1)


@pytest.mark.parametrize("options", [{}, {"maximize": "cured"}])
def test_shuffled_outcomes_support_nothing(options):
    table = decisions().with_columns(pl.col("cured", "cost").shuffle(seed=0))
    result = mogp.offline(table, **ROLES, propensity="p", **options)
    assert (result.choice.verdict, result.gains) == ("unsupported", ())
    assert "cannot tell" in result.comparison
    with pytest.raises(mogp.InputError, match="supported no choice"):
        result.policy.action({"x": 0.5, "z": 0.5})


RULES = {
    "threshold": lambda x, z: 1.0 * (x < 0.4),
    "slanted": lambda x, z: 1.0 * (x + z < 0.8),
    "chequered": lambda x, z: (np.floor(3 * x) + np.floor(3 * z)) % 2,
}


@pytest.mark.parametrize(("rule", "given"), [*((rule, False) for rule in RULES), ("slanted", True)])
def test_logs_from_a_rule_support_no_other_policy(rule, given):
    table = decisions(chance=RULES[rule])
    result = mogp.offline(table, **ROLES, state="x,z", propensity="p" if given else None)
    assert (result.choice.verdict, result.gains, len(result.curve)) == ("unsupported", (), 1)
    assert "fixed rule" in result.choice.checks[0].detail


def test_a_rule_that_no_model_fits_supports_nothing():
    table = decisions(1500, lambda x, z: 1.0 * (np.sin(30 * x + 14 * z) > 0))
    result = mogp.offline(table, **ROLES, state="x,z", weights=[0.9])
    assert (result.choice.verdict, result.gains) == ("unsupported", ())
    assert "follow a fixed rule" in result.choice.checks[0].detail


def test_a_propensity_left_among_the_state_is_named():
    result = mogp.offline(decisions(1500).rename({"p": "q"}), **ROLES, weights=[0.9])
    assert "q gives away the action's propensity" in result.choice.checks[0].detail
    assert result.choice.advice.startswith("If q is the propensity, name it in --propensity.")


def test_a_rule_with_some_exploration_is_no_rule():
    table = decisions(chance=lambda x, z: np.where(x < 0.4, 0.93, 0.07))
    assert verdicts(mogp.offline(table, **ROLES, state="x,z", weights=[0.8]))["overlap"]


def test_the_policy_keeps_to_the_logs_where_they_never_tried_an_action():
    table = decisions(chance=lambda x, z: 0.5 * (z < 0.6))
    policy = mogp.offline(table, **ROLES, state="x,z", weights=[0.99]).policy
    assert policy.action({"x": [0.9, 0.9], "z": [0.3, 0.9]}, 0.99) == [1, 0]


def test_wrong_propensities_are_caught():
    table = decisions(chance=lambda x, z: 0.2 + 0 * x).with_columns(p=0.2)  # of treatment, always
    result = mogp.offline(table, **ROLES, propensity="p")
    assert (result.choice.verdict, verdicts(result)["overlap"]) == ("unsupported", False)
    assert "chance of the action that was taken" in result.choice.advice


def test_propensities_that_are_only_right_on_average_set_the_estimators_apart():
    table = decisions(8000, lambda x, z: 0.1 + 0.8 * z).with_columns(
        pl.col("cured") + 3 * pl.col("z"), p=0.5
    )
    result = mogp.offline(table, **ROLES, state="x,z", propensity="p", weights=[0.1])
    assert verdicts(result)["overlap"]
    assert "the propensities are wrong" in result.choice.advice
    assert verdicts(result)["estimators agree"] is False


def test_a_few_rows_are_too_few():
    result = mogp.offline(decisions(60), **ROLES, propensity="p")
    assert verdicts(result)["effective sample size"] is False
    assert not result.gains


def test_an_outcome_too_rare_to_measure_is_named():
    table = decisions().with_columns(cured=(pl.int_range(3000) % 500 == 0).cast(int))
    result = mogp.offline(table, **ROLES, propensity="p", weights=[0.999])
    assert (verdicts(result)["rare outcomes"], result.support[0].rare) == (False, ("cured",))
    result = mogp.offline(decisions(), **ROLES, propensity="p", weights=[0.001])
    assert "rare outcomes" not in verdicts(result)  # a cost that is never incurred is not rare


def test_a_users_rows_are_not_independent():
    table = decisions(200).with_row_index("who")
    copies, options = pl.concat([table] * 10), {"propensity": "p", "state": "x", "weights": [0.1]}
    widths = [
        np.ptp(mogp.offline(each, **ROLES, **options, user=user).curve[0].ci95["cured"])
        for each, user in ((table, None), (copies, "who"), (copies.drop("who", "z"), None))
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.3)
    assert widths[2] < widths[0] / 2


def test_a_policy_that_memorises_its_users_is_not_believed():
    """Each user's outcome is noise that repeats, so only a split by user shows there is no gain."""
    rng = np.random.default_rng(0)
    who, treat = np.repeat(np.arange(150), 20), rng.integers(2, size=3000)
    table = {"tag": who, "treat": treat, "cost": rng.random(3000)}
    table["cured"] = rng.normal(size=(150, 2))[who, treat]
    options = {**ROLES, "state": "tag", "categories": "tag", "weights": [0.9]}
    assert mogp.offline(table, **options).curve[0].mean["cured"] > 0.4
    assert mogp.offline(table, **options, user="tag").curve[0].ci95["cured"][0] < 0.1


def test_a_column_that_gives_something_away_is_named():
    table = decisions().with_columns(letter=pl.col("cured").cast(str) + "!")
    result = mogp.offline(table.drop("p"), **ROLES, weights=[0.8])
    assert result.notes[0].startswith("The column letter gives away the outcome cured")
    assert (verdicts(result)["no leak"], result.gains) == (False, ())
    table = decisions().with_columns(ward=pl.col("treat") * 7)
    assert "ward gives away the action" in mogp.offline(table.drop("p"), **ROLES).notes[0]


def test_requirements_and_mixtures():
    table = decisions(6000).select(pl.exclude("x", "z"))  # so the front has only its two corners
    options = {**ROLES, "propensity": "p", "maximize": "cured"}
    choice = mogp.offline(table, **options, require="cost<=0.5").choice
    assert choice.point.mean["cost"] == pytest.approx(0, abs=0.001)
    assert choice.mixture.mean["cost"] == pytest.approx(0.5, abs=0.03)
    assert choice.mixture.mean["cured"] == pytest.approx(0.4, abs=0.02)
    with pytest.raises(mogp.InputError, match="about a tail"):
        mogp.offline(table, **options, require="worst(cured,5%)>=0")


def test_rounding_is_no_gain():
    table = decisions(600).with_columns(cured=0.1, cost=0.7)
    result = mogp.offline(table, **ROLES, propensity="p")
    assert (result.choice.verdict, result.gains) == ("unsupported", ())
    with pytest.raises(mogp.InputError, match="rescale one"):
        mogp.offline(decisions(600).with_columns(pl.col("cost") * 1e12), **ROLES, propensity="p")


def test_three_objectives():
    table = decisions(1500).with_columns(harm=pl.col("treat") * pl.col("z") * 1000)
    roles = {"objectives": "cured,cost,harm", "costs": "cost,harm", "propensity": "p"}
    result = mogp.offline(table, action="treat", **roles)
    assert len(result.curve) > 5
    rows = {"x": [0.9, 0.9], "z": [0.05, 0.95]}
    assert result.policy.action(rows, [0.999, 0, 0.001]) == [1, 0]


def machine(act, count, days, *, jitter=0.0, ends=0.0, hidden=0.0, seed=0):
    """Wear rises until a repair, which costs now and pays only on later days."""
    rng, rows = np.random.default_rng(seed), []
    who, wear, luck = np.arange(count), np.zeros(count), hidden * rng.normal(size=count)
    for day in range(days):
        treat = np.array(act(wear, rng))
        cured = 1 - wear / 4 + rng.normal(luck[who], 0.2)
        row = {"who": who, "day": day, "wear": wear, "treat": treat, "cured": cured, "cost": treat}
        rows.append(pl.DataFrame(row))
        worn = wear + (rng.random(len(who)) < 0.6) + jitter * rng.normal(size=len(who))
        going = rng.random(len(who)) >= ends
        who, wear = who[going], np.where(treat, 0, worn.clip(0, 4))[going]
        if not len(who):
            break
    return pl.concat(rows)


def at_random(wear, rng):
    return (rng.random(len(wear)) < 0.25 + wear / 20).astype(int)


@pytest.mark.parametrize(
    ("days", "world", "estimator"),
    [
        (30, {}, "marginal"),
        (30, {"jitter": 0.3}, "marginal"),
        (25, {"ends": 0.1}, "marginal"),
        (3, {"ends": 0.2}, "stepwise"),
    ],
)
def test_episodes_are_learned_and_valued(days, world, estimator):
    table = machine(at_random, 9000 // days, days, **world)
    result = mogp.offline(table, **EPISODES, weights=[0.1, 0.55, 0.8])

    def truth(weights):
        def act(wear, rng):
            return result.policy.action({"wear": wear}, weights)

        trial = machine(act, 3000, days, **world, seed=1)
        return trial["cured"].sum() / 3000, trial["cost"].sum() / 3000

    assert result.estimator == estimator
    assert errors(result, truth).max() < 1.6
    assert verdicts(result)["estimators agree"]
    assert verdicts(result).get("Markov state", True)
    if days > 3:  # a repair never pays at once, so this takes foresight
        assert result.policy.action({"wear": [0, 3]}, 0.55) == [0, 1]
    assert result.policy.action({"wear": 3}, 0.1) == 0


@pytest.mark.parametrize(
    ("lengths", "flag"),
    [((2, 4), "truncated"), ((12, 20), "truncated"), (range(6, 26, 2), "terminated")],
)
def test_a_total_worked_by_hand(lengths, flag):
    """Treating pays 1 and 2 on alternate days, for as long as the logged episodes last."""
    who = np.repeat(np.arange(4000), np.resize(lengths, 4000))
    table = pl.DataFrame({"who": who, "treat": np.random.default_rng(0).integers(2, size=len(who))})
    table = table.with_columns(day=pl.int_range(pl.len()).over("who"), cost="treat").with_columns(
        (pl.col("day") == pl.col("day").max().over("who")).alias(flag),
        odd=pl.col("day") % 2,
        cured=pl.col("treat") * (1 + pl.col("day") % 2),
    )
    days, result = np.mean(lengths), mogp.offline(table, **EPISODES, weights=[0.1, 0.4, 0.9])
    truth = {0.1: (0, 0), 0.4: (days, days / 2), 0.9: (1.5 * days, days)}
    assert errors(result, lambda weights: truth[weights[0]]).max() < 1.3
    assert np.ptp(result.curve[-1].ci95["cost"]) < 0.15 * days


def test_episodes_that_end_by_chance_do_not_drown_what_actions_do():
    table = machine(at_random, 400, 200, ends=0.08, seed=1).with_columns(pl.col("cured") + 30)
    policy = mogp.offline(table, **EPISODES, weights=[0.1]).policy
    assert policy.action({"wear": [0, 1, 2, 3, 4]}, 0.1) == [0] * 5


def test_states_that_recur_seldom_learn_from_their_neighbours():
    table = machine(at_random, 150, 30).with_columns(noise=pl.int_range(4500).shuffle(0) % 40)
    policy = mogp.offline(table, **EPISODES, weights=[0.55]).policy
    for wear, action in ((0, 0), (4, 1)):
        assert policy.action({"wear": [wear] * 40, "noise": range(40)}, 0.55) == [action] * 40


def test_a_state_that_misses_something_lasting_is_caught():
    result = mogp.offline(machine(at_random, 200, 30, hidden=0.3), **EPISODES, weights=[0.6])
    assert (verdicts(result)["Markov state"], result.gains) == (False, ())


def test_episodes_from_a_rule_support_no_other_policy():
    table = machine(lambda wear, rng: (wear > 2).astype(int), 100, 30)
    result = mogp.offline(table.with_columns(next=pl.col("wear").shift(-1).over("who")), **EPISODES)
    assert (result.choice.verdict, len(result.curve)) == ("unsupported", 1)
    assert any("next gives away the next step's wear" in note for note in result.notes)
