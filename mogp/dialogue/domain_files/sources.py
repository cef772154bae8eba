"""Find a domain by its name or path, and pick the reader for its format."""

from collections.abc import Sequence
from pathlib import Path

from mogp.core.errors import InputError
from mogp.core.text import comma_list
from mogp.dialogue.domain import Domain
from mogp.dialogue.domain_files.entities import SQLITE_SUFFIXES
from mogp.dialogue.domain_files.native import read_description, read_toml, read_undescribed
from mogp.dialogue.domain_files.pydial import RULES, database_of, read_pydial

BUILT_IN = ("CamRestaurants", "CamHotels", "SFRestaurants", "SFHotels", "TV", "Laptops")
TABLE_SUFFIXES = (".csv", ".tsv", ".json", *SQLITE_SUFFIXES)


def load_domain(
    source: str | Path, *, constraints: Sequence[str] | None = None, name_column: str | None = None
) -> Domain:
    """Load a built-in domain, a PyDial `*-rules.json`, a domain `.toml` or a table of entities.

    A table (CSV, a JSON list or SQLite) needs `constraints`, the columns that users search by. Its
    entities are named by `name_column`, which is `name` by default.
    """
    path = _locate(source)
    if isinstance(constraints, str):
        constraints = comma_list(constraints)
    if is_table(path):
        return read_undescribed(path, constraints, name_column)
    if constraints is not None or name_column is not None:
        raise InputError(f"constraints and a name column are for a table; {source} has its own")
    return read_toml(path) if path.suffix.lower() == ".toml" else read_pydial(path)


def files_of(source: str | Path) -> list[Path]:
    """The absolute paths that `load_domain` reads, which no output may replace."""
    path = _locate(source).absolute()
    if is_table(path):
        return [path]
    if path.suffix.lower() == ".toml":
        return [path, path.parent / read_description(path).entities]
    return [path, database_of(path)]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and not path.name.lower().endswith(RULES)


def _locate(source: str | Path) -> Path:
    for name in BUILT_IN:
        if str(source).lower() == name.lower():
            return _built_in_folder() / f"{name}.toml"
    path = Path(source)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f'{source} is a workbook: save its sheet of entities as "CSV UTF-8"')
    if path.suffix.lower() not in (".toml", *TABLE_SUFFIXES):
        raise InputError(
            f"{str(source)!r} is not a domain. Give one of {', '.join(BUILT_IN)}, "
            "a PyDial *-rules.json, a domain .toml, or entities in a .csv, .json or .db file"
        )
    return path


def _built_in_folder() -> Path:
    """A wheel carries the folder inside the package; a clone has it beside the package."""
    package = Path(__file__).parents[2]
    return package / "domains" if (package / "domains").is_dir() else package.parent / "domains"
