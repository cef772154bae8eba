"""ConvLab-3's unified format: one dialogues.json. The format itself defines no outcome."""

from typing import Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from mogp.core.acts import NAME, NO_NAME, make_act, make_item
from mogp.core.errors import InputError
from mogp.core.tables import is_blank, match_headings
from mogp.corpora.corpus import (
    ForeignRecord,
    LoggedDialogue,
    LoggedTurn,
    checked_turns,
    parse_json,
    require_distinct,
)

USUAL_OUTCOME = "finished"  # CamRest676 has it


class _Act(ForeignRecord):
    intent: str
    domain: str = ""
    slot: str = ""
    value: object = None


class _Turn(ForeignRecord):
    speaker: Literal["system", "user"]
    utterance: str | None = None
    dialogue_acts: dict[str, list[_Act]] | None = None

    @property
    def acts(self) -> list[_Act]:
        return [act for kind in (self.dialogue_acts or {}).values() for act in kind]


class _Dialogue(ForeignRecord):
    name: object = Field(None, alias="dialogue_id")
    turns: list[_Turn]


def read_dialogues(content: bytes, where: str, outcome: str | None) -> list[LoggedDialogue]:
    """`outcome` is the field that says whether a dialogue succeeded."""
    data = parse_json(content, where)
    if not isinstance(data, list):
        raise InputError(f"{where}: ConvLab-3's format is a list of dialogues")
    places = [f"{where}, dialogue {number}" for number in range(1, len(data) + 1)]
    records = [_Dialogue.checked(item, place) for item, place in zip(data, places, strict=True)]
    field = USUAL_OUTCOME if outcome is None else _find_field(data, outcome, where)
    domains = {
        act.domain for record in records for turn in record.turns for act in turn.acts if act.slot
    }
    dialogues = [
        LoggedDialogue(
            user="",
            system="",
            turns=checked_turns((_turn(turn, len(domains) > 1) for turn in record.turns), place),
            outcome=_parse_outcome(item.get(field), f"{place}: {field}"),
        )
        for item, record, place in zip(data, records, places, strict=True)
    ]
    names = (str(record.name or "") for record in records)
    require_distinct(zip(places, names, dialogues, strict=True))
    return dialogues


def _find_field(data: list[dict[str, Any]], outcome: str, where: str) -> str:
    fields = list(dict.fromkeys(field for item in data for field in item))
    if not (found := match_headings(fields, {outcome: ""})):
        raise InputError(f"{where} has no field {outcome!r}; it has {str(fields)[1:-1]:.400}")
    return fields[found[outcome]]


def _parse_outcome(verdict: object, where: str) -> dict[str, float]:
    if is_blank(str(verdict)):
        return {}
    try:
        return {"success": float(TypeAdapter(bool).validate_python(verdict))}
    except ValidationError as error:
        raise InputError(f"{where} must be true or false, not {verdict!r:.60}") from error


def _turn(turn: _Turn, several_domains: bool) -> LoggedTurn:
    acts = []
    for act in turn.acts:
        add_domain = several_domains and act.slot not in ("", NAME)
        # Here `none` stands for no value, and never for no match.
        value = None if act.value in (None, NO_NAME) else str(act.value)
        item = make_item(f"{act.domain} {act.slot}" if add_domain else act.slot, value)
        acts.append(make_act(act.intent, [item]))
    return LoggedTurn(turn.speaker, tuple(acts), has_text=bool(turn.utterance))
