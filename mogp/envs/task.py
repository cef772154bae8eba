"""Any Gymnasium environment with several objectives, as a `Task`."""

import dataclasses
import importlib
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec, load_env_creator

from mogp.core.arrays import Floats
from mogp.core.errors import InputError, import_extra, require_at_least
from mogp.core.task import DEFAULT_MAX_STEPS, Coordinate, Objectives, Structure, Task, TaskSpec
from mogp.envs.actions import ListedActions, action_codec, describe_actions
from mogp.envs.batch import GymBatch, reset_result, step_result
from mogp.envs.rewards import declared, declared_objectives, numbered
from mogp.envs.spaces import (
    check_width,
    describe_observations,
    flatten_observation,
)

__all__ = ["GymTask", "flatten_observation", "gym_task"]


@dataclasses.dataclass(frozen=True)
class GymTask(Task):
    """Made by `gym_task`."""

    spec: TaskSpec
    factory: Callable[[], Env]
    registration: EnvSpec | None  # what the factory may look up, for a worker that lacks it
    features: Callable[[Any], Any] | None
    max_steps: int

    def make_env(self) -> Env:
        """One environment, as its author wrote it."""
        if self.registration is not None:
            gymnasium.registry.setdefault(self.registration.id, self.registration)
        return _quietly(self.factory)

    def make_envs(self, count: int, seed: int) -> GymBatch:
        envs = [self.make_env() for _ in range(count)]
        if len({id(env.unwrapped) for env in envs}) < count:
            raise InputError("the function must make a new environment each time it is called")
        return GymBatch(envs, self.spec, self.features, self.max_steps)

    def known_front(self, gamma: float) -> Floats | None:
        """The discounted returns that the environment says are optimal, one a row, if it says."""
        with closing(self.make_env()) as env:
            if (pareto_front := declared(env, "pareto_front")) is None or _reshapes_rewards(env):
                return None
            front = np.array(pareto_front(gamma), float)
            own_names = declared(env, "objective_names")
        names = self.spec.objectives.names
        if own_names is not None and set(names) <= set(own_names):
            front = front[:, [list(own_names).index(name) for name in names]]
        # A wrapper may have added or dropped objectives, and then the front is another task's.
        return front if front.shape[1:] == (len(names),) else None


def gym_task(
    source: str | Callable[[], Env],
    *,
    objectives: Sequence[str] | None = None,
    features: Callable[[Any], Any] | None = None,
    max_steps: int | None = None,
) -> GymTask:
    """Describe the environment that an id names, or that a function makes.

    `objectives` names the reward's columns, or the keys of `info` that hold its terms. `features`
    turns an observation into the numbers to learn from. Episodes are cut off at `max_steps`.
    """
    if max_steps is not None:
        require_at_least("max_steps", max_steps, 1)
    if features is not None and not callable(features):
        raise InputError(f"features must be a function of an observation, not {features!r}")
    factory = _factory(source, max_steps)
    with closing(_first_env(factory, source)) as env:
        made_from = env.unwrapped.spec
        env_id = made_from.id if made_from else None
        name = env_id or type(env.unwrapped).__name__
        limit = int(max_steps or declared(env, "_max_episode_steps") or DEFAULT_MAX_STEPS)
        try:
            actions, array = describe_actions(env.action_space)
            observation = _observation(env, features)
            fields = {
                "name": name,
                "source": "environment",
                "env_id": env_id,
                "actions": actions,
                "action_array": array,
                "observation": observation,
                "objectives": declared_objectives(env, objectives)
                or _probe(env, action_codec(actions, array)),
                "structure": None if features else _structure(env),
                "details": {
                    "max_steps": limit,
                    "own_features": features is not None,
                    "arguments": _plain_arguments(made_from),
                },
            }
            spec = TaskSpec.checked(fields, "")
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return GymTask(spec, factory, _portable(gymnasium.registry.get(env_id or "")), features, limit)


def _plain_arguments(made_from: EnvSpec | None) -> str | None:
    """Those given to `gymnasium.make`. Other objects would print differently in each process."""
    given = made_from.kwargs.items() if made_from else ()
    plain = [f"{name}={value!r}" for name, value in given if isinstance(value, str | int | float)]
    return ", ".join(sorted(plain)) or None


def _reshapes_rewards(env: Env) -> bool:
    while isinstance(env, gymnasium.Wrapper) and not isinstance(env, gymnasium.RewardWrapper):
        env = env.env
    return isinstance(env, gymnasium.RewardWrapper)


def _factory(source: str | Callable[[], Env], max_steps: int | None) -> Callable[[], Env]:
    if isinstance(source, str):
        # Gymnasium's checker warns of every vector reward.
        env_id = _registered_id(source)
        return partial(
            gymnasium.make, env_id, max_episode_steps=max_steps, disable_env_checker=True
        )
    if not callable(source):
        raise InputError(
            "episodes run side by side, so give an environment's id or a function that makes one, "
            f"such as lambda: MyEnv(), not {source!r}"
        )
    return source


def _registered_id(source: str) -> str:
    module, _, env_id = source.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:
            raise InputError(f"cannot import {module!r} for {source!r}: {error}") from error
    elif env_id not in gymnasium.registry:
        try:
            import_extra("mo_gymnasium", "mo")
        except InputError as error:
            raise InputError(
                f"Gymnasium has no environment {env_id!r}. If it is MO-Gymnasium's: {error}"
            ) from error
    return env_id


def _quietly(factory: Callable[[], Env]) -> Env:
    # Many environments give float64 bounds to a float32 Box, and every worker would say so.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*precision lowered by casting")
        return factory()


def _first_env(factory: Callable[[], Env], source: object) -> Env:
    try:
        env = _quietly(factory)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"cannot make the environment {source!r}: {error}") from error
    if not isinstance(env, Env):
        raise InputError(f"the function must return one gymnasium.Env, not {env!r}")
    return env


def _portable(registration: EnvSpec | None) -> EnvSpec | None:
    """With its class in place of the class's name, which a worker may be unable to import."""
    if registration is None or not isinstance(registration.entry_point, str):
        return registration
    creator: Any = load_env_creator(registration.entry_point)
    return dataclasses.replace(registration, entry_point=creator)


def _observation(env: Env, features: Callable[[Any], Any] | None) -> tuple[Coordinate, ...]:
    if features is None:
        return describe_observations(env.observation_space)
    example = features(reset_result(env.reset(seed=0))[0])
    try:
        columns = len(flatten_observation(example))
    except (TypeError, ValueError) as error:
        raise InputError(f"features must return numbers, not {example!r}") from error
    check_width(columns)
    return (Coordinate(kind="real", low=None, high=None),) * columns


def _structure(env: Env) -> Structure | None:
    structure = declared(env, "structure")  # the name is common enough to mean something else
    return structure if isinstance(structure, Structure) else None


def _probe(env: Env, actions: ListedActions) -> Objectives:
    """Take one step to count the objectives, where nothing else tells us."""
    mask = reset_result(env.reset(seed=0))[1].get("action_mask")
    if mask is None and callable(method := declared(env, "action_masks")):
        mask = method()
    first = 0 if mask is None else actions.allowed(mask).argmax()
    _, reward, _, _, info = step_result(
        env.step(
            actions.values(np.array([first]))[0] if actions.count else env.action_space.sample()
        )
    )
    if (columns := np.asarray(reward).size) < 2:
        raise InputError(
            "its reward is one number, so there is nothing to balance. Return a vector, or give "
            f"as objectives the keys of info that hold the reward's terms (it has {list(info)})"
        )
    return Objectives(names=tuple(numbered(columns)), scales=(1.0,) * columns)
