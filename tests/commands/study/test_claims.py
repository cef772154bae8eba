"""Findings on synthetic successes whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.study.claims import AGREEMENT, CASES, DEPENDENCE, GAIN, PLATEAU, TRUE
from mogp.commands.study.claims import corrected_gains, judge_claims

NOISY = "too noisy to tell"


def claims(truth, seeds=10, domains=2, seed=0):
    return judge_claims(truth.draw(np.random.default_rng(seed), seeds, domains), True)


def test_plain_truths_are_supported():
    found = claims(replace(TRUE, choice_step=0.2, noise=0.005))
    assert [claim.finding for claim in found] == ["supported"] * 4


@pytest.mark.parametrize(
    ("claim", "truth"),
    [
        (PLATEAU, CASES["A hump"][2]),
        (PLATEAU, replace(TRUE, curve=(*np.linspace(0.1, 0.9, 9),))),
        (PLATEAU, replace(TRUE, curve=(0.0,) * 9, noise=0)),
        (DEPENDENCE, replace(TRUE, choice_step=0)),
        (AGREEMENT, CASES["Curves 20 points apart"][2]),
        (GAIN, replace(TRUE, chosen=0.5)),
        (GAIN, replace(TRUE, control=0.95)),
    ],
    ids=["hump", "line", "flat", "same choice", "apart", "loss", "scale"],
)
def test_plain_falsehoods_are_contradicted(claim, truth):
    assert claims(truth)[claim].finding == "contradicted"


@pytest.mark.parametrize("case", [name for name, (_, is_true, _) in CASES.items() if not is_true])
def test_nothing_is_found_where_there_is_nothing(case):
    claim, _, truth = CASES[case]
    findings = [claims(truth, seeds=4, seed=seed)[claim].finding for seed in range(8)]
    assert "supported" not in findings


def test_a_large_gain_on_two_seeds_is_not_contradicted():
    (domain,) = TRUE.draw(np.random.default_rng(0), 2, 1).values()
    standard = (np.arange(300) < [[30], [180]]).astype(float)
    uneven = replace(domain, standard=standard, control=standard)
    gain = judge_claims({"TV": uneven}, True)[-1]
    assert gain.finding == NOISY
    assert f"{100 * (uneven.chosen.mean() - 0.35):+.1f} points" in gain.evidence


def test_a_hump_is_said_to_rise_and_a_flat_curve_is_not():
    assert "rise alone is shown in 2:" in claims(CASES["A hump"][2])[PLATEAU].evidence
    assert "rise alone is shown in 0:" in claims(CASES["A flat curve"][2])[PLATEAU].evidence


def test_one_seed_tells_nothing():
    domains = TRUE.draw(np.random.default_rng(0), 1, 2)
    assert {claim.finding for claim in judge_claims(domains, True)} == {NOISY}
    assert corrected_gains(domains) == {}


def test_two_seeds_that_agree_do_not_tell_domains_apart():
    first, second = TRUE.draw(np.random.default_rng(0), 2, 2).values()
    domains = {
        "TV": replace(first, choices=np.full(2, 0.6)),
        "Laptops": replace(second, choices=np.full(2, 0.7)),
    }
    claim = judge_claims(domains, True)[DEPENDENCE]
    assert claim.finding == NOISY
    assert "p = 0.33" in claim.evidence  # two of the six ways to pair four seeds


def test_five_of_the_six_domains_are_enough_for_a_gain():
    rng = np.random.default_rng(0)
    good, none = TRUE.draw(rng, 5, 6), replace(TRUE, chosen=0.6).draw(rng, 5, 6)
    findings = [
        judge_claims(good | dict(list(none.items())[:count]), True)[GAIN] for count in (1, 2)
    ]
    assert [each.finding for each in findings] == ["supported", NOISY]


def test_p_values_are_corrected_for_the_number_of_domains():
    domains = replace(TRUE, chosen=0.75, noise=0.05).draw(np.random.default_rng(1), 5, 3)
    raw = [
        stats.ttest_rel(each.chosen.mean(axis=1), each.standard.mean(axis=1)).pvalue
        for each in domains.values()
    ]
    corrected = [each["standard"] for each in corrected_gains(domains).values()]
    assert min(corrected) == pytest.approx(3 * min(raw))
