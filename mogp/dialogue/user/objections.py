"""How the user checks a system act against its goal, and objects."""

from mogp.core.compiled import jit_helper
from mogp.core.streams import bernoulli, uniform
from mogp.dialogue import acts
from mogp.dialogue.acts import CONFIRM, DENY, INFORM, NEGATE, NO_NAME, NO_VALUE, REQALTS, CodedAct
from mogp.dialogue.database import Schema, is_constraint
from mogp.dialogue.user import agenda
from mogp.dialogue.user.goal import Goal, agrees_with_names, reopen_requests
from mogp.dialogue.user.state import User, pick_choice

_SKIPPED, _FITS, _CONFLICTS = range(3)


@jit_helper
def raise_objection(user: User, schema: Schema, act: CodedAct) -> bool:
    """Correct the first item that conflicts with the goal, or ask about an unstated constraint.

    Return whether the user did either.
    """
    goal = user.goal
    _list_unstated(goal, schema, act, user.choices)
    may_probe = act.kind == INFORM and user.choices.count > 0
    probed = False
    for at in range(act.count):
        slot, value = act.items[at].slot, act.items[at].value
        if value == NO_NAME and goal.accepted >= 0:
            goal.rejected = NO_VALUE
        verdict = _compare_with_goal(goal, schema, act, slot, value)
        if verdict == _CONFLICTS:
            _correct(user, schema, slot, value)
            return True
        if verdict == _FITS and may_probe and bernoulli(user.stream, user.habits[0].probe):
            _confirm_unstated(user)
            may_probe, probed = False, True
    if probed:
        # As in the benchmark, these stay requests: if requests reopen, the user asks for them too.
        for at in range(act.count):
            acts.assign(goal.requests, act.items[at].slot, act.items[at].value)
    return probed


@jit_helper
def _list_unstated(goal: Goal, schema: Schema, act: CodedAct, unstated: CodedAct) -> None:
    unstated.count = 0
    if acts.value_of(act, schema.name) == NO_NAME:
        return
    for at in range(goal.constraints.count):
        constraint = goal.constraints.items[at]
        if constraint.value >= 0 and not acts.has(act, constraint.slot, constraint.value):
            acts.add(unstated, constraint.slot, constraint.value)
    if goal.accepted >= 0 and not acts.has(act, schema.name, goal.accepted):
        acts.add(unstated, schema.name, goal.accepted)


@jit_helper
def _compare_with_goal(goal: Goal, schema: Schema, act: CodedAct, slot: int, value: int) -> int:
    if is_constraint(schema, slot):
        wanted = acts.value_of(goal.constraints, slot)
        return _CONFLICTS if wanted >= 0 and wanted != value else _FITS
    if slot != schema.name or value == NO_NAME:
        return _SKIPPED
    if goal.rejected >= 0 or (goal.accepted >= 0 and _gives_details(schema, act)):
        return _FITS if agrees_with_names(goal, value) else _CONFLICTS
    return _SKIPPED


@jit_helper
def _gives_details(schema: Schema, act: CodedAct) -> bool:
    found = False
    for at in range(act.count):
        found |= act.items[at].slot >= schema.informable
    return found


@jit_helper
def _confirm_unstated(user: User) -> None:
    constraint = pick_choice(user)
    agenda.push_item(user.agenda, CONFIRM, constraint.slot, constraint.value)


@jit_helper
def _correct(user: User, schema: Schema, slot: int, wrong: int) -> None:
    """Reply to a wrong value with the right one. An impatient user may quit instead."""
    goal, habits = user.goal, user.habits[0]
    if bernoulli(user.stream, (1 - user.patience / user.initial_patience) ** 2):
        agenda.clear(user.agenda)
        return
    reopen_requests(goal)
    if user.choices.count > 0 and bernoulli(user.stream, habits.swap):
        _confirm_unstated(user)
    elif slot == schema.name and goal.rejected >= 0:
        agenda.push(user.agenda, REQALTS)
    else:
        right = goal.accepted if slot == schema.name else acts.value_of(goal.constraints, slot)
        draw = uniform(user.stream)
        if draw < habits.negate:
            agenda.push(user.agenda, NEGATE)
        elif draw < habits.negate + habits.deny:
            agenda.push_item(user.agenda, DENY, slot, wrong)
        else:
            agenda.push(user.agenda, INFORM)
        acts.add(agenda.top(user.agenda), slot, right)
