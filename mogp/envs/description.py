"""Build a `TaskSpec` from an environment's spaces and attributes, and from one step."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec

from mogp.core.actions import ActionArray
from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.secrets import redact
from mogp.core.task import DEFAULT_MAX_STEPS, Coordinate, Diagnosis, Structure, TaskSpec
from mogp.envs.actions import ListedActions, action_codec, describe_actions
from mogp.envs.batch import AdapterOptions
from mogp.envs.layers import declared, layers, require_gymnasium_api
from mogp.envs.masks import MaskFinder, MaskReader, MaskSource, place_name
from mogp.envs.observations import (
    UNBOUNDED_REAL,
    check_width,
    describe_observations,
    flatten_observation,
)
from mogp.envs.own_policy import describe_as_box, summarise_observation
from mogp.envs.rewards import declared_objectives, inferred_names


class _FirstStep(NamedTuple):
    observation: Any  # from the reset
    reward: Any
    info: dict[str, Any]
    mask: MaskSource | None = None
    doubts: tuple[str, ...] = ()


def env_name(env: Env) -> str:
    return env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__


def describe(
    env: Env,
    names: Sequence[str] | None,
    features: Callable[[Any], Any] | None,
    max_steps: int | None,
    options: Mapping[str, Any],
    *,
    own_policy: bool = False,
) -> tuple[TaskSpec, AdapterOptions, Diagnosis]:
    """Read the spaces, the objectives and the time limit, and take one step to find the mask."""
    actions, array, bounds = _actions(env, own_policy)
    coordinates = None if features else _coordinates(env, own_policy)
    summarised = features is None and coordinates is None
    features = summarise_observation if summarised else features
    objectives = declared_objectives(env, names)
    step = _first_step(env, action_codec(actions, array))
    stated = [max_steps, *(getattr(layer, "_max_episode_steps", None) for layer in layers(env))]
    limit, notes = int(min(filter(None, stated), default=DEFAULT_MAX_STEPS)), []
    if max_steps is not None and limit < max_steps:
        notes.append(f"Its own TimeLimit ends episodes at {limit:,} steps, before max_steps.")
    fields = {
        "name": env_name(env),
        "source": "environment",
        "env_id": env.unwrapped.spec and env.unwrapped.spec.id,
        "actions": actions,
        "action_array": array,
        "observation": _feature_columns(features(step.observation)) if features else coordinates,
        "objectives": objectives
        or declared_objectives(env, inferred_names(step.reward, step.info)),
        "structure": None if features else _structure(env),
        "details": {
            "max_steps": limit,
            "own_features": features is not None and not summarised,
            **_describe_arguments(env.unwrapped.spec, options),
        },
    }
    adapter = AdapterOptions(
        features=features,
        max_steps=limit,
        default_limit=not any(stated),
        inferred_names=objectives is None,
        mask=step.mask,
        action_bounds=bounds,
        summarised=summarised,
    )
    return TaskSpec.checked(fields, ""), adapter, Diagnosis(doubts=step.doubts, notes=tuple(notes))


def _actions(
    env: Env, own_policy: bool
) -> tuple[tuple[str, ...], ActionArray | None, ActionArray | None]:
    try:
        return *describe_actions(env.action_space), None
    except InputError:
        if not own_policy:
            raise
    return (), *describe_as_box(env.action_space)


def _coordinates(env: Env, own_policy: bool) -> tuple[Coordinate, ...] | None:
    try:
        return describe_observations(env.observation_space)
    except InputError:
        if not own_policy:
            raise
    return None


def _first_step(env: Env, actions: ListedActions) -> _FirstStep:
    """Reset, take one allowed action, and find where the action mask is reported."""
    finder = MaskFinder(env, actions)
    observation, info = require_gymnasium_api(env.reset(seed=0), 2)
    source = finder.source() if actions.count else None
    allowed = (
        MaskReader(env, source, actions, finder.results)(observation, info) if source else None
    )
    if allowed is not None and not allowed.any():
        raise InputError("an action mask allowed no action, yet the episode had not ended")
    (value,) = actions.values(np.array([0 if allowed is None else allowed.argmax()]))
    result = require_gymnasium_api(env.step(int(value) if actions.are_numbers else value), 5)
    step, doubts = _FirstStep(observation, result[1], result[4]), []
    if not actions.count:
        return step
    if source is None and (source := finder.source()) is not None:
        doubts.append(
            "step gives an action mask and reset gave none, so an episode's first action may be "
            "any. Give the mask in reset too."
        )
    if source is None and (place := finder.ambiguous_mask()):
        doubts.append(
            f"mogp ignores {place_name(place)}, so it may take illegal actions. If that marks the "
            "legal ones, call it action_mask; if not, give it a name other than mask."
        )
    return step._replace(mask=source or finder.converted_source(), doubts=tuple(doubts))


def _describe_arguments(
    made_from: EnvSpec | None, options: Mapping[str, Any]
) -> dict[str, str | None]:
    """What results may hold of the constructor's arguments: a few to show, and a digest of all.

    Text that was registered with the id is never shown, since it may be a key under any name.
    """
    if made_from is None and not options:
        return {"arguments": None}
    given = dict(options)
    registered: Mapping[str, Any] = {}
    if made_from is not None:
        given = made_from.kwargs | given
        registered = getattr(gymnasium.registry.get(made_from.id), "kwargs", made_from.kwargs)
    safe = redact(dict(sorted(given.items())))
    shown = [
        f"{name}={value!r}"
        for name, value in safe.items()
        if isinstance(given[name], int | float)
        or (isinstance(given[name], str) and given[name] != registered.get(name))
    ]
    plain = json.dumps(safe, skipkeys=True, default=_as_json)
    return {"arguments": ", ".join(shown) or None, "arguments_digest": short_digest(plain)}


def _as_json(value: object) -> Any:
    """Objects other than arrays are left out, as they would print differently in each process."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else None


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
