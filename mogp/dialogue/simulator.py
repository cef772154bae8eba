"""The dialogue loop. One compiled call starts or steps a whole batch."""

from typing import Annotated, NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints, Keys, Masks
from mogp.core.compiled import jit_branching, jit_helper
from mogp.core.streams import derive
from mogp.dialogue import acts
from mogp.dialogue.acts import NO_VALUE, CodedAct
from mogp.dialogue.channel.confusions import Confusions
from mogp.dialogue.channel.errors import Channel, NBest, transmit
from mogp.dialogue.database import Database, Schema
from mogp.dialogue.last_named import LastNamed, note_act, succeeded
from mogp.dialogue.structs import Array, Struct, zeros
from mogp.dialogue.system.actions import BYE, general_action, name_in_focus, perform, write_mask
from mogp.dialogue.system.handcrafted import handcrafted_action, trusted_name
from mogp.dialogue.system.observation import StateLayout, write_observation
from mogp.dialogue.system.state import System, listen, open_dialogue
from mogp.dialogue.user.goal import is_met
from mogp.dialogue.user.population import Population
from mogp.dialogue.user.responses import hear
from mogp.dialogue.user.state import User, draw_user, speak

MAX_TURNS = 25
HANDCRAFTED = -1  # this action lets the handcrafted policy take the turn
COUNTS = ("success", "turns", "repeats")  # what a step reports, before any scale
_SUCCESS, _TURNS, _REPEATS = range(len(COUNTS))
_GOAL_STREAM, _USER_STREAM, _CHANNEL_STREAM, _SYSTEM_STREAM = range(4)


class Dialogue(Struct):
    goal_stream: Annotated[Keys, 1]
    channel_stream: Annotated[Keys, 1]
    said: CodedAct  # the user's latest act, as it truly was
    heard: NBest
    system: System
    user: User
    last_named: LastNamed


class Simulator(NamedTuple):
    """The domain and parameters that all dialogues of a batch share."""

    schema: Array[Schema]
    tables: tuple[Ints, Ints, Ints]  # the rest of the `Database`
    channel: Array[Channel]
    confusions: Confusions
    population: Array[Population]
    masks: bool  # whether to mask actions that make no sense in the state
    hang_up: bool  # whether the system may end the dialogue
    layout: StateLayout
    last_named: bool  # whether success is judged as in `last_named.py`


class DialogueBatch(NamedTuple):
    """Dialogues run in parallel, one a row, with the outputs of the last call to `advance`."""

    dialogues: Array[Dialogue]
    observations: Floats
    masks: Masks
    counts: Floats
    ended: Bools
    handcrafted_actions: Ints  # what the handcrafted policy would do next


def new_batch(size: int, columns: int, actions: int) -> DialogueBatch:
    return DialogueBatch(
        dialogues=zeros(Dialogue, size),
        observations=np.zeros((size, columns), np.float32),
        masks=np.zeros((size, actions), np.int8),
        counts=np.zeros((size, len(COUNTS))),
        ended=np.ones(size, bool),
        handcrafted_actions=np.zeros(size, np.int64),
    )


@jit_branching
def advance(
    simulator: Simulator, batch: DialogueBatch, actions: Ints, restart: Bools, keys: Keys
) -> None:
    """Start the dialogues marked in `restart`, and take one turn in each other running dialogue.

    If `actions` is empty, the others do not move. One function both resets and steps so that the
    user's turn, which is most of the code, is compiled only once.
    """
    cells, postings, starts = simulator.tables
    database = Database(simulator.schema[0], cells, postings, starts)
    for row in range(len(restart)):
        dialogue, counts = batch.dialogues[row], batch.counts[row]
        counts[_SUCCESS] = counts[_TURNS] = counts[_REPEATS] = 0
        if restart[row]:
            _begin(database, simulator.population[0], dialogue, keys[row])
            batch.ended[row] = False
        elif batch.ended[row] or len(actions) == 0:
            continue
        else:
            repeats = dialogue.system.repeats
            by_rule = actions[row] == HANDCRAFTED
            action = batch.handcrafted_actions[row] if by_rule else actions[row]
            batch.ended[row] = _system_turn(simulator, database, dialogue, action, by_rule)
            counts[_TURNS], counts[_REPEATS] = 1, dialogue.system.repeats - repeats
        if simulator.last_named:
            note_act(dialogue.last_named, database, dialogue.system.act, dialogue.user.goal)
        if not batch.ended[row]:
            hear(dialogue.user, database.schema, dialogue.system.act)
            batch.ended[row] = dialogue.system.turn == MAX_TURNS  # that last act may still succeed
        if batch.ended[row] and simulator.last_named:
            counts[_SUCCESS] = succeeded(dialogue.last_named, dialogue.user.goal)
        elif batch.ended[row]:
            counts[_SUCCESS] = is_met(dialogue.user.goal, database)
        else:
            _user_turn(simulator, database, dialogue, batch.observations[row], batch.masks[row])
            batch.handcrafted_actions[row] = handcrafted_action(dialogue.system, database)


@jit_helper
def _begin(database: Database, population: Population, dialogue: Dialogue, key: np.uint64) -> None:
    dialogue.goal_stream[0] = derive(key, _GOAL_STREAM)
    dialogue.user.stream[0] = derive(key, _USER_STREAM)
    dialogue.channel_stream[0] = derive(key, _CHANNEL_STREAM)
    dialogue.system.stream[0] = derive(key, _SYSTEM_STREAM)
    draw_user(dialogue.user, database, population, dialogue.goal_stream)
    open_dialogue(dialogue.system, database.schema)
    dialogue.last_named.fits = False


@jit_helper
def _system_turn(
    simulator: Simulator, database: Database, dialogue: Dialogue, action: int, by_rule: bool
) -> bool:
    """Take the action, and return whether the dialogue is over before the user hears it."""
    system, schema = dialogue.system, database.schema
    bye = general_action(schema, BYE)
    user_has_left = dialogue.said.kind == acts.BYE
    if by_rule:
        preferred = NO_VALUE
        about = trusted_name(system, schema)
    else:
        preferred = system.last_offer
        about = name_in_focus(system, schema)
    if user_has_left and not simulator.last_named:  # only that test reads the closing act
        action = bye
    perform(system, database, action, preferred, about)
    return user_has_left or (simulator.hang_up and action == bye)


@jit_helper
def _user_turn(
    simulator: Simulator, database: Database, dialogue: Dialogue, observation: Floats, mask: Masks
) -> None:
    schema, system, stream = database.schema, dialogue.system, dialogue.channel_stream
    speak(dialogue.user, schema, dialogue.said)
    transmit(
        simulator.channel[0], simulator.confusions, schema, dialogue.said, dialogue.heard, stream
    )
    listen(system, database, dialogue.heard)
    write_observation(system, database, simulator.layout, observation)
    write_mask(system, schema, simulator.masks, simulator.hang_up, mask)
