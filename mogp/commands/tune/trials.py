"""One training: its weights, its seed and what came of it. Each is stored as a file of its own."""

import math
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from mogp.commands.tune.outcomes import Returned, find_outcome
from mogp.core.arrays import Floats
from mogp.core.records import Record

TRIAL_FORMAT = 2
PURPOSES = {"earlier": "from the table", "confirm": "to confirm", "repeat": "to check the trainer"}
_DIVERGED = 1e100  # beyond this, squares would overflow


class Trial(Record):
    """One training. It is pending while it has neither outcomes nor a failure."""

    format: int = TRIAL_FORMAT
    number: int
    stage: Literal["earlier", "search", "confirm", "repeat"] = "search"
    weights: dict[str, float]
    seed: int | None = None  # None: a table did not say
    outcomes: dict[str, float] = {}  # noqa: RUF012 (pydantic copies it)
    episodes: dict[str, tuple[float, ...]] | None = None  # of the outcomes that are their means
    capped: int = 0  # test episodes that mogp cut off at its own time limit
    folder: str | None = None  # where its policy is saved
    failure: str | None = None
    code: str | None = None  # a digest of the trainer's source
    question: str | None = None  # of a confirmation: a digest of all that led to its weights

    @property
    def pending(self) -> bool:
        return not self.outcomes and self.failure is None

    def outcome(self, name: str) -> float | None:
        """An outcome by any spelling of its name, or None if this training did not give it."""
        key = find_outcome(name, self.outcomes)
        return None if key is None else self.outcomes[key]

    def episodes_of(self, name: str) -> Floats | None:
        """An outcome in each test episode, or None if only its mean was given."""
        values = (self.episodes or {}).get(find_outcome(name, self.outcomes) or "")
        return None if values is None else np.array(values)

    def failed(self, reason: str) -> Self:
        return self.model_copy(update={"failure": reason, "outcomes": {}, "episodes": None})

    def finished(self, returned: Returned, wanted: Sequence[str] = ()) -> Self:
        """A copy with what a trainer returned.

        A NaN fails the trial, unless the `wanted` outcomes are named and it is not among them.
        """
        if not (means := returned.means):
            example = '{"speed": 1.2}'
            return self.failed(
                f"it gave {returned.description}, not named numbers such as {example}"
            )
        outcomes = {name: mean for name, mean in means.items() if abs(mean) < _DIVERGED}
        needed = [find_outcome(name, means) for name in wanted] or means
        for name, mean in means.items():
            if name in needed and name not in outcomes:
                return self.failed(f"{name} was {'NaN' if math.isnan(mean) else mean}")
        if not outcomes:
            return self.failed("no outcome was a finite number")
        episodes = {name: each for name, each in returned.episodes.items() if name in outcomes}
        found = {"outcomes": outcomes, "episodes": episodes or None}
        return self.model_copy(
            update=found | {"capped": returned.capped, "folder": returned.folder}
        )
