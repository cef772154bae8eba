"""ConvLab-3's unified format: one dialogues.json, whose only outcome is `finished`."""

from typing import Literal

from mogp.core.errors import InputError
from mogp.sources.logs.readers.acts import Turn, make_act
from mogp.sources.logs.readers.corpus import Dialogue, Foreign, checked_turns, parse_json


class _Act(Foreign):
    intent: str
    domain: str = ""
    slot: str = ""


class _Turn(Foreign):
    speaker: Literal["system", "user"]
    utterance: str = ""
    dialogue_acts: dict[str, list[_Act]]

    @property
    def acts(self) -> list[_Act]:
        return [act for kind in self.dialogue_acts.values() for act in kind]


class _Dialogue(Foreign):
    finished: bool | None = None
    turns: list[_Turn]


def read_dialogues(content: bytes, where: str) -> list[Dialogue]:
    data = parse_json(content, where)
    if not isinstance(data, list):
        raise InputError(f"{where}: ConvLab-3's format is a list of dialogues")
    places = [f"{where}, dialogue {number}" for number in range(1, len(data) + 1)]
    records = [_Dialogue.checked(item, place) for item, place in zip(data, places, strict=True)]
    domains = {
        act.domain for record in records for turn in record.turns for act in turn.acts if act.slot
    }
    return [
        Dialogue(
            user="",
            system="",
            turns=checked_turns([_turn(turn, len(domains) > 1) for turn in record.turns], place),
            outcome={} if record.finished is None else {"success": float(record.finished)},
        )
        for record, place in zip(records, places, strict=True)
    ]


def _turn(turn: _Turn, several_domains: bool) -> Turn:
    acts = (
        make_act(act.intent, f"{act.domain} {act.slot}")
        if several_domains and act.slot not in ("", "name")
        else make_act(act.intent, act.slot)
        for act in turn.acts
    )
    return Turn(turn.speaker, tuple(acts), has_text=bool(turn.utterance))
