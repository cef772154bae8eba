"""One run from start to end: sweep, refine, choose, compare and retrain."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.files import unpack_arrays
from mogp.core.task import TaskSummary
from mogp.decision.choice import choose_weights
from mogp.decision.evidence import Sweep
from mogp.decision.results import Choice, Criteria, Vector
from mogp.decision.rules import make_judge
from mogp.learners.storage import POLICY_FORMAT
from mogp.runs.jobs import Job, Procedure
from mogp.runs.versions import package_versions
from mogp.sources.sweep.metrics import curve_metrics, default_reference
from mogp.sources.sweep.plan import Plan
from mogp.sources.sweep.refinement import ROUNDS, evened_grid, finer_grid
from mogp.sources.sweep.results import Approach, BalanceResult, Metrics, RunSettings, Sample
from mogp.sources.sweep.retraining import retrain
from mogp.sources.sweep.trials import Findings

_TEST, _FRESH = 0, 1  # the two tests of a sweep's job


@dataclass(frozen=True)
class Evidence:
    """The multi-objective policies' episodes: those to choose by, and those to confirm on."""

    sweep: Sweep
    fresh: Sweep
    samples: tuple[Sample, ...] = ()

    def merged(self, other: "Evidence") -> "Evidence":
        samples = sorted(self.samples + other.samples, key=lambda sample: sample.weights)
        return Evidence(
            self.sweep.merged(other.sweep), self.fresh.merged(other.fresh), tuple(samples)
        )

    def choose(self, task: TaskSummary, criteria: Criteria) -> Choice:
        hang_up = bool(task.details.get("hang_up"))
        return choose_weights(
            self.sweep, criteria, fresh=self.fresh, dialogue=task.is_dialogue, hang_up=hang_up
        )


@dataclass(frozen=True)
class Run:
    result: BalanceResult
    evidence: Evidence

    def chosen_again(self, criteria: Criteria) -> BalanceResult:
        """The result under other criteria, less whatever held only for the old ones."""
        old = self.result
        choice = self.evidence.choose(old.task, criteria)
        if choice == old.choice:
            return old
        approaches = {
            name: approach.model_copy(update={"chosen_weights": None})
            for name, approach in old.approaches.items()
        }
        retraining = old.retraining if choice.weights == old.choice.weights else None
        changes = {"choice": choice, "approaches": approaches, "retraining": retraining}
        return old.model_copy(update={**changes, "command": None})


def balance_procedure(plan: Plan, folder: Path) -> Procedure[Run]:
    sweep_jobs = plan.sweep_jobs()
    parts = {plan.learner: [sweep_jobs]} | {name: plan.baseline_jobs(name) for name in plan.compare}
    yield [job for each in parts.values() for jobs in each for job in jobs]

    found = {name: [_read(folder, jobs) for jobs in each] for name, each in parts.items()}
    sweeps = {name: _sweep(plan, plan.grid, each, _TEST) for name, each in found.items()}
    evidence = _evidence(plan, plan.grid, found[plan.learner][0])
    policies = [job.policy for job in sweep_jobs if job.policy]
    evidence = yield from _extend(plan, folder, evidence, sweep_jobs)

    task = TaskSummary.of(plan.task)
    choice, retraining = evidence.choose(task, plan.criteria), None
    if plan.retrain and choice.weights is not None:
        retraining, retrained = yield from retrain(plan, folder, np.array(choice.weights))
        policies += retrained

    curves = {name: sweep.points() for name, sweep in sweeps.items() if name != plan.learner}
    curve, approaches = evidence.sweep.points(), _approaches(plan, sweeps, found)
    swept = set(map(tuple, plan.grid.tolist()))
    result = BalanceResult(
        learner=plan.learner,
        objectives=task.objectives.names,
        curves={plan.learner: curve, **curves},
        choice=choice,
        task=task,
        approaches=approaches,
        refined=tuple(point.weights for point in curve if point.weights not in swept),
        retraining=retraining,
        samples=evidence.samples,
        notes=plan.notes + _cautions(plan.settings, approaches[plan.learner].metrics),
        policies=tuple(policies),
        settings=plan.settings,
        versions=package_versions(),
        command=plan.command,
    )
    return Run(result, evidence)


def _read(folder: Path, jobs: Sequence[Job]) -> list[Findings]:
    return [Findings.read(folder / job.findings) for job in jobs]


