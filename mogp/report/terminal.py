"""Printing to a terminal or a pipe. Markup and escape codes in the text stay text."""

import math
from dataclasses import replace

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from mogp.core.text import printable
from mogp.report.table import GAP, Table


def make_console(*, stderr: bool = False) -> Console:
    """A console that interprets nothing that it prints."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False)


def print_text(text: str = "", *, style: str = "", stderr: bool = False, wrap: bool = True) -> None:
    """Print a paragraph: wrapped between words in a terminal, and left whole in a pipe."""
    console = make_console(stderr=stderr)
    console.print(Text(printable(text), style=style), soft_wrap=not (wrap and console.is_terminal))


def print_table(table: Table) -> None:
    """Print a table. No cell is ever cut: what a terminal cannot fit continues below."""
    console = make_console()
    table = _label_marked_row(table, console.width if console.is_terminal else math.inf)
    if not console.is_terminal:
        console.width = _full_width(table) + GAP
    if table.title:
        print_text(table.title, style="bold")
    for index, part in enumerate(table.split(console.width)):
        if index:
            console.line()
        console.print(_to_rich_table(part))
    if table.note:
        print_text(table.note, style="dim")


def _label_marked_row(table: Table, width: float) -> Table:
    """Point at the marked row in words, or with a star where words do not fit."""
    if table.marked is None:
        return table
    words = f"<- {table.mark}"
    if _full_width(table) + GAP + len(words) <= width:
        rows = [[*row, words if i == table.marked else ""] for i, row in enumerate(table.rows)]
        return replace(table, header=[*table.header, ""], rows=rows)
    rows = [["*" if i == table.marked else "", *row] for i, row in enumerate(table.rows)]
    note = f"* {table.mark}. {table.note}".strip()
    return replace(table, header=["", *table.header], rows=rows, note=note, keys=table.keys + 1)


def _full_width(table: Table) -> int:
    return sum(table.widths) + GAP * (len(table.header) - 1)


def _to_rich_table(table: Table) -> rich.table.Table:
    grid = rich.table.Table(
        box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, GAP - 1)
    )
    for heading, numeric, width in zip(table.headings, table.numeric, table.widths, strict=True):
        grid.add_column(
            Text(heading), justify="right" if numeric else "left", overflow="fold", max_width=width
        )
    for index, row in enumerate(table.texts):
        grid.add_row(*map(Text, row), style="bold" if index == table.marked else None)
    return grid
