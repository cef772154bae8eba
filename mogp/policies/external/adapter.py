"""Run a policy from another library in mogp's test loop, on the environment's own observations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper

from mogp.core.arrays import Actions, Bools, Floats, Ints, Keys, Masks
from mogp.core.errors import InputError, users_code
from mogp.core.task import TaskWrapper
from mogp.envs.actions import action_codec
from mogp.envs.numbers import as_array


class Batch(NamedTuple):
    """What a policy acts on: one row for each episode that is still running."""

    observations: Sequence[Any]  # as the environment gave them
    weights: Floats  # in the user's units
    masks: list[Masks] | None  # in the environment's form; None if actions are continuous
    rows: Ints  # each episode's place in the whole batch, under which a policy keeps its memory
    starts: Bools  # whether this is the episode's first step


BatchPolicy = Callable[[Batch], Any]  # returns one action a row, as `env.step` takes them


class TaskSpaces(NamedTuple):
    """A task's spaces and wrappers, against which a model's own are checked."""

    observation: spaces.Space
    action: spaces.Space
    layers: tuple[type, ...] = ()  # its wrappers' classes


@dataclass
class Adapter(TaskWrapper):
    """Lets the test loop run `policy`: use this as the task, and its `act` as the actor.

    The loop gives an actor only flattened observations. So this keeps the environments that it
    made, and reads the original observations from them. `signs` turns the loop's weights, which are
    never negative, into the user's.
    """

    policy: BatchPolicy
    signs: Floats

    def make_envs(self, count: int, seed: int) -> VectorEnv:
        self._envs = _EpisodeTracker(self.task.make_envs(count, seed))
        self._codec = action_codec(self.spec.actions, self.spec.action_array)
        return self._envs

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        codec = self._codec
        rows = np.flatnonzero(self._envs.running)
        originals = getattr(self._envs.unwrapped, "originals", None)  # dialogues have only rows
        batch = Batch(
            observations=list(observations)
            if originals is None
            else [originals[row] for row in rows],
            weights=weights * self.signs,
            masks=[codec.mask(mask) for mask in masks] if codec.count else None,
            rows=rows,
            starts=np.full(len(rows), self._envs.is_new),
        )
        with users_code():
            values = self.policy(batch)
        if not isinstance(values, list):
            values = np.atleast_1d(as_array(values))
        if len(values) != len(rows):
            raise InputError(f"the policy gave {len(values)} actions for {len(rows)} observations")
        actions = np.array([codec.action(value) for value in values])
        if codec.count and len(illegal := np.flatnonzero(masks[range(len(rows)), actions] == 0)):
            raise InputError(
                f"the policy chose {values[illegal[0]]!r}, which the action mask forbids. Give a "
                "function a parameter called mask, or train with masks, as MaskablePPO does"
            )
        return actions


class _EpisodeTracker(VectorWrapper):
    """Knows which episodes are still running, and whether they have only just started."""

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.running = np.arange(self.num_envs) < (options or {}).get("episodes", self.num_envs)
        self.is_new = True
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        result = self.env.step(actions)
        self.running, self.is_new = self.running & ~(result[2] | result[3]), False
        return result


def stack_observations(observations: Sequence[Any]) -> Any:
    """Observations as one array with a row for each, or as a dict of such arrays."""
    if isinstance(observations[0], dict):
        return {
            key: stack_observations([each[key] for each in observations]) for key in observations[0]
        }
    return np.array([as_array(each) for each in observations])
