"""Learning from episodes that someone else runs, one step at a time."""

from dataclasses import replace

import numpy as np

from mogp.core.arrays import Floats, Masks
from mogp.core.episodes import Episodes
from mogp.core.streams import Phase, derive_keys, episode_keys
from mogp.learners.base import Learner

_PLAUSIBLE = 1.0  # in deviations: how near the best mean an action must come to be tried


class LiveEpisode:
    """One episode with a real user, where every poor action has a price."""

    def __init__(self, learner: Learner, giving_up: int) -> None:
        """Any action may be tried in place of `giving_up`, from which nothing is learned."""
        self._learner, self._giving_up = learner, giving_up
        self._key = episode_keys(0, Phase.TRAIN, learner.episodes, 1)
        self._steps: list[tuple[Floats, Masks, int]] = []
        self._weights: Floats = np.zeros(0)

    def choose(
        self, observation: Floats, mask: Masks, weights: Floats, means: Floats, deviations: Floats
    ) -> int:
        """Explore as in training, but only among the actions that may well be the best."""
        learner, key = self._learner, derive_keys(self._key, len(self._steps))
        row, weights = observation[None], weights[None]
        action = int(learner.explore(row, mask[None], weights, key)[0])
        best = int(np.where(mask, means, -np.inf).argmax())
        doubt = _PLAUSIBLE * np.hypot(deviations[action], deviations[best])
        if means[action] + doubt < means[best] and best != self._giving_up:
            action = best
        self._steps.append((observation, mask, action))
        self._weights = weights
        return action

    def finished(self, rewards: Floats) -> Episodes:
        """The whole episode, given its rewards: (steps, objectives)."""
        observations, masks, actions = map(np.array, zip(*self._steps, strict=True))
        return Episodes(
            observations=observations,
            masks=masks,
            actions=actions,
            rewards=rewards,
            lengths=np.array([len(actions)]),
            weights=self._weights,
            terminated=np.ones(1, bool),
            final_observations=observations[-1:],
            final_masks=masks[-1:],
        )


def learn_episode(learner: Learner, episode: Episodes, reward_factor: float) -> None:
    """Update the learner on one episode, with its rewards scaled as they were in training."""
    learner.learn(replace(episode, rewards=episode.rewards * reward_factor))
    learner.episodes += 1
    learner.steps += len(episode.actions)
