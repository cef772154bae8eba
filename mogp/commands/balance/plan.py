"""A run's plan: everything that it is asked to do, and the jobs that do it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from mogp.commands.balance import fixed_weight_jobs, jobs, sweep_job
from mogp.commands.balance.replicate import RETRAINING_ROUNDS, Replicate
from mogp.commands.balance.results import RunSettings
from mogp.commands.balance.snapshots import early_stopping_points
from mogp.core.arrays import Floats
from mogp.core.digests import short_digest
from mogp.core.errors import InputError, require_at_least
from mogp.core.task import Task
from mogp.core.text import comma_list
from mogp.core.weights import default_grid
from mogp.decision.criteria import make_criteria, require_enough_tests
from mogp.decision.results import Criteria
from mogp.decision.rules.base import meets_min_weight
from mogp.learners.base import Learner
from mogp.learners.costs import Costs, Pace, TrainingBudget, usual_pace
from mogp.learners.loop import MAX_TEST_VALUES
from mogp.learners.planning import RunEstimate, estimate_run
from mogp.learners.registry import LearnerChoice, make_learner
from mogp.learners.selection import LearnerPick
from mogp.learners.warm_start import WarmStart
from mogp.runs.folder import CODE
from mogp.runs.jobs import Job, JobOutput, LongJob
from mogp.runs.source_code import code_digests
from mogp.runs.versions import mogp_version

BASELINES = ("single", "hybrid", "handcrafted")
MAX_SEEDS = 1000
# The other learners do not store their recent episodes, so a checkpoint would alter their training.
_RESUMABLE_LEARNERS = ("paper", "replay", "model", "deep")


class Budget(NamedTuple):
    """How much to train and test, as the user gave it. None leaves it to the learner."""

    episodes: int | None = None
    steps: int | None = None
    eval_episodes: int | None = None
    seeds: int = 5
    seed: int = 0

    def check(self) -> None:
        if self.episodes is not None and self.steps is not None:
            raise InputError("give either --episodes or --steps, not both")
        for name, count in self._asdict().items():
            if count is not None:
                require_at_least(name.replace("_", "-"), count, 0 if name == "seed" else 1)
        if self.seeds > MAX_SEEDS:
            raise InputError(f"a run can have up to {MAX_SEEDS:,} seeds, not {self.seeds:,}")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run's task, learner, budget and rule. Start from `Plan.of`, and `replace` the rest."""

    task: Task
    learner: str
    new_learner: Callable[[], Learner]
    learner_pick: LearnerPick | None = None  # None if the user named the learner
    learner_notes: tuple[str, ...] = ()
    better_learner: str | None = None  # a learner to suggest if this one learns too little
    kernel: object = None  # a kernel class of the user's own, needed to read their stored policies
    pace: Pace
    gamma: float
    settings: RunSettings
    asked_budget: tuple[int | None, int | None] = (None, None)  # the user's episodes and steps
    min_steps: int | None = None  # if set, a seed's training may stop early after this
    grid: Floats
    criteria: Criteria
    compare: tuple[str, ...] = ()  # names from `BASELINES`
    widens_grid: bool = False  # whether to add weights where the default grid would miss the front
    refine: bool = False
    retrain: bool = False
    warm_start: WarmStart | None = None
    reference: Floats | None = None  # the hypervolume's reference point
    keeps_policies: bool = True  # if not, no weight can be added to the grid later
    prefix: str = ""  # starts its job files' names, where several plans share a folder
    command: str | None = None
    left_out: frozenset[int | None] = frozenset()  # seed numbers; None stands for the trivial job
    gaps: tuple[str, ...] = ()  # sentences on why they are left out

    @classmethod
    def of(
        cls,
        task: Task,
        budget: Budget,
        learner: LearnerChoice = None,
        learner_settings: Mapping[str, Any] | None = None,
    ) -> Self:
        """A plain sweep of the default grid, for the default rule."""
        new_learner = partial(make_learner, task.spec, learner, **(learner_settings or {}))
        untrained = new_learner()
        return cls(
            task=task,
            learner=untrained.name,
            new_learner=new_learner,
            kernel=None if isinstance(learner, str) else learner,
            learner_notes=untrained.notes,
            better_learner=untrained.better_learner,
            pace=usual_pace(task.spec),
            gamma=untrained.settings.gamma,
            settings=_run_settings(untrained, budget),
            asked_budget=(budget.episodes, budget.steps),
            grid=default_grid(len(task.spec.objectives)),
            criteria=make_criteria(task.spec.objectives),
        )

    @property
    def learner_reason(self) -> str | None:
        return self.learner_pick.reason if self.learner_pick else None

    def check(self) -> None:
        """Refuse a plan that could not be carried out."""
        spec, settings = self.task.spec, self.settings
        meets_min_weight(self.criteria, spec.objectives, self.grid)
        require_enough_tests(self.criteria, settings.seeds, settings.eval_episodes)
        if "handcrafted" in self.compare and self.task.handcrafted is None:
            raise InputError(
                f"the handcrafted policy needs a dialogue task, and {spec.name} is not one"
            )
        if (values := settings.seeds * settings.eval_episodes * self.grid.size) > MAX_TEST_VALUES:
            raise InputError(
                f"seeds x weights x test episodes x objectives is {values:,}, and the limit is "
                f"{MAX_TEST_VALUES:,}: lower one of them"
            )

    @property
    def identity(self) -> dict[str, Any]:
        """What decides the numbers of any one job, apart from the training budget, which may grow.

        The rest of a plan only says which jobs are needed.
        """
        spec, start = self.task.spec, self.warm_start
        return {
            "task": spec.name,
            **spec.details,
            "learner": self.learner,
            **self.settings.model_dump(include={"eval_episodes", "seeds", "seed"}),
            "weights": _label(self.grid),
            "objectives": ",".join(spec.objectives.names),
            **self.settings.learner_settings,
            "warm start": start and short_digest(*vars(start.episodes).values()),
            "task description": short_digest(spec.model_dump_json()),
            "learner description": short_digest(self.new_learner().settings.model_dump_json()),
            "mogp": mogp_version(),
            CODE: code_digests(self.task),
        }

    def estimate(self, processes: int) -> RunEstimate:
        """What the sweep will do and how long it takes, without baselines or retraining."""
        settings = self.settings
        return estimate_run(
            self.pace,
            self.task.spec,
            self.learner,
            TrainingBudget(settings.episodes, settings.steps, self.min_steps),
            reason=self.learner_reason,
            eval_episodes=settings.eval_episodes,
            grid_size=len(self.grid),
            seeds=settings.seeds,
            processes=processes,
        )

    def without(self, errors: Sequence[tuple[Job, str]]) -> Self:
        """The same plan, less the seeds of these failed jobs."""
        causes = {job.seed: error for job, error in errors}
        gaps = (
            f"{'The trivial policies' if seed is None else f'Seed {seed}'} stopped: {error}."
            for seed, error in causes.items()
        )
        return replace(self, left_out=self.left_out | set(causes), gaps=(*self.gaps, *gaps))

    def with_steps(self, steps: int) -> Self:
        """The same plan with a fixed budget, once it is known how long the seeds trained."""
        settings = self.settings.model_copy(update={"steps": steps})
        return replace(self, settings=settings, min_steps=None)

    @cached_property
    def seed_numbers(self) -> list[int]:
        return [number for number in range(self.settings.seeds) if number not in self.left_out]

    @cached_property
    def replicates(self) -> list[Replicate]:
        """One for each of `seed_numbers`."""
        return [self._replicate(number) for number in self.seed_numbers]

    def _replicate(self, number: int) -> Replicate:
        """Return the replicate with this number. Runs with different `--seed` share none."""
        settings = self.settings
        return Replicate(
            task=self.task,
            new_learner=self.new_learner,
            gamma=self.gamma,
            seed=settings.seed * MAX_SEEDS + number,
            episodes=settings.episodes,
            steps=settings.steps,
            eval_episodes=settings.eval_episodes,
            costs=Costs.of(self.pace, self.task.spec, self.learner),
            measured_costs=Costs.of(self.pace, self.task.spec, self.learner, measured=True),
            min_steps=self.min_steps,
            kernel=self.kernel,
            keeps_policies=self.keeps_policies,
            makes_checkpoints=self.keeps_policies and self.learner in _RESUMABLE_LEARNERS,
            shows_samples=number == 0,
        )

    @property
    def job_files(self) -> list[str]:
        """Patterns for the names of the files that the jobs may write."""
        names = ("*seed-*.npz", "checkpoint-*.npz", "trivial.npz")
        policies = ("policies/seed-*.npz", "policies/retrained-*.npz") * self.keeps_policies
        return [*(f"jobs/{self.prefix}{name}" for name in names), *policies]

    def smoke_test(self) -> None:
        jobs.smoke_test(self.replicates[0], self.grid, with_hybrid="hybrid" in self.compare)

    def sweep_jobs(self) -> list[Job]:
        """Train each seed over random weights, and test it on the grid."""
        work = partial(jobs.isolated, sweep_job.sweep)
        tests = 2.5 * len(self.grid)
        first = self._replicate(0)
        early_ends = [steps / first.budget for steps in early_stopping_points(first)]
        return [
            LongJob(
                work=partial(work, replicate, self.grid, self.warm_start),
                cost=self._cost(trainings=1, tests=tests),
                early_costs=tuple(self._cost(trainings=each, tests=tests) for each in early_ends),
                findings=f"jobs/{self.prefix}sweep-seed-{number}.npz",
                policy=f"policies/seed-{number}.npz" if self.keeps_policies else None,
                checkpoint=self._checkpoint_file(str(number)),
                seed=number,
            )
            for number, replicate in zip(self.seed_numbers, self.replicates, strict=True)
        ]

    def trivial_job(self) -> Job:
        """Test random and constant actions, early, so that any finished seed can be judged."""
        seeds = self.settings.seeds
        replicates = [self._replicate(number) for number in range(seeds)]
        return Job(
            work=partial(jobs.isolated, jobs.trivial, replicates, self.grid),
            cost=self._cost(trainings=0, tests=2 + 3 * seeds),
            findings=f"jobs/{self.prefix}trivial.npz",
            goes_early=True,
        )

    def retesting_jobs(
        self, grid: Floats, policies: Sequence[bytes], *, as_reference: bool
    ) -> list[Job]:
        """Test the stored policies at more weights: of the reference grid, or of the curve."""
        work = jobs.extend_reference if as_reference else jobs.extend_curve
        name = f"{'reference' if as_reference else 'refine'}-{_label(grid)}"
        cost = self._cost(trainings=0, tests=(1 if as_reference else 2) * len(grid))
        seeds = zip(self.seed_numbers, self.replicates, policies, strict=True)
        # The name tells the policy, since a seed that is trained again may not come out the same.
        return [
            Job(
                work=partial(jobs.isolated, work, replicate, grid, policy),
                cost=cost,
                findings=f"jobs/{self.prefix}{name}-seed-{number}-{short_digest(policy)}.npz",
                seed=number,
            )
            for number, replicate, policy in seeds
        ]

    def baseline_jobs(self, name: str) -> list[list[Job]]:
        """Return a baseline's jobs, as jobs[chunk of the grid][seed]."""
        if name == "single":
            cost = self._cost(trainings=1 / 3, tests=1)
            return [
                self._long_jobs(f"single-{_label(row)}", fixed_weight_jobs.single, [row], cost)
                for row in self.grid
            ]
        if name == "handcrafted":
            work, cost = jobs.handcrafted, self._cost(trainings=0, tests=1)
        else:
            work, cost = jobs.hybrid, self._cost(trainings=3, tests=len(self.grid))
        return [
            [
                Job(
                    work=partial(jobs.isolated, work, replicate, self.grid),
                    cost=cost,
                    findings=f"jobs/{self.prefix}{name}-seed-{number}.npz",
                    seed=number,
                )
                for number, replicate in zip(self.seed_numbers, self.replicates, strict=True)
            ]
        ]

    def retraining_jobs(self, weights: Floats, factor: float, kind: str = "retrained") -> list[Job]:
        """Train each seed at these weights alone, on rewards that are multiplied by `factor`."""
        name, work = f"{kind}-{_label(weights)}", fixed_weight_jobs.retrain
        cost = self._cost(trainings=4 / 3, tests=RETRAINING_ROUNDS)
        return self._long_jobs(name, work, [weights, factor], cost, has_policy=self.keeps_policies)

    def _long_jobs(
        self,
        name: str,
        work: Callable[..., JobOutput],
        arguments: Sequence[Any],
        cost: float,
        *,
        has_policy: bool = False,
    ) -> list[Job]:
        """Return a job for each seed, whose work takes its replicate and then `arguments`."""
        return [
            LongJob(
                work=partial(jobs.isolated, work, replicate, *arguments),
                cost=cost,
                findings=f"jobs/{self.prefix}{name}-seed-{number}.npz",
                policy=f"policies/{name}-seed-{number}.npz" if has_policy else None,
                checkpoint=self._checkpoint_file(f"{name}-seed-{number}"),
                seed=number,
            )
            for number, replicate in zip(self.seed_numbers, self.replicates, strict=True)
        ]

    def _checkpoint_file(self, name: str) -> str | None:
        return f"jobs/checkpoint-{name}.npz" if self.keeps_policies else None

    def _cost(self, trainings: float, tests: float) -> float:
        """Estimate the seconds for so many training budgets, and tests at so many weights."""
        replicate = self._replicate(0)
        return trainings * replicate.training_seconds + tests * replicate.test_seconds


def baseline_names(compare: str | Sequence[str]) -> tuple[str, ...]:
    names = {name.lower() for name in comma_list(compare, split_items=True)}
    if unknown := sorted(names - set(BASELINES)):
        raise InputError(f"cannot compare with {unknown[0]!r}; choose from {', '.join(BASELINES)}")
    return tuple(name for name in BASELINES if name in names)


def _run_settings(learner: Learner, budget: Budget) -> RunSettings:
    budget.check()
    episodes, steps = learner.budget(budget.episodes, budget.steps)
    tests = learner.default_eval_episodes if budget.eval_episodes is None else budget.eval_episodes
    dumped = learner.settings.model_dump(mode="json")
    plain = {name: value for name, value in dumped.items() if not isinstance(value, dict | list)}
    counts = budget._replace(episodes=episodes, steps=steps, eval_episodes=tests)._asdict()
    return RunSettings.checked(counts | {"learner_settings": plain}, "")


def _label(weights: Floats) -> str:
    """Weights as part of a file's name: spelled out if that is short."""
    spelled = "_".join(f"{weight:.12g}" for weight in np.ravel(weights))
    return spelled if len(spelled) <= 24 else short_digest(spelled)
