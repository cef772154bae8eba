"""Readable records of dialogues, and objectives that users compute from them."""

from collections.abc import Callable
from dataclasses import dataclass

from mogp.dialogue.database import CodedDomain
from mogp.dialogue.notation import format_act, format_items
from mogp.dialogue.simulator import Dialogue


@dataclass(frozen=True)
class Exchange:
    """What the user said, the scored acts that the system heard, and its reply."""

    user: str
    heard: tuple[tuple[str, float], ...]
    system: str


@dataclass(frozen=True)
class Transcript:
    """A dialogue after the system's opening `hello()`. `goal` is the user's first goal."""

    goal: str
    turns: tuple[Exchange, ...]
    success: bool

    def lines(self) -> list[str]:
        lines = [f"Goal: {self.goal}", "System: hello()"]
        for turn in self.turns:
            best = turn.heard[0][0]
            misheard = "" if best == turn.user else f"  [heard as {best}]"
            lines += [f"User: {turn.user}{misheard}", f"System: {turn.system}"]
        return lines

    def __str__(self) -> str:
        outcome = "Success" if self.success else "Failure"
        return "\n".join([*self.lines(), f"{outcome} at turn {len(self.turns)}"])


@dataclass(frozen=True)
class Objective:
    """An objective of your own: `scale` x `measure(transcript)`, paid when a dialogue ends."""

    name: str
    measure: Callable[[Transcript], float]
    scale: float = 1.0


class Recorder:
    """Builds the transcript of one simulated dialogue, starting after the user's first act."""

    def __init__(self, coded: CodedDomain, dialogue: Dialogue) -> None:
        self._coded, self._dialogue = coded, dialogue
        goal = dialogue.user.goal
        constraints, questions = (
            format_items(coded, act) for act in (goal.constraints, goal.requests)
        )
        self._goal = f"{constraints}; asks for {questions}"
        self._turns: list[Exchange] = []
        self._success = False
        self._note_user()

    def note_step(self, success: bool) -> None:
        reply = format_act(self._coded, self._dialogue.system.act)
        self._turns.append(Exchange(self._said, self._heard, reply))
        self._success = success
        self._note_user()

    def _note_user(self) -> None:
        heard = self._dialogue.heard
        self._said = format_act(self._coded, self._dialogue.said)
        self._heard = tuple(
            (format_act(self._coded, heard.acts[rank]), float(heard.scores[rank]))
            for rank in range(heard.count)
        )

    @property
    def transcript(self) -> Transcript:
        return Transcript(self._goal, tuple(self._turns), self._success)
