"""Reads the runs so far from a table, of which only the finished ones count as trainings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mogp.commands.tune.config import MOST_TRIALS, SearchConfig
from mogp.commands.tune.outcomes import Returned
from mogp.commands.tune.table_columns import Columns, find_columns, is_number, weight_heading
from mogp.commands.tune.trials import Trial
from mogp.core.errors import InputError
from mogp.core.rows import TableFile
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

_FINISHED = re.compile(r"|(complete|finish|succe|converge).*|done|ok|terminated")
_FAILED = re.compile(r"(fail|crash|error|time|diverge|oom|out.of.memory).*|-?inf(inity)?|nan|#.*")
_STOPPED = re.compile(r"(prune|kill|cancel|stop|abort|preempt|interrupt|early|abandon|partial).*")
_WAITING = re.compile(r"|-|\?|pending|queued|waiting|running|paused|started|in.progress")
_TOTAL = re.compile(r"(grand |sub)?totals?\W*")
_STATISTIC = re.compile(r"(sum|mean|average|avg|median|min|max|std|count)\W*")


class Runs(NamedTuple):
    trials: list[Trial]  # a run that has not ended is pending
    notes: list[str]


def read_runs(path: Path, config: SearchConfig) -> Runs:
    """Each row has a column for each weight, perhaps a seed and a status, and its outcomes."""
    table = _read(path, config)
    left_out: dict[str, list[int]] = defaultdict(list)
    rows = [row for row in _oldest_first(table.rows) if not _is_summary(row)]
    left_out["they sum up other rows"] = [row.line for row in table.rows if _is_summary(row)]
    columns = find_columns(table._replace(rows=rows), config, path)
    numbers = _Numbers(path, rows, [*columns.weights.values(), *columns.outcomes.values()])
    trials: list[Trial] = []
    seen: set[tuple[float | None, ...]] = set()
    for row in rows:
        status = _status(row, columns, path)
        if _STOPPED.fullmatch(status):  # which says nothing of its weights
            left_out["their runs were stopped early"].append(row.line)
            continue
        if not _FINISHED.fullmatch(status) and all(
            _is_gap(row.cells[c]) for c in columns.weights.values()
        ):
            left_out["their runs got no weights"].append(row.line)
            continue
        given = {term: numbers.read(row, column) for term, column in columns.weights.items()}
        trial = Trial(
            number=len(trials) + 1,
            weights=config.space.checked(config.space.start | given, f"{path}, line {row.line}"),
            seed=_seed(row.cells.get(columns.seed or "", ""), f"{path}, line {row.line}"),
        )
        trial = _with_outcomes(trial, row, status, columns, numbers, config)
        if trial.outcomes and trial.seed is not None:
            if (key := (*trial.weights.values(), trial.seed)) in seen:
                left_out["they repeat the weights and seed of another"].append(row.line)
                continue
            seen.add(key)
        trials.append(trial)
    notes = [
        f"Some lines are left out, since {why}: {', '.join(map(str, sorted(lines))):.200}."
        for why, lines in left_out.items()
        if lines
    ]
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
    encoding = config.options.encoding
    keys = [column_key(cell) for cell in find_header(TableFile(path, encoding)).cells]
    if twice := [term for term in config.space.terms if keys.count(column_key(term)) > 1]:
        raise InputError(
            f"{path}: two columns are called {twice[0]!r}. Head the weight's column as in "
            f"{weight_heading(twice[0])}"
        )
    return read_table(path, max_rows=MOST_TRIALS, max_columns=500, encoding=encoding)


def _oldest_first(rows: list[Row]) -> list[Row]:
    """Weights & Biases lists the newest run first, and confirmations must follow the search."""
    times = [row.cells.get("created", "") for row in rows]
    is_newest_first = (
        all(re.match(r"\d{4}-", time) for time in times) and times == sorted(times)[::-1]
    )
    return rows[::-1] if is_newest_first and len(set(times)) > 1 else rows


def _is_summary(row: Row) -> bool:
    """Any cell may say "total". Words such as "mean" may be settings, so they must come first."""
    cells = [fold(cell) for cell in row.cells.values() if cell]
    return any(map(_TOTAL.fullmatch, cells)) or any(map(_STATISTIC.fullmatch, cells[:1]))


def _status(row: Row, columns: Columns, path: Path) -> str:
    status = fold(row.cells.get(columns.status or "", "")).removeprefix("trialstate.")
    if not any(kind.fullmatch(status) for kind in (_FINISHED, _FAILED, _STOPPED, _WAITING)):
        raise InputError(
            f"{path}, line {row.line}: the {columns.status} {status!r:.40} does not say whether "
            "the run finished. Write finished, running, stopped or failed"
        )
    return "" if status == "-" else status


def _with_outcomes(
    trial: Trial, row: Row, status: str, columns: Columns, numbers: "_Numbers", config: SearchConfig
) -> Trial:
    if status and _WAITING.fullmatch(status):  # its outcomes are those of a half-trained policy
        return trial
    if reason := row.cells.get("failure"):
        return trial.failed(reason)
    wanted = [name for name in columns.outcomes if name in config.wanted or not config.wanted]
    cells = [fold(row.cells[columns.outcomes[name]]) for name in wanted]
    for cell in (status, *cells):
        if _FAILED.fullmatch(cell) or _STOPPED.fullmatch(cell):
            return trial.failed(f"the table says {cell!r:.40}")
    if not status and all(map(_WAITING.fullmatch, cells)):
        return trial
    outcomes = {
        name: numbers.read(row, column)
        for name, column in columns.outcomes.items()
        if is_number(row.cells[column]) or (name in wanted and not _is_gap(row.cells[column]))
    }
    if not outcomes:
        return trial.failed("the table gives no outcome")
    return trial.finished(Returned(outcomes))


def _seed(cell: str, where: str) -> int | None:
    if _is_gap(cell):
        return None
    digits = re.sub(r"[ ,.'](?=\d{3})", "", fold(cell))
    if (whole := re.fullmatch(r"(\d{1,20})([.,]0{1,2})?", digits)) is None:
        raise InputError(f"{where}: the seed {cell!r:.40} is no whole number")
    return int(whole[1])


def _is_gap(cell: str) -> bool:
    return is_blank(cell) or bool(_WAITING.fullmatch(fold(cell)))


class _Numbers:
    """Reads cells with the table's decimal mark."""

    def __init__(self, path: Path, rows: Sequence[Row], columns: Sequence[str]) -> None:
        self._path = path
        self._mark = decimal_mark(row.cells[column] for row in rows for column in columns)

    def read(self, row: Row, column: str) -> float:
        cell = row.cells[column]
        mark = self._mark or "."
        where = f"{self._path}, line {row.line}: {column} is {cell!r:.40}"
        if (number := parse_number(cell, mark)) is None:
            other = f", but other cells have {mark!r} as their decimal mark"
            raise InputError(where + (other if is_number(cell) else ", which is no number"))
        if self._mark is None and "," in cell:
            raise InputError(
                f"{where}, where the comma may mark thousands or decimals: use a point"
            )
        return number
