"""The observation: the paper's belief state, the situation, each slot, and each action's history.

By default no part grows with the number of values or entities. Each writer fills `out` from column
`at` on, and returns the column after its last.
"""

import math
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.compiled import jit_helper
from mogp.core.task import Structure, TaskSpec
from mogp.dialogue.database import MANY, Database, Schema, is_offer
from mogp.dialogue.structs import new
from mogp.dialogue.system.actions import (
    GENERAL_MOVES,
    SLOT_MOVES,
    general_action,
    move_of,
    slot_action,
)
from mogp.dialogue.system.beliefs import MAX_VALUES, mass_at
from mogp.dialogue.system.features import put, write_history, write_situation, write_slot
from mogp.dialogue.system.state import MATCH_DEPTH, System
from mogp.dialogue.system.tracker import METHODS

TOP_VALUES = 3  # the state holds this many of each slot's highest beliefs
ALL_VALUES = -1  # as `top_values`, this gives every belief that the tracker holds
_BITS = 2 + 5 * MATCH_DEPTH
_HALF_ROOT = math.sqrt(0.5)
_BITS_CONSTANT = math.sqrt(_BITS / 2)
OBSERVATION_BOUNDS = (-1.0, math.ceil(_BITS_CONSTANT))


class StateLayout(NamedTuple):
    top_values: int
    unscaled: bool  # whether the state is followed by a copy whose blocks are not scaled


@jit_helper
def write_observation(system: System, database: Database, layout: StateLayout, out: Floats) -> None:
    schema, at = database.schema, 0
    for copy in range(1 + layout.unscaled):
        at = write_state(system, schema, layout.top_values, copy == 0, out, at)
    at = write_situation(system, database, out, at)
    for slot in range(schema.constraints):
        at = write_slot(system, database, slot, out, at)
    for action in range(3 * schema.constraints + len(GENERAL_MOVES)):
        at = write_history(system, action, out, at)


@jit_helper
def write_state(
    system: System, schema: Schema, top_values: int, scaled: bool, out: Floats, at: int
) -> int:
    """The state of Ultes et al. (2017). If `scaled`, every block has unit length."""
    tracker = system.tracker
    for slot in range(schema.informable):
        out[at] = tracker.slots[slot].none
        values = min(schema.listed[slot] + 1, MAX_VALUES) if top_values < 0 else top_values
        for rank in range(values):
            out[at + 1 + rank] = mass_at(tracker.slots[slot], rank)
        at = _end_block(out, at, 1 + values, scaled)
    for block in (tracker.discourse[:], tracker.method[:]):
        for column in range(len(block)):
            out[at + column] = block[column]
        at = _end_block(out, at, len(block), scaled)
    for slot in range(schema.slots):
        out[at], out[at + 1] = tracker.requested[slot], 1 - tracker.requested[slot]
        at = _end_block(out, at, 2, scaled and tracker.requested[slot] > 0)
    return _write_bits(system, schema, out, at)


@jit_helper
def _end_block(out: Floats, at: int, size: int, scaled: bool) -> int:
    """Scale the block just written to unit length, if asked, and return the next column."""
    if not scaled:
        return at + size
    squares = 0.0
    for column in range(at, at + size):
        squares += out[column] ** 2
    scale = 1 / math.sqrt(squares) if squares > 0 else 0.0
    for column in range(at, at + size):
        out[column] *= scale
    return at + size


@jit_helper
def _write_bits(system: System, schema: Schema, out: Floats, at: int) -> int:
    """Write the binary features: whether there was an offer, and how many entities match.

    PyDial codes a bit as (x, 1 - x). One column of +-sqrt(1/2), with a constant that all bits
    share, gives the same dot products in half the space.
    """
    first = at
    at = put(out, at, (is_offer(schema, system.act), system.offered.count > 0))
    for depth in range(MATCH_DEPTH):
        found, splits = system.match_counts[depth].found, system.match_counts[depth].discriminable
        at = put(out, at, (found == 0, found == 1, 1 < found < MANY, found == MANY, splits))
    for column in range(first, at):
        out[column] = (2 * out[column] - 1) * _HALF_ROOT
    out[at] = _BITS_CONSTANT
    return at + 1


def method_columns(spec: TaskSpec) -> tuple[int, int]:
    """The start and stop of the state's method block, which requests and bits follow."""
    assert spec.structure is not None
    stop = spec.structure.state[1] - (_BITS + 1) - 2 * int(spec.details["requests"] or 0)
    return stop - len(METHODS), stop


def describe_observation(database: Database, layout: StateLayout) -> tuple[int, Structure]:
    """The observation's size and structure, found by running each writer on a blank dialogue."""
    schema = database.schema
    system = new(System)
    out = np.zeros(4096)
    constraints = int(schema.constraints)
    state = write_state(system, schema, layout.top_values, True, out, 0)
    states = state * (1 + layout.unscaled)
    situation = write_situation(system, database, out, states)
    per_slot = write_slot(system, database, 0, out, 0)
    per_action = write_history(system, 0, out, 0)
    histories = situation + constraints * per_slot
    count = int(general_action(schema, len(SLOT_MOVES) + len(GENERAL_MOVES)))
    # The histories are for models of logged behaviour. They did not help the shared learner.
    features: list[tuple[int, ...]] = [()] * count
    for slot in range(constraints):
        first = situation + slot * per_slot
        for move in range(len(SLOT_MOVES)):
            features[slot_action(move, slot)] = tuple(range(first, first + per_slot))
    structure = Structure(
        state=(0, state),
        shared=(states, situation),
        action_groups=tuple(int(move_of(schema, action)) for action in range(count)),
        action_features=tuple(features),
    )
    return histories + count * per_action, structure
