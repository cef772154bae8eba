"""What `offline` finds. `OfflineResult` is its `results.json`."""

from typing import Literal

from mogp.core.conventions import Conventions
from mogp.core.records import Record
from mogp.corpora.tables.log import Label, Schema
from mogp.decision.results import Choice, Curve, Difference, Interval, Vector

LEARNER, HYBRID, SUPERVISED, LOGGED = "gp", "hybrid", "supervised", "logged"


class Gain(Record):
    """A policy that beats the logs in one objective beyond chance, and holds the others."""

    objective: str
    weights: Vector
    differences: dict[str, Difference]  # policy minus logs, in each objective's own unit


class Effect(Record):
    """The outcomes of giving one action to everyone."""

    action: Label
    mean: dict[str, float]
    ci95: dict[str, Interval]
    differences: dict[str, Difference]  # from the logs, in each objective's own unit
    coverage: float  # the share of rows in which it is allowed; the rest get the logs' likeliest
    effective_size: float  # in episodes


class Segment(Record):
    """Rows that mostly get one action."""

    rows: str  # in words
    share: float  # of the logged rows
    action: Label
    agreement: float  # the share of them that get it


class Support(Record):
    """How well the logs cover the policy at one weight vector, and what it does."""

    effective_size: float  # in episodes
    overlap: float  # the mean importance weight, which is 1 where nothing is missing
    rare: tuple[str, ...]  # outcomes that matter here, and are too rare to measure well
    departures: float  # the share of logged rows in which it takes another action
    shares: tuple[float, ...]  # of the logged rows that get each action
    segments: tuple[Segment, ...]


class LogSummary(Record):
    name: str
    columns: Schema
    rows: int
    episodes: int
    users: int
    cut_off: int  # episodes
    shares: tuple[float, ...]  # of the rows that have each action
    propensities: Literal["given", "estimated"]
    randomized: bool = False  # as the user declared, by that option or by giving propensities
    user: str | None = None  # the column by which rows were held out
    time: str | None = None


class OfflineResult(Record):
    """It holds no time or folder, so equal runs give equal results."""

    format: int = 2
    learner: str = LEARNER
    objectives: tuple[str, ...]
    curves: dict[str, Curve]  # the learner's, and then the baselines'
    choice: Choice
    gains: tuple[Gain, ...]  # of any weights, not only the chosen: at most one for each objective
    # The recommended policy less the logs. None if the run is unsupported, or is of format 1.
    differences: dict[str, Difference] | None = None
    comparison: str  # those differences in words, or that the logs cannot tell
    effects: tuple[Effect, ...] = ()
    untried: tuple[str, ...] = ()  # where the logs never took an action, and what that costs
    support: tuple[Support, ...]  # for each point of the learner's curve
    estimator: Literal["stepwise", "marginal"]
    log: LogSummary
    conventions: Conventions
    notes: tuple[str, ...]  # cautions to show with the result
    seed: int
    versions: dict[str, str]
    command: str | None  # repeats the run; None if it was given a frame

    @property
    def curve(self) -> Curve:
        return self.curves[self.learner]
