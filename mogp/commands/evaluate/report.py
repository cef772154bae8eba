"""The table that `evaluate` prints."""

from collections.abc import Sequence
from dataclasses import replace

from mogp.core.task import TaskSummary
from mogp.decision.results import Point
from mogp.report.sections.tables import points_table
from mogp.report.terminal import print_table, print_text
from mogp.report.text import one_line
from mogp.report.tradeoff import Series, Tradeoff


def print_points(task: TaskSummary, points: Sequence[Point], *, note: str = "") -> None:
    """Print one policy's results at each weight vector."""
    tradeoff = Tradeoff(task.name, task.objectives, task.conventions, [Series("", tuple(points))])
    table = points_table(tradeoff, brief=True)
    print_text(f"{one_line(task.name, 80)} ({task.conventions.origin})\n", style="bold")
    print_table(replace(table, note=f"{note} {table.note}".strip()))
