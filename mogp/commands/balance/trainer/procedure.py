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
from mogp.commands.balance.trainer.checks import trainer_checks, trainer_remedies
from mogp.commands.balance.trainer.jobs import survey_weights
from mogp.commands.balance.trainer.judging import carry_over, with_best_policy
from mogp.commands.balance.trainer.plan import TrainerPlan
from mogp.commands.balance.trainer.results import TrainerResult
from mogp.commands.balance.trainer.search import Survey
from mogp.core.arrays import Floats
from mogp.core.digests import short_digest
from mogp.core.task import TaskSummary
from mogp.decision.choice import decide
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.rules import make_rule
from mogp.decision.rules.constraints import Constraints
from mogp.runs.jobs import Procedure
from mogp.runs.source_code import code_digests
from mogp.runs.versions import package_versions

_FRESH = 1  # the second test of a job
_ROUNDS = 4  # of proposals; `refine` doubles them
_MAX_FRONT_POINTS = 12  # and three times as many where a rule picks from the front's shape


class TrainerCollector(Collector):
    """Gathers the evidence from policies that are already trained."""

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
        plan, surveys = self.plan, (yield from self._survey())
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

    def retrained(self, weights: Floats) -> Procedure[Sweep]:
        """Train at these weights alone, and test on the fresh episodes."""
        jobs = self.plan.retesting_jobs(
            weights[None], (yield from self.train(weights)), as_reference=False
        )
        yield jobs
        return self.join(weights[None], [self.read(jobs)], _FRESH)

    def _survey(self) -> Procedure[list[JobResult]]:
        plan = self.plan
        if plan.trainer is not None:
            self._policies = yield from self.train()
            yield (jobs := plan.sweep_jobs(self._policies))
            return self.read(jobs)
        yield [] if None in plan.left_out else [plan.trivial_job()]
        surveys = plan.survey_given()
        self._policies = [
            short_digest(survey.totals, repr(code_digests(plan.given[number]))).encode()
            for number, survey in zip(plan.seed_numbers, surveys, strict=True)
        ]
        return surveys

    def _search(self, evidence: Evidence, surveys: Sequence[JobResult]) -> Procedure[Evidence]:
        """Add weights that spread over the front, and then those that should suit the rule."""
        plan, space = self.plan, self.plan.space
        weights = np.vstack([survey_weights(space, each.seed) for each in plan.replicates])
        totals = np.vstack([each.totals for each in surveys])
        survey = Survey(space, plan.task.spec.objectives, weights, totals)

        def add(evidence: Evidence, grid: Floats) -> Procedure[Evidence]:
            return self._add(evidence, grid[[evidence.sweep.row_of(row) is None for row in grid]])

        points = min(2 + space.size, _MAX_FRONT_POINTS)
        if space.size > 1:
            evidence = yield from add(evidence, survey.front(points))
        if plan.criteria.rule != "constraints":
            return (yield from add(evidence, survey.front(3 * points * (1 + plan.refine))))
        for _ in range(_ROUNDS * (1 + plan.refine)):
            rule = make_rule(evidence, plan.criteria)
            assert isinstance(rule, Constraints)
            if (more := (yield from add(evidence, survey.proposals(rule)))) is evidence:
                break
            evidence = more
        return evidence


def trainer_run(plan: Any, folder: Path) -> Procedure[Run]:
    """Yield each round of jobs of a `TrainerPlan`, and return the run that their files give."""
    collector = TrainerCollector(plan, folder)
    evidence = yield from collector.evidence()
    sweep, settings = (
        evidence.sweep,
        plan.settings.model_copy(update={"seeds": len(plan.replicates)}),
    )
    remedies = trainer_remedies(plan.command, settings, plan.criteria, sweep, plan.trainer_name)
    choice = decide(evidence, plan.criteria, trainer_checks(plan.gaps), remedies)
    trainer = TrainerResult(
        name=plan.trainer_name, weight_space=plan.space, seeds=plan.seed_numbers
    )
    trainer = with_best_policy(trainer, evidence, choice)
    jobs = plan.training_jobs() if plan.trainer else []
    if plan.retrain and choice.weights is not None:
        fixed = yield from collector.retrained(weights := np.array(choice.weights))
        trainer = trainer.model_copy(update={"carry_over": carry_over(fixed, evidence, choice)})
        jobs += plan.training_jobs(weights)
    reference = default_reference([sweep]) if plan.reference is None else plan.reference
    approach = Approach(
        note="Your own policy for all weights, trained with random weights in each episode.",
        training_episodes=0,  # which only the trainer knows
        training_steps=0,
        metrics=curve_metrics(sweep, reference, plan.task.known_front(plan.gamma)),
    )
    diagnosis, first = collector.diagnosis, set(map(tuple, plan.grid.tolist()))
    result = BalanceResult(
        learner=plan.learner,
        objectives=sweep.objectives.names,
        curves={plan.learner: (curve := sweep.points())},
        choice=choice,
        task=TaskSummary.of(plan.task).model_copy(update={"conventions": sweep.conventions}),
        approaches={plan.learner: approach},
        refined=tuple(point.weights for point in curve if point.weights not in first),
        trainer=trainer,
        gaps=plan.gaps,
        notes=diagnosis.faults + diagnosis.doubts + diagnosis.notes,
        policies=tuple(job.policy for job in jobs),
        settings=settings,
        versions=package_versions(),
        command=plan.command,
    )
    return Run(result, evidence)
