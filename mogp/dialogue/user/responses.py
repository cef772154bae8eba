"""How each system act changes the user's agenda."""

from mogp.core.compiled import jit_helper
from mogp.core.streams import bernoulli, uniform
from mogp.dialogue import acts
from mogp.dialogue.acts import (
    AFFIRM,
    CONFIRM,
    DONTCARE,
    HELLO,
    INFORM,
    NEGATE,
    NO_SLOT,
    NO_VALUE,
    REQMORE,
    REQUEST,
    SELECT,
    TYPE_SLOT,
    CodedAct,
)
from mogp.dialogue.database import Schema
from mogp.dialogue.user import agenda
from mogp.dialogue.user.goal import held_name, mark_used, next_open_request
from mogp.dialogue.user.objections import raise_objection
from mogp.dialogue.user.offers import hear_inform
from mogp.dialogue.user.state import User, pick_choice


@jit_helper
def hear(user: User, schema: Schema, act: CodedAct) -> None:
    """Update the agenda after a system act. A repeated act costs patience; at 0 the user quits."""
    user.patience -= acts.same(act, user.last_heard)
    acts.copy(act, user.last_heard)
    user.depth_before = user.agenda.depth
    if user.patience <= 0:
        agenda.clear(user.agenda)
    elif act.kind == HELLO:
        if bernoulli(user.stream, user.habits[0].greet):
            agenda.push(user.agenda, HELLO)
    elif act.kind == REQUEST:
        _hear_request(user, schema, act.items[0].slot)
    elif act.kind == SELECT:
        _state_constraint(user, act.items[0].slot)
    elif act.kind == CONFIRM:
        _hear_confirm(user, schema, act)
    elif act.kind == REQMORE:
        _hear_reqmore(user)
    elif act.kind == INFORM:
        hear_inform(user, schema, act)


@jit_helper
def _state_constraint(user: User, slot: int) -> None:
    """Inform the goal's value for a slot, which becomes dontcare if it had none."""
    if acts.find(user.goal.constraints, slot) < 0:
        acts.add(user.goal.constraints, slot, DONTCARE)
    agenda.push_item(user.agenda, INFORM, slot, acts.value_of(user.goal.constraints, slot))


@jit_helper
def _hear_request(user: User, schema: Schema, slot: int) -> None:
    goal = user.goal
    unanswered = next_open_request(goal, 0)
    if held_name(goal) >= 0 and unanswered >= 0:
        agenda.push_item(user.agenda, REQUEST, schema.name, held_name(goal))
        acts.add(agenda.top(user.agenda), goal.requests.items[unanswered].slot, NO_VALUE)
    elif agenda.move_inform_to_top(user.agenda, slot):
        pass
    elif acts.find(goal.constraints, slot) >= 0:
        _state_constraint(user, slot)
    else:
        _answer_outside_goal(user, schema, slot)


@jit_helper
def _answer_outside_goal(user: User, schema: Schema, slot: int) -> None:
    """Answer a request for a slot that the goal lacks: off topic, vaguely, or with dontcare."""
    goal = user.goal
    habits = user.habits[0]
    draw = uniform(user.stream)
    if draw < habits.off_topic:
        acts.copy(goal.constraints, user.choices)
        for name in (goal.accepted, goal.rejected):
            if name >= 0:
                acts.add(user.choices, schema.name, name)
        constraint = pick_choice(user)
        agenda.push_item(user.agenda, INFORM, constraint.slot, constraint.value)
        return
    mark_used(goal, slot, DONTCARE)
    if draw < habits.off_topic + habits.vague:
        agenda.push_item(user.agenda, INFORM, NO_SLOT, DONTCARE)
    else:
        _state_constraint(user, slot)


@jit_helper
def _hear_confirm(user: User, schema: Schema, act: CodedAct) -> None:
    if raise_objection(user, schema, act):
        return
    slot = act.items[0].slot
    pending = agenda.top(user.agenda)
    if acts.find(user.goal.constraints, slot) < 0 and act.items[0].value >= 0:
        agenda.push_item(user.agenda, NEGATE, slot, DONTCARE)
    elif pending.kind == INFORM and bernoulli(user.stream, user.habits[0].yes_and):
        pending.kind = AFFIRM
    else:
        agenda.push(user.agenda, AFFIRM)


@jit_helper
def _hear_reqmore(user: User) -> None:
    goal = user.goal
    habits = user.habits[0]
    pending = agenda.top(user.agenda)
    if user.agenda.depth > 1 and acts.find(pending, TYPE_SLOT) < 0:
        if pending.kind == INFORM and bernoulli(user.stream, habits.yes_more):
            pending.kind = AFFIRM
    elif next_open_request(goal, 0) < 0:
        if bernoulli(user.stream, habits.no_thanks):
            agenda.push(user.agenda, NEGATE)
        elif not (agenda.contains(user.agenda, INFORM) or agenda.contains(user.agenda, CONFIRM)):
            agenda.clear(user.agenda)
    elif held_name(goal) >= 0:
        for at in range(goal.requests.count):
            if goal.requests.items[at].value == NO_VALUE:
                agenda.push_item(user.agenda, REQUEST, goal.requests.items[at].slot, NO_VALUE)
    elif bernoulli(user.stream, habits.bare_yes):
        agenda.push(user.agenda, AFFIRM)
    else:
        _restate_goal(user)


@jit_helper
def _restate_goal(user: User) -> None:
    agenda.push_item(user.agenda, INFORM, TYPE_SLOT, 0)
    for at in range(user.goal.constraints.count):
        constraint = user.goal.constraints.items[at]
        if constraint.value >= 0:
            acts.add(agenda.top(user.agenda), constraint.slot, constraint.value)
