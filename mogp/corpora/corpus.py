"""Logged dialogues, whatever format they came in, and the reward that their outcomes earn."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict
from pydantic_core import from_json

from mogp.core.acts import Act
from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.errors import InputError
from mogp.core.records import Record

# Table 2 of Henderson, Lemon and Georgila (2008).
REWARD_WEIGHTS = MappingProxyType(
    {
        "success": 100.0,
        "perceived_success": 100.0,
        "task_ease": 36.0,
        "comprehension_ease": 28.0,
        "as_expected": 32.0,
        "future_use": 36.0,
    }
)
MAX_TURNS = 2000
_VERDICTS = ("success", "perceived_success")


class Hypothesis(NamedTuple):
    acts: tuple[Act, ...]
    score: float


class LoggedTurn(NamedTuple):
    """One decision of the system, or what it heard of one reply."""

    speaker: Literal["system", "user"]
    acts: tuple[Act, ...]
    confidence: float | None = None
    has_text: bool = False
    alternatives: tuple[Hypothesis, ...] = ()  # the rest of the N-best list
    said: tuple[Act, ...] | None = None  # the user's true acts, where they were annotated

    @property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        """The N-best list. Acts with no confidence score are taken as certain."""
        score = 1.0 if self.confidence is None else self.confidence
        return (Hypothesis(self.acts, score), *self.alternatives)


@dataclass(frozen=True)
class LoggedDialogue:
    user: str  # folds never split one user's dialogues; empty if unknown
    system: str  # which system or policy handled it
    turns: tuple[LoggedTurn, ...]
    outcome: Mapping[str, float]  # any of the keys of REWARD_WEIGHTS, each from 0 to 1


@dataclass(frozen=True)
class Corpus:
    name: str
    dialogues: Sequence[LoggedDialogue]
    synthetic: bool = False
    notes: tuple[str, ...] = ()  # how it was read

    @classmethod
    def of(cls, name: str, dialogues: Sequence[LoggedDialogue], notes: Iterable[str] = ()) -> Self:
        """Leave out, and count, the dialogues in which the system never acted."""
        kept = [each for each in dialogues if any(t.speaker == "system" for t in each.turns)]
        if skipped := len(dialogues) - len(kept):
            note = (
                f"Skipped {skipped:,} of {len(dialogues):,} dialogues, for having no system turn."
            )
            notes = (*notes, note)
        return cls(name, kept, notes=tuple(notes))

    @property
    def users(self) -> Ints:
        """A number for each dialogue's user. A dialogue that names none has one of its own."""
        numbers: dict[str | int, int] = {}
        names = (dialogue.user or index for index, dialogue in enumerate(self.dialogues))
        return np.array([numbers.setdefault(name, len(numbers)) for name in names], int)

    def answers(self, question: str) -> Floats | None:
        """One outcome of every dialogue, with the mean where it is missing; None if all are."""
        found = np.array([dialogue.outcome.get(question, np.nan) for dialogue in self.dialogues])
        return None if np.isnan(found).all() else np.nan_to_num(found, nan=np.nanmean(found))

    def final_rewards(self, weights: Mapping[str, float] = REWARD_WEIGHTS) -> Floats | None:
        """Each dialogue's weighted sum of outcomes, or None if no dialogue has any."""
        if not any(dialogue.outcome for dialogue in self.dialogues):
            return None
        terms = [
            weight * answers
            for question, weight in weights.items()
            if weight and (answers := self.answers(question)) is not None
        ]
        if not terms:
            wanted = ", ".join(question for question, weight in weights.items() if weight)
            raise InputError(
                f"{self.name} has no outcome to learn from: no dialogue gives any of {wanted}"
            )
        return np.sum(terms, axis=0)

    def success(self, weights: Mapping[str, float] = REWARD_WEIGHTS) -> Floats | None:
        """Actual success, or else perceived success, or else a reward of over half the best."""
        for question in _VERDICTS:
            if (answers := self.answers(question)) is not None:
                return answers
        rewards = self.final_rewards(weights)
        return None if rewards is None else (rewards > rewards.max() / 2).astype(float)

    def success_is_known(self) -> Bools:
        """For each dialogue, whether `success` is its own, and not the mean of the others."""
        outcomes = [dialogue.outcome for dialogue in self.dialogues]
        for question in _VERDICTS:
            if any(known := [question in outcome for outcome in outcomes]):
                return np.array(known)
        return np.array([bool(outcome) for outcome in outcomes])


def reward_weights(changes: Mapping[str, float] | None) -> dict[str, float]:
    """The default weights, with some of them replaced."""
    for name, weight in (changes or {}).items():
        if name not in REWARD_WEIGHTS:
            raise InputError(f"the reward has no term {name!r}: use {', '.join(REWARD_WEIGHTS)}")
        if not isinstance(weight, Real) or not 0 <= float(weight) < 1e9:
            raise InputError(f"the weight of {name} must be from 0 to 1e9, not {weight!r}")
    weights = {
        name: float(weight) for name, weight in {**REWARD_WEIGHTS, **(changes or {})}.items()
    }
    if not any(weights.values()):
        raise InputError("at least one term of the reward needs a weight above 0")
    return weights


def checked_turns(turns: Iterable[LoggedTurn], where: str) -> tuple[LoggedTurn, ...]:
    if len(turns := tuple(turns)) > MAX_TURNS:
        raise InputError(f"{where}: the dialogue has over {MAX_TURNS:,} turns")
    return turns


def require_distinct(entries: Iterable[tuple[str, str | None, LoggedDialogue]]) -> None:
    """Refuse a named dialogue that appears twice. An entry is (where, name, dialogue)."""
    first_places: dict[tuple[str, tuple[LoggedTurn, ...]], str] = {}
    for where, name, dialogue in entries:
        if name and (first := first_places.setdefault((name, dialogue.turns), where)) != where:
            raise InputError(
                f"{where}: dialogue {name!r:.60} repeats the one at {first.rpartition(', ')[2]}. "
                "If an export was appended twice, delete one copy"
            )


def parse_json(content: bytes, where: str) -> Any:
    try:
        return from_json(content.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise InputError(f"{where}: not valid JSON ({error})") from error


class ForeignRecord(Record):
    """A record that another program wrote: fields that we do not use are ignored."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    @classmethod
    def parsed(cls, content: bytes, where: str) -> Self:
        return cls.checked(parse_json(content, where), where)
