"""Each check, on made-up evidence that differs from a sound run's in one way."""

from dataclasses import replace

import numpy as np
import pytest

from mogp.core.task import Diagnosis, Objectives
from mogp.core.weights import default_grid
from mogp.decision import wording
from mogp.decision.checks import SIMULATOR_CHECKS
from mogp.decision.choice import decide
from mogp.decision.criteria import make_criteria
from mogp.decision.evidence import Evidence, Sweep, Trivial
from mogp.decision.findings import Remedy, RemedyKind
from mogp.decision.requirements import confidence_bound
from mogp.decision.statistics import Design

PAIR, GRID = Objectives(names=("a", "b"), scales=(1, 1)), default_grid(2)
CIRCLE = 10 * GRID / np.linalg.norm(GRID, axis=1, keepdims=True)


def sweep_of(means, seed, noise=0.3):
    means = np.asarray(means, float)
    totals = means[..., None, :] + np.random.default_rng(seed).normal(
        0, noise, (5, means.shape[-2], 50, 2)
    )
    return Sweep(PAIR, GRID[: means.shape[-2]], totals, totals.mean(axis=2))


def evidence_of(means=CIRCLE, half=None, trivial=((1, 1), (2, 0), (0, 2)), state=True, noise=0.3):
    sweep, earlier = sweep_of(means, 0, noise), sweep_of(means if half is None else half, 2, noise)
    return Evidence(
        sweep=sweep,
        fresh=sweep_of(means, 1, noise),
        stages=(earlier, earlier, sweep),
        trivial=Trivial(sweep_of(trivial, 3, noise), state),
        diagnosis=Diagnosis(),
    )


def judge(evidence, **options):
    remedies = {remedy: Remedy(command=remedy.name) for remedy in RemedyKind}
    return decide(evidence, make_criteria(PAIR, **options), SIMULATOR_CHECKS, remedies)


def outcome(choice):
    return choice.verdict, choice.checks[0].name, choice.remedy


def test_a_sound_run_is_supported_and_has_a_range():
    choice = judge(evidence_of())
    assert (choice.verdict, choice.advice, choice.remedy) == ("supported", None, None)
    assert [check.passed for check in choice.checks] == [True] * 8
    assert (choice.range.low[0], choice.weights[0], choice.range.high[0]) == (0.4, 0.5, 0.6)
    assert wording.headline(choice, PAIR, evidence_of().sweep.conventions).startswith(
        "Supported. Any weight on a from 0.4 to 0.6 works; use weights of 0.5 on a"
    )


@pytest.mark.parametrize("options", [{}, {"maximize": "a"}, {"require": "b>=-1"}])
def test_noise_is_unsupported_under_every_rule_and_nothing_sounds_like_support(options):
    evidence = evidence_of(0 * CIRCLE, trivial=np.zeros((3, 2)), state=False)
    choice, conventions = judge(evidence, **options), evidence.sweep.conventions
    assert outcome(choice) == ("unsupported", "learned", "TASK")
    text = " ".join(
        [wording.headline(choice, PAIR, conventions), *wording.explanation(choice, conventions)]
    )
    assert text.startswith("Unsupported. The policy does no better than random")
    assert not {"Use", "use", "Confirmed"} & set(text.split())


@pytest.mark.parametrize("state", [True, False])
def test_a_constant_action_counts_against_it_only_where_actions_have_consequences(state):
    evidence = evidence_of(np.full((9, 2), 5), trivial=[(1, 1), (5, 5)], state=state, noise=0.01)
    (learned,) = [check for check in judge(evidence).checks if check.name == "learned"]
    assert learned.passed != state


@pytest.mark.parametrize(("half", "remedy"), [(0.7, "TRAINING"), (1.3, "LEARNER")])
def test_a_front_that_still_moves_has_not_settled(half, remedy):
    assert outcome(judge(evidence_of(half=half * CIRCLE))) == ("uncertain", "settled", remedy)


