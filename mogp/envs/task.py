"""Any Gymnasium environment with several objectives, as a `Task`."""

import dataclasses
import importlib.util
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from traceback import walk_tb
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec, load_env_creator

from mogp.core.arrays import Actions, Floats, Keys, Masks
from mogp.core.errors import InputError, import_extra, require_at_least, users_code
from mogp.core.policy import Actor
from mogp.core.task import DEFAULT_MAX_STEPS, Coordinate, Diagnosis, Structure, Task, TaskSpec
from mogp.envs.actions import ListedActions, action_codec, describe_actions
from mogp.envs.batch import GymBatch, Handling
from mogp.envs.contents import global_generators, restoring
from mogp.envs.layers import OLD_API, declared, layers, naming_old_api, require_current
from mogp.envs.masks import MaskFinder, MaskReader, MaskSource
from mogp.envs.observations import (
    UNBOUNDED_REAL,
    check_width,
    describe_observations,
    flatten_observation,
)
from mogp.envs.probe import Probe
from mogp.envs.rewards import declared_columns, declared_objectives, evident_names

__all__ = ["GymTask", "flatten_observation", "gym_task"]

_LIBRARIES = {"mogp", "gymnasium", "mo_gymnasium", "importlib"}


@dataclasses.dataclass(frozen=True)
class GymTask(Task):
    """Made by `gym_task`."""

    spec: TaskSpec
    factory: Callable[[], Env]
    registration: EnvSpec | None  # what the factory may look up, for a worker that lacks it
    handling: Handling
    diagnosis: Diagnosis
    own_rewards: bool  # whether no wrapper was seen to change them
    on_batch: Callable[[GymBatch], None] | None = None

    @property
    def max_copies(self) -> int:
        return super().max_copies if self.handling.side_by_side else 1

    def diagnose(self) -> Diagnosis:
        return self.diagnosis

    def make_env(self) -> Env:
        """One environment, as its author wrote it."""
        if self.registration is not None:
            gymnasium.registry.setdefault(self.registration.id, self.registration)
        return _quietly(self.factory)

    def make_envs(self, count: int, seed: int) -> GymBatch:
        if count > self.max_copies:
            raise InputError(f"copies of {self.spec.name} cannot run side by side, as this needs")
        batch = GymBatch(self.make_env, count, self.spec, self.handling)
        if self.on_batch is not None:
            self.on_batch(batch)
        return batch

    def driven_by(self, choose: Callable[[Any, Floats, Masks], Any]) -> tuple[Task, Actor]:
        batches: list[GymBatch] = []

        def act(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
            batch = batches[-1]
            seen = [batch.seen[row] for row in batch.running]
            return np.array(list(map(choose, seen, weights, masks)))

        return dataclasses.replace(self, on_batch=batches.append), act

    def known_front(self, gamma: float) -> Floats | None:
        """The discounted returns that the environment says are optimal, one a row, if it says."""
        names = self.spec.objectives.names
        with self.make_env() as env:
            owners = [hasattr(layer, "pareto_front") for layer in layers(env)]
            if not any(owners) or not (self.own_rewards or any(owners[:-1])):
                return None
            if any(isinstance(layer, gymnasium.RewardWrapper) for layer in layers(env)):
                return None
            front = np.array(declared(env, "pareto_front")(gamma), float)
            if (columns := declared_columns(env, names)) is not None:
                front = front[:, columns]
        # A wrapper may have added or dropped objectives, and then the front is another task's.
        return front if front.shape[1:] == (len(names),) else None


def gym_task(
    source: str | Callable[[], Env],
    *,
    objectives: Sequence[str] | None = None,
    features: Callable[[Any], Any] | None = None,
    max_steps: int | None = None,
) -> GymTask:
    """Describe and probe the environment that an id names, or that a function makes.

    `objectives` names the reward's columns, or the keys that hold its terms. `features` turns an
    observation into the numbers to learn from. Episodes are cut off at `max_steps`.
    """
    if max_steps is not None:
        require_at_least("max_steps", max_steps, 1)
    if features is not None and not callable(features):
        raise InputError(f"features must be a function of an observation, not {features!r}")
    with users_code(), restoring(global_generators().values()):
        factory = _factory(source, max_steps)
        env = _first_env(factory, source)
        env_id = env.unwrapped.spec.id if env.unwrapped.spec else None
        name = env_id or type(env.unwrapped).__name__
        try:
            with env, naming_old_api(env):
                spec, handling = _describe(env, name, env_id, objectives, features, max_steps)
            probe = Probe(partial(_quietly, factory), spec, handling)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    diagnosis = probe.diagnosis
    if max_steps is not None and handling.max_steps < max_steps:
        note = f"Its own TimeLimit ends episodes at {handling.max_steps:,} steps, before max_steps."
        diagnosis = diagnosis.model_copy(update={"notes": (*diagnosis.notes, note)})
    registration = _portable(gymnasium.registry.get(env_id or ""))
    return GymTask(probe.spec, factory, registration, probe.handling, diagnosis, probe.own_rewards)


def _describe(
    env: Env,
    name: str,
    env_id: str | None,
    names: Sequence[str] | None,
    features: Callable[[Any], Any] | None,
    max_steps: int | None,
) -> tuple[TaskSpec, Handling]:
    """From what the environment declares, and from one step."""
    actions, array = describe_actions(env.action_space)
    coordinates = describe_observations(env.observation_space) if features is None else None
    objectives = declared_objectives(env, names)
    mask, observation, reward, info = _first_step(env, action_codec(actions, array))
    stated = [max_steps, *(getattr(layer, "_max_episode_steps", None) for layer in layers(env))]
    limit = int(min(filter(None, stated), default=DEFAULT_MAX_STEPS))
    fields = {
        "name": name,
        "source": "environment",
        "env_id": env_id,
        "actions": actions,
        "action_array": array,
        "observation": _feature_columns(features(observation)) if features else coordinates,
        "objectives": objectives or declared_objectives(env, evident_names(reward, info)),
        "structure": None if features else _structure(env),
        "details": {
            "max_steps": limit,
            "own_features": features is not None,
            "arguments": _plain_arguments(env.unwrapped.spec),
        },
    }
    handling = Handling(features, limit, not any(stated), objectives is None, mask)
    return TaskSpec.checked(fields, ""), handling


def _first_step(env: Env, actions: ListedActions) -> tuple[MaskSource | None, Any, Any, Any]:
    """Where the mask is; the first observation; and the reward and info of an allowed step."""
    finder = MaskFinder(env)
    observation, info = require_current(env.reset(seed=0), 2)
    if actions.count:
        source = finder.source(actions)
        allowed = MaskReader(env, source, actions, finder.masks)(observation, info)
        if allowed is not None and not allowed.any():
            raise InputError("an action mask allowed no action, yet the episode had not ended")
        (value,) = actions.values(np.array([0 if allowed is None else allowed.argmax()]))
    else:
        source, (value,) = None, actions.values(np.zeros(1))
    _, reward, _, _, info = require_current(
        env.step(int(value) if actions.are_numbers else value), 5
    )
    return source or (finder.source(actions) if actions.count else None), observation, reward, info


def _plain_arguments(made_from: EnvSpec | None) -> str | None:
    """Those given to `gymnasium.make`. Other objects would print differently in each process."""
    given = made_from.kwargs.items() if made_from else ()
    plain = [f"{name}={value!r}" for name, value in given if isinstance(value, str | int | float)]
    return ", ".join(sorted(plain)) or None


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
        if not _exists(module):
            raise InputError(f"cannot import {module!r} for {source!r}: there is no such module")
        importlib.import_module(module)
    elif env_id not in gymnasium.registry:
        try:
            import_extra("mo_gymnasium", "mo")
        except InputError as error:
            raise InputError(
                f"Gymnasium has no environment {env_id!r}. If it is MO-Gymnasium's: {error}"
            ) from error
    return env_id


def _exists(module: str) -> bool:
    """Asked apart from importing it, so that an error inside the module keeps its traceback."""
    parent = module.rpartition(".")[0]
    if not all(module.split(".")) or (parent and not _exists(parent)):
        return False
    if parent and not hasattr(importlib.import_module(parent), "__path__"):
        return module in sys.modules
    return module in sys.modules or importlib.util.find_spec(module) is not None


def _quietly(factory: Callable[[], Env]) -> Env:
    # Many environments give float64 bounds to a float32 Box, and every worker would say so.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*precision lowered by casting")
        return factory()


def _first_env(factory: Callable[[], Env], source: object) -> Env:
    try:
        env = _quietly(factory)
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        if "Gym is incompatible" in str(error):
            raise InputError(f"{source}: {OLD_API}") from error
        if isinstance(error, gymnasium.error.Error) or _raised_by_gymnasium(error):
            raise InputError(f"cannot make the environment {source!r}: {error}") from error
        raise
    if any(kind.__module__ == "gym.core" for kind in type(env).__mro__) and not isinstance(
        env, Env
    ):
        raise InputError(f"{type(env).__name__}: {OLD_API}")
    if not isinstance(env, Env):
        raise InputError(f"the function must return one gymnasium.Env, not {env!r}")
    return env


def _raised_by_gymnasium(error: Exception) -> bool:
    """A missing entry point or package is bad input; a fault in the user's own code is not."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    packages = {module.partition(".")[0] for module in modules}
    return isinstance(error, ImportError) and packages <= _LIBRARIES


def _portable(registration: EnvSpec | None) -> EnvSpec | None:
    """With its class in place of the class's name, which a worker may be unable to import."""
    if registration is None or not isinstance(registration.entry_point, str):
        return registration
    creator: Any = load_env_creator(registration.entry_point)
    return dataclasses.replace(registration, entry_point=creator)


def _feature_columns(example: Any) -> tuple[Coordinate, ...]:
    try:
        columns = len(flatten_observation(example))
    except (TypeError, ValueError) as error:
        raise InputError(f"features must return numbers, not {example!r}") from error
    check_width(columns)
    return (UNBOUNDED_REAL,) * columns


def _structure(env: Env) -> Structure | None:
    structure = declared(env, "structure")  # the name is common enough to mean something else
    return structure if isinstance(structure, Structure) else None
