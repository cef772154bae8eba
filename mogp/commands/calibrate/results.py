"""What `calibrate` found."""

from typing import Literal

from mogp.core.records import Record
from mogp.core.task import TaskSummary
from mogp.decision.results import Check, Interval
from mogp.dialogue.settings import Setting


class Statistic(Record):
    """One mean, in the logs and in the simulator under an imitation of the logged system."""

    name: str
    share: bool  # whether it runs from 0 to 1
    parameters: tuple[str, ...]  # of the user, that were fitted to it
    cases: int  # among the held-out callers
    logged: float  # among the held-out callers
    ci95: Interval
    training: float | None  # among the callers of the fit
    fitted: float | None  # simulated; None if the case never arose
    unfitted: float | None  # the same, in the setting that the fit started from


class CalibrationResult(Record):
    """The `results.json` in the report's folder."""

    kind: Literal["calibration"] = "calibration"
    format: int = 1
    task: TaskSummary
    corpus: str
    calls: tuple[int, int]  # for the fit, and held out
    callers: tuple[int, int]
    setting: Setting
    start: Setting
    uninformed: tuple[str, ...]  # such as "user.defer"; these keep their values in `start`
    statistics: tuple[Statistic, ...]
    checks: tuple[Check, ...]  # of the error rate, success and length
    notes: tuple[str, ...]
