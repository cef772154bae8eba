"""Means and confidence intervals from the fresh trainings at one set of weights.

Every finished training counts. An interval is the widest of these:

- A t interval over trainings. Three say little of their own spread, so their variance is pooled
  with that of the search's trials nearby. It is made on the outcome's own scale, where rare large
  values tell, and on the warped one, where the spread grows with the mean.
- An interval over test episodes (Wilson's, for a rate), if the trainer gave them.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.space import Weights
from mogp.commands.tune.spread import SeedSpread
from mogp.commands.tune.trials import Trial
from mogp.core.arrays import Bools, Floats
from mogp.decision.requirements import meets
from mogp.decision.results import Interval, Point, Requirement
from mogp.decision.statistics import Estimate, interval

_MOST_ADVISED = 100  # trainings


class FreshEstimates:
    """`seeded` says whether each of the `trials` had a seed of its own."""

    def __init__(
        self, model: SearchModel, weights: Weights, trials: Sequence[Trial], seeded: bool = True
    ) -> None:
        self.model, self.weights, self.trials, self._seeded = model, weights, trials, seeded
        self.values = model.measure(trials)  # (measures, trials)
        for row in range(len(model.outcomes), len(self.values)):
            self.values[row] = [each.mean() for each in model.episode_scores(row, trials)]
        self.means = self.values.mean(axis=1) + 0.0
        self._rows = dict(zip(model.criteria.require, model.surrogate.rows.tolist(), strict=True))

    @property
    def repeats_exactly(self) -> bool:
        used = self.values[self.model.surrogate.used]
        return len(self.trials) > 1 and not np.ptp(used, axis=1).any()

    @property
    def is_exact(self) -> bool:
        """Whether all seeds gave equal outcomes that, unlike counts, cannot agree by chance."""
        used = self.model.surrogate.used.tolist()
        has_episodes = any(self.model.episode_scores(row, self.trials) for row in used)
        unround = (self.means[used].round(2) != self.means[used].round(12)).any()
        return bool(self._seeded and self.repeats_exactly and unround and not has_episodes)

    @property
    def missed(self) -> list[Requirement]:
        """The requirements that the means miss."""
        return [each for each in self._rows if not meets(each, self.mean_of(each))]

    @cached_property
    def unproven(self) -> list[Requirement]:
        """The requirements that are not shown to be met with the user's confidence."""
        return [each for each in self._rows if not meets(each, self.confidence_bound(each))]

    @property
    def broke(self) -> Bools:
        """Whether each training, by its own outcomes, misses a requirement."""
        return ~self.model.meets_requirements(self.trials)

    def mean_of(self, requirement: Requirement) -> float:
        return float(self.means[self._rows[requirement]])

    def confidence_bound(self, requirement: Requirement, count: int | None = None) -> float:
        """The one-sided bound on the side that could break a requirement."""
        level = 2 * self.model.criteria.confidence - 1
        low, high = self._interval(self._rows[requirement], level, count or len(self.trials))
        return low if requirement.is_floor else high

    def trainings_needed(self) -> int | None:
        """How many would show every requirement if the means stayed, or None if too many would."""
        for count in range(len(self.trials) + 1, _MOST_ADVISED + 1):
            if all(meets(each, self.confidence_bound(each, count)) for each in self.unproven):
                return count
        return None

    def is_one_test_each(self, requirement: Requirement) -> bool:
        """Whether a training's outcome may be that of one episode, as a lone 0 or 1 may."""
        return self._is_count(self._rows[requirement])

    def point(self) -> Point:
        names = self.model.outcomes.names
        return Point(
            weights=tuple(self.weights[term] for term in self.model.space.terms),
            mean=dict(zip(names, self.means.tolist(), strict=False)),
            ci95={n: self._interval(row, 0.95, len(self.trials)) for row, n in enumerate(names)},
            utility=0,  # outcomes need not be reward terms, so they have no weighted sum
        )

    def _interval(self, row: int, level: float, count: int) -> Interval:
        """The interval that `count` trainings like these would give."""
        if not level or (self.is_exact and not np.ptp(self.values[row])):
            return float(self.means[row]), float(self.means[row])
        ends = [*self._over_trainings(row, level, count), *self._over_episodes(row, level, count)]
        lowest, highest = self._limits(row)
        return max(min(ends), lowest) + 0.0, min(max(ends), highest) + 0.0

    def _over_trainings(self, row: int, level: float, count: int) -> list[float]:
        mean = self.means[row]
        own = len(self.trials) - 1
        warp = self.model.surrogate.warp
        nearby = self._nearby[0][row]
        freedom = self._nearby[1][row] + own
        squares = ((self.values[row] - mean) ** 2).sum() + (nearby**2).sum()
        slope = warp.slopes(self.means[:, None])[row, 0]
        if freedom < 1:  # only the surrogate's prior says anything of the spread
            squares = max(squares, (self.model.noise[row] / slope) ** 2)
            freedom = 1
        error = np.sqrt(squares / freedom / count)
        half = Estimate(mean, error, freedom + count - len(self.trials)).margin(level)
        warped = warp.undo(warp(self.means[:, None]) + slope * np.array([-half, half]))[row]
        return [mean - half, mean + half, *warped]

    def _over_episodes(self, row: int, level: float, count: int) -> Sequence[float]:
        tests = self.values[row]
        if episodes := self.model.episode_scores(row, self.trials):
            tests = np.concatenate(episodes)
        elif not self._is_count(row):
            return ()
        if len(tests) == 1 and tests[0] not in (0, 1):
            return ()
        tests = np.resize(tests, len(tests) * count // len(self.trials))
        seen = self._seen(row)
        is_rate = self._limits(row) == (0, 1)
        return interval(tests, share=is_rate, observed_range=(seen.min(), seen.max()), level=level)

    def _is_count(self, row: int) -> bool:
        """Whether there are no episodes, only equal whole numbers, which may agree by luck."""
        whole = not (self._seen(row) % 1).any() and not np.ptp(self.values[row])
        return whole and not self.model.episode_scores(row, self.trials)

    def _limits(self, row: int) -> Interval:
        """A measure keeps the sign of all its values and bounds, and a rate stays within 0 to 1."""
        bounds = [bound.value for bound in self.model.target.bounds if bound.row == row]
        seen = np.r_[self._seen(row), bounds]
        if seen.min() >= 0:
            return 0, 1 if np.isin(self._seen(row), (0, 1)).all() and seen.max() <= 1 else np.inf
        return -np.inf, 0 if seen.max() <= 0 else np.inf

    def _seen(self, row: int) -> Floats:
        """A measure's values in every episode, or else in every training, of the whole search."""
        episodes = self.model.episode_scores(row, [*self.model.trials, *self.trials])
        episodes = episodes or self.model.episode_scores(row, self.trials)
        return np.concatenate(episodes or [self.model.surrogate.values[row], self.values[row]])

    @cached_property
    def _nearby(self) -> tuple[Floats, Floats]:
        """The deviations of the other trials near these weights, and their degrees of freedom."""
        model = self.model
        own = [at for at, trial in enumerate(model.trials) if trial in self.trials]
        spread = SeedSpread.near(model.surrogate, model.space.position(self.weights), own)
        return spread.deviations(self.means), spread.freedom
