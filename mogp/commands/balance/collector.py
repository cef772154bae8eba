"""From a plan's jobs to evidence: the first sweep, and more tests of its stored policies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mogp.commands.balance import refinement
from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.results import Sample
from mogp.core.arrays import Floats
from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.task import Diagnosis
from mogp.decision.evidence import Evidence, Sweep, Trivial
from mogp.decision.ranges import next_reference_weights
from mogp.decision.rules import make_rule
from mogp.decision.statistics import Design
from mogp.learners.model.inspection import Inspection
from mogp.runs.jobs import Job, Procedure

_TEST, _FRESH = 0, 1  # the two tests of a sweep's job: to choose, and to confirm


class Collector:
    """Reads what a plan's jobs stored, and asks for more jobs where the rule needs them."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder, self.sweep_jobs = plan, folder, plan.sweep_jobs()
        self.samples: list[Sample] = []
        self.inspection: Inspection | None = None
        self._policies: list[bytes] = []
        self._capped = 0  # test episodes that mogp's own time limit cut off

    @cached_property
    def _probed(self) -> Diagnosis:
        return self.plan.task.diagnose()

    @property
    def diagnosis(self) -> Diagnosis:
        return self._probed.with_capped(self._capped)

    def read(self, jobs: Sequence[Job]) -> list[JobResult]:
        return [JobResult.read(self.folder / job.findings) for job in jobs]

    def sweep(self, grid: Floats, totals: Floats, returns: Floats) -> Sweep:
        task, design = self.plan.task, Design(deterministic=self.diagnosis.randomness == "none")
        return Sweep(task.spec.objectives, grid, totals, returns, task.conventions, design)

    def join(self, grid: Floats, parts: Sequence[Sequence[JobResult]], test: int = _TEST) -> Sweep:
        """One sweep from `parts`, which holds each seed's result for each part of the grid."""
        totals = np.concatenate([[seed.totals[test] for seed in part] for part in parts], axis=1)
        returns = np.concatenate([[seed.returns[test] for seed in part] for part in parts], axis=1)
        return self.sweep(grid, totals, returns)

    def evidence(self) -> Procedure[Evidence]:
        """All the evidence for a choice. The sweep's jobs and the trivial job must be done."""
        grid, seeds = self.plan.grid, self._count_capped(self.read(self.sweep_jobs))
        self._keep_samples(grid, seeds)
        evidence = Evidence(
            sweep=self.join(grid, [seeds]),
            fresh=self.join(grid, [seeds], _FRESH),
            stages=self._stages(seeds),
            trivial=None if None in self.plan.left_out else self._trivial(),
            diagnosis=self.diagnosis,
        )
        if not self.plan.keeps_policies:
            return evidence
        self._policies = list(map(self._read_policy, self.sweep_jobs, seeds))
        evidence = yield from self._extend_curve(evidence)
        if grid.shape[1] == 2:
            evidence = yield from self._add_reference(evidence)
        return replace(evidence, diagnosis=self.diagnosis)

    def _trivial(self) -> Trivial:
        (result,), seeds = self.read([self.plan.trivial_job()]), self.plan.seed_numbers
        totals, returns = result.totals[seeds], result.returns[seeds]
        sweep = self.sweep(np.zeros(returns.shape[1:]), totals, returns)
        return Trivial(sweep, result.actions_change_state)

    def _stages(self, seeds: Sequence[JobResult]) -> tuple[Sweep, ...]:
        """The sweep at each stage of training. The last is the final one, cut to the same tests."""
        earlier = [(seed.stage_totals, seed.stage_returns) for seed in seeds]
        totals, returns = (np.stack(each, axis=1) for each in zip(*earlier, strict=True))
        whole = self.join(self.plan.grid, [seeds])
        stages = [self.sweep(whole.grid, *stage) for stage in zip(totals, returns, strict=True)]
        return *stages, replace(whole, totals=whole.totals[:, :, : totals.shape[3]])

    def _extend_curve(self, evidence: Evidence) -> Procedure[Evidence]:
        """Add weights: to cover the front, then to meet the requirements, then near the choice."""
        plan = self.plan
        if plan.widens_grid:
            corners = np.eye(plan.grid.shape[1])
            evidence = yield from self._add(evidence, refinement.interior_points(plan.grid))
            tested = self.join(corners, [(yield from self._retest(corners, as_reference=False))])
            evidence = yield from self._add(evidence, refinement.rescaled_grid(tested, plan.grid))
        for search in range(refinement.SEARCH_ROUNDS if plan.criteria.require else 0):
            grid = refinement.search_grid(make_rule(evidence, plan.criteria), first=search == 0)
            evidence = yield from self._add(evidence, grid)
        for _ in range(refinement.REFINING_ROUNDS if plan.refine else 0):
            grid = refinement.finer_grid(make_rule(evidence, plan.criteria))
            evidence = yield from self._add(evidence, grid)
        return evidence

    def _add(self, evidence: Evidence, grid: Floats) -> Procedure[Evidence]:
        if not len(grid):
            return evidence
        seeds = yield from self._retest(grid, as_reference=False)
        self._keep_samples(grid, seeds)
        assert evidence.fresh is not None
        sweep = evidence.sweep.merged(self.join(grid, [seeds]))
        return replace(
            evidence, sweep=sweep, fresh=evidence.fresh.merged(self.join(grid, [seeds], _FRESH))
        )

    def _add_reference(self, evidence: Evidence) -> Procedure[Evidence]:
        """Test a reference grid that closes in on the ends of the range of good weights."""
        sweep, points = evidence.sweep, refinement.first_reference_grid(evidence.sweep.grid)
        reference = sweep.rows([])
        for _ in range(1 + refinement.REFERENCE_ROUNDS):
            if swept := [row for row in map(sweep.row_of, points) if row is not None]:
                reference = reference.merged(sweep.rows(swept))
            if len(new := refinement.new_points(points, sweep.grid)):
                seeds = yield from self._retest(new, as_reference=True)
                reference = reference.merged(self.join(new, [seeds]))
            evidence = replace(evidence, reference=reference)
            if not len(points := next_reference_weights(make_rule(evidence, self.plan.criteria))):
                break
        return evidence

    def _retest(self, grid: Floats, *, as_reference: bool) -> Procedure[list[JobResult]]:
        """Test each seed's stored policy at more weights."""
        jobs = self.plan.retesting_jobs(grid, self._policies, as_reference=as_reference)
        yield jobs
        return self._count_capped(self.read(jobs))

    def _read_policy(self, job: Job, result: JobResult) -> bytes:
        """The policy that a sweep tested. A user may since have trained its file further."""
        assert job.policy is not None
        policy = (path := self.folder / job.policy).read_bytes()
        if short_digest(policy) != result.policy_digest:
            raise InputError(
                f"{path} has changed since the sweep: move it away, and run this again"
            )
        return policy

    def _count_capped(self, results: list[JobResult]) -> list[JobResult]:
        self._capped += sum(result.capped for result in results)
        return results

    def _keep_samples(self, grid: Floats, seeds: Sequence[JobResult]) -> None:
        pairs = zip(grid.tolist(), seeds[0].samples, strict=False)  # most tasks have none
        self.samples += [Sample(weights=weights, lines=tuple(lines)) for weights, lines in pairs]
        self.samples.sort(key=lambda sample: sample.weights)
        if seeds[0].inspection is not None:
            new = Inspection.checked(seeds[0].inspection, "a job's inspection")
            self.inspection = self.inspection.extended(new) if self.inspection else new
