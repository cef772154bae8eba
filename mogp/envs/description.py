"""What an environment is, from what it declares and from one step."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec

from mogp.core.errors import InputError
from mogp.core.task import DEFAULT_MAX_STEPS, Coordinate, Structure, TaskSpec
from mogp.envs.actions import ListedActions, action_codec, describe_actions
from mogp.envs.batch import Handling
from mogp.envs.layers import declared, layers, require_current
from mogp.envs.masks import MaskFinder, MaskReader, MaskSource, place_name
from mogp.envs.observations import (
    UNBOUNDED_REAL,
    check_width,
    describe_observations,
    flatten_observation,
)
from mogp.envs.rewards import declared_objectives, evident_names


class _FirstStep(NamedTuple):
    observation: Any  # before it
    reward: Any
    info: dict[str, Any]
    mask: MaskSource | None = None
    notes: Sequence[str] = ()


def env_name(env: Env) -> str:
    return env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__


def describe(
    env: Env,
    names: Sequence[str] | None,
    features: Callable[[Any], Any] | None,
    max_steps: int | None,
) -> tuple[TaskSpec, Handling, list[str]]:
    """The last are notes for the user."""
    actions, array = describe_actions(env.action_space)
    coordinates = describe_observations(env.observation_space) if features is None else None
    objectives = declared_objectives(env, names)
    step = _first_step(env, action_codec(actions, array))
    stated = [max_steps, *(getattr(layer, "_max_episode_steps", None) for layer in layers(env))]
    limit, notes = int(min(filter(None, stated), default=DEFAULT_MAX_STEPS)), list(step.notes)
    if max_steps is not None and limit < max_steps:
        notes.append(f"Its own TimeLimit ends episodes at {limit:,} steps, before max_steps.")
    fields = {
        "name": env_name(env),
        "source": "environment",
        "env_id": env.unwrapped.spec and env.unwrapped.spec.id,
        "actions": actions,
        "action_array": array,
        "observation": _feature_columns(features(step.observation)) if features else coordinates,
        "objectives": objectives or declared_objectives(env, evident_names(step.reward, step.info)),
        "structure": None if features else _structure(env),
        "details": {
            "max_steps": limit,
            "own_features": features is not None,
            "arguments": _plain_arguments(env.unwrapped.spec),
        },
    }
    handling = Handling(features, limit, not any(stated), objectives is None, step.mask)
    return TaskSpec.checked(fields, ""), handling, notes


def _first_step(env: Env, actions: ListedActions) -> _FirstStep:
    """Take an allowed action, and see where the mask is."""
    finder = MaskFinder(env, actions)
    observation, info = require_current(env.reset(seed=0), 2)
    source = finder.source() if actions.count else None
    allowed = (
        MaskReader(env, source, actions, finder.results)(observation, info) if source else None
    )
    if allowed is not None and not allowed.any():
        raise InputError("an action mask allowed no action, yet the episode had not ended")
    (value,) = actions.values(np.array([0 if allowed is None else allowed.argmax()]))
    result = require_current(env.step(int(value) if actions.are_numbers else value), 5)
    step, notes = _FirstStep(observation, result[1], result[4]), []
    if not actions.count:
        return step
    if source is None and (source := finder.source()) is not None:
        notes.append(
            "step gives an action mask and reset gave none, so an episode's first action may be "
            "any. If some are illegal there, give the mask in reset too."
        )
    if source is None and (place := finder.bare_mask()):
        notes.append(
            f"mogp ignores {place_name(place)}. If it marks the legal actions, call it action_mask."
        )
    return step._replace(mask=source or finder.late_source(), notes=notes)


def _plain_arguments(made_from: EnvSpec | None) -> str | None:
    """Those given to `gymnasium.make`. Other objects would print differently in each process."""
    given = made_from.kwargs.items() if made_from else ()
    plain = [f"{name}={value!r}" for name, value in given if isinstance(value, str | int | float)]
    return ", ".join(sorted(plain)) or None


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
