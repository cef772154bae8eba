"""Each run of the study with its control, and the study's result from them all."""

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
from mogp.commands.study.claims import Successes, corrected_gains, judge_claims
from mogp.commands.study.design import Condition
from mogp.commands.study.options import PAPERS_SEEDS
from mogp.commands.study.published import paper_row
from mogp.commands.study.results import (
    Claim,
    Control,
    DomainSize,
    DomainStudy,
    ErrorRateRun,
    FinalTests,
    FiveSeeds,
    StudyResult,
)
from mogp.core.arrays import Floats
from mogp.decision.evidence import Evidence, Sweep, leading_column
from mogp.decision.results import Criteria
from mogp.decision.rules import make_rule
from mogp.dialogue.conventions import SUCCESS
from mogp.runs.jobs import Procedure
from mogp.runs.versions import package_versions


class StudyRun(NamedTuple):
    """One condition's run. Runs of the error-rate sweep have no successes or control."""

    run: Run
    successes: Successes | None = None
    control: Control | None = None
    retrained: Mapping[str, Sweep] | None = None  # the tests after each batch, by balance


def study_procedure(plan: Plan, folder: Path) -> Procedure[StudyRun]:
    """Run `balance` with retraining, and then train the control.

    The control has the standard ratio of rewards, scaled to the chosen success reward. It shows
    whether a gain comes from the balance or only from larger rewards.
    """
    run = yield from balance_procedure(plan, folder)
    if (retraining := run.result.retraining) is None:
        return StudyRun(run)
    collector, sweep = Collector(plan, folder), run.evidence.sweep
    chosen, standard = (np.array(each.weights) for each in (retraining.chosen, retraining.standard))
    factors = [reward_factor(plan.task, weights) for weights in (chosen, standard)]
    jobs = [plan.retraining_jobs(*each) for each in zip((chosen, standard), factors, strict=True)]
    # The control's scale depends on the choice, so its jobs are named after the chosen weight.
    factor = factors[0] * chosen[0] / standard[0]
    scaled = plan.retraining_jobs(standard, factor, kind=f"control-{chosen[0]:g}")
    jobs.append(jobs[1] if np.array_equal(chosen, standard) else scaled)
    yield jobs[-1]

    tests = [
        batches(collector, *each) for each in zip((chosen, standard, standard), jobs, strict=True)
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
    retrained = dict(zip(("chosen", "standard", "control"), tests, strict=True))
    return StudyRun(run, successes, control, retrained)


def study_result(runs: Mapping[Condition, StudyRun], as_published: bool = False) -> StudyResult:
    """Test the paper's claims in each setting, and collect every run by domain."""
    results = {condition: each.run.result for condition, each in runs.items()}
    claims: list[Claim] = []
    controls: dict[str, list[Control]] = {}
    for hang_up in dict.fromkeys(condition.hang_up for condition in runs):
        setting = {
            condition.domain: each.successes
            for condition, each in runs.items()
            if condition.hang_up == hang_up and each.successes
        }
        claims += judge_claims(setting, hang_up, as_published)
        p_values = corrected_gains(setting)
        for name in setting:
            control = runs[Condition(name, hang_up)].control
            assert control is not None
            corrected = control.model_copy(update={"corrected_p_values": p_values.get(name)})
            controls.setdefault(name, []).append(corrected)
    tasks = {condition.domain: result.task for condition, result in results.items()}
    first = next(iter(results.values()))
    has_more_seeds = first.settings.seeds > PAPERS_SEEDS
    return StudyResult(
        learner=first.learner,
        as_published=as_published,
        source="file" if first.task.source == "file" else "synthetic",
        domains=tuple(
            DomainStudy(
                name=name,
                size=DomainSize.model_validate(
                    {key: task.details[key] for key in DomainSize.model_fields}
                ),
                paper=paper_row(name),
                with_hang_up=results.get(Condition(name, True)),
                without_hang_up=results.get(Condition(name, False)),
                controls=tuple(controls[name]),
            )
            for name, task in tasks.items()
        ),
        error_rates=tuple(
            ErrorRateRun(error_rate=condition.error_rate, result=result)
            for condition, result in results.items()
            if condition.error_rate is not None
        ),
        claims=tuple(claims),
        five_seeds=_five_seeds(runs) if as_published and has_more_seeds else None,
        notes=first.notes,
        settings=first.settings,
        versions=package_versions(),
        command=first.command,
    )


def _five_seeds(runs: Mapping[Condition, StudyRun]) -> FiveSeeds:
    first = slice(PAPERS_SEEDS)
    successes = {
        condition.domain: each.successes.of_seeds(first)
        for condition, each in runs.items()
        if each.successes
    }
    p_values, final_tests = corrected_gains(successes), {}
    for condition, each in runs.items():
        five = {name: _of_seeds(tests, first) for name, tests in (each.retrained or {}).items()}
        final_tests[condition.domain] = FinalTests(
            points={name: tests.point(len(tests.grid) - 1) for name, tests in five.items()},
            gains={
                over: final_differences(five["chosen"], five[over])[SUCCESS]
                for over in ("standard", "control")
            },
            p_values=p_values[condition.domain],
        )
    return FiveSeeds(claims=tuple(judge_claims(successes, False, True)), final_tests=final_tests)


def _of_seeds(sweep: Sweep, seeds: slice) -> Sweep:
    return replace(sweep, totals=sweep.totals[seeds], returns=sweep.returns[seeds])


def _successes(sweep: Sweep) -> Floats:
    return sweep.values[..., leading_column(sweep.objectives)]


def _choice_of_each_seed(sweep: Sweep, criteria: Criteria) -> Floats:
    seeds = (_of_seeds(sweep, slice(at, at + 1)) for at in range(len(sweep.totals)))
    return np.array([sweep.grid[make_rule(Evidence(seed), criteria).pick.row, 0] for seed in seeds])


def _rounded(rewards: Mapping[str, float]) -> dict[str, float]:
    return {name: round(float(reward), 10) for name, reward in rewards.items()}
