"""Turn observations and weights, in any units, into the inputs of the networks."""

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.episodes import Episodes
from mogp.core.task import TaskSpec
from mogp.learners.model.coding import States

CLIP = 10.0  # standard deviations; a rare value would otherwise swamp the other columns
WEIGHT_GAIN = 3.0  # gives the weights about the spread of a standardised column


class Moments:
    """The mean and variance of each column of all rows so far (Chan, Golub and LeVeque 1979)."""

    def __init__(self, columns: int) -> None:
        self.count, self.mean, self.variance = np.zeros(()), np.zeros(columns), np.zeros(columns)

    def add(self, rows: Floats) -> None:
        self.count += len(rows)
        share, shift = len(rows) / self.count, rows.mean(axis=0) - self.mean
        self.variance += share * (rows.var(axis=0) - self.variance + (1 - share) * shift**2)
        self.mean += share * shift

    @property
    def deviation(self) -> Floats:
        """The standard deviation, or 1 for a column that has varied only by rounding."""
        deviation = np.sqrt(self.variance)
        return np.where(deviation > 1e-10 * np.abs(self.mean), deviation, 1)


class Inputs:
    """An input row is the standardised observation, the weights, and their shares of the reward.

    If one objective is in thousands and another in fractions, all the weights that trade them off
    lie in one corner of the simplex. The shares spread that corner out.
    """

    def __init__(self, spec: TaskSpec) -> None:
        self.states = States(spec.observation)  # makes categories one-hot
        self.observations = Moments(self.states.width)
        self.rewards = Moments(len(spec.objectives))
        self.width = self.states.width + 2 * len(spec.objectives)

    def __call__(self, observations: Floats, weights: Floats) -> Floats:
        """(rows, width), in single precision."""
        standard = (self.states.encode(observations) - self.observations.mean) / self.spread
        both = np.hstack([weights, self.shares(weights)]) - 1 / weights.shape[1]
        return np.hstack([standard.clip(-CLIP, CLIP), WEIGHT_GAIN * both], dtype=np.float32)

    def update(self, episodes: Episodes) -> None:
        self.observations.add(self.states.encode(episodes.observations))
        self.rewards.add(episodes.rewards)

    @property
    def spread(self) -> Floats:
        """What each column is divided by. One-hot columns keep their scale, however rare."""
        return np.where(self.states.indicators, 1, self.observations.deviation)

    @property
    def reward_scales(self) -> Floats:
        """Each objective's root mean square reward. One not yet paid is taken as the largest."""
        scales = np.sqrt(self.rewards.variance + self.rewards.mean**2)
        return np.where(scales > 0, scales, scales.max() or 1)

    def shares(self, weights: Floats) -> Floats:
        """Each objective's share of the weighted reward: (rows, objectives)."""
        scaled = weights * self.reward_scales
        return scaled / scaled.sum(axis=1, keepdims=True)

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{name}_{part}": array
            for name, moments in (("observation", self.observations), ("reward", self.rewards))
            for part, array in vars(moments).items()
        }
