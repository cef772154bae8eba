"""Printing to a terminal or a pipe. Markup and escape codes in the text stay text."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from mogp.report.table import Table
from mogp.report.text import printable

_GAP = 2  # between columns


def make_console(*, stderr: bool = False) -> Console:
    """A console that interprets nothing that it prints."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False)


def print_text(text: str = "", *, style: str = "", stderr: bool = False) -> None:
    """Print a paragraph: wrapped between words in a terminal, and left whole in a pipe."""
    console = make_console(stderr=stderr)
    console.print(Text(printable(text), style=style), soft_wrap=not console.is_terminal)


def print_table(table: Table) -> None:
    """Print a table. No cell is ever cut: what a terminal cannot fit continues below."""
    console = make_console()
    table = _with_mark(table, console.width if console.is_terminal else math.inf)
    if not console.is_terminal:
        console.width = _full_width(table) + _GAP
    if table.title:
        print_text(table.title, style="bold")
    for part, columns in enumerate(_fit_columns(table, console.width)):
        if part:
            console.line()
        console.print(_grid(table, columns))
    if table.note:
        print_text(table.note, style="dim")


def _with_mark(table: Table, room: float) -> Table:
    """Point at the marked row in words, or with a star where words do not fit."""
    if table.marked is None:
        return table
    words = f"<- {table.mark}"
    if _full_width(table) + _GAP + len(words) <= room:
        rows = [[*row, words if at == table.marked else ""] for at, row in enumerate(table.rows)]
        return replace(table, header=[*table.header, ""], rows=rows)
    rows = [["*" if at == table.marked else "", *row] for at, row in enumerate(table.rows)]
    note = f"* {table.mark}. {table.note}".strip()
    return replace(table, header=["", *table.header], rows=rows, note=note, keys=table.keys + 1)


def _widths(table: Table) -> list[int]:
    """Headings wrap between words, so only their longest word counts."""
    return [
        max(map(cell_len, (*heading.split(), *cells, " ")))
        for heading, *cells in zip(table.headings, *table.texts, strict=True)
    ]


def _full_width(table: Table) -> int:
    return sum(_widths(table)) + _GAP * (len(table.header) - 1)


def _fit_columns(table: Table, room: int) -> Iterator[list[int]]:
    """Split the columns into groups that fit, each led by the key columns."""
    # Words can wrap, so a column of them need not have its full width.
    needs = [
        width if numeric else min(width, room // 4)
        for width, numeric in zip(_widths(table), table.numeric, strict=True)
    ]
    group = list(range(table.keys))
    for at in range(table.keys, len(needs)):
        if len(group) > table.keys and sum(needs[c] + _GAP for c in group) + needs[at] > room:
            yield group
            group = list(range(table.keys))
        group.append(at)
    yield group


def _grid(table: Table, columns: Sequence[int]) -> rich.table.Table:
    grid = rich.table.Table(
        box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1)
    )
    headings, numeric, widths = table.headings, table.numeric, _widths(table)
    for at in columns:
        grid.add_column(
            Text(headings[at]),
            justify="right" if numeric[at] else "left",
            overflow="fold",
            max_width=widths[at],
        )
    for index, row in enumerate(table.texts):
        style = "bold" if index == table.marked else None
        grid.add_row(*(Text(row[at]) for at in columns), style=style)
    return grid
