"""MO-Gymnasium's tasks, against their published fronts and against dynamic programming."""

import copy

import numpy as np
import pytest

from benchmarks.environments.scoring import PROBLEMS, exact_returns, make_task, score
from mogp.core.weights import simplex_lattice
from mogp.learners.loop import evaluate, train
from mogp.learners.replay.learner import ReplayLearner, ReplaySettings

pytest.importorskip("mo_gymnasium")
GATHERING = "resource-gathering-v0"


def trained(name):
    task, problem = make_task(name), PROBLEMS[name]
    learner = ReplayLearner(task.spec, ReplaySettings(gamma=problem.gamma))
    train(task, learner, seed=100, steps=problem.steps)
    return learner


@pytest.mark.parametrize(
    ("name", "least", "optimum"),
    [
        ("deep-sea-treasure-v0", 5.55, 5.562961),
        ("fruit-tree-v0", 5.84, 5.848318),
        (GATHERING, 0.19, 0.196572),
    ],
)
def test_expected_utility_is_near_the_optimum(name, least, optimum):
    scores = score(name, trained(name).act, seed=0)
    assert scores["optimum"] == pytest.approx(optimum, abs=1e-6)
    assert least <= scores["eu"] <= optimum + 1e-5


def test_exact_returns_agree_with_sampled_ones():
    task, learner, grid = make_task(GATHERING), trained(GATHERING), np.array([[0.0, 1.0, 0.0]])
    exact = exact_returns(task, learner.act, grid, 0.9)[0]
    sampled = evaluate(task, learner.act, grid, seed=0, episodes=1000, gamma=0.9).discounted[0]
    assert exact[0] < -0.1  # the route passes an enemy
    assert sampled.mean(axis=0) == pytest.approx(exact, abs=0.03)


class Fate:
    def __init__(self, draw):
        self.random = lambda: draw


def gathering_moves(env):
    """(state, action, chance, reward, next state or None) for all that can happen."""
    start = tuple(env.reset(seed=0)[0])
    reached, moves = [(start, env)], []
    for state, before in reached:
        for action, (chance, draw) in ((a, f) for a in range(4) for f in ((0.1, 0), (0.9, 1))):
            after = object.__new__(type(before))
            vars(after).update(copy.copy(vars(before)), _np_random=Fate(draw))
            seen, reward, ended, _, _ = after.step(action)
            moves.append((state, action, chance, reward, None if ended else tuple(seen)))
            if not ended and tuple(seen) not in dict(reached):
                reached.append((tuple(seen), after))
    return start, moves


@pytest.mark.parametrize(("gamma", "too_low"), [(0.9, 0), (0.99, 45)])
def test_the_published_front_is_complete_at_the_benchmarks_gamma_only(gamma, too_low):
    task, grid = make_task(GATHERING), simplex_lattice(3, 10)
    start, moves = gathering_moves(task.make_env().unwrapped)
    values = {}
    for _ in range(25):  # longer than any useful route
        table = {state: np.zeros((4, len(grid))) for state, *_ in moves}
        for state, action, chance, reward, after in moves:
            table[state][action] += chance * (grid @ reward + gamma * values.get(after, 0))
        values = {state: actions.max(axis=0) for state, actions in table.items()}
    gaps = values[start] - (grid @ task.known_front(gamma).T).max(axis=1)
    assert gaps.min() > -1e-6
    assert (gaps > 1e-6).sum() == too_low
