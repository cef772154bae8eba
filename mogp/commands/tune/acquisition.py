"""The acquisition function, which picks the next trial, and the choice of the final weights.

Both use one loss: the largest relative amount by which weights miss a bound, or fall short of
the best goal that the model believes the bounds allow.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import qmc

from mogp.commands.tune.surrogate import Surrogate
from mogp.core.arrays import Floats

# The trust region round a good trial, in decades: for each weight, and for the length of a step.
STEP, _RADIUS = 1.0, 1.5
_INSET = 0.6  # decades
PENALTY = 10  # for a missed bound, against the goal
_PULL = 0.01  # a ridge towards the start, where a weight that does not matter should stay
_NEARNESS = 0.15  # how much less a gain is worth, for each squared decade from the start
_CANDIDATES, _DRAWS = 64, 24
_WIDTHS = (1, 0.5, 0.25, 0.12, 0.06)  # of the rounds of a local search, in decades
_APART = 0.15  # decades between trials that run side by side
_REPEAT = 0.3  # decades within which a trial repeats another
_NUDGE = 1e-4  # the step of finite differences
_BLENDS, _TEMPERATURE = 1000, 0.05  # for `softmin_position`: its candidates, and its scale of loss


@dataclass(frozen=True)
class Problem:
    """Maximise the surrogate's goal between `low` and `high`, a margin inside each bound."""

    surrogate: Surrogate
    low: Floats
    high: Floats
    margins: Floats  # (bounds,); minus infinity drops a bound
    goal: Floats  # (measures,)

    def within(self, low: Floats, high: Floats) -> Self:
        """The same problem, in the part of its box that lies between these corners."""
        return replace(self, low=low.clip(self.low, self.high), high=high.clip(self.low, self.high))

    def gain(self, start: Floats, end: Floats) -> float:
        """The expected rise of the goal from one position to another, as about a share of it."""
        means = self.goal @ self.surrogate.response.predict(np.array([start, end]))[0]
        return float(means[1] - means[0]) / self.surrogate.goal_unit((start + end) / 2)

    def slack(self, positions: Floats, warped: Floats) -> Floats:
        """The slack of each bound, and then the safety from crashes: (bounds + 1, positions)."""
        inside = (self.surrogate.slack(warped) - self.margins[:, None]).clip(max=100)
        return np.vstack([inside, self.surrogate.safety(positions)])

    def is_met(self, position: Floats) -> bool:
        mean = self.surrogate.response.predict(position[None])[0]
        return bool(self.slack(position[None], mean).min() > -1e-3)


def optimum(problem: Problem, rng: np.random.Generator) -> Floats:
    """Solve the problem on the posterior means, by SLSQP with a penalty for missed bounds."""
    size = len(problem.low)

    def parts(positions: Floats) -> Floats:
        mean = problem.surrogate.response.predict(positions)[0]
        return np.vstack(
            [
                problem.goal @ mean - _PULL * _squared_distance(positions),
                problem.slack(positions, mean),
            ]
        )

    def best_of(positions: Floats) -> Floats:
        positions = positions.clip(problem.low, problem.high)
        goal, *slack = parts(positions)
        return positions[np.argmax(goal + PENALTY * np.clip(slack, None, 0).sum(axis=0))]

    @functools.lru_cache(1)
    def linearise(*position: float) -> tuple[Floats, Floats]:
        found = parts(np.array(position) + _NUDGE * np.eye(size + 1, size, -1))
        return found[:, 0], (found[:, 1:] - found[:, :1]) / _NUDGE

    # Each bound has a variable for the amount by which it is missed, so there is always an answer.
    count = len(problem.margins) + 1
    scattered = rng.uniform(problem.low, problem.high, (2 * _CANDIDATES, size))
    first = best_of(np.vstack([problem.surrogate.positions, scattered]))
    found = minimize(
        lambda z: PENALTY * z[size:].sum() - linearise(*z[:size])[0][0],
        np.r_[first, (-linearise(*first)[0][1:]).clip(0)],
        jac=lambda z: np.r_[-linearise(*z[:size])[1][0], np.full(count, PENALTY)],
        method="SLSQP",
        bounds=[*zip(problem.low, problem.high, strict=True), *[(0, None)] * count],
        constraints={
            "type": "ineq",
            "fun": lambda z: linearise(*z[:size])[0][1:] + z[size:],
            "jac": lambda z: np.c_[linearise(*z[:size])[1][1:], np.eye(count)],
        },
        options={"maxiter": 15, "ftol": 1e-4},
    )
    return best_of(np.array([first, found.x[:size]]))


