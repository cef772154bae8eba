"""Read the outcomes, and deal with rows that lack an outcome or the action."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import chi2_contingency

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.errors import InputError
from mogp.core.tables import parse_number
from mogp.corpora.tables.actions import lacks_action
from mogp.corpora.tables.cells import require_numbers
from mogp.corpora.tables.frames import Frame
from mogp.corpora.tables.log import Doubt

DROP = "drop"  # as a value of --fill: the empty cells are unknown, so leave their rows out
_LARGEST = 1e15
_FEW = 0.05  # gaps in more than this share of rows need an explanation
_HARMLESS = 0.25  # gaps that can shift a mean by less of the actions' range do not matter
_SIGNIFICANCE = 0.01


class Outcomes(NamedTuple):
    frame: Frame  # the rows that have an action
    values: Floats  # (rows, objectives), with NaN where one is still empty
    notes: list[str]


def read_outcomes(
    frame: Frame, action: str, objectives: Sequence[str], fill: Mapping[str, str], episodic: bool
) -> Outcomes:
    """Fill empty cells as asked, and leave out rows with no action. An episode can spare no row.

    `fill` has its columns as the frame spells them.
    """
    if not len(frame):
        raise InputError(f"{frame.name} has no rows")
    action, notes = frame.column(action).name, []
    if (value := fill.get(action, DROP)) != DROP:
        gaps = pl.Series(lacks_action(frame, action))
        text = pl.col(action).cast(pl.String)
        filled = pl.when(gaps).then(pl.lit(value)).otherwise(text).alias(action)
        frame = replace(frame, cells=frame.cells.with_columns(filled))
    if (gaps_left := lacks_action(frame, action)).any():
        if episodic or gaps_left.all():
            frame.require(~gaps_left, action, "but a decision needs its action")
        notes.append(
            f"{_left_out(frame, gaps_left, action)} If empty means an action, such as no offer, "
            f"give --fill {action}=none."
        )
        frame = frame.take(np.flatnonzero(~gaps_left))
    columns = [_read_outcome(frame, name, fill, episodic) for name in objectives]
    return Outcomes(frame, np.column_stack(columns), notes)


def _read_outcome(frame: Frame, name: str, fill: Mapping[str, str], episodic: bool) -> Floats:
    values = require_numbers(frame, name)
    if (text := fill.get(frame.column(name).name, DROP)) != DROP:
        if (value := parse_number(text)) is None:
            raise InputError(f"--fill {name} takes a number or {DROP}, not {text!r:.60}")
        values = np.where(np.isnan(values), value, values)
    frame.require(~(np.abs(values) > _LARGEST), name, f"which is beyond {_LARGEST:g}")
    if episodic or np.isnan(values).all():
        advice = f"but a decision needs its outcomes. If empty means 0, give --fill {name}=0"
        frame.require(~np.isnan(values), name, advice)
    return values


def judge_gaps(
    frame: Frame, name: str, values: Floats, actions: Ints, may_drop: bool
) -> tuple[str, Doubt | None]:
    """Decide whether rows whose outcome is empty can be left out, and say so in a note.

    If the action changes which outcomes are empty, the rows that remain are not comparable. That is
    refused when a chi-squared test shows it, and doubted when there are too many gaps to dismiss.
    Gaps too few to change the comparison, whatever they hold, are only noted.
    """
    empty = np.isnan(values)
    counts = np.array([np.bincount(actions, each) for each in (empty, ~empty)])
    # The test's approximation needs several gaps to be expected under an action.
    depends = empty.sum() >= 5 * len(counts.T) and chi2_contingency(counts).pvalue < _SIGNIFICANCE
    rates = counts[0] / counts.sum(axis=0)
    note = _left_out(frame, empty, name)
    # If the gaps hold 0, or anything like the other values, they can shift a mean by this much.
    shift = rates.max() * np.ptp(np.append(values[~empty], 0))
    means = np.bincount(actions, np.nan_to_num(values))[counts[1] > 0] / counts[1][counts[1] > 0]
    if shift < _HARMLESS * np.ptp(means):
        return f"{note} They could change an action's mean {name} by up to {shift:.2g}.", None
    varies = f"{name} is empty in {rates.min():.0%} to {rates.max():.0%} of rows, by action"
    ask = f"If empty means 0, give --fill {name}=0; if it means unknown, give --fill {name}={DROP}"
    if depends and not may_drop:
        raise InputError(f"{frame.name}: {varies}, so leaving those out would mislead. {ask}")
    if depends:
        detail = f"The outcome {varies}, so the rows that remain may not be comparable."
        return note, Doubt("missing outcomes", detail, "Find the missing outcomes.")
    if empty.mean() > _FEW and not may_drop:
        detail = (
            f"The outcome {name} is empty in {empty.mean():.0%} of rows, for an unknown reason."
        )
        return note, Doubt("missing outcomes", detail, f"{ask}.")
    return note, None


def _left_out(frame: Frame, rows: Bools, name: str) -> str:
    return (
        f"{rows.sum():,} of {len(frame):,} rows have no {name}, and are left out "
        f"(the first is row {frame.numbers[rows][0]})."
    )
