"""From the user's options to a plan: whatever they leave open follows the task."""

from dataclasses import replace
from pathlib import Path

from mogp.commands.balance.metrics import reference_point
from mogp.commands.balance.options import BalanceOptions
from mogp.commands.balance.plan import Budget, Plan, baseline_names
from mogp.commands.balance.stored_plan import StoredPlan
from mogp.commands.options import keywords
from mogp.commands.run_flags import ExecutionFlags, SweepChoiceFlags
from mogp.core.commands import command_line
from mogp.core.task import Task
from mogp.core.weights import weight_grid
from mogp.decision.criteria import make_criteria
from mogp.learners.planning import Costs, LearnerPick, Pace, are_few, pick_learner, time_task


def make_plan(options: BalanceOptions, logs: Path | None, stored: StoredPlan | None) -> Plan:
    """`logs` is the warm start's file, and `stored` the plan of the run that this one resumes."""
    task = options.resolve_task()
    objectives, weights, lattice = task.spec.objectives, options.weights, options.lattice
    budget = Budget(*(getattr(options, name) for name in Budget._fields))
    budget.check()
    asked = {
        "grid": weight_grid(weights, len(objectives), lattice),
        "criteria": make_criteria(objectives, **keywords(options, of=SweepChoiceFlags)),
        "compare": baseline_names(options.compare),
        "reference": reference_point(options.reference, len(objectives)),
    }
    stored = stored if stored and stored.spec == task.spec else None
    pace = stored.pace if stored else time_task(task)
    learner, reason = options.learner, None
    if learner is None:
        learner, reason = _pick_learner(task, pace, budget, stored)
    flags = keywords(options, but=ExecutionFlags) | {"learner": None if reason else learner}
    settings = {"gamma": options.gamma, **(options.learner_settings or {})}
    plan = replace(
        Plan.of(task, budget, learner, settings),
        **asked,  # type: ignore[arg-type]
        pace=pace,
        is_learner_picked=options.learner is None,
        learner_reason=reason,
        # A task with a standard balance has put its objectives on scales that suit the grid.
        widens_grid=weights is None and lattice is None and not task.conventions.standard,
        refine=options.refine,
        retrain=options.retrain,
        command=command_line(["balance", flags.pop("task")], flags),
    )
    if plan.is_learner_picked:  # the learner's own advice knows less than the trials did
        fallback = "deep" if plan.learner in ("replay", "model") else None
        plan = replace(plan, learner_notes=(), better_learner=fallback)
    plan = _with_default_budgets(plan, budget)
    return plan if logs is None else _warm_started(plan, logs)


def _pick_learner(
    task: Task, pace: Pace, budget: Budget, stored: StoredPlan | None
) -> LearnerPick | tuple[str, None]:
    """A run that carries on keeps its learner. Without a reason, its command must name that."""

    def steps(episodes: int | None, steps: int | None) -> int | None:
        return steps or (episodes and round(episodes * pace.episode_steps))

    wanted = steps(budget.episodes, budget.steps)
    if stored is None or not stored.is_learner_picked:
        return pick_learner(task, pace, wanted)
    was_few = are_few(steps(*stored.asked_budget))
    still_holds = was_few == are_few(wanted) or task.spec.structure is not None
    if stored.learner_reason is None or not still_holds:
        return stored.learner, None
    return LearnerPick(stored.learner, stored.learner_reason)


def _with_default_budgets(plan: Plan, given: Budget) -> Plan:
    costs, learner = Costs(plan.pace, plan.learner), plan.new_learner()
    least_steps, sizes = None, dict[str, int | None]()
    if given.episodes is None and given.steps is None:
        least_steps, (sizes["episodes"], sizes["steps"]) = costs.default_budget(learner)
    if given.eval_episodes is None:
        sizes["eval_episodes"] = costs.eval_episodes(learner, len(plan.grid))
    return replace(plan, settings=plan.settings.model_copy(update=sizes), least_steps=least_steps)


def _warm_started(plan: Plan, logs: Path) -> Plan:
    # Most runs need not import the offline learner.
    from mogp.learners.hybrid.warm_start import read_warm_start

    settings = plan.settings.model_copy(update={"warm_start": logs.name})
    return replace(plan, settings=settings, warm_start=read_warm_start(logs, plan.task))
