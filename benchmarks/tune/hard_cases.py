"""Synthetic trainers with the faults of real ones, whose mean outcomes over seeds are known."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, poch
from scipy.stats import qmc

from mogp.core.arrays import Floats

DECADES = 3


class HardCase(ABC):
    """Maximise the first outcome, with a ceiling on some others. The first weight stays at 1."""

    start: ClassVar[dict[str, float]] = {"speed": 1, "effort": 0.1}
    outcomes: ClassVar[tuple[str, ...]] = ("speed", "energy")
    ceilings: ClassVar[dict[str, float]] = {"energy": 4}

    def __init__(self, instance: int) -> None:
        self.instance = instance
        # How far, in decades, this instance's units put the answer from that of the others.
        self._shift = np.random.default_rng([7, instance]).uniform(-0.5, 0.5, len(self.start) - 1)

    @abstractmethod
    def mean(self, weights: Floats) -> Floats:
        """The mean outcomes (outcomes, ...) at the weights (terms - 1, ...) after the first."""

    def sample(self, mean: Floats, rng: np.random.Generator) -> list[Any]:
        """The outcomes of one training."""
        return list(mean * rng.normal(1, 0.03, len(mean)))

    def train(self, weights: Mapping[str, float], seed: int) -> dict[str, Any]:
        rng = np.random.default_rng([self.instance, seed])
        mean = np.array(list(self.truth(weights).values()))
        return dict(zip(self.outcomes, self.sample(mean, rng), strict=True))

    def truth(self, weights: Mapping[str, float]) -> dict[str, float]:
        _, *others = (weights[term] for term in self.start)
        return dict(zip(self.outcomes, self.mean(others * 10**self._shift).tolist(), strict=True))

    @property
    def require(self) -> list[str]:
        return [f"{name}<={ceiling}" for name, ceiling in self.ceilings.items()]

    @cached_property
    def best(self) -> float:
        """The highest mean of the first outcome within the ceilings, over a fine grid."""
        exponents = DECADES * (2 * qmc.Sobol(len(self._shift), seed=0).random(2**14) - 1)
        means = self.mean((list(self.start.values())[1:] * 10 ** (exponents + self._shift)).T)
        rows = [self.outcomes.index(name) for name in self.ceilings]
        return float(means[0, (list(self.ceilings.values()) >= means[rows].T).all(axis=1)].max())


class Runner(HardCase):
    """Smooth, with 3% noise."""

    def mean(self, weights: Floats) -> Floats:
        speed = np.minimum(0.5 / weights[0], 10)
        return np.array([speed, speed**2])


class TwoGaits(Runner):
    """One seed in four finds a gait that uses five times the energy at the same speed."""

    def mean(self, weights: Floats) -> Floats:
        speed, energy = super().mean(weights)
        return np.array([speed, 2 * energy])

    def sample(self, mean: Floats, rng: np.random.Generator) -> list[Any]:
        speed, energy = super().sample(mean, rng)
        return [speed, energy / 2 * (5 if rng.random() < 0.25 else 1)]


class RareEvents(HardCase):
    """Crashes grow quickly with speed. Each training reports them for 200 test episodes."""

    start: ClassVar = {"speed": 1, "crash": 1}
    outcomes, ceilings = ("speed", "crash"), {"crash": 0.05}

    def mean(self, weights: Floats) -> Floats:
        crash = 0.5 / (1 + 2 * weights[0])
        return np.array([2 * crash**0.15, crash])

    def sample(self, mean: Floats, rng: np.random.Generator) -> list[Any]:
        return [mean[0] * rng.normal(1, 0.02), (rng.random(200) < mean[1]).astype(float).tolist()]


class Cliff(Runner):
    """It stands still once the weight of effort is 1.6 times what the ceiling needs."""

    def mean(self, weights: Floats) -> Floats:
        return np.where(weights[0] > 0.4, 0.01, super().mean(weights))


class TwoPeaks(HardCase):
    """A peak lies near the start, and one that is 60% higher lies two decades away."""

    def mean(self, weights: Floats) -> Floats:
        away = np.log10(weights[0] / 0.1) * (1 if self.instance % 2 else -1)
        speed = 0.5 + np.exp(-2 * away**2) + 1.9 * np.exp(-2 * (away - 2) ** 2)
        return np.array([speed, 1 + 0.2 * speed])


class NoisyCart(HardCase):
    """Shaped like short PPO trainings of a cart that carries a pole.

    Seeds differ by 14% in effort, and progress goes with it. Two penalties overlap, and the cart
    drops its pole at once if crashing is too cheap beside them.
    """

    start: ClassVar = {"progress": 1, "effort": 0.1, "jerk": 0.1, "crash": 1}
    outcomes = ("progress", "effort", "jerk", "crash")
    ceilings: ClassVar = {"effort": 0.08, "crash": 0.05}

    def mean(self, weights: Floats) -> Floats:
        on_effort, on_jerk, on_crash = weights
        penalty = on_effort / 3 + 0.8 * np.tanh(on_jerk / 1.2) + on_jerk / 30 + on_crash / 60
        effort = 0.12 / (1 + penalty)
        crash = expit(12 * np.log((0.15 + on_effort / 10) / on_crash))
        progress = 2.45 * (effort / 0.08) ** 0.55 * (1 - 0.93 * crash)
        jerk = 0.02 / (1 + 2 * on_effort + 4 * on_jerk)
        return np.array([progress, effort * (1 - 0.65 * crash), jerk, crash])

    def sample(self, mean: Floats, rng: np.random.Generator) -> list[Any]:
        vigour = 0.14 * rng.normal()
        logs = np.array([0.5, 1, 1.5]) * vigour + [0.02, 0, 0.15] * rng.normal(size=3)
        deviations = np.hypot(0.14 * np.array([0.5, 1, 1.5]), [0.02, 0, 0.15])
        crashes = (rng.random(100) < mean[3]).astype(float).tolist()
        return [*(mean[:3] * np.exp(logs - deviations**2 / 2)), crashes]


class ErraticCart(NoisyCart):
    """Roughly fitted to development runs of the courier, in which seeds differed more.

    They differ by a quarter in effort at the bound. Under heavier penalties, many hardly move.
    """

    def mean(self, weights: Floats) -> Floats:
        on_effort, on_jerk, on_crash = weights
        penalty = 0.42 * np.sqrt(on_effort) + on_effort / 40 + on_jerk / 12 + on_crash / 10
        effort = 0.122 / (0.83 + penalty)
        crash = expit(10 * np.log((0.2 + 0.15 * np.tanh(on_effort)) / on_crash))
        progress = 2.47 * (effort / 0.08) ** 0.47 * self._vigour(effort)[1] * (1 - 0.93 * crash)
        return np.array([progress, effort, 0.02 / (1 + 2 * on_effort + 2 * on_jerk), crash])

    def sample(self, mean: Floats, rng: np.random.Generator) -> list[Any]:
        shape, mean_root = self._vigour(mean[1])
        vigour = rng.gamma(shape, 1 / shape)
        factors = [np.sqrt(vigour) / mean_root * rng.normal(1, 0.03), vigour, vigour]
        return [*(mean[:3] * factors), (rng.random(100) < mean[3]).astype(float).tolist()]

    @staticmethod
    def _vigour(effort: Floats) -> tuple[Floats, Floats]:
        """A seed's factor on effort is gamma with mean 1: its shape, and the mean of its root."""
        shape = np.clip((0.03 / effort) ** 1.6, 0.1, 0.9) ** -2
        return shape, poch(shape, 0.5) / np.sqrt(shape)
