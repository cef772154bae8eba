"""`calibrate`: a simulator's setting, from logged calls."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from threadpoolctl import threadpool_limits

from mogp.commands.calibrate import procedure
from mogp.commands.calibrate.report import calibration_report
from mogp.commands.calibrate.results import CalibrationResult
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import require_writable
from mogp.corpora.reading import read_calls
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.report.writer import write_report
from mogp.tasks import TaskName, TaskOptions, resolve_dialogue


class Calibration(Reported, CalibrationResult):
    """The fitted `setting`, and how it compares with callers that it was not fitted to."""

    def _report(self) -> Report:
        return calibration_report(self)


def calibrate(
    task: TaskName,
    logs: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    outcome: str | None = None,
    seed: int = 0,
    force: bool = False,
    **options: Unpack[TaskOptions],
) -> Calibration:
    """Fit the channel and the user to two thirds of the callers, and test them on the rest.

    What the logs cannot inform stays as in `setting`. `outcome` names the field that says whether
    a call succeeded. `out` is a .toml file for the setting, and the report goes into a folder
    beside it; `force` replaces them.
    """
    require_at_least("seed", seed, 0)
    if out is not None:
        _require_free(Path(out), force)
    problem = resolve_dialogue(task, "calibration", **options)
    corpus = read_calls(Path(logs), outcome)
    with announce_compilation(), threadpool_limits(1):
        result = Calibration(**dict(procedure.calibrate(problem, corpus, seed)))
    if out is not None:
        write_report(calibration_report(result), report_folder(Path(out)))
        result.setting.save(out)
    return result


def report_folder(out: Path) -> Path:
    return out.with_name(f"{out.stem}-report")


def _require_free(out: Path, force: bool) -> None:
    if out.suffix.lower() != ".toml":
        raise InputError(f"the setting is a file whose name ends in .toml, not {out}")
    for path in (out, report_folder(out) / "report.html"):
        require_writable(path)
    for path in (out, report_folder(out)):
        if path.exists() and not force:
            raise InputError(f"{path} exists: choose another --out, or replace it with --force")
