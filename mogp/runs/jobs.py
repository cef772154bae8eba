"""Independent jobs, each stored as it finishes, so that an interrupted run can resume."""

import math
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias, TypeVar

from threadpoolctl import threadpool_limits

from mogp.core.errors import InputError
from mogp.core.files import stored_kind, unpack_arrays
from mogp.learners.storage import POLICY_FORMAT

if TYPE_CHECKING:
    from mogp.runs.folder import RunFolder

JOB_FORMAT = 3
_REPORT_STEP = 0.1  # in units of `Job.cost`
Result = TypeVar("Result")


class JobOutput(NamedTuple):
    """The bytes that a job returns: its test results and, if it trained one, its policy."""

    findings: bytes | None  # None if the job has failed, or is a `LongJob` with more to do
    policy: bytes | None = None
    checkpoint: bytes | None = None  # a finished job that returns none has its last one deleted
    error: str | None = None  # why it failed, if that need not stop the other jobs


@dataclass(frozen=True)
class Job:
    """Work whose files depend on its arguments alone. They are named within the run's folder."""

    work: Callable[..., JobOutput]
    cost: float  # roughly, in seconds
    findings: str
    policy: str | None = None
    seed: int | None = None  # which of a run's seeds it belongs to, counting from 0
    goes_early: bool = False  # whether it starts right after the longest job, though it is short


@dataclass(frozen=True, kw_only=True)
class LongJob(Job):
    """A job that is done in segments, each of which starts from the last one's checkpoint.

    Its `work` takes that checkpoint (None at first), and a function to which it reports how much
    of its cost is behind it. Checkpoints travel as bytes, so a cluster needs no shared files.
    """

    checkpoint: str | None  # the file that keeps it, if the job makes any
    early_costs: tuple[float, ...] = ()  # what it costs instead, at each point where it may stop
    state: bytes | None = field(default=None, repr=False)  # the checkpoint itself


class Progress(NamedTuple):
    """How a run stands, in units of `Job.cost`. Work from before it resumed is left out."""

    done: float
    least_left: float  # if every job stops as early as it may
    most_left: float


class JobsFailed(InputError):
    """Thrown into a procedure, once its other jobs are done and stored."""

    def __init__(self, errors: Sequence[tuple[Job, str]]) -> None:
        super().__init__(errors[0][1])
        self.errors = errors


# Yields each set of jobs that it needs next, reads their files, and at last returns a result.
Procedure: TypeAlias = Generator[list[Job], None, Result]
OnProgress: TypeAlias = Callable[[Progress], None]
# Takes a job's output, and returns the job's next segment if it has one.
Finish: TypeAlias = Callable[[Job, JobOutput], Job | None]
Report: TypeAlias = Callable[[Job, float], None]


def ignore_progress(*_: object) -> None:
    pass


class Workers(Protocol):
    def __call__(
        self, jobs: Sequence[Job], finish: Finish, report: Report = ignore_progress
    ) -> None:
        """Do every job. `finish` and `report` may be called from other threads."""


def perform(job: Job, report: Callable[[float], None] = ignore_progress) -> JobOutput:
    """Run a job on one BLAS thread, which frees the other cores and fixes the order of sums."""
    with threadpool_limits(1):
        if not isinstance(job, LongJob):
            return job.work()
        return job.work(job.state, _thinned(report))


def _thinned(report: Callable[[float], None]) -> Callable[[float], None]:
    """Pass on a position only once it has moved a step, since each one sums over all jobs."""
    reported = -math.inf

    def pass_on(position: float) -> None:
        nonlocal reported
        if position - reported >= _REPORT_STEP:
            reported = position
            report(position)

    return pass_on


