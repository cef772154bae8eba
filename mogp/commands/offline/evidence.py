"""Cross-fitted estimates as the sweeps that a decision takes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mogp.commands.offline.audit import Assignment
from mogp.commands.offline.crossfit import CrossFit
from mogp.commands.offline.results import HYBRID, LEARNER, LOGGED, SUPERVISED
from mogp.core.arrays import Floats
from mogp.core.conventions import Conventions
from mogp.corpora.tables.log import DecisionLog
from mogp.decision.evidence import Sweep
from mogp.decision.results import Point
from mogp.decision.statistics import Design

# One value for each independent group of users. Folds also share the errors of their models, which
# was measured to add up to a fifth to the variance where their policies agree.
SCORES = Design(observed=False, inflation=1.2)
_VAGUE, _MATTERS = 0.35, 0.05  # margins, as shares of an objective's mean and of the utility
_SELDOM = 0.25  # of the rows


@dataclass(frozen=True)
class _Scores(Sweep):
    """An estimator's scores can stray beyond what is possible. Its points must not."""

    possible: Floats = field(kw_only=True)  # (objectives, 2), in their own units

    def point(self, row: int) -> Point:
        point, limits = (
            super().point(row),
            dict(zip(self.objectives.names, self.possible, strict=True)),
        )
        mean = {name: np.clip(each, *limits[name]) + 0.0 for name, each in point.mean.items()}
        ci95 = {name: np.clip(each, *limits[name]) + 0.0 for name, each in point.ci95.items()}
        return Point(weights=point.weights, mean=mean, ci95=ci95, utility=point.utility)


@dataclass(frozen=True)
class Estimates:
    """A log, and what cross-fitting made of it."""

    log: DecisionLog
    fit: CrossFit
    assignment: Assignment
    leaks: dict[str, str]  # what each suspect column gives away, if nobody named it as state

    @property
    def effective(self) -> Floats:
        """(weights,): how many episodes the estimate really rests on."""
        return self.fit.learned.effective

    @cached_property
    def conventions(self) -> Conventions:
        log, objectives = self.log, self.log.schema.objectives
        totals = np.add.reduceat(log.rewards, log.starts) * objectives.scales
        binary = np.isin(totals, (0, 1)).all(axis=0) & (np.ptp(totals, axis=0) > 0)
        return Conventions(
            origin="logged decisions",
            episode="episode" if log.sequential else "decision",
            shares=tuple(np.compress(binary, objectives.names)),
        )

    @cached_property
    def sweeps(self) -> dict[str, Sweep]:
        """The learner's, and the baselines' on the same groups."""
        fit = self.fit
        scores = {
            LEARNER: fit.scores + self._unseen,
            HYBRID: fit.baselines[:, :-1],
            SUPERVISED: np.broadcast_to(fit.baselines[:, -1:], fit.scores.shape),
            LOGGED: np.broadcast_to(fit.logged[:, None], fit.scores.shape),
        }
        return {name: self._sweep(each) for name, each in scores.items()}

    @cached_property
    def gaps(self) -> Floats:
        """(groups, weights, objectives): the learner's raw totals less the logs'."""
        gaps = (self.sweeps[LEARNER].totals - self.sweeps[LOGGED].totals)[0].swapaxes(0, 1)
        return gaps * (np.abs(gaps) > 1e-9 * np.abs(self.fit.logged).max(axis=0))  # not rounding

    @cached_property
    def rare(self) -> list[tuple[str, ...]]:
        """For each weight, the outcomes that weigh heavily there, yet occur too seldom under its
        policy to be measured. What cannot be measured cannot be optimised either."""
        rewards, found = self.log.rewards, []
        counted = (rewards >= 0).all(axis=0) | (rewards <= 0).all(axis=0)
        counted &= (rewards != 0).mean(axis=0) < _SELDOM
        for point in self.sweeps[LEARNER].points():
            means = np.abs(list(point.mean.values()))
            margins = np.ptp(list(point.ci95.values()), axis=1) / 2
            heavy = margins * point.weights > _MATTERS * means @ point.weights
            found.append(
                tuple(np.compress(counted & heavy & (margins > _VAGUE * means), [*point.mean]))
            )
        return found

    @property
    def _unseen(self) -> Floats:
        """Centred noise that keeps a margin for outcomes which the effective sample never met.

        By the rule of three, their rate may be 3 / n, which is two standard errors of 1.5 / n.
        """
        errors = 1.5 * np.outer(1 / self.effective.clip(3), np.ptp(self.log.rewards, axis=0))
        noise = np.resize([1.0, -1.0], len(self.fit.scores))
        return np.multiply.outer(noise - noise.mean(), errors) * np.sqrt(len(noise))

    def _sweep(self, scores: Floats) -> Sweep:
        log, totals = self.log, scores.swapaxes(0, 1)[None]
        values = log.rewards * log.schema.objectives.scales
        lowest = np.where(values.min(axis=0) >= 0, 0, -np.inf)
        highest = np.where(values.max(axis=0) <= 0, 0, np.inf)
        highest[np.isin(log.schema.objectives.names, self.conventions.shares)] = 1
        return _Scores(
            *(log.schema.objectives, self.fit.weights, totals, totals.mean(axis=2)),
            *(self.conventions, SCORES),
            possible=np.column_stack([lowest, highest]),
        )
