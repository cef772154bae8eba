"""What `tune` and a `Tuner` return, and the files that they leave."""

from mogp.api.reported import Reported
from mogp.core.files import write_atomically
from mogp.report import writer
from mogp.report.document import Report
from mogp.report.search import tune_report
from mogp.runs.folder import RESULTS, RunFolder
from mogp.sources.search.results import TuneResult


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