def run_together(
    procedures: Sequence[Procedure[Result]],
    folder: "RunFolder",
    workers: Workers,
    on_progress: OnProgress,
) -> list[Result]:
    """Advance all the procedures in step, so that the workers share the jobs of all."""
    results: dict[int, Result] = {}
    wanted: dict[int, list[Job]] = {index: [] for index in range(len(procedures))}
    errors: dict[str, str] = {}
    runner = _Runner(folder, workers, on_progress)
    while wanted:
        for index, jobs in list(wanted.items()):
            own = [(job, errors[job.findings]) for job in jobs if job.findings in errors]
            procedure = procedures[index]
            try:
                wanted[index] = procedure.throw(JobsFailed(own)) if own else next(procedure)
            except StopIteration as stop:
                results[index] = stop.value
                del wanted[index]
        distinct = {job.findings: job for jobs in wanted.values() for job in jobs}
        errors = runner.run(list(distinct.values()))
    return [results[index] for index in range(len(procedures))]


class _Runner:
    """Does sets of jobs, stores their files as they come, and keeps count of their progress."""

    def __init__(self, folder: "RunFolder", workers: Workers, on_progress: OnProgress) -> None:
        self._folder, self._workers, self._on_progress = folder, workers, on_progress
        self._lock = threading.Lock()  # each worker reports from a thread of its own
        self._done = 0.0
        # By the name of each job's findings:
        self._unfinished: dict[str, Job] = {}
        self._positions: dict[str, float] = {}  # how much of a long job's cost is behind it
        self._errors: dict[str, str] = {}

    def run(self, jobs: list[Job]) -> dict[str, str]:
        """Do the jobs that are not stored yet. Returns the errors of those that failed."""
        names = [(job.findings, job.policy, getattr(job, "checkpoint", None)) for job in jobs]
        self._folder.claim(name for each in names for name in each if name)
        waiting = [self._resumed(job) for job in jobs if not is_stored(job, self._folder.path)]
        self._unfinished = {job.findings: job for job in waiting}
        self._errors = {}
        if waiting:
            self._show_progress()
            # The longest go first, so that no worker is left with one at the end.
            longest, *rest = sorted(waiting, key=lambda job: -job.cost)
            rest.sort(key=lambda job: not job.goes_early)
            self._workers([longest, *rest], self._finish, self._report)
        return self._errors

    def _resumed(self, job: Job) -> Job:
        if isinstance(job, LongJob) and job.checkpoint:
            with suppress(FileNotFoundError):
                return replace(job, state=(self._folder.path / job.checkpoint).read_bytes())
        return job

    def _report(self, job: Job, position: float) -> None:
        """Note a long job's position. Its first report says where it resumes, which is no work."""
        with self._lock:
            self._done += position - self._positions.get(job.findings, position)
            self._positions[job.findings] = position
            self._show_progress()

    def _show_progress(self) -> None:
        least = most = 0.0
        for name, job in self._unfinished.items():
            position = self._positions.get(name, 0)
            costs = (*getattr(job, "early_costs", ()), job.cost)
            least += min((cost - position for cost in costs if cost > position), default=0)
            most += max(job.cost - position, 0)
        self._on_progress(Progress(self._done, least, most))

    def _finish(self, job: Job, output: JobOutput) -> Job | None:
        if isinstance(job, LongJob) and job.checkpoint and output.checkpoint:
            self._folder.write(job.checkpoint, output.checkpoint)
        if output.error is not None:
            self._errors[job.findings] = output.error
        elif output.findings is None:
            assert isinstance(job, LongJob)
            return replace(job, state=output.checkpoint)
        else:
            if job.policy and output.policy:
                self._folder.write(job.policy, output.policy)
            self._folder.write(job.findings, output.findings)
            if isinstance(job, LongJob) and job.checkpoint and not output.checkpoint:
                (self._folder.path / job.checkpoint).unlink(missing_ok=True)
        with self._lock:
            self._done += 0 if job.findings in self._positions else job.cost
            del self._unfinished[job.findings]
            self._show_progress()
        return None


def is_stored(job: Job, folder: Path) -> bool:
    """Whether the job's files exist and pass their checksums."""
    try:
        unpack_arrays(folder / job.findings, "job", JOB_FORMAT)
        if job.policy:  # of whatever kind the job stores
            kind = stored_kind(folder / job.policy) or "policy"
            unpack_arrays(folder / job.policy, kind, POLICY_FORMAT)
    except InputError:
        return False
    return True
