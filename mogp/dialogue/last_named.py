"""The test of success in PyDial's multi-objective code, which Ultes et al. (2017) used.

A dialogue succeeds if every request is answered, and the last entity that the system named met the
user's goal. That goal is one turn old: it is as it stood before the user heard the previous act.
"""

from mogp.core.compiled import jit_helper
from mogp.dialogue import acts
from mogp.dialogue.acts import CodedAct
from mogp.dialogue.database import Database, is_offer, named_match
from mogp.dialogue.structs import Struct
from mogp.dialogue.user.goal import Goal, agrees_with_names, next_open_request


class LastNamed(Struct):
    fits: bool
    earlier_goal: Goal  # only its constraints and names are kept


@jit_helper
def note_act(record: LastNamed, database: Database, act: CodedAct, goal: Goal) -> None:
    """Judge the entity that a system act names, and keep the goal as it is before the act."""
    earlier = record.earlier_goal
    if is_offer(database.schema, act):
        name = acts.value_of(act, database.schema.name)
        matches = named_match(database, name, earlier.constraints) >= 0
        record.fits = matches and agrees_with_names(earlier, name)
    acts.copy(goal.constraints, earlier.constraints)
    earlier.accepted, earlier.rejected = goal.accepted, goal.rejected


@jit_helper
def succeeded(record: LastNamed, goal: Goal) -> bool:
    return record.fits and next_open_request(goal, 0) < 0
