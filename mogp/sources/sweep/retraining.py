"""The check of a balance: train for it alone, and for the standard one, and compare."""

from pathlib import Path

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.task import TaskSummary
from mogp.decision import wording
from mogp.decision.choice import rewards, turn_cost
from mogp.decision.evidence import SUCCESS, TURNS, Sweep, paired_difference
from mogp.decision.results import Difference
from mogp.runs.jobs import Job, Procedure
from mogp.sources.sweep.plan import Plan
from mogp.sources.sweep.results import LearningCurve, Retraining
from mogp.sources.sweep.trials import RETRAINING_BATCHES, Findings

SIGNIFICANCE = 0.05


def retrain(plan: Plan, folder: Path, chosen: Floats) -> Procedure[tuple[Retraining, list[str]]]:
    """Gives the comparison, and the names of the policies' files."""
    task = TaskSummary.of(plan.task)
    balances = (chosen, standard_weights(task))
    jobs = [plan.retraining_jobs(weights, reward_factor(task, weights)) for weights in balances]
    yield jobs[0] + jobs[1]
    ours, standard = (_batches(task, folder, *pair) for pair in zip(balances, jobs, strict=True))
    differences = {
        name: paired_difference(ours.values[:, -1, :, at], standard.values[:, -1, :, at])
        for at, name in enumerate(task.objectives.names)
    }
    batch = plan.trials[0].batch_share
    size = batch.episodes or batch.steps or 0
    retraining = Retraining(
        trained=tuple(size * (index + 1) for index in range(RETRAINING_BATCHES)),
        unit="episodes" if batch.episodes else "steps",
        chosen=_learning_curve(task, ours),
        standard=_learning_curve(task, standard),
        differences=differences,
        message="The chosen balance is the standard one, so there is nothing to compare."
        if np.array_equal(*balances)
        else f"Retrained at the chosen balance, against the standard one: {_changes(differences)}.",
    )
    return retraining, list(dict.fromkeys(job.policy for job in jobs[0] + jobs[1] if job.policy))


def standard_weights(task: TaskSummary) -> Floats:
    """For dialogue, 20 for success and -1 a turn. Otherwise, equal weights."""
    usual = np.isin(task.objectives.names, [SUCCESS, TURNS])
    counted = usual if task.is_dialogue and usual.sum() == 2 else np.ones(len(usual))
    return (counted / counted.sum()).round(12)


def reward_factor(task: TaskSummary, weights: Floats) -> float:
    """What scales the weighted reward to a turn penalty of -1, if turns cost anything."""
    return 1 / (turn_cost(task.objectives, weights, task.is_dialogue) or 1)


def _batches(task: TaskSummary, folder: Path, weights: Floats, jobs: list[Job]) -> Sweep:
    """A sweep whose rows are the tests after each batch, all at the same weights."""
    seeds = [Findings.read(folder / job.findings) for job in jobs]
    totals = np.stack([seed.totals[:, 0] for seed in seeds])
    returns = np.stack([seed.returns[:, 0] for seed in seeds])
    return Sweep(task.objectives, np.tile(weights, (RETRAINING_BATCHES, 1)), totals, returns)


def _learning_curve(task: TaskSummary, batches: Sweep) -> LearningCurve:
    weights = batches.grid[0]
    scaled = rewards(task.objectives, weights, task.is_dialogue)
    return LearningCurve(weights=weights.tolist(), rewards=scaled, points=batches.points())


def _changes(differences: dict[str, Difference]) -> str:
    return "; ".join(
        f"{name} {wording.change(name, difference.mean)} (p = {difference.p_value:.2g}, "
        f"{'significant' if difference.p_value < SIGNIFICANCE else 'within chance'})"
        for name, difference in differences.items()
    )
