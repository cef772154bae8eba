"""A small table that reads the same in a terminal, a page, a CSV file and Markdown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from mogp.core.tables import csv_text
from mogp.report.text import one_line


class Number(NamedTuple):
    """A value for CSV files, and how people should read it."""

    value: float
    text: str


Cell: TypeAlias = str | int | float | Number | None


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header. `terminal.print_table` and `parts.html` show it too."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    note: str = ""
    keys: int = 1  # leading columns that say which row this is
    marked: int | None = None  # the row that stands out
    mark: str = "chosen"  # why it does

    @property
    def headings(self) -> list[str]:
        return [one_line(name) for name in self.header]

    @property
    def texts(self) -> list[list[str]]:
        return [[_text(cell) for cell in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold no words, and so align to the right."""
        columns = range(len(self.header))
        return [not any(isinstance(row[at], str) for row in self.rows) for at in columns]

    def with_column(self, heading: str, cell: Cell) -> "Table":
        """The table with one more column, which is the same in every row."""
        rows = [[*row, cell] for row in self.rows]
        return replace(self, header=[*self.header, heading], rows=rows)

    def csv(self) -> str:
        rows = [[_value(cell) for cell in row] for row in self.rows]
        return csv_text(self.header, rows)

    def markdown(self) -> str:
        rule = ["---:" if numeric else "---" for numeric in self.numeric]
        header, *rows = [map(_escape_markdown, row) for row in (self.headings, *self.texts)]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        title = f"**{_escape_markdown(self.title)}**" if self.title else ""
        return "\n\n".join(filter(None, (title, grid, _escape_markdown(self.note)))) + "\n"


def _value(cell: Cell) -> str | float:
    if cell is None:
        return ""
    return cell.value if isinstance(cell, Number) else cell


def _text(cell: Cell) -> str:
    match cell:
        case None:
            return ""
        case Number():
            return cell.text
        case int():
            return f"{cell:,}"
        case float():
            return f"{cell:g}"
    return one_line(cell)


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", one_line(text))
