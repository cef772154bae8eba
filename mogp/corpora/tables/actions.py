"""The action column as a few discrete actions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.errors import InputError
from mogp.corpora.tables.cells import GAPS, is_empty, read_categories, read_numbers, require_numbers
from mogp.corpora.tables.frames import Frame
from mogp.corpora.tables.log import Label

MAX_ACTIONS = 64
_WORTH_BINNING = 10
_NO_ACTION = ("", "nan", "#n/a")
_INTEGER = re.compile(r"-?(0|[1-9]\d{0,99})")
_LEADING_ZERO, _TRAILING_ZERO = re.compile(r"0\d"), re.compile(r"[.,]\d+0$")


class Actions(NamedTuple):
    labels: tuple[Label, ...]  # as the table spells them
    codes: Ints
    notes: tuple[str, ...] = ()


def read_actions(frame: Frame, name: str, bins: int | Sequence[float] | None) -> Actions:
    """`bins` is a number of equally full bins, or the top of each bin but the last."""
    actions = _distinct(frame, name) if bins is None else _binned(frame, name, bins)
    if len(actions.labels) < 2:
        raise InputError(
            f"{name} is always {actions.labels[0]!r:.60}, so there is nothing to compare"
        )
    return actions


def lacks_action(frame: Frame, name: str) -> Bools:
    """Mark the rows with no action. Among words, NA and null are actions too."""
    values, valid = read_numbers(frame, name, booleans=False)
    return np.isnan(values) if valid.all() else is_empty(frame, name, _NO_ACTION)


def _distinct(frame: Frame, name: str) -> Actions:
    """Each spelling is an action, but for case, spacing, and a whole number's `.0`."""
    column = frame.column(name)
    values = read_numbers(frame, name, booleans=False).values
    numeric = np.isfinite(values).all()
    offer = "--bins 5 groups the amounts into five actions" if numeric else "group them into fewer"
    if (count := column.n_unique()) > 20 * MAX_ACTIONS:  # too many to be only spellings
        _check_count(name, count, offer)
    keys, spellings, codes = read_categories(frame, name, _NO_ACTION)
    _check_count(name, len(keys), offer)
    amounts = values[np.unique(codes, return_index=True)[1]]
    labels = _typed(spellings, amounts, column.dtype) if numeric else spellings
    order = np.lexsort((np.array(keys), amounts)) if numeric else np.argsort(keys)
    notes = []
    if numeric and len(keys) > _WORTH_BINNING and (amounts % 1).any():
        notes.append(f"{name} has {len(keys)} values, each an action of its own; {offer}.")
    for key, spelling in zip(keys, spellings, strict=True):
        if key in GAPS:
            notes.append(f"{spelling} counts as an action. If it means unknown, empty those cells.")
    return Actions(tuple(labels[at] for at in order), np.argsort(order)[codes], tuple(notes))


def _typed(spellings: list[str], amounts: Floats, dtype: pl.DataType) -> Sequence[Label]:
    """The labels as numbers, unless that would lose a digit, as of 007 or of the version 3.10."""
    if dtype == pl.Boolean:
        return [bool(amount) for amount in amounts]
    if all(_INTEGER.fullmatch(each) for each in spellings):
        return [int(each) for each in spellings]
    is_whole = (amounts == amounts.round()).all()
    padded = any(_LEADING_ZERO.match(each) for each in spellings)
    padded |= not is_whole and any(_TRAILING_ZERO.search(each) for each in spellings)
    if padded or len(set(amounts)) < len(amounts):
        return spellings
    if dtype == pl.Float32:  # 0.1, and not 0.10000000149
        amounts = np.array(spellings, float)
    return [int(amount) if is_whole else float(amount) for amount in amounts]


def _binned(frame: Frame, name: str, bins: int | Sequence[float]) -> Actions:
    values = require_numbers(frame, name)
    if isinstance(bins, int):
        if not 2 <= bins <= MAX_ACTIONS:
            raise InputError(f"bins must be from 2 to {MAX_ACTIONS}, not {bins}")
        tops = np.quantile(values, np.arange(1, bins) / bins, method="lower")
    elif not np.isfinite(tops := np.sort(np.asarray(bins, float))).all():
        raise InputError(f"the edges of the bins must be numbers, not {bins}")
    used, codes = np.unique(np.searchsorted(tops, values), return_inverse=True)
    _check_count(name, len(used))
    ends = [(values[codes == code].min(), values[codes == code].max()) for code in range(len(used))]
    for digits in range(3, 18):  # as few as keep neighbouring ranges apart
        texts = [dict.fromkeys(rounded_text(end, digits) for end in pair) for pair in ends]
        if len({end for pair in texts for end in pair}) == sum(map(len, texts)):
            break
    note = (
        f"{name} is binned. A bin's estimate is for amounts that vary within it as the logs' did."
    )
    return Actions(tuple(" to ".join(pair) for pair in texts), codes, (note,))


def rounded_text(value: float, digits: int) -> str:
    """A number to so many significant digits, but with no exponent and all of its whole part."""
    digits = max(digits, len(f"{abs(value):.0f}"))
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def _check_count(name: str, count: int, offer: str = "group them into fewer") -> None:
    if count > MAX_ACTIONS:
        raise InputError(f"{name} has {count:,} actions; the limit is {MAX_ACTIONS}: {offer}")
