"""Early stopping: end a seed's training once doubling its steps has gained little utility."""

from dataclasses import replace

import numpy as np

from mogp.commands.balance.replicate import Replicate
from mogp.commands.balance.snapshots import Snapshots, early_stopping_points
from mogp.core.arrays import Floats
from mogp.core.streams import Phase
from mogp.learners.base import Learner

MIN_GAIN = 0.02  # as a fraction of the range of utility
_VALIDATION_WEIGHTS = 15


class EarlyStopping:
    """Validates the policy on episodes that no test uses, so stopping flatters no verdict."""

    def __init__(
        self, replicate: Replicate, grid: Floats, snapshots: Snapshots, scores: dict[int, Floats]
    ) -> None:
        episodes = min(replicate.eval_episodes, max(replicate.eval_episodes // 4, 8))
        self._validator = replace(replicate, eval_episodes=episodes)
        self._grid = np.random.default_rng(0).permutation(grid)[:_VALIDATION_WEIGHTS]
        self._points = early_stopping_points(replicate)
        self._snapshots = snapshots
        self.scores = scores  # mean rewards, (weights, objectives), by the steps trained
        self.gain: float | None = None  # the latest `relative_gain`

    def should_stop(self, learner: Learner) -> bool:
        """Validate the policy if it has just passed a stopping point, and say whether to stop."""
        last_validated = max(self.scores, default=0)
        if not any(last_validated < point <= learner.steps for point in self._points):
            return False
        self.validate(learner)
        return self.gain is not None and self.gain < MIN_GAIN

    def validate(self, learner: Learner) -> None:
        """Set `gain` by comparing the policy with itself after half as many steps."""
        before = self._score_at_half(learner.steps)
        after = self.scores[learner.steps] = self._score(learner)
        self.gain = None if before is None else relative_gain(self._grid, before, after)

    def _score_at_half(self, steps: int) -> Floats | None:
        for earlier, score in self.scores.items():
            if 0.4 < earlier / steps < 0.6:
                return score
        snapshot = self._snapshots.nearest(steps / 2)
        return None if snapshot is None else self._score(snapshot)

    def _score(self, learner: Learner) -> Floats:
        return self._validator.test(learner.act, self._grid, Phase.COLLECT).totals.mean(axis=1)


def relative_gain(grid: Floats, before: Floats, after: Floats) -> float:
    """Return the mean gain in utility over the weights, as a fraction of the range of utility.

    `before` and `after` are mean rewards, (weights, objectives). As in the check of convergence,
    the range at a weight vector is the weighted sum of the objectives' ranges.
    """
    both = np.concatenate([before, after])
    ranges = np.ptp(both, axis=0) + 1e-6 * np.abs(both).max(axis=0) + 1e-12
    return float(np.mean(((after - before) * grid).sum(axis=1) / (grid @ ranges)))
