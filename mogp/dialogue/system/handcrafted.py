"""The benchmark's handcrafted policy. It ignores masks and never hangs up."""

from mogp.core.compiled import jit_helper
from mogp.dialogue.database import Database, Schema, is_offer, named_row
from mogp.dialogue.system.actions import (
    ALTERNATIVES,
    BYE,
    BYNAME,
    CONFIRM,
    INFORM,
    REQMORE,
    REQUEST,
    SELECT,
    SLOTS_TO_INFORM,
    general_action,
    slot_action,
)
from mogp.dialogue.system.beliefs import mass_at, top_value
from mogp.dialogue.system.state import System, has_requests
from mogp.dialogue.system.tracker import BY_ALTERNATIVES, BY_CONSTRAINTS, BY_NAME, FINISHED

CONFIDENT, CONFIRMABLE = 0.8, 0.3


@jit_helper
def trusted_name(system: System, schema: Schema) -> int:
    """The name that the user said, if its belief is high enough, or else the last offer."""
    belief = system.tracker.slots[schema.name]
    return top_value(belief) if mass_at(belief, 0) >= CONFIDENT else system.last_offer


@jit_helper
def handcrafted_action(system: System, database: Database) -> int:
    """Take the first rule that applies."""
    schema, mode = database.schema, system.mode
    can_describe = named_row(database, trusted_name(system, schema)) >= 0
    if mode == BY_CONSTRAINTS and system.accepted.count >= SLOTS_TO_INFORM:
        return general_action(schema, INFORM)
    if mode == BY_ALTERNATIVES:
        return general_action(schema, ALTERNATIVES)
    if mode == BY_NAME and can_describe:
        return general_action(schema, BYNAME)
    if mode == FINISHED:
        return general_action(schema, BYE)
    if mode == BY_CONSTRAINTS and system.polite and system.last_offer >= 0:
        return general_action(schema, REQMORE)
    for slot in range(schema.constraints):
        top = mass_at(system.tracker.slots[slot], 0)
        second = mass_at(system.tracker.slots[slot], 1)
        if CONFIRMABLE < top < CONFIDENT:
            return slot_action(SELECT if top <= 0.6 and top - second < 0.2 else CONFIRM, slot)
    if not system.match_counts[-1].discriminable or system.accepted.count == schema.constraints:
        follows_up = can_describe and has_requests(system, schema) and is_offer(schema, system.act)
        return general_action(schema, BYNAME if follows_up else INFORM)
    for slot in range(schema.constraints):
        if mass_at(system.tracker.slots[slot], 0) < CONFIDENT:
            return slot_action(REQUEST, slot)
    return general_action(schema, REQMORE)
