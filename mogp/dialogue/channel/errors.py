"""The error channel: turns what the user said into a scored N-best list of what was heard."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from mogp.core.arrays import Floats, Keys
from mogp.core.compiled import jit_helper
from mogp.core.streams import bernoulli, normal_pair, random_index, uniform
from mogp.dialogue import acts
from mogp.dialogue.acts import (
    AFFIRM,
    BYE,
    CONFIRM,
    DENY,
    DONTCARE,
    INFORM,
    NEGATE,
    NO_SLOT,
    NO_VALUE,
    NULL,
    REQALTS,
    REQUEST,
    THANKS,
    USER_KINDS,
    CodedAct,
)
from mogp.dialogue.channel.confusions import Confusions, confuse
from mogp.dialogue.database import Schema, is_informable
from mogp.dialogue.settings import RANKS, SCORES, ChannelSetting
from mogp.dialogue.structs import Array, Struct, new
from mogp.dialogue.user.goal import random_value

MAX_HYPOTHESES = 10  # the channel makes up to six; a real recogniser may give more
SCORE_LIMITS = (0.01, 0.99)  # each drawn score is clipped to these before the list is normalised


class NBest(Struct):
    count: int
    scores: Annotated[Floats, MAX_HYPOTHESES]
    acts: Annotated[Array[CodedAct], MAX_HYPOTHESES]


_RIGHT, _LISTED, _ABSENT = range(3)  # where the true act is in the list
_KIND, _SLOT, _VALUE, _DROPPED, _LOST = range(5)  # the ways to mishear, as in `Errors.weights`
_MAX_REDRAWS = 200  # in a tiny domain, an act can have too few distinct corruptions


class Channel(Struct):
    perfect: bool
    error_rates: Annotated[Floats, USER_KINDS]
    errors: Annotated[Floats, USER_KINDS, _LOST + 1]
    lengths: Annotated[Floats, 2, RANKS]
    true_ranks: Annotated[Floats, RANKS + 1]
    score_means: Annotated[Floats, _ABSENT + 1, SCORES]
    score_deviations: Annotated[Floats, _ABSENT + 1, SCORES]


def build_channel(setting: ChannelSetting, error_rate: float) -> Channel:
    def shares(weights: ArrayLike) -> Floats:
        return np.divide(weights, np.sum(weights, axis=-1, keepdims=True))

    errors = [setting.errors_by_act.get(kind, setting.errors) for kind in acts.KINDS[:USER_KINDS]]
    scores = setting.scores_when_right, setting.scores_when_listed, setting.scores_when_absent
    channel = new(Channel)
    # A noisy setting gives noisy scores even when its error rate is replaced by 0.
    channel.perfect = setting.error_rate == error_rate == 0
    channel.error_rates = error_rate * np.array([each.relative_rate for each in errors])
    channel.errors = shares([each.weights for each in errors])
    channel.lengths = shares([setting.lengths_when_right, setting.lengths_when_wrong])
    channel.true_ranks = shares([0, *setting.true_ranks])
    channel.score_means = np.array([each.means for each in scores])
    channel.score_deviations = np.sqrt([each.variances for each in scores])
    return channel


@jit_helper
def transmit(
    channel: Channel,
    confusions: Confusions,
    schema: Schema,
    said: CodedAct,
    heard: NBest,
    stream: Keys,
) -> None:
    """Fill `heard` with scored corruptions of the act `said`, and usually that act itself."""
    if channel.perfect:
        acts.copy(said, heard.acts[0])
        heard.count, heard.scores[0] = 1, 1.0
        return
    erroneous = bernoulli(stream, channel.error_rates[said.kind])
    length = 1 + _draw_index(channel.lengths[int(erroneous)], stream)
    true_rank = _draw_index(channel.true_ranks, stream) if erroneous else 0
    heard.count = 0
    for _ in range(_MAX_REDRAWS):
        hypothesis = heard.acts[heard.count]
        acts.copy(said, hypothesis)
        if heard.count == true_rank:
            heard.count += 1
        else:
            corrupt(hypothesis, channel.errors[said.kind], confusions, schema, stream)
            heard.count += _is_new(hypothesis, said, heard)
        if heard.count == length:
            break
    if heard.count == 0:  # the act has no corruption of the kinds allowed
        acts.copy(said, heard.acts[0])
        heard.count, true_rank = 1, 0
    place = _RIGHT if true_rank == 0 else _LISTED if true_rank < heard.count else _ABSENT
    _score(channel, place, heard, stream)


@jit_helper
def _draw_index(probabilities: Floats, stream: Keys) -> int:
    draw = uniform(stream)
    for at in range(len(probabilities) - 1):
        draw -= probabilities[at]
        if draw < 0:
            return at
    return len(probabilities) - 1


@jit_helper
def _is_new(hypothesis: CodedAct, said: CodedAct, heard: NBest) -> bool:
    for at in range(heard.count):
        if acts.same(hypothesis, heard.acts[at]):
            return False
    return (hypothesis.kind != BYE or said.kind == BYE) and not acts.same(hypothesis, said)


@jit_helper
def _score(channel: Channel, place: int, heard: NBest, stream: Keys) -> None:
    """Draw six scores. Those left over go to null(), so even a right hypothesis is unsure."""
    scores, total = heard.scores, 0.0
    for at in range(0, SCORES, 2):
        scores[at], scores[at + 1] = normal_pair(uniform(stream), uniform(stream))
    for at in range(SCORES):
        drawn = channel.score_means[place, at] + channel.score_deviations[place, at] * scores[at]
        scores[at] = min(max(drawn, SCORE_LIMITS[0]), SCORE_LIMITS[1])
        total += scores[at]
    null = 0
    while null < heard.count and heard.acts[null].kind != NULL:
        null += 1
    if null == heard.count:
        acts.start(heard.acts[null], NULL)
        heard.count += 1
    for at in range(heard.count, SCORES):
        scores[null] += scores[at]
    for at in range(heard.count):
        scores[at] /= total


@jit_helper
def corrupt(
    act: CodedAct, errors: Floats, confusions: Confusions, schema: Schema, stream: Keys
) -> None:
    """Apply one kind of error, drawn with the probabilities `errors`. It may change nothing."""
    error = _draw_index(errors, stream)
    only_item = act.count == 1 and act.kind in (INFORM, REQUEST, CONFIRM, DENY)  # these need one
    if error == _LOST or (error == _DROPPED and only_item):
        acts.start(act, NULL)
    elif error == _DROPPED:
        if act.count > 0:
            acts.remove(act, random_index(stream, act.count))
    elif error == _KIND or act.count == 0 or act.items[0].slot in (NO_SLOT, THANKS):
        acts.start(act, confuse(confusions, schema.informable + 1, act.kind, stream))
        slot = random_index(stream, schema.slots)
        if act.kind == REQUEST:
            acts.add(act, slot, NO_VALUE)
        elif act.kind in (INFORM, CONFIRM, AFFIRM, NEGATE, REQALTS):
            acts.add(act, slot, random_value(schema, slot, stream))
    elif error == _SLOT:
        for at in range(act.count):
            item = act.items[at]
            if item.slot < 0:
                break
            item.slot = confuse(confusions, schema.informable, item.slot, stream)
            if item.value != NO_VALUE:
                item.value = random_value(schema, item.slot, stream)
    else:
        item = act.items[random_index(stream, act.count)]
        if not is_informable(schema, item.slot) or item.value == NO_VALUE:
            return
        if item.value < DONTCARE:  # "not available", repeated back in a deny
            item.value = random_value(schema, item.slot, stream)
        else:  # dontcare, which is -1, stands first in each slot's group
            item.value = confuse(confusions, item.slot, item.value + 1, stream) - 1
