"""The result of a study, put together from its finished runs."""

from collections.abc import Mapping
from typing import TypeAlias

from mogp.commands.balance.retraining import (
    final_differences,
)
from mogp.commands.study.claims import Successes, corrected_gains, judge_claims
from mogp.commands.study.design import Condition
from mogp.commands.study.options import PAPERS_SEEDS
from mogp.commands.study.procedure import StudyRun, select_seeds
from mogp.commands.study.published import paper_row
from mogp.commands.study.results import (
    DomainSize,
    DomainStudy,
    ErrorRateRun,
    FinalTests,
    FiveSeeds,
    StudyResult,
)
from mogp.dialogue.conventions import SUCCESS
from mogp.runs.versions import package_versions

Runs: TypeAlias = Mapping[Condition, StudyRun]


def study_result(runs: Runs, as_published: bool = False) -> StudyResult:
    """Test the paper's claims in each setting, and collect every run by domain."""
    first = next(iter(runs.values())).run.result
    claims = [
        claim
        for hang_up in dict.fromkeys(condition.hang_up for condition in runs)
        for claim in judge_claims(_successes_by_domain(runs, hang_up), hang_up, as_published)
    ]
    domains = dict.fromkeys(condition.domain for condition in runs)
    has_more_seeds = first.settings.seeds > PAPERS_SEEDS
    return StudyResult(
        learner=first.learner,
        as_published=as_published,
        source="file" if first.task.source == "file" else "synthetic",
        domains=tuple(_summarise_domain(runs, name) for name in domains),
        error_rates=tuple(
            ErrorRateRun(error_rate=condition.error_rate, result=each.run.result)
            for condition, each in runs.items()
            if condition.error_rate is not None
        ),
        claims=tuple(claims),
        five_seeds=_summarise_five_seeds(runs) if as_published and has_more_seeds else None,
        notes=first.notes,
        settings=first.settings,
        versions=package_versions(),
        command=first.command,
    )


def _successes_by_domain(runs: Runs, hang_up: bool) -> dict[str, Successes]:
    return {
        condition.domain: each.successes
        for condition, each in runs.items()
        if condition.hang_up == hang_up and each.successes
    }


def _summarise_domain(runs: Runs, name: str) -> DomainStudy:
    results, controls = {}, []
    for hang_up in (True, False):
        if (each := runs.get(Condition(name, hang_up))) and each.control:
            results[hang_up] = each.run.result
            p_values = corrected_gains(_successes_by_domain(runs, hang_up)).get(name)
            controls.append(each.control.model_copy(update={"corrected_p_values": p_values}))
    details = next(iter(results.values())).task.details
    return DomainStudy(
        name=name,
        size=DomainSize.model_validate({key: details[key] for key in DomainSize.model_fields}),
        paper=paper_row(name),
        with_hang_up=results.get(True),
        without_hang_up=results.get(False),
        controls=tuple(controls),
    )


def _summarise_five_seeds(runs: Runs) -> FiveSeeds:
    """Judge the claims, and fill Table 1, on the first five seeds of a study as published."""
    seeds = slice(PAPERS_SEEDS)
    every_seed = _successes_by_domain(runs, hang_up=False)
    successes = {name: each.select_seeds(seeds) for name, each in every_seed.items()}
    p_values = corrected_gains(successes)
    final_tests = {}
    for condition, each in runs.items():
        five = {name: select_seeds(tests, seeds) for name, tests in (each.retrained or {}).items()}
        final_tests[condition.domain] = FinalTests(
            points={name: tests.point(len(tests.grid) - 1) for name, tests in five.items()},
            gains={
                over: final_differences(five["chosen"], five[over])[SUCCESS]
                for over in ("standard", "control")
            },
            p_values=p_values[condition.domain],
        )
    claims = judge_claims(successes, hang_up=False, as_published=True)
    return FiveSeeds(claims=tuple(claims), final_tests=final_tests)
