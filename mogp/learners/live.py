"""Online learning from episodes with real users, which the caller steps through."""

from dataclasses import replace

import numpy as np

from mogp.core.arrays import Floats, Masks
from mogp.core.episodes import Episodes
from mogp.core.streams import Phase, derive_keys, episode_keys
from mogp.learners.base import Learner

_MAX_SHORTFALL = 1.0  # standard deviations by which an explored action may trail the best


class LiveEpisode:
    """One episode with a real user. It explores cautiously, since poor actions annoy people."""

    def __init__(self, learner: Learner, hang_up: int) -> None:
        """If `hang_up` is the greedy action, exploration is unrestricted: it teaches nothing."""
        self._learner, self._hang_up = learner, hang_up
        self._key = episode_keys(0, Phase.TRAIN, learner.episodes, 1)
        self._steps: list[tuple[Floats, Masks, int]] = []
        self._weights: Floats = np.zeros(0)

    def choose(
        self, observation: Floats, mask: Masks, weights: Floats, means: Floats, stds: Floats
    ) -> int:
        """Explore as in training, but take the greedy action in place of a clearly worse one."""
        key = derive_keys(self._key, len(self._steps))
        self._weights = weights[None]
        action = int(self._learner.explore(observation[None], mask[None], self._weights, key)[0])
        greedy = int(np.where(mask, means, -np.inf).argmax())
        tolerance = _MAX_SHORTFALL * np.hypot(stds[action], stds[greedy])
        if means[action] + tolerance < means[greedy] and greedy != self._hang_up:
            action = greedy
        self._steps.append((observation, mask, action))
        return action

    def finish(self, rewards: Floats) -> Episodes:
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
