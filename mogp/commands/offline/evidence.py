"""Cross-fitted estimates as the sweeps that a decision takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mogp.commands.offline.audit import Assignment, Leak
from mogp.commands.offline.crossfit import CrossFit
from mogp.commands.offline.results import HYBRID, LEARNER, LOGGED, SUPERVISED
from mogp.core.arrays import Floats
from mogp.core.conventions import Conventions
from mogp.corpora.tables.log import DecisionLog
from mogp.decision.evidence import Sweep
from mogp.decision.statistics import Design, Estimate, estimate

# One value for each independent group of users. Folds also share the errors of their models, which
# was measured to add up to a fifth to the variance where their policies agree.
SCORES = Design(observed=False, inflation=1.2)
_MAX_MARGIN, _MIN_IMPACT = (
    0.35,
    0.05,
)  # margins, as shares of an objective's mean and of the utility
_RARE = 0.25  # of the rows


@dataclass(frozen=True)
class Estimates:
    """A log, its cross-fitted scores, and what the audit found."""

    log: DecisionLog
    fit: CrossFit
    assignment: Assignment
    leaks: Sequence[Leak]  # none if the user named the state's columns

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
            LEARNER: fit.scores,
            HYBRID: fit.baselines[:, :-1],
            SUPERVISED: np.broadcast_to(fit.baselines[:, -1:], fit.scores.shape),
            LOGGED: np.broadcast_to(fit.logged[:, None], fit.scores.shape),
        }
        sweeps = {name: self._sweep(each) for name, each in scores.items()}
        return sweeps | {LEARNER: replace(sweeps[LEARNER], errors=self.errors)}

    @cached_property
    def gaps(self) -> Floats:
        """(groups, weights, objectives): the learner's raw totals less the logs'."""
        gaps = (self.sweeps[LEARNER].totals - self.sweeps[LOGGED].totals)[0].swapaxes(0, 1)
        return gaps * (np.abs(gaps) > 1e-9 * np.abs(self.fit.logged).max(axis=0))  # not rounding

    @cached_property
    def rare(self) -> list[tuple[str, ...]]:
        """For each weight, the outcomes that matter there but are too rare to be measured."""
        rewards, found = self.log.rewards, []
        counted = (rewards >= 0).all(axis=0) | (rewards <= 0).all(axis=0)
        counted &= (rewards != 0).mean(axis=0) < _RARE
        for point in self.sweeps[LEARNER].points():
            means = np.abs(list(point.mean.values()))
            margins = np.ptp(list(point.ci95.values()), axis=1) / 2
            heavy = margins * point.weights > _MIN_IMPACT * means @ point.weights
            found.append(
                tuple(np.compress(counted & heavy & (margins > _MAX_MARGIN * means), [*point.mean]))
            )
        return found

    @cached_property
    def errors(self) -> Floats:
        """(sources, weights, objectives): the learner's standard errors beyond its scores' spread.

        Where the final policy differs from a fold's, the estimate rests on the model, and the
        folds depend on one another. Each adds about the variance of the correction that was left
        out. And by the rule of three, outcomes that an effective sample of n never met may have a
        rate of 3 / n, which is two standard errors of 1.5 / n.
        """
        groups, spans = len(self.fit.unverified), np.ptp(self.log.rewards, axis=0)
        model = self.fit.unverified * np.sqrt(2 * SCORES.inflation / (groups * (groups - 1)))
        unseen = np.diag(spans)[:, None] * 1.5 / self.effective.clip(3)[:, None]
        return np.concatenate([model, unseen])

    def gain(self, row: int, mix: Floats) -> Estimate:
        """The learner's gain over the logs at one weight, in this mix of the raw objectives."""
        return estimate(self.gaps[:, row] @ mix, SCORES, self.errors[:, row] @ mix)

    def _sweep(self, scores: Floats) -> Sweep:
        log, totals = self.log, scores.swapaxes(0, 1)[None]
        values = log.rewards * log.schema.objectives.scales
        lowest = np.where(values.min(axis=0) >= 0, 0, -np.inf)
        highest = np.where(values.max(axis=0) <= 0, 0, np.inf)
        highest[np.isin(log.schema.objectives.names, self.conventions.shares)] = 1
        return Sweep(
            *(log.schema.objectives, self.fit.weights, totals, totals.mean(axis=2)),
            *(self.conventions, SCORES),
            limits=np.column_stack([lowest, highest]),
        )
