"""The model of some finished trials, and the weights that it would try or recommend."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mogp.commands.tune import acquisition
from mogp.commands.tune.brief import Brief, is_tail, make_aim
from mogp.commands.tune.space import Weights, spell
from mogp.commands.tune.surrogate import Surrogate, namesakes
from mogp.commands.tune.trials import Trial
from mogp.core.arrays import Floats
from mogp.core.conventions import Conventions
from mogp.core.tables import column_key
from mogp.decision.evidence import SUCCESS, Evidence, Sweep, leading_column
from mogp.decision.requirements import scores
from mogp.decision.results import Status
from mogp.decision.rules import make_rule
from mogp.decision.rules.base import Pick
from mogp.decision.statistics import Design, Estimate, estimate

CONVENTIONS = Conventions(origin="your own trainer", episode="training")
_PLANNED = 3  # margins suit this many confirming trainings, so asking for more keeps the weights
_FRONT = 512  # weights among which a rule picks
_CLEARLY, _NARROWLY = 2.0, 0.1  # standard deviations, and a relative amount


class Recommendation(NamedTuple):
    weights: Weights  # if the status is `unmet`, those that come closest
    status: Status
    edge: Weights | None = None  # where a plateau starts


class Fit:
    """`usable` trials gave every named outcome, and `crashed` ones gave none."""

    def __init__(self, brief: Brief, usable: Sequence[Trial], crashed: Sequence[Trial]) -> None:
        self.brief, self.space, self.trials = brief, brief.space, usable
        names = brief.outcomes_of(usable)
        self.criteria = brief.criteria(names)
        positions = self.positions([trial.weights for trial in usable])
        means = np.array([_in_order(trial.outcomes, names) for trial in usable]).T
        self.outcomes, self.guessed = brief.directions(names, self.criteria, positions, means)
        self.aim = make_aim(self.outcomes, self.criteria)
        crashes = self.positions([trial.weights for trial in crashed])
        self.model = Surrogate(self.space.terms, self.aim, positions, self.measure(usable), crashes)

    @property
    def has_explored(self) -> bool:
        """With fewer trials than this, what the model says of far weights is only its prior."""
        return len(self.trials) >= 4 + 2 * np.less(*self.space.box).sum()

    def positions(self, weights: Sequence[Weights]) -> Floats:
        return np.reshape(
            [self.space.position(each) for each in weights], (-1, len(self.space.ranges))
        )

    def measure(self, trials: Sequence[Trial]) -> Floats:
        """(measures, trials): the outcomes, and then the tails."""
        tails = list(filter(is_tail, self.criteria.require))
        return np.transpose(
            [
                _in_order(trial.outcomes, self.outcomes.names)
                + [scores(tail, self.observed([trial])).mean() for tail in tails]
                for trial in trials
            ]
        )

    def suggest(self, pending: Sequence[Weights], number: int) -> Weights:
        """Where trial `number` should go, beside those that are still running."""
        model, rng = self.model, self.random(number)
        if pending:
            model = model.expecting(self.positions(pending))
        problem = replace(self.problem(self._margins()), model=model)
        if self.aim.goal.any():
            position = acquisition.most_promising(problem, rng, running=self.positions(pending))[0]
            return self.space.weights(acquisition.unstuck(problem, position))
        if number > 5 and number % 3 == 0 and self.recommendation.weights not in pending:
            return self.recommendation.weights  # the front matters most where the rule picks
        return self.space.weights(acquisition.widest_gap(problem, rng))

    def problem(self, margins: Floats | None = None) -> acquisition.Problem:
        margins = np.zeros(len(self.aim.bounds)) if margins is None else margins
        return acquisition.Problem(self.model, *self.space.box, margins, self.aim.goal)

    def random(self, label: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.brief.seed, label])

    @cached_property
    def cautious_problem(self) -> acquisition.Problem:
        """With room for fresh trainings to show the requirements, as far as there is any."""
        if not (self.aim.bounds and self.criteria.confidence > 0.5):
            return self.problem()
        margins = self._margins(acquisition.optimum(self.problem(self._margins()), self.random()))
        for share in (1, 0.5, 0.25):
            problem = self.problem(share * margins)
            if problem.is_met(acquisition.optimum(problem, self.random())):
                return problem
        return self.problem()

    def cost_of_doubt(self, chosen: Floats) -> float:
        """About the share of the goal that is given up to stay clear of the model's own error."""
        margins = np.minimum(self.cautious_problem.margins, self._margins())
        best = acquisition.optimum(self.problem(margins), self.random())
        return float(self.aim.goal @ self.model.response.change(chosen, best[None])[0][:, 0])

    @cached_property
    def recommendation(self) -> Recommendation:
        problem = self.cautious_problem
        position = acquisition.safest(problem, self.random())
        if self._is_hopeless(position):
            return Recommendation(self.space.weights(position), "unmet")
        if self.aim.goal.any():
            return Recommendation(self.space.weights(self._proven(position)), "chosen")
        front = self.front
        # The front holds only weights that meet the requirements, tails included.
        rule = make_rule(self.evidence(front), self.criteria.model_copy(update={"require": ()}))
        row, status, edge = rule.pick
        return Recommendation(front[row or 0], status, None if edge is None else front[edge])

    @cached_property
    def front(self) -> list[Weights]:
        """Weights among those tried that should meet the requirements, for a rule to pick from."""
        problem, tried = self.cautious_problem, self.model.positions
        low, high = (end.clip(problem.low, problem.high) for end in (tried.min(0), tried.max(0)))
        spread = acquisition.spread_out(low, high, _FRONT, self.random())
        positions = np.vstack([tried.clip(low, high), spread])
        mean, deviation = self.model.response.predict(positions)
        # Where the model knows less than of any trial, its mean could invent a knee.
        known = deviation.mean(axis=0) <= 3 * deviation[:, : len(tried)].mean(axis=0).max()
        positions = positions[known & (problem.room(positions, mean).min(axis=0) >= 0)]
        if not len(positions):
            positions = acquisition.safest(problem, self.random())[None]
        distinct = {spell(weights): weights for weights in map(self.space.weights, positions)}
        return list(distinct.values())

    def evidence(self, weights: Sequence[Weights], fresh: Sweep | None = None) -> Evidence:
        """The model's predictions at these weights, which are no outcomes."""
        grid = self.grid(weights)
        means = self.model.means(self.positions(weights))[: len(self.outcomes)].T
        totals = (means * self.outcomes.scales)[None, :, None]
        sweep = Sweep(
            self.outcomes, grid, totals, 0 * grid[None], CONVENTIONS, Design(observed=False)
        )
        return Evidence(
            sweep, fresh, spell=lambda row: spell(weights[abs(grid - row).sum(axis=1).argmin()])
        )

    def observed(self, trials: Sequence[Trial], deterministic: bool = False) -> Sweep:
        """Trainings at one weight vector, each with its test episodes if all have as many."""
        names = self.outcomes.names
        sizes = {len(next(iter((trial.episodes or {"": ()}).values()))) for trial in trials}
        episodic = len(sizes) == 1 and 0 not in sizes
        found = [(episodic and trial.episodes) or trial.outcomes for trial in trials]
        values = np.reshape(
            [_in_order(each, names) for each in found], (len(trials), len(names), -1)
        )
        totals = values.swapaxes(1, 2)[:, None] * self.outcomes.scales
        grid = self.grid([trials[0].weights])
        returns = np.zeros((len(trials), *grid.shape))
        design = Design(deterministic=deterministic)
        return Sweep(self.outcomes, grid, totals, returns, CONVENTIONS, design)

    def grid(self, weights: Sequence[Weights]) -> Floats:
        """Weights as rules read them: shares of 1, with that of success in success's column."""
        sizes = np.abs([[each[term] for term in self.space.terms] for each in weights])
        if self.criteria.rule == "plateau":
            own = namesakes(self.space.terms, [SUCCESS]).get(SUCCESS, 0)
            sizes = np.roll(sizes, leading_column(self.outcomes) - own, axis=1)
        return sizes / sizes.sum(axis=1, keepdims=True).clip(1e-300)

    def pick(self, weights: Sequence[Weights], chosen: Weights, *, tested: bool) -> Pick:
        """Once weights have been tested, that decides whether they meet the requirements."""
        _, status, edge = self.recommendation
        if status == "unmet":
            return Pick(weights.index(chosen), "chosen") if tested else Pick(None, status)
        return Pick(weights.index(chosen), status, None if edge is None else weights.index(edge))

    @cached_property
    def noise(self) -> Floats:
        """Each measure's, between trainings. Near a bound, one trial's tests show some of it."""
        model, noise = self.model, self.model.response.noise
        for requirement, (row, _, value) in zip(
            self.criteria.require, self.aim.bounds, strict=True
        ):
            trial = self.trials[abs(model.values[row] - value).argmin()]
            tests = scores(requirement, self.observed([trial]))[:, 0]
            if tests.size > 1:
                ends = model.warp(value + np.array([0, estimate(tests).error]))
                noise[row] = max(noise[row], np.ptp(ends[row]))
        return noise

    def _margins(self, position: Floats | None = None) -> Floats:
        """How far inside each bound a mean must lie for fresh trainings to be likely to show it."""
        level = 2 * self.criteria.confidence - 1
        error = self.noise[self.model.rows] / np.sqrt(_PLANNED)
        doubt = 0 * error
        if position is not None:
            doubt = self.model.response.predict(position[None])[1][self.model.rows, 0]
        test, luck = (Estimate(0, 1, freedom).margin(level) for freedom in (_PLANNED - 1, np.inf))
        return test * error + luck * np.hypot(error, doubt)

    def _proven(self, position: Floats) -> Floats:
        """A bound such as `falls<=0` has no inside, so only a trial that met it can be trusted."""
        model, problem = self.model, self.cautious_problem
        ends = [bound for bound in self.aim.bounds if bound not in model.aim.bounds]
        if not ends:
            return position
        tried = model.positions.clip(problem.low, problem.high)
        mean = model.response.predict(tried)[0]
        met = np.all([model.values[bound.row] == bound.value for bound in ends], axis=0)
        missed = problem.room(tried, mean).clip(max=0).sum(axis=0)
        worth = problem.goal @ mean + acquisition.PENALTY * missed
        return tried[met][worth[met].argmax()] if met.any() else position

    def _is_hopeless(self, closest: Floats) -> bool:
        """No trial met every bound, and even the closest weights clearly miss one."""
        model = self.model
        if (model.room(model.warp(model.values)) >= 0).all(axis=0).any():
            return False
        mean, deviation = model.response.predict(closest[None])
        return bool((model.room(mean) + _CLEARLY * deviation[model.rows] < -_NARROWLY).any())


def _in_order(found: dict, names: Sequence[str]) -> list:
    by_key = {column_key(name): value for name, value in found.items()}
    return [found.get(name, by_key[column_key(name)]) for name in names]
