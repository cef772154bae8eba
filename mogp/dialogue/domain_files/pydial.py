"""PyDial's format: `<Domain>-rules.json`, with the entities in `<Domain>-dbase.db` beside it."""

from pathlib import Path

from pydantic import ConfigDict

from mogp.core.errors import InputError
from mogp.core.records import Record
from mogp.core.tables import column_name
from mogp.dialogue.domain import MAX_SLOTS, NAME, Domain
from mogp.dialogue.domain_files.assembly import assemble
from mogp.dialogue.domain_files.entities import read_json, read_sqlite

RULES, _DATABASE = "-rules.json", "-dbase.db"


class _Rules(Record):
    model_config = ConfigDict(extra="ignore")

    type: str
    informable: dict[str, list[str]]
    system_requestable: list[str]
    requestable: list[str]


def database_of(rules: Path) -> Path:
    return rules.with_name(rules.name[: -len(RULES)] + _DATABASE)


def read_pydial(path: Path) -> Domain:
    """Read a rules file and its database, which is never written to."""
    rules = _Rules.checked(read_json(path), str(path))
    name = path.name[: -len(RULES)]
    database = database_of(path)
    values = {column_name(slot): listed for slot, listed in rules.informable.items()}
    constraints = [column_name(slot) for slot in rules.system_requestable]
    slots = tuple(
        dict.fromkeys([NAME, *map(column_name, rules.requestable), *constraints, *values])
    )
    if len(slots) > MAX_SLOTS:
        raise InputError(f"{path} has {len(slots)} slots; the limit is {MAX_SLOTS}")
    if not database.is_file():
        raise InputError(f"{path.name} needs its database beside it, but there is no {database}")
    return assemble(
        read_sqlite(database, name, slots, only=True),
        name=name,
        entity=rules.type,
        constraints=constraints,
        values=values,
        where=str(path),
        where_rows=f"{database} does not fit {path.name}: row",
    )
