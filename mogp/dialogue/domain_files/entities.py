"""A table of entities, from a CSV file, a JSON list or a SQLite database."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from mogp.core.errors import InputError
from mogp.core.rows import MAX_FILE_BYTES, open_text, require_file
from mogp.core.tables import CsvTable, Row, column_key, match_headings, name_columns, read_table
from mogp.dialogue.domain import MAX_ENTITIES, MAX_SLOTS

SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def read_entities(path: Path, required: Sequence[str]) -> tuple[CsvTable, str]:
    """The table, which must have the `required` columns, and what its rows are called."""
    if path.suffix.lower() == ".json":
        return _read_list(path, required), "entity"
    if path.suffix.lower() in SQLITE_SUFFIXES:
        return read_sqlite(path, path.stem, required), "row"
    return read_table(path, required, max_rows=MAX_ENTITIES, max_columns=MAX_SLOTS), "line"


def read_json(path: Path) -> object:
    """Numbers stay as they were written, as they do in a CSV file."""
    with open_text(path) as file:
        text = file.read()
    try:
        data = json.loads(text, parse_int=str, parse_float=_number, parse_constant=lambda _: None)
        json.dumps(data, ensure_ascii=False).encode()  # JSON can spell half of a surrogate pair
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    return data


def _number(text: str) -> str:
    """As written, but a data frame with gaps saves 3 as 3.0."""
    return text.removesuffix(".0")


def _read_list(path: Path, required: Sequence[str]) -> CsvTable:
    if not isinstance(data := read_json(path), list):
        raise InputError(
            f"{path} must be a list of entities, or else be called <Domain>-rules.json, beside "
            "<Domain>-dbase.db"
        )
    if len(data) > MAX_ENTITIES:
        raise InputError(f"{path} has more entities than the limit of {MAX_ENTITIES:,}")
    headings: dict[str, str] = {}
    entities = []
    for number, entity in enumerate(data, 1):
        if not isinstance(entity, dict):
            raise InputError(
                f"{path}, entity {number}: {entity!r:.60} is no object of named fields"
            )
        cells: dict[str, str] = {}
        for heading, cell in _flattened(entity):
            headings.setdefault(key := column_key(heading), heading)
            if cells.setdefault(key, cell) != cell:
                raise InputError(f"{path}, entity {number}: two fields are called {heading!r:.60}")
        _require_few(len(headings), path)
        entities.append(cells)
    columns = name_columns(list(headings.values()), required, str(path))
    keys = list(headings)
    rows = [
        Row(number, {name: cells.get(keys[at], "") for at, name in columns.items()})
        for number, cells in enumerate(entities, 1)
    ]
    return CsvTable(tuple(columns.values()), rows)


def _flattened(fields: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """An object gives a column for each of its fields, and a list is one cell."""
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name} ")
        elif value is not None:
            parts = value if isinstance(value, list) else [value]
            texts = (p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in parts)
            yield prefix + name, ", ".join(texts)
        else:
            yield prefix + name, ""


def _require_few(columns: int, path: Path) -> None:
    if columns > MAX_SLOTS:
        raise InputError(f"{path} has more columns than the limit of {MAX_SLOTS}")


def read_sqlite(path: Path, name: str, required: Sequence[str], only: bool = False) -> CsvTable:
    """The table of this name, or else the one with the `required` columns; perhaps `only` those.

    The file is never written to.
    """
    require_file(path)
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            table, headings = _find_table(database, path, name, required)
            columns = name_columns(headings, required, f"{path}, table {table!r:.60}")
            kept = {n: headings[at] for at, n in columns.items() if n in required or not only}
            _require_few(len(kept), path)
            records = _select(database, table, list(kept.values()), path)
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f"{path} is damaged, or is no SQLite database ({error})") from error
    rows = [Row(n, dict(zip(kept, cells, strict=True))) for n, cells in enumerate(records, 1)]
    return CsvTable(tuple(kept), rows)


def _find_table(
    database: sqlite3.Connection, path: Path, name: str, required: Sequence[str]
) -> tuple[str, list[str]]:
    """Return the name and the headings of the table of entities."""
    # Views and virtual tables have no page of their own. They are programs, and may never end.
    query = "SELECT CAST(name AS TEXT) FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
    names = [table for (table,) in database.execute(query) if not table.startswith("sqlite_")]
    wanted = dict.fromkeys(required, "")
    tables = {}
    for table in [table for table in names if table.lower() == name.lower()] or names:
        # This lists stored columns only, so nothing that the file computes is ever asked for.
        stored = database.execute("SELECT name, type FROM pragma_table_info(?)", (table,))
        tables[table] = [
            column
            for column, kind in stored
            if kind.upper() != "BLOB" or match_headings([column], wanted)
        ]
    fitting = [
        t for t, found in tables.items() if len(match_headings(found, wanted)) == len(wanted)
    ]
    if len(chosen := fitting or list(tables)) != 1:
        raise InputError(
            f"{path} has no table called {name!r}, nor just one with the columns "
            f"{', '.join(required)}; its tables are {str(names)[1:-1] or 'none':.400}"
        )
    return chosen[0], tables[chosen[0]]


def _select(
    database: sqlite3.Connection, table: str, columns: Sequence[str], path: Path
) -> list[tuple[str, ...]]:
    cells = ", ".join(f"ifnull(CAST({_quote(column)} AS TEXT), '')" for column in columns)
    # An index would change the order of the rows, which is the order of the system's offers.
    cursor = database.execute(f"SELECT {cells} FROM {_quote(table)} NOT INDEXED")
    records, size = [], 0
    for record in cursor:
        records.append(record)
        size += sum(map(len, record))  # a column's default is stored once, but read for every row
        if len(records) > MAX_ENTITIES or size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is over the limit of {MAX_ENTITIES:,} rows "
                f"or {MAX_FILE_BYTES // 2**20} MiB of text"
            )
    return records


def _quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
