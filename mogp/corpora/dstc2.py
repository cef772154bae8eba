"""DSTC2 and 3 (Henderson, Thomson and Williams 2014): a log.json and a label.json for each call.

The running system saw only the log. The label adds the outcome and what was truly said.
"""

from dataclasses import replace

from pydantic import AliasPath, Field

from mogp.core.acts import Act, Item, make_act, make_item
from mogp.core.errors import InputError
from mogp.core.tables import fold
from mogp.corpora.corpus import (
    ForeignRecord,
    Hypothesis,
    LoggedDialogue,
    LoggedTurn,
    checked_turns,
)

# DSTC2's five answers are evenly spaced. DSTC3 adds one between two of them, and a misspelling.
_AGREEMENT = {
    "strongly disagree": 0.0,
    "disagree": 0.125,
    "slightly disagree": 0.25,
    "lightly disagree": 0.25,
    "slightly agree": 0.5,
    "agree": 0.75,
    "strongly agree": 1.0,
}


class _Act(ForeignRecord):
    act: str
    slots: list[tuple[str, str]]


def _to_acts(acts: list[_Act]) -> tuple[Act, ...]:
    return tuple(make_act(act.act, [_to_item(*pair) for pair in act.slots]) for act in acts)


def _to_item(slot: str, value: str) -> Item:
    if slot == "slot":  # a request keeps its slot's name where other acts have a value
        return make_item(value)
    return make_item("" if slot == "this" else slot, value)


class _Hypothesis(ForeignRecord):
    acts: list[_Act] = Field(alias="slu-hyp")
    score: float


class _Exchange(ForeignRecord):
    prompt: list[_Act] = Field(validation_alias=AliasPath("output", "dialog-acts"))
    heard: list[_Hypothesis] = Field([], validation_alias=AliasPath("input", "live", "slu-hyps"))
    words: str = Field("", validation_alias=AliasPath("input", "live", "asr-hyps", 0, "asr-hyp"))
    received: dict = Field(alias="input")

    def turns(self) -> tuple[LoggedTurn, LoggedTurn]:
        heard = [Hypothesis(_to_acts(each.acts), min(max(each.score, 0), 1)) for each in self.heard]
        acts, confidence = heard[0] if heard else ((), None)
        reply = LoggedTurn("user", acts, confidence, bool(self.words), tuple(heard[1:]))
        return LoggedTurn("system", _to_acts(self.prompt)), reply


class _Log(ForeignRecord):
    caller: str = Field(alias="caller-id")
    manager: str = Field("", validation_alias=AliasPath("system-specific", "dialog-manager"))
    turns: list[_Exchange]


def read_call(content: bytes, where: str) -> LoggedDialogue:
    """A log.json, as a dialogue that still lacks its label."""
    log = _Log.parsed(content, where)
    turns = checked_turns((turn for exchange in log.turns for turn in exchange.turns()), where)
    return LoggedDialogue(log.caller, f"manager {log.manager}" if log.manager else "", turns, {})


class _Feedback(ForeignRecord):
    success: bool | None = None
    questionnaire: tuple[tuple[str, str], ...] = ()


class _Annotation(ForeignRecord):
    acts: list[_Act] | None = Field(None, validation_alias=AliasPath("semantics", "json"))


class Label(ForeignRecord):
    """A label.json."""

    feedback: _Feedback = Field(validation_alias=AliasPath("task-information", "feedback"))
    turns: tuple[_Annotation, ...] = ()

    def applied_to(self, call: LoggedDialogue, where: str) -> LoggedDialogue:
        turns = list(call.turns)
        for at, annotation in zip(range(1, len(turns), 2), self.turns, strict=False):
            if annotation.acts is not None:
                turns[at] = turns[at]._replace(said=_to_acts(annotation.acts))
        return replace(call, turns=tuple(turns), outcome=self._outcome(where))

    def _outcome(self, where: str) -> dict[str, float]:
        """The caller's own verdict and rating."""
        verdict = self.feedback.success
        outcome = {} if verdict is None else {"perceived_success": float(verdict)}
        for _, answer in self.feedback.questionnaire[:1]:
            if fold(answer) not in _AGREEMENT:
                known = ", ".join(_AGREEMENT)
                raise InputError(f"{where}: the answer {answer!r:.60} is none of {known}")
            outcome["comprehension_ease"] = _AGREEMENT[fold(answer)]
        return outcome
