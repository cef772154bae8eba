"""Find a reward balance, and choose again from a stored run."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from mogp import report
from mogp.api.balance_plans import domain_warnings, make_plan, reference_point
from mogp.api.balance_running import carry_out, command_line
from mogp.api.tasks import TaskName, TaskOptions, resolve_task
from mogp.core.weights import Weights, weight_grid
from mogp.decision.criteria import make_criteria
from mogp.learners.registry import LearnerChoice
from mogp.sources.sweep.results import BalanceResult
from mogp.sources.sweep.stored import load_run, save_run


class Balance(BalanceResult):
    """The curves and the choice, with the fields of `results.json`. A notebook draws it."""

    def __repr__(self) -> str:
        return f"<Balance of {self.task.name}: {self.choice.weights}, {self.choice.status}>"

    def __str__(self) -> str:
        return " ".join(filter(None, (self.choice.message, self.choice.advice)))

    def _repr_html_(self) -> str:
        return report.notebook_html(self)


def balance(
    task: TaskName,
    *,
    out: str | PathLike[str] | None = None,
    learner: LearnerChoice = None,
    episodes: int | None = None,
    steps: int | None = None,
    eval_episodes: int = 300,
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
    budgets = {"episodes": episodes, "steps": steps, "eval_episodes": eval_episodes, "seeds": seeds}
    rules: dict[str, Any] = {"rule": rule, "require": require, "min_weight": min_weight}
    rules |= {"minimize": minimize, "maximize": maximize}
    training: dict[str, Any] = {"learner": learner, "compare": compare, "warm_start": warm_start}
    training |= {"refine": refine, "retrain": retrain}
    others = {
        "seed": seed,
        "weights": weights,
        "lattice": lattice,
        "reference": reference,
        "gamma": gamma,
    }
    flags = {**options, **training, **budgets, **others, **rules}
    plan = make_plan(
        problem,
        grid=weight_grid(weights, len(objectives), lattice),
        criteria=make_criteria(objectives, **rules),
        budgets={**budgets, "seed": seed},
        learner_settings={"gamma": gamma, **(learner_settings or {})},
        reference=reference_point(reference, len(objectives)),
        evens_scales=problem.spec.source == "environment" and weights is None and lattice is None,
        notes=domain_warnings(problem),
        command=None if learner_settings else command_line(["balance", task], flags),
        **training,
    )
    running = carry_out(
        [plan],
        plan.identity,
        out=out,
        jobs=jobs,
        scheduler=scheduler,
        force=force,
        progress=progress,
    )
    with running as ((run,), folder):
        if out is None:
            return Balance(**dict(run.result.model_copy(update={"policies": ()})))
        with folder.publishing() as staging:
            save_run(run, staging)
            report.write_balance(run.result, staging)
    return Balance(**dict(run.result))


def choose(
    folder: str | PathLike[str],
    *,
    rule: str | None = None,
    require: str | Sequence[str] | None = None,
    minimize: str | None = None,
    maximize: str | None = None,
    min_weight: float | None = None,
) -> Balance:
    """Apply another rule to the run that `balance` stored in `folder`; with none, just read it.

    Nothing is trained or written, and the task is not needed.
    """
    run = load_run(Path(folder))
    stored = run.result
    if not require and all(given is None for given in (rule, minimize, maximize, min_weight)):
        return Balance(**dict(stored))
    criteria = make_criteria(
        stored.task.objectives,
        rule=rule,
        require=require,
        minimize=minimize,
        maximize=maximize,
        min_weight=min_weight,
    )
    return Balance(**dict(run.chosen_again(criteria)))
