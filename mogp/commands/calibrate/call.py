"""`calibrate`: a simulator's setting, from logged calls."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from mogp.commands.calibrate import procedure
from mogp.commands.calibrate.options import CalibrateOptions
from mogp.commands.calibrate.report import calibration_report
from mogp.commands.calibrate.results import CalibrationResult
from mogp.commands.calibrate.split import split_callers
from mogp.commands.options import keywords, library_call
from mogp.commands.publishing import publish
from mogp.core.commands import command_line
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import check_output
from mogp.corpora.reading import read_calls
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.runs.folder import figure_files, open_run
from mogp.tasks import require_dialogue

_TABLES = ("statistics.csv", "distances.csv", "distributions.csv")
_OUTPUTS = (*_TABLES, *figure_files("calibration", "distributions"))


class Calibration(Reported, CalibrationResult):
    """The `setting` to use, and how the fit compares with callers that it was not fitted to."""

    def _report(self) -> Report:
        return calibration_report(self)


@library_call(CalibrateOptions)
def calibrate(options: CalibrateOptions) -> Calibration:
    """Fit the simulator's channel and user to logged calls, and test the fit on other callers.

    Those are the callers of `test_logs`, or else a random third. What does not help on them stays
    as in `setting`. `outcome` names the field that says whether a call succeeded. `out` is a .toml
    file for the setting, and the report goes into a folder beside it; `force` replaces them.
    """
    require_at_least("seed", options.seed, 0)
    inputs = [*options.input_files(), options.logs, options.test_logs]
    out = _checked_output(options, inputs)
    task = require_dialogue(options.resolve_task(), "calibration")
    logs = read_calls(Path(options.logs), options.outcome)
    test_logs = read_calls(Path(options.test_logs), options.outcome) if options.test_logs else None
    training, held_out = split_callers(logs, test_logs, options.seed)
    test_name = test_logs.name if test_logs else None
    identity = {"task": task.spec.name, "logs": logs.name, "test": test_name, "seed": options.seed}
    with open_run(
        out and report_folder(out), identity, outputs=_OUTPUTS, inputs=inputs, force=options.force
    ) as folder:
        with announce_compilation(), threadpool_limits(1):
            found = procedure.calibrate(task, training, held_out, options.seed)
        found = found.model_copy(update={"test_corpus": test_name, "command": _command(options)})
        result = Calibration(**dict(found))
        publish(folder, result, result._report)
        if out:  # last, so that after a failure the same command can be given again
            result.setting.save(out)
    return result


def _checked_output(options: CalibrateOptions, inputs: list[Any]) -> Path | None:
    if options.out is None:
        return None
    if Path(options.out).suffix.lower() != ".toml":
        raise InputError(f"the setting is a file whose name ends in .toml, not {options.out}")
    return check_output(options.out, force=options.force, inputs=inputs)


def _command(options: CalibrateOptions) -> str | None:
    """The command that repeats the run. It needs --force if this run wrote its file."""
    flags = keywords(replace(options, objectives=None, hang_up=None))
    flags |= {"out": options.out or "callers.toml", "force": options.out is not None}
    return command_line(["calibrate", flags.pop("task")], flags)


def report_folder(out: Path) -> Path:
    return out.with_name(f"{out.stem}-report")
