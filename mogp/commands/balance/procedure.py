"""One run of `balance`: train a policy for each seed, test it at each weight, and decide.

The functions here do no heavy work themselves. They are generators that yield lists of jobs, which
a `Plan` makes. The caller (`runs.jobs.run_together`) does each list on its workers, stores the
jobs' files in the run's folder, and resumes the generator, whose `Collector` reads those files.
The job that trains and tests a seed is `sweep_job.sweep`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mogp.commands.balance import summaries
from mogp.commands.balance.collector import Collector
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.remedies import remedies
from mogp.commands.balance.results import BalanceResult, Stopping
from mogp.commands.balance.retraining import retrain
from mogp.commands.balance.run import Run as Run
from mogp.commands.balance.run_checks import run_checks
from mogp.core.task import TaskSummary
from mogp.decision.choice import decide
from mogp.decision.evidence import Evidence
from mogp.decision.results import Choice
from mogp.runs.jobs import Job, JobsFailed, Procedure
from mogp.runs.versions import package_versions


def balance_procedure(
    plan: Plan, folder: Path, steps: Callable[[Any, Path], Procedure[Run]] | None = None
) -> Procedure[Run]:
    """Carry out a plan. If a seed fails, start again without it; stored jobs are not repeated.

    `steps` replaces `_train_sweep_and_decide`, for a run with the user's own trainer.
    """
    while True:
        try:
            return (yield from (steps or _train_sweep_and_decide)(plan, folder))
        except JobsFailed as failure:
            plan = plan.without(failure.errors)
            if not plan.seed_numbers or not plan.keeps_policies:  # a study needs all its seeds
                raise


def _train_sweep_and_decide(plan: Plan, folder: Path) -> Procedure[Run]:
    # 1. Train each seed and test it on the grid of weights; likewise the baselines.
    plan, stopping = yield from _train_and_test(plan, folder)

    # 2. Test the stored policies at any further weights that the rule needs.
    collector = Collector(plan, folder)
    evidence = yield from collector.evidence()

    # 3. Pick weights, check them, and give a verdict.
    advice = remedies(
        plan.command, plan.settings, plan.criteria, evidence.sweep, plan.better_learner
    )
    checks = run_checks(collector.inspection, stopping, plan.gaps, learner=plan.learner)
    choice = decide(evidence, plan.criteria, checks, advice)

    # 4. With --retrain, train at the chosen weights alone, and compare with the standard ones.
    policies = [job.policy for job in collector.sweep_jobs if job.policy]
    retraining = None
    if plan.retrain and choice.weights is not None:
        retraining, retrained_policies = yield from retrain(collector, np.array(choice.weights))
        policies += retrained_policies

    return _build_run(
        collector, evidence, choice, stopping=stopping, retraining=retraining, policies=policies
    )


def _train_and_test(plan: Plan, folder: Path) -> Procedure[tuple[Plan, Stopping | None]]:
    """Return the plan with the budget that was really used, and where the seeds stopped early."""
    sweep_jobs = plan.sweep_jobs()
    jobs = sweep_jobs if None in plan.left_out else [plan.trivial_job(), *sweep_jobs]
    if plan.min_steps is None:
        yield [*jobs, *_baseline_jobs(plan)]
        return plan, None
    # The baselines' budgets are fractions of the sweep's, so they wait until that is known.
    yield jobs
    stopping = summaries.summarise_stopping(plan, Collector(plan, folder).read(sweep_jobs))
    plan = plan.with_steps(max(stopping.steps))
    yield _baseline_jobs(plan)
    return plan, stopping


def _baseline_jobs(plan: Plan) -> list[Job]:
    return [job for name in plan.compare for chunk in plan.baseline_jobs(name) for job in chunk]


def _build_run(collector: Collector, evidence: Evidence, choice: Choice, **fields: Any) -> Run:
    """Assemble the result. `fields` are further fields of `BalanceResult`."""
    plan = collector.plan
    seed_results = collector.read(collector.sweep_jobs)
    results_by_method = {plan.learner: [seed_results]}  # [chunk of the grid][seed]
    for name in plan.compare:
        results_by_method[name] = [collector.read(chunk) for chunk in plan.baseline_jobs(name)]
    sweeps = {name: collector.join(plan.grid, each) for name, each in results_by_method.items()}
    baselines = {name: sweeps[name] for name in plan.compare}
    approaches = summaries.summarise_methods(plan, results_by_method, sweeps)

    curve = evidence.sweep.points()
    first_grid = set(map(tuple, plan.grid.tolist()))
    task = TaskSummary.of(plan.task).model_copy(update={"conventions": evidence.sweep.conventions})
    result = BalanceResult(
        learner=plan.learner,
        learner_reason=plan.learner_reason,
        objectives=task.objectives.names,
        curves={plan.learner: curve} | {name: each.points() for name, each in baselines.items()},
        choice=choice,
        task=task,
        approaches=approaches,
        refined=tuple(point.weights for point in curve if point.weights not in first_grid),
        stages=summaries.summarise_stages(evidence, seed_results, plan.criteria),
        gaps=plan.gaps,
        samples=tuple(collector.samples),
        inspection=collector.inspection,
        notes=summaries.collect_notes(plan, collector.diagnosis, approaches[plan.learner].metrics),
        settings=plan.settings.model_copy(update={"seeds": len(seed_results)}),
        versions=package_versions(),
        command=plan.command,
        **fields,
    )
    return Run(result, evidence, plan.better_learner, baselines)
