"""The synthetic callers behind the flights corpus, and the recogniser that mishears them."""

import itertools
from collections.abc import Sequence
from random import Random

import numpy as np

from mogp.core.arrays import Bools
from mogp.learners.hybrid.dialogues.annotation import Replies
from mogp.learners.hybrid.dialogues.moves import OFFER, Move, SpeechAct, Utterance
from mogp.learners.hybrid.dialogues.states import StateTracker
from mogp.learners.hybrid.dialogues.users import Prompt

SLOTS = ("orig_city", "dest_city", "depart_date", "depart_time")
ASK_TRIP = SpeechAct("request", "trip")
YES, NO = SpeechAct("affirm"), SpeechAct("negate")
# Each system's share of misrecognised slots and answers.
ERROR_RATES = (0.12, 0.16, 0.19, 0.21, 0.23, 0.25, 0.28, 0.32)


class Caller:
    """One call. Only the caller knows which of the values that the system holds are wrong."""

    def __init__(self, rng: Random, error_rate: float, talkative: float, patience: float) -> None:
        self.rng, self.error_rate = rng, error_rate
        self.talkative, self.patience = talkative, patience
        self.correct: dict[str, bool] = {}  # for each slot that the system holds
        self.heard_actions = self.corrections = 0
        self.offered = self.booked = False

    @staticmethod
    def draw_traits(rng: Random) -> tuple[float, float]:
        """How readily a person volunteers a slot, and how many system actions they sit through."""
        return rng.uniform(0.0, 0.4), rng.uniform(25, 90)

    @property
    def gives_up(self) -> bool:
        return self.heard_actions > self.patience

    def reply(self, acts: Sequence[SpeechAct]) -> Utterance:
        """What the system hears in answer to the acts of its turn."""
        self.heard_actions += len(acts)
        answer, slots = self._choose_reply(acts)
        heard, clean = [], True
        if answer is not None:
            clean = self.rng.random() >= self.error_rate / 2
            heard += [answer] if clean else []
        for slot in slots:
            draw = self.rng.random() / self.error_rate  # under 0.6: a wrong value; under 1: lost
            clean &= draw >= 1
            if not 0.6 <= draw < 1:
                self.correct[slot] = draw >= 1
                heard.append(SpeechAct("inform", slot))
        confidence = self.rng.triangular(0.3, 1, 0.9) if clean else self.rng.triangular(0.05, 0.9)
        spoke = answer is not None or bool(slots)
        return Utterance(Move("user", tuple(sorted(heard))), confidence, spoke)

    def questionnaire(self) -> dict[str, float]:
        """Five-point ratings, rescaled to [0, 1], that fall with failure, length and repairs."""
        satisfaction = (
            0.55 + 0.4 * self.booked - 0.006 * self.heard_actions - 0.05 * self.corrections
        )
        ratings = {
            question: min(max(round(4 * self.rng.gauss(satisfaction, 0.2)), 0), 4) / 4
            for question in ("task_ease", "comprehension_ease", "as_expected", "future_use")
        }
        perceived = self.rng.random() < (0.95 if self.booked else 0.25 * self.offered)
        return {"success": float(self.booked), "perceived_success": float(perceived), **ratings}

    def _choose_reply(self, acts: Sequence[SpeechAct]) -> tuple[SpeechAct | None, list[str]]:
        checked = [act.slot for act in acts if act.intent == "confirm"]
        echoed = [act.slot for act in acts if act.intent == "implicit_confirm"]
        noticed = checked + [slot for slot in echoed if self.rng.random() < 0.7]
        if wrong := [slot for slot in SLOTS if slot in noticed and not self.correct.get(slot)]:
            self.corrections += 1
            return NO, wrong if self.rng.random() < 0.8 else []
        if OFFER in acts:
            suits = all(self.correct.get(slot) for slot in SLOTS)
            self.offered, self.booked = True, self.booked or suits
            return YES if suits else NO, []
        asked = [act.slot for act in acts if act.intent == "request"][-1:]
        if asked and asked[0] not in (*SLOTS, ASK_TRIP.slot):
            return NO, []  # a hotel or a car
        eagerness = 0.0 if not asked else self.talkative + 0.4 * (asked == [ASK_TRIP.slot])
        slots = [
            slot
            for slot in SLOTS
            if slot in asked or (slot not in self.correct and self.rng.random() < eagerness)
        ]
        return YES if checked else None, slots


def caller_moves() -> list[Move]:
    """Every reply that the system can hear."""
    return [
        Move("user", tuple(sorted([*answer, *(SpeechAct("inform", slot) for slot in slots)])))
        for answer in ((), (YES,), (NO,))
        for size in range(len(SLOTS) + 1)
        for slots in itertools.combinations(SLOTS, size)
    ]


class TrueCallers:
    """Fresh callers as a simulated user, each heard through one of the systems' recognisers."""

    def __init__(self, tracker: StateTracker, seed: int) -> None:
        self._tracker, self._seed = tracker, seed
        self._callers: dict[int, Caller] = {}

    def reply(self, prompt: Prompt) -> Replies:
        turns, hang_up = [], []
        for row, said in zip(prompt.rows.tolist(), prompt.said.tolist(), strict=True):
            if row not in self._callers:
                rng = Random(self._seed << 32 | row)
                self._callers[row] = Caller(rng, rng.choice(ERROR_RATES), *Caller.draw_traits(rng))
            turns.append(self._callers[row].reply(self._system_turn(said)))
            hang_up.append(self._callers[row].gives_up)
        return Replies(
            np.array([self._tracker.ids[turn.move] for turn in turns]),
            np.array([turn.confidence for turn in turns]),
            np.array([turn.has_text for turn in turns]),
            np.array(hang_up),
        )

    def booked(self, count: int) -> Bools:
        """Whether each call really succeeded."""
        return np.array(
            [row in self._callers and self._callers[row].booked for row in range(count)]
        )

    def _system_turn(self, said: list[int]) -> list[SpeechAct]:
        acts: list[SpeechAct] = []
        for index in said:
            if index < 0 or self._tracker.moves[index].speaker == "user":
                break
            acts[:0] = self._tracker.moves[index].acts
        return acts
