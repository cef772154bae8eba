"""What the search finds, and what it says when there is nothing to find."""

from functools import partial

import numpy as np
import pytest

from mogp import InputError, Tuner, tune
from tests.commands.tune.toys import ASKED, START, checks, drive, runner


def test_it_meets_a_bound_with_little_to_spare():
    result = tune(runner, **ASKED, trials=7, progress=False)
    choice, trials = result.choice, result.trials
    assert choice.verdict == "supported"
    assert choice.rewards["speed"] == 1
    others = [tune(runner, **ASKED, trials=7, seed=seed, progress=False) for seed in (1, 2)]
    efforts = [each.choice.rewards["effort"] for each in (result, *others)]
    assert min(efforts) > 0.25
    assert np.median(efforts) < 0.28  # one search's margin follows the noise that it saw
    assert trials[0].weights == START
    assert [trial.stage for trial in trials] == ["search"] * 7 + ["confirm"] * 3
    assert all(trial.weights == choice.rewards for trial in trials[7:])
    assert len({trial.seed for trial in trials}) == 10
    assert choice.point.mean["energy"] == pytest.approx(
        np.mean([trial.outcomes["energy"] for trial in trials[7:]])
    )
    assert choice.point in result.curve
    assert result.effects[0].moves == {"speed": "down", "energy": "down"}


def test_only_fresh_trainings_decide_the_verdict():
    def treacherous(weights, seed):
        found = runner(weights, seed)
        return found | {"energy": found["energy"] * (2 if seed > 6 else 1)}

    refuted = drive(Tuner(**ASKED, trials=6), treacherous)
    assert refuted.choice.verdict == "unsupported"
    assert refuted.notes == refuted.relax == ()  # a model that was wrong gives no advice
    untested = drive(Tuner(**ASKED, trials=6, confirm=0), runner)
    assert untested.choice.verdict == "uncertain"
    assert checks(untested)["holds afresh"] is None
    assert "requirements" not in checks(untested)


def test_failed_seeds_are_discounted_in_the_search_and_counted_at_the_end():
    def flaky(weights, seed):
        found, harm = runner(weights, seed), 3 if seed in (5, 9) else 1
        return {"speed": found["speed"] / harm, "energy": found["energy"] * harm}

    result = drive(Tuner(**ASKED, trials=8), flaky)
    assert result.discounted == (4,)
    assert result.choice.verdict == "uncertain"
    assert checks(result)["holds afresh"] is checks(result)["requirements"] is False
    energies = [trial.outcomes["energy"] for trial in result.trials[8:]]
    assert result.choice.point.mean["energy"] == pytest.approx(np.mean(energies))
    assert "3 fresh trainings gave" in str(result).splitlines()[0]
    assert result.broke == sum(energy > 4 for energy in energies)


@pytest.mark.parametrize("asked", [{"maximize": "speed", "require": "energy<=4"}, {}])
def test_pure_noise_is_never_supported(asked):
    def noise(weights, seed):
        return dict(
            zip(("speed", "energy"), np.random.default_rng(seed).normal(1, 0.1, 2), strict=True)
        )

    result = drive(Tuner(START, **asked, trials=8), noise, jobs=4)
    assert result.choice.verdict == "uncertain"
    assert checks(result)["weights matter"] is False
    assert not result.effects[0].matters


def test_impossible_requirements_say_what_to_relax():
    tuner = Tuner(START, require=["speed>=4", "energy<=4"], trials=8)
    result = drive(tuner, partial(runner, noise=0))
    assert (result.choice.status, result.choice.verdict) == ("unmet", "unsupported")
    assert result.choice.rewards is None
    assert len(result.trials) == 8
    assert [each.requirement for each in result.relax] == ["speed>=4", "energy<=4"]
    assert [each.reachable for each in result.relax] == pytest.approx([2, 16], rel=0.25)
    assert "impossible together" in str(result)


def test_one_training_rules_nothing_out():
    result = drive(Tuner(**ASKED, trials=1), runner)
    assert "not tried still might" in str(result)
    assert result.relax == ()


def test_a_bound_at_an_outcomes_end_is_approached():
    def falling(weights, seed):
        speed = runner(weights, seed, noise=0)["speed"]
        return {"speed": speed, "falls": max(speed - 3, 0) / 10}

    tuner = Tuner(START, require="falls<=0", maximize="speed", trials=8, confidence=0.5)
    found = drive(tuner, falling).choice.point.mean
    assert found["falls"] == 0
    assert found["speed"] > 2.5


def test_a_weight_that_starts_far_too_small_is_raised_until_it_tells():
    def deaf_at_first(weights, seed):
        return runner({"speed": 1, "effort": max(weights["effort"], 0.1)}, seed)

    result = drive(Tuner(**ASKED | {"start": START | {"effort": 0.0005}}, trials=8), deaf_at_first)
    assert 0.25 < result.choice.rewards["effort"] < 0.33


def test_weights_that_are_far_too_cautious_are_not_supported():
    tuner = Tuner(**ASKED, trials=3)
    for seed, effort in enumerate((0.05, 2, 4)):
        tuner.tell(weights := START | {"effort": effort}, runner(weights, seed))
    result = drive(tuner, runner)
    assert result.choice.point.mean["speed"] < 1.6  # the bound allows 2
    assert checks(result)["requirements"]
    assert checks(result)["settled"] is False


