"""The system's informs: an offer, "no match" and "no more"."""

from mogp.core.arrays import Keys
from mogp.core.compiled import jit_helper
from mogp.core.streams import random_index
from mogp.dialogue import acts
from mogp.dialogue.acts import INFORM, MISSING, NO_NAME, OTHER_NAME, CodedAct
from mogp.dialogue.database import Database, Schema, candidates, matches, named_match
from mogp.dialogue.system.state import System, entity_named, is_requested

MAX_STATED_SLOTS = 5  # besides names


@jit_helper
def inform_by_constraints(
    system: System, database: Database, preferred: int, act: CodedAct
) -> None:
    """Offer the `preferred` name if it matches the accepted values, else the first match."""
    row = entity_named(system, database, preferred)
    if row < 0 or not matches(database.cells, row, system.accepted, system.accepted.count):
        row = _first_match(system, database, False)
    if row < 0:
        _no_match(system, database.schema, act)
    else:
        _offer(system, database, row, act)


@jit_helper
def inform_alternative(system: System, database: Database, act: CodedAct) -> None:
    row = _first_match(system, database, True)
    if row >= 0:
        _offer(system, database, row, act)
    elif system.match_counts[-1].found > 0:
        _no_more(system, database, act)
    else:
        _no_match(system, database.schema, act)


@jit_helper
def inform_by_name(system: System, database: Database, name: int, act: CodedAct) -> None:
    """State the requested slots of an entity, or a random slot if none is requested."""
    schema = database.schema
    row = entity_named(system, database, name)
    if name < 0:
        row = random_index(system.stream, len(database.cells))
    if row < 0:
        _no_match(system, schema, act)
        return
    system.entity = row
    acts.add(acts.start(act, INFORM), schema.name, database.cells[row, schema.name])
    requested = False
    for slot in range(schema.slots):
        if is_requested(system, slot):
            acts.assign(act, slot, database.cells[row, slot])
            requested = True
    if not requested:
        slot = random_index(system.stream, schema.slots)
        acts.assign(act, slot, database.cells[row, slot])
    _limit_slots(act, system.stream)


@jit_helper
def _first_match(system: System, database: Database, skip_offered: bool) -> int:
    accepted, name_slot = system.accepted, database.schema.name
    first, stop = candidates(database, accepted, accepted.count)
    constrained = False
    for at in range(accepted.count):
        constrained |= accepted.items[at].value >= 0
    shift = 0 if constrained else random_index(system.stream, stop - first)
    for at in range(stop - first):
        row = database.postings[first + (at + shift) % (stop - first)]
        if matches(database.cells, row, accepted, accepted.count) and not (
            skip_offered and acts.has(system.offered, name_slot, database.cells[row, name_slot])
        ):
            return row
    return -1


@jit_helper
def _offer(system: System, database: Database, row: int, act: CodedAct) -> None:
    name_slot, system.entity = database.schema.name, row
    acts.add(acts.start(act, INFORM), name_slot, database.cells[row, name_slot])
    for at in range(system.accepted.count):
        slot = system.accepted.items[at].slot
        if database.cells[row, slot] != MISSING:
            acts.add(act, slot, database.cells[row, slot])
    _limit_slots(act, system.stream)


@jit_helper
def _no_match(system: System, schema: Schema, act: CodedAct) -> None:
    acts.add(acts.start(act, INFORM), schema.name, NO_NAME)
    for at in range(system.accepted.count):
        item = system.accepted.items[at]
        if item.value >= 0:
            acts.add(act, item.slot, item.value)


@jit_helper
def _no_more(system: System, database: Database, act: CodedAct) -> None:
    """Say that every entity that matches has already been offered."""
    acts.add(acts.start(act, INFORM), database.schema.name, NO_NAME)
    acts.extend(act, system.accepted)
    _limit_slots(act, system.stream)
    for at in range(system.offered.count):  # every match is among these
        name = system.offered.items[at].value
        if named_match(database, name, system.accepted) >= 0:
            acts.add(act, OTHER_NAME, name)


@jit_helper
def _limit_slots(act: CodedAct, stream: Keys) -> None:
    """Drop slots at random; the name, which is the first item, stays."""
    while act.count > 1 + MAX_STATED_SLOTS:
        acts.remove(act, 1 + random_index(stream, act.count - 1))
