"""From the user's options to a plan: whatever they leave open follows the task."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from mogp.commands.balance.metrics import reference_point
from mogp.commands.balance.options import BalanceOptions
from mogp.commands.balance.plan import Budget, Plan, baseline_names
from mogp.commands.balance.stored_plan import StoredPlan
from mogp.commands.options import keywords
from mogp.commands.run_flags import ExecutionFlags, SweepChoiceFlags
from mogp.core.commands import command_line
from mogp.core.weights import weight_grid
from mogp.decision.criteria import make_criteria
from mogp.decision.requirements import tests_needed
from mogp.decision.results import Criteria
from mogp.learners.base import Learner
from mogp.learners.costs import default_budget, default_eval_episodes, time_task
from mogp.learners.selection import pick_learner


def make_plan(options: BalanceOptions, logs: Path | None, stored: StoredPlan | None) -> Plan:
    """`logs` is the warm start's file, and `stored` the plan of the run that this one resumes."""
    task = options.resolve_task()
    objectives, weights, lattice = task.spec.objectives, options.weights, options.lattice
    budget = Budget(
        options.episodes, options.steps, options.eval_episodes, options.seed_count, options.seed
    )
    budget.check()
    checked_options: dict[str, Any] = {  # first, so that a mistake does not wait for the trials
        "grid": weight_grid(weights, len(objectives), lattice),
        "criteria": make_criteria(objectives, **keywords(options, of=SweepChoiceFlags)),
        "compare": baseline_names(options.compare),
        "reference": reference_point(options.reference, len(objectives)),
    }
    stored = stored if stored and stored.spec == task.spec else None
    pace = stored.pace if stored else time_task(task)
    pick = None
    if options.learner is None:
        pick = stored.pick_for(budget.episodes, budget.steps) if stored else None
        pick = pick or pick_learner(task, pace, budget.steps, budget.episodes)
    settings = {"gamma": options.gamma, **(options.learner_settings or {})}
    flags = keywords(options, but=ExecutionFlags)
    plan = replace(
        Plan.of(task, budget, pick.name if pick else options.learner, settings),
        **checked_options,
        pace=pace,
        learner_pick=pick,
        # A task that declares standard weights has rewards whose scales suit the default grid.
        widens_grid=weights is None and lattice is None and not task.conventions.standard,
        refine=options.refine,
        retrain=options.retrain,
        command=command_line(["balance", flags.pop("task")], flags),
    )
    if pick is not None:  # the trials know better than the learner's own advice
        fallback = "deep" if pick.name in ("replay", "model") else None
        plan = replace(plan, learner_notes=(), better_learner=fallback)
    plan = _with_default_budgets(plan, budget)
    return plan if logs is None else _with_warm_start(plan, logs)


def _with_default_budgets(plan: Plan, given: Budget) -> Plan:
    """Fill in the training and the tests that the user left open."""
    learner, settings = plan.new_learner(), plan.settings
    if given.eval_episodes is None:
        tests = default_eval_episodes(plan.pace, learner, len(plan.grid))
        tests = max(tests, _episodes_for_tails(plan.criteria, settings.seeds))
        settings = settings.model_copy(update={"eval_episodes": tests})
    if given.episodes is not None or given.steps is not None:
        return replace(plan, settings=settings)
    episodes, steps, min_steps = default_budget(plan.pace, learner)
    settings = settings.model_copy(update={"episodes": episodes, "steps": steps})
    return replace(plan, settings=settings, min_steps=min_steps)


def _episodes_for_tails(criteria: Criteria, seeds: int) -> int:
    """Return the episodes a seed needs to show a bound on a tail, even if an event or two occur."""
    needed = max((tests_needed(each, criteria.confidence) for each in criteria.require), default=0)
    return min(math.ceil(3 * needed / seeds), Learner.default_eval_episodes)


def _with_warm_start(plan: Plan, logs: Path) -> Plan:
    # Most runs need not import the hybrid learner.
    from mogp.learners.hybrid.warm_start import read_warm_start

    settings = plan.settings.model_copy(update={"warm_start": logs.name})
    return replace(plan, settings=settings, warm_start=read_warm_start(logs, plan.task))
