"""What a rule or a check finds, and what would help."""

from enum import Enum
from typing import NamedTuple


class RemedyKind(Enum):
    """A kind of help. A source says what each means for it, as a `Remedy`."""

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
    advice: str | None = None  # in place of the finding's own
    command: str | None = None


class Finding(NamedTuple):
    """The answer to one check. Anything but a pass makes the verdict uncertain at best."""

    name: str
    passed: bool | None
    detail: str
    remedy: RemedyKind | None = None
    advice: str | None = None  # where there is more to say than the remedy's own words
    fatal: bool = False  # whether a failure leaves the choice unsupported
