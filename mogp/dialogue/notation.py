"""Convert between written dialogue acts, such as inform(food=thai), and `CodedAct` records."""

import difflib
from collections.abc import Collection

from mogp.core.acts import Act, Item, parse_acts
from mogp.core.errors import InputError
from mogp.core.tables import column_key
from mogp.dialogue import acts, domain
from mogp.dialogue.acts import NO_SLOT, NO_VALUE, OTHER_NAME, THANKS, TYPE_SLOT, CodedAct
from mogp.dialogue.database import CodedDomain

MAX_ACT_LENGTH = 10_000
_SPECIAL_VALUES = {
    domain.DONTCARE: acts.DONTCARE,
    "none": acts.NO_NAME,
    domain.MISSING: acts.MISSING,
}
_SPECIAL_TEXTS = {code: text for text, code in _SPECIAL_VALUES.items()}
_UNNAMED_ENTITY = "item"  # the entity type of a domain that names none
_THANKS = Item("thankyou")
_TYPE_COLUMN = "type_"  # what a table's own column `type` is called


def decode_act(coded: CodedDomain, act: CodedAct) -> Act:
    items = (_decode_item(coded, *item) for item in acts.items_of(act))
    return Act(acts.KINDS[act.kind], tuple(items))


def format_act(coded: CodedDomain, act: CodedAct) -> str:
    return str(decode_act(coded, act))


def format_items(coded: CodedDomain, act: CodedAct) -> str:
    return ", ".join(map(str, decode_act(coded, act).items))


def value_text(coded: CodedDomain, slot: int, value: int) -> str:
    return coded.values[slot][value] if value >= 0 else _SPECIAL_TEXTS[value]


def _decode_item(coded: CodedDomain, slot: int, value: int) -> Item:
    if slot == TYPE_SLOT:
        return Item("type", coded.domain.entity)
    if slot == NO_SLOT:
        return Item("", domain.DONTCARE)
    if slot == THANKS:
        return _THANKS
    if slot == OTHER_NAME:
        return Item(domain.NAME, value_text(coded, len(coded.constraints), value), negated=True)
    return Item(coded.slots[slot], None if value == NO_VALUE else value_text(coded, slot, value))


def read_act(text: str) -> Act:
    """Parse text that must hold exactly one act."""
    if len(text) > MAX_ACT_LENGTH:
        raise InputError(f"an act may have at most {MAX_ACT_LENGTH:,} characters")
    if len(found := parse_acts(text)) != 1:
        raise InputError(f"{text!r} is not an act: write one, such as inform(slot=value)")
    return found[0]


def parse_act(coded: CodedDomain, written: str | Act, out: CodedAct) -> None:
    """Code an act into `out`. Its kind, slots and values must be known."""
    act = read_act(written) if isinstance(written, str) else written
    _require_known(act.intent, acts.KINDS, "kind of act")
    if len(act.items) > acts.MAX_ITEMS:
        raise InputError(f"an act may have at most {acts.MAX_ITEMS} items")
    acts.start(out, acts.KINDS.index(act.intent))
    for item in act.items:
        acts.add(out, *_code_item(coded, item))


def _code_item(coded: CodedDomain, item: Item) -> tuple[int, int]:
    slot, value, negated = item
    if slot == "type":
        return _code_type(coded, item)
    if item == _THANKS and slot not in coded.slots:
        return THANKS, NO_VALUE
    if item == Item("", domain.DONTCARE):
        return NO_SLOT, acts.DONTCARE
    _require_known(slot, coded.slots, "slot")
    position = coded.slots.index(slot)
    if value is None:
        return position, NO_VALUE
    if negated and slot != domain.NAME:
        raise InputError(f"only name can take !=, not {slot!r}")
    codes = coded.codes[position]
    if value not in codes and value not in _SPECIAL_VALUES:
        _require_known(value, codes, f"value of {slot!r}")
    code = codes[value] if value in codes else _SPECIAL_VALUES[value]
    return (OTHER_NAME if negated else position), code


def _code_type(coded: CodedDomain, item: Item) -> tuple[int, int]:
    """Code a type=... item. Another kind of entity than the domain's is refused."""
    entity = coded.domain.entity
    asked = column_key(item.value or domain.DONTCARE)
    if asked not in (domain.DONTCARE, column_key(entity), column_key(f"{entity}s")):
        if _TYPE_COLUMN in coded.slots:
            return _code_item(coded, item._replace(slot=_TYPE_COLUMN))
        if entity != _UNNAMED_ENTITY:
            raise InputError(f"{coded.domain.name} has no type {item.value!r}, only {entity!r}")
    return TYPE_SLOT, 0


def _require_known(word: str, known: Collection[str], what: str) -> None:
    if word not in known:
        nearest = difflib.get_close_matches(word[:100], known, n=5, cutoff=0)
        raise InputError(f"{word!r} is no {what}; the nearest are {', '.join(map(repr, nearest))}")
