"""The runs so far, from a table as a spreadsheet saves it."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from mogp.commands.tune.brief import MOST_TRIALS, Brief
from mogp.commands.tune.trials import Trial
from mogp.core.errors import InputError
from mogp.core.tables import CsvTable, Row, column_key, fold, is_blank, read_table

_WEIGHT_COLUMNS = ("weight{}", "w{}", "{}weight", "{}w")
_BOOKKEEPING = re.compile(
    r"(trial|run|job|row)?(id|no|number|name)?|#|index|seed|date|notes?|comments?|status|stage|failure"
)
_FAILURE = re.compile(r"(fail|crash|error|time|kill|diverge|oom|cancel).*|-?inf|nan|#.*")
_WAITING = ("", "-", "?", "pending", "queued", "running")
_NUMBERS = {  # by their decimal mark
    ".": re.compile(r"[+-]?(?=\.?\d)([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(e[+-]?\d+)?%?"),
    ",": re.compile(r"[+-]?(?=,?\d)([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?(e[+-]?\d+)?%?"),
}


class Runs(NamedTuple):
    trials: list[Trial]  # a row whose outcomes are empty is still pending
    notes: list[str]


def weight_heading(term: str) -> str:
    return f"weight_{term}"


def read_runs(path: Path, brief: Brief) -> Runs:
    """Each row has a column for each weight, perhaps a seed, and any numbers as its outcomes."""
    table = _read(path, brief)
    weights = _weight_columns(table, brief, path)
    outcomes = _outcome_columns(table, brief, path, set(weights.values()))
    numbers = _Numbers(path, table.rows, [*weights.values(), *outcomes.values()])
    trials: list[Trial] = []
    notes: list[str] = []
    lines: dict[tuple[float | None, ...], int] = {}
    for row in table.rows:
        given = {term: numbers.read(row, column) for term, column in weights.items()}
        trial = Trial(
            number=len(trials) + 1,
            weights=brief.space.checked(brief.space.start | given, f"{path}, line {row.line}"),
            seed=_seed(row, path),
        )
        key = (*trial.weights.values(), trial.seed)
        trial = _with_outcomes(trial, row, outcomes, numbers, brief)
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


def earlier_runs(path: str | PathLike[str] | None, brief: Brief) -> Runs:
    """The runs that have ended, as the start of a search that trains for itself."""
    runs, notes = ([], []) if path is None else read_runs(Path(path), brief)
    ended = [run.model_copy(update={"stage": "earlier"}) for run in runs if not run.pending]
    return Runs(ended, notes)


def _read(path: Path, brief: Brief) -> CsvTable:
    headings = [*map(weight_heading, brief.space.terms), "seed", *brief.named]
    if not path.exists():
        raise InputError(
            f"there is no file at {path}. To begin one, give it the header {','.join(headings)}"
        )
    try:
        return read_table(path, max_rows=MOST_TRIALS, max_columns=500)
    except InputError as error:
        if "two columns" not in str(error):
            raise
        raise InputError(f"{error}. Head a weight's column as in {headings[0]}") from error


def _weight_columns(table: CsvTable, brief: Brief, path: Path) -> dict[str, str]:
    """A bare term is its weight, unless other headings are marked, as in `weight_speed`."""
    space, columns = brief.space, {column_key(column): column for column in table.columns}
    found = {
        term: columns[key]
        for term in space.terms
        for form in reversed(_WEIGHT_COLUMNS)
        if (key := form.format(column_key(term))) in columns
    }
    named = set(map(column_key, brief.named))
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


def _outcome_columns(table: CsvTable, brief: Brief, path: Path, taken: set[str]) -> dict[str, str]:
    """The columns that are named, and the others that hold numbers, by the outcome's name."""
    named, found = {column_key(name): name for name in brief.named}, {}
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
    trial: Trial, row: Row, columns: dict[str, str], numbers: "_Numbers", brief: Brief
) -> Trial:
    wanted = {n: c for n, c in columns.items() if n in brief.wanted or not brief.wanted}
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


def _bare(cell: str) -> str:
    text = re.sub(r"[\s'\u2019$€£¥]", "", fold(cell)).replace("\N{MINUS SIGN}", "-")
    return re.sub(r"^\((.*)\)$", r"-\1", text)


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_bare(cell)) for pattern in _NUMBERS.values())


class _Numbers:
    """Reads cells with the table's decimal mark: the one under which more of them are numbers."""

    def __init__(self, path: Path, rows: Sequence[Row], columns: Sequence[str]) -> None:
        cells = [_bare(row.cells[column]) for row in rows for column in columns]
        point, comma = (sum(map(bool, map(each.fullmatch, cells))) for each in _NUMBERS.values())
        self._path, self._mark, self._unsure = path, "," if comma > point else ".", comma == point

    def read(self, row: Row, column: str) -> float:
        text = _bare(row.cells[column])
        where = f"{self._path}, line {row.line}: {column} is {row.cells[column]!r:.40}"
        if not _NUMBERS[self._mark].fullmatch(text):
            other = f", but other cells have {self._mark!r} as their decimal mark"
            raise InputError(where + (other if _is_number(text) else ", which is no number"))
        if self._unsure and "," in text:
            raise InputError(
                f"{where}, where the comma may mark thousands or decimals: use a point"
            )
        digits = text.replace("." if self._mark == "," else ",", "").replace(",", ".")
        return float(digits[:-1]) / 100 if digits.endswith("%") else float(digits)
