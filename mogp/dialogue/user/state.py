"""The simulated user's state, and the act that it says next."""

from typing import Annotated

import numpy as np

from mogp.core.arrays import Keys
from mogp.core.compiled import jit_helper
from mogp.core.streams import bernoulli, random_index, uniform
from mogp.dialogue import acts
from mogp.dialogue.acts import (
    AFFIRM,
    BYE,
    CONFIRM,
    DONTCARE,
    HELLO,
    INFORM,
    NEGATE,
    NO_SLOT,
    NO_VALUE,
    NULL,
    REQMORE,
    REQUEST,
    SELECT,
    THANKS,
    TYPE_SLOT,
    CodedAct,
    Item,
)
from mogp.dialogue.database import Database, Schema
from mogp.dialogue.structs import Array, Struct
from mogp.dialogue.user import agenda
from mogp.dialogue.user.agenda import Agenda
from mogp.dialogue.user.goal import Goal, draw_goal, held_name
from mogp.dialogue.user.population import Habits, Population, draw_count, draw_flag, draw_within


class User(Struct):
    stream: Annotated[Keys, 1]
    habits: Annotated[Array[Habits], 1]  # an array, so that it can be viewed as plain numbers
    silent: float  # the probability of saying nothing in a turn
    insist: float  # the probability of restating a constraint that a new offer omits
    thanks_on_leaving: bool
    guesses_names: bool  # after "no more", it picks any name and not the last offer
    depth_before: int  # the agenda's depth before the last system act
    patience: int
    initial_patience: int
    has_considered_offer: bool
    last_heard: CodedAct
    choices: CodedAct  # scratch: the items that a random pick is made among
    goal: Goal
    agenda: Agenda


@jit_helper
def draw_user(user: User, database: Database, population: Population, stream: Keys) -> None:
    """Draw a goal, habits and patience, and plan to state the type and then each constraint."""
    draw_goal(user.goal, database, population, stream)
    habits = np.asarray(user.habits).view(np.float64)
    ranges = population.habits
    for at in range(len(habits)):
        habits[at] = ranges[at, 0] + uniform(stream) * (ranges[at, 1] - ranges[at, 0])
    user.patience = user.initial_patience = draw_count(population.patience, stream)
    user.silent = draw_within(population.silent, stream)
    user.thanks_on_leaving = draw_flag(population.thank_on_leaving, stream)
    user.insist = draw_within(population.insist, stream)
    user.guesses_names = draw_flag(population.guess_name, stream)
    user.has_considered_offer = False
    acts.start(user.last_heard, NULL)
    agenda.clear(user.agenda)
    for at in range(user.goal.constraints.count - 1, -1, -1):
        constraint = user.goal.constraints.items[at]
        agenda.push_item(user.agenda, INFORM, constraint.slot, constraint.value)
    if draw_flag(population.state_type, stream):
        agenda.push_item(user.agenda, INFORM, TYPE_SLOT, 0)


@jit_helper
def speak(user: User, schema: Schema, said: CodedAct) -> None:
    """Pop the agenda's top act into `said`, perhaps with further informs that it volunteers."""
    habits, heard = user.habits[0], user.last_heard.kind
    if user.silent > 0 and user.agenda.depth > 1 and bernoulli(user.stream, user.silent):
        user.agenda.depth = min(user.agenda.depth, user.depth_before)  # the reply is not kept
        acts.start(said, NULL)
        return
    acts.copy(agenda.top(user.agenda), said)
    user.agenda.depth -= 1
    if said.kind == BYE and user.thanks_on_leaving:
        acts.add(said, THANKS, NO_VALUE)
    if said.kind in (INFORM, CONFIRM, AFFIRM, NEGATE):
        for at in range(said.count):
            agenda.drop_mentions(user.agenda, said.items[at].slot)
    if heard == REQMORE:
        return
    answers = said.kind == INFORM and heard in (REQUEST, SELECT)
    if answers and said.items[0].value == DONTCARE and bernoulli(user.stream, habits.omit_slot):
        said.items[0].slot = NO_SLOT
    asks_one_thing = said.kind == REQUEST and said.count == 1
    if asks_one_thing and held_name(user.goal) >= 0 and bernoulli(user.stream, habits.add_name):
        acts.add(said, schema.name, held_name(user.goal))
    if said.kind in (INFORM, NEGATE, HELLO, AFFIRM):
        while agenda.top(user.agenda).kind == INFORM and bernoulli(user.stream, habits.volunteer):
            acts.extend(said, agenda.top(user.agenda))
            user.agenda.depth -= 1


@jit_helper
def pick_choice(user: User) -> Item:
    """A random item of `user.choices`."""
    return user.choices.items[random_index(user.stream, user.choices.count)]
