"""Putting rows in order of episode and step, and telling an end from a cut-off."""

import numpy as np
import polars as pl

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.errors import InputError
from mogp.core.text import format_count
from mogp.corpora.tables.cells import read_numbers, require_numbers
from mogp.corpora.tables.dates import read_dates
from mogp.corpora.tables.frames import Frame
from mogp.corpora.tables.log import at_time_limit, state_shows_last_step

# Columns that say how an episode stopped, as Gymnasium and D4RL call them.
_ENDED = ("terminated", "terminal", "terminals", "terminations")
_CUT_OFF = ("truncated", "timeout", "timeouts", "truncations")
_EITHER = ("done",)
FLAGS = (*_ENDED, *_CUT_OFF, *_EITHER)


def identifiers(frame: Frame, name: str, *, allow_empty: bool = False) -> Ints:
    """Number the distinct cells from 0, in order of appearance. An empty cell is like no other."""
    column = frame.column(name).cast(pl.String).str.strip_chars().fill_null("")
    empty = column.is_in(["", "NaN"]).to_numpy()
    frame.require(allow_empty | ~empty, name, "but is needed")
    ranks = np.where(empty, -np.arange(len(frame)), column.rank("dense").to_numpy())
    first, codes = np.unique(ranks, return_index=True, return_inverse=True)[1:]
    return np.argsort(np.argsort(first))[codes]


def lengths_from_flags(frame: Frame, flags: dict[str, str], *, asked: bool) -> Ints | None:
    """The lengths of episodes that are marked only at their ends. None if the flags mark none.

    One column such as `done` may mean something else, so it counts only if the user `asked`.
    """
    if not flags:
        return None
    ends = np.any([np.nan_to_num(require_numbers(frame, name)) for name in flags.values()], axis=0)
    if ends.all() or not ends.any():
        return None
    (flag, name), *others = flags.items()
    if not (asked or others or flag.endswith("s")):
        raise InputError(
            f"the column {name} may mark where episodes end. If so, give --episode {name}; if each "
            "row is a decision of its own, name the column in --ignore or --state"
        )
    return np.diff(np.flatnonzero(np.append(ends[:-1], True)), prepend=-1)


def is_flag(frame: Frame, name: str) -> bool:
    """Whether a column holds nothing but true and false, or 1 and 0."""
    if frame.column(name).n_unique() > 10:
        return False
    values, valid = read_numbers(frame, name)
    return bool(valid.all() and np.isin(np.nan_to_num(values), (0, 1)).all())


def in_order(frame: Frame, episode: str, step: str | None) -> tuple[Frame, Ints, str | None]:
    """The rows by episode and then by step, or else as they came; the lengths; and any caution."""
    episodes = identifiers(frame, episode)
    steps = np.arange(len(frame)) if step is None else read_times(frame, step)
    order = np.lexsort((steps, episodes))
    frame = frame.take(order)
    if step is None:
        return frame, np.bincount(episodes), None
    strides = np.where(np.diff(episodes[order]) == 0, np.diff(steps[order]), np.nan)
    if len(repeats := np.flatnonzero(strides == 0)):
        first = int(repeats[frame.numbers[repeats + 1].argmin()])
        same = f"{episode} {frame.column(episode)[first]!r:.60}"
        frame.refuse(first + 1, step, f"which repeats row {frame.numbers[first]} of {same}")
    skipped, skips = None, np.flatnonzero(strides > 1) + 1
    if 0 < len(skips) < (strides == 1).sum() / 2 and not read_dates(frame, step):
        skipped = (
            f"{step} skips a number before {format_count(len(skips), 'row')} (the first is row "
            f"{frame.numbers[skips].min()}). Each is taken to follow the row before it directly, "
            "so if decisions are missing there, the estimates are wrong."
        )
    return frame, np.bincount(episodes), skipped


def read_times(frame: Frame, name: str) -> Floats:
    """A column of numbers or dates that puts rows in order."""
    dates = read_dates(frame, name)
    times = dates.days if dates else read_numbers(frame, name).values
    frame.require(np.isfinite(times), name, "which is no number, nor a date such as 2025-03-31")
    return times


def find_cut_offs(
    frame: Frame, flags: dict[str, str], lengths: Ints, states: Floats, rewards: Floats
) -> tuple[Bools, str]:
    """Which episodes were cut off, and a sentence on how that is known.

    `flags` gives the column for each name in `FLAGS` that the table has.
    """
    last = np.cumsum(lengths) - 1

    def said(names: tuple[str, ...]) -> Bools | None:
        column = next((flags[name] for name in names if name in flags), None)
        if column is None:
            return None
        raised = np.nan_to_num(require_numbers(frame, column)) != 0
        frame.require(
            ~raised | np.isin(np.arange(len(frame)), last), column, "but the episode goes on"
        )
        return raised[last]

    ended, cut, done = said(_ENDED), said(_CUT_OFF), said(_EITHER)
    how = f"going by the column {' and '.join(flags.values())}"
    longest = at_time_limit(lengths)
    if ended is not None:
        cut = ~ended
    elif cut is None:
        cut = longest & (longest.any() and not _has_final_payoff(rewards, last[longest]))
        cut = cut if done is None else cut | ~done
        how = "going by their lengths; a column called terminated would settle it"
    if longest.any() and state_shows_last_step(lengths, states):
        cut = cut & ~longest
        how = "since the state shows when the longest ones stop"
    return cut, f"{cut.sum():,} of {len(cut):,} episodes count as cut off rather than ended, {how}."


def _has_final_payoff(rewards: Floats, last: Ints) -> bool:
    """Whether outcomes at these rows are plainly unlike the rest, as at the end of a course."""
    others = np.delete(rewards, last, axis=0)
    squares = (rewards[last] - others.mean(axis=0)) ** 2
    least = squares.mean(axis=0) - 2 * squares.std(axis=0) / np.sqrt(len(last))
    return bool((least > 2 * others.var(axis=0) + 1e-12 * np.abs(rewards).max(axis=0) ** 2).any())