def _sweep(plan: Plan, grid: Floats, parts: Sequence[Sequence[Findings]], test: int) -> Sweep:
    """Join the findings for each part of the grid and each seed."""
    totals = np.concatenate([[seed.totals[test] for seed in part] for part in parts], axis=1)
    returns = np.concatenate([[seed.returns[test] for seed in part] for part in parts], axis=1)
    return Sweep(plan.task.spec.objectives, grid, totals, returns)


def _evidence(plan: Plan, grid: Floats, seeds: Sequence[Findings]) -> Evidence:
    pairs = zip(grid.tolist(), seeds[0].samples, strict=False)  # other tasks have no samples
    samples = tuple(Sample(weights=weights, lines=tuple(lines)) for weights, lines in pairs)
    return Evidence(
        _sweep(plan, grid, [seeds], _TEST), _sweep(plan, grid, [seeds], _FRESH), samples
    )


def _extend(
    plan: Plan, folder: Path, evidence: Evidence, sweep_jobs: Sequence[Job]
) -> Procedure[Evidence]:
    """Test the stored policies at more weights."""

    def test(grid: Floats) -> Procedure[Evidence]:
        stored = [_swept_policy(folder, job) for job in sweep_jobs]
        yield (jobs := plan.refinement_jobs(grid, stored))
        return _evidence(plan, grid, _read(folder, jobs))

    if plan.evens_scales:
        corners = yield from test(np.eye(plan.grid.shape[1]))
        if len(grid := evened_grid(corners.sweep, plan.grid)):
            evidence = evidence.merged((yield from test(grid)))
    for _ in range(ROUNDS if plan.refine else 0):
        if len(grid := finer_grid(evidence.sweep, plan.criteria)):
            evidence = evidence.merged((yield from test(grid)))
    return evidence


def _swept_policy(folder: Path, job: Job) -> bytes:
    assert job.policy is not None
    header, _ = unpack_arrays(path := folder / job.policy, "policy", POLICY_FORMAT)
    if header.get("steps") != Findings.read(folder / job.findings).steps:
        raise InputError(f"{path} has changed since the sweep: move it away, and run this again")
    return path.read_bytes()


def _approaches(
    plan: Plan, sweeps: dict[str, Sweep], found: dict[str, list[list[Findings]]]
) -> dict[str, Approach]:
    """Refined weights are left out, so that every curve is measured on the same grid."""
    reference = default_reference(sweeps.values()) if plan.reference is None else plan.reference
    known_front = getattr(plan.task, "known_front", None)
    front = None if known_front is None else known_front(plan.gamma)
    approaches = {}
    for name, sweep in sweeps.items():
        jobs = [seed for part in found[name] for seed in part]
        compared = name not in (plan.learner, "handcrafted")
        approaches[name] = Approach(
            note=_note(plan, name, jobs[0]),
            training_episodes=round(sum(job.episodes for job in jobs) / plan.settings.seeds),
            training_steps=round(sum(job.steps for job in jobs) / plan.settings.seeds),
            metrics=curve_metrics(sweep, reference, front),
            chosen_weights=_chosen_weights(sweep, plan.criteria) if compared else None,
            mean_gap=_mean_gap(sweep, sweeps[plan.learner]) if compared else None,
        )
    return approaches


def _chosen_weights(sweep: Sweep, criteria: Criteria) -> Vector | None:
    row = make_judge(sweep, criteria)(sweep.means).row
    return None if row is None else tuple(sweep.grid[row].tolist())


def _mean_gap(first: Sweep, second: Sweep) -> dict[str, float]:
    gaps = np.abs(first.means - second.means).mean(axis=0)
    return dict(zip(first.objectives.names, gaps.tolist(), strict=True))


def _note(plan: Plan, name: str, findings: Findings) -> str:
    if name == plan.learner:
        logs = plan.settings.warm_start
        start = f", starting from the logs {logs}" if logs else ""
        return f"One policy for all weights, trained with random weights in each episode{start}."
    if name == "single":
        return f"A {plan.learner} policy trained from nothing for each weight alone."
    if name == "handcrafted":
        return "Fixed rules that need no training and ignore the weights."
    return f"The hybrid learner, from logs alone. Their source: {findings.note}"


def _cautions(settings: RunSettings, metrics: Metrics) -> tuple[str, ...]:
    """What a reader should know before they trust a run."""
    notes = []
    if settings.seeds == 1:
        notes.append("With one seed, the intervals leave out how much training runs differ.")
    if metrics.negative_losses:
        notes.append(
            f"The utility loss is negative at {metrics.negative_losses} of the weights: the policy "
            "beats the front that the environment states. Either that front is incomplete at this "
            "gamma, or a wrapper changes the rewards, or the "
            "environment is random and the test episodes were lucky."
        )
    return tuple(notes)
