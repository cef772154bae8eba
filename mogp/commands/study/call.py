"""The study of Ultes et al. (2017), in one call."""

from pathlib import Path

from mogp.commands.balance.running import carry_out
from mogp.commands.balance.stored import EPISODES, file_digests, save_run
from mogp.commands.options import library_call
from mogp.commands.publishing import publish
from mogp.commands.study.design import StudyDesign
from mogp.commands.study.options import StudyOptions
from mogp.commands.study.procedure import study_procedure
from mogp.commands.study.report import REPORT_FILES, study_report
from mogp.commands.study.results import StudyResult
from mogp.commands.study.summary import study_result
from mogp.core.compiled import announce_compilation
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.runs.folder import RESULTS


class Study(Reported, StudyResult):
    """Every domain's runs and the findings on the paper's claims."""

    def _report(self) -> Report:
        return study_report(self)


@library_call(StudyOptions)
def study(options: StudyOptions) -> Study:
    """Sweep, compare with single-objective policies, choose and retrain, in each domain.

    That is done with hang-up and without, and the first domain is also swept at other error
    rates. `compare` adds curves to the first setting, by default the hybrid baseline's.
    `paper_only` leaves all that out. `domain_dir` holds PyDial's files for the domains.

    `as_published` runs the paper's part alone, as its authors' code did, on more seeds.
    """
    design = StudyDesign(options)
    plans = design.plans()
    files = {name: design.files(name) for name in design.domains}
    stored = [f"runs/{each.name}/{name}" for each in plans for name in (RESULTS, EPISODES)]
    with (
        announce_compilation(),
        carry_out(
            [*plans.values()],
            design.identity,
            options,
            study_procedure,
            outputs=[*REPORT_FILES, *stored],
            inputs=[file for each in files.values() for file in each],
        ) as (done, folder),
    ):
        runs = dict(zip(plans, done, strict=True))
        result = Study(**dict(study_result(runs, options.as_published)))

        def write_more(staging: Path) -> None:
            for condition, each in runs.items():
                place = Path("runs", condition.name)
                digests = file_digests(files[condition.domain], folder.path / place)
                save_run(each.run, staging / place, digests)

        publish(folder, result, result._report, write_more=write_more)
    return result
