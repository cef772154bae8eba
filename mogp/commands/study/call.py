"""The study of Ultes et al. (2017), in one call."""

from collections.abc import Sequence
from os import PathLike

from mogp.commands.balance.plan import Budget, baseline_names
from mogp.commands.balance.running import Execution, carry_out, fit_to_logs
from mogp.commands.balance.stored import save_run
from mogp.commands.study.design import StudyDesign, domain_names
from mogp.commands.study.procedure import gather, study_procedure
from mogp.commands.study.published import DOMAINS
from mogp.commands.study.report import study_report, write_study
from mogp.commands.study.results import StudyResult
from mogp.core.files import write_atomically
from mogp.learners.registry import LearnerChoice
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.runs.folder import RESULTS


class Study(Reported, StudyResult):
    """Every domain's runs and the findings on the paper's claims."""

    def _report(self) -> Report:
        return study_report(self)


def study(
    *,
    domain_dir: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    learner: LearnerChoice = "paper",
    domains: str | Sequence[str] = DOMAINS,
    paper_only: bool = False,
    hang_up: bool = True,
    compare: str | Sequence[str] | None = None,
    episodes: int = 3000,
    eval_episodes: int = 300,
    seeds: int = 5,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> Study:
    """Sweep, compare with single-objective policies, choose and retrain, in each domain.

    That is done with hang-up and without, and the first domain is also swept at other error
    rates. `compare` adds curves to the first setting, by default the hybrid baseline's.
    `paper_only` leaves all that out. `domain_dir` holds PyDial's files for the domains.
    """
    design = StudyDesign(
        domains=domain_names(domains),
        domain_dir=domain_dir,
        learner=learner,
        budget=Budget(episodes=episodes, eval_episodes=eval_episodes, seeds=seeds, seed=seed),
        paper_only=paper_only,
        hang_up=hang_up,
        compare=None if compare is None else baseline_names(compare),
    )
    plans, execution = design.plans(fit_to_logs), Execution(out, jobs, scheduler, force, progress)
    with carry_out([*plans.values()], design.identity, execution, study_procedure) as (
        done,
        folder,
    ):
        runs = dict(zip(plans, done, strict=True))
        result = Study(**dict(gather(runs)))
        if out is not None:
            with folder.publishing() as staging:
                for part, each in runs.items():
                    save_run(each.run, staging / "runs" / part.name)
                write_atomically(staging / RESULTS, result.model_dump_json(indent=1) + "\n")
                write_study(result, staging)
    return result
