"""The system's dialogue state: the tracker's beliefs, the matching entities and its own acts."""

from typing import Annotated

from mogp.core.arrays import Ints, Keys
from mogp.core.compiled import jit_helper
from mogp.dialogue import acts
from mogp.dialogue.acts import HELLO, NO_VALUE, CodedAct
from mogp.dialogue.channel.errors import NBest
from mogp.dialogue.database import (
    Database,
    Schema,
    count_matches,
    discriminating_slots,
    named_match,
    named_row,
)
from mogp.dialogue.domain import MAX_SLOTS
from mogp.dialogue.structs import Array, Struct
from mogp.dialogue.system.beliefs import mass_at, top_value
from mogp.dialogue.system.tracker import (
    ACKNOWLEDGED,
    BY_ALTERNATIVES,
    BY_CONSTRAINTS,
    FINISHED,
    THANKED,
    Tracker,
    clear_tracker,
    track,
)

MATCH_DEPTH = 5  # matches are counted for the surest 1, ..., 5 accepted slots, and then for all


class MatchCount(Struct):
    """How many entities match some constraints, and whether another constraint splits them."""

    found: int
    discriminable: bool


class System(Struct):
    stream: Annotated[Keys, 1]
    turn: int
    mode: int  # the method that the user seems to be using
    polite: bool  # the user seems to have said ack() or thankyou()
    wants_alternative: bool  # stays set until one is offered
    last_offer: int  # a name, or NO_VALUE
    entity: int  # the row that it last spoke of, or -1
    last_action: int
    repeats: int  # how many of its acts equalled the one before
    match_counts: Annotated[Array[MatchCount], MATCH_DEPTH + 1]
    discriminating_slots: int  # a bit for each constraint that could split the matches
    taken: Annotated[Ints, 3 * MAX_SLOTS + 7]  # how often each action was taken
    act: CodedAct  # the latest that it sent
    accepted: CodedAct  # the constraints that it believes, surest first
    draft: CodedAct  # scratch
    offered: CodedAct  # the names since it last said name=none
    tracker: Tracker


@jit_helper
def open_dialogue(system: System, schema: Schema) -> None:
    system.turn = system.repeats = 0
    system.last_action = -1
    for action in range(len(system.taken)):
        system.taken[action] = 0
    acts.start(system.act, HELLO)
    reset_beliefs(system, schema)


@jit_helper
def reset_beliefs(system: System, schema: Schema) -> None:
    """Forget what the user wants, and what was offered."""
    clear_tracker(system.tracker, schema)
    system.wants_alternative = False
    system.last_offer, system.entity = NO_VALUE, -1
    system.offered.count = system.accepted.count = 0
    system.match_counts[0].found = -1  # not yet counted


@jit_helper
def listen(system: System, database: Database, heard: NBest) -> None:
    """Update the state with the N-best list of the user's turn."""
    tracker = system.tracker
    system.turn += 1
    track(tracker, database.schema, system.act, heard)
    system.mode = _mode(tracker)
    system.polite = max(tracker.discourse[ACKNOWLEDGED], tracker.discourse[THANKED]) > 0.5
    system.wants_alternative |= system.mode == BY_ALTERNATIVES and not system.polite
    _accept_values(system, database.schema)
    _update_matches(system, database)


@jit_helper
def _mode(tracker: Tracker) -> int:
    """The likeliest method by which the user is searching. Finished needs over 0.5."""
    mode = BY_CONSTRAINTS
    for label in range(BY_CONSTRAINTS + 1, len(tracker.method)):
        if tracker.method[label] > tracker.method[mode]:
            mode = label
    return BY_CONSTRAINTS if mode == FINISHED and tracker.method[FINISHED] <= 0.5 else mode


@jit_helper
def _accept_values(system: System, schema: Schema) -> None:
    """List in `draft` the top values likelier than both none and a uniform guess, surest first."""
    slots, draft = system.tracker.slots, system.draft
    draft.count = 0
    for slot in range(schema.constraints):
        mass = mass_at(slots[slot], 0)
        convincing = mass > max(slots[slot].none, 1 / (schema.listed[slot] - 0.1))
        if convincing and draft.count < acts.MAX_ITEMS:
            at = draft.count
            draft.count += 1
            while at > 0 and mass > mass_at(slots[draft.items[at - 1].slot], 0):
                draft.items[at] = draft.items[at - 1]
                at -= 1
            draft.items[at].slot = slot
            draft.items[at].value = top_value(slots[slot])


@jit_helper
def _update_matches(system: System, database: Database) -> None:
    """Accept the values in `draft`, and count matches again only where those have changed."""
    accepted, draft, match_counts = system.accepted, system.draft, system.match_counts
    unchanged = 0
    while unchanged < min(accepted.count, draft.count):
        old, new = accepted.items[unchanged], draft.items[unchanged]
        if old.slot != new.slot or old.value != new.value:
            break
        unchanged += 1
    if unchanged == accepted.count == draft.count and match_counts[0].found >= 0:
        return
    acts.copy(draft, accepted)
    system.discriminating_slots = discriminating_slots(database, accepted)
    for at in range(min(unchanged, MATCH_DEPTH), MATCH_DEPTH + 1):
        if at > 0 and at >= accepted.count:
            match_counts[at] = match_counts[at - 1]
        else:
            count = min(at + 1, accepted.count) if at < MATCH_DEPTH else accepted.count
            match_counts[at].found, match_counts[at].discriminable = count_matches(
                database, accepted, count
            )


@jit_helper
def entity_named(system: System, database: Database, name: int) -> int:
    """The row with this name, or -1. If several have it, prefer the last offer, then a match."""
    if system.entity >= 0 and database.cells[system.entity, database.schema.name] == name:
        return system.entity
    row = named_match(database, name, system.accepted)
    return row if row >= 0 else named_row(database, name)


@jit_helper
def is_requested(system: System, slot: int) -> bool:
    return system.tracker.requested[slot] > 0.5


@jit_helper
def has_requests(system: System, schema: Schema) -> bool:
    found = False
    for slot in range(schema.slots):
        found |= is_requested(system, slot)
    return found


@jit_helper
def tracked_name(system: System, schema: Schema) -> int:
    """The name that the user most likely said, if it beats none."""
    belief = system.tracker.slots[schema.name]
    return top_value(belief) if mass_at(belief, 0) > belief.none else NO_VALUE
