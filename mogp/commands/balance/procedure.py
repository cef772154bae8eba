"""One run from start to end: train, sweep the weights, decide, compare and retrain."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mogp.commands.balance.collector import Collector
from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.metrics import curve_metrics, default_reference
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.remedies import remedies
from mogp.commands.balance.results import Approach, BalanceResult, Metrics, Stage, Stopping
from mogp.commands.balance.retraining import retrain
from mogp.commands.balance.run_checks import run_checks
from mogp.commands.balance.trainer.checks import trainer_checks, trainer_remedies
from mogp.commands.balance.trainer.judging import chosen_again
from mogp.core.task import TaskSummary
from mogp.decision.choice import decide
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.results import Choice, Criteria, Vector
from mogp.decision.rules import make_rule
from mogp.decision.rules.base import Pick
from mogp.runs.jobs import JobsFailed, Procedure
from mogp.runs.versions import package_versions


@dataclass(frozen=True)
class Run:
    """A finished run: its result, and the evidence from which another rule can choose."""

    result: BalanceResult
    evidence: Evidence
    better_learner: str | None = None  # one that suits the task, if this run's does not
    baselines: Mapping[str, Sweep] = field(default_factory=dict)  # which a folder does not keep
    changed_files: tuple[str, ...] = ()  # that the task read, and that have been edited since

    def with_criteria(self, criteria: Criteria) -> BalanceResult:
        """The result under other criteria, less whatever held only for the old ones."""
        old = self.result
        if criteria == old.choice.criteria and old.choice.checks and not self.changed_files:
            return old
        choice = self._decide(criteria)
        approaches = {
            name: approach.model_copy(update={"chosen_weights": None})
            for name, approach in old.approaches.items()
        }
        stages = tuple(
            stage.model_copy(update={"chosen_weights": _chosen_weights(sweep, criteria)})
            for stage, sweep in zip(old.stages, self.evidence.stages, strict=False)
        )
        retraining = old.retraining if choice.weights == old.choice.weights else None
        changes: dict[str, Any] = {
            "choice": choice,
            "approaches": approaches,
            "retraining": retraining,
        }
        if old.trainer is not None:
            changes["trainer"] = chosen_again(old.trainer, self.evidence, choice, old.choice)
        return old.model_copy(update={**changes, "stages": stages, "command": None})

    def with_checks(self) -> BalanceResult:
        """The result as stored, checked again if it predates checks or its task has changed."""
        old, sweep = self.result.choice, self.evidence.sweep
        if old.checks and not self.changed_files:
            return self.result
        row, edge = (weights and sweep.row_of(weights) for weights in (old.weights, old.edge))
        new = self._decide(old.criteria, Pick(row, old.status, edge))  # type: ignore[arg-type]
        names = ("verdict", "checks", "range", "remedy", *(["advice"] if old.checks else []))
        added = {name: getattr(new, name) for name in names}
        return self.result.model_copy(update={"choice": old.model_copy(update=added)})

    def _decide(self, criteria: Criteria, pick: Pick | None = None) -> Choice:
        old, sweep = self.result, self.evidence.sweep
        if old.trainer is not None:
            advice = trainer_remedies(old.command, old.settings, criteria, sweep, old.trainer.name)
            own_checks = trainer_checks(old.gaps, self.changed_files)
            return decide(self.evidence, criteria, own_checks, advice, pick=pick)
        commands = remedies(old.command, old.settings, criteria, sweep, self.better_learner)
        checks = run_checks(old.inspection, old.stopping, old.gaps, self.changed_files)
        return decide(self.evidence, criteria, checks, commands, pick=pick)


def balance_procedure(
    plan: Plan, folder: Path, steps: Callable[[Any, Path], Procedure[Run]] | None = None
) -> Procedure[Run]:
    """Yield each round of jobs in turn, and return the run that their files in `folder` give.

    If a seed fails, the run is made of the others. Their jobs are stored, so none is done twice.
    `steps` replaces those of a run with one of mogp's learners.
    """
    while True:
        try:
            return (yield from (steps or _run)(plan, folder))
        except JobsFailed as failure:
            plan = plan.without(failure.errors)
            if not plan.seed_numbers or not plan.keeps_policies:  # a study needs all its seeds
                raise


def _run(plan: Plan, folder: Path) -> Procedure[Run]:
    sweep_jobs, stopping = plan.sweep_jobs(), None
    first_jobs = sweep_jobs if None in plan.left_out else [plan.trivial_job(), *sweep_jobs]
    if plan.least_steps is not None:  # baselines get their share of what the sweep took
        yield first_jobs
        stopping = _stopping(plan, Collector(plan, folder).read(sweep_jobs))
        plan, first_jobs = plan.with_steps(max(stopping.steps)), []
    # For each baseline, and each part of its grid, a job for each seed.
    jobs = {name: plan.baseline_jobs(name) for name in plan.compare}
    yield [*first_jobs, *(job for parts in jobs.values() for part in parts for job in part)]

    collector, jobs = Collector(plan, folder), {plan.learner: [sweep_jobs], **jobs}
    found = {name: [collector.read(part) for part in parts] for name, parts in jobs.items()}
    sweeps = {name: collector.join(plan.grid, parts) for name, parts in found.items()}
    evidence = yield from collector.evidence()
    better = plan.better_learner
    commands = remedies(plan.command, plan.settings, plan.criteria, evidence.sweep, better)
    checks = run_checks(collector.inspection, stopping, plan.gaps)
    choice = decide(evidence, plan.criteria, checks, commands)

    retraining, policies = None, [job.policy for job in sweep_jobs if job.policy]
    if plan.retrain and choice.weights is not None:
        retraining, retrained = yield from retrain(collector, np.array(choice.weights))
        policies += retrained

    baselines = {name: sweeps[name] for name in plan.compare}
    curves = {name: sweep.points() for name, sweep in baselines.items()}
    curve, approaches = evidence.sweep.points(), _approaches(plan, sweeps, found)
    swept, (seeds,) = set(map(tuple, plan.grid.tolist())), found[plan.learner]
    diagnosis, conventions = collector.diagnosis, evidence.sweep.conventions
    result = BalanceResult(
        learner=plan.learner,
        learner_reason=plan.learner_reason,
        objectives=plan.task.spec.objectives.names,
        curves={plan.learner: curve, **curves},
        choice=choice,
        task=TaskSummary.of(plan.task).model_copy(update={"conventions": conventions}),
        approaches=approaches,
        refined=tuple(point.weights for point in curve if point.weights not in swept),
        stages=_stages(evidence, seeds, plan.criteria),
        stopping=stopping,
        gaps=plan.gaps,
        retraining=retraining,
        samples=tuple(collector.samples),
        inspection=collector.inspection,
        notes=(
            *(diagnosis.faults + diagnosis.doubts + diagnosis.notes + plan.learner_notes),
            *_cautions(plan, approaches[plan.learner].metrics),
        ),
        policies=tuple(policies),
        settings=plan.settings.model_copy(update={"seeds": len(seeds)}),
        versions=package_versions(),
        command=plan.command,
    )
    return Run(result, evidence, better, baselines)


def _stopping(plan: Plan, seeds: list[JobResult]) -> Stopping:
    steps, gains = zip(*((seed.steps, seed.last_gain) for seed in seeds), strict=True)
    return Stopping(limit=plan.replicates[0].budget, steps=steps, last_gains=gains)


def _stages(evidence: Evidence, seeds: list[JobResult], criteria: Criteria) -> tuple[Stage, ...]:
    if not evidence.stages:
        return ()
    spent = np.mean([[*seed.stages, (seed.episodes, seed.steps)] for seed in seeds], axis=0)
    return tuple(
        Stage(
            episodes=round(episodes),
            steps=round(steps),
            points=sweep.points(),
            chosen_weights=_chosen_weights(sweep, criteria),
        )
        for sweep, (episodes, steps) in zip(evidence.stages, spent, strict=True)
    )


def _approaches(
    plan: Plan, sweeps: dict[str, Sweep], found: dict[str, list[list[JobResult]]]
) -> dict[str, Approach]:
    """Each curve's cost and metrics. Refined weights are left out, so all share one grid."""
    reference = default_reference(sweeps.values()) if plan.reference is None else plan.reference
    front, approaches = plan.task.known_front(plan.gamma), {}
    for name, sweep in sweeps.items():
        jobs = [seed for part in found[name] for seed in part]
        compared = name not in (plan.learner, "handcrafted")
        approaches[name] = Approach(
            note=_note(plan, name, jobs[0]),
            training_episodes=round(sum(job.episodes for job in jobs) / len(plan.replicates)),
            training_steps=round(sum(job.steps for job in jobs) / len(plan.replicates)),
            metrics=curve_metrics(sweep, reference, front),
            chosen_weights=_chosen_weights(sweep, plan.criteria) if compared else None,
            mean_gap=_mean_gap(sweep, sweeps[plan.learner]) if compared else None,
        )
    return approaches


