"""Early stopping: end a seed's training once doubling its steps has gained little utility."""

from dataclasses import replace

import numpy as np

from mogp.commands.balance.replicate import Replicate
from mogp.commands.balance.snapshots import Snapshots, early_stopping_points
from mogp.core.arrays import Floats
from mogp.core.streams import Phase
from mogp.learners.base import Learner
from mogp.learners.deep.learner import DeepLearner

MIN_GAIN = 0.02  # as a fraction of the range of utility
_VALIDATION_WEIGHTS, _MIN_VALIDATION_EPISODES = 15, 8


class EarlyStopping:
    """Validates the policy on episodes that no test uses, so stopping flatters no verdict."""

    def __init__(
        self, replicate: Replicate, grid: Floats, snapshots: Snapshots, scores: dict[int, Floats]
    ) -> None:
        episodes = max(replicate.eval_episodes // 4, _MIN_VALIDATION_EPISODES)
        self._validator = replace(replicate, eval_episodes=episodes)
        self._grid = np.random.default_rng(0).permutation(grid)[:_VALIDATION_WEIGHTS]
        self._points = early_stopping_points(replicate)
        self._snapshots = snapshots
        self.scores = scores  # mean rewards, (weights, objectives), by the steps trained
        self.gain: float | None = None  # the mean of the latest `relative_gains`

    def should_stop(self, learner: Learner) -> bool:
        """Validate the policy if it has just passed a stopping point, and say whether to stop."""
        last_validated = max(self.scores, default=0)
        if not any(last_validated < point <= learner.steps for point in self._points):
            return False
        gains = self.validate(learner)
        if gains is None:
            return False
        if not isinstance(learner, DeepLearner):
            return bool(gains.mean() < MIN_GAIN)
        # A network may do the same at every weight for a long time before it finds a reward, and
        # its scores are noisy. So it stops only if it uses its weights and has clearly converged.
        uses_weights = len(gains) == 1 or np.ptp(self.scores[learner.steps], axis=0).any()
        standard_error = gains.std() / np.sqrt(len(gains))
        return bool(uses_weights and gains.mean() + standard_error < MIN_GAIN)

    def validate(self, learner: Learner) -> Floats | None:
        """Compare the policy with itself after half as many steps, if that has been kept."""
        before = self._score_at_half(learner.steps)
        after = self.scores[learner.steps] = self._score(learner)
        gains = None if before is None else relative_gains(self._grid, before, after)
        self.gain = None if gains is None else float(gains.mean())
        return gains

    def _score_at_half(self, steps: int) -> Floats | None:
        for earlier, score in self.scores.items():
            if 0.4 < earlier / steps < 0.6:
                return score
        snapshot = self._snapshots.nearest(steps / 2)
        return None if snapshot is None else self._score(snapshot)

    def _score(self, learner: Learner) -> Floats:
        return self._validator.test(learner.act, self._grid, Phase.COLLECT).totals.mean(axis=1)


def relative_gains(grid: Floats, before: Floats, after: Floats) -> Floats:
    """Return the gain in utility at each weight vector, as a fraction of the range of utility.

    `before` and `after` are mean rewards, (weights, objectives). As in the check of convergence,
    the range at a weight vector is the weighted sum of the objectives' ranges.
    """
    both = np.concatenate([before, after])
    ranges = np.ptp(both, axis=0) + 1e-6 * np.abs(both).max(axis=0) + 1e-12
    return ((after - before) * grid).sum(axis=1) / (grid @ ranges)
