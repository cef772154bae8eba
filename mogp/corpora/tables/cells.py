"""Columns as numbers and as categories, alike for a log and for the rows that a policy is given."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.errors import InputError
from mogp.core.tables import decimal_mark, fold, parse_number
from mogp.corpora.tables.dates import read_dates, require_dates
from mogp.corpora.tables.frames import Frame
from mogp.corpora.tables.log import StateColumn

MAX_CATEGORIES = 1000
# Fewer than `is_blank` takes, since "none" or "n/a" may well be an action or a category.
GAPS = ("", "na", "nan", "null", "#n/a")
_NO_NUMBER = ("none", "n/a", "-", "?", ".")
_MAY_BE_NUMBER = r"(?i)\d|^\s*(yes|no|true|false)\s*$"
_EITHER_MARK = r"^[^\w.,]*[1-9]\d{0,2}[.,]\d{3}[^\w.,]*$"  # 1,250 or 1.250
_MARK_SAMPLE = 1000  # cells


class Numbers(NamedTuple):
    values: Floats  # NaN where a cell is empty or is no number
    valid: Bools  # a finite number, or empty


class Categories(NamedTuple):
    keys: list[str]  # folded, the commonest first
    spellings: list[str]  # each one's commonest
    codes: Ints


def read_numbers(frame: Frame, name: str, *, booleans: bool = True) -> Numbers:
    """A column's numbers, as `parse_number` reads them."""
    column = frame.column(name)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        values = column.cast(pl.Float64).to_numpy()
        return Numbers(values, ~np.isinf(values))
    if column.dtype == pl.Duration:
        return Numbers(column.dt.total_microseconds().to_numpy() / 1e6, np.ones(len(column), bool))
    text = _text(frame, name)
    decimal = _decimal_mark(frame, name)
    # Polars reads the plain cells, which are nearly all, many times faster than Python does.
    plain = (
        text if decimal == "." else text.str.replace(".", "?", literal=True).str.replace(",", ".")
    )
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return Numbers(numbers.to_numpy(), ~np.isinf(numbers.to_numpy()))
    others = text.filter(numbers.is_null() & text.str.contains(_MAY_BE_NUMBER)).unique()
    parsed = {cell: parse_number(cell, decimal, booleans=booleans) for cell in others}
    formatted = text.replace_strict(parsed, default=None, return_dtype=pl.Float64)
    values = numbers.fill_null(formatted).to_numpy()
    return Numbers(values, np.isfinite(values) | is_empty(frame, name))


def _decimal_mark(frame: Frame, name: str) -> str:
    """The mark that the column's own cells show, or else the one that the table's do."""
    text, table_marks = _text(frame, name), frame.decimal_marks
    comma_is_likely = "." not in table_marks and (table_marks or frame.semicolons)
    if not (comma_is_likely or text.str.contains(",", literal=True).any()):
        return "."
    marked = text.str.contains("[.,]").fill_null(False)
    either = text.str.contains(_EITHER_MARK).fill_null(False)
    if mark := decimal_mark(text.filter(marked & ~either).head(_MARK_SAMPLE)):
        return mark
    if len(table_marks) == 1:
        return min(table_marks)
    if either.any():
        advice = "where the mark may be for thousands or decimals. Save it with no thousands mark"
        frame.refuse(either.arg_true()[0], name, advice)
    return "."


def require_numbers(frame: Frame, name: str) -> Floats:
    values, valid = read_numbers(frame, name)
    frame.require(valid, name, "which is not a number")
    return values


def is_empty(frame: Frame, name: str, gaps: Sequence[str] = GAPS) -> Bools:
    text = _text(frame, name).fill_null("")
    return text.str.strip_chars().str.to_lowercase().is_in(gaps).to_numpy()


