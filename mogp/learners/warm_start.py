"""Start GP-SARSA from logs, the next step that Henderson et al. (2008) propose.

The learner first learns from the logged episodes. In its early training it then explores only among
actions that a model of the logged policy finds likely, a limit that fades to nothing. Its greedy
action is always allowed, or an overestimate of an unlikely action would never be corrected.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.policy import Actor
from mogp.core.streams import Phase, episode_keys
from mogp.learners.base import Learner

_DRAWS, _PASSES = 6, 4  # the weight vectors drawn for each logged episode, and the most it is given


@dataclass(frozen=True)
class WarmStart:
    """Logged episodes and a model of the policy that made them. It can be sent to any worker."""

    episodes: Episodes
    behaviour: Callable[[Floats, Masks], Floats]  # each action's probability, for each row
    taught: Episodes | None  # what the learner learns from; None for logs with no rewards
    threshold: float = (
        0.3  # at first, actions below this fraction of the top probability are masked
    )
    fade: int = 500  # the training episodes after which every action is open
    notes: tuple[str, ...] = ()  # how the logs were read

    def teach(self, learner: Learner, seed: int) -> Actor:
        """Train a new learner on the logs, and return the exploration policy to go on with."""
        if self.taught is not None:
            for weights in _teaching_weights(self.taught, learner, seed):
                learner.learn(replace(self.taught, weights=weights))

        def explore(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
            if learner.episodes < self.fade:
                greedy = learner.act(observations, masks, weights, keys)
                masks = self.narrowed(observations, masks, learner.episodes)
                masks[np.arange(len(masks)), greedy] = 1
            return learner.explore(observations, masks, weights, keys)

        return explore

    def narrowed(self, observations: Floats, masks: Masks, trained: int) -> Masks:
        """Mask the actions that the logged policy rarely took, less so as `trained` grows."""
        likelihood = self.behaviour(observations, masks)
        least = self.threshold * max(1 - trained / self.fade, 0) ** 3 * likelihood.max(axis=1)
        return masks * (likelihood >= least[:, None])


def _teaching_weights(episodes: Episodes, learner: Learner, seed: int) -> Floats:
    """The weights under which each episode is taught: (passes, episodes, objectives)."""
    count = len(episodes)
    keys = episode_keys(~seed, Phase.COLLECT, 0, _DRAWS * count).reshape(_DRAWS, count)
    draws = np.array([learner.sample_weights(row) for row in keys])
    if learner.weights_are_inputs:
        return draws[:_PASSES]
    # Targets bootstrap on the greedy policy, so give each episode the weights it does best under:
    # there the logged policy is closest to greedy.
    utilities = (draws * episodes.totals).sum(axis=2)
    return draws[utilities.argmax(axis=0), np.arange(count)][None]
