"""Find a reward balance, and choose again from a stored run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from mogp.commands.balance.metrics import reference_point
from mogp.commands.balance.plan import Budget, Plan, baseline_names
from mogp.commands.balance.procedure import balance_procedure
from mogp.commands.balance.report import balance_report
from mogp.commands.balance.results import BalanceResult
from mogp.commands.balance.running import Execution, carry_out, fit_to_logs
from mogp.commands.balance.stored import load_run, save_run
from mogp.core.commands import command_line
from mogp.core.weights import Weights, weight_grid
from mogp.decision.criteria import RuleOptions, make_criteria, require_enough_tests
from mogp.learners.registry import LearnerChoice
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.report.writer import write_report
from mogp.tasks import TaskName, TaskOptions, resolve_task


class Balance(Reported, BalanceResult):
    """The curves and the choice, with the fields of `results.json`."""

    def _report(self) -> Report:
        return balance_report(self)


def balance(
    task: TaskName,
    *,
    out: str | PathLike[str] | None = None,
    learner: LearnerChoice = None,
    episodes: int | None = None,
    steps: int | None = None,
    eval_episodes: int | None = None,
    seeds: int = 5,
    seed: int = 0,
    weights: Weights | None = None,
    lattice: int | None = None,
    compare: str | Sequence[str] = (),
    rule: str | None = None,
    require: str | Sequence[str] | None = None,
    minimize: str | None = None,
    maximize: str | None = None,
    min_weight: float | None = None,
    confidence: float | None = None,
    refine: bool = False,
    retrain: bool = False,
    warm_start: str | PathLike[str] | None = None,
    reference: str | Sequence[float] | None = None,
    gamma: float | None = None,
    learner_settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = True,
    **options: Unpack[TaskOptions],
) -> Balance:
    """Train one policy a seed over random weights, sweep the weights and recommend a balance.

    The arguments are the flags of `mogp balance`. With `out`, the results, report and policies
    are stored there, and a broken run carries on; without it, nothing is kept.
    """
    problem = resolve_task(task, **options)
    objectives = problem.spec.objectives
    budget = Budget(episodes, steps, eval_episodes, seeds, seed)
    asked = RuleOptions(rule=rule, require=require, min_weight=min_weight, confidence=confidence)
    asked |= {"minimize": minimize, "maximize": maximize}
    flags = {**options, "learner": learner, "compare": compare, "warm_start": warm_start}
    flags |= {"refine": refine, "retrain": retrain, **budget._asdict(), "weights": weights}
    flags |= {"lattice": lattice, "reference": reference, "gamma": gamma, **asked}
    plan = replace(
        Plan.of(problem, budget, learner, {"gamma": gamma, **(learner_settings or {})}),
        grid=weight_grid(weights, len(objectives), lattice),
        criteria=make_criteria(objectives, **asked),
        compare=baseline_names(compare),
        fit_to_logs=fit_to_logs,
        # A field that has a usual balance has put its objectives on scales that suit the grid.
        widens_grid=weights is None and lattice is None and not problem.conventions.standard,
        refine=refine,
        retrain=retrain,
        reference=reference_point(reference, len(objectives)),
        command=None if learner_settings else command_line(["balance", task], flags),
    )
    if warm_start is not None:
        plan = _warm_started(plan, Path(warm_start))
    execution = Execution(out, jobs, scheduler, force, progress)
    with carry_out([plan], plan.identity, execution, balance_procedure) as ((run,), folder):
        if out is None:
            return Balance(**dict(run.result.model_copy(update={"policies": ()})))
        with folder.publishing() as staging:
            save_run(run, staging)
            write_report(balance_report(run.result), staging)
    return Balance(**dict(run.result))


def choose(
    folder: str | PathLike[str],
    *,
    rule: str | None = None,
    require: str | Sequence[str] | None = None,
    minimize: str | None = None,
    maximize: str | None = None,
    min_weight: float | None = None,
    confidence: float | None = None,
) -> Balance:
    """Apply another rule to the run that `balance` stored in `folder`; with none, just read it.

    Nothing is trained or written, and the task is not needed.
    """
    run = load_run(Path(folder))
    asked = RuleOptions(rule=rule, require=require or None, minimize=minimize, maximize=maximize)
    asked |= {"min_weight": min_weight}
    if all(given is None for given in asked.values()):
        if confidence is None:
            return Balance(**dict(run.checked()))
        asked = RuleOptions(**run.result.choice.criteria.options())  # type: ignore[typeddict-item]
    criteria = make_criteria(run.result.task.objectives, **asked | {"confidence": confidence})
    require_enough_tests(criteria, run.result.settings.seeds, run.result.settings.eval_episodes)
    return Balance(**dict(run.chosen_again(criteria)))


def _warm_started(plan: Plan, logs: Path) -> Plan:
    from mogp.learners.hybrid.warm_start import (
        read_warm_start,  # most runs need not import the offline learner
    )

    settings = plan.settings.model_copy(update={"warm_start": logs.name})
    return replace(plan, settings=settings, warm_start=read_warm_start(logs, plan.task))