def least_loss(problem: Problem, rng: np.random.Generator) -> Floats:
    """The position of least expected loss. Unlike the optimum, it keeps near what is known."""
    best = optimum(problem, rng)
    return _local_search(_expected_loss(problem, best, rng), best, problem, rng)


def softmin_position(problem: Problem, rng: np.random.Generator) -> Floats:
    """The mean of positions in the convex hull of the trials, weighted by a softmin of the loss.

    With noisy trials, the least loss lies where the errors of the outcomes' separate GPs happen to
    promise more goal at less cost. An average does not chase those errors.
    """
    tried = problem.surrogate.positions.clip(problem.low, problem.high)
    blends = rng.dirichlet(np.full(len(tried), 1.5 / len(tried)), _BLENDS)  # mostly of two or three
    positions = np.vstack([tried, blends @ tried])
    cost = _expected_loss(problem, optimum(problem, rng), rng)
    return softmax(-cost(positions) / _TEMPERATURE) @ positions


def best_next_trial(
    problem: Problem,
    rng: np.random.Generator,
    rival: Floats | None = None,
    running: Iterable[Floats] = (),
) -> tuple[Floats, float]:
    """The position of greatest expected improvement over the trials and `rival`, and how much.

    It lies in the trust region of the best trial, or of the best one outside that region.
    """
    best = optimum(problem, rng)
    losses = _losses(problem, best, rng)
    known = np.vstack([problem.surrogate.positions, best if rival is None else rival])
    known_losses = losses(known)[0].mean(axis=1)
    incumbent = known_losses.min()

    def improvement(positions: Floats) -> Floats:
        return (incumbent - losses(positions)[0]).clip(0).mean(axis=1)

    def cost(positions: Floats) -> Floats:
        safety = problem.surrogate.safety(positions)
        worth = (improvement(positions) + 1e-6) * np.exp(-_NEARNESS * _squared_distance(positions))
        for other in running:
            worth *= -np.expm1(-((positions - other) ** 2).sum(axis=1) / _APART**2)
        return (safety < 0) - worth * safety.clip(0, 1)

    ranked = known[known_losses[:-1].argsort()]
    far = ranked[abs(ranked - ranked[0]).max(axis=1) > STEP]
    centres = [ranked[0], *far[:1]]
    options = np.array([_local_search(cost, best, problem, rng, centre) for centre in centres])
    found = options[cost(options).argmin()]
    return found, float(improvement(found[None])[0])


def untried_position(problem: Problem, centre: Floats, least_gap: float) -> Floats | None:
    """Move one weight from `centre` to where it is furthest from any trial, if that is far.

    A GP that has seen one peak expects no other, so expected improvement would never look there.
    """
    surrogate, lines = problem.surrogate, []
    for axis, (low, high) in enumerate(zip(problem.low, problem.high, strict=True)):
        line = np.tile(centre, (_CANDIDATES, 1))
        inset = min(_INSET, (high - low) / 2)  # a trial covers both of its sides
        line[:, axis] = np.linspace(low + inset, high - inset, _CANDIDATES)
        lines.append(line)
    positions = np.vstack(lines)
    gaps = cdist(positions, surrogate.positions).min(axis=1) * (surrogate.safety(positions) > 1)
    return positions[gaps.argmax()] if gaps.max() > least_gap else None


def escape_flat_region(problem: Problem, position: Floats) -> Floats:
    """Replace a repeat of a trial that missed a bound by a tenfold rise of that bound's weight.

    A weight has no effect until it rivals the others, which the model mistakes for irrelevance.
    """
    surrogate = problem.surrogate
    mean, deviation = surrogate.response.predict(position[None])
    slack = (surrogate.slack(mean) + deviation[surrogate.rows])[:, 0]
    if abs(surrogate.positions - position).max(axis=1).min() > _REPEAT:
        return position
    options = []
    for direction in surrogate.directions[slack < 0]:
        if (length := direction @ direction) > 0:
            tried = ((surrogate.positions - position) @ direction).max().clip(0) / length
            further = (position + (tried + 1) * direction).clip(problem.low, problem.high)
            if (further - position) @ direction / length > tried + _REPEAT:
                options.append((tried, further))
    return min(options, key=lambda option: option[0])[1] if options else position


