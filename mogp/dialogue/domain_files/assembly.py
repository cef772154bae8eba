"""Build a checked `Domain` from a table of entities, in whichever format it was read."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Literal

from mogp.core.errors import InputError
from mogp.core.tables import CsvTable, column_name, fold
from mogp.dialogue.domain import MISSING, NAME, Domain, RowError

_BLANKS = ("", "n/a", "#n/a")


def assemble(
    table: CsvTable,
    *,
    name: str,
    entity: str,
    constraints: Sequence[str],
    values: Mapping[str, Iterable[str]],
    name_column: str = NAME,
    source: Literal["synthetic", "file"] = "file",
    where: str,
    where_rows: str,
) -> Domain:
    """Make a domain, the same one however the table is spelled and its columns are ordered.

    `constraints` and the keys of `values` are columns of the table. A constraint with no list takes
    the values of its cells. Errors start with `where`, or with `where_rows` and the row's number.
    """
    slot_of = {column: _slot_name(column, name_column) for column in table.columns}
    columns = sorted(table.columns, key=lambda column: (column != name_column, slot_of[column]))
    clean = cache(_clean)  # equal cells then share one string
    rows = tuple(tuple([clean(row.cells[column]) for column in columns]) for row in table.rows)
    lists = {}
    for position, column in enumerate(columns):
        if column in values:
            listed = list(map(clean, values[column]))
        elif column == name_column or column in constraints:
            listed = sorted({row[position] for row in rows})
        else:
            continue
        lists[slot_of[column]] = tuple(dict.fromkeys(v for v in listed if v != MISSING))
    try:
        return Domain(
            name=name,
            source=source,
            entity=column_name(entity) or "item",
            slots=tuple(slot_of[column] for column in columns),
            constraints=tuple(sorted({slot_of[column] for column in constraints})),
            values=lists,
            rows=rows,
        )
    except RowError as error:
        raise InputError(f"{where_rows} {table.rows[error.row].line}: {error}") from error
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def _slot_name(column: str, name_column: str) -> str:
    if column == name_column:
        return NAME
    # Acts give these two words a meaning of their own.
    return f"{column}_" if column in (NAME, "type") else column


def _clean(cell: str) -> str:
    folded = fold(cell)
    return MISSING if folded in _BLANKS else folded
