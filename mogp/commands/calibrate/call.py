"""`calibrate`: a simulator's setting, from logged calls."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from mogp.commands.calibrate import procedure
from mogp.commands.calibrate.options import CalibrateOptions
from mogp.commands.calibrate.report import calibration_report
from mogp.commands.calibrate.results import CalibrationResult
from mogp.commands.options import library_call
from mogp.commands.publishing import publish
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import check_output
from mogp.corpora.reading import read_calls
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.runs.folder import figure_files, open_run
from mogp.tasks import require_dialogue

_OUTPUTS = ("statistics.csv", *figure_files("calibration"))


class Calibration(Reported, CalibrationResult):
    """The fitted `setting`, and how it compares with callers that it was not fitted to."""

    def _report(self) -> Report:
        return calibration_report(self)


@library_call(CalibrateOptions)
def calibrate(options: CalibrateOptions) -> Calibration:
    """Fit the channel and the user to two thirds of the callers, and test them on the rest.

    What the logs cannot inform stays as in `setting`. `outcome` names the field that says whether
    a call succeeded. `out` is a .toml file for the setting, and the report goes into a folder
    beside it; `force` replaces them.
    """
    require_at_least("seed", options.seed, 0)
    task = require_dialogue(options.resolve_task(), "calibration")
    inputs = [*options.input_files(), options.logs]
    out = (
        None
        if options.out is None
        else check_output(options.out, force=options.force, inputs=inputs)
    )
    if out and out.suffix.lower() != ".toml":
        raise InputError(f"the setting is a file whose name ends in .toml, not {options.out}")
    corpus = read_calls(Path(options.logs), options.outcome)
    procedure.require_enough(corpus)
    identity = {"task": task.spec.name, "logs": corpus.name, "seed": options.seed}
    with open_run(
        out and report_folder(out), identity, outputs=_OUTPUTS, inputs=inputs, force=options.force
    ) as folder:
        with announce_compilation(), threadpool_limits(1):
            result = Calibration(**dict(procedure.calibrate(task, corpus, options.seed)))
        publish(folder, result, result._report)
        if out:  # last, so that after a failure the same command can be given again
            result.setting.save(out)
    return result


def report_folder(out: Path) -> Path:
    return out.with_name(f"{out.stem}-report")
