"""The focus tracker (Henderson, Thomson and Williams 2014): beliefs from N-best lists."""

from typing import Annotated

from mogp.core.arrays import Floats
from mogp.core.compiled import jit_helper
from mogp.dialogue import acts
from mogp.dialogue.acts import (
    AFFIRM,
    BYE,
    CONFIRM,
    DENY,
    DONTCARE,
    HELLO,
    INFORM,
    NEGATE,
    NO_SLOT,
    NO_VALUE,
    REQALTS,
    REQUEST,
    SELECT,
    CodedAct,
)
from mogp.dialogue.channel.errors import NBest
from mogp.dialogue.database import Schema, is_informable, is_offer
from mogp.dialogue.domain import MAX_SLOTS
from mogp.dialogue.structs import Array, Struct
from mogp.dialogue.system import beliefs

METHODS = ("none", "byconstraints", "byname", "finished", "byalternatives")
NO_METHOD, BY_CONSTRAINTS, BY_NAME, FINISHED, BY_ALTERNATIVES = range(len(METHODS))
DISCOURSE = ("none", "ack", "thankyou", "hello", "repeat", "bye")
_DISCOURSE_OF_KIND = tuple(DISCOURSE.index(kind) if kind in DISCOURSE else 0 for kind in acts.KINDS)
ACKNOWLEDGED, THANKED = 1, 2


class Tracker(Struct):
    method: Annotated[Floats, len(METHODS)]
    turn_method: Annotated[Floats, len(METHODS)]  # this turn's weights alone
    discourse: Annotated[Floats, len(DISCOURSE)]
    requested: Annotated[Floats, MAX_SLOTS]
    stated: CodedAct  # scratch: what one hypothesis supports
    slots: Annotated[Array[beliefs.Belief], MAX_SLOTS]


@jit_helper
def clear_tracker(tracker: Tracker, schema: Schema) -> None:
    for label in range(len(tracker.method)):
        tracker.method[label] = label == NO_METHOD
    for slot in range(schema.slots):
        tracker.requested[slot] = 0
    for slot in range(schema.informable):
        belief = tracker.slots[slot]
        belief.none, belief.support, belief.count = 1.0, 0.0, 0


@jit_helper
def track(tracker: Tracker, schema: Schema, prompt: CodedAct, heard: NBest) -> None:
    """Update every belief with the user's reply to the system's `prompt`."""
    if is_offer(schema, prompt):
        for at in range(prompt.count):
            if prompt.items[at].slot != schema.name:
                tracker.requested[prompt.items[at].slot] = 0
    for label in range(len(tracker.turn_method)):
        tracker.turn_method[label] = 0
    for label in range(len(tracker.discourse)):
        tracker.discourse[label] = 0
    for slot in range(schema.informable):
        tracker.slots[slot].support = 0
    for rank in range(heard.count):
        act, score = heard.acts[rank], heard.scores[rank]
        states = _read(schema, prompt, act, tracker.stated)
        asks = _note_requests(tracker, schema, act, score)
        names = acts.find(tracker.stated, schema.name) >= 0
        tracker.turn_method[_method_label(act.kind, names, states, asks)] += score
        tracker.discourse[_DISCOURSE_OF_KIND[act.kind]] += score
        for at in range(tracker.stated.count):
            tracker.slots[tracker.stated.items[at].slot].support += score
    _update_slots(tracker, schema, prompt, heard)
    _update_method(tracker)


@jit_helper
def _update_slots(tracker: Tracker, schema: Schema, prompt: CodedAct, heard: NBest) -> None:
    """The focus rule: new belief = support + (1 - the slot's total support) x old belief."""
    for slot in range(schema.informable):
        belief = tracker.slots[slot]
        if belief.support > 0:
            beliefs.decay(belief, max(1 - belief.support, 0.0))
    for rank in range(heard.count):
        if heard.scores[rank] > 0:
            _read(schema, prompt, heard.acts[rank], tracker.stated)
            for at in range(tracker.stated.count):
                item = tracker.stated.items[at]
                beliefs.add_mass(tracker.slots[item.slot], item.value, heard.scores[rank])


@jit_helper
def _update_method(tracker: Tracker) -> None:
    """Update the belief in how the user is searching: by constraints, by name, and so on."""
    method, turn = tracker.method, tracker.turn_method
    total = method[NO_METHOD]  # the benchmark does not discount this one
    for label in range(1, len(method)):
        method[label] = method[label] * turn[NO_METHOD] + turn[label]
        total += method[label]
    for label in range(len(method)):
        method[label] /= total


@jit_helper
def _method_label(kind: int, names: bool, states: bool, asks: bool) -> int:
    if kind == REQALTS:
        return BY_ALTERNATIVES
    if kind == BYE:
        return FINISHED
    if states and not names:
        return BY_CONSTRAINTS
    return BY_NAME if names or asks else NO_METHOD


@jit_helper
def _note_requests(tracker: Tracker, schema: Schema, act: CodedAct, score: float) -> bool:
    asks = False
    for at in range(act.count):
        slot = act.items[at].slot
        bare = act.items[at].value == NO_VALUE
        requests = act.kind == REQUEST and bare and slot >= 0
        if requests or (act.kind == CONFIRM and not bare and is_informable(schema, slot)):
            tracker.requested[slot] = min(tracker.requested[slot] + score, 1.0)
            asks = True
    return asks


@jit_helper
def _read(schema: Schema, prompt: CodedAct, act: CodedAct, stated: CodedAct) -> bool:
    """List in `stated` the values that a hypothesis supports. Return whether any is explicit."""
    stated.count = 0
    states = False
    if act.kind == DENY:
        _read_denial(schema, act, stated)
    elif act.count == 0:
        _read_yes_or_no(schema, prompt, act.kind, stated)
    elif act.kind in (INFORM, HELLO, AFFIRM, NEGATE, REQALTS, REQUEST):
        for at in range(act.count):
            slot, value = act.items[at].slot, act.items[at].value
            if slot == NO_SLOT:
                states |= prompt.kind == SELECT  # which, in the benchmark, changes no slot
                slot = prompt.items[0].slot if prompt.kind == REQUEST else slot
            if is_informable(schema, slot) and value >= DONTCARE:
                acts.assign(stated, slot, value)
    states |= stated.count > 0
    agrees = act.kind == AFFIRM and prompt.kind == CONFIRM
    if agrees and acts.find(stated, prompt.items[0].slot) < 0:
        acts.extend(stated, prompt)
        states |= act.count == 0
    return states


@jit_helper
def _read_denial(schema: Schema, act: CodedAct, stated: CodedAct) -> None:
    """deny(s=a, s=b) states s=b. No denial ever lowers a belief."""
    wrong, right = act.items[0], act.items[1]
    corrects = act.count == 2 and wrong.slot == right.slot and wrong.value != right.value
    concrete = wrong.value != DONTCARE and right.value >= 0
    if corrects and concrete and is_informable(schema, right.slot):
        acts.add(stated, right.slot, right.value)


@jit_helper
def _read_yes_or_no(schema: Schema, prompt: CodedAct, kind: int, stated: CodedAct) -> None:
    if prompt.kind == REQUEST and kind in (AFFIRM, NEGATE):
        value = schema.no_yes[prompt.items[0].slot, int(kind == AFFIRM)]
        if value >= 0:
            acts.add(stated, prompt.items[0].slot, value)
