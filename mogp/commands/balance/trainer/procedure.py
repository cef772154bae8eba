"""A run with the user's trainer or policies: train, survey, sweep, decide, and retrain."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mogp.commands.balance.collector import Collector
from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.metrics import curve_metrics, default_reference
from mogp.commands.balance.results import Approach, BalanceResult
from mogp.commands.balance.run import Run
from mogp.commands.balance.trainer.answer import best_policy, evidence_of_policy, find_answer
from mogp.commands.balance.trainer.carry_over import judge_carry_over
from mogp.commands.balance.trainer.checks import trainer_checks, trainer_remedies
from mogp.commands.balance.trainer.jobs import survey_weights
from mogp.commands.balance.trainer.plan import TrainerPlan
from mogp.commands.balance.trainer.results import TrainerResult
from mogp.commands.balance.trainer.search import Survey
from mogp.core.arrays import Floats
from mogp.core.digests import short_digest
from mogp.core.task import Diagnosis, TaskSummary
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.results import Criteria
from mogp.decision.rules.constraints import Constraints
from mogp.gp.inducing import Hyperparameters
from mogp.policies.external.stored import TrainedPolicy, unpack_trained
from mogp.runs.jobs import Procedure
from mogp.runs.source_code import code_digests
from mogp.runs.versions import package_versions

_FRESH = 1  # the second test of a job
_ROUNDS = 6  # of one proposal each; `refine` doubles them
_MIN_GAIN = 0.01  # of the goal's range: less than this is not worth another test
_MAX_FRONT_POINTS = 10  # and four times as many where a rule picks from the front's shape


class TrainerCollector(Collector):
    """Asks for the trainings and tests of the user's policies, and turns them into evidence."""

    plan: TrainerPlan

    def train(self, weights: Floats | None = None) -> Procedure[list[bytes]]:
        """Each seed's policy file: trained over random weights, or at these alone."""
        jobs = self.plan.training_jobs(weights)
        yield [*jobs, *([] if None in self.plan.left_out else [self.plan.trivial_job()])]
        return list(map(self._read_policy, jobs, self.read(jobs)))

    def sweep(self, grid: Floats, totals: Floats, returns: Floats) -> Sweep:
        sweep = super().sweep(grid, totals, returns)
        return replace(sweep, terms=self.plan.space.terms if self.plan.space.start else ())

    def evidence(self) -> Procedure[Evidence]:
        """Test the policies on the first grid, and then at the weights that the rule needs."""
        plan = self.plan
        surveys = yield from self._survey()
        seeds = yield from self._retest(plan.grid, as_reference=False)
        if any(np.ptp(seed.totals, axis=(0, 2)).any() for seed in seeds):
            # A policy that draws its actions varies even in a deterministic task.
            self._probed = self._probed.model_copy(update={"randomness": "seen"})
        evidence = Evidence(
            sweep=self.join(plan.grid, [seeds]),
            fresh=self.join(plan.grid, [seeds], _FRESH),
            trivial=None if None in plan.left_out else self._trivial(),
            diagnosis=self.diagnosis,
        )
        if plan.searches:
            evidence = yield from self._search(evidence, surveys)
        elif plan.space.start is None:
            evidence = yield from self._extend_curve(evidence)
            if plan.grid.shape[1] == 2:
                evidence = yield from self._add_reference(evidence)
        return replace(evidence, diagnosis=self.diagnosis)

    def policy(self, index: int) -> TrainedPolicy:
        plan = self.plan
        if plan.trainer is None:
            return TrainedPolicy(plan.given[plan.seed_numbers[index]], plan.space)
        return unpack_trained(self._policies[index])

    def retrain(self, weights: Floats) -> Procedure[Sweep]:
        """Train at these weights alone, and test on the fresh episodes."""
        policies = yield from self.train(weights)
        jobs = self.plan.retesting_jobs(weights[None], policies, as_reference=False)
        yield jobs
        return self.join(weights[None], [self.read(jobs)], _FRESH)

    def _survey(self) -> Procedure[list[JobResult]]:
        """Train if there is a trainer, and play each policy's episodes at random weights.

        A given policy has no file, so a digest of those episodes names its stored tests.
        """
        plan = self.plan
        if plan.trainer is not None:
            self._policies = yield from self.train()
            jobs = plan.sweep_jobs(self._policies)
            yield jobs
            return self.read(jobs)
        yield [] if None in plan.left_out else [plan.trivial_job()]
        surveys = plan.survey_given()
        self._policies = [
            short_digest(survey.totals, repr(code_digests(plan.given[number]))).encode()
            for number, survey in zip(plan.seed_numbers, surveys, strict=True)
        ]
        return surveys

    def _search(self, evidence: Evidence, played: Sequence[JobResult]) -> Procedure[Evidence]:
        """Add weights that spread over the front, and then those that should suit the rule."""
        plan, space = self.plan, self.plan.space
        kernels: dict[object, Hyperparameters] = {}
        surveys = [
            Survey(
                space,
                plan.task.spec.objectives,
                survey_weights(space, each.seed),
                result.totals,
                kernels,
            )
            for each, result in zip(plan.replicates, played, strict=True)
        ]
        has_goal = plan.criteria.rule == "constraints"
        effort = 2 if plan.refine else 1
        points = min(1 + space.size, _MAX_FRONT_POINTS) * (1 if has_goal else 4 * effort)
        if space.size > 1 or not has_goal:
            survey = surveys[best_policy(evidence, plan.criteria)]
            evidence = yield from self._add_new(evidence, survey.spread_over_front(points))
        for _ in range(_ROUNDS * effort if has_goal else 0):
            if (weights := _next_weights(evidence, plan.criteria, surveys)) is None:
                break
            evidence = yield from self._add_new(evidence, np.array([weights]))
        return evidence

    def _add_new(self, evidence: Evidence, grid: Floats) -> Procedure[Evidence]:
        return self._add(evidence, grid[[evidence.sweep.row_of(row) is None for row in grid]])


