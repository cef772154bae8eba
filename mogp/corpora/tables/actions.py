"""The action column as a few discrete actions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from mogp.core.arrays import Floats, Ints
from mogp.core.errors import InputError
from mogp.corpora.tables.cells import read_categories, read_numbers, require_numbers
from mogp.corpora.tables.frames import Frame
from mogp.corpora.tables.log import Label

MAX_ACTIONS = 64
_WORTH_BINNING = 10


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


def _distinct(frame: Frame, name: str) -> Actions:
    column, values = frame.column(name), read_numbers(frame, name, booleans=False).values
    padded = column.dtype == pl.String and column.str.contains(r"^0\d").any()  # a code, as 007
    if np.isfinite(values).all() and not padded:
        amounts, codes = np.unique(values, return_inverse=True)
        offer = "--bins 5 groups the amounts into five actions"
        _check_count(name, len(amounts), offer)
        labels = (
            tuple(map(bool, amounts)) if column.dtype == pl.Boolean else _plain(amounts, column)
        )
        thin = len(amounts) > _WORTH_BINNING and isinstance(labels[0], float)
        note = f"{name} has {len(amounts)} values, each an action of its own; {offer}."
        return Actions(labels, codes, (note,) * thin)
    if (count := column.n_unique()) > 20 * MAX_ACTIONS:  # too many to be only spellings
        _check_count(name, count)
    keys, spellings, unsorted = read_categories(frame, name)
    _check_count(name, len(keys))
    order = np.argsort(keys)
    return Actions(tuple(spellings[at] for at in order), np.argsort(order)[unsorted])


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
    parts = [np.sort(values[codes == code]) for code in range(len(used))]
    labels = _plain(np.array([part[len(part) // 2] for part in parts]), frame.column(name))
    spans = "; ".join(
        f"{label:g}" + f" for {part[0]:g} to {part[-1]:g}" * bool(np.ptp(part))
        for label, part in zip(labels, parts, strict=True)
    )
    note = (
        f"{name} is binned, and each bin is named by its median: {spans}. An estimate is for "
        "amounts that vary within the bin as the logged ones did."
    )
    return Actions(labels, codes, (note,))


def _plain(amounts: Floats, column: pl.Series) -> tuple[Label, ...]:
    if column.dtype == pl.Float32:  # 0.1, and not 0.10000000149
        amounts = amounts.astype(np.float32).astype(str).astype(float)
    return tuple(map(int if (amounts == amounts.round()).all() else float, amounts))


def _check_count(name: str, count: int, offer: str = "group them into fewer") -> None:
    if count > MAX_ACTIONS:
        raise InputError(f"{name} has {count:,} actions; the limit is {MAX_ACTIONS}: {offer}")
