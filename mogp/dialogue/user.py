"""The agenda-based user (Schatzmann and Young 2009): who it is, and how it speaks."""

from typing import Any, TypeAlias

import numpy as np

from mogp.core.arrays import Floats, Keys
from mogp.core.compiled import inner
from mogp.core.streams import below, chance, uniform
from mogp.dialogue import acts, agenda
from mogp.dialogue.acts import (
    ACT,
    AFFIRM,
    CONFIRM,
    DONTCARE,
    HELLO,
    INFORM,
    NEGATE,
    NO_SLOT,
    NULL,
    REQMORE,
    REQUEST,
    SELECT,
    TYPE_SLOT,
    Act,
)
from mogp.dialogue.database import Database, Schema
from mogp.dialogue.goal import GOAL, draw_goal, held_name
from mogp.dialogue.settings import STANDARD_USER

HABITS = tuple(STANDARD_USER)
_HABIT_FIELDS = acts.record_type(**dict.fromkeys(HABITS, np.float64))

USER = acts.record_type(
    stream=(np.uint64, 1),
    habits=(_HABIT_FIELDS, 1),  # an array of one, so that it can be viewed as plain numbers
    patience=np.int64,
    initial_patience=np.int64,
    has_weighed_offer=np.bool_,
    last_heard=ACT,
    choices=ACT,  # scratch: the items that a random pick is made among
    goal=GOAL,
    agenda=agenda.AGENDA,
)
User: TypeAlias = Any


@inner
def draw_user(user: User, database: Database, ranges: Floats, stream: Keys) -> None:
    """Draw a goal, habits and patience, and plan to state the type and then each constraint."""
    draw_goal(user.goal, database, stream)
    habits = user.habits.view(np.float64)
    for at in range(len(habits)):
        habits[at] = ranges[at, 0] + uniform(stream) * (ranges[at, 1] - ranges[at, 0])
    user.patience = user.initial_patience = 4 + below(stream, 2)
    user.has_weighed_offer = False
    acts.start(user.last_heard, NULL)
    agenda.clear(user.agenda)
    for at in range(user.goal.constraints.count - 1, -1, -1):
        wish = user.goal.constraints.items[at]
        agenda.push_item(user.agenda, INFORM, wish.slot, wish.value)
    agenda.push_item(user.agenda, INFORM, TYPE_SLOT, 0)


@inner
def speak(user: User, schema: Schema, said: Act) -> None:
    """Say the top of the agenda, often with more of it."""
    habits, heard = user.habits[0], user.last_heard.kind
    acts.copy(agenda.top(user.agenda), said)
    user.agenda.depth -= 1
    if said.kind in (INFORM, CONFIRM, AFFIRM, NEGATE):
        for at in range(said.count):
            agenda.drop_mentions(user.agenda, said.items[at].slot)
    if heard == REQMORE:
        return
    answers = said.kind == INFORM and heard in (REQUEST, SELECT)
    if answers and said.items[0].value == DONTCARE and chance(user.stream, habits.omit_slot):
        said.items[0].slot = NO_SLOT
    asks_one_thing = said.kind == REQUEST and said.count == 1
    if asks_one_thing and held_name(user.goal) >= 0 and chance(user.stream, habits.add_name):
        acts.add(said, schema.name, held_name(user.goal))
    if said.kind in (INFORM, NEGATE, HELLO, AFFIRM):
        while agenda.top(user.agenda).kind == INFORM and chance(user.stream, habits.volunteer):
            acts.extend(said, agenda.top(user.agenda))
            user.agenda.depth -= 1


@inner
def pick_choice(user: User) -> Any:
    """A random item of `user.choices`."""
    return user.choices.items[below(user.stream, user.choices.count)]
