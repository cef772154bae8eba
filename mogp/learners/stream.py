"""Collect experience from environments that restart as soon as their own episode ends."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import VectorEnv

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.policy import Actor
from mogp.core.streams import derive_keys

FIRST_STEP_SALT = 101  # folded into an episode's RNG key, plus the time, to give each step's key


@dataclass(frozen=True)
class Rollout(Episodes):
    """The steps since the last update. Each "episode" here may be only a piece of one."""

    completed: Episodes | None  # those that reached a terminal state in it, from their first steps
    longest: int  # the most steps that any episode in it has had


class NewEpisodes(NamedTuple):
    """The RNG key, weights and time limit of each episode that is about to start."""

    keys: Keys
    weights: Floats
    limits: Floats  # in steps; infinite to let the environment decide


class _Span(NamedTuple):
    """Steps `start` to `stop` of the environment `row`, within one episode."""

    row: int
    start: int
    stop: int
    weights: Floats
    terminated: bool
    final_observation: Floats
    final_mask: Masks


class Stream:
    """Runs every environment for `duration` steps, and restarts each when its episode ends.

    `start(count)` gives the next episodes. Once it gives fewer than asked, environments fall idle.
    """

    def __init__(
        self, envs: VectorEnv, actor: Actor, start: Callable[[int], NewEpisodes], duration: int
    ) -> None:
        self._envs, self._actor, self._start, self._duration = envs, actor, start, duration
        count = envs.num_envs
        self._keys, self._weights, self._deadlines = start(count)
        self._observations, info = envs.reset(seed=self._seeds)
        self._masks = info["action_mask"]
        self._running = np.ones(count, bool)
        self._began = np.zeros(count, int)  # the time of each episode's first step
        self._history: dict[str, np.ndarray] = {}  # each array is (time, environments, ...)
        self._time = 0
        self._since = 0  # the time of the last rollout
        self._ended: list[_Span] = []  # the episodes that have ended since then

    def rollouts(self, length: int) -> Iterator[Rollout]:
        """Yield after every `length` steps of each environment, and at the end."""
        while self._has_steps_left:
            self._step()
            if self._time - self._since == length or not self._has_steps_left:
                yield self._rollout()

    @property
    def _has_steps_left(self) -> bool:
        return self._time < self._duration and bool(self._running.any())

    @property
    def _seeds(self) -> Any:  # `VectorEnv.reset` is typed for one seed only
        return self._keys.tolist()

    def _step(self) -> None:
        keys = derive_keys(self._keys, FIRST_STEP_SALT + self._time)
        actions = self._actor(self._observations, self._masks, self._weights, keys)
        self._store(observations=self._observations, masks=self._masks, actions=actions)
        self._observations, rewards, terminated, truncated, info = self._envs.step(actions)
        self._masks = info["action_mask"]
        self._store(rewards=np.asarray(rewards, float))
        self._time += 1
        ended = self._running & (terminated | truncated | (self._time >= self._deadlines))
        if len(rows := np.flatnonzero(ended)):
            self._ended += [self._span(row, terminated[row]) for row in rows.tolist()]
            self._running[rows] = False
            if self._time < self._duration:
                self._restart(rows)

    def _store(self, **arrays: np.ndarray) -> None:
        for name, array in arrays.items():
            if name not in self._history:
                self._history[name] = np.empty((self._duration, *array.shape), array.dtype)
            self._history[name][self._time] = array

    def _restart(self, rows: Ints) -> None:
        keys, weights, limits = self._start(len(rows))
        if not len(rows := rows[: len(keys)]):
            return
        self._keys[rows], self._weights[rows] = keys, weights
        self._began[rows], self._deadlines[rows] = self._time, self._time + limits
        self._running[rows] = True
        mask = np.zeros(len(self._running), bool)
        mask[rows] = True
        self._observations, info = self._envs.reset(seed=self._seeds, options={"reset_mask": mask})
        self._masks = info["action_mask"]

    def _span(self, row: int, terminated: bool) -> _Span:
        """The episode in one environment, from its first step until now."""
        final = self._observations[row].copy(), self._masks[row].copy()
        weights = self._weights[row].copy()
        return _Span(row, int(self._began[row]), self._time, weights, bool(terminated), *final)

    def _rollout(self) -> Rollout:
        under_way = np.flatnonzero(self._running & (self._began < self._time)).tolist()
        spans = self._ended + [self._span(row, terminated=False) for row in under_way]
        pieces = [span._replace(start=max(span.start, self._since)) for span in spans]
        completed = [span for span in spans if span.terminated]
        rollout = Rollout(
            **vars(self._episodes(pieces)),
            completed=self._episodes(completed) if completed else None,
            longest=max(span.stop - span.start for span in spans),
        )
        self._since, self._ended = self._time, []
        return rollout

    def _episodes(self, spans: list[_Span]) -> Episodes:
        rows, starts, stops, weights, terminated, observations, masks = map(
            np.array, zip(*spans, strict=True)
        )
        lengths = stops - starts
        times = np.arange(lengths.sum()) + np.repeat(stops - lengths.cumsum(), lengths)
        at = times, np.repeat(rows, lengths)
        return Episodes(
            **{name: array[at] for name, array in self._history.items()},
            lengths=lengths,
            weights=weights,
            terminated=terminated,
            final_observations=observations,
            final_masks=masks,
        )
