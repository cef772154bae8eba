import os
import random as stdlib_random
from dataclasses import replace

import numpy as np
import pytest

from mogp.commands.balance.refinement import finer_grid
from mogp.core.conventions import Conventions
from mogp.core.errors import InputError
from mogp.core.task import Objectives
from mogp.core.weights import simplex_lattice
from mogp.decision.choice import decide
from mogp.decision.criteria import make_criteria
from mogp.decision.evidence import Evidence
from mogp.decision.results import Criteria
from mogp.decision.rewards import rewards
from mogp.decision.rules import make_rule

DIALOGUE = Objectives(names=("success", "turns"), scales=(40, -2))
PER_TURN = Conventions(step_cost="turns")
RISING = [0, 0.1, 0.5, 0.85, 0.95, 0.95, 0.95, 0.95, 0.95]
TURNS = [1, 2, 4, 6, 7, 7.5, 8, 9, 12]


def choose(sweep, fresh=None, **options):
    criteria = make_criteria(sweep.objectives, **options)
    return decide(Evidence(sweep, fresh), criteria)


def test_plateau_is_one_step_inside_the_edge(dialogue_sweep):
    choice = choose(dialogue_sweep(RISING, TURNS))
    assert (choice.rule, choice.status, choice.advice) == ("plateau", "chosen", None)
    assert (choice.edge, choice.weights) == ((0.5, 0.5), (0.6, 0.4))
    assert choice.rewards == {"success": 30, "turns": -1}
    assert choice.break_even == pytest.approx(6 / (20 * 0.95 + 6))
    assert [(win.weights, win.share) for win in choice.wins] == [((0.6, 0.4), 1)]


@pytest.mark.parametrize(("second", "edge"), [(0.93, 0.2), (0.92, 0.3)])
def test_two_points_below_the_best_is_on_the_plateau(dialogue_sweep, second, edge):
    assert choose(dialogue_sweep([0, second, 0.95, 0.95])).edge[0] == edge


def test_few_dialogues_widen_the_tolerance(dialogue_sweep):
    assert choose(dialogue_sweep([0, 0.85, 0.95, 0.95], seeds=1, episodes=20)).edge[0] == 0.2


def test_seeds_that_fail_do_not_put_a_weight_on_the_plateau(dialogue_sweep):
    sweep = dialogue_sweep([0, 0.95, 0.95, 0.95])
    sweep.totals[:2, 1, :, 0] = 0
    choice = choose(sweep)
    assert choice.edge[0] == 0.3
    # The three good seeds alone are drawn in 0.6 ** 5 of the resamples.
    assert {win.weights[0]: win.share for win in choice.wins}[0.3] == pytest.approx(0.078, abs=0.03)


def test_plateau_finds_success_in_either_column(dialogue_sweep):
    sweep = dialogue_sweep(RISING)
    objectives = Objectives(names=("turns", "success"), scales=(-2, 40))
    swapped = replace(sweep, objectives=objectives, totals=sweep.totals[:, ::-1, :, ::-1])
    assert choose(swapped).weights == (0.4, 0.6)


def test_plateau_on_noisy_curves(dialogue_sweep):
    random, criteria = np.random.default_rng(0), make_criteria(DIALOGUE)
    sweeps = [dialogue_sweep(RISING, random=random, seed_spread=0.02) for _ in range(60)]
    rows = [make_rule(Evidence(sweep), criteria).pick.row for sweep in sweeps]
    assert rows.count(5) >= 54
    assert min(rows) == 5


@pytest.mark.parametrize(
    ("success", "status", "weight", "words"),
    [
        ([0.9] * 9, "flat", 0.2, "is flat"),
        ([0] * 9, "flat", 0.2, "never succeeds"),
        (np.linspace(0, 0.8, 9), "no_plateau", 0.9, "never levels off"),
        ([0.5], "flat", 0.1, "Only one weight"),
    ],
)
def test_curves_without_a_plateau_say_so(dialogue_sweep, success, status, weight, words):
    choice = choose(dialogue_sweep(success))
    assert (choice.status, choice.weights[0]) == (status, weight)
    assert words in choice.message
    assert "--weights" in choice.advice


