"""Dialogue acts: how they are written, and the few whose meaning the learner relies on."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple


class Act(NamedTuple):
    """A speech act and its task, which is a slot or nothing. Slot values are never kept."""

    intent: str
    slot: str = ""

    def __str__(self) -> str:
        return f"{self.intent}({self.slot})" if self.slot else self.intent


class Turn(NamedTuple):
    """One decision of the system, or what it heard of one reply."""

    speaker: Literal["system", "user"]
    acts: tuple[Act, ...]
    confidence: float = 0.0  # 0 where none was logged
    has_text: bool = False


RELEASE = Act("release_turn")
END = Act("end_dialogue")
OFFER = Act("offer")
NO_MATCH = Act("no_match")

_SYNONYMS = {
    "inform": ("provide_info",),
    "request": ("request_info",),
    "confirm": ("explicit_confirm", "expl_conf"),
    "implicit_confirm": ("impl_conf",),
    "affirm": ("yes_answer", "yes"),
    "negate": ("no_answer", "no", "deny"),
    "offer": ("recommend",),
    "canthelp": ("canthelp.exception", "nooffer", "no_offer"),
}
_INTENTS = {synonym: intent for intent, synonyms in _SYNONYMS.items() for synonym in synonyms}
_SEPARATORS = " \t\r\n;,|+&"
_ACT = re.compile(r'(\w[\w.-]*+)\s*+(?:\(((?:"[^"]*+"|[^()"])*+)\))?[\s;,|+&]*+')


def make_act(intent: str, slot: str = "") -> Act:
    """An act in lower case, under the usual name of its intent."""
    intent = intent.strip().lower().replace("-", "_")
    return Act(_INTENTS.get(intent, intent), " ".join(slot.lower().split()))


def parse_acts(text: str) -> tuple[Act, ...]:
    """Read text such as `affirm; inform(area=north, food)`."""
    acts, text, position = [], text.strip(_SEPARATORS), 0
    while position < len(text):
        if not (match := _ACT.match(text, position)):
            raise ValueError(f"cannot read the acts {text[:80]!r}; write them as inform(area); bye")
        arguments = re.sub(r'"[^"]*"', "", match[2] or "").split(",")
        slots = [slot for argument in arguments if (slot := argument.split("=")[0].strip())]
        acts += [make_act(match[1], slot) for slot in slots or [""]]
        position = match.end()
    return tuple(acts)


def format_acts(acts: Iterable[Act]) -> str:
    return "; ".join(map(str, acts))


def canonical_turns(turns: Iterable[Turn], holds_turn: bool) -> Iterator[Turn]:
    """Turns as the learner sees them.

    Whether a search finds anything is up to the database, not the policy. So `canthelp` becomes
    `offer`, and its result arrives with the next reply, as `no_match`. With `holds_turn` the
    system acts until it says `release_turn`, which is added where a log leaves it out.
    """
    unmatched = speaking = False
    for turn in turns:
        acts = set(turn.acts)
        if turn.speaker == "system":
            unmatched |= any(act.intent == "canthelp" for act in acts)
            acts = {END} if END in acts else {new for act in acts for new in _as_decided(act)}
            speaking = acts != {RELEASE}
        else:
            if holds_turn and speaking:
                yield Turn("system", (RELEASE,))
            acts |= {NO_MATCH} if unmatched else set()
            unmatched = speaking = False
        yield turn._replace(acts=tuple(sorted(acts)))


def _as_decided(act: Act) -> tuple[Act, ...]:
    if act.intent == "offer" or act == Act("inform", "name"):
        return (OFFER,)
    if act.intent == "canthelp":
        return (OFFER,) if act.slot in ("", "name") else (OFFER, Act("inform", act.slot))
    return (act,)
