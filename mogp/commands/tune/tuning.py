"""What `tune` and a `Tuner` return."""

from mogp.commands.publishing import publish
from mogp.commands.tune.report import tune_report
from mogp.commands.tune.results import TuneResult
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.runs.folder import RunFolder


class Tuning(Reported, TuneResult):
    """The trials and the choice, with the fields of `results.json`."""

    def _report(self) -> Report:
        return tune_report(self)


def publish_search(result: TuneResult, folder: RunFolder) -> Tuning:
    """Write the results and the report, unless the folder is temporary."""
    publish(folder, result, lambda: tune_report(result))
    return Tuning.model_construct(**dict(result))
