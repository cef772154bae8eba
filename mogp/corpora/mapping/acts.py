"""Translate logged acts into a domain's acts, and logged system turns into summary actions."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

from mogp.core.acts import DONTCARE, NAME, NO_NAME, Act, Item
from mogp.core.tables import column_key
from mogp.dialogue.acts import MAX_ITEMS
from mogp.dialogue.database import CodedDomain
from mogp.dialogue.system.actions import SLOT_MOVES, action_names
from mogp.dialogue.system.tracker import BY_ALTERNATIVES, BY_NAME

UNMAPPED = -1
NEED_ITEMS = ("inform", "request", "confirm", "deny")  # with none, these say nothing
# The simulated user has one act a turn. Of several, the earliest here is kept, with all the values.
_USER_INTENTS = (
    *("bye", "reqalts", "request", "confirm", "negate", "deny", "affirm", "hello", "inform"),
    *("thankyou", "ack", "reqmore", "repeat"),
)
_STATE_VALUES = ("reqalts", "request", "negate", "affirm", "hello", "inform")
_INFORMING = ("offer", "inform", "canthelp")
_PLAIN_ACTIONS = {"reqmore": "reqmore", "repeat": "repeat", "bye": "bye", "end_dialogue": "bye"}
_SHORTEST_ABBREVIATION = 4
_THANKS = Item("thankyou")


class ActMapper:
    """Translates logged acts. Slots match despite spacing (`price range`) or shortening (`addr`).

    A value that the domain lacks, or that the log leaves out, is replaced by one that it has. That
    is safe: an observation holds probabilities and counts of matching entities, never a value.
    """

    def __init__(self, coded: CodedDomain) -> None:
        self.coded, self.actions = coded, action_names(coded.constraints)
        self._slots: dict[str, str | None] = {slot: slot for slot in coded.slots}
        self.unknown_slots: Counter[str] = Counter()
        self.values = self.replaced_values = 0

    def slot(self, logged: str) -> str | None:
        if logged not in self._slots:
            key = column_key(logged)
            keys = {column_key(slot): slot for slot in self.coded.slots}
            near = [
                slot
                for other, slot in keys.items()
                if min(len(key), len(other)) >= _SHORTEST_ABBREVIATION
                and (key.startswith(other) or other.startswith(key))
            ]
            self._slots[logged] = keys.get(key, near[0] if len(near) == 1 else None)
        return self._slots[logged]

    def user_act(self, acts: Sequence[Act]) -> Act:
        """One turn's acts as one act of ours, which is `null()` if none has a counterpart."""
        intents = {act.intent for act in acts}
        if "deny" in intents and "inform" in intents:
            intents.add("negate")
        intent = next((intent for intent in _USER_INTENTS if intent in intents), "null")
        if intent == "bye":
            thanks = "thankyou" in intents or any(_THANKS in act.items for act in acts)
            return Act(intent, (_THANKS,) * thanks)
        sources = _STATE_VALUES if intent in _STATE_VALUES else (intent,)
        items = [
            item
            for act in acts
            if act.intent in sources and intent != "null"
            for item in self._map_items(act.items, bare=act.intent == "request")
        ]
        if not items and intent in NEED_ITEMS:
            return Act("null")
        return Act(intent, tuple(dict.fromkeys(items))[:MAX_ITEMS])

    def decision(self, acts: Sequence[Act]) -> int:
        """Our action for one turn's acts, with `inform` standing for all three informs.

        An offer decides the turn, or else the last question about a constraint.
        """
        questions = [
            name
            for act in acts
            if act.intent in SLOT_MOVES
            for item in act.items[:1]
            if (name := f"{act.intent}_{self.slot(item.slot)}") in self.actions
        ]
        told = [item for act in acts if act.intent == "inform" for item in act.items]
        offers = any(act.intent in ("offer", "canthelp") for act in acts)
        if offers or any(item.slot == NAME for item in told):
            return self.actions.index("inform")
        answers = ["inform" for item in told if self.slot(item.slot)]
        plain = [_PLAIN_ACTIONS[act.intent] for act in acts if act.intent in _PLAIN_ACTIONS]
        found = [*questions[-1:], *answers, *plain]
        return self.actions.index(found[0]) if found else UNMAPPED

    def action(self, decision: int, mode: int) -> int:
        """The summary action for a decision. The tracker's search mode tells the informs apart."""
        special = {BY_NAME: "inform_byname", BY_ALTERNATIVES: "inform_alternatives"}
        if decision == self.actions.index("inform") and mode in special:
            return self.actions.index(special[mode])
        return decision

    def system_act(self, acts: Sequence[Act], decision: int) -> Act:
        """One turn's system acts as the one act that our tracker is updated with."""
        action = "null" if decision == UNMAPPED else self.actions[decision]
        intent, _, slot = action.partition("_")
        if intent == "inform":
            told = [item for a in acts if a.intent in _INFORMING for item in a.items]
            details = self._map_items(item for item in told if item.slot != NAME)
            # With no name it is about some entity all the same, and answers what was asked.
            name = next((item for item in told if item.slot == NAME), Item(NAME))
            found = not any(act.finds_nothing for act in acts)
            items = [*(self._map_items([name]) if found else [Item(NAME, NO_NAME)]), *details]
        else:
            asked = (i for a in acts if a.intent == intent for i in a.items)
            items = self._map_items(
                (i for i in asked if self.slot(i.slot) == slot), intent == "request"
            )
        return Act(intent, tuple(dict.fromkeys(items))[:MAX_ITEMS])

    def _map_items(self, items: Iterable[Item], bare: bool = False) -> list[Item]:
        mapped = []
        for item in items:
            if item in (Item("", DONTCARE), Item("type", self.coded.domain.entity)):
                mapped.append(item)
            elif (slot := self.slot(item.slot)) is None:
                self.unknown_slots[item.slot] += bool(item.slot)
            elif bare and item.value is None:
                mapped.append(Item(slot))
            elif not item.negated:
                mapped.append(Item(slot, self._map_value(slot, item.value)))
        return mapped

    def _map_value(self, slot: str, value: str | None) -> str:
        position = self.coded.slots.index(slot)
        known = value == DONTCARE or value in self.coded.codes[position]
        if position < len(self.coded.informable):  # the tracker ignores the others' values
            self.values += 1
            self.replaced_values += not known
        if value is not None and known:
            return value
        listed = self.coded.values[position]
        return listed[zlib.crc32((value or "").encode(errors="replace")) % len(listed)]
