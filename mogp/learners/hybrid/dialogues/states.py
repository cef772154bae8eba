"""Information states, held as their feature vectors (section 2.2 of the paper).

A batch of states is one matrix, so logged dialogues, simulated ones and a saved policy's queries
all go through the same update rules. Its columns are, in order:

- numbers mapped to [0, 1], and whether the last turn had text;
- one block for each of `_SLOT_ATTRIBUTES`, with a column for each slot;
- one block for each of `_MOVE_ATTRIBUTES`, with a column for each attribute-value pair.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.records import Record
from mogp.learners.hybrid.dialogues.moves import END, NO_MATCH, OFFER, RELEASE, Move, SpeechAct
from mogp.learners.hybrid.models.decisions import MIN_OCCURRENCES

_SCALARS = ("Bias", "StateNumber", "ActsInTurn", "Confidence", "Text", "Offered", "NothingOwed")
_SLOT_ATTRIBUTES = ("Filled", "Confirmed", "SlotDoubt", "Checking", "Echoed", "Requested")
_MOVE_ATTRIBUTES = ("Last", "UserTurn", "SystemTurn", "Hist")


def attribute_values(move: Move) -> dict[str, set[str]]:
    """The attribute-value pairs that a move sets, by block. Each member of a list sets its own."""
    speaker = move.speaker
    pairs = {f"{speaker} SpeechAct-Task:{act}" for act in move.acts}
    intents = sorted({act.intent for act in move.acts})
    slots = sorted({act.slot for act in move.acts if act.slot})
    members = {
        *pairs,
        *(f"{speaker} SpeechAct:{intent}" for intent in intents),
        *(f"{speaker} Task:{slot}" for slot in slots),
    }
    wholes = {
        f"Speaker:{speaker}",
        f"{speaker} SpeechAct:[{', '.join(intents)}]",
        f"{speaker} Task:[{', '.join(slots)}]",
        f"{speaker} SpeechAct-Task:[{move}]",
    }
    own_turn = "UserTurn" if speaker == "user" else "SystemTurn"
    return {"Last": members | wholes, own_turn: pairs, "Hist": members}


class FeatureSet(Record):
    """Which features a state has."""

    slots: tuple[str, ...]
    values: dict[str, tuple[str, ...]]  # the attribute-value pairs of each of _MOVE_ATTRIBUTES

    @classmethod
    def of(cls, counts: Mapping[Move, int]) -> Self:
        """Keep whatever occurs often enough among these moves."""
        slots: Counter[str] = Counter()
        values: dict[str, Counter[str]] = {name: Counter() for name in _MOVE_ATTRIBUTES}
        for move, count in counts.items():
            slots.update({act.slot: count for act in move.acts if act.slot})
            for name, found in attribute_values(move).items():
                values[name].update(dict.fromkeys(found, count))
        return cls(
            slots=_frequent(slots), values={name: _frequent(seen) for name, seen in values.items()}
        )

    def blocks(self) -> Iterator[tuple[str, Sequence[str]]]:
        yield from ((name, ("",)) for name in _SCALARS)
        yield from ((name, self.slots) for name in _SLOT_ATTRIBUTES)
        yield from ((name, self.values.get(name, ())) for name in _MOVE_ATTRIBUTES)

    @property
    def names(self) -> list[str]:
        return [f"{name} {value}".strip() for name, values in self.blocks() for value in values]


def _frequent(counts: Counter[str]) -> tuple[str, ...]:
    return tuple(sorted(name for name, count in counts.items() if count >= MIN_OCCURRENCES))


class StateTracker:
    """The information state's update rules. A move is given as its index in `moves`."""

    def __init__(self, layout: FeatureSet, moves: Sequence[Move]) -> None:
        self.layout, self.moves = layout, moves
        self.ids = {move: index for index, move in enumerate(moves)}
        edges = [0, *itertools.accumulate(len(values) for _, values in layout.blocks())]
        self.width = edges[-1]
        self.columns = {
            name: slice(*span)
            for (name, _), span in zip(layout.blocks(), itertools.pairwise(edges), strict=True)
        }
        self.by_user = np.array([move.speaker == "user" for move in moves])
        self.releases, self.ends = (self.has(act) & ~self.by_user for act in (RELEASE, END))
        self.offers = self.has(OFFER) & ~self.by_user
        self.costs = ~(self.by_user | self.releases | self.ends)
        self._no_match = self.has(NO_MATCH)
        self._affirms, self._negates = (
            np.array([any(act.intent == intent for act in move.acts) for move in moves])
            for intent in ("affirm", "negate")
        )
        self._slots = {}
        for intent in ("inform", "request", "confirm", "implicit_confirm"):
            named = [{act.slot for act in move.acts if act.intent == intent} for move in moves]
            self._slots[intent] = _indicators(named, layout.slots)
        found = [attribute_values(move) for move in moves]
        self._values = {
            name: _indicators(
                [values.get(name, set()) for values in found], layout.values.get(name, ())
            )
            for name in _MOVE_ATTRIBUTES
        }

    def has(self, act: SpeechAct) -> Bools:
        return np.array([act in move.acts for move in self.moves])

    def slots_with(self, intent: str) -> Bools:
        """(moves, slots): where a move has this intent for that slot."""
        return self._slots[intent]

    def system_acts(self, states: "States", rows: Ints, moves: Ints) -> None:
        vectors, block = self._begin_update(states, rows, moves)
        opening = states.in_turn[rows] == 0
        block["SystemTurn"][opening] = 0
        _set_features(block["SystemTurn"], self._values["SystemTurn"][moves])
        _set_features(block["Checking"], self._slots["confirm"][moves] * block["Filled"])
        _set_features(block["Echoed"], self._slots["implicit_confirm"][moves] * block["Filled"])
        block["Requested"] *= ~self._slots["inform"][moves]
        block["Confidence"][:] = block["Text"][:] = 0
        states.in_turn[rows] += 1
        states.cost[rows] += self.costs[moves]
        states.offering[rows] |= self.offers[moves]
        self._end_update(states, rows, vectors, block)

    def user_acts(
        self, states: "States", rows: Ints, moves: Ints, confidence: Floats, has_text: Bools
    ) -> None:
        vectors, block = self._begin_update(states, rows, moves)
        self._ground(block, moves, confidence)
        block["UserTurn"][:] = self._values["UserTurn"][moves]
        _set_features(block["Requested"], self._slots["request"][moves])
        _set_features(block["Offered"][:, 0], states.offering[rows] & ~self._no_match[moves])
        block["Confidence"][:, 0], block["Text"][:, 0] = confidence, has_text
        states.in_turn[rows], states.offering[rows] = 0, False
        self._end_update(states, rows, vectors, block)

    def _ground(self, block: dict[str, Floats], moves: Ints, confidence: Floats) -> None:
        """Update which slots are filled and confirmed (grounding), after a reply of the user.

        "Yes" grounds an explicit confirmation, and not objecting grounds an implicit one. A new
        value is unconfirmed. "No" with no new value empties the slots that it answers.
        """
        given = self._slots["inform"][moves]
        yes, no = self._affirms[moves, None], self._negates[moves, None]
        checking, echoed = block["Checking"] > 0, block["Echoed"] > 0
        accepted = ~no & ((checking & yes) | (echoed & ~given))
        rejected = no & ~given.any(axis=1, keepdims=True) & (checking | echoed)
        block["Filled"][:] = ((block["Filled"] > 0) | given) & ~rejected
        block["Confirmed"][:] = ((block["Confirmed"] > 0) & ~given & ~rejected) | accepted
        doubt = np.where(confidence > 0, 1 - confidence, 0)[:, None]
        block["SlotDoubt"][:] = np.where(given, doubt, block["SlotDoubt"]) * ~(accepted | rejected)
        block["Checking"][:] = block["Echoed"][:] = 0

    def _begin_update(
        self, states: "States", rows: Ints, moves: Ints
    ) -> tuple[Floats, dict[str, Floats]]:
        vectors = states.vectors[rows]
        block = {name: vectors[:, columns] for name, columns in self.columns.items()}
        block["Last"][:] = self._values["Last"][moves]
        _set_features(block["Hist"], self._values["Hist"][moves])
        states.number[rows] += ~self.releases[moves]
        return vectors, block

    def _end_update(
        self, states: "States", rows: Ints, vectors: Floats, block: dict[str, Floats]
    ) -> None:
        block["StateNumber"][:, 0] = states.number[rows] / (states.number[rows] + 20)
        block["ActsInTurn"][:, 0] = states.in_turn[rows] / (states.in_turn[rows] + 2)
        block["NothingOwed"][:, 0] = ~block["Requested"].any(axis=1)
        states.vectors[rows] = vectors


class States:
    """The information states of many dialogues, all at their start."""

    def __init__(self, tracker: StateTracker, count: int) -> None:
        self.columns = tracker.columns
        self.vectors = np.zeros((count, tracker.width), np.float32)
        self["Bias"][:] = self["NothingOwed"][:] = 1
        self.number = np.zeros(count, int)  # moves so far, not counting release_turn
        self.in_turn = np.zeros(count, int)  # system actions since the user spoke
        self.cost = np.zeros(count, int)  # system actions, except release_turn and end_dialogue
        self.offering = np.zeros(count, bool)  # an offer awaits its reply

    def __getitem__(self, attribute: str) -> Floats:
        return self.vectors[:, self.columns[attribute]]


def _set_features(block: Floats, more: Floats | Bools) -> None:
    np.maximum(block, more, out=block)


def _indicators(rows: Sequence[set[str]], columns: Sequence[str]) -> Bools:
    place = {name: index for index, name in enumerate(columns)}
    table = np.zeros((len(rows), len(columns)), bool)
    for index, names in enumerate(rows):
        table[index, [place[name] for name in names if name in place]] = True
    return table
