"""What a search needs of a trainer."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from mogp.commands.tune.outcomes import Returned
from mogp.commands.tune.trials import Trial


class Logs(NamedTuple):
    """Where a trial's output is kept."""

    stdout: Path
    stderr: Path


class TrainingError(Exception):
    """One training gave nothing. The message says why, as a clause: `it exited with status 1`."""


class StoppedError(Exception):
    """A training was ended from outside, which says nothing of its weights."""


class Trainer(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def code(self) -> str:
        """A digest of its source, to notice an edit."""

    @property
    def seeded(self) -> bool:
        """Whether it is given each trial's seed."""

    def __call__(self, trial: Trial, logs: Logs, stopped: Callable[[], bool]) -> Returned:
        """Train, and return the outcomes. Give up soon after `stopped` turns true."""
