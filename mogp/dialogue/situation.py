"""Features that mean the same in every domain, for learners that share a model across slots."""

from typing import Any

from mogp.core.arrays import Floats
from mogp.core.compiled import inner
from mogp.dialogue import acts
from mogp.dialogue.acts import DONTCARE, NO_NAME
from mogp.dialogue.beliefs import mass_at, top_value
from mogp.dialogue.database import MANY, Database, is_offer, named_match
from mogp.dialogue.system import System, wants_details
from mogp.dialogue.tracker import BY_ALTERNATIVES, BY_CONSTRAINTS, BY_NAME, FINISHED


@inner
def put(out: Floats, at: int, values: tuple[Any, ...]) -> int:
    """Write values of one type."""
    for offset in range(len(values)):
        out[at + offset] = values[offset]
    return at + len(values)


@inner
def write_situation(system: System, database: Database, out: Floats, at: int) -> int:
    schema, mode, last = database.schema, system.mode, system.act
    method, survey = system.tracker.method, system.surveys[-1]
    at = put(out, at, (True, mode == BY_NAME, mode == BY_ALTERNATIVES, mode == FINISHED))
    at = put(out, at, (method[BY_CONSTRAINTS], method[BY_NAME], method[BY_ALTERNATIVES]))
    at = put(out, at, (system.polite, system.wants_alternative, wants_details(system, schema)))
    at = put(out, at, (is_offer(schema, last), acts.has(last, schema.name, NO_NAME)))
    still_fits = named_match(database, system.last_offer, system.accepted) >= 0
    at = put(out, at, (system.last_offer >= 0, still_fits))
    at = put(out, at, (survey.found == 0, survey.found == MANY, survey.discriminable))
    return put(out, at, (min(system.repeats / 4, 1.0), min(system.turn / 25, 1.0)))


@inner
def write_slot(system: System, database: Database, slot: int, out: Floats, at: int) -> int:
    belief = system.tracker.slots[slot]
    top = mass_at(belief, 0)
    at = put(out, at, (belief.none, top, mass_at(belief, 1)))
    return put(
        out, at, (0.3 < top <= 0.6, 0.6 < top <= 0.8, top > 0.8, top_value(belief) == DONTCARE)
    )


@inner
def write_history(system: System, action: int, out: Floats, at: int) -> int:
    return put(out, at, (1.0 * (system.last_action == action), min(system.taken[action] / 3, 1.0)))
