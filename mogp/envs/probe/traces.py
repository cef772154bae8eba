"""Records of what every layer of an environment did in a few episodes."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.wrappers import TimeLimit

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.task import TaskSpec
from mogp.envs.batch import GymBatch
from mogp.envs.contents import Contents
from mogp.envs.layers import Hook, follows_gymnasium_api, layers
from mogp.envs.observations import PrecisionGuard, flatten_observation
from mogp.envs.rewards import RewardReader, is_scalar


class Frame(NamedTuple):
    """What one layer was given and returned. A reset has no action and no reward."""

    action: Floats
    observation: Floats
    reward: Floats  # the objectives, if they can be read at this layer
    scalar: float | None  # the reward itself, if they came from `info`


@dataclass
class Trace:
    """One rollout: each layer's inputs and outputs at every call, and what a learner saw."""

    calls: list[list[list[Frame]]] = field(default_factory=list)  # [call][depth][frame]
    outcomes: list[Floats] = field(default_factory=list)  # observation, mask, reward and end
    rewards: list[Floats] = field(default_factory=list)
    observations: list[Floats] = field(default_factory=list)  # exact, after any `features`
    masked: bool = False
    wrapper_state: dict[int, list[str]] = field(default_factory=dict)  # by depth, at the start

    def agrees(self, other: "Trace") -> bool:
        """Whether a learner saw the same in both, over the length of the shorter."""
        return all(map(close_to, self.outcomes, other.outcomes))

    def same_rewards(self, other: "Trace") -> bool:
        return all(map(close_to, self.rewards, other.rewards))

    def agrees_at(self, depth: int, other: "Trace") -> bool:
        """Whether one layer was given and returned the same in both."""
        return all(map(close_to, self._layer(depth), other._layer(depth)))

    def changed_by(self, depth: int) -> bool:
        """Whether a wrapper changed the objectives or the observation."""
        pairs = ((call[depth], call[depth + 1]) for call in self.calls)
        return any(
            not close_to(np.hstack(outer[-1][1:3]), np.hstack(inner[-1][1:3]))
            for outer, inner in pairs
            if outer and inner
        )

    def _layer(self, depth: int) -> list[Floats]:
        return [np.hstack(frame[:3]) for call in self.calls for frame in call[depth]]


class RecordedEnv:
    """One copy of an environment, with a hook that records every layer."""

    def __init__(self, batch: GymBatch, spec: TaskSpec) -> None:
        self.batch, self.env, self._box = batch, batch.envs[0], spec.action_box
        batch.guard = PrecisionGuard(range(len(spec.observation)))  # `check_observations` widens
        self.finished = False  # whether it has played an episode to its end
        self._frames: list[list[Frame]] = [[] for _ in layers(self.env)]
        self._recording = False
        for depth, layer in enumerate(layers(self.env)):
            Hook(layer, partial(self._see, depth, RewardReader(layer, spec.objectives.names)))

    def close(self) -> None:
        self.batch.close()

    def episode(self, seed: int, action_seed: int, trace: Trace | None = None) -> Iterator[None]:
        """Play random allowed actions, and yield after the reset and after each step."""
        random, reward = np.random.default_rng(action_seed), np.zeros(0)
        self._recording = trace is not None
        row, info = self.batch.reset(seed=[seed])
        while True:
            (mask,), frames = info["action_mask"], self._frames
            self._frames = [[] for _ in frames]
            if trace is not None:
                trace.calls.append(frames)
                trace.outcomes.append(np.hstack([row[0], mask, reward, len(self.batch.running)]))
                trace.observations.append(flatten_observation(self.batch.seen[0], np.longdouble))
                trace.rewards.append(reward.copy())
                trace.masked |= not mask.all()
            yield
            if not self.batch.running:
                self.finished = True
                return
            if self._box is None:
                action = np.where(mask, random.random(len(mask)), -1).argmax(0, keepdims=True)
            else:
                action = random.uniform([self._box.low], [self._box.high])
            row, rewards, *_, info = self.batch.step(action)
            reward = rewards[0]

    def wrapper_state(self) -> dict[int, list[str]]:
        """The numbers that each wrapper holds, except Gymnasium's plain ones like `TimeLimit`."""
        return {
            depth: Contents(layer, alone=True).numbers()
            for depth, layer in enumerate(layers(self.env)[:-1])
            if type(layer).__module__ != TimeLimit.__module__
        }

    def endless_steps(self) -> Iterator[None]:
        for seed in itertools.count(100):
            yield from self.episode(seed, seed)

    def _see(self, depth: int, read: RewardReader, action: Any, result: Any) -> None:
        if not self._recording:
            return
        reward, scalar = np.zeros(0), None
        if action is not None and follows_gymnasium_api(result, 5):
            with suppress(InputError):
                reward = np.array(read(result[1], result[4]), float)
                scalar = _numbers(result[1]).sum() if is_scalar(result[1]) else None
        observation = result[0] if isinstance(result, tuple) else result
        self._frames[depth].append(Frame(_numbers(action), _numbers(observation), reward, scalar))


def _numbers(value: Any) -> Floats:
    """A value as a flat array; empty if it is not numeric, as inner layers may not be."""
    with suppress(TypeError, ValueError):
        if value is not None:
            return flatten_observation(value, np.float64)
    return np.zeros(0)


def close_to(first: Floats, second: Floats) -> bool:
    """Equal up to rounding, since physics engines do not always repeat their last bits."""
    return first.shape == second.shape and (
        first.tobytes() == second.tobytes() or np.allclose(first, second, 1e-5, 1e-9, True)
    )
