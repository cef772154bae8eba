"""DSTC2 (Henderson, Thomson and Williams 2014): a log.json and a label.json for each call.

Turns come from the log alone, which is all that the running system saw.
"""

from pydantic import AliasPath, Field

from mogp.core.errors import InputError
from mogp.sources.logs.readers.acts import Act, Turn, make_act
from mogp.sources.logs.readers.corpus import Dialogue, Foreign, checked_turns

_AGREEMENT = ("strongly disagree", "slightly disagree", "slightly agree", "agree", "strongly agree")


class _Act(Foreign):
    act: str
    slots: list[tuple[str, str]]

    def pairs(self) -> list[Act]:
        # A request keeps its slot's name where other acts have a value.
        slots = [value if slot == "slot" else slot for slot, value in self.slots]
        return [make_act(self.act, slot) for slot in slots or [""]]


class _Hypothesis(Foreign):
    acts: list[_Act] = Field(alias="slu-hyp")
    score: float


class _Exchange(Foreign):
    prompt: list[_Act] = Field(validation_alias=AliasPath("output", "dialog-acts"))
    heard: _Hypothesis | None = Field(
        None, validation_alias=AliasPath("input", "live", "slu-hyps", 0)
    )
    words: str = Field("", validation_alias=AliasPath("input", "live", "asr-hyps", 0, "asr-hyp"))
    received: dict = Field(alias="input")

    def turns(self) -> tuple[Turn, Turn]:
        prompt = tuple(pair for act in self.prompt for pair in act.pairs())
        asked = next((act.slot for act in prompt if act.intent == "request"), "")
        asked = asked or next((act.slot for act in prompt if act.intent != "offer"), "")
        heard = self.heard.acts if self.heard else []
        reply = tuple(
            pair._replace(slot=asked) if pair.slot == "this" else pair
            for act in heard
            for pair in act.pairs()
        )
        confidence = min(max(self.heard.score, 0.0), 1.0) if self.heard else 0.0
        return Turn("system", prompt), Turn("user", reply, confidence, bool(self.words))


class _Log(Foreign):
    caller: str = Field(alias="caller-id")
    manager: str = Field("", validation_alias=AliasPath("system-specific", "dialog-manager"))
    turns: list[_Exchange]


class _Feedback(Foreign):
    success: bool | None = None
    questionnaire: list[tuple[str, str]] = Field(default_factory=list)


class _Label(Foreign):
    feedback: _Feedback = Field(validation_alias=AliasPath("task-information", "feedback"))


def read_call(content: bytes, where: str) -> Dialogue:
    """A log.json, as a dialogue that still lacks its outcome."""
    log = _Log.parsed(content, where)
    turns = checked_turns([turn for exchange in log.turns for turn in exchange.turns()], where)
    return Dialogue(log.caller, f"manager {log.manager}" if log.manager else "", turns, {})


def read_outcome(content: bytes, where: str) -> dict[str, float]:
    """The caller's own verdict and rating, from a label.json."""
    feedback = _Label.parsed(content, where).feedback
    outcome = {} if feedback.success is None else {"perceived_success": float(feedback.success)}
    for _, answer in feedback.questionnaire[:1]:
        if answer not in _AGREEMENT:
            raise InputError(f"{where}: the answer {answer!r} is none of {', '.join(_AGREEMENT)}")
        outcome["comprehension_ease"] = _AGREEMENT.index(answer) / 4
    return outcome
