"""One run of the study: a sweep of `balance`, its retraining, and a control for that."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mogp.commands.balance.collector import Collector
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.procedure import Run, balance_procedure
from mogp.commands.balance.retraining import (
    batches,
    final_differences,
    learning_curve,
    reward_factor,
)
from mogp.commands.study.claims import Successes
from mogp.commands.study.results import (
    Control,
)
from mogp.core.arrays import Floats
from mogp.decision.evidence import Evidence, Sweep, leading_column
from mogp.decision.results import Criteria
from mogp.decision.rules import make_rule
from mogp.runs.jobs import Procedure


class StudyRun(NamedTuple):
    """One condition's run. Runs of the error-rate sweep have no successes or control."""

    run: Run
    successes: Successes | None = None
    control: Control | None = None
    retrained: Mapping[str, Sweep] | None = None  # "chosen", "standard" and "control"


def study_procedure(plan: Plan, folder: Path) -> Procedure[StudyRun]:
    """Run `balance` with retraining, and then train the control.

    The control has the standard ratio of rewards, scaled to the chosen success reward. It shows
    whether a gain comes from the balance or only from larger rewards.
    """
    run = yield from balance_procedure(plan, folder)
    if (retraining := run.result.retraining) is None:
        return StudyRun(run)
    chosen = np.array(retraining.chosen.weights)
    standard = np.array(retraining.standard.weights)
    control_scale = reward_factor(plan.task, chosen) * chosen[0] / standard[0]
    retrained = yield from _train_control(plan, folder, chosen, standard, control_scale)
    return StudyRun(
        run,
        _collect_successes(run, retrained, plan.criteria),
        _describe_control(plan, retrained, control_scale * standard),
        retrained,
    )


def _train_control(
    plan: Plan, folder: Path, chosen: Floats, standard: Floats, scale: float
) -> Procedure[dict[str, Sweep]]:
    """Return the control's tests at each checkpoint, with those of the two finished retrainings."""
    weights = {"chosen": chosen, "standard": standard, "control": standard}
    jobs = {
        name: plan.retraining_jobs(weights[name], reward_factor(plan.task, weights[name]))
        for name in ("chosen", "standard")
    }
    if np.array_equal(chosen, standard):
        jobs["control"] = jobs["standard"]
    else:  # the scale depends on the choice, so the jobs are named after the chosen weight
        jobs["control"] = plan.retraining_jobs(standard, scale, kind=f"control-{chosen[0]:g}")
    yield jobs["control"]
    collector = Collector(plan, folder)
    return {name: batches(collector, weights[name], jobs[name]) for name in jobs}


def _collect_successes(run: Run, retrained: Mapping[str, Sweep], criteria: Criteria) -> Successes:
    sweep = run.evidence.sweep
    has_plateau = run.result.choice.status == "chosen"
    return Successes(
        curve=_success_values(sweep),
        single=_success_values(run.baselines["single"]),
        choices=_choose_for_each_seed(sweep, criteria) if has_plateau else None,
        **{name: _success_values(tests)[:, -1] for name, tests in retrained.items()},
    )


def _describe_control(plan: Plan, retrained: Mapping[str, Sweep], weights: Floats) -> Control:
    """`weights` are the control's, multiplied by its reward scale."""
    objectives = plan.task.spec.objectives
    values = (round(reward, 10) for reward in (weights * objectives.scales).tolist())
    rewards = dict(zip(objectives.names, values, strict=True))
    return Control(
        hang_up=bool(plan.task.spec.details["hang_up"]),
        curve=learning_curve(retrained["control"]).model_copy(update={"rewards": rewards}),
        differences=final_differences(retrained["chosen"], retrained["control"]),
        corrected_p_values=None,  # they need every domain's run
    )


def select_seeds(sweep: Sweep, seeds: slice) -> Sweep:
    return replace(sweep, totals=sweep.totals[seeds], returns=sweep.returns[seeds])


def _success_values(sweep: Sweep) -> Floats:
    return sweep.values[..., leading_column(sweep.objectives)]


def _choose_for_each_seed(sweep: Sweep, criteria: Criteria) -> Floats:
    """The success weight that the rule picks from each seed's curve alone."""
    seeds = (select_seeds(sweep, slice(seed, seed + 1)) for seed in range(len(sweep.totals)))
    return np.array([sweep.grid[make_rule(Evidence(seed), criteria).pick.row, 0] for seed in seeds])
