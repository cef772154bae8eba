"""All that a run is asked to do, checked before any work, and the jobs that do it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from mogp.commands.balance import jobs
from mogp.commands.balance.replicate import RETRAINING_BATCHES, Replicate
from mogp.commands.balance.results import RunSettings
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
from mogp.learners.loop import MAX_TEST_VALUES
from mogp.learners.registry import LearnerChoice, make_learner
from mogp.learners.warm_start import WarmStart
from mogp.runs.folder import CODE
from mogp.runs.jobs import Job, JobOutput
from mogp.runs.source_code import code_digests
from mogp.runs.versions import mogp_version

BASELINES = ("single", "hybrid", "handcrafted")
MAX_SEEDS = 1000


class Budget(NamedTuple):
    """How much to train and test, as the user gave it. None leaves it to the learner."""

    episodes: int | None = None
    steps: int | None = None
    eval_episodes: int | None = None
    seeds: int = 5
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run's task, learner, budget and rule. Start from `Plan.of`, and `replace` the rest."""

    task: Task
    learner: str
    new_learner: Callable[[], Learner]
    kernel: object  # the user's own, which their stored policies need
    gamma: float
    settings: RunSettings
    grid: Floats
    criteria: Criteria
    compare: tuple[str, ...] = ()  # of `BASELINES`
    widens_grid: bool = False  # whether to add weights where the default grid would miss the front
    refine: bool = False
    retrain: bool = False
    warm_start: WarmStart | None = None
    reference: Floats | None = None  # of the hypervolume
    keeps_policies: bool = True  # without them, only the grid is ever tested
    prefix: str = ""  # of its files' names, where several plans share a folder
    command: str | None = None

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
        blank = new_learner()
        return cls(
            task=task,
            learner=blank.name,
            new_learner=new_learner,
            kernel=None if isinstance(learner, str) else learner,
            gamma=blank.settings.gamma,
            settings=_run_settings(blank, budget),
            grid=default_grid(len(task.spec.objectives)),
            criteria=make_criteria(task.spec.objectives),
        )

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
        """What decides the numbers of any one job. The rest only says which jobs are needed."""
        spec, start = self.task.spec, self.warm_start
        return {
            "task": spec.name,
            **spec.details,
            "learner": self.learner,
            **self.settings.model_dump(exclude={"learner_settings", "warm_start"}),
            "weights": _label(self.grid),
            "objectives": ",".join(spec.objectives.names),
            **self.settings.learner_settings,
            "warm start": start and short_digest(*vars(start.episodes).values()),
            "task description": short_digest(spec.model_dump_json()),
            "learner description": short_digest(self.new_learner().settings.model_dump_json()),
            "mogp": mogp_version(),
            CODE: code_digests(self.task),
        }

    @cached_property
    def replicates(self) -> list[Replicate]:
        """One for each seed. No two values of `settings.seed` share a seed."""
        settings = self.settings
        first = Replicate(
            task=self.task,
            new_learner=self.new_learner,
            gamma=self.gamma,
            seed=settings.seed * MAX_SEEDS,
            episodes=settings.episodes,
            steps=settings.steps,
            eval_episodes=settings.eval_episodes,
            kernel=self.kernel,
            keeps_policies=self.keeps_policies,
        )
        return [
            replace(first, seed=first.seed + index, shows_samples=index == 0)
            for index in range(settings.seeds)
        ]

    @property
    def job_files(self) -> list[str]:
        """Patterns for the names of the files that the jobs may write."""
        policies = ["policies/seed-*.npz", "policies/retrained-*.npz"]
        return [f"jobs/{self.prefix}*seed-*.npz", *(policies if self.keeps_policies else ())]

    def sweep_jobs(self) -> list[Job]:
        work = partial(jobs.sweep, grid=self.grid, warm_start=self.warm_start)
        return self._jobs("sweep", work, trainings=1, tests=2.5 * len(self.grid), policy="")

    def trivial_job(self) -> Job:
        work = partial(jobs.trivial, self.replicates, self.grid)
        cost = self._cost(trainings=0, tests=2 + 3 * self.settings.seeds)
        return Job(work=work, cost=cost, findings=f"jobs/{self.prefix}trivial.npz")

    def retesting_jobs(
        self, grid: Floats, policies: Sequence[bytes], *, as_reference: bool
    ) -> list[Job]:
        """Test the stored policies at more weights: of the reference grid, or of the curve."""
        work = jobs.extend_reference if as_reference else jobs.extend_curve
        name = f"{'reference' if as_reference else 'refine'}-{_label(grid)}"
        cost = self._cost(trainings=0, tests=(1 if as_reference else 2) * len(grid))
        # The name tells the policy, since a seed that is trained again may not come out the same.
        return [
            Job(
                work=partial(work, replicate, grid, policy),
                cost=cost,
                findings=f"jobs/{self.prefix}{name}-seed-{index}-{short_digest(policy)}.npz",
            )
            for index, (replicate, policy) in enumerate(zip(self.replicates, policies, strict=True))
        ]

    def baseline_jobs(self, name: str) -> list[list[Job]]:
        """For each part of the grid, in order, a job for each seed."""
        if name == "single":
            works = {_label(row): partial(jobs.single, weights=row) for row in self.grid}
            return [
                self._jobs(f"single-{label}", work, trainings=1 / 3, tests=1)
                for label, work in works.items()
            ]
        if name == "handcrafted":
            return [self._jobs(name, partial(jobs.handcrafted, grid=self.grid), tests=1)]
        work = partial(jobs.hybrid, grid=self.grid)
        return [self._jobs(name, work, trainings=3, tests=len(self.grid))]

    def retraining_jobs(self, weights: Floats, factor: float, kind: str = "retrained") -> list[Job]:
        name = f"{kind}-{_label(weights)}"
        work = partial(jobs.retrain, weights=weights, factor=factor)
        return self._jobs(name, work, trainings=4 / 3, tests=RETRAINING_BATCHES, policy=f"{name}-")

    def _jobs(
        self,
        name: str,
        work: Callable[[Replicate], JobOutput],
        *,
        trainings: float = 0,
        tests: float,
        policy: str | None = None,
    ) -> list[Job]:
        """A job for each seed. `policy` starts the name of its policy's file, if it makes one."""
        keeps_policy = policy is not None and self.keeps_policies
        return [
            Job(
                work=partial(work, replicate),
                cost=self._cost(trainings, tests),
                findings=f"jobs/{self.prefix}{name}-seed-{index}.npz",
                policy=f"policies/{policy}seed-{index}.npz" if keeps_policy else None,
            )
            for index, replicate in enumerate(self.replicates)
        ]

    def _cost(self, trainings: float, tests: float) -> int:
        """The cost of so many training budgets, and of tests at so many weight vectors."""
        budget = self.settings.episodes or self.settings.steps or 0
        return round(trainings * budget + tests * self.settings.eval_episodes / 3) + 1


