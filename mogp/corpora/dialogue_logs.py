"""mogp's own log of dialogue acts: JSON Lines with a dialogue a line, or CSV with a turn a row."""

import errno
import functools
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator

from mogp.core.acts import Act, format_acts, parse_acts
from mogp.core.errors import InputError
from mogp.core.tables import (
    Row,
    column_key,
    fold,
    is_blank,
    match_headings,
    parse_number,
    read_table,
)
from mogp.corpora.corpus import (
    REWARD_WEIGHTS,
    Corpus,
    ForeignRecord,
    Hypothesis,
    LoggedDialogue,
    LoggedTurn,
    checked_turns,
    require_distinct,
)
from mogp.corpora.json_lines import LOG_FORMAT, Line

# For each field, a regular expression for the other headings that people give it.
_ID = "(id|uuid|no|nr|num|number|name)?"
_RECOGNISER = "(asr|stt|slu|nlu|intent|speech|recogni(tion|[sz]er))"
_DIALOGUE_FIELDS = {
    "dialogue": f"(dial(og(ue)?)?|conv(ersation)?|call|session|chat){_ID}|(thread|interaction)id",
    "user": f"(user|caller|participant){_ID}|(customer|client|subject|worker)(id|no|number)|uid",
    "system": f"system({_ID}|version)|(policy|bot)(id|name|version)",
    "success": "(is|was)?(the)?(task|dialog(ue)?|call|actual|objective)?"
    "(success(ful|flag)?|succeeded)",
    "perceived_success": "(user)?perceived(task)?success|successperceived",
    "task_ease": "taskease(rating|score)|easeoftask",
    "comprehension_ease": "comprehension(ease)?(rating|score)?",
    "as_expected": "(behaved|worked)asexpected",
    "future_use": "futureuse(rating|score)",
}
_TURN_FIELDS = {
    "speaker": f"speaker{_ID}|role|who",
    "acts": "(dialog(ue)?|speech|heard)?acts?",
    "confidence": f"{_RECOGNISER}?conf(idence)?(score|level|{_RECOGNISER})?|{_RECOGNISER}score",
    "text": "utterance(text)?|transcript(ion)?",
    "true_acts": "trueact",
}
_MIN_COPIED = 20  # fewer dialogues that repeat are taken as scripted, not as a duplicated export
_TURN_NUMBER = {"turn": f"turn({_ID}|idx|index)|uttidx"}
# If one of these fields is missing, an ignored heading that matches its pattern is pointed out.
_HINTS = {"success": "succe|complet|resolv", "user": "user|caller|customer", "confidence": "conf"}


def _parse_acts(written: object) -> tuple[Act, ...]:
    parts = written if isinstance(written, list) else [written]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError('acts are text such as "inform(area); bye", or a list of such texts')
    return tuple(act for part in parts for act in parse_acts(str(part)))


def _fold_text(value: object) -> object:
    return fold(value) if isinstance(value, str) else value


def _parse_number(value: object, *, booleans: bool = False) -> object:
    """A comma is read as a decimal mark, since no number here reaches a thousand."""
    if not isinstance(value, str):
        return value
    number = parse_number(value, "," if "," in value else ".", booleans=booleans)
    return value if number is None else number


_Acts = Annotated[tuple[Act, ...], PlainValidator(_parse_acts)]
_Score = Annotated[float, Field(ge=0, le=1), BeforeValidator(_parse_number)]
_Rating = Annotated[float, Field(ge=1, le=5), BeforeValidator(_parse_number)]
_Verdict = Annotated[bool, BeforeValidator(lambda value: _parse_number(value, booleans=True))]


class _Alternative(ForeignRecord):
    acts: _Acts
    confidence: _Score


class _Turn(ForeignRecord):
    speaker: Annotated[Literal["system", "user"], BeforeValidator(_fold_text)]
    acts: _Acts = ()
    confidence: _Score | None = None
    text: str = ""
    true_acts: _Acts | None = None
    alternative_acts: tuple[_Alternative, ...] = ()

    def turn(self) -> LoggedTurn:
        others = tuple(Hypothesis(each.acts, each.confidence) for each in self.alternative_acts)
        heard = (self.acts, self.confidence, bool(self.text), others)
        return LoggedTurn(self.speaker, *heard, said=self.true_acts)


class _DialogueFields(ForeignRecord):
    """The fields that describe a whole dialogue: who took part, and its outcomes."""

    user: str | None = None
    system: str | None = None
    success: _Verdict | None = None
    perceived_success: _Verdict | None = None
    task_ease: _Rating | None = None
    comprehension_ease: _Rating | None = None
    as_expected: _Rating | None = None
    future_use: _Rating | None = None

    def dialogue(self, turns: Iterable[LoggedTurn], where: str) -> LoggedDialogue:
        answers = {question: getattr(self, question) for question in REWARD_WEIGHTS}
        outcome = {
            question: float(answer) if isinstance(answer, bool) else (answer - 1) / 4
            for question, answer in answers.items()
            if answer is not None
        }
        names = fold(self.user or ""), fold(self.system or "")
        return LoggedDialogue(*names, checked_turns(turns, where), outcome)


