"""List, describe and start dialogue domains."""

from collections.abc import Sequence
from pathlib import Path

from mogp.core.errors import InputError
from mogp.core.files import check_output, write_atomically
from mogp.dialogue.domain_files import BUILT_IN, files_of, load_domain
from mogp.dialogue.domain_files.sources import is_table
from mogp.dialogue.domain_files.writing import copy_files, describe_table
from mogp.dialogue.domain_summary import DomainSummary, summarise


def list_domains() -> list[DomainSummary]:
    """Describe the built-in domains, which are all synthetic."""
    return [describe_domain(name) for name in BUILT_IN]


def describe_domain(
    source: str | Path, *, constraints: Sequence[str] | None = None, name_column: str | None = None
) -> DomainSummary:
    """Describe a domain, with warnings of what in it will hurt.

    `source` is a built-in name, a PyDial `*-rules.json`, a domain `.toml` or a table of entities:
    CSV, a JSON list or SQLite. A table needs `constraints`, the columns that users search by.
    """
    return summarise(load_domain(source, constraints=constraints, name_column=name_column))


def init_domain(
    source: str | Path,
    *,
    out: str | Path | None = None,
    constraints: Sequence[str] | None = None,
    name_column: str | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a domain as a TOML file to edit, and return the paths written, that file's last.

    For a table the file points at it, and by default goes beside it. Any other domain is
    copied to a TOML file and a CSV, by default in the current folder. Only `force` replaces a file,
    and never one that the domain is read from.
    """
    domain = load_domain(source, constraints=constraints, name_column=name_column)
    table = Path(source) if is_table(Path(source)) else None
    default = table.with_suffix(".toml") if table else Path(f"{domain.name}.toml").name
    path = Path(default if out is None else out).expanduser()
    if path.suffix.lower() != ".toml":
        raise InputError(f"the file to write must end in .toml, unlike {path}")
    files = describe_table(domain, path, table, name_column) if table else copy_files(domain, path)
    for target in files:
        check_output(target, force=force, inputs=files_of(source))
    for target, text in files.items():
        write_atomically(target, text)
    return list(files)
