"""The user's agenda: a stack of the acts that it means to say, with bye() at the bottom."""

from typing import Annotated

from mogp.core.compiled import jit_helper
from mogp.dialogue import acts
from mogp.dialogue.acts import AFFIRM, BYE, CONFIRM, INFORM, CodedAct
from mogp.dialogue.structs import Array, Struct

MAX_AGENDA = 32


class Agenda(Struct):
    depth: int
    stack: Annotated[Array[CodedAct], MAX_AGENDA]


@jit_helper
def clear(agenda: Agenda) -> None:
    """Leave only bye(): a new user starts from here, and one who quits ends here."""
    agenda.depth = 0
    push(agenda, BYE)


@jit_helper
def push(agenda: Agenda, kind: int) -> CodedAct:
    """Push an empty act and return it. A full agenda forgets its oldest act."""
    if agenda.depth == MAX_AGENDA:
        discard(agenda, 1)
    agenda.depth += 1
    return acts.start(top(agenda), kind)


@jit_helper
def push_item(agenda: Agenda, kind: int, slot: int, value: int) -> None:
    acts.add(push(agenda, kind), slot, value)


@jit_helper
def top(agenda: Agenda) -> CodedAct:
    return agenda.stack[agenda.depth - 1]


@jit_helper
def discard(agenda: Agenda, position: int) -> None:
    agenda.depth -= 1
    for at in range(position, agenda.depth):
        acts.copy(agenda.stack[at + 1], agenda.stack[at])


@jit_helper
def move_inform_to_top(agenda: Agenda, slot: int) -> bool:
    """Move a pending inform on this slot to the top, if there is one."""
    for at in range(agenda.depth - 1, 0, -1):
        pending = agenda.stack[at]
        if pending.kind == INFORM and acts.find(pending, slot) >= 0:
            value = acts.value_of(pending, slot)  # only just-pushed informs have several items
            discard(agenda, at)
            push_item(agenda, INFORM, slot, value)
            return True
    return False


@jit_helper
def drop_mentions(agenda: Agenda, slot: int) -> None:
    """Delete every inform, confirm and affirm that mentions this slot."""
    for at in range(agenda.depth - 1, 0, -1):
        pending = agenda.stack[at]
        if pending.kind in (INFORM, CONFIRM, AFFIRM) and acts.find(pending, slot) >= 0:
            discard(agenda, at)


@jit_helper
def contains(agenda: Agenda, kind: int) -> bool:
    found = False
    for at in range(agenda.depth):
        found |= agenda.stack[at].kind == kind
    return found
