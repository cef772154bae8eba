"""What the system knows: the tracker's beliefs, what follows from them, and what it has done."""

from typing import Any, TypeAlias

import numpy as np

from mogp.core.compiled import inner
from mogp.dialogue import acts
from mogp.dialogue.acts import ACT, HELLO, NO_VALUE
from mogp.dialogue.beliefs import mass_at, top_value
from mogp.dialogue.channel import NBest
from mogp.dialogue.database import Database, Schema, survey, telling_slots
from mogp.dialogue.domain import MAX_SLOTS
from mogp.dialogue.tracker import (
    ACKNOWLEDGED,
    BY_ALTERNATIVES,
    BY_CONSTRAINTS,
    FINISHED,
    THANKED,
    TRACKER,
    Tracker,
    clear_tracker,
    track,
)

MATCH_DEPTH = 5  # matches are counted for the surest 1, ..., 5 accepted slots, and then for all
_SURVEY = acts.record_type(found=np.int64, discriminable=np.bool_)

SYSTEM = acts.record_type(
    stream=(np.uint64, 1),
    turn=np.int64,
    mode=np.int64,  # the method that the user seems to be using
    polite=np.bool_,
    wants_alternative=np.bool_,  # stays set until one is offered
    last_offer=np.int64,  # a name, or NO_VALUE
    last_action=np.int64,
    repeats=np.int64,  # of the previous act, in the whole dialogue
    surveys=(_SURVEY, MATCH_DEPTH + 1),
    telling_slots=np.int64,  # a bit for each constraint that could split the matches
    taken=(np.uint8, 3 * MAX_SLOTS + 7),  # how often each action was
    act=ACT,  # the latest that it sent
    accepted=ACT,  # the constraints that it believes, surest first
    draft=ACT,  # scratch
    offered=ACT,  # the names since it last said name=none
    tracker=TRACKER,
)
System: TypeAlias = Any


@inner
def open_dialogue(system: System, schema: Schema) -> None:
    system.turn = system.repeats = 0
    system.last_action = -1
    for action in range(len(system.taken)):
        system.taken[action] = 0
    acts.start(system.act, HELLO)
    forget(system, schema)


@inner
def forget(system: System, schema: Schema) -> None:
    """Forget what the user wants, and what was offered."""
    clear_tracker(system.tracker, schema)
    system.wants_alternative = False
    system.last_offer = NO_VALUE
    system.offered.count = system.accepted.count = 0
    system.surveys[0].found = -1  # not yet made


@inner
def listen(system: System, database: Database, heard: NBest) -> None:
    tracker = system.tracker
    system.turn += 1
    track(tracker, database.schema, system.act, heard)
    system.mode = _mode(tracker)
    system.polite = max(tracker.discourse[ACKNOWLEDGED], tracker.discourse[THANKED]) > 0.5
    system.wants_alternative |= system.mode == BY_ALTERNATIVES and not system.polite
    _accept_values(system, database.schema)
    _survey_matches(system, database)


@inner
def _mode(tracker: Tracker) -> int:
    mode = BY_CONSTRAINTS
    for label in range(BY_CONSTRAINTS + 1, len(tracker.method)):
        if tracker.method[label] > tracker.method[mode]:
            mode = label
    return BY_CONSTRAINTS if mode == FINISHED and tracker.method[FINISHED] <= 0.5 else mode


@inner
def _accept_values(system: System, schema: Schema) -> None:
    """Draft the list of values that beat both none and a blind guess, surest first."""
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
            draft.items[at].slot, draft.items[at].value = slot, top_value(slots[slot])


@inner
def _survey_matches(system: System, database: Database) -> None:
    """Adopt the drafted values. Searches are the costly part, so redo only those that changed."""
    accepted, draft, surveys = system.accepted, system.draft, system.surveys
    unchanged = 0
    while unchanged < min(accepted.count, draft.count):
        old, new = accepted.items[unchanged], draft.items[unchanged]
        if old.slot != new.slot or old.value != new.value:
            break
        unchanged += 1
    if unchanged == accepted.count == draft.count and surveys[0].found >= 0:
        return
    acts.copy(draft, accepted)
    system.telling_slots = telling_slots(database, accepted)
    for at in range(min(unchanged, MATCH_DEPTH), MATCH_DEPTH + 1):
        if at > 0 and at >= accepted.count:
            surveys[at] = surveys[at - 1]
        else:
            count = min(at + 1, accepted.count) if at < MATCH_DEPTH else accepted.count
            surveys[at].found, surveys[at].discriminable = survey(database, accepted, count)


@inner
def is_wanted(system: System, slot: int) -> bool:
    return system.tracker.requested[slot] > 0.5


@inner
def wants_details(system: System, schema: Schema) -> bool:
    found = False
    for slot in range(schema.slots):
        found |= is_wanted(system, slot)
    return found


@inner
def tracked_name(system: System, schema: Schema) -> int:
    """The name that the user most likely said, if it beats none."""
    belief = system.tracker.slots[schema.name]
    return top_value(belief) if mass_at(belief, 0) > belief.none else NO_VALUE
