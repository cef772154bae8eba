"""What `calibrate` found. `CalibrationResult` is the `results.json` in its report's folder."""

from typing import Literal

from mogp.core.records import Record
from mogp.core.task import TaskSummary
from mogp.decision.results import Check, Difference, Interval
from mogp.dialogue.settings import Setting

CALIBRATION_FORMAT = 1


class Statistic(Record):
    """One mean, in the logs and in the simulator under an imitation of the logged system."""

    name: str
    share: bool  # whether it runs from 0 to 1
    parameters: tuple[str, ...]  # the user's parameters that were fitted to it
    cases: int  # how many values the held-out callers give
    logged: float  # the mean of those values
    ci95: Interval
    training: float | None  # the mean among the callers of the fit
    fitted: float | None  # the mean in the fitted simulator; None if the case never arose
    unfitted: float | None  # the same, in the setting that the fit started from


class Distribution(Record):
    """The share of calls, or of turns, in each bin: for held-out callers and both simulators."""

    name: str
    bins: tuple[str, ...]
    logged: tuple[float, ...]
    ci95: tuple[Interval, ...]
    unfitted: tuple[float, ...]
    fitted: tuple[float, ...]


class Distance(Record):
    """The total variation distance of each simulator from the held-out callers, from 0 to 1."""

    name: str
    unfitted: float
    fitted: float
    gain: Difference  # `unfitted` minus `fitted`
    noise: float  # the distance that sampling alone would give a perfect simulator


class CalibrationResult(Record):
    kind: Literal["calibration"] = "calibration"
    format: int = CALIBRATION_FORMAT
    task: TaskSummary
    corpus: str
    test_corpus: str | None  # None if the held-out callers are a part of `corpus`
    calls: tuple[int, int]  # how many were fitted to, and how many held out
    callers: tuple[int, int]
    setting: Setting  # the one to use: `fitted` if it helped, and otherwise `start`
    start: Setting
    fitted: Setting  # the best fit, which every "fitted" figure below describes
    kept: tuple[str, ...]  # the parts of `setting` that were fitted: channel, patience, habits
    uninformed: tuple[str, ...]  # such as "user.defer"; these keep their values in `start`
    overall: Distance  # the mean of `distances`
    distances: tuple[Distance, ...]
    distributions: tuple[Distribution, ...]
    statistics: tuple[Statistic, ...]
    checks: tuple[Check, ...]  # whether `setting` matches the error rate, success and length
    notes: tuple[str, ...]
    command: str | None = None  # repeats the run
