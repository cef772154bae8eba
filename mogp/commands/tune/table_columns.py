"""Finds the weights, outcomes, seed and status among the columns of a table of runs.

Besides a table kept by hand, it reads the exports of Optuna and of Weights & Biases.
"""

import re
from pathlib import Path
from typing import NamedTuple

from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.outcomes import find_outcome
from mogp.core.errors import InputError
from mogp.core.tables import CsvTable, column_key, parse_number

_SETTING = re.compile(r"(?i)(params|config)[_./]")
_RESULT = re.compile(r"(?i)(user_attrs|summary|metrics)[_./]|values?_(?!\d+$)")
_BOOKKEEPING = re.compile(
    r"(trial|run|job|row)?(id|no|number|name)?|#|index|date.*|notes?|comments?|stage|failure"
    r"|created|updated|endtime|duration|runtime|timestamp|step|sweep|user|tags|(systemattrs|wandb).*"
)


class Columns(NamedTuple):
    weights: dict[str, str]  # by term
    outcomes: dict[str, str]  # by the outcome's name
    seed: str | None
    status: str | None


def weight_heading(term: str) -> str:
    return f"weight_{term}"


def is_number(cell: str) -> bool:
    return any(parse_number(cell, mark) is not None for mark in ".,")


def find_columns(table: CsvTable, config: SearchConfig, path: Path) -> Columns:
    headings = dict(zip(table.columns, table.headings, strict=True))
    weights = _weight_columns(headings, config, path)
    others = {column: h for column, h in headings.items() if column not in weights.values()}
    bare = {_without_prefix(heading): column for column, heading in others.items()}
    seed = bare.get(find_outcome("seed", bare) or "")
    status = next((name for name in ("state", "status") if name in others), None)
    results = {
        name: column
        for name, column in bare.items()
        if column not in (seed, status) and not _SETTING.match(others[column])
    }
    return Columns(weights, _outcome_columns(table, results, config, path), seed, status)


def _without_prefix(heading: str) -> str:
    prefix = _SETTING.match(heading) or _RESULT.match(heading)
    return heading[prefix.end() :] if prefix else heading


def _weight_columns(headings: dict[str, str], config: SearchConfig, path: Path) -> dict[str, str]:
    """The column of each term's weight: one that is marked as a weight, or else the bare term."""
    space = config.space
    found = {term: column for term in space.terms if (column := _marked_column(term, headings))}
    needed = [term for term, (low, high) in space.ranges.items() if low != high]
    plain = {heading: column for column, heading in headings.items() if not _RESULT.match(heading)}
    for term in needed if found else space.terms:
        if term not in found and (heading := find_outcome(term, plain)):
            if any(find_outcome(name, headings.values()) == heading for name in config.named):
                raise InputError(
                    f"{path}: {term} is both a term and an outcome, so its column could be either. "
                    f"Head each weight's column as in {weight_heading(needed[0])}"
                )
            found[term] = plain[heading]
    if absent := [term for term in needed if term not in found]:
        raise InputError(
            f"{path} has no column {weight_heading(absent[0])}; the header has "
            f"{', '.join(headings.values()):.400}"
        )
    return {term: found[term] for term in space.terms if term in found}


def _marked_column(term: str, headings: dict[str, str]) -> str | None:
    """`weight_speed`, `w_speed`, `speed_weight`, `reward.weights.speed` or `params_speed`."""
    key = re.escape(column_key(term))
    marked = re.compile(rf"(.*[./])?((weight|w){key}|{key}[./]?(weight|w))|.*weights?[./]?{key}")
    for column, heading in headings.items():
        if marked.fullmatch(column_key(_without_prefix(heading))):
            return column
    settings = {_without_prefix(h): column for column, h in headings.items() if _SETTING.match(h)}
    return settings.get(find_outcome(term, settings) or "")


def _outcome_columns(
    table: CsvTable, columns: dict[str, str], config: SearchConfig, path: Path
) -> dict[str, str]:
    """The columns that are named, and the others that hold numbers, by the outcome's name."""
    whole = {
        h: c for c, h in zip(table.columns, table.headings, strict=True) if c in columns.values()
    }
    named = {}
    for name in config.named:
        column = columns.get(find_outcome(name, columns) or "") or whole.get(
            find_outcome(name, whole) or ""
        )
        if column is None:
            raise InputError(
                f"{path} has no column {name!r}; the header has {', '.join(table.headings):.400}"
            )
        named[column] = name
    return {
        named.get(column, name): column
        for name, column in columns.items()
        if column in named
        or (_holds_numbers(table, column) and not _BOOKKEEPING.fullmatch(column_key(name)))
    }


def _holds_numbers(table: CsvTable, column: str) -> bool:
    """Whether numbers outnumber words. A word that fills the rows of failed runs counts once."""
    cells = [row.cells[column] for row in table.rows if row.cells[column] not in ("", "-")]
    words = {cell for cell in cells if not is_number(cell)}
    return sum(map(is_number, cells)) >= max(len(words), 1)
