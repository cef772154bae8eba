"""The runs so far, from a table as a spreadsheet saves it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mogp.commands.tune.config import MOST_TRIALS, SearchConfig
from mogp.commands.tune.trials import Trial
from mogp.core.errors import InputError
from mogp.core.tables import (
    CsvTable,
    Row,
    column_key,
    decimal_mark,
    find_header,
    fold,
    is_blank,
    parse_number,
    read_table,
)

_WEIGHT_COLUMNS = ("weight{}", "w{}", "{}weight", "{}w")
_BOOKKEEPING = re.compile(
    r"(trial|run|job|row)?(id|no|number|name)?|#|index|seed|date|notes?|comments?|status|stage|failure"
)
_FAILURE = re.compile(r"(fail|crash|error|time|kill|diverge|oom|cancel).*|-?inf|nan|#.*")
_WAITING = ("", "-", "?", "pending", "queued", "running")


class Runs(NamedTuple):
    trials: list[Trial]  # a row whose outcomes are empty is still pending
    notes: list[str]


def weight_heading(term: str) -> str:
    return f"weight_{term}"


def read_runs(path: Path, config: SearchConfig) -> Runs:
    """Each row has a column for each weight, perhaps a seed, and any numbers as its outcomes."""
    table = _read(path, config)
    weights = _weight_columns(table, config, path)
    outcomes = _outcome_columns(table, config, path, set(weights.values()))
    numbers = _Numbers(path, table.rows, [*weights.values(), *outcomes.values()])
    trials: list[Trial] = []
    notes: list[str] = []
    lines: dict[tuple[float | None, ...], int] = {}
    for row in table.rows:
        given = {term: numbers.read(row, column) for term, column in weights.items()}
        trial = Trial(
            number=len(trials) + 1,
            weights=config.space.checked(config.space.start | given, f"{path}, line {row.line}"),
            seed=_seed(row, path),
        )
        key = (*trial.weights.values(), trial.seed)
        trial = _with_outcomes(trial, row, outcomes, numbers, config)
        if (
            trial.outcomes
            and trial.seed is not None
            and lines.setdefault(key, row.line) != row.line
        ):
            notes.append(
                f"Line {row.line} has the weights and seed of line {lines[key]}: left out."
            )
        else:
            trials.append(trial)
    return Runs(trials, notes)


def earlier_runs(path: Path | None, config: SearchConfig) -> Runs:
    """The runs that have ended, as the start of a search that trains for itself."""
    runs, notes = ([], []) if path is None else read_runs(path, config)
    ended = [run.model_copy(update={"stage": "earlier"}) for run in runs if not run.pending]
    return Runs(ended, notes)


def _read(path: Path, config: SearchConfig) -> CsvTable:
    headings = [*map(weight_heading, config.space.terms), "seed", *config.named]
    if not path.exists():
        raise InputError(
            f"there is no file at {path}. To begin one, give it the header {','.join(headings)}"
        )
    keys = [column_key(cell) for cell in find_header(path).cells]
    if twice := [term for term in config.space.terms if keys.count(column_key(term)) > 1]:
        raise InputError(
            f"{path}: two columns are called {twice[0]!r}. Head the weight's column as in "
            f"{weight_heading(twice[0])}"
        )
    return read_table(path, max_rows=MOST_TRIALS, max_columns=500)


def _weight_columns(table: CsvTable, config: SearchConfig, path: Path) -> dict[str, str]:
    """The column of each term's weight: a marked one such as `weight_speed`, or the bare term."""
    space, columns = config.space, {column_key(column): column for column in table.columns}
    found = {
        term: columns[key]
        for term in space.terms
        for form in reversed(_WEIGHT_COLUMNS)
        if (key := form.format(column_key(term))) in columns
    }
    named = set(map(column_key, config.named))
    needed = [term for term, (low, high) in space.ranges.items() if low != high]
    for term in needed if found else space.terms:
        if term not in found and (key := column_key(term)) in columns:
            if key in named:
                raise InputError(
                    f"{path}: {term} is both a term and an outcome, so its column could be either. "
                    f"Head each weight's column as in {weight_heading(needed[0])}"
                )
            found[term] = columns[key]
    if absent := [term for term in needed if term not in found]:
        raise InputError(
            f"{path} has no column {weight_heading(absent[0])}; the header has "
            f"{', '.join(table.headings):.400}"
        )
    return {term: found[term] for term in space.terms if term in found}


def _outcome_columns(
    table: CsvTable, config: SearchConfig, path: Path, taken: set[str]
) -> dict[str, str]:
    """The columns that are named, and the others that hold numbers, by the outcome's name."""
    named, found = {column_key(name): name for name in config.named}, {}
    for column, heading in zip(table.columns, table.headings, strict=True):
        key = column_key(column)
        cells = [row.cells[column] for row in table.rows if not _is_gap(row.cells[column])]
        numeric = 2 * sum(map(_is_number, cells)) > len(cells)
        if column not in taken and (key in named or (numeric and not _BOOKKEEPING.fullmatch(key))):
            found[named.pop(key, heading)] = column
    if named:
        raise InputError(
            f"{path} has no column {next(iter(named.values()))!r}; the header has "
            f"{', '.join(table.headings):.400}"
        )
    return found


def _with_outcomes(
    trial: Trial, row: Row, columns: dict[str, str], numbers: "_Numbers", config: SearchConfig
) -> Trial:
    wanted = {n: c for n, c in columns.items() if n in config.wanted or not config.wanted}
    cells = [fold(row.cells[column]) for column in wanted.values()]
    if reason := row.cells.get("failure"):
        return trial.failed(reason)
    for cell in (fold(row.cells.get("status", "")), *cells):
        if _FAILURE.fullmatch(cell):
            return trial.failed(f"the table says {cell!r:.40}")
    if all(cell in _WAITING for cell in cells):
        return trial
    outcomes = {
        name: numbers.read(row, column)
        for name, column in columns.items()
        if _is_number(row.cells[column]) or (name in wanted and not _is_gap(row.cells[column]))
    }
    return trial.finished(outcomes) if outcomes else trial.failed("the table gives no outcome")


def _seed(row: Row, path: Path) -> int | None:
    if is_blank(cell := row.cells.get("seed", "")):
        return None
    if (
        whole := re.fullmatch(
            r"(\d{1,20})([.,]0{1,2})?", re.sub(r"[ ,.'](?=\d{3})", "", fold(cell))
        )
    ) is None:
        raise InputError(f"{path}, line {row.line}: the seed {cell!r:.40} is no whole number")
    return int(whole[1])


def _is_gap(cell: str) -> bool:
    return is_blank(cell) or fold(cell) in _WAITING or bool(_FAILURE.fullmatch(fold(cell)))


def _is_number(cell: str) -> bool:
    return any(parse_number(cell, mark) is not None for mark in ".,")


class _Numbers:
    """Reads cells with the table's decimal mark."""

    def __init__(self, path: Path, rows: Sequence[Row], columns: Sequence[str]) -> None:
        self._path = path
        self._mark = decimal_mark(row.cells[column] for row in rows for column in columns)

    def read(self, row: Row, column: str) -> float:
        cell, mark = row.cells[column], self._mark or "."
        where = f"{self._path}, line {row.line}: {column} is {cell!r:.40}"
        if (number := parse_number(cell, mark)) is None:
            other = f", but other cells have {mark!r} as their decimal mark"
            raise InputError(where + (other if _is_number(cell) else ", which is no number"))
        if self._mark is None and "," in cell:
            raise InputError(
                f"{where}, where the comma may mark thousands or decimals: use a point"
            )
        return number
