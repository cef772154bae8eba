"""For `tune` with a task: a trainer returns a policy, and we test it."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from mogp.api.policies import Policy
from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.streams import Phase, episode_keys
from mogp.core.task import Task
from mogp.envs.rewards import RewardReader
from mogp.envs.task import GymTask
from mogp.learners import loop
from mogp.learners.storage import require_fit
from mogp.sources.search.trainers.function import Train
from mogp.sources.search.trials import Tested


@dataclass(frozen=True)
class TrainAndTest:
    """Each seed has test episodes of its own, so that fresh trainings are wholly fresh."""

    train: Train
    task: Task
    episodes: int

    def __call__(self, weights: dict[str, float], seed: int) -> Any:
        policy = self.train(dict(weights), seed)
        if isinstance(policy, Policy):
            totals = self._test_ours(policy, weights, seed)
        elif hasattr(policy, "predict"):  # as in Stable-Baselines3
            totals = self._test(lambda seen: policy.predict(seen, deterministic=True)[0], seed)
        elif callable(policy):
            totals = self._test(policy, seed)
        else:
            return policy
        objectives = self.task.spec.objectives
        return Tested(zip(objectives.names, (totals / objectives.scales).T.tolist(), strict=True))

    def _test_ours(self, policy: Policy, weights: Mapping[str, float], seed: int) -> Floats:
        require_fit(policy._learner.spec, self.task.spec)
        objectives = self.task.spec.objectives
        if policy.weights is None and set(weights) != set(objectives.names):
            raise InputError(
                "a policy for all weights can be tested only if the terms are the task's "
                f"objectives, {', '.join(objectives.names)}"
            )
        vector = np.abs(policy.weights or [weights[name] for name in objectives.names])
        grid = vector[None] / vector.sum()
        options = {"seed": seed, "episodes": self.episodes}
        return loop.evaluate(self.task, policy._act, grid, gamma=1, **options).totals[0]

    def _test(self, act: Callable[[Any], Any], seed: int) -> Floats:
        """The user's policy sees the environment's own observations, and gives its own actions."""
        if not isinstance(self.task, GymTask):
            raise InputError("this task takes only mogp's policies: give a Gymnasium id for yours")
        read = RewardReader(self.task.spec.objectives.names)
        totals = np.zeros((self.episodes, len(self.task.spec.objectives)))
        keys = episode_keys(seed, Phase.TEST, 0, self.episodes).tolist()
        with closing(self.task.make_env()) as env:
            for total, key in zip(totals, keys, strict=True):
                observation, _ = env.reset(seed=key % 2**32)
                for left in reversed(range(self.task.max_steps)):
                    action = act(observation)
                    action = np.asarray(action).item() if env.action_space.shape == () else action
                    observation, reward, terminated, truncated, info = env.step(action)
                    total += read(reward, info, terminated or truncated or not left)
                    if terminated or truncated:
                        break
        return totals
