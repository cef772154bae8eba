"""Logged turns as the learner sees them: speech acts and their tasks, without slot values."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from mogp.core.acts import NAME, Act, Item, format_acts
from mogp.corpora.corpus import Corpus, LoggedTurn

# In these acts a value states a constraint, as it does for the simulator's tracker.
_STATE_CONSTRAINTS = ("hello", "affirm", "negate", "reqalts", "request")
_QUESTIONS = ("request", "select", "confirm")


class SpeechAct(NamedTuple):
    """A speech act and its task, which is a slot or nothing."""

    intent: str
    slot: str = ""

    def __str__(self) -> str:
        return f"{self.intent}({self.slot})" if self.slot else self.intent

    def act(self) -> Act:
        return Act(self.intent, (Item(self.slot),) if self.slot else ())


RELEASE, END = SpeechAct("release_turn"), SpeechAct("end_dialogue")
OFFER, NO_MATCH = SpeechAct("offer"), SpeechAct("no_match")


class Move(NamedTuple):
    """An action of the system or of the user."""

    speaker: Literal["system", "user"]
    acts: tuple[SpeechAct, ...]

    def __str__(self) -> str:
        return format_acts(self.acts)


class Utterance(NamedTuple):
    move: Move
    confidence: float = 0.0  # 0 where none was logged
    has_text: bool = False

    def turn(self) -> LoggedTurn:
        acts = tuple(act.act() for act in self.move.acts)
        return LoggedTurn(self.move.speaker, acts, self.confidence or None, self.has_text)


def holds_turn(corpus: Corpus) -> bool:
    """Whether the system may take several decisions before the user replies."""
    return any(
        first.speaker == "system" and (second.speaker == "system" or RELEASE.act() in first.acts)
        for dialogue in corpus.dialogues
        for first, second in itertools.pairwise(dialogue.turns)
    )


def utterances(turns: Iterable[LoggedTurn], holds_turn: bool) -> Iterator[Utterance]:
    """Turns in their canonical form.

    Whether a search finds anything is up to the database, not the policy. So `canthelp` becomes
    `offer`, and its result arrives with the next reply, as `no_match`. With `holds_turn` the
    system acts until it says `release_turn`, which is added where a log leaves it out.
    """
    unmatched, speaking, asked = False, False, ""
    for turn in turns:
        if turn.speaker == "system":
            acts = {new for act in turn.acts for new in _system_speech_acts(act)}
            acts = {END} if END in acts else acts
            unmatched |= any(act.finds_nothing for act in turn.acts)
            speaking, asked = acts != {RELEASE}, asked_slot(turn.acts) or asked
        else:
            if holds_turn and speaking:
                yield Utterance(Move("system", (RELEASE,)))
            acts = {new for act in turn.acts for new in _user_speech_acts(act, asked)}
            acts |= {NO_MATCH} if unmatched else set()
            unmatched, speaking, asked = False, False, ""
        move = Move(turn.speaker, tuple(sorted(acts)))
        yield Utterance(move, turn.confidence or 0.0, turn.has_text)


def asked_slot(prompt: Iterable[Act]) -> str:
    """The slot that `=dontcare` answers: as in DSTC2's baseline tracker, a question's."""
    asked = [act.items[0].slot for act in prompt if act.intent in _QUESTIONS and act.items]
    return asked[-1] if asked else ""


def without_values(turn: LoggedTurn) -> LoggedTurn:
    """A turn as policies of format 1 read it: with no values, and `!` after a negated slot."""
    acts = (
        Act(act.intent, tuple(Item(i.slot + "!" * i.negated) for i in act.items if i.slot))
        for act in turn.acts
    )
    return turn._replace(acts=tuple(acts))


def _system_speech_acts(act: Act) -> list[SpeechAct]:
    slots = [item.slot for item in act.items if not item.negated] or [""]
    if act.finds_nothing:
        return [OFFER, *(SpeechAct("inform", slot) for slot in slots if slot not in ("", NAME))]
    pairs = [SpeechAct(_intent(act), slot) for slot in slots]
    return [OFFER if act.intent == "offer" or pair == ("inform", NAME) else pair for pair in pairs]


def _user_speech_acts(act: Act, asked: str) -> list[SpeechAct]:
    intent, pairs = _intent(act), []
    for item in act.items:
        slot = item.slot or asked
        if item.negated:
            pairs.append(SpeechAct("negate", slot))
        elif item.value is not None and act.intent in _STATE_CONSTRAINTS:
            pairs += [SpeechAct("inform", slot), *[SpeechAct(intent)] * (intent != "request")]
        else:
            corrects = act.intent == "deny" and SpeechAct(intent, slot) in pairs  # deny(a=1, a=2)
            pairs.append(SpeechAct("inform" if corrects and item.value else intent, slot))
    return pairs or [SpeechAct(intent)]


def _intent(act: Act) -> str:
    return "negate" if act.intent == "deny" else act.intent
