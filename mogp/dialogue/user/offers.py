"""The user's response to an inform: an offer, "no match" or "no more" alternatives."""

from mogp.core.compiled import jit_helper
from mogp.core.streams import bernoulli, random_index, uniform
from mogp.dialogue import acts
from mogp.dialogue.acts import (
    ACK,
    CONFIRM,
    DONTCARE,
    INFORM,
    NO_NAME,
    NO_VALUE,
    OTHER_NAME,
    REQALTS,
    REQUEST,
    THANKYOU,
    CodedAct,
)
from mogp.dialogue.database import Schema, is_constraint
from mogp.dialogue.user import agenda
from mogp.dialogue.user.goal import (
    agrees_with_names,
    forget_names,
    held_name,
    mark_used,
    next_open_request,
    reopen_requests,
    unused_value,
)
from mogp.dialogue.user.objections import raise_objection
from mogp.dialogue.user.state import User, pick_choice


@jit_helper
def hear_inform(user: User, schema: Schema, act: CodedAct) -> None:
    goal = user.goal
    offered = max(acts.value_of(act, schema.name), NO_VALUE)
    no_more = acts.find(act, OTHER_NAME) >= 0
    is_new = offered >= 0 and offered != held_name(goal)
    if is_new:
        reopen_requests(goal)
    if raise_objection(user, schema, act) or (is_new and _restate_omitted_constraint(user, act)):
        return
    if offered < 0 and not no_more:
        _change_goal(user, schema, act, offered, True)
        return
    if not user.has_considered_offer and _reconsider_first_offer(user, schema, act, offered):
        return
    if no_more:
        _accept_no_more(user, schema, act)
    else:
        goal.accepted = offered
    for at in range(act.count):
        item = act.items[at]
        if item.value != NO_NAME and acts.find(goal.requests, item.slot) >= 0:
            acts.assign(goal.requests, item.slot, item.value)
    _plan_reply(user, schema, no_more and user.guesses_names)


@jit_helper
def _restate_omitted_constraint(user: User, offer: CodedAct) -> bool:
    """Perhaps restate a constraint that the offer omits, and return whether the user did."""
    constraints = user.goal.constraints
    for at in range(constraints.count):
        slot, value = constraints.items[at].slot, constraints.items[at].value
        if user.insist > 0 and value >= 0 and acts.find(offer, slot) < 0:
            if not bernoulli(user.stream, user.insist):
                return False
            agenda.push_item(user.agenda, INFORM, slot, value)
            return True
    return False


@jit_helper
def _reconsider_first_offer(user: User, schema: Schema, act: CodedAct, offered: int) -> bool:
    """Perhaps ask for an alternative or change the goal, and return whether the user did."""
    user.has_considered_offer = True
    habits = user.habits[0]
    draw = uniform(user.stream)
    if draw < habits.alternative:
        user.goal.rejected = offered
        agenda.push(user.agenda, REQALTS)
    elif draw < habits.alternative + habits.change:
        _change_goal(user, schema, act, offered, bernoulli(user.stream, habits.announce))
    else:
        return False
    return True


@jit_helper
def _change_goal(user: User, schema: Schema, act: CodedAct, offered: int, announce: bool) -> None:
    goal = user.goal
    slot, value = goal.second_choice.slot, goal.second_choice.value
    goal.second_choice.value = NO_VALUE
    if value == NO_VALUE:
        slot, value = _draw_change(user, schema, act)
    forget_names(goal)
    acts.assign(goal.constraints, slot, value)
    reqalts = agenda.push(user.agenda, REQALTS)
    if announce:
        acts.add(reqalts, slot, value)
    elif value == DONTCARE:
        goal.rejected = offered
    else:
        acts.assign(goal.requests, slot, NO_VALUE)


@jit_helper
def _draw_change(user: User, schema: Schema, act: CodedAct) -> tuple[int, int]:
    """One of the slots that the act states, and a new value for it or dontcare."""
    goal = user.goal
    user.choices.count = 0
    for at in range(act.count):
        if is_constraint(schema, act.items[at].slot) and act.items[at].value >= 0:
            acts.add(user.choices, act.items[at].slot, NO_VALUE)
    if user.choices.count == 0:
        acts.extend(user.choices, goal.constraints)
    slot = pick_choice(user).slot
    value = DONTCARE
    if acts.find(goal.used, slot) >= 0 and not bernoulli(user.stream, user.habits[0].relax):
        value = unused_value(goal, schema, slot, user.stream)
        mark_used(goal, slot, value)
    return slot, value


@jit_helper
def _accept_no_more(user: User, schema: Schema, act: CodedAct) -> None:
    """After "no more", settle on a name, and relax the constraints that the act omits."""
    goal, names = user.goal, schema.listed[schema.name]
    if goal.rejected >= 0 and (goal.accepted == goal.rejected or names == 1):
        forget_names(goal)
    if not user.guesses_names:
        goal.accepted, goal.rejected = act.items[act.count - 1].value, NO_VALUE  # the last offer
    name = goal.accepted
    while name < 0 or not agrees_with_names(goal, name):
        name = random_index(user.stream, names)
    acts.assign(goal.requests, schema.name, name)
    for at in range(goal.constraints.count):
        constraint = goal.constraints.items[at]
        if acts.find(act, constraint.slot) < 0:
            constraint.value = DONTCARE
            agenda.drop_mentions(user.agenda, constraint.slot)


@jit_helper
def _plan_reply(user: User, schema: Schema, with_name: bool) -> None:
    habits = user.habits[0]
    if bernoulli(user.stream, habits.recast):
        for at in range(user.agenda.depth):
            pending = user.agenda.stack[at]
            if pending.kind == INFORM and min(pending.items[0].slot, pending.items[0].value) >= 0:
                pending.kind = CONFIRM
    draw = uniform(user.stream)
    if draw < habits.thank + habits.acknowledge:
        agenda.push(user.agenda, THANKYOU if draw < habits.thank else ACK)
    elif user.agenda.depth == 1 or not bernoulli(user.stream, habits.defer):
        _ask_open_requests(user, schema, with_name)


@jit_helper
def _ask_open_requests(user: User, schema: Schema, with_name: bool) -> None:
    at = next_open_request(user.goal, 0)
    if at < 0:
        return
    question = agenda.push(user.agenda, REQUEST)
    if with_name:
        acts.add(question, schema.name, held_name(user.goal))
    while at >= 0:
        acts.add(question, user.goal.requests.items[at].slot, NO_VALUE)
        more = bernoulli(user.stream, user.habits[0].ask_more)
        at = next_open_request(user.goal, at + 1) if more else -1
