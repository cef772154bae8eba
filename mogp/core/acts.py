"""The notation of dialogue acts, in logs and from live users: `affirm; inform(food=thai)`."""

import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from mogp.core.errors import InputError
from mogp.core.tables import fold

NAME, NO_NAME, DONTCARE = "name", "none", "dontcare"

_SYNONYMS = {
    "inform": ("provide_info",),
    "request": ("request_info",),
    "confirm": ("explicit_confirm", "expl_conf"),
    "implicit_confirm": ("impl_conf",),
    "affirm": ("yes_answer", "yes"),
    "negate": ("no_answer", "no"),
    "offer": ("recommend",),
    "canthelp": ("canthelp.exception", "nooffer", "no_offer"),
}
_INTENTS = {synonym: intent for intent, synonyms in _SYNONYMS.items() for synonym in synonyms}

_SEPARATOR = r"[\s;,|+&]*+"  # as the "; " in `affirm; bye()`
_QUOTED = r'(?>"(?:[^"\\]|\\.)*+"|"[^"]*+")'  # "fish, chips", with or without backslash escapes
# `(food=thai, name=ash (old))`: up to the first unquoted, unmatched bracket that ends the act.
_ITEMS = rf'\(((?>{_QUOTED}|\([^()"]*+\)|[^"])*?)\)(?={_SEPARATOR}(?:\w|\Z))'
_ACT = re.compile(rf"{_SEPARATOR}(\w[\w.-]*+)\s*+(?:{_ITEMS})?{_SEPARATOR}", re.DOTALL)
# `name!=ash` gives the groups "name", "!" and "ash".
_ITEM = re.compile(rf"((?:{_QUOTED}|[^,=!]|!(?!=))*+)(?:(!?)=((?:{_QUOTED}|[^,])*+))?", re.DOTALL)
_ONLY_SEPARATORS = re.compile(_SEPARATOR)
_NEEDS_NO_QUOTES = re.compile(r"[\w.+/&-]*")  # such as `b&b`


class Item(NamedTuple):
    """`food=thai`, `name!=ash` or a bare `phone`. In `=dontcare` the slot is the one just asked."""

    slot: str
    value: str | None = None
    negated: bool = False

    def __str__(self) -> str:
        if self.value is None:
            return _quote(self.slot)
        return f"{_quote(self.slot)}{'!=' if self.negated else '='}{_quote(self.value)}"


class Act(NamedTuple):
    intent: str
    items: tuple[Item, ...] = ()

    def __str__(self) -> str:
        return f"{self.intent}({', '.join(map(str, self.items))})"

    @property
    def finds_nothing(self) -> bool:
        """Whether the system says that nothing matches, as `canthelp` or `inform(name=none)`."""
        return self.intent == "canthelp" or (
            self.intent in ("inform", "offer") and Item(NAME, NO_NAME) in self.items
        )


def make_item(slot: str, value: str | None = None, negated: bool = False) -> Item:
    """An item in lower case. An empty value is no value."""
    value = fold(value or "")
    return Item(fold(slot), value, negated) if value else Item(fold(slot))


def make_act(intent: str, items: Iterable[Item] = ()) -> Act:
    """An act under the usual name of its intent."""
    intent = intent.strip().lower().replace("-", "_")
    intent = _INTENTS.get(intent, intent)
    if intent == "request":  # some corpora write request(phone=?)
        items = (Item(item.slot) if item.value == "?" else item for item in items)
    return Act(intent, tuple(item for item in items if item != Item("")))


def parse_acts(text: str) -> tuple[Act, ...]:
    """Read any number of acts. Case does not matter. Quote a value that holds a comma or quote."""
    text = unicodedata.normalize("NFC", text)
    acts, position = [], 0
    while not _ONLY_SEPARATORS.fullmatch(text, position):
        if not (match := _ACT.match(text, position)):
            raise InputError(
                f"cannot read the acts {text[:80]!r}; write them as inform(area=north); bye()"
            )
        items = (
            make_item(_unquote(slot), _unquote(value), bool(negated))
            for slot, negated, value in _ITEM.findall(match[2] or "")
        )
        acts.append(make_act(match[1], items))
        position = match.end()
    return tuple(acts)


def format_acts(acts: Iterable[object]) -> str:
    return "; ".join(map(str, acts))


def _quote(text: str) -> str:
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _unquote(word: str) -> str:
    if len(word := word.strip()) < 2 or word[0] + word[-1] not in ("''", '""'):
        return word
    with suppress(ValueError):  # a backslash that escapes nothing stands for itself
        return json.loads(word, strict=False)
    return word[1:-1]
