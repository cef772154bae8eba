"""`--retrain`: single-objective policies at the chosen and the standard weights, compared."""

import numpy as np

from mogp.commands.balance.collector import Collector
from mogp.commands.balance.replicate import RETRAINING_ROUNDS
from mogp.commands.balance.results import LearningCurve, Retraining
from mogp.core.arrays import Floats
from mogp.core.conventions import Conventions
from mogp.core.task import Task
from mogp.decision import wording
from mogp.decision.evidence import Sweep
from mogp.decision.results import Difference
from mogp.decision.rewards import rewards, step_cost
from mogp.decision.statistics import SIGNIFICANCE, paired_difference
from mogp.runs.jobs import Job, Procedure


def retrain(collector: Collector, chosen: Floats) -> Procedure[tuple[Retraining, list[str]]]:
    """Train at the chosen and the standard weights. Returns the comparison and the policy files."""
    plan = collector.plan
    standard = plan.task.conventions.standard_weights(len(chosen))
    chosen_jobs = plan.retraining_jobs(chosen, reward_factor(plan.task, chosen))
    standard_jobs = plan.retraining_jobs(standard, reward_factor(plan.task, standard))
    yield chosen_jobs + standard_jobs

    chosen_tests = batches(collector, chosen, chosen_jobs)
    standard_tests = batches(collector, standard, standard_jobs)
    differences = final_differences(chosen_tests, standard_tests)
    message = "The chosen balance is the standard one, so there is nothing to compare."
    if not np.array_equal(chosen, standard):
        changes = _describe_differences(differences, plan.task.conventions)
        message = f"Retrained at the chosen balance, against the standard one: {changes}."
    one_round = plan.replicates[0].for_retraining_round
    retraining = Retraining(
        trained=tuple(one_round.budget * (index + 1) for index in range(RETRAINING_ROUNDS)),
        unit="episodes" if one_round.episodes else "steps",
        chosen=learning_curve(chosen_tests),
        standard=learning_curve(standard_tests),
        differences=differences,
        message=message,
    )
    policies = (job.policy for job in chosen_jobs + standard_jobs if job.policy)
    return retraining, list(dict.fromkeys(policies))


def reward_factor(task: Task, weights: Floats) -> float:
    """The factor on the weighted reward that makes a step cost -1, as in the paper; else 1."""
    return 1 / (step_cost(task.spec.objectives, weights, task.conventions) or 1)


def batches(collector: Collector, weights: Floats, jobs: list[Job]) -> Sweep:
    """Read the tests after each round into a `Sweep`, with the rounds on its axis of weights."""
    results = collector.read(jobs)
    totals = np.stack([result.totals[:, 0] for result in results])
    returns = np.stack([result.returns[:, 0] for result in results])
    return collector.sweep(np.tile(weights, (RETRAINING_ROUNDS, 1)), totals, returns)


def final_differences(first: Sweep, second: Sweep) -> dict[str, Difference]:
    """For each objective, `first` minus `second` after the last round, paired by episode."""
    return {
        name: paired_difference(first.values[:, -1, :, at], second.values[:, -1, :, at])
        for at, name in enumerate(first.objectives.names)
    }


def learning_curve(tests: Sweep) -> LearningCurve:
    """Summarise a sweep of rounds, as `batches` returns it."""
    weights = tests.grid[0]
    scaled = rewards(tests.objectives, weights, tests.conventions)
    return LearningCurve(weights=weights.tolist(), rewards=scaled, points=tests.points())


def _describe_differences(differences: dict[str, Difference], conventions: Conventions) -> str:
    return "; ".join(
        f"{name} {wording.change(name, gap.mean, conventions)} (p = {gap.p_value:.2g}, "
        f"{'significant' if gap.p_value < SIGNIFICANCE else 'not significant'})"
        for name, gap in differences.items()
    )
