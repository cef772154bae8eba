"""Every finished training counts, and a longer search gives no worse an answer."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import Delaunay

from benchmarks.tune.hard_cases import ErraticCart, NoisyCart, TwoPeaks
from mogp import InputError, Tuner, tune
from mogp.commands.tune.estimates import FreshEstimates
from mogp.commands.tune.outcomes import read_returned
from mogp.commands.tune.trials import Trial
from tests.commands.tune.toys import ASKED, START, checks, drive, runner

pytestmark = pytest.mark.usefixtures("no_page")
EFFORTS = (0.1, 0.2, 0.24, 0.26, 0.28, 0.3, 0.35, 0.5)


def told(train, **options):
    """A tuner whose search is over, with no time spent on choosing its trials."""
    tuner = Tuner(**ASKED | options, trials=len(EFFORTS))
    for seed, effort in enumerate(EFFORTS, 100):
        tuner.tell(weights := START | {"effort": effort}, train(weights, seed))
    return tuner


def test_a_second_gait_in_the_search_withholds_support():
    def gaits(weights, seed):
        found = runner(weights, seed)
        return found | {"energy": found["energy"] * (5 if seed in (102, 105) else 1)}

    choice = drive(told(gaits), gaits).choice
    assert choice.verdict == "uncertain"
    assert choice.point.mean["energy"] < 2.5  # it aims the mean of both gaits within the bound
    assert choice.point.ci95["energy"][1] > 4
    assert drive(told(runner), runner).choice.verdict == "supported"


@pytest.mark.parametrize(("pace", "is_settled"), [(0.95, True), (0.6, False)])
def test_an_answer_that_leaves_much_of_its_bound_unused_is_not_settled(pace, is_settled):
    def slower(weights, seed):
        found = runner(weights, seed)
        return {"speed": found["speed"] * pace, "energy": found["energy"] * pace**2}

    assert checks(drive(told(runner), slower))["settled"] == is_settled


def test_a_noisy_goal_does_not_excuse_an_unused_bound():
    tuner = told(runner)
    (trial,) = tuner.ask()
    tuner.tell(trial, {"speed": 1.2, "energy": 1.44})  # the bound allows a speed of 2
    tuner._search.model.noise[0] = 1.5
    (settled,) = (check for check in tuner.result().choice.checks if check.name == "settled")
    assert not settled.passed
    assert "bound unused" in settled.detail


def test_a_goal_far_outside_the_bounds_does_not_hide_the_cost_of_caution():
    tuner = told(runner, require="energy<=0.3")  # a speed of 0.55, beside trials at 5
    model = tuner._search.model
    start, end = model.positions([START | {"effort": effort} for effort in (0.5, 0.35)])
    assert model.problem().gain(start, end) == pytest.approx(np.log(0.5 / 0.35), rel=0.15)


def test_with_no_trial_nearby_the_interval_is_students():
    model = told(runner)._search.model
    weights, energies = START | {"effort": 1e-5}, [100.0, 103.0, 98.0]
    trials = [
        Trial(number=1, weights=weights, outcomes={"speed": 9, "energy": e}) for e in energies
    ]
    low, high = FreshEstimates(model, weights, trials).point().ci95["energy"]
    expected = stats.ttest_1samp(energies, 0).confidence_interval()
    assert low == pytest.approx(expected.low)
    assert high == pytest.approx(expected.high, rel=0.005)  # a little wider, on the log scale


@pytest.mark.parametrize("crashes", [[0] * 200, 0])
def test_an_event_that_never_happens_is_ruled_out_by_test_episodes_alone(crashes):
    def train(weights, seed):
        return runner(weights, seed) | {"crash": crashes}

    choice = drive(told(train, require="energy<=4,crash<=0.05"), train).choice
    if crashes:
        wilson = stats.binomtest(0, 600).proportion_ci(method="wilson")
        assert (choice.verdict, choice.point.ci95["crash"]) == ("supported", pytest.approx(wilson))
    else:
        assert (choice.verdict, choice.point.ci95["crash"][0]) == ("uncertain", 0)
        assert "one value for each test episode" in choice.advice


def test_the_advised_number_of_trainings_is_just_enough():
    def train(weights, seed):
        return runner(weights, seed) | {"crash": [1] + [0] * 39}

    options = {"require": "energy<=4,crash<=0.05"}
    advice = drive(told(train, **options), train).choice.advice
    bounds = {n: stats.binomtest(n, 40 * n).proportion_ci(0.9, "wilson").high for n in range(3, 20)}
    needed = min(n for n, bound in bounds.items() if bound <= 0.05)
    assert advice.endswith(f"{needed} fresh trainings in all will do: give --confirm {needed}.")
    assert checks(drive(told(train, **options, confirm=needed), train))["requirements"]


def test_a_tail_needs_episodes_which_may_differ_in_number():
    def train(weights, seed):
        energy = runner(weights, seed)["energy"]
        return {"speed": energy**0.5, "energy": energy * np.linspace(0.5, 1.5, 100 + seed)}

    choice = drive(told(train, require="worst(energy,10%)<=4"), train).choice
    assert 2.3 < choice.point.mean["energy"] < 4 / 1.45
    assert choice.verdict == "supported"
    with pytest.raises(InputError, match="needs energy as a list"):
        tune(runner, **ASKED | {"require": "share(energy>4)<=10%"})


@pytest.mark.parametrize("harm", [1, 2])
def test_a_confirmed_answer_is_kept_until_a_better_one_is_confirmed(tmp_path, harm):
    first = Tuner(**ASKED, trials=3, out=tmp_path)
    for seed, effort in enumerate((0.05, 2, 4), 100):
        first.tell(weights := START | {"effort": effort}, runner(weights, seed))
    cautious = drive(first, runner).choice.rewards
    longer = Tuner(**ASKED, trials=6, out=tmp_path)
    while trials := longer.ask():
        (trial,) = trials
        found = runner(trial.weights, trial.seed)
        if trial.stage == "confirm" and trial.weights != cautious:
            found["energy"] *= harm
        longer.tell(trial, found)
    result = longer.result()
    if harm == 1:
        assert 0.25 < result.choice.rewards["effort"] < 0.3 < cautious["effort"]
    else:
        assert (result.choice.rewards, result.fresh) == (cautious, 6)


def test_it_looks_beyond_the_first_peak_and_says_what_it_searched():
    case = TwoPeaks(0)
    result = drive(Tuner(case.start, require=case.require, maximize="speed"), case.train)
    assert case.truth(result.choice.rewards)["speed"] > 0.9 * case.best
    assert "weights far from them may do better" in result.choice.message
    (effect,) = result.effects
    curve = effect.bands["speed"].mean
    assert effect.moves["speed"] == "up, then down"
    assert curve[0] < max(curve) > curve[-1]


def test_noisy_seeds_get_short_steps_and_more_confirmations():
    case = NoisyCart(0)
    result = drive(Tuner(case.start, require=case.require, maximize="progress"), case.train)
    assert (len(result.trials), result.fresh > 3) == (15, True)
    places = np.log10([list(trial.weights.values()) for trial in result.trials])
    for count in range(1, 9):
        assert np.linalg.norm(places[:count] - places[count], axis=1).min() < 1.51


@pytest.mark.parametrize("instance", range(3))
def test_with_noisy_seeds_the_answer_lies_between_the_trials(instance):
    case = ErraticCart(instance)
    tuner = Tuner(case.start, require=case.require, maximize="progress")
    places = np.random.default_rng(0).uniform([-1, -1.5, 0], [1, 0.5, 1.5], (12, 3))
    for seed, place in enumerate(places):
        weights = dict(zip(case.start, [1, *10**place], strict=True))
        tuner.tell(weights, case.train(weights, seed))
    (first,) = tuner.ask()
    assert first.stage == "confirm"
    assert Delaunay(places).find_simplex(np.log10([*first.weights.values()][1:])) >= 0


def test_the_best_training_is_one_that_met_the_requirements(tmp_path):
    def train(weights, seed):
        return {"eval": runner(weights, seed), "checkpoint": f"s3://bucket/{seed}", "model": "Mlp"}

    result = told(train, require="eval/energy<=4").result()
    assert (result.best.weights["effort"], result.best.folder) == (0.26, "s3://bucket/103")
    assert result.best.outcomes["eval.energy"] <= 4
    assert told(train, require="energy<=0.001").result().best is None


def test_what_a_trainer_may_return():
    found = read_returned(
        {"a": np.float32(2), "b": np.array([[1], [0]]), "c": [], "d": ["x"], "e": {"f": True}}
    )
    assert (found.means, found.episodes) == ({"a": 2, "b": 0.5, "e.f": 1}, {"b": (1, 0)})


def test_a_result_or_its_folder_gives_the_start(tmp_path):
    rewards = {"speed": 1, "effort": -0.2, "idle": 0}
    (tmp_path / "results.json").write_text('{"format": 1, "choice": {"rewards": {"a": 1, "b": 2}}}')
    (trial,) = Tuner(SimpleNamespace(choice=SimpleNamespace(rewards=rewards))).ask()
    assert trial.weights == rewards | {"idle": 0.002}
    assert Tuner([str(tmp_path)]).ask()[0].weights == {"a": 1, "b": 2}


def test_fewer_trials_than_weights_settle_nothing():
    start = START | {f"term{number}": 1 for number in range(28)}
    choice = drive(Tuner(start, maximize="speed", trials=4, confirm=0), runner, jobs=4).choice
    assert "4 trainings cannot show what each of the weights does." in str(choice.checks)
    assert "--trials 62" in choice.advice
