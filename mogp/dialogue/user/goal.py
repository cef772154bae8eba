"""What a simulated user wants, and whether a dialogue gave it."""

from mogp.core.arrays import Keys
from mogp.core.compiled import jit_helper
from mogp.core.streams import random_index
from mogp.dialogue import acts
from mogp.dialogue.acts import DONTCARE, INFORM, NO_VALUE, REQUEST, CodedAct, Item
from mogp.dialogue.database import Database, Schema, candidates, matches, named_match
from mogp.dialogue.structs import Struct
from mogp.dialogue.user.population import Population, draw_count, draw_flag


class Goal(Struct):
    accepted: int  # a name, or NO_VALUE
    rejected: int
    lenient: bool  # would report success even with an entity that does not fit; earns no reward
    constraints: CodedAct
    requests: CodedAct  # each slot with its answer, NO_VALUE while open; the name comes first
    second_choice: Item  # the value to fall back on when nothing matches, or NO_VALUE
    used: CodedAct  # every value that a constraint has had


MAX_GOAL_DRAWS = 1000  # the benchmark's domains need about 20
_MAX_UNSATISFIABLE_DRAWS = 20


@jit_helper
def draw_goal(goal: Goal, database: Database, population: Population, stream: Keys) -> None:
    """Draw constraints that a few entities meet, and things to ask besides the name.

    Where no draw has the right number of matches, the constraints are a random entity's values.
    """
    schema, (least, most) = database.schema, population.matches
    count = min(draw_count(population.constraints, stream), schema.constraints)
    for _ in range(MAX_GOAL_DRAWS):
        _draw_constraints(goal.constraints, count, schema, stream)
        if least <= _count_up_to(most + 1, database, goal.constraints) <= most:
            break
    else:
        row = random_index(stream, len(database.cells))
        for at in range(goal.constraints.count):
            constraint = goal.constraints.items[at]
            constraint.value = max(database.cells[row, constraint.slot], DONTCARE)
    goal.second_choice.value = NO_VALUE
    if draw_flag(population.second_choice, stream):
        _make_unsatisfiable(goal, database, stream)
    acts.copy(goal.constraints, goal.used)
    _draw_requests(goal.requests, draw_count(population.requests, stream), schema, stream)
    goal.lenient = draw_flag(population.overlook, stream)
    forget_names(goal)


@jit_helper
def _make_unsatisfiable(goal: Goal, database: Database, stream: Keys) -> None:
    """Try to change one value so that no entity matches. The old value becomes second choice."""
    for _ in range(_MAX_UNSATISFIABLE_DRAWS):
        constraint = goal.constraints.items[random_index(stream, goal.constraints.count)]
        value = constraint.value
        constraint.value = random_index(stream, database.schema.listed[constraint.slot])
        if _count_up_to(1.0, database, goal.constraints) == 0:
            goal.second_choice.slot, goal.second_choice.value = constraint.slot, value
            return
        constraint.value = value


@jit_helper
def random_value(schema: Schema, slot: int, stream: Keys) -> int:
    """A listed value or dontcare; a slot that lists none stays bare."""
    return (
        random_index(stream, schema.listed[slot] + 1) - 1 if slot < schema.informable else NO_VALUE
    )


@jit_helper
def _draw_constraints(constraints: CodedAct, count: int, schema: Schema, stream: Keys) -> None:
    acts.start(constraints, INFORM)
    while constraints.count < count:
        slot = random_index(stream, schema.constraints)
        if acts.find(constraints, slot) < 0:
            acts.add(constraints, slot, random_value(schema, slot, stream))


@jit_helper
def _count_up_to(limit: float, database: Database, constraints: CodedAct) -> int:
    first, stop = candidates(database, constraints, constraints.count)
    found = 0
    for at in range(first, stop):
        found += matches(database.cells, database.postings[at], constraints, constraints.count)
        if found >= limit:
            break
    return found


@jit_helper
def _draw_requests(requests: CodedAct, count: int, schema: Schema, stream: Keys) -> None:
    pool = schema.slots - schema.constraints  # the name is in it, and drawing it adds nothing
    count = min(count, pool)
    acts.add(acts.start(requests, REQUEST), schema.name, NO_VALUE)
    previous = NO_VALUE
    while count > 0:
        slot = schema.constraints + random_index(stream, pool)
        if slot != previous:
            acts.assign(requests, slot, NO_VALUE)
            previous = slot
            count -= 1


@jit_helper
def forget_names(goal: Goal) -> None:
    goal.accepted = goal.rejected = NO_VALUE


@jit_helper
def held_name(goal: Goal) -> int:
    """The entity that the user takes to be on offer: the answer to its request for a name."""
    return goal.requests.items[0].value


@jit_helper
def next_open_request(goal: Goal, position: int) -> int:
    """The first open request at or after this position, or -1."""
    for at in range(position, goal.requests.count):
        if goal.requests.items[at].value == NO_VALUE:
            return at
    return -1


@jit_helper
def reopen_requests(goal: Goal) -> None:
    for at in range(goal.requests.count):
        goal.requests.items[at].value = NO_VALUE


@jit_helper
def agrees_with_names(goal: Goal, name: int) -> bool:
    """Whether a name is not the rejected one, and is the accepted one if there is any."""
    return name != goal.rejected and (goal.accepted < 0 or name == goal.accepted)


@jit_helper
def mark_used(goal: Goal, slot: int, value: int) -> None:
    if not acts.has(goal.used, slot, value):
        acts.add(goal.used, slot, value)


@jit_helper
def unused_value(goal: Goal, schema: Schema, slot: int, stream: Keys) -> int:
    """A random listed value that this constraint has never had, or dontcare if none is left."""
    left = schema.listed[slot]
    for at in range(goal.used.count):
        left -= goal.used.items[at].slot == slot and goal.used.items[at].value >= 0
    while left > 0:
        value = random_index(stream, schema.listed[slot])
        if not acts.has(goal.used, slot, value):
            return value
    return DONTCARE


@jit_helper
def is_met(goal: Goal, database: Database) -> bool:
    """Success: every request is answered, and the name that the user holds fits the final goal."""
    name = held_name(goal)
    return (
        next_open_request(goal, 0) < 0
        and agrees_with_names(goal, name)
        and named_match(database, name, goal.constraints) >= 0
    )
