"""Dialogue acts as fixed-size records that compiled code can edit in place.

An act is a kind and a list of (slot, value) items. Both are indices into the domain's lists, or
one of the negative codes below. `notation` turns records into text and back.
"""

from typing import Annotated

import numpy as np

from mogp.core.compiled import jit_helper
from mogp.dialogue.structs import Array, Struct

# The channel confuses the first `USER_KINDS` kinds with each other.
KINDS = (
    *("hello", "thankyou", "ack", "bye", "inform", "request", "reqalts", "reqmore"),
    *("confirm", "affirm", "negate", "deny", "repeat", "null", "select"),
)
USER_KINDS = 14
HELLO, THANKYOU, ACK, BYE, INFORM, REQUEST, REQALTS, REQMORE = range(8)
CONFIRM, AFFIRM, NEGATE, DENY, REPEAT, NULL, SELECT = range(8, 15)

TYPE_SLOT = -1  # type=restaurant
NO_SLOT = -2  # =dontcare
OTHER_NAME = -3  # name!=...
THANKS = -4  # bye(thankyou)

DONTCARE = -1
NO_VALUE = -2  # a bare slot, an open request, a name not yet known
NO_NAME = -3  # name=none
MISSING = -4  # "not available"

# The longest act of a 25-turn dialogue lists every name offered, name=none and five slots.
MAX_ITEMS = 32


class Item(Struct):
    slot: int
    value: int


class CodedAct(Struct):
    """Also used for plain lists of items."""

    kind: int
    count: int
    items: Annotated[Array[Item], MAX_ITEMS]


def items_of(act: CodedAct) -> list[tuple[int, int]]:
    """Each item's slot and value, for code that is not compiled."""
    return np.asarray(act.items)[: act.count].tolist()


@jit_helper
def start(act: CodedAct, kind: int) -> CodedAct:
    """Make `act` an empty act of this kind."""
    act.kind = kind
    act.count = 0
    return act


@jit_helper
def add(act: CodedAct, slot: int, value: int) -> None:
    """Append an item, if there is room."""
    if act.count < MAX_ITEMS:
        item = act.items[act.count]
        item.slot = slot
        item.value = value
        act.count += 1


@jit_helper
def extend(act: CodedAct, other: CodedAct) -> None:
    for at in range(other.count):
        add(act, other.items[at].slot, other.items[at].value)


@jit_helper
def copy(source: CodedAct, target: CodedAct) -> None:
    extend(start(target, source.kind), source)


@jit_helper
def remove(act: CodedAct, position: int) -> None:
    act.count -= 1
    for at in range(position, act.count):
        act.items[at] = act.items[at + 1]


@jit_helper
def find(act: CodedAct, slot: int) -> int:
    """The position of the first item on this slot, or -1."""
    for at in range(act.count):
        if act.items[at].slot == slot:
            return at
    return -1


@jit_helper
def value_of(act: CodedAct, slot: int) -> int:
    at = find(act, slot)
    return act.items[at].value if at >= 0 else NO_VALUE


@jit_helper
def assign(act: CodedAct, slot: int, value: int) -> None:
    """Set the slot's value, adding the slot if need be."""
    at = find(act, slot)
    if at >= 0:
        act.items[at].value = value
    else:
        add(act, slot, value)


@jit_helper
def has(act: CodedAct, slot: int, value: int) -> bool:
    for at in range(act.count):
        if act.items[at].slot == slot and act.items[at].value == value:
            return True
    return False


@jit_helper
def _contains_all(act: CodedAct, other: CodedAct) -> bool:
    for at in range(other.count):
        if not has(act, other.items[at].slot, other.items[at].value):
            return False
    return True


@jit_helper
def same(first: CodedAct, second: CodedAct) -> bool:
    """Acts are equal when their kinds and their sets of items are."""
    return (
        first.kind == second.kind and _contains_all(first, second) and _contains_all(second, first)
    )
