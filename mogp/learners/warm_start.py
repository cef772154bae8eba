"""Starting GP-SARSA from logs, the next step that Henderson et al. (2008) propose.

The learner first learns from the logged episodes. Then, in its early training, it may only take
actions that the logs' behaviour model S finds likely enough; that limit fades to nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from mogp.core.arrays import Floats, Ints, Masks
from mogp.core.episodes import Episodes
from mogp.core.streams import Phase, episode_keys
from mogp.core.task import Task, TaskSpec
from mogp.learners.base import Learner


@dataclass(frozen=True)
class WarmStart:
    """Logged episodes and their S. It can be sent to any worker."""

    episodes: Episodes
    behaviour: Callable[[Floats, Masks], Floats]  # each action's probability, for each row
    threshold: float = 0.3  # at first, an action needs this share of the largest probability
    fade: int = 1000  # the training episodes after which every action is open

    def apply(
        self, task: Task, learner: Learner, *, seed: int, weights: Floats | None = None
    ) -> Task:
        """Teach a new learner the logs, and return the task to train it on. Test on the original.

        Each logged episode is learned under random weights, unless `weights` fixes one vector.
        """
        count = len(self.episodes)
        if weights is None:
            asked = learner.sample_weights(episode_keys(~seed, Phase.COLLECT, 0, count))
        else:
            asked = np.tile(weights, (count, 1))
        learner.learn(replace(self.episodes, weights=asked))
        return _GuidedTask(task, learner, self)

    def narrowed(self, observations: Floats, masks: Masks, trained: int) -> Masks:
        if trained >= self.fade:
            return masks
        likelihood = self.behaviour(observations, masks)
        least = self.threshold * (1 - trained / self.fade) ** 3 * likelihood.max(axis=1)
        return masks * (likelihood >= least[:, None])


@dataclass(frozen=True)
class _GuidedTask:
    task: Task
    learner: Learner
    start: WarmStart

    @property
    def spec(self) -> TaskSpec:
        return self.task.spec

    def make_envs(self, count: int, seed: int) -> VectorEnv:
        return _GuidedEnvs(self.task.make_envs(count, seed), self)


class _GuidedEnvs(VectorWrapper):
    def __init__(self, envs: VectorEnv, task: _GuidedTask) -> None:
        super().__init__(envs)
        self._task = task

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(**arguments)
        return observations, self._narrowed(observations, info)

    def step(self, actions: Ints) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        return observations, rewards, terminated, truncated, self._narrowed(observations, info)

    def _narrowed(self, observations: Floats, info: dict[str, Any]) -> dict[str, Any]:
        start, trained = self._task.start, self._task.learner.episodes
        return {**info, "action_mask": start.narrowed(observations, info["action_mask"], trained)}
