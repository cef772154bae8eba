"""Whatever holds a table, as a Polars frame whose rows can be named in a message."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
import polars as pl

from mogp.core.arrays import Bools, Ints
from mogp.core.errors import InputError
from mogp.core.rows import TableFile
from mogp.core.tables import (
    GUARDED,
    Header,
    column_key,
    find_header,
    fold,
)
from mogp.corpora.tables.minari import is_minari, minari_columns

MAX_ROWS = 2_000_000
MAX_COLUMNS = 500
MAX_CELLS = 50_000_000
MAX_BYTES = 2**30
_EXAMPLE = "offers"
_PREVIEW, _BATCH = 1000, 5000  # rows
_DECIMAL = r"^[-+$€£]?(0[{0}]\d+|\d+[{0}](\d\d?|\d{{4,}})) ?[%€]?$"
_SUMMARIES = ("total", "totals", "grand total", "sum")
_INDEX = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # as pandas saves one


class TextFile(NamedTuple):
    source: TableFile
    header: Header


@dataclass(frozen=True)
class Frame:
    name: str
    cells: pl.DataFrame
    numbers: Ints  # of the rows: as a spreadsheet shows them, or else counted from 1
    episodic: bool = False  # it has the columns `episode` and `step`, as a Minari data set does
    file: TextFile | None = None  # if it was read from one

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def semicolons(self) -> bool:
        """Whether semicolons separate the cells, as they do where the comma marks decimals."""
        return self.file is not None and self.file.header.separator == ";"

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those in the first rows that cannot mark thousands: 0,125 or 1.5, but not 1,250."""
        cells = self.cells.select(pl.col(pl.String)).head(_PREVIEW).get_columns()
        text = pl.concat([pl.Series(dtype=pl.String), *cells])
        return {mark for mark in ".," if text.str.contains(_DECIMAL.format(mark)).any()}

    def find(self, name: str) -> str | None:
        """The column with this name, or the one whose name differs only in case and spacing."""
        if name in self.cells.columns:
            return name
        alike = [each for each in self.cells.columns if column_key(each) == column_key(name)]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> pl.Series:
        if (found := self.find(name)) is None:
            raise InputError(
                f"{self.name} has no column {name!r}; {nearest(name, self.cells.columns)}"
            )
        return self.cells[found]

    def take(self, rows: Ints) -> Self:
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return replace(self, cells=self.cells[rows], numbers=self.numbers[rows])

    def require(self, good: Bools, name: str, complaint: str) -> None:
        """Refuse the first row that is not good, showing its cell in this column."""
        if not good.all():
            self.refuse(int(np.flatnonzero(~good)[self.numbers[~good].argmin()]), name, complaint)

    def refuse(self, row: int, name: str, complaint: str) -> NoReturn:
        raise InputError(self.describe(row, name, complaint))

    def describe(self, row: int, name: str, remark: str) -> str:
        """Say where a cell is and what it holds, followed by the remark."""
        cell = self.column(name)[row]
        shown = "empty" if cell is None else f"{cell!r:.60}"
        return f"{self.name}, row {self.numbers[row]}: {name} is {shown}, {remark}"


def nearest(name: str, columns: Sequence[str]) -> str:
    keys = {column_key(column): column for column in columns}
    close = [keys[key] for key in difflib.get_close_matches(column_key(name), keys, 3, 0.5)]
    if close:
        return f"the nearest {'is' if len(close) == 1 else 'are'} {', '.join(map(repr, close))}"
    return f"it has {', '.join(map(repr, columns)):.400}"


def read_frame(
    source: Any, wanted: Sequence[str], *, state: Sequence[str] = (), encoding: str | None = None
) -> Frame:
    """Read a file, a data frame, a list or dict of cells, or a Minari data set.

    The `wanted` and `state` columns tell a file's header from a title, and are sought in a pandas
    index too. Minari's `state` columns are read as they were before each step.
    """
    wanted = [*wanted, *state]
    if is_minari(source):
        name, columns = minari_columns(source, state, MAX_ROWS)
        return replace(_in_memory(name, columns), episodic=True)
    if not isinstance(source, str | PathLike):
        levels = [name for name in getattr(getattr(source, "index", 0), "names", ()) if name]
        hidden = [name for name in levels if name in wanted and name not in source]
        return _in_memory("the table", source.reset_index(hidden) if hidden else source)
    if source == _EXAMPLE and not Path(source).exists():
        example = _read_rows(TableFile(Path(__file__).with_name(f"{_EXAMPLE}.csv")), wanted)
        return replace(example, name=f"{_EXAMPLE} (synthetic)")
    if not (file := TableFile(Path(source), encoding, MAX_BYTES)).is_parquet:
        return _read_rows(file, wanted)
    with file.polars_errors():
        return _in_memory(str(file.path), file.scan_parquet())


