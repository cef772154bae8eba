"""What a search finds. `TuneResult` is `results.json`."""

from typing import Literal

from mogp.commands.tune.trials import Trial
from mogp.core.records import Record
from mogp.core.task import Objectives
from mogp.decision.results import Choice, Curve, Interval

TUNE_FORMAT = 2


class Band(Record):
    """The model's prediction for a typical training, with its 95% band."""

    mean: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


class Effect(Record):
    """What one weight does while the others stay as chosen."""

    term: str
    matters: bool | None  # None: the trials cannot tell
    moves: dict[str, Literal["up", "down"]]  # where each outcome clearly goes as the weight grows
    tried: Interval
    weights: tuple[float, ...]
    bands: dict[str, Band]  # for each outcome, at those weights


class Relaxation(Record):
    """A bound that the model expects to be within reach, with the other requirements kept."""

    requirement: str
    reachable: float


class TuneSettings(Record):
    start: dict[str, float]
    ranges: dict[str, Interval]
    trials: int
    confirm: int
    seed: int
    eval_episodes: int | None


class TuneResult(Record):
    """All that `tune` found. A point's weights are the user's own, in the order of `terms`."""

    format: int = TUNE_FORMAT
    kind: Literal["tune"] = "tune"
    name: str  # of the trainer or the table
    terms: tuple[str, ...]
    outcomes: Objectives | None = None  # a scale of -1 where less is better
    trials: tuple[Trial, ...] = ()
    discounted: tuple[int, ...] = ()  # places in `trials` of those that look like failed seeds
    suggestions: tuple[Trial, ...] = ()  # for a table, what to run next
    choice: Choice | None = None  # None until a training has finished
    curve: Curve = ()  # the model at each trial's weights, and the choice
    effects: tuple[Effect, ...] = ()
    relax: tuple[Relaxation, ...] = ()  # the smallest change first
    notes: tuple[str, ...] = ()
    settings: TuneSettings
    versions: dict[str, str]
    command: str | None = None