def _next_weights(
    evidence: Evidence, criteria: Criteria, surveys: Sequence[Survey]
) -> tuple[float, ...] | None:
    """The untested weights that promise most, for any policy. None if they gain too little."""
    merits = Constraints(evidence, criteria).merits
    rules = [Constraints(evidence_of_policy(evidence, at), criteria) for at in range(len(surveys))]
    reached = [
        float(merits(rule.sweep.means[row]))
        for rule in rules
        if (row := rule.pick.row) is not None and rule.met(rule.means, surely=True)[row].all()
    ]
    proposals = [survey.propose(rule, merits) for survey, rule in zip(surveys, rules, strict=True)]
    best = max(
        (each for each in proposals if evidence.sweep.row_of(each.weights) is None), default=None
    )
    if best is None or not reached:
        return best and best.weights
    # A goal that spans orders of magnitude is judged by its own size, and not by its range.
    least_gain = _MIN_GAIN * min(1, abs(max(reached)))
    return best.weights if best.slack == 0 and best.merit > max(reached) + least_gain else None


def trainer_run(plan: Any, folder: Path) -> Procedure[Run]:
    """Yield each round of jobs of a `TrainerPlan`, and return the run that their files give."""
    collector = TrainerCollector(plan, folder)
    evidence = yield from collector.evidence()
    result = _result(plan, evidence)
    if result.choice.verdict == "unsupported" and plan.settings.seeds < plan.most_seeds:
        return (yield from trainer_run(plan.with_another_seed(), folder))
    if plan.retrain and result.choice.weights is not None:
        result = yield from _with_carry_over(result, collector, evidence)
    assert result.trainer is not None
    return Run(result, evidence, policy=collector.policy(result.trainer.best))


def _result(plan: TrainerPlan, evidence: Evidence) -> BalanceResult:
    sweep, criteria = evidence.sweep, plan.criteria
    diagnosis = evidence.diagnosis or Diagnosis()
    settings = plan.settings.model_copy(update={"seeds": len(plan.replicates)})
    trainer = TrainerResult(
        name=plan.trainer_name, weight_space=plan.space, seeds=tuple(plan.seed_numbers)
    )
    remedies = trainer_remedies(plan.command, settings, criteria, sweep, trainer.name)
    answer = find_answer(evidence, criteria, trainer, trainer_checks(criteria, plan.gaps), remedies)
    reference = default_reference([sweep]) if plan.reference is None else plan.reference
    approach = Approach(
        note="Your own policies, trained with random weights in each episode.",
        training_episodes=0,  # which only the trainer knows
        training_steps=0,
        metrics=curve_metrics(sweep, reference, plan.task.known_front(plan.gamma)),
    )
    first_grid = set(map(tuple, plan.grid.tolist()))
    return BalanceResult(
        **answer._asdict(),
        learner=plan.learner,
        command=plan.command,
        settings=settings,
        gaps=plan.gaps,
        objectives=sweep.objectives.names,
        task=TaskSummary.of(plan.task).model_copy(update={"conventions": sweep.conventions}),
        approaches=dict.fromkeys(answer.curves, approach),
        refined=tuple(row for row in map(tuple, sweep.grid.tolist()) if row not in first_grid),
        notes=diagnosis.faults + diagnosis.doubts + diagnosis.notes,
        policies=_policy_files(plan),
        versions=package_versions(),
    )


def _with_carry_over(
    result: BalanceResult, collector: TrainerCollector, evidence: Evidence
) -> Procedure[BalanceResult]:
    assert result.trainer is not None
    weights = np.array(result.choice.weights)
    fixed = yield from collector.retrain(weights)
    conditioned = evidence_of_policy(evidence, result.trainer.best).fresh
    assert conditioned is not None
    carry_over = judge_carry_over(fixed, conditioned, result.choice)
    trainer = result.trainer.model_copy(update={"carry_over": carry_over})
    policies = result.policies + _policy_files(collector.plan, weights)
    return result.model_copy(update={"trainer": trainer, "policies": policies})


def _policy_files(plan: TrainerPlan, weights: Floats | None = None) -> tuple[str, ...]:
    return tuple(str(job.policy) for job in plan.training_jobs(weights)) if plan.trainer else ()
