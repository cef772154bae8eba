"""Columns as numbers and as categories, alike for a log and for the rows that a policy is given."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.errors import InputError
from mogp.core.tables import fold
from mogp.corpora.tables.frames import Frame
from mogp.corpora.tables.log import StateColumn

MAX_CATEGORIES = 1000
# Fewer than `is_blank` takes, since "none" or "n/a" may well be an action or a category.
_GAPS = ("", "na", "nan", "null", "#n/a")
_NO_NUMBER = ("none", "n/a", "-", "?", ".")
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_POINT = r"^[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(e[+-]?\d+)?$"  # 1,234.5
_COMMA = r"^[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?(e[+-]?\d+)?$"  # 1.234,5


class Numbers(NamedTuple):
    values: Floats  # NaN where a cell is empty or is no number
    valid: Bools  # a finite number, or empty


class Categories(NamedTuple):
    keys: list[str]  # folded, the commonest first
    spellings: list[str]  # each one's commonest
    codes: Ints


def read_numbers(frame: Frame, name: str, *, truths: bool = True) -> Numbers:
    """Numbers as a spreadsheet shows them: 1,234.5 or 1.234,5, $3 and 15%; and yes or no."""
    column = frame.column(name)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        values = column.cast(pl.Float64).to_numpy()
        return Numbers(values, ~np.isinf(values))
    text = _text(frame, name)
    plain = text.cast(pl.Float64, strict=False)
    marks = frame.decimal_marks
    grouped = "." not in marks and (marks or frame.semicolons) and text.str.contains(r"\.").any()
    if plain.null_count() == text.null_count() and not grouped:
        return Numbers(plain.to_numpy(), ~np.isinf(plain.to_numpy()))
    text = text.str.to_lowercase()
    empty = text.is_null() | text.str.strip_chars().is_in(_GAPS)
    bare = text.str.replace_all(r"[\s'\u2019$€£¥%]", "").str.replace("\u2212", "-")
    bare = bare.str.replace(r"^\((.*)\)$", "-$1")
    readings = [
        bare.str.replace_all(group, "", literal=True).str.replace(",", ".", literal=True)
        .cast(pl.Float64, strict=False).set(~bare.str.contains(pattern).fill_null(False), None)
        for pattern, group in ((_POINT, ","), (_COMMA, "."))
    ]  # fmt: skip
    point, comma = readings
    if point.null_count() == comma.null_count() and (point != comma).any() and len(marks) != 1:
        advice = "where the mark may be for thousands or decimals. Save it with no thousands mark"
        frame.refuse((point != comma).arg_true()[0], name, advice)
    best = min(readings[:: -1 if marks == {","} else 1], key=pl.Series.null_count)
    if truths:
        best = best.fill_null(text.replace_strict(_TRUTHS, default=None, return_dtype=pl.Float64))
    values = best.to_numpy() / np.where(text.str.ends_with("%").fill_null(False), 100, 1)
    return Numbers(values, np.isfinite(values) | empty.to_numpy())


def require_numbers(frame: Frame, name: str) -> Floats:
    values, valid = read_numbers(frame, name)
    frame.require(valid, name, "which is not a number")
    return values


def is_empty(frame: Frame, name: str) -> Bools:
    text = _text(frame, name).fill_null("")
    return text.str.strip_chars().str.to_lowercase().is_in(_GAPS).to_numpy()


def read_categories(frame: Frame, name: str) -> Categories:
    """Case and spacing make no new category, and every kind of gap has the key ""."""
    text = _text(frame, name).fill_null("")
    counts = text.alias("text").value_counts().sort("count", "text", descending=[True, False])
    keys = {spelling: category_key(spelling) for spelling in counts["text"]}
    totals: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for spelling, count in counts.iter_rows():
        totals[keys[spelling]] += count
        spellings.setdefault(keys[spelling], spelling.strip())
    order = {key: at for at, key in enumerate(sorted(totals, key=lambda key: (-totals[key], key)))}
    codes = text.replace_strict(list(keys), [order[key] for key in keys.values()])
    return Categories(list(order), [spellings[key] for key in order], codes.to_numpy().astype(int))


def category_key(text: str) -> str:
    key = fold(text)
    whole = key.removesuffix(".0")  # pandas turns whole numbers into floats beside a gap
    return "" if key in _GAPS else whole if whole.lstrip("-").isdigit() else key


def describe_state(frame: Frame, name: str, categorical: bool) -> tuple[StateColumn, Floats]:
    """Decide whether a column holds numbers or categories, and read it."""
    dtype = frame.column(name).dtype
    if not categorical and dtype not in (pl.Categorical, pl.Enum, pl.Boolean):
        values, valid = _state_numbers(frame, name, truths=False)
        if valid.all():
            return StateColumn(name=name), values
        if (~valid).sum() <= 0.05 * np.isfinite(values).sum():
            advice = "among numbers. Mend the cell, or name the column in --categories"
            frame.require(valid, name, advice)
    distinct = frame.column(name).n_unique()
    # Folding joins few spellings, and would take long over a column of free text.
    read = read_categories(frame, name) if distinct <= 10 * MAX_CATEGORIES else None
    if read is None or len(read.keys) > MAX_CATEGORIES:
        raise InputError(
            f"{name} has {distinct:,} categories; the limit is {MAX_CATEGORIES:,}. If it is an "
            "identifier, a time or free text, name the other columns in --state"
        )
    return StateColumn(name=name, categories=tuple(read.spellings)), read.codes.astype(float)


def read_state(frame: Frame, columns: Sequence[StateColumn]) -> Floats:
    """New rows, coded as the log's were."""
    states = np.empty((len(frame), len(columns)))
    for at, column in enumerate(columns):
        if column.categories is None:
            states[:, at], valid = _state_numbers(frame, column.name, truths=True)
            frame.require(valid, column.name, "which is not a number")
        else:
            known = {category_key(each): code for code, each in enumerate(column.categories)}
            keys, _, codes = read_categories(frame, column.name)
            states[:, at] = np.array([known.get(key, np.nan) for key in keys])[codes]
    return states


def _state_numbers(frame: Frame, name: str, *, truths: bool) -> Numbers:
    values, valid = read_numbers(frame, name, truths=truths)
    if not valid.all():
        blank = _text(frame, name).str.to_lowercase().is_in(_NO_NUMBER).fill_null(False)
        valid = valid | (blank.to_numpy() & (truths or np.isfinite(values).any()))
    return Numbers(values, valid)


def _text(frame: Frame, name: str) -> pl.Series:
    column = frame.column(name)
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name} holds {column.dtype}, not numbers or categories") from error
