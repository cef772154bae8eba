"""Turn any kind of policy into an actor that the test loop can run."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from mogp.core.arrays import Floats, Masks
from mogp.core.errors import InputError
from mogp.core.policy import Actor, random_actor
from mogp.core.task import Task, TaskSpec
from mogp.envs.actions import action_codec
from mogp.learners.storage import require_fit
from mogp.policies.hybrid_control import control
from mogp.policies.loading import load_any_policy
from mogp.policies.policy import Policy
from mogp.tasks import require_dialogue


class Subject(NamedTuple):
    """What is tested, and the task as that needs it."""

    task: Task
    actor: Actor
    trained: Policy | None = None


def subject_of(task: Task, policy: Any) -> Subject:
    if policy == "random":
        return Subject(task, random_actor(task.spec))
    if policy == "handcrafted":
        return Subject(task, require_dialogue(task, "the handcrafted policy").handcrafted)
    if callable(policy):
        return Subject(*task.driven_by(_checked(policy, task.spec)))
    if not isinstance(trained := load_any_policy(policy), Policy):
        return Subject(*control(trained, task).for_episodes())
    require_fit(trained._learner.spec, task.spec)
    if trained._learner.spec.details.get("own_features") != task.spec.details.get("own_features"):
        raise InputError(
            "give features= in the test if, and only if, the policy was trained with it"
        )
    return Subject(task, trained._act, trained)


def _checked(function: Callable[..., Any], spec: TaskSpec) -> Callable[[Any, Floats, Masks], Any]:
    """A user's function, whose actions are checked before the environment gets them."""
    codec = action_codec(spec.actions, spec.action_array)
    takes_mask = "mask" in inspect.signature(function).parameters and codec.count > 0

    def choose(observation: Any, weights: Floats, mask: Masks) -> Any:
        value = function(observation, weights, **({"mask": codec.mask(mask)} if takes_mask else {}))
        action = codec.action(value)
        if codec.count and not mask[action]:
            raise InputError(
                f"the policy chose {value!r}, which the action mask forbids. Give the function a "
                "parameter called mask, and choose among the actions that it allows"
            )
        return action

    return choose
