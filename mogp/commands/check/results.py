"""What `check` returns."""

from typing import Literal

from mogp.core.records import Record
from mogp.core.task import TaskSummary
from mogp.learners.planning import RunEstimate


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
    length: Range  # steps in an episode
    steps_per_second: float  # for one environment, by the clock
    learner: str | None  # the learner that `balance` would pick
    estimate: RunEstimate | None  # the budget and the time of a default run
    randomness: Literal["none", "seen", "unseen"]
    faults: tuple[str, ...]  # problems that would make a run's numbers wrong
    doubts: tuple[str, ...]  # problems that might
    notes: tuple[str, ...]
