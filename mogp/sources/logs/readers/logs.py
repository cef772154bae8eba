"""mogp's own log format: JSON Lines with a dialogue a line, or CSV with a turn a row."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from mogp.core.errors import InputError
from mogp.core.tables import Row, column_name, fold, read_table
from mogp.sources.logs.readers.acts import Act, Turn, parse_acts
from mogp.sources.logs.readers.archives import MAX_ARCHIVE_BYTES
from mogp.sources.logs.readers.corpus import (
    REWARD_WEIGHTS,
    Dialogue,
    Foreign,
    checked_turns,
    parse_json,
)

LOG_FORMAT = 1
MAX_LINE_BYTES = 2**26

Line: TypeAlias = tuple[str, Any]  # where a record is, and its JSON
_GAPS = ("", "na", "n/a", "#n/a")  # R and spreadsheets write these for an empty cell


def _acts(written: Any) -> tuple[Act, ...]:
    parts = written if isinstance(written, list) else [written]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError('acts are text such as "inform(area); bye", or a list of such texts')
    return tuple(act for part in parts for act in parse_acts(part))


def _folded(value: Any) -> Any:
    return fold(value) if isinstance(value, str) else value


def _number(value: Any) -> Any:
    """A decimal comma is safe to read, since no number here reaches a thousand."""
    if isinstance(value, str) and (percent := re.fullmatch(r"(\d{1,3}(?:[.,]\d+)?)\s*%", value)):
        return float(percent[1].replace(",", ".")) / 100
    return value.replace(",", ".") if isinstance(value, str) else value


_Rating = Annotated[Annotated[float, Field(ge=1, le=5)] | None, BeforeValidator(_number)]


class _Turn(Foreign):
    speaker: Annotated[Literal["system", "user"], BeforeValidator(_folded)]
    acts: Annotated[tuple[Act, ...], PlainValidator(_acts)]
    confidence: Annotated[Annotated[float, Field(ge=0, le=1)] | None, BeforeValidator(_number)] = (
        None
    )
    text: str | None = None

    def turn(self) -> Turn:
        return Turn(self.speaker, self.acts, self.confidence or 0.0, bool(self.text))


class _Facts(Foreign):
    """What holds for a whole dialogue."""

    user: str | None = None
    system: str | None = None
    success: bool | None = None
    perceived_success: bool | None = None
    task_ease: _Rating = None
    comprehension_ease: _Rating = None
    as_expected: _Rating = None
    future_use: _Rating = None

    @model_validator(mode="before")
    @classmethod
    def _read_verdicts(cls, data: Any) -> Any:
        """A data frame with gaps saves true and false as 1.0 and 0.0."""
        if not isinstance(data, dict):
            return data
        verdicts = {name: data.get(name) for name in ("success", "perceived_success")}
        return data | {
            name: re.sub(r"[.,]0+$", "", verdict)
            for name, verdict in verdicts.items()
            if isinstance(verdict, str)
        }

    def dialogue(self, turns: list[_Turn], where: str) -> Dialogue:
        answers = {question: getattr(self, question) for question in REWARD_WEIGHTS}
        outcome = {
            question: float(answer) if isinstance(answer, bool) else (answer - 1) / 4
            for question, answer in answers.items()
            if answer is not None
        }
        checked = checked_turns([turn.turn() for turn in turns], where)
        return Dialogue(fold(self.user or ""), fold(self.system or ""), checked, outcome)


class _Dialogue(_Facts):
    turns: list[_Turn]


def read_lines(path: Path) -> Iterator[Line]:
    if path.stat().st_size > MAX_ARCHIVE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_ARCHIVE_BYTES // 2**30} GiB")
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            where = f"{path}, line {number}"
            if len(line) == MAX_LINE_BYTES:
                raise InputError(f"{where}: over the limit of {MAX_LINE_BYTES // 2**20} MiB a line")
            if line.strip():
                yield where, parse_json(line.strip(), where)


def json_dialogues(lines: Iterable[Line]) -> list[Dialogue]:
    records = ((where, _Dialogue.checked(data, where)) for where, data in lines)
    return [record.dialogue(record.turns, where) for where, record in records]


def history_turns(history: Any) -> list[Turn]:
    """The turns of a dialogue in progress, written as in a log."""
    record = _Dialogue.checked({"turns": history}, "the dialogue so far")
    return [turn.turn() for turn in record.turns]


def csv_dialogues(path: Path) -> list[Dialogue]:
    """Rows belong together by `dialogue`. An empty cell there continues the row above."""
    table = read_table(path, required=("dialogue", "speaker", "acts"))
    known = {name.replace("_", ""): name for name in (*_Facts.model_fields, *_Turn.model_fields)}
    groups: dict[str, list[Row]] = defaultdict(list)
    dialogue = ""
    for row in table.rows:
        if not (dialogue := fold(row.cells["dialogue"]) or dialogue):
            raise InputError(f"{path}, line {row.line}: the row names no dialogue")
        cells = {
            known.get(column_name(column).replace("_", ""), column): cell
            for column, cell in row.cells.items()
            if cell.lower() not in _GAPS
        }
        groups[dialogue].append(Row(row.line, {"acts": "", **cells}))
    return [_csv_dialogue(rows, path) for rows in groups.values()]


class _Place(Foreign):
    turn: int


def _csv_dialogue(rows: list[Row], path: Path) -> Dialogue:
    places = [f"{path}, line {row.line}" for row in rows]
    turns = [_Turn.checked(row.cells, where) for row, where in zip(rows, places, strict=True)]
    facts: dict[str, Any] = {}
    for row, where in zip(rows, places, strict=True):
        for name, value in _Facts.checked(row.cells, where).model_dump(exclude_none=True).items():
            if facts.setdefault(name, _folded(value)) != _folded(value):
                raise InputError(
                    f"{where}: {name} is {value!r}, but {facts[name]!r} earlier in this dialogue. "
                    "It describes the whole dialogue: give it once, or the same in every row"
                )
    if any("turn" in row.cells for row in rows):  # a sheet may have been sorted by another column
        numbers = [_Place.checked(r.cells, at).turn for r, at in zip(rows, places, strict=True)]
        turns = [turns[at] for at in sorted(range(len(turns)), key=numbers.__getitem__)]
    return _Facts(**facts).dialogue(turns, places[0])
