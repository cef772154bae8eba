"""Our own format: a table of entities, alone or described by a TOML file."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from pydantic import ConfigDict

from mogp.core.errors import InputError
from mogp.core.files import check_format
from mogp.core.records import Record
from mogp.core.rows import open_text
from mogp.core.tables import column_key, column_name
from mogp.dialogue.domain import NAME, Domain
from mogp.dialogue.domain_files.assembly import assemble
from mogp.dialogue.domain_files.entities import read_entities

FORMAT = 1


class Description(Record):
    """The keys of a domain's TOML file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str | None = None
    synthetic: bool = False
    entity: str = "item"
    entities: str
    name_column: str = NAME
    constraints: list[str]
    requests: list[str] | None = None
    values: dict[str, list[str]] = {}  # noqa: RUF012 (pydantic copies it)


def read_toml(path: Path) -> Domain:
    """Read a description, and the table that it points to."""
    return _read_described(read_description(path), path)


def read_description(path: Path) -> Description:
    with open_text(path) as file:
        text = file.read()
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    check_format(data.pop("format", 1), FORMAT, path)
    return Description.checked(data, str(path))


def read_undescribed(
    path: Path, constraints: Sequence[str] | None, name_column: str | None
) -> Domain:
    """Read a table that has no description."""
    name_column = name_column or NAME
    if not constraints:
        columns = read_entities(path, [column_name(name_column)])[0].columns
        others = [column for column in columns if column != column_name(name_column)]
        raise InputError(
            f"say which columns of {path} users search by, as in --constraints a,b,c; "
            f"it has {str(others)[1:-1] or 'only names'}"
        )
    data = {"entities": path.name, "constraints": constraints, "name_column": name_column}
    return _read_described(Description.checked(data, str(path)), path)


def _read_described(description: Description, path: Path) -> Domain:
    spellings: dict[str, str] = {}

    def first_spelling(column: str) -> str:
        return spellings.setdefault(column_key(column), column_name(column))

    name_column = first_spelling(description.name_column)
    constraints = [first_spelling(column) for column in description.constraints]
    requests = [first_spelling(column) for column in description.requests or ()]
    values = {first_spelling(column): listed for column, listed in description.values.items()}
    named = tuple(dict.fromkeys([name_column, *constraints, *requests, *values]))
    entities = path.parent / description.entities
    table, row = read_entities(entities, named)
    if description.requests is not None:
        table = table._replace(columns=named)
    return assemble(
        table,
        name=description.name or path.stem,
        source="synthetic" if description.synthetic else "file",
        entity=description.entity,
        name_column=name_column,
        constraints=constraints,
        values=values,
        where=str(path),
        where_rows=f"{entities}, {row}",
    )
