"""Multi-objective GP-SARSA (Ultes et al. 2017): one policy for every weighting of the rewards.

**The kernel.** Q(b, a, w) is the expected return of the scalarised reward w·r, after action a in
belief state b. Its prior is a Gaussian process with zero mean and the composite kernel

    k((b, a, w), (b', a', w')) = delta(a, a') (b·b' + u·u'),    u = w / |w|

This is their equation 9, where delta is 1 for the same action and 0 otherwise. The weights sum to 1
in the reward. In the kernel they have unit length, as every block of the state has in the authors'
code. The bracket is the dot product of the features x = (b, u), so no function k is needed: the
process is one Bayesian linear regression for each action, Q = theta[a]·x.

**The update.** GP-SARSA (Engel, Mannor and Meir 2005) explains each reward of an episode as a
temporal difference, with independent noise e of variance sigma^2 on each step's return:

    w·r[t] = Q[t] - gamma Q[t+1] + e[t] - gamma e[t+1]

Discounting and summing these from step t to the end of the episode leaves

    y[t] = w·r[t] + gamma w·r[t+1] + ... = Q[t] + e[t]

so regressing the returns y gives the same posterior. (A truncated episode bootstraps from max Q.)
Each step (x, a, y) updates the mean m and the covariance C of theta[a]:

    v = x·Cx + sigma^2,    m += Cx (y - m·x) / v,    C -= Cx (Cx)^T / v

`gp/linear.py` does this on a square root S of the covariance, C = S S^T.

**The policy.** Each training episode draws new weights (`Learner.sample_weights`). Training is by
Thompson sampling, with the standard deviation multiplied by `exploration`. Testing is greedy.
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
    noise: float = Field(5.0, ge=1e-4, le=1e9)  # sigma, the noise's standard deviation
    prior_scale: float = Field(1.0, gt=0, le=1e9)  # multiplies the prior's standard deviation


class PaperLearner(Learner[PaperSettings]):
    """GP-SARSA with the composite kernel, solved exactly."""

    name = "paper"
    settings_type = PaperSettings
    incremental = True
    weights_are_inputs = True

    def __init__(self, spec: TaskSpec, settings: PaperSettings) -> None:
        super().__init__(spec, settings)
        self._belief_features, belief_size = state_map(spec)
        # A separate regression for each action gives the kernel's delta(a, a').
        self.posterior = LinearPosterior(
            len(spec.actions),
            belief_size + len(spec.objectives),
            settings.prior_scale,
            settings.noise,
        )

    def features(self, observations: Floats, weights: Floats) -> Floats:
        """The features x = (b, w / |w|), of shape (rows, belief size + objectives)."""
        lengths = np.hypot.reduce(weights, axis=1, keepdims=True)  # quicker than linalg.norm
        beliefs = self._belief_features(observations)
        return np.concatenate([beliefs, weights / lengths], axis=1, dtype=float)

    def means(self, observations: Floats, weights: Floats) -> Floats:
        """The posterior mean of Q, m·x, of shape (rows, actions)."""
        return self.posterior.means(self.features(observations, weights))

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        """The posterior standard deviation of Q, sqrt(x·Cx), of shape (rows, actions)."""
        return np.sqrt(self.posterior.variances(self.features(observations, weights), masks))

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        """Take the allowed action with the highest mean + exploration x deviation x N(0, 1)."""
        features = self.features(observations, weights)
        return self.posterior.thompson_sample(features, masks, self.settings.exploration, keys)

    def learn(self, episodes: Episodes) -> None:
        """The GP-SARSA update: add each step's (x, y) to the regression of the action taken.

        The discounted returns y come from `Learner.utility_targets`, in `base.py`.
        """
        features = self.features(episodes.observations, episodes.step_weights)
        self.posterior.update(features, episodes.actions, self.utility_targets(episodes))

    def arrays(self) -> dict[str, np.ndarray]:
        """Each action's posterior, over the state's features and then the weights.

        `mean` is (actions, features). `root` is (actions, features, features), a square root of
        each covariance.
        """
        return {"mean": self.posterior.mean, "root": self.posterior.root}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.posterior.set_state(**self.checked_arrays(arrays))
