"""Multi-objective GP-SARSA as in Ultes et al. (2017): k = delta(a, a') x (b.b' + w.w')."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.task import TaskSpec
from mogp.gp.features import state_map
from mogp.gp.linear import LinearPosterior
from mogp.learners.base import Learner, LearnerSettings


class PaperSettings(LearnerSettings):
    batch: int = Field(25, ge=1, le=4096)  # 1 is the paper's algorithm
    noise: float = Field(5.0, ge=1e-4, le=1e9)  # the standard deviation of a return
    prior_scale: float = Field(1.0, gt=0, le=1e9)


class PaperLearner(Learner[PaperSettings]):
    """For episodes that terminate, the temporal-difference GP is a regression of the returns."""

    name = "paper"
    settings_type = PaperSettings
    incremental = True
    weights_are_inputs = True

    def __init__(self, spec: TaskSpec, settings: PaperSettings) -> None:
        super().__init__(spec, settings)
        self._beliefs, size = state_map(spec)
        size += len(spec.objectives)  # a sum of dot products is that of the inputs side by side
        self.posterior = LinearPosterior(
            len(spec.actions), size, settings.prior_scale, settings.noise
        )

    def features(self, observations: Floats, weights: Floats) -> Floats:
        unit = weights / np.hypot.reduce(weights, axis=1, keepdims=True)
        return np.concatenate([self._beliefs(observations), unit], axis=1, dtype=float)

    def means(self, observations: Floats, weights: Floats) -> Floats:
        return self.posterior.means(self.features(observations, weights))

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        return np.sqrt(self.posterior.variances(self.features(observations, weights), masks))

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        features = self.features(observations, weights)
        return self.posterior.best_draws(features, masks, self.settings.exploration, keys)

    def learn(self, episodes: Episodes) -> None:
        features = self.features(episodes.observations, episodes.step_weights)
        self.posterior.observe(features, episodes.actions, self.utility_targets(episodes))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"mean": self.posterior.mean, "root": self.posterior.root}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.posterior.adopt(**self.checked_arrays(arrays))
