"""Fits the surrogate to a search's trials, and recommends weights from it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mogp.commands.tune import acquisition
from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.directions import find_directions
from mogp.commands.tune.margins import Margins, choose_margins
from mogp.commands.tune.space import Weights, format_weights
from mogp.commands.tune.surrogate import Surrogate
from mogp.commands.tune.target import is_tail, make_target
from mogp.commands.tune.trials import Trial
from mogp.core.arrays import Bools, Floats
from mogp.core.conventions import Conventions
from mogp.decision.evidence import Evidence, Predictions, Sweep
from mogp.decision.requirements import meets, scores
from mogp.decision.results import Status
from mogp.decision.rules import make_rule

CONVENTIONS = Conventions(origin="your own trainer", episode="training")
_NEGLIGIBLE = 0.05  # a share of the goal
_FRONT = 512  # weights among which a rule picks
_CLEARLY, _NARROWLY = 2.0, 0.1  # standard deviations, and a relative amount


class Recommendation(NamedTuple):
    weights: Weights  # if the status is `unmet`, those that come closest
    status: Status
    edge: Weights | None = None  # where a plateau starts


class SearchModel:
    """A model of the outcomes `names`, fitted to the `usable` trials and the `crashed` ones."""

    def __init__(
        self,
        config: SearchConfig,
        names: Sequence[str],
        usable: Sequence[Trial],
        crashed: Sequence[Trial],
    ) -> None:
        self.config, self.space, self.trials = config, config.space, usable
        self.criteria = config.criteria(names)
        positions = self.positions([trial.weights for trial in usable])
        means = np.array([[trial.outcome(name) for trial in usable] for name in names], float)
        self.outcomes, self.unknown_directions = find_directions(
            config, names, self.criteria, positions, means
        )
        self.target = make_target(self.outcomes, self.criteria)
        crashes = self.positions([trial.weights for trial in crashed])
        self.surrogate = Surrogate(
            self.space.terms, self.target, positions, self.measure(usable), crashes
        )

    @property
    def least_trials(self) -> int:
        """The number of trials that a slope in each weight needs, with one to spare for noise."""
        return 2 + self.space.dimensions

    @property
    def has_explored(self) -> bool:
        """Whether there are trials enough for predictions at far weights to go beyond the prior."""
        return len(self.trials) >= 2 * self.least_trials

    def positions(self, weights: Sequence[Weights]) -> Floats:
        return np.reshape(
            [self.space.position(each) for each in weights], (-1, len(self.space.ranges))
        )

    def measure(self, trials: Sequence[Trial]) -> Floats:
        """The outcomes of these trials, and then their tails: (measures, trials)."""
        means = [[trial.outcome(name) for trial in trials] for name in self.outcomes.names]
        tails = [
            [self.episode_scores(row, [trial])[0].mean() for trial in trials]
            for row in range(len(means), len(self.target.outcomes))
        ]
        return np.array(means + tails, float)

    def episode_scores(self, row: int, trials: Sequence[Trial]) -> list[Floats]:
        """For each trial, a value for each test episode, whose mean is the measure in `row`.

        The list is empty unless every trial has episodes. Their tail is that of all together.
        """
        name = self.target.outcomes[row]
        count = len(self.outcomes)
        episodes = [each for trial in trials if (each := trial.episodes_of(name)) is not None]
        if len(episodes) < len(trials):
            return []
        if row < count:
            return episodes
        values = np.repeat(np.concatenate(episodes)[None, None, :, None], count, axis=-1)
        tail = list(filter(is_tail, self.criteria.require))[row - count]
        scored = scores(tail, Sweep.of_values(self.outcomes, np.ones((1, count)), values)).ravel()
        return np.split(scored, np.cumsum([len(each) for each in episodes[:-1]], dtype=int))

    def meets_requirements(self, trials: Sequence[Trial]) -> Bools:
        """Whether each trial's own outcomes meet every requirement."""
        bounded = zip(self.criteria.require, self.measure(trials)[self.surrogate.rows], strict=True)
        return np.all([np.ones(len(trials), bool), *(meets(*each) for each in bounded)], axis=0)

    def problem(self, margins: Floats | None = None) -> acquisition.Problem:
        """The constrained optimisation on the surrogate, by default with no safety margins."""
        margins = np.zeros(len(self.target.bounds)) if margins is None else margins
        return acquisition.Problem(self.surrogate, *self.space.box, margins, self.target.goal)

    def random(self, label: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.config.options.seed, label])

    @cached_property
    def margins(self) -> Margins:
        return choose_margins(self.problem(), self.noise, self.criteria.confidence, self.random())

    @property
    def problem_with_margins(self) -> acquisition.Problem:
        return self.problem(self.margins.widths)

    @cached_property
    def recommendation(self) -> Recommendation:
        """The weights of least expected loss or, with no goal, a rule's pick from the front."""
        tried, step = self.surrogate.positions, acquisition.STEP
        problem = self.problem_with_margins.within(tried.min(0) - step, tried.max(0) + step)
        position = acquisition.least_loss(problem, self.random())
        if self._is_infeasible(position):
            return Recommendation(self.space.weights(position), "unmet")
        if self.target.goal.any():
            if self.margins.is_tight:
                average = acquisition.softmin_position(problem, self.random())
                position = average if self.problem().is_met(average) else position
            return Recommendation(self.space.weights(self._tried_if_at_limit(position)), "chosen")
        front = self.front
        # The front holds only weights that meet the requirements, tails included.
        criteria = self.criteria.model_copy(update={"require": ()})
        row, status, edge = make_rule(Evidence(self.predictions(front)), criteria).pick
        return Recommendation(front[row or 0], status, None if edge is None else front[edge])

    @cached_property
    def is_ready_to_confirm(self) -> bool:
        """Whether the spread between seeds is a greater obstacle than finding good weights."""
        if not (self.target.goal.any() and self.margins.is_tight):
            return False
        position = self.space.position(self.recommendation.weights)
        return (
            self.problem_with_margins.is_met(position)
            and self.expected_gain(position) < self.negligible_gain
        )

    @property
    def negligible_gain(self) -> float:
        """The share of the goal that is not worth a trial. Noise hides a gain from one trial."""
        return _NEGLIGIBLE + float(self.target.goal @ self.noise) / 2

    def expected_gain(self, position: Floats) -> float:
        """The expected improvement of one more trial over the trials and this position."""
        return acquisition.best_next_trial(self.problem_with_margins, self.random(), position)[1]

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
        surrogate = self.surrogate
        positions = self.positions(weights)
        count = len(self.outcomes)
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

    @property
    def outliers(self) -> list[Trial]:
        """The trials that the surrogate gives almost no weight."""
        chances = self.surrogate.response.outlier_probability
        return [trial for trial, chance in zip(self.trials, chances, strict=True) if chance > 0.5]

    @cached_property
    def noise(self) -> Floats:
        """Each warped measure's deviation between trainings, with the test episodes' error."""
        surrogate, noise = self.surrogate, self.surrogate.response.noise
        for row, _, value in self.target.bounds:
            trial = self.trials[abs(surrogate.values[row] - value).argmin()]
            for tests in self.episode_scores(row, [trial]):
                error = tests.std() / np.sqrt(len(tests))
                noise[row] = max(noise[row], error * surrogate.warp.slopes(np.array(value))[row, 0])
        return noise

    def _tried_if_at_limit(self, position: Floats) -> Floats:
        """For a bound such as `falls<=0`, the best trial that met it; otherwise `position`."""
        surrogate, problem = self.surrogate, self.problem_with_margins
        ends = [bound for bound in self.target.bounds if bound not in surrogate.target.bounds]
        if not ends:
            return position
        tried = surrogate.positions.clip(problem.low, problem.high)
        mean = surrogate.response.predict(tried)[0]
        met = np.all([surrogate.values[bound.row] == bound.value for bound in ends], axis=0)
        others = [bound not in ends for bound in self.target.bounds]
        missed = problem.slack(tried, mean)[[*others, True]].clip(max=0).sum(axis=0)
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
