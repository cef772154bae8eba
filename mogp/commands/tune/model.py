"""The surrogate of a search's trials, in the user's terms: what to try next, and to recommend."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mogp.commands.tune import acquisition
from mogp.commands.tune.config import SearchConfig, is_tail, make_target
from mogp.commands.tune.space import Weights, format_weights
from mogp.commands.tune.surrogate import Surrogate
from mogp.commands.tune.trials import Trial
from mogp.core.arrays import Floats
from mogp.core.conventions import Conventions
from mogp.core.tables import column_key
from mogp.decision.evidence import Evidence, Predictions, Sweep
from mogp.decision.requirements import scores
from mogp.decision.results import Status
from mogp.decision.rules import make_rule
from mogp.decision.statistics import Design, Estimate, estimate

CONVENTIONS = Conventions(origin="your own trainer", episode="training")
_PLANNED = 3  # margins are set for this many confirmations, so that more keep the same weights
_FRONT = 512  # weights among which a rule picks
_CLEARLY, _NARROWLY = 2.0, 0.1  # standard deviations, and a relative amount


class Recommendation(NamedTuple):
    weights: Weights  # if the status is `unmet`, those that come closest
    status: Status
    edge: Weights | None = None  # where a plateau starts


class SearchModel:
    """It is fitted to the `usable` trials, which gave every named outcome, and the `crashed`."""

    def __init__(
        self, config: SearchConfig, usable: Sequence[Trial], crashed: Sequence[Trial]
    ) -> None:
        self.config, self.space, self.trials = config, config.space, usable
        names = config.outcomes_of(usable)
        self.criteria = config.criteria(names)
        positions = self.positions([trial.weights for trial in usable])
        means = np.array([_in_order(trial.outcomes, names) for trial in usable]).T
        self.outcomes, self.unknown_directions = config.directions(
            names, self.criteria, positions, means
        )
        self.target = make_target(self.outcomes, self.criteria)
        crashes = self.positions([trial.weights for trial in crashed])
        self.surrogate = Surrogate(
            self.space.terms, self.target, positions, self.measure(usable), crashes
        )

    @property
    def has_explored(self) -> bool:
        """Whether there are trials enough for predictions at far weights to go beyond the prior."""
        return len(self.trials) >= 4 + 2 * np.less(*self.space.box).sum()

    def positions(self, weights: Sequence[Weights]) -> Floats:
        return np.reshape(
            [self.space.position(each) for each in weights], (-1, len(self.space.ranges))
        )

    def missing(self, trial: Trial) -> list[str]:
        """The outcomes of the model that a later trial did not give."""
        keys = set(map(column_key, trial.outcomes))
        return [name for name in self.outcomes.names if column_key(name) not in keys]

    def measure(self, trials: Sequence[Trial]) -> Floats:
        """The outcomes of these trials, and then their tails: (measures, trials)."""
        tails = list(filter(is_tail, self.criteria.require))
        return np.transpose(
            [
                _in_order(trial.outcomes, self.outcomes.names)
                + [scores(tail, self.observed([trial], trial.weights)).mean() for tail in tails]
                for trial in trials
            ]
        )

    def suggest(self, pending: Sequence[Weights], number: int) -> Weights:
        """The weights for trial `number`, given those of the trials that are still running."""
        surrogate, rng = self.surrogate, self.random(number)
        if pending:
            surrogate = surrogate.with_pending(self.positions(pending))
        problem = replace(self.problem(self._margins()), surrogate=surrogate)
        if self.target.goal.any():
            position = acquisition.best_next_trial(problem, rng, running=self.positions(pending))[0]
            return self.space.weights(acquisition.escape_flat_region(problem, position))
        if number > 5 and number % 3 == 0 and self.recommendation.weights not in pending:
            return self.recommendation.weights  # the front matters most where the rule picks
        return self.space.weights(acquisition.largest_front_gap(problem, rng))

    def problem(self, margins: Floats | None = None) -> acquisition.Problem:
        margins = np.zeros(len(self.target.bounds)) if margins is None else margins
        return acquisition.Problem(self.surrogate, *self.space.box, margins, self.target.goal)

    def random(self, label: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.config.seed, label])

    @cached_property
    def problem_with_margins(self) -> acquisition.Problem:
        """The problem with safety margins inside the bounds, shrunk until they can be met."""
        if not (self.target.bounds and self.criteria.confidence > 0.5):
            return self.problem()
        margins = self._margins(acquisition.optimum(self.problem(self._margins()), self.random()))
        for share in (1, 0.5, 0.25):
            problem = self.problem(share * margins)
            if problem.is_met(acquisition.optimum(problem, self.random())):
                return problem
        return self.problem()

    def cost_of_uncertainty(self, chosen: Floats) -> float:
        """The share of the goal that is lost to the margins for the model's own error."""
        margins = np.minimum(self.problem_with_margins.margins, self._margins())
        best = acquisition.optimum(self.problem(margins), self.random())
        return float(self.target.goal @ self.surrogate.response.change(chosen, best[None])[0][:, 0])

    @cached_property
    def recommendation(self) -> Recommendation:
        problem = self.problem_with_margins
        position = acquisition.least_loss(problem, self.random())
        if self._is_infeasible(position):
            return Recommendation(self.space.weights(position), "unmet")
        if self.target.goal.any():
            return Recommendation(self.space.weights(self._tried_if_at_limit(position)), "chosen")
        front = self.front
        # The front holds only weights that meet the requirements, tails included.
        criteria = self.criteria.model_copy(update={"require": ()})
        row, status, edge = make_rule(Evidence(self.predictions(front)), criteria).pick
        return Recommendation(front[row or 0], status, None if edge is None else front[edge])

    @cached_property
    def front(self) -> list[Weights]:
        """Candidates for a rule: weights in the span of the trials that should meet the bounds."""
        problem, tried = self.problem_with_margins, self.surrogate.positions
        low, high = (end.clip(problem.low, problem.high) for end in (tried.min(0), tried.max(0)))
        spread = acquisition.halton_points(low, high, _FRONT, self.random())
        positions = np.vstack([tried.clip(low, high), spread])
        mean, deviation = self.surrogate.response.predict(positions)
        # Where the model knows less than of any trial, its mean could invent a knee.
        known = deviation.mean(axis=0) <= 3 * deviation[:, : len(tried)].mean(axis=0).max()
        positions = positions[known & (problem.slack(positions, mean).min(axis=0) >= 0)]
        if not len(positions):
            positions = acquisition.least_loss(problem, self.random())[None]
        distinct = {
            format_weights(weights): weights for weights in map(self.space.weights, positions)
        }
        return list(distinct.values())

    def predictions(self, weights: Sequence[Weights]) -> Predictions:
        """The predicted outcomes at these weights, with standard errors and 95% intervals."""
        surrogate, positions, count = self.surrogate, self.positions(weights), len(self.outcomes)
        low, high = surrogate.band(positions, deviations=1)
        return Predictions.of_model(
            self.outcomes,
            np.array([[each[term] for term in self.space.terms] for each in weights]),
            means=surrogate.means(positions)[:count].T,
            standard_errors=(high - low)[:count].T / 2,
            ends=np.array(surrogate.band(positions))[:, :count].mT,
            terms=self.space.terms,
            declared=CONVENTIONS,
        )

    def observed(
        self, trials: Sequence[Trial], weights: Weights, deterministic: bool = False
    ) -> Sweep:
        """Trainings at one weight vector, each with its test episodes if all have as many."""
        names = self.outcomes.names
        sizes = {len(next(iter((trial.episodes or {"": ()}).values()))) for trial in trials}
        episodic = len(sizes) == 1 and 0 not in sizes
        found = [(episodic and trial.episodes) or trial.outcomes for trial in trials]
        values = np.reshape(
            [_in_order(each, names) for each in found], (len(trials), len(names), -1)
        )
        return Sweep.of_values(
            self.outcomes,
            np.array([[weights[term] for term in self.space.terms]]),
            values.swapaxes(1, 2)[:, None],
            terms=self.space.terms,
            declared=CONVENTIONS,
            design=Design("trainings", deterministic=deterministic),
        )

    @property
    def outliers(self) -> list[Trial]:
        """The trials that the surrogate gives almost no weight."""
        chances = self.surrogate.response.outlier_probability
        return [trial for trial, chance in zip(self.trials, chances, strict=True) if chance > 0.5]

    @cached_property
    def noise(self) -> Floats:
        """Each warped measure's deviation between trainings, with the test episodes' error."""
        surrogate, noise = self.surrogate, self.surrogate.response.noise
        for requirement, (row, _, value) in zip(
            self.criteria.require, self.target.bounds, strict=True
        ):
            trial = self.trials[abs(surrogate.values[row] - value).argmin()]
            tests = scores(requirement, self.observed([trial], trial.weights))[:, 0]
            if tests.size > 1:
                ends = surrogate.warp(value + np.array([0, estimate(tests).error]))
                noise[row] = max(noise[row], np.ptp(ends[row]))
        return noise

    def _margins(self, position: Floats | None = None) -> Floats:
        """How far inside each bound a mean must lie for fresh trainings to be likely to show it."""
        level = 2 * self.criteria.confidence - 1
        error = self.noise[self.surrogate.rows] / np.sqrt(_PLANNED)
        model_error = 0 * error
        if position is not None:
            model_error = self.surrogate.response.predict(position[None])[1][self.surrogate.rows, 0]
        student, normal = (
            Estimate(0, 1, freedom).margin(level) for freedom in (_PLANNED - 1, np.inf)
        )
        return student * error + normal * np.hypot(error, model_error)

    def _tried_if_at_limit(self, position: Floats) -> Floats:
        """For a bound such as `falls<=0`, the best trial that met it; otherwise `position`."""
        surrogate, problem = self.surrogate, self.problem_with_margins
        ends = [bound for bound in self.target.bounds if bound not in surrogate.target.bounds]
        if not ends:
            return position
        tried = surrogate.positions.clip(problem.low, problem.high)
        mean = surrogate.response.predict(tried)[0]
        met = np.all([surrogate.values[bound.row] == bound.value for bound in ends], axis=0)
        missed = problem.slack(tried, mean).clip(max=0).sum(axis=0)
        worth = problem.goal @ mean + acquisition.PENALTY * missed
        return tried[met][worth[met].argmax()] if met.any() else position

    def _is_infeasible(self, closest: Floats) -> bool:
        """Whether no trial met every bound, and even the closest weights clearly miss one."""
        surrogate = self.surrogate
        if (surrogate.slack(surrogate.warp(surrogate.values)) >= 0).all(axis=0).any():
            return False
        mean, deviation = surrogate.response.predict(closest[None])
        return bool(
            (surrogate.slack(mean) + _CLEARLY * deviation[surrogate.rows] < -_NARROWLY).any()
        )


def _in_order(found: dict, names: Sequence[str]) -> list:
    by_key = {column_key(name): value for name, value in found.items()}
    return [found.get(name, by_key[column_key(name)]) for name in names]