def baseline_names(compare: str | Sequence[str]) -> tuple[str, ...]:
    names = {name.lower() for name in comma_list(compare, split_items=True)}
    if unknown := sorted(names - set(BASELINES)):
        raise InputError(f"cannot compare with {unknown[0]!r}; choose from {', '.join(BASELINES)}")
    return tuple(name for name in BASELINES if name in names)


def _run_settings(learner: Learner, budget: Budget) -> RunSettings:
    episodes, steps = learner.budget(budget.episodes, budget.steps)
    tests = learner.default_eval_episodes if budget.eval_episodes is None else budget.eval_episodes
    require_at_least("eval-episodes", tests, 1)
    require_at_least("seeds", budget.seeds, 1)
    require_at_least("seed", budget.seed, 0)
    if budget.seeds > MAX_SEEDS:
        raise InputError(f"a run can have up to {MAX_SEEDS:,} seeds, not {budget.seeds:,}")
    dumped = learner.settings.model_dump(mode="json")
    plain = {name: value for name, value in dumped.items() if not isinstance(value, dict | list)}
    counts = budget._replace(episodes=episodes, steps=steps, eval_episodes=tests)._asdict()
    return RunSettings.checked(counts | {"learner_settings": plain}, "")


def _label(weights: Floats) -> str:
    """Weights as part of a file's name: spelled out if that is short."""
    spelled = "_".join(f"{weight:.12g}" for weight in np.ravel(weights))
    return spelled if len(spelled) <= 24 else short_digest(spelled)
