"""The plan of a run whose policies come from the user's trainer, or were trained elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from mogp.commands.balance import jobs as usual_jobs
from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.jobs import isolated
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.trainer import jobs
from mogp.commands.balance.trainer.jobs import MakeEnv, Trainer
from mogp.core.arrays import Floats
from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.streams import Phase
from mogp.envs.wrappers.weight_space import WeightSpace
from mogp.runs.folder import CODE
from mogp.runs.jobs import Job, JobOutput
from mogp.runs.source_code import code_digests
from mogp.runs.versions import mogp_version

_TRAINING_STEPS = 500_000  # a guess at a training's cost in steps of the task, for the progress bar


@dataclass(frozen=True, kw_only=True)
class TrainerPlan(Plan):
    """Trainings are stored apart from tests, so more seeds, weights or episodes repeat none."""

    make_env: MakeEnv
    trainer: Trainer | None
    trainer_name: str | None
    given: tuple[Any, ...] = ()  # the policies that were trained elsewhere, one for each seed
    searches: bool = False  # whether a survey chooses further weights
    most_seeds: int = 0  # seeds are added up to this many while the answer is unsupported

    @property
    def space(self) -> WeightSpace:
        return self.make_env.space

    @property
    def identity(self) -> dict[str, Any]:
        spec = self.task.spec
        return {
            "task": spec.name,
            **spec.details,
            "trainer": self.trainer_name,
            "weights": self.space.describe(),
            "seed": self.settings.seed,
            "gamma": self.gamma,
            "task description": short_digest(spec.model_dump_json()),
            "mogp": mogp_version(),
            CODE: code_digests(self.task, self.trainer),
        }

    @property
    def job_files(self) -> list[str]:
        return [*super().job_files, "jobs/trivial-*.npz"]

    def with_another_seed(self) -> Self:
        settings = self.settings.model_copy(update={"seeds": self.settings.seeds + 1})
        return replace(self, settings=settings)

    def smoke_test(self) -> None:
        """Refuse bad wrapper arguments, or a policy that does not fit, before any work."""
        with self.make_env() as env:
            env.reset(seed=0)
        for policy in self.given:
            brief = replace(self.replicates[0], eval_episodes=1)
            jobs.test(brief, self.space, policy, self.grid[:1], (Phase.SHOW,))

    def training_jobs(self, weights: Floats | None = None) -> list[Job]:
        """A training for each seed: over random weights, or at these alone."""
        make_env, name = self.make_env, ""
        if weights is not None:
            make_env = replace(make_env, weights=tuple(weights * self.space.signs))
            name = f"retrained-{short_digest(weights)}-"
        return [
            Job(
                work=partial(isolated, jobs.train, self.trainer, make_env, replicate.seed),
                cost=_TRAINING_STEPS * self.pace.measured_seconds,
                findings=f"jobs/{name}training-seed-{number}.npz",
                policy=f"policies/{name}seed-{number}.npz",
                seed=number,
            )
            for number, replicate in zip(self.seed_numbers, self.replicates, strict=True)
        ]

    def sweep_jobs(self, policies: Sequence[Any] | None = None) -> list[Job]:
        """The surveys, which hold the recordings. Without `policies`, they can only be read."""
        policies = policies or [None] * len(self.replicates)
        return [
            Job(
                work=partial(isolated, jobs.survey, replicate, self.space, policy),
                cost=self._cost(trainings=0, tests=self.space.size),
                findings=f"jobs/survey-seed-{number}.npz",
                seed=number,
            )
            for number, replicate, policy in self._each_seed(policies)
        ]

    def survey_given(self) -> list[JobResult]:
        """Survey the given policies anew. Only their behaviour tells whether they have changed."""
        works = self.sweep_jobs([self.given[number] for number in self.seed_numbers])
        return [JobResult.read(_findings(job.work())) for job in works]

    def trivial_job(self) -> Job:
        # The best constant actions are chosen for these weights, so they must span the sweep's.
        grid = jobs.survey_weights(self.space, 0) if self.searches else self.grid
        seeds, episodes = self.settings.seeds, self.settings.eval_episodes
        replicates = [self._replicate(number) for number in range(seeds)]
        return replace(
            super().trivial_job(),
            work=partial(isolated, usual_jobs.trivial, replicates, grid),
            findings=f"jobs/trivial-{short_digest(grid, f'{seeds} {episodes}')}.npz",
        )

    def retesting_jobs(
        self, grid: Floats, policies: Sequence[bytes], *, as_reference: bool
    ) -> list[Job]:
        """`policies` are their files or, for given ones, the digests of their behaviour."""
        phases = (Phase.TEST,) if as_reference else (Phase.TEST, Phase.CONFIRM)
        tests = short_digest(grid, f"{self.settings.eval_episodes} {len(phases)}")
        return [
            Job(
                work=partial(
                    isolated,
                    jobs.test,
                    *(replicate, self.space, self.given[number] if self.given else policy),
                    *(grid, phases),
                ),
                cost=self._cost(trainings=0, tests=len(phases) * len(grid)),
                findings=f"jobs/test-{tests}-seed-{number}-{short_digest(policy)}.npz",
                seed=number,
            )
            for number, replicate, policy in self._each_seed(policies)
        ]

    def _each_seed(self, policies: Sequence[Any]) -> Any:
        return zip(self.seed_numbers, self.replicates, policies, strict=True)

    def _cost(self, trainings: float, tests: float) -> float:
        return tests * self._replicate(0).test_seconds


def _findings(output: JobOutput) -> bytes:
    if output.findings is None:
        raise InputError(str(output.error))
    return output.findings
