"""The part of the log format that `collect` writes: observations, masks, actions and rewards."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.core.task import TaskSpec
from mogp.corpora.corpus import ForeignRecord
from mogp.corpora.json_lines import LOG_FORMAT, Line

_MAX_VALUE = 1e12  # beyond this, squares overflow the float32 features
_MAX_WIDE_VALUE = 1e20  # wide columns hold 64-bit ids and times, which the features rescale


@dataclass(frozen=True)
class StepLog:
    """Episodes of one task, and the policies that made them."""

    name: str
    spec: TaskSpec
    episodes: Episodes
    systems: list[str]  # the name of each episode's policy
    policies: str  # a sentence that describes them
    notes: tuple[str, ...] = ()  # how it was made from other logs


class StepLogHeader(ForeignRecord):
    task: TaskSpec
    policies: str = "Policies that the log does not describe."


class _State(ForeignRecord):
    observation: list[float]
    mask: list[Annotated[int, Field(ge=0, le=1)]]


class _Step(_State):
    action: str
    reward: list[float]


class _Episode(ForeignRecord):
    system: str = ""
    weights: list[Annotated[float, Field(ge=0, le=1)]]
    terminated: bool
    steps: list[_Step] = Field(min_length=1)
    final: _State


def require_listed_actions(spec: TaskSpec) -> None:
    if spec.action_box is not None:
        raise InputError(f"logs need a finite list of actions, and {spec.name}'s are continuous")


def without_arguments(spec: TaskSpec) -> TaskSpec:
    """Drop the environment's arguments, which may hold API keys, before a file is shared."""
    details = {name: value for name, value in spec.details.items() if name != "arguments"}
    return spec.model_copy(update={"details": details})


def step_log_lines(log: StepLog, calls: Sequence[Mapping[str, object]] = ()) -> Iterator[str]:
    """`calls` has each episode's fields as a log of dialogue acts, if it is a dialogue."""
    header = {"format": LOG_FORMAT, "policies": log.policies}
    yield _to_line({**header, "task": without_arguments(log.spec).model_dump(mode="json")})
    episodes = log.episodes
    state = partial(_state, exact=bool(log.spec.wide_columns))
    for index, stop in enumerate(episodes.lengths.cumsum()):
        steps = [
            {
                **state(episodes.observations[step], episodes.masks[step]),
                "action": log.spec.actions[episodes.actions[step]],
                "reward": episodes.rewards[step].tolist(),
            }
            for step in range(stop - episodes.lengths[index], stop)
        ]
        yield _to_line(
            {
                "system": log.systems[index],
                "weights": episodes.weights[index].tolist(),
                "terminated": bool(episodes.terminated[index]),
                "steps": steps,
                "final": state(episodes.final_observations[index], episodes.final_masks[index]),
                **(calls[index] if calls else {}),
            }
        )


def _to_line(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


def _state(observation: np.ndarray, mask: np.ndarray, *, exact: bool) -> dict[str, Any]:
    # Six decimals are all that float32 holds near 1, and keep the file a third of the size.
    short = observation.astype(float).round(6)
    is_close = np.abs(short - observation) <= (0 if exact else 1e-3) * np.abs(observation)
    return {"observation": np.where(is_close, short, observation).tolist(), "mask": mask.tolist()}


def read_step_log(name: str, header: StepLogHeader, lines: Iterable[Line]) -> StepLog:
    require_listed_actions(header.task)
    systems, parts = [], []
    for where, data in lines:
        episode = _Episode.checked(data, where)
        systems.append(episode.system)
        parts.append(_to_arrays(episode, header.task, where))
    if not parts:
        raise InputError(f"{name} holds no episodes")
    return StepLog(name, header.task, joined(parts), systems, header.policies)


def joined(parts: list[Episodes]) -> Episodes:
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Episodes(*map(np.concatenate, columns))


def _to_arrays(episode: _Episode, spec: TaskSpec, where: str) -> Episodes:
    def matrix(name: str, rows: list[list], width: int, dtype: type) -> np.ndarray:
        if any(len(row) != width for row in rows):
            raise InputError(f"{where}: each {name} needs {width} numbers, as the task says")
        limit = _MAX_WIDE_VALUE if spec.wide_columns and name == "observation" else _MAX_VALUE
        if np.abs(array := np.array(rows)).max(initial=0) > limit:
            raise InputError(f"{where}: a number in {name} is over {limit:g}")
        return array.astype(dtype)

    states, objectives = [*episode.steps, episode.final], len(spec.objectives)
    seen = matrix("observation", [s.observation for s in states], len(spec.observation), np.float32)
    masks = matrix("mask", [state.mask for state in states], len(spec.actions), np.int8)
    for step, mask in zip(episode.steps, masks, strict=False):
        if step.action not in spec.actions or not mask[spec.actions.index(step.action)]:
            raise InputError(f"{where}: the action {step.action!r:.60} is unknown, or is masked")
    return Episodes(
        observations=seen[:-1],
        masks=masks[:-1],
        actions=np.array([spec.actions.index(step.action) for step in episode.steps]),
        rewards=matrix("reward", [step.reward for step in episode.steps], objectives, float),
        lengths=np.array([len(episode.steps)]),
        weights=matrix("weights", [episode.weights], objectives, float),
        terminated=np.array([episode.terminated]),
        final_observations=seen[-1:],
        final_masks=masks[-1:],
    )
