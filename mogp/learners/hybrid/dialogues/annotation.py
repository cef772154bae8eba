"""Track the information state through a corpus, giving training data for system and user."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array, vstack

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.errors import InputError
from mogp.corpora.corpus import Corpus, LoggedTurn
from mogp.learners.hybrid.dialogues.moves import (
    END,
    OFFER,
    Move,
    Utterance,
    holds_turn,
    utterances,
)
from mogp.learners.hybrid.dialogues.states import FeatureSet, States, StateTracker
from mogp.learners.hybrid.models.decisions import MIN_OCCURRENCES, Decisions

MAX_ACTIONS = 2000  # for each speaker
_CHUNK = 1000  # dialogues tracked side by side

Script: TypeAlias = Sequence[Utterance]


class Replies(NamedTuple):
    """What the system hears of one reply in each of several dialogues."""

    moves: Ints
    confidence: Floats
    has_text: Bools
    hang_up: Bools  # the call ends with this reply

    def take(self, rows: Ints | Bools) -> "Replies":
        return Replies._make(column[rows] for column in self)


@dataclass(frozen=True)
class AnnotatedCorpus:
    tracker: StateTracker
    holds_turn: bool  # whether the system may act several times before the user replies
    scripts: list[Script]  # each dialogue's canonical turns
    kept: Ints  # the columns of a state that occur often enough to be features
    system: Decisions
    actions: Ints  # the move of each system action
    user: Decisions  # a user's action is a move, and whether they then hang up
    replies: Replies  # one for each step of `user`
    contexts: Ints  # (steps of `user`, 3): the moves before each reply, latest first; -1 for none
    finals: csr_array  # the features of each dialogue's last state


def annotate(corpus: Corpus, extra_moves: Sequence[Move] = ()) -> AnnotatedCorpus:
    """Compute every turn's state. `extra_moves` are those that only a simulated user may make."""
    holding = holds_turn(corpus)
    scripts = [_to_script(dialogue.turns, holding) for dialogue in corpus.dialogues]
    counts = Counter(turn.move for script in scripts for turn in script)
    for speaker, count in Counter(move.speaker for move in counts).items():
        if count > MAX_ACTIONS:
            raise InputError(
                f"{corpus.name} has {count:,} different {speaker} actions, and the limit is "
                f"{MAX_ACTIONS:,}: merge rare acts, and keep values out of intent and slot names"
            )
    tracker = StateTracker(FeatureSet.of(counts), sorted({*counts, *extra_moves}))
    features, finals = _track_features(tracker, scripts)
    kept = np.flatnonzero(np.bincount(features.indices) >= MIN_OCCURRENCES)
    features = features[:, kept]
    turns, lengths = _concatenate(tracker, scripts)
    dialogue_of = np.repeat(np.arange(len(scripts)), lengths)
    by_user = tracker.by_user[turns.moves]

    def decisions(chosen: Bools, labels: Ints) -> tuple[Decisions, Ints]:
        distinct, actions = np.unique(labels[chosen], return_inverse=True)
        counts = np.bincount(dialogue_of[chosen], minlength=len(scripts))
        masks = np.ones((1, len(distinct)), np.int8)
        return Decisions(features[np.flatnonzero(chosen)], actions, masks, counts), distinct

    system, actions = decisions(~by_user, turns.moves)
    user, _ = decisions(by_user, 2 * turns.moves + turns.hang_up)
    contexts = _previous_moves(tracker, turns.moves, dialogue_of)[by_user]
    replies = turns.take(by_user)
    return AnnotatedCorpus(
        tracker, holding, scripts, kept, system, actions, user, replies, contexts, finals[:, kept]
    )


def track(
    tracker: StateTracker,
    scripts: Sequence[Script],
    visit: Callable[[Floats, Ints], None] | None = None,
    states: States | None = None,
) -> States:
    """Update the information states through each dialogue, from `states` or from the start.

    `visit` is given the state before each turn, and that turn's index among all turns.
    """
    turns, lengths = _concatenate(tracker, scripts)
    states = states or States(tracker, len(scripts))
    starts = np.cumsum(lengths) - lengths
    for time in range(lengths.max()):
        rows = np.flatnonzero(lengths > time)
        if visit is not None:
            visit(states.vectors[rows], starts[rows] + time)
        now = turns.take(starts[rows] + time)
        user = tracker.by_user[now.moves]
        if not user.all():
            tracker.system_acts(states, rows[~user], now.moves[~user])
        if user.any():
            tracker.user_acts(states, rows[user], *now.take(user)[:3])
    return states


def chunks(scripts: Sequence[Script]) -> list[Sequence[Script]]:
    return [scripts[start : start + _CHUNK] for start in range(0, len(scripts), _CHUNK)]


def until_first_offer(script: Script) -> Script:
    """Cut a dialogue after the reply to its first offer, as the paper cuts simulated ones."""
    offered = False
    for index, turn in enumerate(script):
        if offered and turn.move.speaker == "user":
            return script[: index + 1]
        offered |= turn.move.speaker == "system" and OFFER in turn.move.acts
    return script


def _to_script(turns: Sequence[LoggedTurn], holding: bool) -> Script:
    """The canonical turns. If the system spoke last without ending, the user hangs up silently."""
    silence = turns[-1].speaker == "system" and END.act() not in turns[-1].acts
    return list(utterances([*turns, LoggedTurn("user", ())] if silence else turns, holding))


def _concatenate(tracker: StateTracker, scripts: Sequence[Script]) -> tuple[Replies, Ints]:
    turns = [turn for script in scripts for turn in script]
    lengths = np.array([len(script) for script in scripts])
    last = np.zeros(len(turns), bool)
    last[np.cumsum(lengths)[lengths > 0] - 1] = True
    moves = np.array([tracker.ids[turn.move] for turn in turns], int)
    confidence = np.array([turn.confidence for turn in turns], np.float32)
    return Replies(moves, confidence, np.array([t.has_text for t in turns], bool), last), lengths


def _track_features(
    tracker: StateTracker, scripts: Sequence[Script]
) -> tuple[csr_array, csr_array]:
    """The state before each turn, and the last state of each dialogue."""
    parts = [_track_chunk(tracker, chunk) for chunk in chunks(scripts)]
    before, finals = (vstack(matrices, "csr") for matrices in zip(*parts, strict=True))
    return before, finals


def _track_chunk(tracker: StateTracker, scripts: Sequence[Script]) -> tuple[csr_array, csr_array]:
    seen: list[tuple[csr_array, Ints]] = []
    states = track(tracker, scripts, lambda vectors, at: seen.append((csr_array(vectors), at)))
    matrices, places = zip(*seen, strict=True)
    return vstack(matrices, "csr")[np.concatenate(places).argsort()], csr_array(states.vectors)


def _previous_moves(tracker: StateTracker, moves: Ints, dialogue_of: Ints) -> Ints:
    spoken = np.flatnonzero(~tracker.releases[moves])
    back = np.searchsorted(spoken, np.arange(len(moves)))[:, None] - np.arange(1, 4)
    earlier = spoken[back.clip(0)]
    return np.where(
        (back >= 0) & (dialogue_of[earlier] == dialogue_of[:, None]), moves[earlier], -1
    )