def test_collapsed_seeds_are_counted():
    means = np.tile(CIRCLE, (5, 1, 1))
    means[:2] = 1.5
    choice = judge(evidence_of(means))
    assert outcome(choice) == ("uncertain", "seeds agree", "TRAINING")
    assert choice.checks[0].detail.startswith("2 of the 5 seeds")


def test_a_policy_that_mixes_its_weights_up_is_caught():
    choice = judge(evidence_of(CIRCLE[::-1]), require="a>=9", maximize="b")
    assert outcome(choice) == ("uncertain", "answers its weight", "TRAINING")


def test_a_choice_that_noise_made_is_unstable():
    choice = judge(evidence_of(CIRCLE * [0, 1] + [5, 0]), maximize="a")
    assert {check.name: check.passed for check in choice.checks}["stable"] is False


def test_a_cheaper_weight_that_just_fails_a_requirement_does_not_unsettle_the_choice():
    evidence = evidence_of()
    (requirement,) = make_criteria(PAIR, require="a>=0").require
    surest = confidence_bound(requirement, evidence.sweep, evidence.sweep.values[..., 0], 0.95)
    choice = judge(evidence, require=f"a>={surest[5] + 1e-3}", maximize="b")
    assert (choice.weights[0], choice.verdict) == (0.7, "supported")
    assert {win.weights[0]: win.share for win in choice.wins}[0.6] > 0.35


def test_fresh_episodes_that_repeat_are_no_evidence():
    evidence = evidence_of()
    repeated = judge(replace(evidence, fresh=evidence.sweep))
    assert outcome(repeated) == ("unsupported", "episodes differ", "TASK")


@pytest.mark.parametrize(
    ("randomness", "verdict"), [("none", "supported"), ("unseen", "uncertain")]
)
def test_equal_episodes_need_a_task_that_is_shown_deterministic(randomness, verdict):
    evidence = replace(evidence_of(noise=0), diagnosis=Diagnosis(randomness=randomness))
    assert judge(evidence).verdict == verdict


@pytest.mark.parametrize(("kind", "verdict"), [("faults", "unsupported"), ("doubts", "uncertain")])
def test_the_probe_reaches_the_verdict(kind, verdict):
    choice = judge(replace(evidence_of(), diagnosis=Diagnosis(**{kind: ("It leaks.",)})))
    assert (outcome(choice), choice.checks[0].detail) == ((verdict, "task", "TASK"), "It leaks.")


def test_checks_that_cannot_be_made_withhold_support():
    choice = judge(replace(evidence_of(), trivial=None, stages=()))
    unmade = [check.name for check in choice.checks if check.passed is None]
    assert (choice.verdict, unmade) == ("uncertain", ["learned", "settled"])


def test_two_seeds_give_a_count_no_interval_beyond_the_highest_count():
    counts = np.array([[0, 2, 5], [0, 1, 2]], float)  # seeds, weights
    totals = np.stack([counts, -0.3 * counts], axis=-1)[:, :, None].repeat(4, axis=2)
    sweep = Sweep(PAIR, GRID[:3], totals, totals.mean(axis=2), design=Design(deterministic=True))
    assert sweep.point(2).ci95["a"] == (0, 5)
    assert sweep.point(2).ci95["b"][0] < -5  # an amount has no such limit
    bounded = decide(Evidence(sweep, sweep), make_criteria(PAIR, require="a<=6", maximize="a"))
    assert bounded.weights == tuple(GRID[1])  # at the last, a third seed might count 7


def test_more_episodes_are_not_advised_where_none_differ():
    means = np.array([[[0, 0], [2.5, -1], [5, -2]], [[0, 0], [1.5, -1], [3, -2]]])
    totals = means[:, :, None].repeat(4, axis=2)
    sweep = Sweep(PAIR, GRID[:3], totals, totals.mean(axis=2), design=Design(deterministic=True))
    choice = decide(Evidence(sweep, sweep), make_criteria(PAIR, require="a>=3", maximize="b"))
    assert (choice.verdict, choice.advice) == ("uncertain", "Raise --seeds.")
