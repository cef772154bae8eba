"""The suite's tasks for `tune`: noisy trainers whose outcomes without noise are known."""

import tempfile
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from benchmarks.calibration.scoring import REGRET, Audit
from benchmarks.tune import hard_cases as hard
from benchmarks.tune.trainers import DECADES, NOISE, Regulator, Trainer, Walker
from mogp import InputError, Tuner, tune
from mogp.core.arrays import Floats

_FIRST_INSTANCE = 2000
_ENOUGH = 0.8  # of the best goal that the exact bounds allow, which leaves room for margins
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


class _Sound(Regulator):
    """No seed fails."""

    def spoil(self, outcomes: Floats, rng: np.random.Generator) -> Floats:
        return outcomes


class _Outage(hard.Runner):
    """From some call on, it fails until it is mended."""

    calls, is_down = 0, True

    def train(self, weights: Mapping[str, float], seed: int) -> dict[str, Any]:
        self.calls += 1
        if self.is_down and self.calls > 1 + self.instance % 14:
            raise MemoryError
        return super().train(weights, seed)


class Case(NamedTuple):
    kind: str
    trainer: Callable[[int], Trainer | hard.HardCase]
    constrained: bool = True


CASES = {
    "tune, noise, knee": Case("null", _Deaf, constrained=False),
    "tune, noise, maximize": Case("null", _Deaf),
    "tune, near bound": Case("near bound", _just_out_of_reach),
    "tune, regulator": Case("failed seeds", lambda instance: Regulator(2, instance)),
    "tune, walker": Case("failed seeds", Walker),
    "tune, two gaits": Case("failed seeds", hard.TwoGaits),
    "tune, erratic cart": Case("failed seeds", hard.ErraticCart),
    "tune, sound regulator": Case("well trained", lambda instance: _Sound(2, instance)),
    "tune, rare events": Case("well trained", hard.RareEvents),
    "tune, cliff": Case("well trained", hard.Cliff),
    "tune, two peaks": Case("well trained", hard.TwoPeaks),
    "tune, outage": Case("well trained", _Outage),
    "tune, noisy cart": Case("well trained", hard.NoisyCart),
}


def audit(name: str, seed: int) -> Audit:
    """One search with the default trials and confidence, against what its weights truly give."""
    case = CASES[name]
    trainer = case.trainer(_FIRST_INSTANCE + seed)
    if isinstance(trainer, hard.HardCase):
        return _audit_hard_case(trainer, seed)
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


def _audit_hard_case(case: hard.HardCase, seed: int) -> Audit:
    """The truth is the mean over all seeds, and coverage is that of the answer's own intervals."""
    goal = case.outcomes[0]
    asked = {"start": case.start, "require": case.require, "maximize": goal, "seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        asked |= {"progress": False, "out": folder if isinstance(case, _Outage) else None}
        try:
            choice = tune(case.train, **asked).choice
        except InputError:
            case.is_down = False
            choice = tune(case.train, **asked).choice
    failed = [check.name for check in choice.checks if not check.passed]
    if choice.rewards is None:
        return Audit(choice.verdict, True, 0.0, failed)
    truth = case.truth(choice.rewards)
    breaks = any(truth[name] > ceiling for name, ceiling in case.ceilings.items())
    ends = choice.point.ci95
    covered = np.mean([ends[name][0] - 1e-6 <= x <= ends[name][1] for name, x in truth.items()])
    return Audit(choice.verdict, breaks or truth[goal] < _ENOUGH * case.best, covered, failed)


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
