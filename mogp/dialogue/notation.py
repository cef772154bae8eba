"""Acts as text, such as `inform(food=thai, area="city centre")`."""

import difflib
import json
import re
from collections.abc import Collection, Iterator

from mogp.core.errors import InputError
from mogp.core.tables import fold
from mogp.dialogue import acts, domain
from mogp.dialogue.acts import NO_SLOT, NO_VALUE, OTHER_NAME, TYPE_SLOT, CodedAct
from mogp.dialogue.database import CodedDomain

MAX_ACT_LENGTH = 10_000
_SPECIAL_VALUES = {
    domain.DONTCARE: acts.DONTCARE,
    "none": acts.NO_NAME,
    domain.MISSING: acts.MISSING,
}
_SPECIAL_TEXTS = {code: text for text, code in _SPECIAL_VALUES.items()}
_ACT = re.compile(r"(\w+)\s*(?:\((.*)\))?", re.DOTALL)
_WORD = r'\s*+("(?:[^"\\]|\\.)*+"|(?:[^",=!]|!(?!=))*+)\s*+'
_ITEM = re.compile(rf"{_WORD}(?:(!?=){_WORD})?(?:,|\Z)", re.DOTALL)
_PLAIN = re.compile(r"[\w.+/&-]+")


def format_act(coded: CodedDomain, act: CodedAct) -> str:
    return f"{acts.KINDS[act.kind]}({format_items(coded, act)})"


def format_items(coded: CodedDomain, act: CodedAct) -> str:
    return ", ".join(_format_item(coded, *item) for item in acts.items_of(act))


def value_text(coded: CodedDomain, slot: int, value: int) -> str:
    return coded.values[slot][value] if value >= 0 else _SPECIAL_TEXTS[value]


def _format_item(coded: CodedDomain, slot: int, value: int) -> str:
    if slot == TYPE_SLOT:
        return f"type={_quote(coded.domain.entity)}"
    if slot == NO_SLOT:
        return f"={domain.DONTCARE}"
    if slot == OTHER_NAME:
        return f"name!={_quote(value_text(coded, len(coded.constraints), value))}"
    name = _quote(coded.slots[slot])
    return name if value == NO_VALUE else f"{name}={_quote(value_text(coded, slot, value))}"


def _quote(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def parse_act(coded: CodedDomain, text: str, out: CodedAct) -> None:
    """Read an act into `out`. Case does not matter, and quotes are needed only round , = and "."""
    if len(text) > MAX_ACT_LENGTH:
        raise InputError(f"an act may have at most {MAX_ACT_LENGTH:,} characters")
    if not (match := _ACT.fullmatch(text.strip().lower())):
        raise InputError(f"{text!r} is not an act: write, for example, inform(slot=value)")
    _require_known(match[1], acts.KINDS, "kind of act")
    acts.start(out, acts.KINDS.index(match[1]))
    for slot, operator, value in _split_items((match[2] or "").strip()):
        if out.count == acts.MAX_ITEMS:
            raise InputError(f"an act may have at most {acts.MAX_ITEMS} items")
        acts.add(out, *_code_item(coded, slot, operator, value))


def _split_items(text: str) -> Iterator[tuple[str, str | None, str]]:
    at = 0
    while at < len(text):
        if not (match := _ITEM.match(text, at)):
            raise InputError(f"cannot read {text[at:]!r}: items look like slot=value or slot")
        yield _unquote(match[1]), match[2], _unquote(match[3] or "")
        at = match.end()


def _unquote(word: str) -> str:
    if len(word := word.strip()) > 1 and word[0] == word[-1] == "'":
        return word[1:-1]
    try:
        return (json.loads(word, strict=False) if word.startswith('"') else word).strip()
    except ValueError as error:
        raise InputError(f"{word!r} has a backslash that escapes nothing") from error


def _code_item(coded: CodedDomain, slot: str, operator: str | None, value: str) -> tuple[int, int]:
    if slot == "type":
        return TYPE_SLOT, 0
    if (slot, operator, value) == ("", "=", domain.DONTCARE):
        return NO_SLOT, acts.DONTCARE
    slot, value = fold(slot), fold(value)
    _require_known(slot, coded.slots, "slot")
    position = coded.slots.index(slot)
    if operator is None:
        return position, NO_VALUE
    if operator == "!=" and slot != domain.NAME:
        raise InputError(f"only name can take !=, not {slot!r}")
    codes = coded.codes[position]
    if value not in codes and value not in _SPECIAL_VALUES:
        _require_known(value, codes, f"value of {slot!r}")
    code = codes[value] if value in codes else _SPECIAL_VALUES[value]
    return (OTHER_NAME if operator == "!=" else position), code


def _require_known(word: str, known: Collection[str], what: str) -> None:
    if word not in known:
        nearest = difflib.get_close_matches(word[:100], known, n=5, cutoff=0)
        raise InputError(f"{word!r} is no {what}; the nearest are {', '.join(map(repr, nearest))}")