def test_a_flat_curve_without_hang_up_points_to_it(dialogue_sweep):
    choice = choose(dialogue_sweep([0.9] * 9, hang_up=False), min_weight=0.5)
    assert (choice.weights, choice.break_even) == ((0.5, 0.5), None)
    assert "--no-hang-up" in choice.advice


def test_a_minimum_weight_only_raises_the_choice(dialogue_sweep):
    sweep = dialogue_sweep(RISING)
    assert [choose(sweep, min_weight=low).weights[0] for low in (0.3, 0.75)] == [0.6, 0.8]
    with pytest.raises(InputError, match="above the highest"):
        choose(sweep, min_weight=0.95)


@pytest.mark.parametrize(("fresh_success", "holds"), [(0.92, True), (0.91, False)])
def test_fresh_dialogues_can_refute_a_plateau(dialogue_sweep, fresh_success, holds):
    fresh = dialogue_sweep([*RISING[:5], fresh_success, *RISING[6:]])
    choice = choose(dialogue_sweep(RISING), fresh)
    confirmation = choice.confirmation
    assert (choice.advice is None) == holds
    assert (confirmation.holds, confirmation.episodes) == (holds, 1500)
    assert confirmation.point.mean["success"] == pytest.approx(fresh_success)


@pytest.mark.parametrize("options", [{"rule": "knee"}, {"require": "success>=0.9"}])
def test_fresh_dialogues_can_refute_other_rules(dialogue_sweep, options):
    sweep, worse = dialogue_sweep(RISING, TURNS), dialogue_sweep(np.array(RISING) * 0.8, TURNS)
    assert choose(sweep, sweep, **options).confirmation.holds
    assert not choose(sweep, worse, **options).confirmation.holds


@pytest.mark.parametrize("stretch", [1, 1000])
def test_the_knee_of_a_circle_is_its_diagonal_at_any_scale(exact_sweep, stretch):
    grid = simplex_lattice(2, 10)
    circle = grid / np.linalg.norm(grid, axis=1, keepdims=True)
    choice = choose(exact_sweep(grid, circle * [1, stretch]))
    assert (choice.rule, choice.status, choice.weights) == ("knee", "chosen", (0.5, 0.5))


@pytest.mark.parametrize(("objectives", "steps"), [(3, 6), (6, 6)])
def test_the_knee_of_a_sphere(exact_sweep, objectives, steps):
    grid = simplex_lattice(objectives, steps)
    sweep = exact_sweep(grid, grid / np.linalg.norm(grid, axis=1, keepdims=True))
    row = make_rule(Evidence(sweep), make_criteria(sweep.objectives)).pick.row
    assert grid[row] == pytest.approx(1 / objectives)


def test_a_point_that_is_best_in_two_objectives_is_no_knee(exact_sweep):
    hang_up, brisk, thorough = [0, 1, 0], [0.9, 7, 0.7], [0.95, 9, 1]
    sweep = exact_sweep(simplex_lattice(3, 1), np.array([hang_up, brisk, thorough]) * [40, -2, -2])
    assert choose(sweep).weights == (0, 1, 0)


def test_the_knee_takes_the_middle_of_equal_weights(exact_sweep):
    returns = [[0, 9]] + [[8, 8]] * 3 + [[9, 0]] * 2
    assert choose(exact_sweep(simplex_lattice(2, 5), returns)).weights == (0.4, 0.6)


