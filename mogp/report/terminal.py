"""Printing to a terminal or a pipe. Markup and escape codes in the text stay text."""

from collections.abc import Iterator, Sequence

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
    headings, rows, numeric = table.headings, table.texts, table.numeric
    if table.marked is not None:
        headings, numeric = [*headings, ""], [*numeric, False]
        mark = f"<- {table.mark}"
        rows = [[*row, mark if at == table.marked else ""] for at, row in enumerate(rows)]
    widths = [_width(heading, [row[at] for row in rows]) for at, heading in enumerate(headings)]
    if not console.is_terminal:
        console.width = sum(widths) + _GAP * len(widths)
    if table.title:
        print_text(table.title, style="bold")
    for part, columns in enumerate(_fit_columns(widths, numeric, table.keys, console.width)):
        grid = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1)
        )
        for at in columns:
            grid.add_column(
                Text(headings[at]),
                justify="right" if numeric[at] else "left",
                overflow="fold",
                max_width=widths[at],
            )
        for index, row in enumerate(rows):
            style = "bold" if index == table.marked else None
            grid.add_row(*(Text(row[at]) for at in columns), style=style)
        if part:
            console.line()
        console.print(grid)
    if table.note:
        print_text(table.note, style="dim")


def _width(heading: str, cells: Sequence[str]) -> int:
    """Headings wrap between words, so only their longest word counts."""
    return max((cell_len(text) for text in (*heading.split(), *cells)), default=1) or 1


def _fit_columns(
    widths: Sequence[int], numeric: Sequence[bool], keys: int, room: int
) -> Iterator[list[int]]:
    """Split the columns into groups that fit, each led by the key columns."""
    # Words can wrap, so a column of them need not have its full width.
    needs = [
        width if right else min(width, room // 4)
        for width, right in zip(widths, numeric, strict=True)
    ]
    group = list(range(keys))
    for at in range(keys, len(widths)):
        if len(group) > keys and sum(needs[c] + _GAP for c in group) + needs[at] > room:
            yield group
            group = list(range(keys))
        group.append(at)
    yield group
