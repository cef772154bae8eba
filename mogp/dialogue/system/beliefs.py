"""The belief in one slot: its likeliest values in order, and the mass on none of them."""

from typing import Annotated

from mogp.core.compiled import jit_helper
from mogp.dialogue.acts import DONTCARE
from mogp.dialogue.structs import Array, Struct

MAX_VALUES = 16  # more than this push the least likely value's mass back to none


class Entry(Struct):
    value: int
    mass: float


class Belief(Struct):
    none: float
    support: float  # this turn's weight on any of the slot's values
    count: int
    entries: Annotated[Array[Entry], MAX_VALUES]


@jit_helper
def decay(belief: Belief, kept: float) -> None:
    """Multiply every probability by `kept`."""
    belief.none *= kept
    for at in range(belief.count):
        belief.entries[at].mass *= kept
    if kept == 0:
        belief.count = 0


@jit_helper
def add_mass(belief: Belief, value: int, mass: float) -> None:
    """Add mass to a value, and keep the entries sorted."""
    entries, at = belief.entries, 0
    while at < belief.count and entries[at].value != value:
        at += 1
    if at < belief.count:
        mass += entries[at].mass
    elif belief.count < MAX_VALUES:
        belief.count += 1
    else:
        at -= 1
        belief.none += entries[at].mass
    while at > 0 and _sorts_before(value, mass, entries[at - 1]):
        entries[at] = entries[at - 1]
        at -= 1
    entries[at].value, entries[at].mass = value, mass


@jit_helper
def _sorts_before(value: int, mass: float, entry: Entry) -> bool:
    """Order by probability. Ties go by the order of the slot's list, with dontcare last."""
    if mass != entry.mass:
        return mass > entry.mass
    return value != DONTCARE and (entry.value == DONTCARE or value < entry.value)


@jit_helper
def mass_at(belief: Belief, rank: int) -> float:
    """The probability of the value at this rank, where 0 is the likeliest."""
    return belief.entries[rank].mass if rank < belief.count else 0.0


@jit_helper
def top_value(belief: Belief) -> int:
    """The likeliest value; with no evidence, the first one listed."""
    return belief.entries[0].value if belief.count > 0 else 0


@jit_helper
def second_value(belief: Belief, listed: int) -> int:
    if belief.count > 1:
        return belief.entries[1].value
    if top_value(belief) != 0:
        return 0
    return 1 if listed > 1 else DONTCARE
