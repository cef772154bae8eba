"""The ranges that each simulated user is drawn from."""

from typing import Annotated

import numpy as np

from mogp.core.arrays import Floats, Keys
from mogp.core.compiled import jit_helper
from mogp.core.streams import bernoulli, uniform
from mogp.dialogue.settings import UserSetting
from mogp.dialogue.structs import Struct, new


class Habits(Struct):
    """The probabilities of what this user does. `UserSetting` has their ranges."""

    volunteer: float
    yes_and: float
    greet: float
    relax: float
    announce: float
    alternative: float
    change: float
    probe: float
    off_topic: float
    vague: float
    negate: float
    deny: float
    thank: float
    acknowledge: float
    swap: float
    add_name: float
    recast: float
    yes_more: float
    omit_slot: float
    ask_more: float
    defer: float
    no_thanks: float
    bare_yes: float


HABITS = tuple(Habits.__annotations__)


class Population(Struct):
    """A `UserSetting`, for compiled code. Each entry is a range."""

    habits: Annotated[Floats, len(HABITS), 2]
    patience: Annotated[Floats, 2]
    constraints: Annotated[Floats, 2]
    requests: Annotated[Floats, 2]
    matches: Annotated[Floats, 2]
    second_choice: Annotated[Floats, 2]
    state_type: Annotated[Floats, 2]
    silent: Annotated[Floats, 2]
    thank_on_leaving: Annotated[Floats, 2]
    insist: Annotated[Floats, 2]
    guess_name: Annotated[Floats, 2]
    overlook: Annotated[Floats, 2]


def build_population(setting: UserSetting) -> Population:
    population = new(Population)
    population.habits = np.array([getattr(setting, habit) for habit in HABITS])
    for name, ends in setting:
        if name not in HABITS:
            setattr(population, name, ends)
    return population


# These use no random number where the result is certain, so a parameter that a setting leaves
# switched off does not change which users a seed draws.


@jit_helper
def draw_within(ends: Floats, stream: Keys) -> float:
    return ends[0] + uniform(stream) * (ends[1] - ends[0]) if ends[0] < ends[1] else ends[0]


@jit_helper
def draw_count(ends: Floats, stream: Keys) -> int:
    """A whole number whose mean is the middle of the range: 1.9 gives 2 nine times in ten."""
    if ends[0] == ends[1] == int(ends[0]):
        return int(ends[0])
    return int(ends[0] + uniform(stream) * (ends[1] + 1 - ends[0]))


@jit_helper
def draw_flag(ends: Floats, stream: Keys) -> bool:
    return ends[0] == 1 or (ends[1] > 0 and bernoulli(stream, (ends[0] + ends[1]) / 2))
