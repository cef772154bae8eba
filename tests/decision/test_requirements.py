from dataclasses import replace

import numpy as np
import pytest

from mogp.core.errors import InputError
from mogp.core.task import Objectives
from mogp.decision import wording
from mogp.decision.choice import decide
from mogp.decision.criteria import make_criteria, require_enough_tests
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.requirements import scores

RISK = Objectives(names=("gain", "loss"), scales=(1, 1))
EPISODES = np.arange(300)


def sweep_of(*outcomes):
    """Each weight's gain and loss, as numbers or as one for each of 300 episodes."""
    rows = [np.stack([np.zeros(300) + each for each in pair], axis=1) for pair in outcomes]
    totals, weights = np.tile(rows, (5, 1, 1, 1)), np.linspace(0.1, 0.9, len(rows)).round(3)
    return Sweep(RISK, np.stack([weights, 1 - weights], 1).round(3), totals, totals.mean(axis=2))


def choose(sweep, fresh=None, **options):
    return decide(Evidence(sweep, fresh or sweep), make_criteria(RISK, maximize="gain", **options))


RISKY = sweep_of((1, 0), (1.9, -2.5), (2, -100.0 * (EPISODES < 6)))


@pytest.mark.parametrize(
    ("require", "weight"),
    [
        ("loss>=-3", 0.9),
        ("share(loss<-50)<=1%", 0.5),
        (" Share( Loss ≤ \N{MINUS SIGN}50 ) < 0.01 ", 0.5),
        ("worst(loss,5%)>=-3,share(loss<-2)<=1%", 0.1),
        ("worst(loss, 0.05)>=-60", 0.9),
    ],
)
def test_a_tail_rules_out_what_the_mean_allows(require, weight):
    assert choose(RISKY, require=require).weights[0] == weight


def test_a_bound_on_the_mean_points_to_the_tail_that_it_hides():
    assert 'require "share(loss<-50)<=1%"' in choose(RISKY, require="loss>=-3").message
    assert "share(" not in choose(RISKY, require="loss>=-1").message


@pytest.mark.parametrize("scale", [1, -2])
def test_the_worst_episodes_mean_is_that_of_a_sort(scale):
    values = np.random.default_rng(0).normal(size=300)
    sweep = replace(
        sweep_of((0, scale * values)), objectives=RISK.model_copy(update={"scales": (1, scale)})
    )
    (requirement,) = make_criteria(RISK, require="worst(loss,5%)>=0").require
    worst = np.sort(values)[:15] if scale > 0 else np.sort(values)[-15:]
    assert scores(requirement, sweep).mean() == pytest.approx(worst.mean())


def test_confidence_passes_over_a_weight_that_only_its_mean_allows():
    noise = np.tile([-1.0, 1.0], 150)
    sweep = sweep_of((1, noise - 1), (2, noise - 1.99))
    assert choose(sweep, require="loss>=-2").weights[0] == 0.1
    assert choose(sweep, require="loss>=-2", confidence=0.5).weights[0] == 0.9


def test_only_the_mean_is_uncertain_and_a_fresh_miss_is_unsupported():
    noise = np.tile([-1.0, 1.0], 150)
    sweep = sweep_of((1, noise - 1.99), (2, noise - 3))
    close = choose(sweep, require="loss>=-2")
    assert (close.verdict, close.checks[0].name) == ("uncertain", "requirements")
    assert choose(sweep, require="loss>=-2.2").verdict == "supported"
    missed = choose(sweep, sweep_of((1, noise - 2.9), (2, noise - 3)), require="loss>=-2.2")
    assert missed.verdict == "unsupported"


def test_a_crash_that_was_never_seen_is_not_ruled_out():
    sweep = sweep_of((0, 0), (1, 0))
    assert choose(sweep, require="loss>=-0.0005").verdict == "uncertain"
    assert choose(sweep, require="loss>=-0.01").verdict == "supported"


def test_a_tie_leaves_the_goal_some_weight():
    sweep = sweep_of((1, 0), (1, 0), (2, -9))
    sweep = replace(sweep, grid=np.array([[0, 1], [0.1, 0.9], [0.9, 0.1]]))
    assert choose(sweep, require="loss>=-1").weights == (0.1, 0.9)


def test_a_mixture_reaches_the_line_between_two_weights():
    noise = np.tile([-0.1, 0.1], 150)
    sweep = sweep_of((0, noise), (1, noise - 9), (10, noise - 10))
    choice = choose(sweep, require="loss>=-4")
    assert choice.weights[0] == 0.1
    shares = {part.weights[0]: part.share for part in choice.mixture.parts}
    assert shares == pytest.approx({0.1: 0.6, 0.9: 0.4}, abs=0.003)
    assert choice.mixture.mean == pytest.approx({"gain": 4, "loss": -4}, abs=0.03)
    assert choice.mixture.ci95["loss"][0] > -4
    assert "random.choices([[0.1, 0.9], [0.9, 0.1]]" in wording.mixture_code(choice.mixture)


def test_a_mixture_must_pay_and_hold_afresh():
    noise = np.tile([-0.1, 0.1], 150)
    sweep = sweep_of((0, noise), (10, noise - 10))
    assert choose(sweep, require="loss>=-0.2").mixture is None
    assert choose(sweep, sweep_of((0, noise), (10, noise - 11)), require="loss>=-4").mixture is None


@pytest.mark.parametrize(
    ("require", "words"),
    [
        ("share(loss<-50)<=0.1%", "at least 2,995 test episodes .* --eval-episodes 599"),
        ("share(loss>-50)>=99.9%", "at least 2,995"),
        ("worst(loss,0.5%)>=-3", "at least 2,000"),
        ("share(loss<-50)<=0", "no number of episodes"),
        ("share(loss<-50)<=5", "from 0 to 1"),
        ("worst(loss,5)>=-3", "such as 5%"),
        ("worst(loss)>=-3", "cannot read"),
        ("share(loss)<=1%", "cannot read"),
        ("share(loss<-50<=1%", "no objective"),
        ("share(cost<-50)<=1%", "no objective 'cost'"),
    ],
)
def test_what_cannot_be_judged_is_refused(require, words):
    with pytest.raises(InputError, match=words):
        require_enough_tests(make_criteria(RISK, require=require), 5, 300)


def test_requirements_print_as_they_are_read():
    texts = ["share(loss<-50)<=1%", "worst(loss,5%)>=-3", "gain>0.5"]
    assert list(map(str, make_criteria(RISK, require=",".join(texts)).require)) == texts
