"""The study of Ultes et al. (2017), in one call."""

from mogp.commands.balance.running import Execution, carry_out
from mogp.commands.balance.stored import save_run
from mogp.commands.options import keywords, library_call
from mogp.commands.run_flags import ExecutionFlags
from mogp.commands.study.design import StudyDesign
from mogp.commands.study.options import StudyOptions
from mogp.commands.study.procedure import study_procedure, study_result
from mogp.commands.study.report import study_report, write_study
from mogp.commands.study.results import StudyResult
from mogp.core.files import write_atomically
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
    """
    design = StudyDesign(options)
    plans, execution = design.plans(), Execution(**keywords(options, of=ExecutionFlags))
    with carry_out([*plans.values()], design.identity, execution, study_procedure) as (
        done,
        folder,
    ):
        runs = dict(zip(plans, done, strict=True))
        result = Study(**dict(study_result(runs)))
        if folder.is_kept:
            with folder.publishing() as staging:
                for condition, each in runs.items():
                    save_run(each.run, staging / "runs" / condition.name)
                write_atomically(staging / RESULTS, result.model_dump_json(indent=1) + "\n")
                write_study(result, staging)
    return result
