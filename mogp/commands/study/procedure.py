"""Each run of the study with its control, and the study's result from them all."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mogp.commands.balance.gathering import Gathering
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.procedure import Run, balance_procedure
from mogp.commands.balance.retraining import (
    batches,
    final_differences,
    learning_curve,
    reward_factor,
)
from mogp.commands.study.claims import Successes, corrected_gains, judge_claims
from mogp.commands.study.design import Part
from mogp.commands.study.published import paper_row
from mogp.commands.study.results import (
    Claim,
    Control,
    DomainSize,
    DomainStudy,
    ErrorRateRun,
    StudyResult,
)
from mogp.core.arrays import Floats
from mogp.decision.evidence import Evidence, Sweep, leading_column
from mogp.decision.results import Criteria
from mogp.decision.rules import make_rule
from mogp.runs.jobs import Procedure
from mogp.runs.versions import package_versions


class StudyRun(NamedTuple):
    """A sweep at another error rate has the run alone."""

    run: Run
    successes: Successes | None = None
    control: Control | None = None


def study_procedure(plan: Plan, folder: Path) -> Procedure[StudyRun]:
    """An ordinary run, and then the standard ratio again, at the chosen success reward."""
    run = yield from balance_procedure(plan, folder)
    if (retraining := run.result.retraining) is None:
        return StudyRun(run)
    gathering, sweep = Gathering(plan, folder), run.evidence.sweep
    chosen, standard = (np.array(each.weights) for each in (retraining.chosen, retraining.standard))
    factors = [reward_factor(plan.task, weights) for weights in (chosen, standard)]
    jobs = [plan.retraining_jobs(*each) for each in zip((chosen, standard), factors, strict=True)]
    # A job's name must tell all that it depends on, and this one's scale follows the choice.
    factor = factors[0] * chosen[0] / standard[0]
    scaled = plan.retraining_jobs(standard, factor, kind=f"control-{chosen[0]:g}")
    jobs.append(jobs[1] if np.array_equal(chosen, standard) else scaled)
    yield jobs[-1]

    tests = [
        batches(gathering, *each) for each in zip((chosen, standard, standard), jobs, strict=True)
    ]
    has_plateau = run.result.choice.status == "chosen"
    successes = Successes(
        _successes(sweep),
        _successes(run.baselines["single"]),
        _choice_of_each_seed(sweep, plan.criteria) if has_plateau else None,
        *(_successes(each)[:, -1] for each in tests),
    )
    objectives = plan.task.spec.objectives
    rewards = dict(zip(objectives.names, factor * standard * objectives.scales, strict=True))
    control = Control(
        hang_up=bool(plan.task.spec.details["hang_up"]),
        curve=learning_curve(tests[-1]).model_copy(update={"rewards": _rounded(rewards)}),
        differences=final_differences(tests[0], tests[-1]),
        corrected_p_values=None,
    )
    return StudyRun(run, successes, control)


def gather(runs: Mapping[Part, StudyRun]) -> StudyResult:
    results = {part: each.run.result for part, each in runs.items()}
    claims: list[Claim] = []
    controls: dict[str, list[Control]] = {}
    for hang_up in dict.fromkeys(part.hang_up for part in runs):
        setting = {
            part.domain: each.successes
            for part, each in runs.items()
            if part.hang_up == hang_up and each.successes
        }
        claims += judge_claims(setting, hang_up)
        p_values = corrected_gains(setting)
        for name in setting:
            control = runs[Part(name, hang_up)].control
            assert control is not None
            corrected = control.model_copy(update={"corrected_p_values": p_values.get(name)})
            controls.setdefault(name, []).append(corrected)
    tasks = {part.domain: result.task for part, result in results.items()}
    first = next(iter(results.values()))
    return StudyResult(
        learner=first.learner,
        source="file" if first.task.source == "file" else "synthetic",
        domains=tuple(
            DomainStudy(
                name=name,
                size=DomainSize.model_validate(
                    {key: task.details[key] for key in DomainSize.model_fields}
                ),
                paper=paper_row(name),
                with_hang_up=results.get(Part(name, True)),
                without_hang_up=results.get(Part(name, False)),
                controls=tuple(controls[name]),
            )
            for name, task in tasks.items()
        ),
        error_rates=tuple(
            ErrorRateRun(error_rate=part.error_rate, result=result)
            for part, result in results.items()
            if part.error_rate is not None
        ),
        claims=tuple(claims),
        notes=first.notes,
        settings=first.settings,
        versions=package_versions(),
        command=first.command,
    )


def _successes(sweep: Sweep) -> Floats:
    return sweep.values[..., leading_column(sweep.objectives)]


def _choice_of_each_seed(sweep: Sweep, criteria: Criteria) -> Floats:
    seeds = (
        replace(sweep, totals=totals[None], returns=returns[None])
        for totals, returns in zip(sweep.totals, sweep.returns, strict=True)
    )
    return np.array([sweep.grid[make_rule(Evidence(seed), criteria).pick.row, 0] for seed in seeds])


def _rounded(rewards: Mapping[str, float]) -> dict[str, float]:
    return {name: round(float(reward), 10) for name, reward in rewards.items()}
