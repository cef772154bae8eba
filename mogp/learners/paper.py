"""Multi-objective GP-SARSA as in Ultes et al. (2017): k = delta(a, a') x (b.b' + w.w')."""

from collections.abc import Callable, Mapping

import numpy as np
from pydantic import Field

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.task import TaskSpec
from mogp.gp.parts import Delta, Linear
from mogp.learners.base import Learner, Settings
from mogp.learners.features import feature_map


class PaperSettings(Settings):
    batch: int = Field(25, ge=1, le=4096)  # 1 is the paper's algorithm
    noise: float = Field(5.0, ge=1e-4, le=1e9)  # the standard deviation of a return
    prior_scale: float = Field(1.0, gt=0, le=1e9)


class PaperLearner(Learner[PaperSettings]):
    """For episodes that terminate, the temporal-difference GP is a regression of the returns."""

    name = "paper"
    settings_type = PaperSettings

    def __init__(self, spec: TaskSpec, settings: PaperSettings) -> None:
        super().__init__(spec, settings)
        self._beliefs, size = state_map(spec)
        belief, weights = Linear({"belief": size}), Linear({"weights": len(spec.objectives)})
        self.kernel = Delta(len(spec.actions)) * (belief + weights)
        self.posterior = self.kernel.prior(settings.prior_scale, settings.noise)

    def features(self, observations: Floats, weights: Floats) -> Floats:
        unit = weights / np.hypot.reduce(weights, axis=1, keepdims=True)
        return self.kernel.linear.features(belief=self._beliefs(observations), weights=unit)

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


def state_map(spec: TaskSpec) -> tuple[Callable[[Floats], Floats], int]:
    """What turns observations into the kernel's belief vectors, and their size."""
    if spec.structure is None:
        features = feature_map(spec)
        return features, features.size
    start, stop = spec.structure.state
    return (lambda observations: observations[:, start:stop]), stop - start