def largest_front_gap(problem: Problem, rng: np.random.Generator) -> Floats:
    """The next trial for a Pareto front: where outcomes are least like any seen, or least sure."""
    surrogate = problem.surrogate
    positions = halton_points(problem.low, problem.high, 8 * _CANDIDATES, rng)
    means = surrogate.means(positions)
    (low, high) = surrogate.band(positions, 1)
    spans = np.ptp(np.hstack([means, surrogate.values]), axis=1)[:, None] + 1e-300
    seen = surrogate.means(surrogate.positions)
    gaps = np.linalg.norm((means[..., None] - seen[:, None]) / spans[..., None], axis=0).min(axis=1)
    uncertainty = np.linalg.norm(((high - low) / spans).clip(max=1), axis=0) / 2
    allowed = problem.slack(positions, surrogate.response.predict(positions)[0]).min(axis=0) >= 0
    worth = (gaps + uncertainty) * np.exp(-_NEARNESS * _squared_distance(positions))
    return positions[np.argmax(worth * np.where(allowed, 1, 0.2))]


def halton_points(low: Floats, high: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Quasi-random positions that cover the box evenly: (count, terms - 1)."""
    return low + (high - low) * qmc.Halton(len(low), seed=rng).random(count)


def _squared_distance(positions: Floats) -> Floats:
    return (positions**2).mean(axis=1)


def _losses(
    problem: Problem, best: Floats, rng: np.random.Generator
) -> Callable[[Floats], tuple[Floats, Floats]]:
    """Return a function that gives posterior draws of the loss, and the means' worst violation."""
    surrogate = problem.surrogate
    reachable = problem.goal @ surrogate.response.predict(best[None])[0]
    draws = rng.normal(size=(len(problem.margins) + 1, 1, _DRAWS))
    draws = np.concatenate([draws, -draws], axis=-1)

    def losses(positions: Floats) -> tuple[Floats, Floats]:
        mean, deviation = surrogate.response.predict(positions)
        slack = problem.slack(positions, mean)
        misses = np.vstack([reachable - problem.goal @ mean, -slack[:-1]])
        spread = np.vstack([np.sqrt(problem.goal**2 @ deviation**2), deviation[surrogate.rows]])
        drawn = (misses[..., None] + spread[..., None] * draws).max(axis=0)
        return drawn, (-slack).clip(0).max(axis=0)

    return losses


def _expected_loss(
    problem: Problem, best: Floats, rng: np.random.Generator
) -> Callable[[Floats], Floats]:
    """Return the cost of an answer: its mean loss, its violation, and a pull to the start."""
    losses = _losses(problem, best, rng)

    def cost(positions: Floats) -> Floats:
        drawn, missed = losses(positions)
        return drawn.mean(axis=1) + _PULL * _squared_distance(positions) + missed

    return cost


def _local_search(
    cost: Callable[[Floats], Floats],
    position: Floats,
    problem: Problem,
    rng: np.random.Generator,
    centre: Floats | None = None,
) -> Floats:
    """Minimise a cost that has kinks, by shrinking random steps in about half of the weights.

    Given a `centre`, search all of its trust region and nothing outside it.
    """
    shape = (_CANDIDATES, len(position))
    for width in _WIDTHS:
        steps = rng.normal(0, width, shape) * (rng.random(shape) < max(0.5, 1.5 / shape[1]))
        positions = np.vstack([position, position + steps])
        if centre is not None:
            if width == _WIDTHS[0]:
                positions = np.vstack([positions, centre + rng.uniform(-STEP, STEP, shape)])
            steps = (positions - centre).clip(-STEP, STEP)
            lengths = np.linalg.norm(steps, axis=1, keepdims=True)
            positions = centre + steps * _RADIUS / lengths.clip(_RADIUS)
        positions = positions.clip(problem.low, problem.high)
        position = positions[cost(positions).argmin()]
    return position
