"""Logged decisions as arrays, and the description that a policy needs to read a new row."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.records import Record
from mogp.core.task import Objectives

Label: TypeAlias = bool | int | float | str

CHUNK_ROWS = 8192


class Doubt(NamedTuple):
    """A fault in the table that lets the run go on, but keeps its answer from being supported."""

    check: str  # the name under which it is reported
    detail: str
    advice: str


class StateColumn(Record):
    name: str
    categories: tuple[str, ...] | None = None  # the commonest first; None for a number
    range: tuple[float, float] | None = None  # of the logged numbers; format 1 did not store it
    date_format: str | None = None  # if the numbers are dates, as days since 1970


class Schema(Record):
    """The columns, as the table spells them."""

    action: str
    actions: tuple[Label, ...]
    state: tuple[StateColumn, ...]
    objectives: Objectives  # a cost has a scale of -1

    @property
    def categorical(self) -> Bools:
        return np.array([column.categories is not None for column in self.state], bool)


@dataclass(frozen=True)
class DecisionLog:
    """Rows in order of episode and step. A single decision is an episode of one step."""

    schema: Schema
    states: Floats  # (rows, columns), as `gp.columns` takes them
    actions: Ints  # (rows,)
    rewards: Floats  # (rows, objectives): costs are negative
    propensities: Floats | None  # (rows,)
    lengths: Ints  # (episodes,)
    cut_off: Bools  # (episodes,): the process went on after the last row
    users: Ints  # (episodes,), from 0. Without users, each episode is its own
    times: Floats | None = None  # (episodes,): when each began, if that is known

    def without(self, names: Collection[str]) -> "DecisionLog":
        """The log without these columns of the state."""
        kept = [at for at, column in enumerate(self.schema.state) if column.name not in names]
        schema = self.schema.model_copy(
            update={"state": tuple(self.schema.state[at] for at in kept)}
        )
        return replace(self, schema=schema, states=self.states[:, kept]) if names else self

    @property
    def sequential(self) -> bool:
        return len(self.lengths) < len(self.actions)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def mean_reward(self) -> Floats:
        return self.rewards.mean(axis=0)

    @cached_property
    def last(self) -> Bools:
        """Whether each row is the last of its episode."""
        last = np.zeros(len(self.actions), bool)
        last[self.starts + self.lengths - 1] = True
        return last

    @cached_property
    def complete(self) -> Bools:
        """Whether what followed each row is known: the next row, or the end."""
        return ~(self.last & np.repeat(self.cut_off, self.lengths))

    @cached_property
    def uncensored(self) -> Floats:
        """For each step t from 0, and one more, the probability that no cut-off came before it.

        It is the Kaplan-Meier estimate. Policies are valued over episodes that are cut off as
        the logged ones were, so that their totals compare with the logged totals.
        """
        size = self.lengths.max() + 1
        cut = np.bincount(self.lengths[self.cut_off], minlength=size)
        longer = len(self.lengths) - np.bincount(self.lengths, minlength=size).cumsum()
        uncensored = np.cumprod(1 - cut / np.maximum(cut + longer, 1))
        # If the longest episodes ended by themselves, a policy's may well go on for longer.
        return np.pad(uncensored, (0, 4 * size * bool(self.sequential and uncensored[-1])), "edge")

    def rows_of(self, episodes: Ints) -> Ints:
        lengths = self.lengths[episodes]
        shifts = self.starts[episodes] - (np.cumsum(lengths) - lengths)
        return np.arange(lengths.sum()) + np.repeat(shifts, lengths)

    def chunks(self, episodes: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Whole episodes and their rows, few enough at a time to keep their features small."""
        parts = np.cumsum(self.lengths[episodes]) // CHUNK_ROWS
        for chunk in np.split(episodes, np.flatnonzero(np.diff(parts)) + 1):
            yield chunk, self.rows_of(chunk)


def at_time_limit(lengths: Ints) -> Bools:
    """Mark the longest episodes, if so many have that length that it looks like a time limit."""
    longest = lengths == lengths.max()
    one_less = lengths == lengths.max() - 1
    return longest & (longest.sum() > max(1, 0.02 * len(lengths), 2 * one_less.sum()))


def state_shows_last_step(lengths: Ints, states: Floats) -> bool:
    """Whether some column has one value at the longest episodes' last step, and never before."""
    last = (np.cumsum(lengths) - 1)[lengths == lengths.max()]
    final = states[last[0]]
    alike = np.flatnonzero((states[last] == final).all(axis=0))
    earlier = (last[:, None] - np.arange(1, lengths.max())).ravel()
    return any((states[earlier, at] != final[at]).all() for at in alike)
