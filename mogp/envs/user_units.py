"""A task whose weights are in the user's own units, where a cost may have a negative weight."""

from dataclasses import dataclass
from functools import cached_property

from gymnasium.vector import VectorEnv
from gymnasium.wrappers.vector import TransformReward

from mogp.core.arrays import Floats
from mogp.core.conventions import Conventions
from mogp.core.task import Diagnosis, Objectives, Task, TaskSpec
from mogp.envs.wrappers.weight_space import WeightSpace


@dataclass(frozen=True)
class UserUnits(Task):
    """Negates each term that has a negative weight, since mogp maximises every objective.

    Its scale is negated too, so reports show the term as the environment gives it. The loop and
    the rules then work with the sizes of the weights, and the conventions keep their signs.
    """

    task: Task
    space: WeightSpace

    @cached_property
    def spec(self) -> TaskSpec:
        own = self.task.spec.objectives
        objectives = Objectives(names=own.names, scales=(own.scales * self.space.signs).tolist())
        return self.task.spec.model_copy(update={"objectives": objectives})

    @property
    def max_copies(self) -> int:
        return self.task.max_copies

    @property
    def conventions(self) -> Conventions:
        return Conventions(
            origin=self.task.conventions.origin, weight_signs=self.space.signs.tolist()
        )

    def known_front(self, gamma: float) -> Floats | None:
        front = self.task.known_front(gamma)
        return None if front is None else front * self.space.signs

    def diagnose(self) -> Diagnosis:
        return self.task.diagnose()

    def make_envs(self, count: int, seed: int) -> VectorEnv:
        signs = self.space.signs
        return TransformReward(self.task.make_envs(count, seed), lambda rewards: signs * rewards)


def in_user_units(task: Task, space: WeightSpace) -> Task:
    return task if space.start is None else UserUnits(task, space)
