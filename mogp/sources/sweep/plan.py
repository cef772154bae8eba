"""All that a run is asked to do, checked before any work, and the jobs that do it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.errors import InputError, require_at_least
from mogp.core.task import Task
from mogp.decision.criteria import heavy_enough
from mogp.decision.results import Criteria
from mogp.learners.base import Learner
from mogp.learners.loop import budget_episodes
from mogp.learners.warm_start import WarmStart
from mogp.runs.jobs import Job
from mogp.runs.versions import mogp_version
from mogp.sources.sweep import trials
from mogp.sources.sweep.results import RunSettings
from mogp.sources.sweep.trials import Files, Trial

BASELINES = ("single", "hybrid", "handcrafted")
MAX_SEEDS = 1000
MAX_TEST_VALUES = 20_000_000  # seeds x weights x episodes x objectives, all held in memory


@dataclass(frozen=True, kw_only=True)
class Plan:
    task: Task
    learner: str
    new_learner: Callable[[], Learner]
    kernel: object = None  # the user's own, which their stored policies need
    gamma: float
    grid: Floats
    criteria: Criteria
    settings: RunSettings
    compare: tuple[str, ...] = ()  # of `BASELINES`
    evens_scales: bool = False  # whether to look beyond a grid that lopsided objectives defeat
    refine: bool = False
    retrain: bool = False
    warm_start: WarmStart | None = None
    reference: Floats | None = None  # of the hypervolume
    keeps_policies: bool = True
    prefix: str = ""  # of its files' names, where several plans share a folder
    command: str | None = None
    notes: tuple[str, ...] = ()  # cautions about the task

    def __post_init__(self) -> None:
        heavy_enough(self.criteria, self.task.spec.objectives, self.grid)
        if (values := self.settings.seeds * self.settings.eval_episodes * self.grid.size) > (
            MAX_TEST_VALUES
        ):
            raise InputError(
                f"seeds x weights x test episodes x objectives is {values:,}, and the limit is "
                f"{MAX_TEST_VALUES:,}: lower one of them"
            )

    @property
    def identity(self) -> dict[str, Any]:
        """What decides the numbers of any one job. The rest only says which jobs are needed."""
        spec = self.task.spec
        return {
            "task": spec.name,
            **spec.details,
            "learner": self.learner,
            **self.settings.model_dump(exclude={"learner_settings", "warm_start"}),
            "weights": _label(self.grid),
            "objectives": ",".join(spec.objectives.names),
            **self.settings.learner_settings,
            "warm start": self.warm_start and _log_digest(self.warm_start),
            "task description": _digest(spec.model_dump_json().encode()),
            "learner description": _digest(self.new_learner().settings.model_dump_json().encode()),
            "mogp": mogp_version(),
        }

    @property
    def trials(self) -> list[Trial]:
        """One for each seed. No two values of `settings.seed` share a seed."""
        settings = self.settings
        first = Trial(
            task=self.task,
            new_learner=self.new_learner,
            gamma=self.gamma,
            seed=settings.seed * MAX_SEEDS,
            episodes=settings.episodes,
            steps=settings.steps,
            eval_episodes=settings.eval_episodes,
            keeps_policies=self.keeps_policies,
        )
        return [
            replace(first, seed=first.seed + index, shows_dialogues=index == 0)
            for index in range(settings.seeds)
        ]

    def sweep_jobs(self) -> list[Job]:
        work = partial(trials.sweep, grid=self.grid, warm_start=self.warm_start)
        return self._jobs("sweep", work, 1, 2 * len(self.grid), policy="")

    def refinement_jobs(self, grid: Floats, policies: list[bytes]) -> list[Job]:
        work = partial(trials.sweep_again, grid=grid, kernel=self.kernel)
        jobs = self._jobs(f"refine-{_label(grid)}", work, 0, 2 * len(grid))
        return [
            replace(job, work=partial(work, trial, policy=policy))
            for job, trial, policy in zip(jobs, self.trials, policies, strict=True)
        ]

    def baseline_jobs(self, name: str) -> list[list[Job]]:
        """For each part of the grid, in order, a job for each seed."""
        if name == "single":
            return [
                self._jobs(f"single-{_label(row)}", partial(trials.single, weights=row), 1 / 3, 1)
                for row in self.grid
            ]
        if name == "handcrafted":
            return [self._jobs(name, partial(trials.handcrafted, grid=self.grid), 0, 1)]
        return [self._jobs(name, partial(trials.hybrid, grid=self.grid), 3, len(self.grid))]

    def retraining_jobs(self, weights: Floats, factor: float) -> list[Job]:
        name = f"retrained-{_label(weights)}"
        work = partial(trials.retrain, weights=weights, factor=factor)
        return self._jobs(name, work, 4 / 3, trials.RETRAINING_BATCHES, policy=f"{name}-")

    def _jobs(
        self,
        name: str,
        work: Callable[[Trial], Files],
        budgets: float,
        tests: int,
        policy: str | None = None,
    ) -> list[Job]:
        """A job for each seed, which trains for so many budgets and runs so many tests."""
        budget = self.settings.episodes or self.settings.steps or 0
        cost = round(budgets * budget + tests * self.settings.eval_episodes / 3) + 1
        keeps_policy = policy is not None and self.keeps_policies
        return [
            Job(
                work=partial(work, trial),
                cost=cost,
                findings=f"jobs/{self.prefix}{name}-seed-{index}.npz",
                policy=f"policies/{policy}seed-{index}.npz" if keeps_policy else None,
            )
            for index, trial in enumerate(self.trials)
        ]


def run_settings(
    learner: Learner,
    *,
    episodes: int | None,
    steps: int | None,
    eval_episodes: int,
    seeds: int,
    seed: int,
    warm_start: str | None = None,
) -> RunSettings:
    """Check a run's budgets."""
    episodes = budget_episodes(episodes, steps)
    counts = {"episodes": episodes, "steps": steps, "eval_episodes": eval_episodes, "seeds": seeds}
    require_at_least("eval-episodes", eval_episodes, 1)
    require_at_least("seeds", seeds, 1)
    require_at_least("seed", seed, 0)
    if seeds > MAX_SEEDS:
        raise InputError(f"a run can have up to {MAX_SEEDS:,} seeds, not {seeds:,}")
    dumped = learner.settings.model_dump(mode="json")
    plain = {name: value for name, value in dumped.items() if not isinstance(value, dict | list)}
    others = {"seed": seed, "learner_settings": plain, "warm_start": warm_start}
    return RunSettings.checked(counts | others, "")


def _log_digest(start: WarmStart) -> str:
    return _digest(b"".join(column.tobytes() for column in vars(start.episodes).values()))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _label(weights: Floats) -> str:
    """Weights as part of a file's name: spelled out if that is short."""
    spelled = "_".join(f"{weight:.12g}" for weight in np.ravel(weights))
    return spelled if len(spelled) <= 24 else _digest(spelled.encode())
