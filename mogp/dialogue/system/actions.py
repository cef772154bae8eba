"""Summary actions: which are allowed, and the act that each one sends."""

from mogp.core.arrays import Masks
from mogp.core.compiled import jit_helper
from mogp.dialogue import acts
from mogp.dialogue.acts import NO_NAME, NO_VALUE, CodedAct
from mogp.dialogue.database import Database, Schema
from mogp.dialogue.system.beliefs import mass_at, second_value, top_value
from mogp.dialogue.system.informs import inform_alternative, inform_by_constraints, inform_by_name
from mogp.dialogue.system.state import System, reset_beliefs, tracked_name
from mogp.dialogue.system.tracker import BY_CONSTRAINTS, BY_NAME, FINISHED

# A move is a kind of summary action. Actions are numbered with the three slot moves of each
# constraint first, and then the general moves.
SLOT_MOVES = ("request", "confirm", "select")
GENERAL_MOVES = (
    *("inform", "inform_byname", "inform_alternatives"),
    *("bye", "reqmore", "repeat", "restart"),
)
REQUEST, CONFIRM, SELECT, INFORM, BYNAME, ALTERNATIVES, BYE, REQMORE, REPEAT, RESTART = range(10)
SLOTS_TO_INFORM = 4  # accepted slots after which an offer is allowed, however many entities match


def action_names(constraints: tuple[str, ...]) -> tuple[str, ...]:
    return (*(f"{move}_{slot}" for slot in constraints for move in SLOT_MOVES), *GENERAL_MOVES)


@jit_helper
def slot_action(move: int, slot: int) -> int:
    return 3 * slot + move


@jit_helper
def general_action(schema: Schema, move: int) -> int:
    return 3 * schema.constraints + move - INFORM


@jit_helper
def move_of(schema: Schema, action: int) -> int:
    general = action - 3 * schema.constraints
    return INFORM + general if general >= 0 else action % 3


@jit_helper
def write_mask(system: System, schema: Schema, masks: bool, hang_up: bool, mask: Masks) -> None:
    """Write 1 for each allowed action. `masks` off allows all but bye, repeat and restart."""
    free = not masks
    for slot in range(schema.constraints):
        belief = system.tracker.slots[slot]
        mask[slot_action(REQUEST, slot)] = 1
        mask[slot_action(CONFIRM, slot)] = free or mass_at(belief, 0) > 0
        mask[slot_action(SELECT, slot)] = free or mass_at(belief, 1) > 0
    has_offered = system.last_offer >= 0
    knows_name = has_offered or tracked_name(system, schema) != NO_VALUE
    narrowed = system.accepted.count >= SLOTS_TO_INFORM or not system.match_counts[-1].discriminable
    mask[general_action(schema, INFORM)] = free or (system.mode == BY_CONSTRAINTS and narrowed)
    mask[general_action(schema, BYNAME)] = free or (system.mode == BY_NAME and knows_name)
    mask[general_action(schema, ALTERNATIVES)] = free or (has_offered and system.wants_alternative)
    mask[general_action(schema, BYE)] = hang_up or system.mode == FINISHED
    mask[general_action(schema, REQMORE)] = free or has_offered
    mask[general_action(schema, REPEAT)] = mask[general_action(schema, RESTART)] = 0


@jit_helper
def name_in_focus(system: System, schema: Schema) -> int:
    """The entity that inform_byname speaks of: the one the user named, or else the last offer."""
    name = tracked_name(system, schema)
    return system.last_offer if name == NO_VALUE else name


@jit_helper
def perform(system: System, database: Database, action: int, preferred: int, about: int) -> None:
    """Turn a summary action into a full dialogue act, and send it.

    `inform` offers the name `preferred` if it matches; `inform_byname` describes the name `about`.
    """
    schema, act = database.schema, system.draft
    move = move_of(schema, action)
    if move <= SELECT:
        _ask(system, schema, move, action // 3, act)
    elif move == INFORM:
        inform_by_constraints(system, database, preferred, act)
    elif move == BYNAME:
        inform_by_name(system, database, about, act)
    elif move == ALTERNATIVES:
        inform_alternative(system, database, act)
    elif move == REPEAT:
        acts.copy(system.act, act)
    elif move == RESTART:
        acts.start(act, acts.HELLO)
        reset_beliefs(system, schema)
    else:
        acts.start(act, acts.BYE if move == BYE else acts.REQMORE)
    send(system, schema, action, act)


@jit_helper
def _ask(system: System, schema: Schema, move: int, slot: int, act: CodedAct) -> None:
    belief = system.tracker.slots[slot]
    if move == REQUEST:
        acts.add(acts.start(act, acts.REQUEST), slot, NO_VALUE)
    elif move == CONFIRM:
        acts.add(acts.start(act, acts.CONFIRM), slot, top_value(belief))
    else:
        acts.add(acts.start(act, acts.SELECT), slot, top_value(belief))
        acts.add(act, slot, second_value(belief, schema.listed[slot]))


@jit_helper
def send(system: System, schema: Schema, action: int, act: CodedAct) -> None:
    """Make `act` the system's latest, and remember what it offered."""
    system.repeats += acts.same(act, system.act)
    system.last_action = action
    if action == general_action(schema, ALTERNATIVES):
        system.wants_alternative = False
    system.taken[action] += 1
    acts.copy(act, system.act)
    name = acts.value_of(act, schema.name)
    if name == NO_NAME:
        system.offered.count = 0
    elif name >= 0:
        system.last_offer = name
        if not acts.has(system.offered, schema.name, name):
            acts.add(system.offered, schema.name, name)
