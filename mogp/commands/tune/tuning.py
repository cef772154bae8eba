"""What `tune` and a `Tuner` return, and the files that they leave."""

from mogp.commands.tune.report import tune_report
from mogp.commands.tune.results import TuneResult
from mogp.core.files import write_atomically
from mogp.report import writer
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.runs.folder import RESULTS, RunFolder


class Tuning(Reported, TuneResult):
    """The trials and the choice, with the fields of `results.json`."""

    def _report(self) -> Report:
        return tune_report(self)


def publish(result: TuneResult, folder: RunFolder | None) -> Tuning:
    if folder is not None:
        with folder.publishing() as staging:
            writer.write_report(tune_report(result), staging)
            write_atomically(staging / RESULTS, result.model_dump_json(indent=1))
    return Tuning.model_construct(**dict(result))
