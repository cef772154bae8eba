"""`jobs/plan.json`: what a run set out to do, stored before its first job.

A run that resumes takes its learner and its pace from here, and repeats no trial. `choose` reads
it to make sense of the jobs of a run that did not finish.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np

from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.results import RunSettings
from mogp.core.conventions import Conventions
from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.records import Record
from mogp.core.task import Diagnosis, Task, TaskSpec
from mogp.decision.results import Criteria, Vector
from mogp.learners.costs import Pace, TrainingBudget
from mogp.learners.selection import LearnerPick, is_small_budget
from mogp.runs.folder import RunFolder, read_json

PLAN = "jobs/plan.json"
_FORMAT = 1
_RESULTS = "jobs/*seed-*.npz"  # the files of every job that depends on the budget
_REMEDY = "Choose another --out, or replace it with --force"


class StoredPlan(Record):
    """The fields of `Plan` that are data, and what it needs to know of the task."""

    format: int = _FORMAT
    spec: TaskSpec
    conventions: Conventions
    diagnosis: Diagnosis
    data_files: dict[str, str]  # see `stored.file_digests`
    earlier_policies: tuple[str, ...]  # digests of the policies that a smaller budget trained
    learner: str
    learner_pick: LearnerPick | None
    learner_notes: tuple[str, ...]
    better_learner: str | None
    gamma: float
    pace: Pace
    settings: RunSettings
    asked_budget: tuple[int | None, int | None]
    min_steps: int | None
    grid: tuple[Vector, ...]
    criteria: Criteria
    command: str | None

    @classmethod
    def of(cls, plan: Plan, **rest: Any) -> Self:
        task = plan.task
        return cls(
            spec=task.spec,
            conventions=task.conventions,
            diagnosis=task.diagnose(),
            grid=plan.grid.tolist(),
            **{name: getattr(plan, name) for name in _SHARED_FIELDS},
            **rest,
        )

    @classmethod
    def read(cls, folder: Path | None) -> Self | None:
        """None if the folder has no plan, or a damaged one."""
        with suppress(InputError):
            if folder is not None:
                return cls.checked(read_json(folder / PLAN, _FORMAT), PLAN)
        return None

    def as_plan(self) -> Plan:
        """A plan that can read its first jobs, though it has no task to run them on."""
        fields = {name: getattr(self, name) for name in _SHARED_FIELDS}
        task = _DescribedTask(self.spec, self.conventions, self.diagnosis)
        grid = np.array(self.grid)
        return Plan(**fields, task=task, grid=grid, new_learner=_cannot_run, keeps_policies=False)

    def pick_for(self, episodes: int | None, steps: int | None) -> LearnerPick | None:
        """Return the learner that mogp picked, unless that was for a much smaller budget."""
        pick = self.learner_pick
        is_outgrown = (
            pick and pick.is_for_small_budget and not is_small_budget(self.pace, episodes, steps)
        )
        return None if is_outgrown else pick

    def can_grow_to(self, folder: Path, episodes: int | None, steps: int | None) -> bool:
        """Whether a budget is in this run's unit, and no less than any seed has had."""
        if self.settings.episodes is not None:
            return episodes is not None and episodes >= self.settings.episodes
        trained = [self.min_steps or self.settings.steps or 0]
        trained += [result.steps for result in _read_results(folder, "jobs/sweep-seed-*.npz")]
        return steps is not None and steps >= max(trained)


_SHARED_FIELDS = (StoredPlan.model_fields.keys() & Plan.__dataclass_fields__.keys()) - {"grid"}


def _cannot_run(*_: object) -> NoReturn:
    raise AssertionError("a stored plan runs nothing")


@dataclass(frozen=True)
class _DescribedTask(Task):
    """A task of which only the description is known."""

    spec: TaskSpec
    conventions: Conventions = Conventions()  # noqa: RUF009 (it is immutable)
    diagnosis: Diagnosis = Diagnosis()  # noqa: RUF009 (likewise)

    def make_envs(self, count: int, seed: int) -> NoReturn:
        _cannot_run()

    def diagnose(self) -> Diagnosis:
        return self.diagnosis


def store_plan(plan: Plan, data_files: dict[str, str], folder: RunFolder) -> None:
    """Record the plan. If its budget is larger than the folder's, let the training carry on."""
    folder.claim([PLAN])
    stored, path = StoredPlan.read(folder.path), folder.path
    budget = (plan.settings.episodes, plan.settings.steps)
    is_same = stored is not None and _training_budget(stored) == _training_budget(plan)
    if stored and not is_same and (plan.min_steps or not stored.can_grow_to(path, *budget)):
        raise InputError(
            f"{path} holds a different run (its budget was {_describe_budget(stored)} and is now "
            f"{_describe_budget(plan)}; only a larger one in the same unit carries on). {_REMEDY}"
        )
    earlier = stored.earlier_policies if stored else ()
    if earlier or not is_same:
        earlier = _replaceable_policies(path, earlier)
    if not is_same:  # the checkpoints stay, and each policy stays until its seed has a new one
        for result in path.glob(_RESULTS):
            result.unlink()
    record = StoredPlan.of(plan, data_files=data_files, earlier_policies=earlier)
    folder.write(PLAN, record.model_dump_json())


def _training_budget(plan: Plan | StoredPlan) -> TrainingBudget:
    return TrainingBudget(plan.settings.episodes, plan.settings.steps, plan.min_steps)


def _describe_budget(plan: Plan | StoredPlan) -> str:
    if plan.min_steps is not None:
        return "the default"
    episodes, steps = plan.settings.episodes, plan.settings.steps
    return f"{episodes:,} episodes" if episodes else f"{steps:,} steps"


def _replaceable_policies(folder: Path, earlier: tuple[str, ...]) -> tuple[str, ...]:
    """The digests of the folder's policies. Refuses one that the user has trained further."""
    ours = {*earlier, *(result.policy_digest for result in _read_results(folder, _RESULTS))}
    paths = [*folder.glob("policies/seed-*.npz"), *folder.glob("policies/retrained-*.npz")]
    digests = {path: short_digest(path.read_bytes()) for path in sorted(paths)}
    for path, digest in digests.items():
        if digest not in ours:
            raise InputError(
                f"{path} is not a policy that the stored jobs tested, and more training would "
                "replace it: move it away, and run this again"
            )
    return tuple(digests.values())


def _read_results(folder: Path, pattern: str) -> list[JobResult]:
    results = []
    for path in folder.glob(pattern):
        with suppress(InputError):
            results.append(JobResult.read(path))
    return results
