"""A synthetic flight-booking corpus modelled on COMMUNICATOR 2001, which is not public.

Eight hand-coded systems with different strategies and recognisers talk to synthetic callers. The
corpus is fixed: it is the same whatever seed the learners get.
"""

from contextlib import suppress
from random import Random
from typing import NamedTuple

from mogp.corpora.corpus import Corpus, LoggedDialogue, LoggedTurn
from mogp.learners.hybrid.dialogues.moves import END, OFFER, RELEASE, Move, SpeechAct, Utterance
from mogp.learners.hybrid.flights.callers import ASK_TRIP, ERROR_RATES, NO, SLOTS, YES, Caller

FLIGHTS = "flights"
_CALLERS_PER_SYSTEM, _CALLS_PER_CALLER = 30, 7
_GREETING = SpeechAct("opening_closing", "greeting_goodbye")  # one act for both, as in COMMUNICATOR


class _Strategy(NamedTuple):
    name: str
    open_question: float  # the chance of starting with "What are your travel plans?"
    ask_below: float  # asks for a yes when a slot's confidence is below this
    echo: float  # the chance of confirming a slot implicitly otherwise
    summary: float  # the chance of confirming the whole trip before searching
    wordiness: float  # the chance of each instruction, acknowledgement and apology
    retries: int  # the failed attempts that the system tolerates in one call
    order: tuple[int, ...] = (0, 1, 2, 3)


_SYSTEMS = (
    _Strategy("echoing", 0.2, 0.0, 0.95, 0.0, 0.3, 6),
    _Strategy("careful", 0.0, 1.0, 0.0, 0.0, 0.5, 8),
    _Strategy("trusting", 0.9, 0.0, 0.15, 0.0, 0.1, 5),
    _Strategy("summarising", 0.7, 0.0, 0.0, 0.95, 0.3, 6, (1, 0, 2, 3)),
    _Strategy("adaptive", 0.6, 0.55, 0.8, 0.0, 0.2, 7),
    _Strategy("wordy", 0.1, 0.3, 0.7, 0.6, 0.9, 8),
    _Strategy("impatient", 0.5, 0.45, 0.4, 0.1, 0.2, 1, (1, 2, 3, 0)),
    _Strategy("erratic", 0.5, 0.5, 0.4, 0.4, 0.5, 4, (2, 0, 1, 3)),
)


def flights_corpus() -> Corpus:
    rng, dialogues = Random(2001), []
    for strategy, error_rate in zip(_SYSTEMS, ERROR_RATES, strict=True):
        for person in range(_CALLERS_PER_SYSTEM):
            traits = Caller.draw_traits(rng)
            for _ in range(_CALLS_PER_CALLER):
                caller = Caller(rng, error_rate, *traits)
                turns = _Call(strategy, caller, rng).run()
                user = f"{strategy.name} {person}"
                dialogues.append(LoggedDialogue(user, strategy.name, turns, caller.questionnaire()))
    return Corpus(FLIGHTS, dialogues, synthetic=True)


class _HungUpError(Exception):
    pass


class _Call:
    """One system's side of a call."""

    def __init__(self, strategy: _Strategy, caller: Caller, rng: Random) -> None:
        self.strategy, self.caller, self.rng = strategy, caller, rng
        self.turns: list[Utterance] = []
        self.saying: list[SpeechAct] = []
        self.filled: set[str] = set()
        self.unchecked: dict[str, float] = {}  # the confidence of each new value
        self.failures = 0

    def run(self) -> tuple[LoggedTurn, ...]:
        with suppress(_HungUpError):
            self.say(_GREETING)
            self.maybe_say(SpeechAct("instruction", "how_to_speak"))
            if self.rng.random() < self.strategy.open_question:
                self.ask(ASK_TRIP)
            if self.fill_slots():
                self.offer_flights()
            else:
                self.say(SpeechAct("apology", "giving_up"))
            self.say(_GREETING)
            self.say(END)
        return tuple(utterance.turn() for utterance in self.turns)

    def fill_slots(self) -> bool:
        """Fill and check the slots. False if the system runs out of patience."""
        summarise = self.rng.random() < self.strategy.summary
        while self.failures <= self.strategy.retries:
            doubtful = [
                slot for slot, score in self.unchecked.items() if score < self.strategy.ask_below
            ]
            if doubtful:
                self.check(doubtful[:1])
                continue
            echoed = [slot for slot in self.unchecked if self.rng.random() < self.strategy.echo]
            self.unchecked.clear()
            for slot in echoed:
                self.say(SpeechAct("implicit_confirm", slot))
            if missing := [SLOTS[at] for at in self.strategy.order if SLOTS[at] not in self.filled]:
                self.ask(SpeechAct("request", missing[0]), doubted=echoed)
            elif summarise:
                summarise = not self.check(list(SLOTS))
            else:
                return True
        return False

    def offer_flights(self) -> None:
        self.maybe_say(SpeechAct("status_report", "searching"))
        for _ in range(2):
            self.say(SpeechAct("present_info", "flight"))
            self.maybe_say(SpeechAct("present_info", "price"))
            self.say(OFFER)
            if YES in self.listen():
                self.say(SpeechAct("acknowledgement", "booking"))
                break
        for extra in ("hotel", "car"):
            if self.rng.random() < self.strategy.wordiness:
                self.say(SpeechAct("request", extra))
                self.listen()

    def ask(self, question: SpeechAct, doubted: list[str] | None = None) -> None:
        self.say(question)
        heard = self.listen()
        if heard == (NO,):
            self.filled -= set(doubted or ())
        if any(act.intent == "inform" for act in heard):
            self.maybe_say(SpeechAct("acknowledgement", "answer"))
        else:
            self.apologise()

    def check(self, slots: list[str]) -> bool:
        self.say(*(SpeechAct("confirm", slot) for slot in slots))
        heard = self.listen()
        if YES in heard or heard == (NO,):
            self.unchecked = {s: p for s, p in self.unchecked.items() if s not in slots}
        if heard == (NO,):
            self.filled -= set(slots)
        if YES not in heard:
            self.apologise()
        return YES in heard

    def apologise(self) -> None:
        self.failures += 1
        self.maybe_say(SpeechAct("apology", "misheard"))
        if self.failures > 1:
            self.maybe_say(SpeechAct("instruction", "how_to_correct"))

    def maybe_say(self, act: SpeechAct) -> None:
        if self.rng.random() < self.strategy.wordiness:
            self.say(act)

    def say(self, *acts: SpeechAct) -> None:
        self.turns.append(Utterance(Move("system", acts)))
        self.saying += acts

    def listen(self) -> tuple[SpeechAct, ...]:
        reply = self.caller.reply(self.saying)
        self.turns += [Utterance(Move("system", (RELEASE,))), reply]
        self.saying = []
        if self.caller.gives_up:
            raise _HungUpError
        given = [act.slot for act in reply.move.acts if act.intent == "inform"]
        self.filled.update(given)
        self.unchecked.update(dict.fromkeys(given, reply.confidence))
        return reply.move.acts
