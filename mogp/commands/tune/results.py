"""What a search finds. `TuneResult` is `results.json`."""

from typing import Any, Literal, TypeAlias

from pydantic import Field

from mogp.commands.tune.trials import Trial
from mogp.core.records import Record
from mogp.core.task import Objectives
from mogp.decision.results import Choice, Curve, Interval

TUNE_FORMAT = 2
Shape: TypeAlias = Literal["up", "down", "up, then down", "down, then up"]


class Band(Record):
    """The model's prediction for a typical training, with its 95% band."""

    mean: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


class Effect(Record):
    """What one weight does while the others stay as chosen."""

    term: str
    matters: bool | None  # None: the trials cannot tell
    # Where each outcome clearly goes as the weight grows in size.
    moves: dict[str, Shape]
    tried: Interval
    weights: tuple[float, ...]
    bands: dict[str, Band]  # for each outcome, at those weights

    def phrases(self) -> list[str]:
        """Each move in words, which own up to a turn in the drawn curve that is not clear."""
        found = []
        for name, way in self.moves.items():
            curve = self.bands[name].mean
            overshoot = max(curve) - min(curve) - abs(curve[-1] - curve[0])
            has_turn = way in ("up", "down") and overshoot > (max(curve) - min(curve)) / 10
            remark = " overall (the line's turn may be noise)" if has_turn else ""
            found.append(f"{name} goes {way}{remark}")
        return found


class Relaxation(Record):
    """A bound that the model expects to be within reach, with the other requirements kept."""

    requirement: str
    reachable: float


class BestTraining(Record):
    """The best single training that met the requirements. Being the best, it was also lucky."""

    number: int
    weights: dict[str, float]
    seed: int | None
    outcomes: dict[str, float]
    folder: str | None  # where its policy is saved
    policy: Any = Field(None, exclude=True, repr=False)  # if this call trained it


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
    fresh: int = 0  # how many trainings `choice.confirmation` rests on
    broke: int = 0  # how many of those miss a requirement by their own outcomes
    best: BestTraining | None = None
    curve: Curve = ()  # the model at each trial's weights, and the choice
    effects: tuple[Effect, ...] = ()
    relax: tuple[Relaxation, ...] = ()  # the smallest change first
    notes: tuple[str, ...] = ()
    settings: TuneSettings
    versions: dict[str, str]
    command: str | None = None
