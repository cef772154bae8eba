"""Write a domain as TOML and CSV text, for a person to edit."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import tomli_w

from mogp.core.tables import column_name, csv_text
from mogp.core.text import printable
from mogp.dialogue.domain import MISSING, NAME, Domain
from mogp.dialogue.domain_files.native import FORMAT, Description

_HELP = {
    "format": "A dialogue domain for mogp. Check it with: mogp domains show FILE",
    "synthetic": "Whether the entities are invented. Results say so if they are.",
    "entity": "One word for what users are looking for.",
    "entities": "The table of entities, relative to this file. Earlier rows are offered first.",
    "name_column": "The column that names each entity.",
    "constraints": "The columns that users search by.",
    "requests": "The other columns that they may ask about. Without this key, all of them.",
    "values": "What a user may say, or be misheard as saying. A list must hold every value of its\n"
    "# column, and may hold more. Delete a constraint's list to take its values from the table.",
}


def toml_text(description: Description) -> str:
    """A description as TOML, with comments for whoever edits it."""
    keys = {"format": FORMAT, **description.model_dump(exclude_unset=True)}
    return "".join(
        (f"\n# {_HELP[key]}\n" if key in _HELP else "") + tomli_w.dumps({key: value})
        for key, value in keys.items()
    ).lstrip()


def describe_table(
    domain: Domain, path: Path, table: Path, name_column: str | None
) -> dict[Path, str]:
    """The TOML file, to go at `path`, for a domain that was read from `table`."""
    try:
        entities = Path(os.path.relpath(table.resolve(), path.parent.resolve()))
    except ValueError:  # they are on different Windows drives
        entities = table.resolve()
    return {path: toml_text(_describe(domain, entities, column_name(name_column or NAME)))}


def copy_files(domain: Domain, path: Path) -> dict[Path, str]:
    """A table, and the TOML file at `path`, that together hold the whole domain."""
    table = path.with_suffix(".csv")
    domain = _printable(domain)
    # A second column of names has the slot `name_`, which as a heading would read as `name`.
    name_column = f"name_of_{domain.entity}" if f"{NAME}_" in domain.slots else NAME
    header = [name_column if slot == NAME else slot for slot in domain.slots]
    rows = [["" if cell == MISSING else cell for cell in row] for row in domain.rows]
    description = _describe(domain, Path(table.name), name_column)
    return {table: csv_text(header, rows), path: toml_text(description)}


def _printable(domain: Domain) -> Domain:
    """Escape control codes in the whole domain, so that its TOML lists match its CSV cells."""

    def spelled(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(printable, texts))

    return replace(
        domain,
        slots=spelled(domain.slots),
        constraints=spelled(domain.constraints),
        values={printable(slot): spelled(listed) for slot, listed in domain.values.items()},
        rows=tuple(map(spelled, domain.rows)),
    )


def _describe(domain: Domain, entities: Path, name_column: str) -> Description:
    column = {slot: name_column if slot == NAME else column_name(slot) for slot in domain.slots}
    values = {column[slot]: list(listed) for slot, listed in domain.values.items()}
    if values[name_column] == sorted(set(domain.column(NAME))):
        del values[name_column]  # reading the table gives the same list
    return Description(
        synthetic=domain.source == "synthetic",
        entity=domain.entity,
        entities=entities.as_posix(),
        name_column=name_column,
        constraints=[column[slot] for slot in domain.constraints],
        requests=[column[s] for s in domain.slots if s not in (NAME, *domain.constraints)],
        values=values,
    )
