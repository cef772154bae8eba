"""Turn any kind of policy into an actor that the test loop can run."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from mogp.core.errors import InputError
from mogp.core.policy import Actor, random_actor
from mogp.core.task import Task
from mogp.envs.layers import layers
from mogp.envs.task import GymTask
from mogp.envs.user_units import UserUnits
from mogp.envs.wrappers.weight_space import WeightSpace
from mogp.learners.storage import require_fit
from mogp.policies.external.adapter import Adapter, TaskSpaces
from mogp.policies.external.kinds import batch_policy, is_external
from mogp.policies.hybrid_control import control
from mogp.policies.loading import load_any_policy
from mogp.policies.policy import Policy
from mogp.tasks import require_dialogue


class Subject(NamedTuple):
    """An actor to test, and the task to test it on."""

    task: Task
    actor: Actor
    trained: Policy | None = None  # if it is one of mogp's learners


def subject_of(
    task: Task, policy: Any, space: WeightSpace | None = None, *, conditioned: bool | None = None
) -> Subject:
    """`policy` is "random", "handcrafted", one of mogp's or its file, or another library's.

    `space` and `conditioned` are for another library's: see `batch_policy`.
    """
    if is_external(policy):
        space = space or WeightSpace(terms=task.spec.objectives.names)
        acting = batch_policy(policy, _spaces(task), space, conditioned=conditioned)
        adapter = Adapter(task, acting, space.signs)
        return Subject(adapter, adapter.act)
    if policy == "random":
        return Subject(task, random_actor(task.spec))
    if policy == "handcrafted":
        return Subject(task, require_dialogue(task, "the handcrafted policy").handcrafted)
    if not isinstance(trained := load_any_policy(policy), Policy):
        return Subject(*control(trained, task).for_episodes())
    require_fit(trained._learner.spec, task.spec)
    if trained._learner.spec.details.get("own_features") != task.spec.details.get("own_features"):
        raise InputError(
            "give features= in the test if, and only if, the policy was trained with it"
        )
    return Subject(task, trained._act, trained)


def _spaces(task: Task) -> TaskSpaces:
    task = task.task if isinstance(task, UserUnits) else task
    spec = task.spec
    rows = spaces.Box(-np.inf, np.inf, (len(spec.observation) - 2 * len(spec.wide_columns),))
    if not isinstance(task, GymTask):
        return TaskSpaces(rows, spaces.Discrete(len(spec.actions)))
    with task.make_env() as env:
        observation = rows if spec.details["own_features"] else env.observation_space
        found = TaskSpaces(observation, env.action_space, tuple(map(type, layers(env))))
    return found
