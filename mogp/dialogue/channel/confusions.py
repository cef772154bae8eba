"""Which words the channel mistakes for which: the nearest by edit distance.

Words come in groups: the values of each informable slot (dontcare first), then the slots' names,
then the kinds of act. A word's neighbours are found when first needed, so long lists cost little.
"""

from typing import Annotated, NamedTuple, cast

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys
from mogp.core.compiled import jit_helper
from mogp.core.streams import derive, uniform, unit_interval
from mogp.dialogue import acts, domain
from mogp.dialogue.database import CodedDomain
from mogp.dialogue.structs import Array, Struct

NEIGHBOURS = 6
_MAX_LETTERS = 64  # longer words are compared by their beginnings
_SMOOTHING = 0.15


class Word(Struct):
    known: bool
    found: int
    neighbours: Annotated[Ints, NEIGHBOURS]  # positions in the group, nearest first
    distances: Annotated[Floats, NEIGHBOURS]  # whole numbers, plus a fraction that breaks ties
    length: int
    letters: Annotated[Ints, _MAX_LETTERS]


class Confusions(NamedTuple):
    words: Array[Word]
    groups: Ints  # where each group starts in `words`
    scratch: Ints
    key: np.uint64  # breaks ties between equally near words, once for a whole run


def build_confusions(coded: CodedDomain, seed: int) -> Confusions:
    groups = [(domain.DONTCARE, *values) for values in coded.values[: len(coded.informable)]]
    groups += [coded.slots, acts.KINDS[: acts.USER_KINDS]]
    texts = np.array([word for group in groups for word in group], dtype=f"U{_MAX_LETTERS}")
    words = np.zeros(len(texts), Word.dtype)
    words["length"] = np.strings.str_len(texts)
    words["letters"] = texts.view(np.uint32).reshape(len(texts), _MAX_LETTERS)
    starts = np.cumsum([0, *map(len, groups)])
    scratch = np.zeros(_MAX_LETTERS + 1, np.int64)
    return Confusions(cast(Array[Word], words), starts, scratch, np.uint64(seed % 2**64))


@jit_helper
def confuse(confusions: Confusions, group: int, position: int, stream: Keys) -> int:
    """Draw one of a word's neighbours, with probability 1 / distance, smoothed towards uniform."""
    word = confusions.words[confusions.groups[group] + position]
    if not word.known:
        _find_neighbours(confusions, group, position)
    closeness = 0.0
    for at in range(word.found):
        closeness += 1 / int(word.distances[at])
    draw = uniform(stream) * (1 + _SMOOTHING * word.found)
    for at in range(word.found - 1):
        draw -= 1 / int(word.distances[at]) / closeness + _SMOOTHING
        if draw < 0:
            return word.neighbours[at]
    return word.neighbours[word.found - 1]


@jit_helper
def _find_neighbours(confusions: Confusions, group: int, position: int) -> None:
    first = confusions.groups[group]
    word = confusions.words[first + position]
    key = derive(confusions.key, first + position)
    for other in range(confusions.groups[group + 1] - first):
        if other != position:
            limit = int(word.distances[-1]) if word.found == NEIGHBOURS else _MAX_LETTERS
            edits = edit_distance(word, confusions.words[first + other], limit, confusions.scratch)
            _keep_if_near(word, other, max(edits, 1) + unit_interval(derive(key, other)))
    word.known = True


@jit_helper
def _keep_if_near(word: Word, other: int, distance: float) -> None:
    at = word.found
    word.found = min(word.found + 1, NEIGHBOURS)
    while at > 0 and distance < word.distances[at - 1]:
        if at < NEIGHBOURS:
            word.distances[at], word.neighbours[at] = (
                word.distances[at - 1],
                word.neighbours[at - 1],
            )
        at -= 1
    if at < NEIGHBOURS:
        word.distances[at], word.neighbours[at] = distance, other


@jit_helper
def edit_distance(word: Word, other: Word, limit: int, row: Ints) -> int:
    """The Levenshtein distance, or `limit + 1` as soon as it must be over the limit."""
    if abs(word.length - other.length) > limit:
        return limit + 1
    for column in range(other.length + 1):
        row[column] = column
    for at in range(word.length):
        diagonal = row[0]
        row[0] = left = least = at + 1
        for column in range(1, other.length + 1):
            replaced = diagonal + (word.letters[at] != other.letters[column - 1])
            diagonal = row[column]
            row[column] = left = min(replaced, diagonal + 1, left + 1)
            least = min(least, left)
        if least > limit:
            return limit + 1
    return row[other.length]
