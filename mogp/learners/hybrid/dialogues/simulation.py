"""Dialogues ("calls") between a policy and a simulated user, and their scores.

"The paper" is Henderson, Lemon and Georgila (2008), sections 3.1 and 3.2. To "release" is to hand
the turn to the user: in some corpora the system may act several times before it does.
"""

from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Ints
from mogp.learners.hybrid.dataset import Measures
from mogp.learners.hybrid.dialogues.annotation import AnnotatedCorpus
from mogp.learners.hybrid.dialogues.states import States
from mogp.learners.hybrid.dialogues.users import Prompt, User
from mogp.learners.hybrid.models.combination import Chooser, DecisionCounts

SLOT_SCORE, TASK_SCORE = "slot_score", "task_score"
MAX_STATES = 100
MAX_ACTIONS_IN_TURN = 10


class CallRules(NamedTuple):
    close_after_offer: bool  # the user may reply once to the first offer
    user_opens: float  # the share of calls in which the user speaks first


def simulate(
    corpus: AnnotatedCorpus, rules: CallRules, choose: Chooser, user: User, count: int, seed: int
) -> "SimulatedCalls":
    """Simulate `count` calls. `choose` is given all columns of a state, the rare ones too."""
    rng = np.random.default_rng(seed)
    calls = SimulatedCalls(corpus, rules, count)
    draws = rng.random((MAX_STATES + 1, count, 2))
    users_turn = rng.random(count) < rules.user_opens
    for round_draws in draws:
        calls.system_turn(np.flatnonzero(calls.open & ~users_turn), choose)
        if not calls.open.any():
            break
        rows = np.flatnonzero(calls.open)
        prompt = Prompt(rows, calls.states.vectors[rows], calls.said[rows], round_draws[rows])
        calls.user_turn(prompt, user)
        users_turn[:] = False
    calls.save_offer_state(np.arange(count))
    return calls


class SimulatedCalls:
    """Calls in progress. `at_offer` is the state after the first offer's reply, or the last."""

    def __init__(self, corpus: AnnotatedCorpus, rules: CallRules, count: int) -> None:
        self.corpus, self.tracker, self.rules = corpus, corpus.tracker, rules
        self.states, self.counts = States(self.tracker, count), DecisionCounts()
        self.at_offer = States(self.tracker, count)
        self.open, self._saved = np.ones(count, bool), np.zeros(count, bool)
        # Each call's latest moves by either speaker, newest first, without releases; -1 for none.
        self.said = np.full((count, MAX_ACTIONS_IN_TURN), -1)

    def system_turn(self, rows: Ints, choose: Chooser) -> None:
        tracker, states = self.tracker, self.states
        while len(rows) > 0:
            choices = choose(states.vectors[rows], self.corpus.system.masks)
            self.counts.add(choices)
            moves = self.corpus.actions[choices.actions]
            tracker.system_acts(states, rows, moves)
            self._record(rows, moves, tracker.ends[moves])
            rows = rows[self.open[rows] & ~tracker.releases[moves] & self.corpus.holds_turn]
            if (at_limit := states.in_turn[rows] >= MAX_ACTIONS_IN_TURN).any():
                release = np.full(at_limit.sum(), tracker.releases.argmax())
                tracker.system_acts(states, rows[at_limit], release)
                rows = rows[~at_limit]

    def user_turn(self, prompt: Prompt, user: User) -> None:
        offered = self.states.offering[prompt.rows]
        replies = user.reply(prompt)
        self.tracker.user_acts(self.states, prompt.rows, *replies[:3])
        self.save_offer_state(prompt.rows[offered])
        ending = replies.hang_up | (offered & self.rules.close_after_offer)
        self._record(prompt.rows, replies.moves, ending)

    def save_offer_state(self, rows: Ints) -> None:
        rows = rows[~self._saved[rows]]
        self._saved[rows] = True
        self.at_offer.vectors[rows] = self.states.vectors[rows]
        self.at_offer.cost[rows] = self.states.cost[rows]

    def _record(self, rows: Ints, moves: Ints, ending: Bools) -> None:
        self.open[rows] = ~ending & (self.states.number[rows] < MAX_STATES)
        spoken = ~self.tracker.releases[moves]
        self.said[rows[spoken]] = np.column_stack([moves[spoken], self.said[rows[spoken], :-1]])


def score_states(states: States, scored_slots: Bools, has_offers: bool) -> Measures:
    """The paper's score and its parts, and the task score.

    Filling all slots earns 100, as does confirming them: 25 each for the paper's four. The task
    score gives 100 if something was offered and no request is unanswered. Each action costs 1.
    """
    points = np.where(scored_slots, 100 / max(scored_slots.sum(), 1), 0)
    filled, confirmed = states["Filled"] @ points, states["Confirmed"] @ points
    length = -states.cost.astype(float)
    measures = {
        SLOT_SCORE: filled + confirmed + length,
        "no_confirmation": filled + length,
        "filled": filled,
        "confirmed": confirmed,
        "length": length,
    }
    if has_offers:
        measures[TASK_SCORE] = 100 * completed(states) + length
    return measures


def completed(states: States) -> Bools:
    """Whether something was offered, and no request of the user is unanswered."""
    return (states["Offered"] * states["NothingOwed"])[:, 0] > 0
