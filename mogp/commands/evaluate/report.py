"""The table that `evaluate` shows."""

from collections.abc import Sequence
from dataclasses import replace

from mogp.core.task import TaskSummary
from mogp.core.text import printable
from mogp.decision.results import Point
from mogp.report.sections.tables import points_table
from mogp.report.table import GAP, Table
from mogp.report.terminal import print_table, print_text
from mogp.report.text import one_line
from mogp.report.tradeoff import Series, Tradeoff


def print_points(task: TaskSummary, points: Sequence[Point], *, note: str = "") -> None:
    """Print one policy's results at each weight vector."""
    print_text(f"{_title(task)}\n", style="bold")
    print_table(_table(task, points, note))


def points_text(task: TaskSummary, points: Sequence[Point], note: str, *more: str) -> str:
    """The same as plain text, with `more` lines below."""
    table = _table(task, points, note)
    lines = [[" ".join(heading.split()) for heading in table.headings], *table.texts]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rows = [(" " * GAP).join(map(str.rjust, cells, widths)) for cells in lines]
    return printable("\n".join([_title(task), *rows, table.note, *more]))


def _title(task: TaskSummary) -> str:
    return f"{one_line(task.name, 80)} ({task.conventions.origin})"


def _table(task: TaskSummary, points: Sequence[Point], note: str) -> Table:
    tradeoff = Tradeoff(task.name, task.objectives, task.conventions, [Series("", tuple(points))])
    table = points_table(tradeoff, brief=True)
    return replace(table, note=f"{note} {table.note}".strip())