def _read_rows(file: TableFile, wanted: Sequence[str]) -> Frame:
    """Read text or a workbook. Every cell stays text, so one place decides what is a number."""
    path, header = file.path, find_header(file, wanted)
    if file.is_text:  # counting lines is much quicker than reading rows
        with file.open() as text:
            lines = sum(1 for line in text if not line.isspace())
        _check_size(str(path), lines - header.line, len(header.cells))
    body = (
        (number, row.cells)
        for number, row in enumerate(file.rows(header.separator), 1)
        if row.line > header.line and not row.is_empty and not header.is_repeated_by(row)
    )
    cells, numbers = _text_columns(str(path), body, len(header.cells))
    names = header.cells + [""] * (cells.width - len(header.cells))
    named = [at for at, name in enumerate(names) if name]
    for at in range(min(named, default=0), len(names)):  # any before those hold an index
        if not names[at] and len(stray := cells[:, at].is_not_null().arg_true()):
            raise InputError(
                f"{path}, row {numbers[stray[0]]}: {cells[stray[0], at]!r:.60} is under no "
                f"heading. Name column {at + 1}, or put quotation marks round a cell that "
                "holds the separator"
            )
    if len(cells) and fold(cells[-1, min(named, default=0)] or "") in _SUMMARIES:
        raise InputError(f"{path}, row {numbers[-1]} sums up the others: delete it")
    table = _named(str(path), names, cells.get_columns())
    return Frame(str(path), table, numbers, file=TextFile(file, header) if file.is_text else None)


def _text_columns(
    name: str, rows: Iterator[tuple[int, list[str]]], width: int
) -> tuple[pl.DataFrame, Ints]:
    """Turn numbered rows into columns of trimmed text, with null for an empty cell."""
    parts = [pl.DataFrame(schema={str(at): pl.String for at in range(width)})]
    numbers: list[int] = []
    while batch := list(islice(rows, _BATCH)):
        numbers += [number for number, _ in batch]
        _check_size(name, len(numbers), max(len(cells) for _, cells in batch))
        columns = zip_longest(*(cells for _, cells in batch))
        parts.append(
            pl.DataFrame([pl.Series(str(at), each, pl.String) for at, each in enumerate(columns)])
        )
    trimmed = pl.all().str.strip_chars().str.replace(GUARDED, "$1").replace("", None)
    return pl.concat(parts, how="diagonal").select(trimmed).rechunk(), np.array(numbers, int)


def _in_memory(name: str, table: Any) -> Frame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        lazy = table.lazy()
        _check_size(name, lazy.select(pl.len()).collect().item(), len(lazy.collect_schema()))
        table = lazy.collect().to_dict()
    elif isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        table = {key: [row.get(key) for row in table] for key in {k: 0 for r in table for k in r}}
    if not hasattr(table, "items"):  # a pandas frame has, like a dict
        raise InputError(f"a table is a path or a data frame, not a {type(table).__name__}")
    headings = [str(key).strip() for key, _ in table.items()]
    columns = [v for _, v in table.items()]
    if (
        len(lengths := {len(each) if np.ndim(each) else -1 for each in columns}) > 1
        or -1 in lengths
    ):
        raise InputError(f"the columns of {name} must be sequences of one length")
    _check_size(name, rows := max(lengths, default=0), len(columns))
    return Frame(name, _named(name, headings, list(map(_series, columns))), np.arange(rows) + 1)


def _series(column: Any) -> pl.Series:
    """Convert a column. Polars' conversion from pandas needs PyArrow, and refuses mixed types."""
    if isinstance(column, pl.Series):
        return column
    dtype = str(getattr(column, "dtype", "object"))
    values = np.asarray(
        column, dtype=object if dtype.startswith(("object", "Int", "UInt")) else None
    )
    if dtype == "category":
        return pl.Series(list(map(_text, values))).cast(pl.String).cast(pl.Categorical)
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] not in (
        "D",
        "ms",
        "us",
        "ns",
    ):
        values = values.astype(f"{values.dtype.kind}8[us]")
    if values.dtype != object:
        return pl.Series(values)
    texts = list(map(_text, values))
    cells = [None if text is None else value for value, text in zip(values, texts, strict=True)]
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {bool, np.bool_}:
        return pl.Series([None if cell is None else bool(cell) for cell in cells])
    # Whole numbers alone stay text, which keeps all their digits.
    if types & {float, np.float64} and types <= {int, np.int64, float, np.float64}:
        return pl.Series(np.array(cells, float), nan_to_null=True)
    return pl.Series(texts, dtype=pl.String)


def _text(value: object) -> str | None:
    text = str(value)
    return None if text in ("None", "nan", "<NA>", "NaT") and value is not text else text


def _named(name: str, headings: Sequence[str], columns: Sequence[pl.Series]) -> pl.DataFrame:
    kept: dict[str, pl.Series] = {}
    for heading, column in zip(headings, columns, strict=True):
        if not _INDEX.fullmatch(heading) and kept.setdefault(heading, column) is not column:
            raise InputError(f"{name} has two columns called {heading!r}")
    return pl.DataFrame(kept)


def _check_size(name: str, rows: int, columns: int) -> None:
    sizes = {"columns": (columns, MAX_COLUMNS), "rows": (rows, MAX_ROWS)}
    for what, (size, limit) in (sizes | {"cells": (rows * columns, MAX_CELLS)}).items():
        if size > limit:
            raise InputError(f"{name} has {size:,} {what}; the limit is {limit:,}")