class _Headings:
    """Finds our fields among a log's headings, and remembers what became of each heading."""

    def __init__(self, outcome: str | None = None) -> None:
        self._outcome = outcome
        self.used: dict[str, str] = {}  # the field that each heading was read as
        self.ignored: dict[str, None] = {}
        self._match = functools.cache(self._match_uncached)

    def read(self, kind: str, record: Mapping[str, Any]) -> dict[str, Any]:
        """The filled-in fields of a "dialogue", a "turn" or a CSV "row", under our names."""
        values = {name: record[key] for name, key in self._match(tuple(record), kind).items()}
        return {name: value for name, value in values.items() if not _is_missing(name, value)}

    def _match_uncached(self, headings: tuple[str, ...], kind: str) -> dict[str, str]:
        known = {
            "dialogue": _DIALOGUE_FIELDS | {"turns": ""},
            "turn": _TURN_FIELDS | {"alternative_acts": ""},
            "row": _DIALOGUE_FIELDS | _TURN_FIELDS | _TURN_NUMBER,
        }[kind]
        found = {name: headings[at] for name, at in match_headings(headings, known).items()}
        if self._outcome is not None and kind != "turn":
            named = match_headings(headings, {self._outcome: ""}).values()
            found.pop("success", None)
            for heading in (headings[at] for at in named):
                found = {n: h for n, h in found.items() if h != heading} | {"success": heading}
        self.used |= {heading: name for name, heading in found.items()}
        self.ignored |= dict.fromkeys(each for each in headings if each not in found.values())
        return found

    def note(self, what: str, where: Path) -> str:
        """A note of the headings used and ignored. Refuses an --outcome that is absent."""
        if self._outcome is not None and "success" not in self.used.values():
            listed = str([*self.used, *self.ignored])[1:-1]
            raise InputError(f"{where} has no outcome {self._outcome!r}; it has {listed:.400}")
        used = (
            heading if column_key(heading) == column_key(name) else f"{heading} (as {name})"
            for heading, name in self.used.items()
        )
        ignored = ", ".join(self.ignored) or "none"
        hints = "".join(
            f" If {alike[0]!r:.60} is the {name}, rename it {name}."
            for name, hint in _HINTS.items()
            if name not in self.used.values()
            and (alike := [each for each in self.ignored if re.search(hint, fold(each))])
        )
        return f"{what} used: {', '.join(used):.600}. Ignored: {ignored:.600}.{hints}"


def _is_missing(name: str, value: object) -> bool:
    if name == "true_acts" and value == "":
        return False  # the user said nothing that has an act
    return not isinstance(value, list | dict) and is_blank(str(value))


def read_json_log(path: Path, lines: Iterable[Line], outcome: str | None) -> Corpus:
    fields, entries = _Headings(outcome), []
    for where, data in lines:
        record = fields.read("dialogue", _require_object(data, where))
        turns = _json_turns(record.get("turns"), fields, where)
        dialogue = _DialogueFields.checked(record, where).dialogue(turns, where)
        entries.append((where, str(record.get("dialogue", "")), dialogue))
    require_distinct(entries)
    dialogues = [dialogue for *_, dialogue in entries]
    notes = [fields.note("Fields", path)] if dialogues else []
    if len(once := _drop_copies(dialogues)) < len(dialogues):
        notes.append(
            f"The log repeats its first {len(once):,} dialogues, as if an export had been appended "
            "again. They are counted once."
        )
    return Corpus.of(path.name, once, notes)


