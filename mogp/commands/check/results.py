"""What `check` returns."""

from typing import Literal

from mogp.core.records import Record
from mogp.core.task import TaskSummary


class Range(Record):
    low: float
    mean: float
    high: float


class TaskCheck(Record):
    """A task as mogp understands it. The figures are those of random allowed actions."""

    task: TaskSummary
    episodes: int  # how many were played
    objectives: dict[str, Range]  # each episode's total, as reports show it
    actions: str
    masked: float  # the share of steps in which some action was forbidden
    observation: str
    length: Range  # of an episode, in steps
    steps_per_second: float  # of one copy, by the clock
    learner: str | None  # the one that suits it
    randomness: Literal["none", "seen", "unseen"]
    faults: tuple[str, ...]  # what would make a run's numbers wrong
    doubts: tuple[str, ...]  # what might
    notes: tuple[str, ...]
