"""PyDial's format: `<Domain>-rules.json`, with the entities in `<Domain>-dbase.db` beside it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from pydantic import ConfigDict

from mogp.core.errors import InputError
from mogp.core.records import Record
from mogp.core.tables import MAX_FILE_BYTES, CsvTable, Row, column_name, open_text, require_file
from mogp.dialogue.domain import MAX_ENTITIES, MAX_SLOTS, NAME, Domain
from mogp.dialogue.domain_files.assembly import assemble

_RULES, _DATABASE = "-rules.json", "-dbase.db"


class _Rules(Record):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    type: str
    informable: dict[str, list[str]]
    system_requestable: list[str]
    requestable: list[str]


def read_pydial(path: Path) -> Domain:
    """Read a rules file and its database, which is never written to."""
    rules = _read_rules(path)
    name = path.name[: -len(_RULES)]
    database = path.with_name(name + _DATABASE)
    values = {column_name(slot): listed for slot, listed in rules.informable.items()}
    constraints = [column_name(slot) for slot in rules.system_requestable]
    slots = tuple(
        dict.fromkeys([NAME, *map(column_name, rules.requestable), *constraints, *values])
    )
    if len(slots) > MAX_SLOTS:
        raise InputError(f"{path} has {len(slots)} slots; the limit is {MAX_SLOTS}")
    return assemble(
        _read_database(database, name, slots),
        name=name,
        entity=rules.type,
        constraints=constraints,
        values=values,
        where=str(path),
        where_rows=f"{database} does not fit {path.name}: row",
    )


def _read_rules(path: Path) -> _Rules:
    with open_text(path) as file:
        text = file.read()
    if not path.name.lower().endswith(_RULES):
        raise InputError(f"{path} must be called <Domain>{_RULES}, beside <Domain>{_DATABASE}")
    try:
        data = json.loads(text)
        json.dumps(data, ensure_ascii=False).encode()  # JSON can spell half of a surrogate pair
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    return _Rules.checked(data, str(path))


def _read_database(path: Path, name: str, slots: tuple[str, ...]) -> CsvTable:
    try:
        require_file(path)
    except InputError as error:
        raise InputError(f"{name}{_RULES} needs its database beside it, but {error}") from error
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            records = _select(database, _find_table(database, path, name), slots, path)
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f"{path} is damaged, or is no SQLite database ({error})") from error
    rows = [Row(n, dict(zip(slots, cells, strict=True))) for n, cells in enumerate(records, 1)]
    return CsvTable(slots, rows)


def _find_table(database: sqlite3.Connection, path: Path, name: str) -> str:
    """The table named after the domain or else, since files get renamed, the only one."""
    # Views and virtual tables have no page of their own. They are programs, and may never end.
    query = "SELECT CAST(name AS TEXT) FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
    tables = [table for (table,) in database.execute(query) if not table.startswith("sqlite_")]
    found = [table for table in tables if table.lower() == name.lower()] or tables
    if len(found) != 1:
        raise InputError(f"{path} has no table called {name!r}; its tables are {tables}")
    return found[0]


def _select(
    database: sqlite3.Connection, table: str, slots: tuple[str, ...], path: Path
) -> list[tuple[str, ...]]:
    # This lists stored columns only, so nothing that the file computes is ever asked for.
    stored = database.execute("SELECT name FROM pragma_table_info(?)", (table,))
    columns = {column_name(column): column for (column,) in stored}
    if absent := [slot for slot in slots if slot not in columns]:
        raise InputError(f"{path} does not fit its rules file: it has no column for {absent}")
    cells = ", ".join(f"ifnull(CAST({_quote(columns[slot])} AS TEXT), '')" for slot in slots)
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