def test_a_knee_at_a_cliff_gives_way_to_a_point_as_good_with_a_margin(exact_sweep):
    # Heights are 1.6 at a weight of 0.3, then 1.58 and 1.57; just below 0.3, only 1.
    front = [(0, 1), (0, 1), (0.7, 0.9), (0.72, 0.86), (0.75, 0.82), *[(1, 0)] * 4]
    sweep = exact_sweep(simplex_lattice(2, 10)[1:-1], front)
    ladder = sweep.merged(exact_sweep([(0.28, 0.72)], [(0, 1)]))
    choice = decide(Evidence(sweep, sweep, ladder), make_criteria(sweep.objectives))
    assert (choice.range.low[0], choice.weights[0], choice.range.high[0]) == (0.3, 0.4, 0.5)
    assert "about as good as those at which the front bends most" in choice.message
    assert choose(sweep).weights[0] == 0.3  # with no ladder, the edge is unknown


def test_the_knee_on_noisy_curves(dialogue_sweep):
    random, criteria = np.random.default_rng(3), make_criteria(DIALOGUE, rule="knee")
    bent = ([0, 0.4, 0.8, 0.85, 0.9, 0.95], [1, 2, 3, 6, 9, 12])
    for (success, turns), status in ((bent, "chosen"), (([0.8] * 9, [7] * 9), "flat")):
        for _ in range(20):
            sweep = dialogue_sweep(success, turns, random=random)
            verdict = make_rule(Evidence(sweep), criteria).pick
            assert verdict.status == status
            assert status == "flat" or verdict.row == 2


def test_seeds_that_differ_do_not_hide_a_knee(exact_sweep):
    sweep = exact_sweep(simplex_lattice(2, 2), [[0, 9], [8, 8], [9, 0]])
    both = replace(sweep, totals=np.concatenate([sweep.totals, sweep.totals / 10]))
    assert choose(both).status == "chosen"


def test_refinement_halves_the_steps_around_the_edge(dialogue_sweep, exact_sweep):
    criteria = make_criteria(DIALOGUE)
    assert finer_grid(make_rule(Evidence(dialogue_sweep(RISING)), criteria)).tolist() == [
        [0.45, 0.55],
        [0.55, 0.45],
    ]
    assert len(finer_grid(make_rule(Evidence(dialogue_sweep([0.9] * 9)), criteria))) == 0
    grid = simplex_lattice(3, 6)
    sphere = exact_sweep(grid, grid / np.linalg.norm(grid, axis=1, keepdims=True))
    finer = finer_grid(make_rule(Evidence(sphere), make_criteria(sphere.objectives)))
    assert np.sort(finer * 12) == pytest.approx(np.tile([3, 4, 5], (6, 1)))


def test_fronts_without_a_knee_say_so(exact_sweep, dialogue_sweep):
    linear = choose(dialogue_sweep([0, 0.45, 0.9, 0.91], [1, 4.5, 8, 8.3]), rule="knee")
    assert (linear.status, linear.weights) == ("no_knee", (0.3, 0.7))
    grid = simplex_lattice(2, 4)
    straight = choose(exact_sweep(grid, grid))
    assert (straight.status, straight.weights) == ("no_knee", (0.5, 0.5))
    agreeing = choose(exact_sweep(grid, [[0, 0], [1, 1], [2, 2], [3, 3], [1, 1]]))
    assert (agreeing.status, agreeing.weights) == ("flat", (0.75, 0.25))


@pytest.mark.parametrize(
    ("options", "weight"),
    [
        ({"require": "success>=0.9", "minimize": "turns"}, 0.5),
        ({"require": " Success ≥ 85 % "}, 0.4),
        ({"require": "success>0.85"}, 0.5),
        ({"require": "turns<=6", "maximize": "SUCCESS"}, 0.4),
        ({"require": ["success>=0.1", "turns>=4,turns<9"], "minimize": "turns"}, 0.3),
        ({"maximize": "success"}, 0.5),
        ({"rule": "plateau", "require": "turns>=8"}, 0.7),
    ],
)
def test_constraints(dialogue_sweep, options, weight):
    assert choose(dialogue_sweep(RISING, TURNS), confidence=0.5, **options).weights[0] == weight


