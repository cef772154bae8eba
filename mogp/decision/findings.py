"""The result of a check, and the remedies for one that fails."""

from enum import Enum, IntEnum
from typing import NamedTuple


class RemedyKind(Enum):
    """What would help, with the default advice. A command maps each kind to its own `Remedy`."""

    TRAINING = "Train for longer (--episodes or --steps)."
    LEARNER = "Try another --learner, or train for longer (--episodes or --steps)."
    TESTS = "Raise --eval-episodes or --seeds."
    SEEDS = "Raise --seeds."
    HIGHER = "Sweep higher --weights."
    LOWER = "Sweep lower --weights."
    WIDER = "Sweep more --weights."
    TASK = "Look at the task itself, with mogp check."
    RERUN = "Run it again, in a new folder."


class Remedy(NamedTuple):
    """Advice for the user, and a command line that follows it."""

    advice: str | None = None  # in place of the finding's own
    command: str | None = None


class Grade(IntEnum):
    """How a check ended, from the worst to the best."""

    FATAL, FAILED, NOT_RUN, PASSED = range(4)


class Finding(NamedTuple):
    """The result of one check. Anything but a pass makes the verdict uncertain at best."""

    name: str
    passed: bool | None
    detail: str
    remedy: RemedyKind | None = None
    advice: str | None = None  # in place of the remedy's default advice
    fatal: bool = False  # whether a failure leaves the choice unsupported

    @property
    def grade(self) -> Grade:
        if self.passed is None:
            return Grade.NOT_RUN
        return Grade.PASSED if self.passed else Grade.FATAL if self.fatal else Grade.FAILED
