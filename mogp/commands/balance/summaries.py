"""The parts of a result that summarise its curves: by stage of training, and by method."""

import numpy as np

from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.metrics import curve_metrics, default_reference
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.results import Approach, Metrics, Stage, Stopping
from mogp.core.task import Diagnosis
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.results import Criteria, Vector
from mogp.decision.rules import make_rule


def summarise_stopping(plan: Plan, seed_results: list[JobResult]) -> Stopping:
    return Stopping(
        limit=plan.replicates[0].budget,
        steps=tuple(result.steps for result in seed_results),
        last_gains=tuple(result.last_gain for result in seed_results),
    )


def summarise_stages(
    evidence: Evidence, seed_results: list[JobResult], criteria: Criteria
) -> tuple[Stage, ...]:
    """Return the curve and the rule's pick after a quarter, a half and all of the training."""
    trained = [[*result.stages, (result.episodes, result.steps)] for result in seed_results]
    return tuple(
        Stage(
            episodes=round(episodes),
            steps=round(steps),
            points=sweep.points(),
            chosen_weights=pick_weights(sweep, criteria),
        )
        for sweep, (episodes, steps) in zip(evidence.stages, np.mean(trained, axis=0), strict=True)
    )


def summarise_methods(
    plan: Plan, results_by_method: dict[str, list[list[JobResult]]], sweeps: dict[str, Sweep]
) -> dict[str, Approach]:
    """Return the training cost and the metrics of the learner and of each baseline.

    Weights that were added later are left out, so that all are measured on the same grid.
    """
    reference = default_reference(sweeps.values()) if plan.reference is None else plan.reference
    front = plan.task.known_front(plan.gamma)
    seeds = len(plan.replicates)
    approaches = {}
    for name, sweep in sweeps.items():
        results = [result for chunk in results_by_method[name] for result in chunk]
        is_compared = name not in (plan.learner, "handcrafted")
        approaches[name] = Approach(
            note=_describe_method(plan, name, results[0]),
            training_episodes=round(sum(result.episodes for result in results) / seeds),
            training_steps=round(sum(result.steps for result in results) / seeds),
            metrics=curve_metrics(sweep, reference, front),
            chosen_weights=pick_weights(sweep, plan.criteria) if is_compared else None,
            mean_gap=_mean_gap(sweep, sweeps[plan.learner]) if is_compared else None,
        )
    return approaches


def pick_weights(sweep: Sweep, criteria: Criteria) -> Vector | None:
    """Return the weights that the rule picks from a curve, without any checks."""
    row = make_rule(Evidence(sweep), criteria).pick.row
    return None if row is None else tuple(sweep.grid[row].tolist())


def _mean_gap(first: Sweep, second: Sweep) -> dict[str, float]:
    gaps = np.abs(first.means - second.means).mean(axis=0)
    return dict(zip(first.objectives.names, gaps.tolist(), strict=True))


def _describe_method(plan: Plan, name: str, result: JobResult) -> str:
    if name == plan.learner:
        logs = plan.settings.warm_start
        start = f", starting from the logs {logs}" if logs else ""
        return f"One policy for all weights, trained with random weights in each episode{start}."
    if name == "single":
        return f"A {plan.learner} policy trained from scratch for each weight alone."
    if name == "handcrafted":
        return "Fixed rules that need no training and ignore the weights."
    return f"The hybrid learner, from logs alone. Their source: {result.note}"


def collect_notes(plan: Plan, diagnosis: Diagnosis, metrics: Metrics) -> tuple[str, ...]:
    """Return what a reader should know before they trust a run."""
    notes = [*diagnosis.faults, *diagnosis.doubts, *diagnosis.notes, *plan.learner_notes]
    notes += plan.warm_start.notes if plan.warm_start else ()
    if len(plan.replicates) == 1:
        notes.append("With one seed, the intervals leave out how much training runs differ.")
    if metrics.negative_losses:
        notes.append(
            f"The utility loss is negative at {metrics.negative_losses} of the weights: the policy "
            "beats the environment's declared Pareto front. Either that front is incomplete at "
            "this gamma, or a wrapper changes the rewards, or the test episodes were lucky."
        )
    return tuple(notes)
