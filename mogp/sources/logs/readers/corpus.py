"""Logged dialogues, whatever format they came in, and the reward that their outcomes earn."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict
from pydantic_core import from_json

from mogp.core.arrays import Floats, Ints
from mogp.core.errors import InputError
from mogp.core.records import Record
from mogp.sources.logs.readers.acts import RELEASE, Turn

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


@dataclass(frozen=True)
class Dialogue:
    user: str  # folds never split one user's dialogues; empty if unknown
    system: str  # which system or policy handled it
    turns: tuple[Turn, ...]
    outcome: Mapping[str, float]  # any of the keys of REWARD_WEIGHTS, each from 0 to 1


@dataclass(frozen=True)
class Corpus:
    name: str
    dialogues: Sequence[Dialogue]
    synthetic: bool = False

    @property
    def holds_turn(self) -> bool:
        """Whether the system may take several decisions before the user replies."""
        return any(
            first.speaker == "system" and (second.speaker == "system" or RELEASE in first.acts)
            for dialogue in self.dialogues
            for first, second in itertools.pairwise(dialogue.turns)
        )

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

    def final_rewards(self, weights: Mapping[str, float]) -> Floats:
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


def reward_weights(changes: Mapping[str, float] | None) -> dict[str, float]:
    """The default weights, with some of them replaced."""
    for name, weight in (changes or {}).items():
        if name not in REWARD_WEIGHTS:
            raise InputError(f"the reward has no term {name!r}: use {', '.join(REWARD_WEIGHTS)}")
        if not isinstance(weight, int | float) or not (math.isfinite(weight) and 0 <= weight < 1e9):
            raise InputError(f"the weight of {name} must be from 0 to 1e9, not {weight!r}")
    weights = {**REWARD_WEIGHTS, **(changes or {})}
    if not any(weights.values()):
        raise InputError("at least one term of the reward needs a weight above 0")
    return weights


def checked_turns(turns: Sequence[Turn], where: str) -> tuple[Turn, ...]:
    if not any(turn.speaker == "system" for turn in turns):
        raise InputError(f"{where}: the dialogue has no system turn")
    if len(turns) > MAX_TURNS:
        raise InputError(f"{where}: the dialogue has over {MAX_TURNS:,} turns")
    return tuple(turns)


def parse_json(content: bytes, where: str) -> Any:
    try:
        return from_json(content.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise InputError(f"{where}: not valid JSON ({error})") from error


class Foreign(Record):
    """A record that another program wrote: fields that we do not use are ignored."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    @classmethod
    def parsed(cls, content: bytes, where: str) -> Self:
        return cls.checked(parse_json(content, where), where)
