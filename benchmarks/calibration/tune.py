"""The suite's tasks for `tune`: noisy trainers whose outcomes without noise are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from benchmarks.calibration.scoring import REGRET, Audit
from benchmarks.tune.trainers import DECADES, NOISE, Regulator, Trainer, Walker
from mogp import Tuner
from mogp.core.arrays import Floats

_FIRST_INSTANCE = 2000
# The factor by which weights must clear a bound if three seeds are to show it, with 95% confidence,
# in 95% of runs. Their goal is judged against the best that does.
_ROOM = np.exp((stats.t.ppf(0.95, 2) + stats.norm.ppf(0.95)) * NOISE / np.sqrt(3))


class _Deaf(Trainer):
    """It ignores its weights, and meets its bound with room to spare."""

    terms = outcomes = ("gain", "care")
    signs, bounds = np.ones(2), np.array([0.5])

    def __init__(self, instance: int) -> None:
        self.instance = instance

    def exact(self, weights: Floats) -> Floats:
        return np.ones(2)


def _just_out_of_reach(instance: int) -> Trainer:
    """The bound is 2% better than any weights give."""
    trainer = Regulator(2, instance)
    trainer.bounds = 0.98 * trainer.exact(np.array([1, 10.0**DECADES]))[1:]
    return trainer


class Case(NamedTuple):
    kind: str
    trainer: Callable[[int], Trainer]
    constrained: bool = True


CASES = {
    "tune, noise, knee": Case("null", _Deaf, constrained=False),
    "tune, noise, maximize": Case("null", _Deaf),
    "tune, near bound": Case("near bound", _just_out_of_reach),
    "tune, regulator": Case("well trained", lambda instance: Regulator(2, instance)),
    "tune, walker": Case("cliffs", Walker),
}


def audit(name: str, seed: int) -> Audit:
    """One search with the default trials and confidence, against what its weights truly give."""
    case = CASES[name]
    trainer = case.trainer(_FIRST_INSTANCE + seed)
    require, goal = (trainer.require, trainer.outcomes[0]) if case.constrained else (None, None)
    tuner = Tuner(dict.fromkeys(trainer.terms, 1.0), require=require, maximize=goal, seed=seed)
    while trials := tuner.ask():
        tuner.tell(trials[0], trainer.train(trials[0].weights, trials[0].seed))
    result = tuner.result()
    covered = [
        point.ci95[outcome][0] <= mean <= point.ci95[outcome][1]
        for point in result.curve
        for outcome, mean in zip(
            trainer.outcomes, trainer.exact(np.array(point.weights)), strict=True
        )
    ]
    choice = result.choice
    wrong = case.kind == "null" or choice.weights is None or _misses(trainer, choice.weights)
    failed = [check.name for check in choice.checks if not check.passed]
    return Audit(choice.verdict, wrong, float(np.mean(covered)), failed)


def _misses(trainer: Trainer, weights: tuple[float, ...]) -> bool:
    """A bound, or the best goal by a share of how far the weights can move that goal."""
    goal, *bounded = trainer.exact(np.array(weights))
    if (trainer.signs[1:] * (bounded - trainer.bounds) < 0).any():
        return True
    ends = [np.r_[1, np.full(len(weights) - 1, 10.0**end)] for end in (-DECADES, DECADES)]
    boldest, meekest = map(trainer.exact, ends)
    bounds = trainer.bounds * _ROOM ** np.sign(trainer.signs[1:] * trainer.bounds)
    if (trainer.signs[1:] * (meekest[1:] - bounds) < 0).any():  # no weights leave that room
        return False
    return bool(trainer.best_within(bounds) - goal > REGRET * abs(boldest[0] - meekest[0]))
