"""The error channel: turns what the user said into a scored N-best list of what was heard."""

from typing import Annotated

import numpy as np

from mogp.core.arrays import Floats, Keys
from mogp.core.compiled import inner
from mogp.core.streams import below, chance, normal_pair, uniform
from mogp.dialogue import acts
from mogp.dialogue.acts import (
    AFFIRM,
    BYE,
    CONFIRM,
    DONTCARE,
    INFORM,
    NEGATE,
    NO_SLOT,
    NO_VALUE,
    NULL,
    REQALTS,
    REQUEST,
    CodedAct,
)
from mogp.dialogue.channel.confusions import Confusions, confuse
from mogp.dialogue.database import Schema, is_informable
from mogp.dialogue.settings import ChannelTables
from mogp.dialogue.structs import Array, Struct, new
from mogp.dialogue.user.goal import random_value

MAX_HYPOTHESES = 10  # the channel makes up to six; a real recogniser may give more


class NBest(Struct):
    count: int
    scores: Annotated[Floats, MAX_HYPOTHESES]
    acts: Annotated[Array[CodedAct], MAX_HYPOTHESES]


_RANKS, _SCORES = 5, 6


class Channel(Struct):
    perfect: bool
    error_rate: float
    lengths: Annotated[Floats, 2, _RANKS]
    positions: Annotated[Floats, _RANKS]
    score_means: Annotated[Floats, 2, _SCORES]
    score_deviations: Annotated[Floats, 2, _SCORES]


_KIND_ERRORS, _SLOT_ERRORS = 0.2, 0.3  # the other corruptions change a value
_MAX_REDRAWS = 200  # in a tiny domain, an act can have too few distinct corruptions


def build_channel(tables: ChannelTables, error_rate: float, perfect: bool) -> Channel:
    channel = new(Channel)
    channel.perfect, channel.error_rate = perfect, error_rate
    channel.lengths = tables.lengths / np.sum(tables.lengths, axis=1, keepdims=True)
    channel.positions = tables.positions / np.sum(tables.positions)
    channel.score_means = np.array(tables.score_means)
    channel.score_deviations = np.sqrt(tables.score_variances)
    return channel


@inner
def transmit(
    channel: Channel,
    confusions: Confusions,
    schema: Schema,
    said: CodedAct,
    heard: NBest,
    stream: Keys,
) -> None:
    if channel.perfect:
        acts.copy(said, heard.acts[0])
        heard.count, heard.scores[0] = 1, 1.0
        return
    erroneous = chance(stream, channel.error_rate)
    length = 1 + _draw_index(channel.lengths[int(erroneous)], stream)
    true_rank = _draw_index(channel.positions, stream) if erroneous else 0
    heard.count = 0
    for _ in range(_MAX_REDRAWS):
        hypothesis = heard.acts[heard.count]
        acts.copy(said, hypothesis)
        if heard.count == true_rank:
            heard.count += 1
        else:
            corrupt(hypothesis, confusions, schema, stream)
            heard.count += _is_new(hypothesis, said, heard)
        if heard.count == length:
            break
    _score(channel, int(0 < true_rank < heard.count), heard, stream)


@inner
def _draw_index(probabilities: Floats, stream: Keys) -> int:
    draw = uniform(stream)
    for at in range(len(probabilities) - 1):
        draw -= probabilities[at]
        if draw < 0:
            return at
    return len(probabilities) - 1


@inner
def _is_new(hypothesis: CodedAct, said: CodedAct, heard: NBest) -> bool:
    for at in range(heard.count):
        if acts.same(hypothesis, heard.acts[at]):
            return False
    return hypothesis.kind != BYE and not acts.same(hypothesis, said)


@inner
def _score(channel: Channel, table: int, heard: NBest, stream: Keys) -> None:
    """Draw six scores. Those left over go to null(), so even a right hypothesis is unsure."""
    scores, total = heard.scores, 0.0
    for at in range(0, _SCORES, 2):
        scores[at], scores[at + 1] = normal_pair(uniform(stream), uniform(stream))
    for at in range(_SCORES):
        drawn = channel.score_means[table, at] + channel.score_deviations[table, at] * scores[at]
        scores[at] = min(max(drawn, 0.01), 0.99)
        total += scores[at]
    null = 0
    while null < heard.count and heard.acts[null].kind != NULL:
        null += 1
    if null == heard.count:
        acts.start(heard.acts[null], NULL)
        heard.count += 1
    for at in range(heard.count, _SCORES):
        scores[null] += scores[at]
    for at in range(heard.count):
        scores[at] /= total


@inner
def corrupt(act: CodedAct, confusions: Confusions, schema: Schema, stream: Keys) -> None:
    """Change the act's kind, its slots or one value. This can leave it as it was."""
    draw = uniform(stream)
    if act.count == 0 or act.items[0].slot == NO_SLOT or draw < _KIND_ERRORS:
        acts.start(act, confuse(confusions, schema.informable + 1, act.kind, stream))
        slot = below(stream, schema.slots)
        if act.kind == REQUEST:
            acts.add(act, slot, NO_VALUE)
        elif act.kind in (INFORM, CONFIRM, AFFIRM, NEGATE, REQALTS):
            acts.add(act, slot, random_value(schema, slot, stream))
    elif draw < _KIND_ERRORS + _SLOT_ERRORS:
        for at in range(act.count):
            item = act.items[at]
            if item.slot < 0:
                break
            item.slot = confuse(confusions, schema.informable, item.slot, stream)
            if item.value != NO_VALUE:
                item.value = random_value(schema, item.slot, stream)
    else:
        item = act.items[below(stream, act.count)]
        if not is_informable(schema, item.slot) or item.value == NO_VALUE:
            return
        if item.value < DONTCARE:  # "not available", repeated back in a deny
            item.value = random_value(schema, item.slot, stream)
        else:  # dontcare, which is -1, stands first in each slot's group
            item.value = confuse(confusions, item.slot, item.value + 1, stream) - 1
