"""Features that mean the same in every domain, for learners that share a model across slots.

They come from the system's own record alone, and each lies between 0 and 1.
"""

from mogp.core.arrays import Floats
from mogp.core.compiled import jit_helper
from mogp.dialogue import acts
from mogp.dialogue.acts import DONTCARE, NO_NAME, REQMORE
from mogp.dialogue.database import MANY, Database, Schema, is_offer, matches
from mogp.dialogue.system.beliefs import mass_at, top_value
from mogp.dialogue.system.state import System, entity_named, has_requests
from mogp.dialogue.system.tracker import BY_ALTERNATIVES, BY_NAME, FINISHED

_FEW = 3  # matches


@jit_helper
def put(out: Floats, at: int, values: tuple[float, ...]) -> int:
    """Write values of one type from column `at` on, and return the next column."""
    for offset in range(len(values)):
        out[at + offset] = values[offset]
    return at + len(values)


@jit_helper
def write_situation(system: System, database: Database, out: Floats, at: int) -> int:
    """Write the features that all actions share. The first is a constant."""
    at = put(out, at, (1.0, min(system.turn / 25, 1.0), min(system.repeats / 4, 1.0)))
    at = _write_intent(system, database.schema, out, at)
    at, certainty = _write_constraints(system, database.schema, out, at)
    return _write_offers(system, database, certainty, out, at)


@jit_helper
def _write_intent(system: System, schema: Schema, out: Floats, at: int) -> int:
    """Write the user's method and requests."""
    mode, strongest_request = system.mode, 0.0
    for slot in range(schema.slots):
        if slot != schema.name:
            strongest_request = max(strongest_request, system.tracker.requested[slot])
    at = put(out, at, (mode == BY_NAME, mode == BY_ALTERNATIVES, mode == FINISHED))
    at = put(out, at, (system.polite, system.wants_alternative, has_requests(system, schema)))
    return put(out, at, (strongest_request, mass_at(system.tracker.slots[schema.name], 0)))


@jit_helper
def _write_constraints(system: System, schema: Schema, out: Floats, at: int) -> tuple[int, float]:
    """Write how much of the goal is known. Also return the product of the accepted beliefs."""
    concrete, certainty, weakest, runner_up, unaccepted, support = 0, 1.0, 1.0, 0.0, 0.0, 0.0
    for slot in range(schema.constraints):
        belief = system.tracker.slots[slot]
        top = mass_at(belief, 0)
        runner_up = max(runner_up, mass_at(belief, 1))
        support = max(support, belief.support)
        if acts.value_of(system.accepted, slot) >= 0:
            concrete = concrete + 1
            certainty = certainty * top
            weakest = min(weakest, top)
        elif top_value(belief) != DONTCARE:
            unaccepted = max(unaccepted, top)
    accepted, found = system.accepted.count, system.match_counts[-1].found
    at = put(out, at, (accepted >= 2, accepted >= 3, accepted >= 4))
    at = put(out, at, (concrete >= 2, concrete >= 3, system.match_counts[-1].discriminable))
    at = put(out, at, (found == 0, 1 < found <= _FEW, found == MANY))
    return put(
        out, at, (1 - certainty, 1 - weakest, runner_up, unaccepted, min(support, 1.0))
    ), certainty


@jit_helper
def _write_offers(
    system: System, database: Database, certainty: float, out: Floats, at: int
) -> int:
    """Write what the system last said, and whether its last offer still fits the beliefs."""
    schema, last = database.schema, system.act
    row = entity_named(system, database, system.last_offer)
    just_offered = is_offer(schema, last)
    fits = row >= 0 and matches(database.cells, row, system.accepted, system.accepted.count)
    ready = not fits and 1 <= system.match_counts[-1].found <= _FEW
    agreement = 0.0 if row < 0 else 1.0
    for slot in range(schema.constraints if row >= 0 else 0):
        agreement *= 1 - _mass_against(system, slot, database.cells[row, slot])
    at = put(out, at, (just_offered, acts.has(last, schema.name, NO_NAME), last.kind == REQMORE))
    at = put(out, at, (row >= 0, fits, fits and just_offered))
    at = put(out, at, (ready, system.repeats > 0, system.repeats > 1))
    return put(out, at, (agreement, certainty * ready))


@jit_helper
def _mass_against(system: System, slot: int, value: int) -> float:
    """The belief that the user wants some other value."""
    belief, mass = system.tracker.slots[slot], 0.0
    for rank in range(belief.count):
        if belief.entries[rank].value != value and belief.entries[rank].value != DONTCARE:
            mass += belief.entries[rank].mass
    return min(mass, 1.0)


@jit_helper
def write_slot(system: System, database: Database, slot: int, out: Floats, at: int) -> int:
    """Write the features of the actions that request, confirm or select this slot."""
    belief = system.tracker.slots[slot]
    row = entity_named(system, database, system.last_offer)
    top = mass_at(belief, 0)
    indifferent = top_value(belief) == DONTCARE
    accepted = acts.find(system.accepted, slot) >= 0
    discriminating = not accepted and (system.discriminating_slots >> slot) & 1 == 1
    just_asked = system.last_action // 3 == slot
    against_offer = _mass_against(system, slot, database.cells[row, slot]) if row >= 0 else 0.0
    at = put(out, at, (top == 0, top > 0.3, top > 0.6, top > 0.8))
    at = put(out, at, (indifferent, accepted, discriminating, just_asked))
    at = put(out, at, (belief.none, top, mass_at(belief, 1), min(belief.support, 1.0)))
    doubts = (1 - top) * indifferent, (1 - top) * (accepted and not indifferent)
    return put(out, at, (*doubts, against_offer, belief.none * (row >= 0)))


@jit_helper
def write_history(system: System, action: int, out: Floats, at: int) -> int:
    """Whether this action was the last one, and how often it was taken."""
    return put(out, at, (1.0 * (system.last_action == action), min(system.taken[action] / 3, 1.0)))
