"""A small domain, and ways to put one user or one system in a chosen state.

These run the simulator's rules as plain Python, which is the same source that numba compiles.
"""

import numpy as np

from mogp.dialogue import acts
from mogp.dialogue.domain import Domain
from mogp.dialogue.notation import format_act, format_items, parse_act
from mogp.dialogue.session import Session
from mogp.dialogue.structs import new
from mogp.dialogue.task import DialogueTask
from mogp.dialogue.user import agenda
from mogp.dialogue.user.goal import forget_names, is_met
from mogp.dialogue.user.population import HABITS
from mogp.dialogue.user.responses import hear
from mogp.dialogue.user.state import User, speak

ROWS = (
    ("ash", "north", "thai", "1", "111"),
    ("birch", "north", "thai", "0", "222"),
    ("cedar", "south", "thai", "1", "333"),
    ("dogwood", "south", "greek", "not available", "444"),
    ("elm", "north", "greek", "1", "555"),
    ("elm", "south", "greek", "1", "666"),
)
CAFES = Domain(
    name="Cafes",
    source="synthetic",
    entity="cafe",
    slots=("name", "area", "food", "parking", "phone"),
    constraints=("area", "food", "parking"),
    values={
        "name": ("ash", "birch", "cedar", "dogwood", "elm", "fir"),
        "area": ("north", "south", "west"),
        "food": ("thai", "greek", "french", "polish"),
        "parking": ("0", "1"),
    },
    rows=ROWS,
)
TASK = DialogueTask(CAFES, hang_up=False)
CODED = TASK.coded
SCHEMA = CODED.database.schema


def act(text):
    record = new(acts.CodedAct)
    parse_act(CODED, text, record)
    return record


class Caller:
    """A user with a given goal and agenda. Every habit is 0 unless given."""

    def __init__(self, goal="area=north, food=thai", asks="name", plans=(), seed=0, **habits):
        self.user = user = new(User)
        user.stream[0] = seed
        user.habits.view(np.float64)[:] = [habits.pop(name, 0) for name in HABITS]
        assert not habits
        user.patience = user.initial_patience = 4
        user.guesses_names = True  # as the benchmark's user does
        acts.start(user.last_heard, acts.NULL)
        acts.copy(act(f"inform({goal})"), user.goal.constraints)
        acts.copy(user.goal.constraints, user.goal.used)
        acts.copy(act(f"request({asks})"), user.goal.requests)
        forget_names(user.goal)
        user.goal.second_choice.value = acts.NO_VALUE
        agenda.clear(user.agenda)
        for plan in reversed(plans):
            acts.copy(act(plan), agenda.push(user.agenda, 0))

    def reply(self, system_act):
        hear(self.user, SCHEMA, act(system_act))
        said = new(acts.CodedAct)
        speak(self.user, SCHEMA, said)
        return format_act(CODED, said)

    def with_names(self, accepted=None, rejected=None):
        codes = CODED.codes[SCHEMA.name]
        self.user.goal.accepted = codes.get(accepted, acts.NO_VALUE)
        self.user.goal.rejected = codes.get(rejected, acts.NO_VALUE)
        self.user.has_considered_offer = True
        return self

    @property
    def plans(self):
        stack = self.user.agenda.stack[: self.user.agenda.depth]
        return [format_act(CODED, pending) for pending in stack[::-1]]

    @property
    def goal(self):
        return format_items(CODED, self.user.goal.constraints)

    @property
    def requests(self):
        return format_items(CODED, self.user.goal.requests)

    @property
    def names(self):
        names, goal = CODED.values[SCHEMA.name], self.user.goal
        return tuple(names[at] if at >= 0 else None for at in (goal.accepted, goal.rejected))

    @property
    def succeeded(self):
        return is_met(self.user.goal, CODED.database)


class Desk(Session):
    """The system's side, with shorthand."""

    def __init__(self, task=TASK):
        super().__init__(task)
        self.actions = task.spec.actions

    def hears(self, *scored):
        pairs = [(each, 1.0) if isinstance(each, str) else each for each in scored]
        self.observation, mask = self.listen(pairs)
        self.allowed = {name for name, bit in zip(self.actions, mask, strict=True) if bit}
        return self

    def does(self, action):
        return self.perform(self.actions.index(action))
