"""A small table that reads the same in a terminal, a page, a CSV file and Markdown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

from rich.cells import cell_len

from mogp.core.tables import csv_text
from mogp.report.text import one_line

GAP = 2  # characters between columns


class NumberCell(NamedTuple):
    """A numeric cell: the raw value for CSV, and its display text."""

    value: float
    text: str
    remark: str = ""  # shown after the text, such as a confidence interval


Cell: TypeAlias = str | int | float | NumberCell | None


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    note: str = ""
    keys: int = 1  # how many leading columns are the index, which `split` repeats in each part
    marked: int | None = None  # the index of the highlighted row
    mark: str = "chosen"  # the highlighted row's label
    first_point: int | None = None  # row 0's point number, if rows select an `Explorer`'s points

    @property
    def headings(self) -> list[str]:
        return [one_line(name) for name in self.header]

    @cached_property
    def shown(self) -> list[list[tuple[str, str]]]:
        """Each cell's text and remark."""
        return [[_text_and_remark(cell) for cell in row] for row in self.rows]

    @property
    def texts(self) -> list[list[str]]:
        """Each cell as one string."""
        return [[f"{text} {rest}" if rest else text for text, rest in row] for row in self.shown]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold no words, and so align to the right."""
        columns = range(len(self.header))
        return [not any(isinstance(row[i], str) for row in self.rows) for i in columns]

    @property
    def widths(self) -> list[int]:
        """Each column's width. Headings wrap between words, so only their longest word counts."""
        return [
            max(map(cell_len, (*heading.split(), *cells, " ")))
            for heading, *cells in zip(self.headings, *self.texts, strict=True)
        ]

    def columns(self, kept: Sequence[int]) -> "Table":
        rows = [[row[i] for i in kept] for row in self.rows]
        return replace(self, header=[self.header[i] for i in kept], rows=rows)

    def split(self, width_limit: int) -> Iterator["Table"]:
        """Split into tables of at most this many characters, each with the index columns."""
        # Words can wrap, so a column of them need not have its full width.
        min_widths = [
            width if numeric else min(width, width_limit // 4)
            for width, numeric in zip(self.widths, self.numeric, strict=True)
        ]
        part = list(range(self.keys))
        for i in range(self.keys, len(min_widths)):
            width = sum(min_widths[column] + GAP for column in part) + min_widths[i]
            if len(part) > self.keys and width > width_limit:
                yield self.columns(part)
                part = list(range(self.keys))
            part.append(i)
        yield self.columns(part)

    def with_column(self, heading: str, cell: Cell) -> "Table":
        """The table with one more column, which is the same in every row."""
        rows = [[*row, cell] for row in self.rows]
        return replace(self, header=[*self.header, heading], rows=rows)

    def csv(self) -> str:
        raw = [
            [cell.value if isinstance(cell, NumberCell) else cell for cell in r] for r in self.rows
        ]
        return csv_text(self.header, raw)

    def markdown(self) -> str:
        alignment_row = ["---:" if numeric else "---" for numeric in self.numeric]
        header, *rows = [map(_escape_markdown, row) for row in (self.headings, *self.texts)]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in (header, alignment_row, *rows))
        title = f"**{_escape_markdown(self.title)}**" if self.title else ""
        return "\n\n".join(filter(None, (title, grid, _escape_markdown(self.note)))) + "\n"


def _text_and_remark(cell: Cell) -> tuple[str, str]:
    match cell:
        case NumberCell():
            return cell.text, cell.remark
        case int():
            return f"{cell:,}", ""
        case float():
            return f"{cell:g}", ""
    return one_line(cell or ""), ""


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", one_line(text))
