"""What `tune` and a `Tuner` return, and the files that they leave."""

from mogp.core.files import write_atomically
from mogp.decision import wording
from mogp.report import writer
from mogp.report.search import headline, tune_report
from mogp.runs.folder import RESULTS, RunFolder
from mogp.sources.search.fit import CONVENTIONS
from mogp.sources.search.results import TuneResult


class Tuning(TuneResult):
    """The trials and the choice, with the fields of `results.json`. A notebook draws it."""

    def __repr__(self) -> str:
        return f"<Tuning of {self.name}: {headline(self)}>"

    def __str__(self) -> str:
        reasons = wording.explanation(self.choice, CONVENTIONS) if self.choice else []
        return " ".join([f"{headline(self)}.", *reasons])

    def _repr_html_(self) -> str:
        return writer.notebook_html(tune_report(self))


def publish(result: TuneResult, folder: RunFolder | None) -> Tuning:
    if folder is not None:
        with folder.publishing() as staging:
            writer.write_report(tune_report(result), staging)
            write_atomically(staging / RESULTS, result.model_dump_json(indent=1))
    return Tuning.model_construct(**dict(result))
