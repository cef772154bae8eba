"""Cross-fitted scores as the sweeps that a decision takes, and as gains over the logs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mogp.commands.offline.audit import Audit
from mogp.commands.offline.crossfit import CrossFit
from mogp.commands.offline.results import HYBRID, LEARNER, LOGGED, SUPERVISED
from mogp.core.arrays import Floats
from mogp.core.conventions import Conventions
from mogp.corpora.tables.log import DecisionLog
from mogp.decision.evidence import Sweep
from mogp.decision.statistics import Design, Estimate, estimate

# One score for each independent group of users. Folds also share the errors of their models, which
# was measured to add up to a fifth to the variance where their policies agree.
SCORES = Design(observed=False, inflation=1.2)
_FIXED = Design(observed=False)  # for a policy that was not learned
# An outcome is too rare to measure if it occurs in under _RARE of the rows, and its interval's
# half-width is over both _MAX_MARGIN of its mean and, once weighted, _MIN_IMPACT of the utility.
_RARE, _MAX_MARGIN, _MIN_IMPACT = 0.25, 0.35, 0.05
_ROUNDING = 1e-6  # a score this small, relative to the outcomes, is rounding error


@dataclass(frozen=True)
class Estimates:
    """A log, its cross-fitted scores, and what the audit found."""

    log: DecisionLog
    fit: CrossFit
    audit: Audit

    @property
    def effective(self) -> Floats:
        """(weights,): the effective sample size, in episodes."""
        return self.fit.learned.effective

    @cached_property
    def conventions(self) -> Conventions:
        """An objective that is always 0 or 1 is shown as a percentage, unless it is a cost."""
        objectives = self.log.schema.objectives
        shares = self._is_binary & (np.array(objectives.scales) > 0)
        return Conventions(
            origin="logged decisions",
            episode="episode" if self.log.sequential else "decision",
            shares=tuple(np.compress(shares, objectives.names)),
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
        sweeps = {name: self._sweep(each, fit.weights, SCORES) for name, each in scores.items()}
        return sweeps | {LEARNER: replace(sweeps[LEARNER], errors=self._errors)}

    @cached_property
    def constants(self) -> Sweep:
        """A row for each action, given to everyone. Its weights mean nothing."""
        scores, effective = self.fit.constants.robust, self.fit.constants.effective
        sweep = self._sweep(scores, np.zeros(scores.shape[1:]), _FIXED)
        return replace(sweep, errors=self._unseen_errors(scores, effective))

    @cached_property
    def spreads(self) -> Floats:
        """(objectives,): the standard deviation of the logged episodes' totals."""
        return self._totals.std(axis=0)

    def gain(self, row: int, mix: Floats, sweep: Sweep | None = None) -> Estimate:
        """The learner's gain over the logs, or another sweep's, in a mix of raw objectives."""
        sweep = sweep or self.sweeps[LEARNER]
        gaps = self._without_rounding((sweep.totals[0, row] - self.fit.logged)[:, None])[:, 0]
        return estimate(gaps @ mix, sweep.design, sweep.value_errors[:, row] * self._scales @ mix)

    def contrast(self, rows: Floats, mix: Floats) -> Estimate:
        """A weighted sum of the learner's rows, such as one less another, in such a mix.

        Any further entries of `rows` are for the rows of `constants`.
        """
        learned, fixed = np.split(rows, [len(self.fit.weights)])
        scores = learned @ (self.sweeps[LEARNER].totals[0] @ mix)
        if len(fixed):
            scores += fixed @ (self.constants.totals[0] @ mix)
        return estimate(scores, SCORES, self._errors @ mix @ learned)

    @cached_property
    def rare(self) -> list[tuple[str, ...]]:
        """For each weight, the outcomes that matter there but are too rare to be measured."""
        rewards, found = self.log.rewards, []
        is_rare = (rewards >= 0).all(axis=0) | (rewards <= 0).all(axis=0)
        is_rare &= (rewards != 0).mean(axis=0) < _RARE
        for point in self.sweeps[LEARNER].points():
            means = np.abs(list(point.mean.values()))
            margins = np.ptp(list(point.ci95.values()), axis=1) / 2
            matters = margins * point.weights > _MIN_IMPACT * means @ point.weights
            is_vague = margins > _MAX_MARGIN * means
            found.append(tuple(np.compress(is_rare & matters & is_vague, [*point.mean])))
        return found

    @property
    def _scales(self) -> Floats:
        return np.array(self.log.schema.objectives.scales)

    @cached_property
    def _totals(self) -> Floats:
        return np.add.reduceat(self.log.rewards, self.log.starts) * self._scales

    @cached_property
    def _is_binary(self) -> np.ndarray:
        return np.isin(self._totals, (0, 1)).all(axis=0) & (np.ptp(self._totals, axis=0) > 0)

    @cached_property
    def _errors(self) -> Floats:
        """(sources, weights, objectives): the learner's standard errors beyond its scores' spread.

        Where the final policy differs from a fold's, the estimate rests on the model, and the
        folds depend on one another. Each adds about the variance of the correction that was left
        out.
        """
        groups = len(self.fit.unverified)
        model = self.fit.unverified * np.sqrt(2 * SCORES.inflation / (groups * (groups - 1)))
        return np.concatenate([model, self._unseen_errors(self.fit.scores, self.effective)])

    def _unseen_errors(self, scores: Floats, effective: Floats) -> Floats:
        """A source of error for each objective, for outcomes that the effective sample never met.

        By the rule of three their rate may be 3 / n, which is two standard errors of 1.5 / n. For
        single decisions that is a floor on the standard error. An episode could meet such an
        outcome at any of its steps, so there it is added in full.
        """
        least = 1.5 * np.ptp(self.log.rewards, axis=0) / effective.clip(3)[:, None]
        shown = 0 if self.log.sequential else scores.var(axis=0) / len(scores)
        return np.eye(scores.shape[2])[:, None] * np.sqrt(np.maximum(least**2 - shown, 0))

    def _without_rounding(self, scores: Floats) -> Floats:
        """Set a policy's scores to 0 where they are all only rounding error."""
        return scores * (
            np.abs(scores).mean(axis=0) > _ROUNDING * np.abs(self._totals).mean(axis=0)
        )

    def _sweep(self, scores: Floats, grid: Floats, design: Design) -> Sweep:
        totals = self._without_rounding(scores).swapaxes(0, 1)[None]
        values = self.log.rewards * self._scales
        lowest = np.where(values.min(axis=0) >= 0, 0, -np.inf)
        highest = np.where(self._is_binary, 1, np.where(values.max(axis=0) <= 0, 0, np.inf))
        return Sweep(
            *(self.log.schema.objectives, grid, totals, totals.mean(axis=2)),
            *(self.conventions, design),
            limits=np.column_stack([lowest, highest]),
        )