def _chosen_weights(sweep: Sweep, criteria: Criteria) -> Vector | None:
    row = make_rule(Evidence(sweep), criteria).pick.row
    return None if row is None else tuple(sweep.grid[row].tolist())


def _mean_gap(first: Sweep, second: Sweep) -> dict[str, float]:
    gaps = np.abs(first.means - second.means).mean(axis=0)
    return dict(zip(first.objectives.names, gaps.tolist(), strict=True))


def _note(plan: Plan, name: str, tests: JobResult) -> str:
    if name == plan.learner:
        logs = plan.settings.warm_start
        start = f", starting from the logs {logs}" if logs else ""
        return f"One policy for all weights, trained with random weights in each episode{start}."
    if name == "single":
        return f"A {plan.learner} policy trained from nothing for each weight alone."
    if name == "handcrafted":
        return "Fixed rules that need no training and ignore the weights."
    return f"The hybrid learner, from logs alone. Their source: {tests.note}"


def _cautions(plan: Plan, metrics: Metrics) -> list[str]:
    """What a reader should know before they trust a run."""
    notes = list(plan.warm_start.notes) if plan.warm_start else []
    if len(plan.replicates) == 1:
        notes.append("With one seed, the intervals leave out how much training runs differ.")
    if metrics.negative_losses:
        notes.append(
            f"The utility loss is negative at {metrics.negative_losses} of the weights: the policy "
            "beats the front that the environment states. Either that front is incomplete at this "
            "gamma, or a wrapper changes the rewards, or the "
            "environment is random and the test episodes were lucky."
        )
    return notes