def read_categories(frame: Frame, name: str, gaps: Sequence[str] = GAPS) -> Categories:
    """Case and spacing make no new category, and every kind of gap has the key ""."""
    text = _text(frame, name).fill_null("")
    counts = text.alias("text").value_counts().sort("count", "text", descending=[True, False])
    keys = {spelling: category_key(spelling, gaps) for spelling in counts["text"]}
    totals: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for spelling, count in counts.iter_rows():
        totals[keys[spelling]] += count
        spellings.setdefault(keys[spelling], spelling.strip())
    order = {key: at for at, key in enumerate(sorted(totals, key=lambda key: (-totals[key], key)))}
    codes = text.replace_strict(list(keys), [order[key] for key in keys.values()])
    return Categories(list(order), [spellings[key] for key in order], codes.to_numpy().astype(int))


def category_key(text: str, gaps: Sequence[str] = GAPS) -> str:
    key = fold(text)
    whole = key.removesuffix(".0")  # pandas turns whole numbers into floats beside a gap
    return "" if key in gaps else whole if whole.lstrip("-").isdigit() else key


def describe_state(frame: Frame, name: str, categorical: bool) -> tuple[StateColumn, Floats]:
    """Decide whether a column holds numbers, dates or categories, and read it."""
    dtype = frame.column(name).dtype
    if not categorical and dtype not in (pl.Categorical, pl.Enum, pl.Boolean):
        if dates := read_dates(frame, name):
            return StateColumn(name=name, date_format=dates.format), dates.days
        values, valid = _state_numbers(frame, name, booleans=False)
        if valid.all():
            known = values[~np.isnan(values)]
            ends = (known.min(), known.max()) if len(known) else None
            return StateColumn(name=name, range=ends), values
        if (~valid).sum() <= 0.05 * np.isfinite(values).sum():
            advice = "among numbers. Mend the cell, or name the column in --categories"
            frame.require(valid, name, advice)
    distinct = frame.column(name).n_unique()
    # Folding joins few spellings, and would take long over a column of free text.
    read = read_categories(frame, name) if distinct <= 10 * MAX_CATEGORIES else None
    if read is None or len(read.keys) > MAX_CATEGORIES:
        raise InputError(
            f"{name} has {distinct:,} categories; the limit is {MAX_CATEGORIES:,}. If it is an "
            "identifier or free text, name it in --ignore"
        )
    return StateColumn(name=name, categories=tuple(read.spellings)), read.codes.astype(float)


def read_state(frame: Frame, columns: Sequence[StateColumn]) -> Floats:
    """(rows, columns): new rows, coded as the log's were. An unseen category is NaN."""
    states = np.empty((len(frame), len(columns)))
    for at, column in enumerate(columns):
        if column.date_format is not None:
            states[:, at] = require_dates(frame, column.name, column.date_format)
        elif column.categories is None:
            states[:, at], valid = _state_numbers(frame, column.name, booleans=True)
            frame.require(valid, column.name, "which is not a number")
        else:
            keys, _, codes = read_categories(frame, column.name)
            states[:, at] = _logged_codes(keys, column.categories)[codes]
    return states


def _logged_codes(keys: Sequence[str], categories: Sequence[str]) -> Floats:
    """Each key's position among the logged categories: by its text, or else by its value."""
    known = {category_key(each): code for code, each in enumerate(categories)}
    if set(keys) <= known.keys():
        return np.array([known[key] for key in keys], float)
    by_value = {_value(key): code for key, code in reversed(known.items())}
    return np.array([known.get(key, by_value.get(_value(key), np.nan)) for key in keys], float)


def _value(key: str) -> object:
    """What True, yes and 1 have in common, or 0,5 and 0.5, or two spellings of a moment."""
    if key.isdigit() and len(key) > 15:  # floats would merge long identifiers
        return key
    if (number := parse_number(key, "," if "," in key else ".")) is not None:
        return number
    with suppress(ValueError):
        return datetime.fromisoformat(key.upper())
    return key


def _state_numbers(frame: Frame, name: str, *, booleans: bool) -> Numbers:
    values, valid = read_numbers(frame, name, booleans=booleans)
    if not valid.all():
        blank = _text(frame, name).str.to_lowercase().is_in(_NO_NUMBER).fill_null(False)
        valid = valid | (blank.to_numpy() & (booleans or np.isfinite(values).any()))
    return Numbers(values, valid)


def _text(frame: Frame, name: str) -> pl.Series:
    column = frame.column(name)
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name} holds {column.dtype}, not numbers or categories") from error
