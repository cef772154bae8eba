"""`--retrain`: single-objective policies at the chosen and the standard weights, compared."""

import numpy as np

from mogp.commands.balance.collector import Collector
from mogp.commands.balance.replicate import RETRAINING_BATCHES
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
    """Train at both weights. Returns the comparison, and the names of the policies' files."""
    plan, task = collector.plan, collector.plan.task
    balances = (chosen, task.conventions.standard_weights(len(chosen)))
    jobs = [plan.retraining_jobs(weights, reward_factor(task, weights)) for weights in balances]
    yield jobs[0] + jobs[1]
    ours, standard = (batches(collector, *pair) for pair in zip(balances, jobs, strict=True))
    differences, batch = final_differences(ours, standard), plan.replicates[0].for_retraining_batch
    size = batch.episodes or batch.steps or 0
    retraining = Retraining(
        trained=tuple(size * (index + 1) for index in range(RETRAINING_BATCHES)),
        unit="episodes" if batch.episodes else "steps",
        chosen=learning_curve(ours),
        standard=learning_curve(standard),
        differences=differences,
        message="The chosen balance is the standard one, so there is nothing to compare."
        if np.array_equal(*balances)
        else "Retrained at the chosen balance, against the standard one: "
        f"{_changes(differences, ours.conventions)}.",
    )
    return retraining, list(dict.fromkeys(job.policy for job in jobs[0] + jobs[1] if job.policy))


def reward_factor(task: Task, weights: Floats) -> float:
    """The factor on the weighted reward that makes a step cost -1, as in the paper; else 1."""
    return 1 / (step_cost(task.spec.objectives, weights, task.conventions) or 1)


def batches(collector: Collector, weights: Floats, jobs: list[Job]) -> Sweep:
    """A sweep whose rows are the tests after each batch, all at the same weights."""
    seeds = collector.read(jobs)
    totals = np.stack([seed.totals[:, 0] for seed in seeds])
    returns = np.stack([seed.returns[:, 0] for seed in seeds])
    return collector.sweep(np.tile(weights, (RETRAINING_BATCHES, 1)), totals, returns)


def final_differences(first: Sweep, second: Sweep) -> dict[str, Difference]:
    """For each objective, `first` less `second` after the last batch, paired by episode."""
    return {
        name: paired_difference(first.values[:, -1, :, at], second.values[:, -1, :, at])
        for at, name in enumerate(first.objectives.names)
    }


def learning_curve(tests: Sweep) -> LearningCurve:
    weights = tests.grid[0]
    scaled = rewards(tests.objectives, weights, tests.conventions)
    return LearningCurve(weights=weights.tolist(), rewards=scaled, points=tests.points())


def _changes(differences: dict[str, Difference], conventions: Conventions) -> str:
    return "; ".join(
        f"{name} {wording.change(name, gap.mean, conventions)} (p = {gap.p_value:.2g}, "
        f"{'significant' if gap.p_value < SIGNIFICANCE else 'within chance'})"
        for name, gap in differences.items()
    )