def _drop_copies(dialogues: list[LoggedDialogue]) -> list[LoggedDialogue]:
    """The first copy, if the list is several copies of one. More would narrow every interval."""
    for size in range(1, len(dialogues) // 2 + 1):
        if len(dialogues) % size == 0 and dialogues[size:] == dialogues[:-size]:
            return dialogues[:size] if size >= _MIN_COPIED else dialogues
    return dialogues


def history_turns(history: object) -> list[LoggedTurn]:
    """The turns of a dialogue in progress, written as in a log."""
    return _json_turns(history, _Headings(), "the dialogue so far")


def _json_turns(turns: object, fields: _Headings, where: str) -> list[LoggedTurn]:
    if not isinstance(turns, Iterable) or isinstance(turns, str | Mapping):
        raise InputError(f"{where}: turns must be a list")
    places = ((f"{where}, turn {number}", turn) for number, turn in enumerate(turns, 1))
    records = ((at, fields.read("turn", _require_object(turn, at))) for at, turn in places)
    return [_Turn.checked(record, at).turn() for at, record in records]


def _require_object(data: object, where: str) -> Mapping[str, Any]:
    if not isinstance(data, Mapping) or not all(isinstance(key, str) for key in data):
        raise InputError(f"{where}: it must be an object of named fields, not {data!r:.60}")
    return data


def dialogue_line(dialogue: LoggedDialogue) -> str:
    """A dialogue as a line of a JSON Lines log."""

    def to_record(turn: LoggedTurn) -> dict[str, object]:
        others = [{"acts": format_acts(a), "confidence": score} for a, score in turn.alternatives]
        fields = {
            "speaker": turn.speaker,
            "acts": format_acts(turn.acts),
            "confidence": turn.confidence,
            "alternative_acts": others or None,
            "true_acts": None if turn.said is None else format_acts(turn.said),
        }
        return {name: value for name, value in fields.items() if value is not None}

    names = {key: name for key in ("user", "system") if (name := getattr(dialogue, key))}
    outcome = {
        question: bool(answer) if question.endswith("success") else 1 + 4 * answer
        for question, answer in dialogue.outcome.items()
    }
    return json.dumps({**names, **outcome, "turns": list(map(to_record, dialogue.turns))}) + "\n"


def append_dialogue(path: Path, dialogue: LoggedDialogue) -> None:
    """Add a line to a log, which may be new. After a failed write the log is as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        opening = {b"": json.dumps({"format": LOG_FORMAT}) + "\n", b"\n": ""}
        line = (opening.get(file.read(1), "\n") + dialogue_line(dialogue)).encode()
        if file.write(line) < len(line):
            file.truncate(size)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


def read_csv_log(path: Path, outcome: str | None) -> Corpus:
    """Rows belong together by `dialogue`. An empty cell there continues the row above."""
    required = {"dialogue": _DIALOGUE_FIELDS["dialogue"]}
    required |= {name: _TURN_FIELDS[name] for name in ("speaker", "acts")}
    table = read_table(path, list(required), spellings=required)
    fields = _Headings(outcome)
    groups: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    name = ""
    for index, row in enumerate(table.rows):
        if not (name := fold(row.cells["dialogue"]) or name):
            raise InputError(f"{path}, line {row.line}: the row names no dialogue")
        cells = fields.read("row", dict(zip(table.headings, row.cells.values(), strict=True)))
        cells.pop("dialogue", None)
        if not cells.get("true_acts"):  # in a table, an empty cell may never have been filled in
            cells.pop("true_acts", None)
        groups[name].append((index, Row(row.line, cells)))
    dialogues = [
        _csv_dialogue(_sort_turns(name, rows, path), path) for name, rows in groups.items()
    ]
    return Corpus.of(path.name, dialogues, [fields.note("Columns", path)] if dialogues else [])


def _sort_turns(name: str, numbered: Sequence[tuple[int, Row]], path: Path) -> list[Row]:
    """Sort one dialogue's (index in the table, row) pairs by turn, and refuse duplicates."""
    indices, rows = [index for index, _ in numbered], [row for _, row in numbered]

    def repeated(row: Row, first: Row, what: str) -> InputError:
        return InputError(
            f"{path}, line {row.line}: {what} repeats line {first.line}. If an export was appended "
            "twice, delete one copy; if not, give each dialogue and turn a number of its own"
        )

    if not any("turn" in row.cells for row in rows):
        cells = [row.cells for row in rows]
        for at in range(1, len(rows) // 2 + 1):
            follows_gap = indices[at] > indices[at - 1] + 1
            if follows_gap and len(rows) % at == 0 and cells[at:] == cells[:-at]:
                raise repeated(rows[at], rows[0], f"dialogue {name!r:.60}")
        return rows
    firsts: dict[tuple[str, str], Row] = {}
    for row in rows:
        if "turn" not in row.cells:
            raise InputError(f"{path}, line {row.line}: turn is empty, unlike in other rows")
        # Many logs give a prompt and its reply one number.
        turn = re.sub(r"[.,]0+$", "", row.cells["turn"])  # a data frame may save 3 as 3.0
        key = turn, fold(row.cells.get("speaker", ""))
        if (first := firsts.setdefault(key, row)) is not row:
            raise repeated(row, first, f"turn {key[0]:.60} of dialogue {name!r:.60}")
    if all(re.fullmatch(r"[+-]?\d{1,18}", turn) for turn, _ in firsts):
        # A sheet may have been sorted by another column.
        return [firsts[key] for key in sorted(firsts, key=lambda key: int(key[0]))]
    return rows


def _csv_dialogue(rows: Sequence[Row], path: Path) -> LoggedDialogue:
    turns = []
    facts: dict[str, Any] = {}
    for row in rows:
        where = f"{path}, line {row.line}"
        turns.append(_Turn.checked(row.cells, where).turn())
        given = _DialogueFields.checked(row.cells, where).model_dump(exclude_none=True)
        for name, value in given.items():
            if facts.setdefault(name, _fold_text(value)) != _fold_text(value):
                raise InputError(
                    f"{where}: {name} is {value!r}, but {facts[name]!r} earlier in this dialogue. "
                    "It describes the whole dialogue: give it once, or the same in every row"
                )
    return _DialogueFields(**facts).dialogue(turns, f"{path}, line {rows[0].line}")