def test_an_unmet_constraint_recommends_nothing(dialogue_sweep):
    sweep = dialogue_sweep(RISING)
    choice = choose(sweep, sweep, require="success>=0.99")
    assert (choice.status, choice.weights, choice.rewards) == ("unmet", None, None)
    assert "The best success is 95.0%" in choice.message
    assert "90%" in choose(sweep, require="success>=90").advice


def test_doubtful_requests_get_advice(dialogue_sweep):
    sweep = dialogue_sweep(RISING, TURNS)
    assert "To be sure" in choose(sweep, require="success>=0.95").advice
    assert "below the break-even" in choose(dialogue_sweep([0, 0.5, 0.5], [1, 9, 9])).advice
    assert "--maximize" in choose(sweep, minimize="success").advice


def test_rewards_are_those_of_the_papers_table():
    def success_reward(weight):
        return rewards(DIALOGUE, np.array([weight, 1 - weight]), PER_TURN)["success"]

    assert [round(success_reward(w), 1) for w in (0.4, 0.5, 0.6, 0.7)] == [13.3, 20, 30, 46.7]
    assert rewards(DIALOGUE, np.array([1.0, 0.0]), PER_TURN) is None
    assert rewards(DIALOGUE, np.array([0.5, 0.5]), Conventions()) == {"success": 20, "turns": -1}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rule": "elbow"}, "no rule"),
        ({"rule": "constraints"}, "needs --require"),
        ({"rule": "knee", "minimize": "turns"}, "constraints rule"),
        ({"minimize": "turns", "maximize": "success"}, "not both"),
        ({"minimize": "cost"}, "no objective 'cost'"),
        ({"min_weight": float("nan")}, "from 0 to 1"),
        *[({"require": text}, "cannot read") for text in ("success", "", "turns<nan", "turns=3")],
        ({"require": "success>=0,9"}, "decimal point"),
    ],
)
def test_bad_criteria_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        make_criteria(DIALOGUE, **options)


def test_plateau_is_refused_where_it_has_no_meaning():
    with pytest.raises(InputError, match="needs two objectives"):
        make_criteria(Objectives(names=("a", "b"), scales=(1, 1)), rule="plateau")


def test_mutated_requirements_are_read_or_refused():
    random, read = stdlib_random.Random(0), 0
    for _ in range(int(os.environ.get("MOGP_FUZZ", 3000))):
        text = list("success>=0.9,turns<8e0")
        for _ in range(random.randint(1, 3)):
            at = random.randrange(len(text))
            text[at : at + random.randint(0, 2)] = random.choice("<>=%,.-+e_9 \n\0≥é٣")
        try:
            criteria = make_criteria(DIALOGUE, require="".join(text))
        except InputError:
            continue
        read += 1
        again = make_criteria(DIALOGUE, require=[str(bound) for bound in criteria.require])
        assert again == criteria
    assert read > 50


def test_a_gap_that_only_noise_excuses_is_not_called_flat(dialogue_sweep):
    sweep = dialogue_sweep([0.7, 0.9, 0.9], seeds=1, episodes=10)
    choice = decide(Evidence(sweep), Criteria(rule="plateau"))
    assert (choice.status, choice.advice) == ("flat", "Raise --eval-episodes or --seeds.")
    assert "too noisy" in choice.message


def test_a_knee_among_three_neither_gives_up_nor_makes_turns_free(exact_sweep):
    grid = [(0.1, 0, 0.9), (0.1, 0.2, 0.7), (0.1, 0.8, 0.1), (0.4, 0.2, 0.4), (0.8, 0.1, 0.1)]
    means = np.array([(0.99, 7, 0), (0.9, 4, 0), (0, 1, 0), (0.98, 7, 0.1), (0.99, 9, 1)])
    objectives = Objectives(names=("success", "turns", "repeats"), scales=(40, -2, -2))
    sweep = replace(
        exact_sweep(grid, means * objectives.scales), objectives=objectives, declared=PER_TURN
    )
    assert decide(Evidence(sweep), Criteria(rule="knee")).weights == (0.4, 0.2, 0.4)
