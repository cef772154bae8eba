"""The replay buffer, and how it is kept within its capacity."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints, Masks
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.core.streams import derive_keys
from mogp.core.task import TaskSpec
from mogp.learners.base import Step, checked_array

_FEW_STATES = 128  # so few observations are learned one by one even before they have recurred


class Memory(NamedTuple):
    """One row for each transition, oldest first. A row may stand for many visits."""

    observations: Floats  # (rows, columns)
    actions: Ints
    next_observations: Floats
    next_masks: Masks  # (rows, actions)
    terminated: Bools  # False at a time limit, so that the value after it is bootstrapped
    visits: Floats
    rewards: Floats  # (rows, objectives): the mean over the visits
    squares: Floats  # the mean of their squares

    @property
    def rows(self) -> int:
        return len(self.actions)

    def is_tabular(self, limit: int) -> bool:
        """Whether observations repeat enough, and are few enough, to have one cell each."""
        multipliers = derive_keys(np.arange(self.observations.shape[1], dtype=np.uint64), 0)
        hashes = np.sort(self.observations.view(np.uint32) @ multipliers)
        distinct = 1 + np.count_nonzero(np.diff(hashes))
        return bool(distinct <= min(limit, max(_FEW_STATES, self.visits.sum() / 2)))

    def reward_scales(self) -> Floats:
        """Each objective's largest absolute reward; 1 until there has been one."""
        sizes = np.sqrt([column.max(initial=0) for column in self.squares.T])
        return np.where(sizes > 0, sizes, 1)

    def continues(self) -> Bools:
        """Whether the next row is the next step of the same episode."""
        joins = np.zeros(self.rows, bool)
        joins[:-1] = (self.next_observations[:-1] == self.observations[1:]).all(axis=1)
        return joins & ~self.terminated

    def take(self, rows: Ints) -> "Memory":
        return Memory._make(column.take(rows, axis=0) for column in self)


def empty_memory(spec: TaskSpec) -> Memory:
    observations = np.zeros((0, len(spec.observation)))
    masks, rewards = np.zeros((0, len(spec.actions))), np.zeros((0, len(spec.objectives)))
    return _visited_once(observations, np.zeros(0), observations, masks, np.zeros(0), rewards)


def step_memory(steps: Sequence[Step]) -> Memory:
    """A memory of steps, whose fields must hold only the rows of running episodes."""
    step = Step._make(np.concatenate(field) for field in zip(*steps, strict=True))
    after = (step.next_observations, step.next_masks, step.terminated)
    return _visited_once(step.observations, step.actions, *after, step.rewards)


def episode_memory(episodes: Episodes) -> Memory:
    last = episodes.lengths.cumsum() - 1
    observations = np.roll(episodes.observations, -1, axis=0)
    masks = np.roll(episodes.masks, -1, axis=0)
    terminated = np.zeros(len(episodes.actions), bool)
    observations[last], masks[last] = episodes.final_observations, episodes.final_masks
    terminated[last] = episodes.terminated
    return _visited_once(
        episodes.observations, episodes.actions, observations, masks, terminated, episodes.rewards
    )


def _visited_once(
    before: Floats,
    actions: np.ndarray,
    after: Floats,
    masks: np.ndarray,
    ended: np.ndarray,
    rewards: Floats,
) -> Memory:
    rewards = rewards.astype(float)
    return Memory(
        observations=before.astype(np.float32),
        actions=actions.astype(np.int64),
        next_observations=after.astype(np.float32),
        next_masks=masks.astype(np.int8),
        terminated=ended.astype(bool),
        visits=np.ones(len(actions)),
        rewards=rewards,
        squares=rewards**2,
    )


def restored_memory(spec: TaskSpec, arrays: Mapping[str, np.ndarray]) -> Memory:
    """A memory from a file's arrays, checked before compiled code indexes by them."""
    rows = len(checked_array(arrays, "visits", (None,)))
    memory = Memory._make(
        checked_array(arrays, name, (rows, *like.shape[1:]), like.dtype)
        for name, like in empty_memory(spec)._asdict().items()
    )
    if ((memory.actions < 0) | (memory.actions >= len(spec.actions)) | (memory.visits < 1)).any():
        raise InputError("its transitions hold an action or a count that is out of range")
    return memory


def joined(parts: Sequence[Memory], limit: int) -> Memory:
    """Concatenate memories. In a tabular task, equal transitions are merged into one row."""
    memory = Memory._make(np.concatenate(columns) for columns in zip(*parts, strict=True))
    if not memory.is_tabular(limit):
        return memory
    first, groups = distinct_rows(np.column_stack(memory[:5]))
    visits = np.bincount(groups, memory.visits).astype(float)
    shares = (memory.visits / visits[groups])[:, None]
    rewards, squares = (
        group_sums(groups, shares * column, len(first))
        for column in (memory.rewards, memory.squares)
    )
    merged = memory.take(first)._replace(visits=visits, rewards=rewards, squares=squares)
    return merged.take(first.argsort())


def thinned(memory: Memory, groups: Ints, rows: int) -> Memory:
    """Drop the oldest rows of the largest groups, whose other rows inherit their visits.

    At most `rows` remain, provided that there are no more groups than that.
    """
    sizes = np.bincount(groups)
    ranks = np.empty(memory.rows, int)
    ranks[groups.argsort(kind="stable")] = np.repeat(sizes.cumsum(), sizes) - np.arange(memory.rows)
    kept = np.sort(np.lexsort((-np.arange(memory.rows), ranks))[:rows])
    survivors, kept_groups = memory.take(kept), groups[kept]
    lost = np.bincount(groups, memory.visits) - np.bincount(
        kept_groups, survivors.visits, len(sizes)
    )
    shares = lost[kept_groups].clip(min=0) / np.bincount(kept_groups)[kept_groups]
    return survivors._replace(visits=survivors.visits + shares)


def distinct_rows(table: np.ndarray) -> tuple[Ints, Ints]:
    """The first index of each distinct row, and each row's number among the distinct ones."""
    table = np.ascontiguousarray(table)
    as_bytes = table.view(f"V{table.itemsize * table.shape[1]}").ravel()
    return np.unique(as_bytes, return_index=True, return_inverse=True)[1:]


def group_sums(groups: Ints, table: Floats, count: int) -> Floats:
    """The sum of the table's rows in each of `count` groups."""
    return np.column_stack([np.bincount(groups, column, count) for column in table.T])