def test_giving_up_is_not_taken_for_the_best_way_to_save():
    tuner = Tuner(START, require="speed>=2", minimize="energy", trials=7, confirm=0, confidence=0.5)
    tuner.tell(idle := START | {"effort": 10}, runner(idle, 0))
    assert drive(tuner, runner).choice.rewards["effort"] == pytest.approx(0.25, rel=0.06)


def test_ranges_fixed_terms_signs_and_a_weight_that_does_nothing():
    start = {"speed": 1, "effort": -0.1, "colour": 3, "alive": 0.123456}
    options = {"ranges": {"effort": (-0.6, -0.05)}, "fixed": "alive", "trials": 14}
    result = drive(Tuner(**ASKED | {"start": start}, **options), partial(runner, noise=0), jobs=2)
    assert all(-0.6 <= trial.weights["effort"] <= -0.05 for trial in result.trials)
    assert {trial.weights["alive"] for trial in result.trials} == {0.123456}
    assert result.choice.rewards["effort"] == pytest.approx(-0.26, abs=0.012)
    assert {each.term: each.matters for each in result.effects} == {"effort": True, "colour": False}
    assert result.choice.verdict == "supported"
    assert "taken to be exact" in result.notes[0]


def test_a_range_that_holds_the_goal_back_is_named():
    result = drive(
        Tuner(START | {"effort": 3}, maximize="speed", ranges="effort=1:100", trials=5), runner
    )
    assert result.choice.rewards["effort"] == pytest.approx(1, rel=0.1)
    assert checks(result)["inside the range"] is False


def test_a_cliff_and_a_region_that_crashes_are_avoided():
    def brittle(weights, seed):
        if weights["effort"] < 0.02:
            return None
        return runner(weights, seed) if weights["effort"] < 0.5 else {"speed": 0, "energy": 0}

    result = drive(Tuner(**ASKED | {"start": START | {"effort": 1}}, trials=10), brittle)
    assert 0.25 < result.choice.rewards["effort"] < 0.3
    assert sum(trial.failure is not None for trial in result.trials) <= 3


def test_without_requirements_it_finds_the_knee_and_sees_which_way_is_better():
    def circle(weights, seed):
        angle = np.arctan2(weights["effort"] * 10, weights["speed"])
        return {"speed": np.cos(angle), "effort": 1.5 - np.sin(angle)}

    result = drive(Tuner(START, trials=9), circle)
    assert (result.choice.rule, result.choice.status) == ("knee", "chosen")
    assert result.outcomes.scales == (1, -1)
    found = result.choice.point.mean
    assert found["speed"] + 1.5 - found["effort"] > 0.97 * np.sqrt(2)


@pytest.mark.parametrize("order", [1, -1])
def test_success_against_one_cost_gets_the_plateau_rule(order):
    def dialogue(weights, seed):
        success = 0.9 / (1 + (weights["length"] / 0.1) ** 4)
        return dict([("success", success), ("turns", 1 + 8 * success)][::order])

    result = drive(Tuner({"win": 1, "length": 0.05}, costs="turns", trials=10), dialogue)
    assert result.choice.rule == "plateau"
    assert result.choice.point.mean["success"] > 0.87


def test_a_batch_is_spread_out_and_confirmation_waits_for_it():
    tuner = Tuner(**ASKED, trials=5)
    tuner.tell({"speed": 2, "effort": 0.2}, runner({"speed": 2, "effort": 0.2}, 99))
    batch = tuner.ask(10)
    assert len({trial.weights["effort"] for trial in batch}) == len(batch) == 4
    assert tuner.ask() == []
    for trial in reversed(batch):
        tuner.tell(trial, runner(trial.weights, trial.seed))
    with pytest.raises(InputError, match="not one that is waiting"):
        tuner.tell(batch[0], {"speed": 1})
    assert [trial.stage for trial in tuner.ask(10)] == ["confirm"] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "speed=1"}, "2 to 30 terms"),
        ({"start": {f"t{k}": 1 for k in range(31)}}, "2 to 30 terms"),
        ({"start": "speed=1,effort=0,01"}, "decimal points"),
        ({"start": "speed=1,effort=0"}, "cannot start at 0"),
        ({"start": "speed=1,effort=nan"}, "must be a number"),
        ({"start": "speed=1,Speed=2"}, "given twice"),
        ({"start": "speed=1,seed=2"}, "cannot be called seed"),
        ({"fixed": "effort"}, "nothing is left"),
        ({"fixed": "efort"}, "no term 'efort'"),
        ({"ranges": "effort=1:2"}, "must hold its start"),
        ({"ranges": "effort=0:2"}, "and not 0"),
        ({"ranges": "speed=0.1:2"}, "first term"),
        ({"require": "energy=4"}, "cannot read the requirement"),
        ({"rule": "elbow"}, "no rule"),
        ({"trials": 0}, "at least 1"),
        ({"trials": 10**6}, "limit"),
        ({"timeout": 0}, "above 0"),
        ({"run": "python"}, "not both"),
    ],
)
def test_bad_options_are_refused_before_any_training(options, message):
    with pytest.raises(InputError, match=message):
        tune(lambda weights, seed: pytest.fail("it trained"), **ASKED | options)
