"""The table that `collect` prints."""

from collections.abc import Mapping

from mogp.report.measures import number
from mogp.report.table import Cell, Table


def collection_table(means: Mapping[str, Mapping[str, float]], title: str, note: str) -> Table:
    """How each logging policy did."""
    rows: list[list[Cell]] = [[name, *map(number, row.values())] for name, row in means.items()]
    return Table(["policy", *next(iter(means.values()))], rows, title, note)
