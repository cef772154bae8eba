"""A task with its rewards multiplied by a constant."""

from dataclasses import dataclass

from gymnasium.vector import VectorEnv
from gymnasium.wrappers.vector import TransformReward

from mogp.core.task import Task, TaskWrapper


@dataclass
class _ScaledTask(TaskWrapper):
    factor: float

    def make_envs(self, count: int, seed: int) -> VectorEnv:
        envs = self.task.make_envs(count, seed)
        return TransformReward(envs, lambda rewards: self.factor * rewards)


def scaled_task(task: Task, factor: float) -> Task:
    """Scale matters to a learner whose prior and noise are fixed, as the paper's are."""
    return task if factor == 1 else _ScaledTask(task, factor)
