"""The dialogue loop. One compiled call starts or steps a whole batch."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints, Keys, Masks
from mogp.core.compiled import compiled, inner
from mogp.core.streams import derive
from mogp.dialogue import acts
from mogp.dialogue.actions import BYE, general_action, name_in_focus, perform, write_mask
from mogp.dialogue.acts import ACT, NO_VALUE
from mogp.dialogue.channel import NBEST, transmit
from mogp.dialogue.confusions import Confusions
from mogp.dialogue.database import Database
from mogp.dialogue.goal import is_met
from mogp.dialogue.handcrafted import handcrafted_action, trusted_name
from mogp.dialogue.hearing import hear
from mogp.dialogue.observation import write_observation
from mogp.dialogue.system import SYSTEM, listen, open_dialogue
from mogp.dialogue.user import USER, draw_user, speak

MAX_TURNS = 25
HANDCRAFTED = -1  # in place of an action: let the handcrafted policy take this turn
COUNTS = ("success", "turns", "repeats")  # what a step reports, before any scale
_SUCCESS, _TURNS, _REPEATS = range(len(COUNTS))
_GOAL_STREAM, _USER_STREAM, _CHANNEL_STREAM, _SYSTEM_STREAM = range(4)

DIALOGUE = acts.record_type(
    goal_stream=(np.uint64, 1),
    channel_stream=(np.uint64, 1),
    said=ACT,  # the user's latest act, as it truly was
    heard=NBEST,
    system=SYSTEM,
    user=USER,
)
Dialogue: TypeAlias = Any


class World(NamedTuple):
    """All that dialogues have in common. Arrays of one record are quicker to pass."""

    schema: Any
    tables: tuple[Ints, Ints, Ints]  # the rest of the `Database`
    channel: Any
    confusions: Confusions
    habits: Floats  # the range of each of the user's probabilities
    masks: bool
    hang_up: bool
    top_values: int


class Batch(NamedTuple):
    """Dialogues side by side, and what the last call reported of each."""

    dialogues: Any  # `DIALOGUE` records
    observations: Floats
    masks: Masks
    counts: Floats
    ended: Bools
    advice: Ints  # what the handcrafted policy would do next


def new_batch(size: int, columns: int, actions: int) -> Batch:
    return Batch(
        dialogues=np.zeros(size, DIALOGUE),
        observations=np.zeros((size, columns), np.float32),
        masks=np.zeros((size, actions), np.int8),
        counts=np.zeros((size, len(COUNTS))),
        ended=np.ones(size, bool),
        advice=np.zeros(size, np.int64),
    )


@compiled
def advance(world: World, batch: Batch, actions: Ints, restart: Bools, keys: Keys) -> None:
    """Start the dialogues marked in `restart`, and take an action in each other that is running.

    With no actions, the others are left alone. One function does both so that the user's turn,
    which is most of the code, is compiled only once.
    """
    cells, postings, starts = world.tables
    database = Database(world.schema[0], cells, postings, starts)
    for row in range(len(restart)):
        dialogue, counts = batch.dialogues[row], batch.counts[row]
        counts.fill(0.0)
        if restart[row]:
            _begin(database, world.habits, dialogue, keys[row])
            batch.ended[row] = False
        elif batch.ended[row] or len(actions) == 0:
            continue
        else:
            repeats = dialogue.system.repeats
            batch.ended[row] = _system_turn(database, world.hang_up, dialogue, actions[row])
            counts[_TURNS], counts[_REPEATS] = 1, dialogue.system.repeats - repeats
        if not batch.ended[row]:
            hear(dialogue.user, database.schema, dialogue.system.act)
            batch.ended[row] = dialogue.system.turn == MAX_TURNS  # that last act may still succeed
        if batch.ended[row]:
            counts[_SUCCESS] = is_met(dialogue.user.goal, database)
        else:
            _user_turn(world, database, dialogue, batch.observations[row], batch.masks[row])
            batch.advice[row] = handcrafted_action(dialogue.system, database)


@inner
def _begin(database: Database, habits: Floats, dialogue: Dialogue, key: np.uint64) -> None:
    dialogue.goal_stream[0] = derive(key, _GOAL_STREAM)
    dialogue.user.stream[0] = derive(key, _USER_STREAM)
    dialogue.channel_stream[0] = derive(key, _CHANNEL_STREAM)
    dialogue.system.stream[0] = derive(key, _SYSTEM_STREAM)
    draw_user(dialogue.user, database, habits, dialogue.goal_stream)
    open_dialogue(dialogue.system, database.schema)


@inner
def _system_turn(database: Database, hang_up: bool, dialogue: Dialogue, action: int) -> bool:
    """Take the action, and return whether the dialogue is over before the user hears it."""
    system, schema = dialogue.system, database.schema
    bye, user_has_left = general_action(schema, BYE), dialogue.said.kind == acts.BYE
    if action == HANDCRAFTED:
        action = handcrafted_action(system, database)
        preferred, about = NO_VALUE, trusted_name(system, schema)
    else:
        preferred, about = system.last_offer, name_in_focus(system, schema)
    perform(system, database, bye if user_has_left else action, preferred, about)
    return user_has_left or (hang_up and action == bye)


@inner
def _user_turn(
    world: World, database: Database, dialogue: Dialogue, observation: Floats, mask: Masks
) -> None:
    schema, system, stream = database.schema, dialogue.system, dialogue.channel_stream
    speak(dialogue.user, schema, dialogue.said)
    transmit(world.channel[0], world.confusions, schema, dialogue.said, dialogue.heard, stream)
    listen(system, database, dialogue.heard)
    write_observation(system, database, world.top_values, observation)
    write_mask(system, schema, world.masks, world.hang_up, mask)
