"""Multi-objective GP-SARSA (Ultes et al. 2017): one policy for every weighting of the rewards.

**The kernel.** Q(b, a, w) is the expected return of the weighted reward w.r, after action a in
belief state b. Its prior is a Gaussian process with zero mean and the composite kernel

    k((b, a, w), (b', a', w')) = delta(a, a') (b.b' + w.w')        (their equation 9)

where delta is 1 for the same action and 0 otherwise. The bracket is the dot product x.x' of the
features x = (b, w), so the process is one Bayesian linear regression for each action, Q(b, a, w) =
theta_a.x, and needs no sparse approximation.

**The update.** GP-SARSA (Engel, Mannor and Meir 2005) explains each reward of an episode as a
temporal difference, with independent noise n of variance sigma^2 on each step's return:

    w.r[t] = Q[t] - gamma Q[t+1] + n[t] - gamma n[t+1]

Discounting and summing these from step t to the end of the episode leaves

    y[t] = w.r[t] + gamma w.r[t+1] + ... = Q[t] + n[t]

so the same posterior comes from regressing the returns y. Each step (x, a, y) updates the mean m
and covariance C of theta_a, which `gp/linear.py` does on a square root of C:

    g = C x / (x.C x + sigma^2),    m += g (y - m.x),    C -= g (C x)'

**The policy.** Each training episode draws new weights w (`Learner.sample_weights`). Training takes
the action with the highest draw from a widened posterior, as Gasic and Young (2014) do, and testing
takes the one with the highest mean.
"""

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
    batch: int = Field(25, ge=1, le=4096)  # episodes between updates; the paper has 1
    noise: float = Field(5.0, ge=1e-4, le=1e9)  # sigma
    prior_scale: float = Field(1.0, gt=0, le=1e9)  # multiplies the prior's standard deviation


class PaperLearner(Learner[PaperSettings]):
    """GP-SARSA with the composite kernel, solved exactly."""

    name = "paper"
    settings_type = PaperSettings
    incremental = True
    weights_are_inputs = True

    def __init__(self, spec: TaskSpec, settings: PaperSettings) -> None:
        super().__init__(spec, settings)
        self._beliefs, size = state_map(spec)
        # One regression for each action is the kernel's delta(a, a'); `features` gives the rest.
        self.posterior = LinearPosterior(
            len(spec.actions), size + len(spec.objectives), settings.prior_scale, settings.noise
        )

    def features(self, observations: Floats, weights: Floats) -> Floats:
        """x = (b, w), with w scaled to unit length: (rows, belief size + objectives)."""
        unit = weights / np.hypot.reduce(weights, axis=1, keepdims=True)
        return np.concatenate([self._beliefs(observations), unit], axis=1, dtype=float)

    def means(self, observations: Floats, weights: Floats) -> Floats:
        """The posterior mean of Q, m.x: (rows, actions)."""
        return self.posterior.means(self.features(observations, weights))

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        """The posterior standard deviation of Q, sqrt(x.C x): (rows, actions)."""
        return np.sqrt(self.posterior.variances(self.features(observations, weights), masks))

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        """Take the allowed action with the highest mean + exploration x deviation x N(0, 1)."""
        features = self.features(observations, weights)
        return self.posterior.thompson_sample(features, masks, self.settings.exploration, keys)

    def learn(self, episodes: Episodes) -> None:
        """The GP-SARSA update: condition each step's action on its features x and return y."""
        features = self.features(episodes.observations, episodes.step_weights)
        self.posterior.observe(features, episodes.actions, self.utility_targets(episodes))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"mean": self.posterior.mean, "root": self.posterior.root}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.posterior.set_state(**self.checked_arrays(arrays))
