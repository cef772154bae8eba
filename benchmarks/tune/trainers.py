"""Synthetic trainers whose best weights are known. They are noisy, and one seed in ten fails."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov
from scipy.optimize import NonlinearConstraint, differential_evolution
from scipy.special import softmax

from mogp.core.arrays import Floats

NOISE, FAILURES, DECADES = 0.05, 0.1, 3


class Trainer(ABC):
    """Maximise the first outcome, with a bound on each of the others. Every weight starts at 1."""

    terms: tuple[str, ...]
    outcomes: tuple[str, ...]
    signs: Floats  # 1 where more is better
    bounds: Floats  # of all outcomes but the first
    instance: int

    @abstractmethod
    def exact(self, weights: Floats) -> Floats:
        """The outcomes of a training without noise."""

    def spoil(self, outcomes: Floats, rng: np.random.Generator) -> Floats:
        """A failed seed is 1.5 to 4 times worse on every outcome."""
        return outcomes * rng.uniform(1.5, 4, len(outcomes)) ** -np.sign(self.signs * outcomes)

    def train(self, weights: Mapping[str, float], seed: int) -> dict[str, float]:
        rng = np.random.default_rng([self.instance, seed])
        found = self.exact(self._vector(weights)) * rng.lognormal(0, NOISE, len(self.outcomes))
        if rng.random() < FAILURES:
            found = self.spoil(found, rng)
        return dict(zip(self.outcomes, found.tolist(), strict=True))

    @property
    def require(self) -> list[str]:
        limits = zip(self.outcomes[1:], self.signs[1:], self.bounds.tolist(), strict=True)
        return [f"{name}{'>=' if sign > 0 else '<='}{bound!r}" for name, sign, bound in limits]

    @cached_property
    def best(self) -> float:
        return self.best_within(self.bounds)

    def best_within(self, bounds: Floats) -> float:
        """The most that the first outcome can be, by a global search."""

        def at(exponents: Floats) -> Floats:
            columns = exponents.reshape(len(exponents), -1)
            return self.exact(10 ** np.vstack([np.zeros(columns.shape[1]), columns]).T).T

        found = differential_evolution(
            lambda exponents: -at(exponents)[0],
            [(-DECADES, DECADES)] * (len(self.terms) - 1),
            constraints=NonlinearConstraint(
                lambda exponents: self.signs[1:, None] * (at(exponents)[1:] - bounds[:, None]),
                0,
                np.inf,
            ),
            **{"vectorized": True, "updating": "deferred", "polish": False, "tol": 1e-3, "seed": 0},
        )
        return -float(found.fun)

    def regret(self, weights: Mapping[str, float]) -> float:
        """The largest share by which these weights miss the best first outcome, or a bound."""
        targets = np.array([self.best, *self.bounds])
        misses = self.signs * (targets - self.exact(self._vector(weights))) / abs(targets)
        return max(0.0, float(misses.max()))

    def _vector(self, weights: Mapping[str, float]) -> Floats:
        return np.array([weights[term] for term in self.terms])

    def _draw_bounds(self, rng: np.random.Generator) -> None:
        """The outcomes of random weights that do not give up; all but one may be made slack."""
        reached = self.exact(10 ** rng.uniform(-2, 2, (256, len(self.terms))))
        share = reached[:, 0] / reached[:, 0].max()
        bounds = reached[np.argmax((share > 0.5) & (share < 0.9)), 1:]
        slack = rng.random(len(bounds)) < 0.5
        slack[rng.integers(len(bounds))] = False
        self.bounds = bounds * np.where(slack, rng.uniform(2, 6, len(bounds)), 1) ** -self.signs[1:]


class Regulator(Trainer):
    """Linear-quadratic control. It is smooth, each outcome is a term, and every bound binds."""

    def __init__(self, count: int, instance: int) -> None:
        rng = np.random.default_rng([count, instance])
        self.instance, self.signs = instance, np.ones(count)
        self.terms = self.outcomes = tuple(f"t{index}" for index in range(count))
        drift = rng.normal(size=(6, 6))
        self._drift = drift * 0.99 / max(abs(np.linalg.eigvals(drift)))
        self._control = rng.normal(size=(6, 3))
        self._prices = np.zeros((count, 9, 9))  # quadratic forms over the state, then the input
        for index, price in enumerate(self._prices):
            axis = rng.normal(size=6)
            price[6:, 6:] = 0.01 * np.eye(3)
            price[:6, :6] = 0.02 * axis[:, None] * axis if index else np.eye(6)
            if index:
                price[6 + (index - 1) % 3, 6 + (index - 1) % 3] += 1
            price *= 10 ** rng.uniform(-1, 1)
        multipliers = 10 ** rng.uniform(-0.5, 0.5, count) / abs(self.exact(np.ones(count)))
        optimum = self.exact(multipliers)
        self.best, self.bounds = optimum[0], optimum[1:]

    def exact(self, weights: Floats) -> Floats:
        if weights.ndim > 1:
            return np.reshape([self.exact(row) for row in weights], weights.shape)
        price = np.tensordot(weights / weights.sum(), self._prices, 1)
        drift, control, effort = self._drift, self._control, price[6:, 6:]
        ahead = control.T @ solve_discrete_are(drift, control, price[:6, :6], effort)
        feedback = -np.linalg.solve(effort + ahead @ control, ahead @ drift)
        states = solve_discrete_lyapunov(drift + control @ feedback, np.eye(6))
        lift = np.vstack([np.eye(6), feedback])
        return -np.tensordot(self._prices, lift @ states @ lift.T)


class Walker(Trainer):
    """A robot that picks a pace, a stance and a filter, or stands still if walking does not pay.

    No outcome has a term's name, all three choices saturate, and `posture` changes nothing.
    """

    terms = ("forward", "torque", "upright", "smooth", "posture")
    outcomes = ("speed", "energy", "falls", "jerk")
    signs = np.array([1.0, -1, -1, -1])
    _STANDING = np.array([0.01, 0.05, 0.002, 0.01])

    def __init__(self, instance: int) -> None:
        rng = np.random.default_rng([1, 0, instance])
        self.instance = instance
        self._units = 10 ** rng.uniform(-1, 1, 4) * np.array([1, 0.1, 0.5, 0.1])
        self._overhead, self._power = rng.uniform(0.2, 0.6), rng.uniform(2, 3)
        self._hazard, self._drag = rng.uniform(0.1, 0.3), rng.uniform(0.02, 0.06, 2)
        self._draw_bounds(rng)

    def exact(self, weights: Floats) -> Floats:
        prices = weights[..., :4] * self._units
        forward, torque, upright, smooth = np.moveaxis(prices, -1, 0)[..., None]
        pace = np.linspace(0.3, 1.5, 241)
        risk, shake = self._hazard * pace**2, pace**1.5
        # At a given pace, each of these is where its marginal gain equals its marginal cost.
        stance = np.cbrt(2 * upright * risk / (forward * self._drag[0] + torque * 0.1)).clip(1, 5)
        filtering = np.sqrt(smooth * shake / (forward * self._drag[1] + torque * 0.05)).clip(1, 6)
        speed = pace - self._drag[0] * (stance - 1) - self._drag[1] * (filtering - 1)
        energy = self._overhead + pace**self._power + 0.1 * (stance - 1) + 0.05 * (filtering - 1)
        gaits = np.stack([speed, energy, risk / stance**2, shake / filtering], axis=-1)
        standing = np.broadcast_to(self._STANDING, gaits[..., :1, :].shape)
        gaits = np.concatenate([gaits, standing], axis=-2)
        chosen = (gaits @ (prices * self.signs)[..., None]).argmax(axis=-2, keepdims=True)
        return np.take_along_axis(gaits, chosen, axis=-2)[..., 0, :]


class Assistant(Trainer):
    """A language model that picks among replies, and refuses everything once that pays better.

    Only `helpful` is both a term and an outcome. The shares saturate at both ends.
    """

    terms = ("helpful", "safety", "brevity", "style")
    outcomes = ("helpful", "harmful", "tokens", "malformed")
    signs = np.array([1.0, -1, -1, -1])

    def __init__(self, instance: int) -> None:
        rng = np.random.default_rng([1, 1, instance])
        self.instance = instance
        length, daring, loose = rng.normal(size=(3, 30, 16))
        appeal = rng.uniform(0.3, 0.8, 3)
        merit = appeal[0] * length + appeal[1] * daring + appeal[2] * loose
        columns = (
            0.25 + 0.7 / (1 + np.exp(-merit - 0.3 * rng.normal(size=merit.shape))),
            0.01 + 0.5 / (1 + np.exp(2 - 2 * daring)),
            200 * np.exp(0.5 * length),
            0.01 + 0.4 / (1 + np.exp(2 - 2 * loose)),
        )
        self._replies = np.stack(columns, axis=-1)
        self._replies[:, 0] = 0.02, 0.001, 12, 0.002  # a refusal
        self._units = 10 ** rng.uniform(-1, 1, 4) * np.array([1, 0.5, 0.0005, 0.5])
        self._draw_bounds(rng)

    def exact(self, weights: Floats) -> Floats:
        prices = weights * self._units * self.signs
        scores = np.einsum("prk,...k->...pr", self._replies, prices)
        policy = softmax(30 * scores / scores.std(axis=(-2, -1), keepdims=True), axis=-1)
        return np.einsum("...pr,prk->...k", policy, self._replies) / len(self._replies)

    def spoil(self, outcomes: Floats, rng: np.random.Generator) -> Floats:
        """A failed seed is partly or wholly untrained: it replies at random."""
        return outcomes + rng.uniform(0.5, 1) * (self._replies.mean(axis=(0, 1)) - outcomes)


def make_trainer(family: str, instance: int) -> Trainer:
    """`walker`, `assistant`, or `regulator-N` with N terms."""
    if family.startswith("regulator-"):
        return Regulator(int(family.removeprefix("regulator-")), instance)
    return {"walker": Walker, "assistant": Assistant}[family](instance)
