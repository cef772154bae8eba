"""Independent jobs, each stored as it finishes, so that a broken run can carry on."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias, TypeVar

from threadpoolctl import threadpool_limits

from mogp.core.errors import InputError
from mogp.core.files import unpack_arrays
from mogp.learners.storage import POLICY_FORMAT

if TYPE_CHECKING:
    from mogp.runs.folder import RunFolder

JOB_FORMAT = 3
Result = TypeVar("Result")


class JobOutput(NamedTuple):
    """The bytes that a job returns: its test results and, if it trained one, its policy."""

    findings: bytes
    policy: bytes | None = None


@dataclass(frozen=True)
class Job:
    """Work whose files depend on its arguments alone. They are named within the run's folder."""

    work: Callable[[], JobOutput]
    cost: int  # roughly, in episodes
    findings: str
    policy: str | None = None


# Yields each set of jobs that it needs next, reads their files, and at last returns a result.
Procedure: TypeAlias = Generator[list[Job], None, Result]
# Told, in units of `Job.cost`, how much more is done and how much more there is in all.
OnProgress: TypeAlias = Callable[[int, int], None]


class Workers(Protocol):
    def __call__(self, jobs: Sequence[Job], finish: Callable[[Job, JobOutput], None]) -> None:
        """Do every job, and pass each to `finish` as it ends, perhaps from another thread."""


def perform(job: Job) -> JobOutput:
    """Run a job on one BLAS thread, which frees the other cores and fixes the order of sums."""
    with threadpool_limits(1):
        return job.work()


def run_together(
    procedures: Sequence[Procedure[Result]],
    folder: "RunFolder",
    workers: Workers,
    on_progress: OnProgress,
) -> list[Result]:
    """Advance all the procedures in step, so that the workers share the jobs of all."""
    results: dict[int, Result] = {}
    while len(results) < len(procedures):
        jobs: dict[str, Job] = {}
        for index, procedure in enumerate(procedures):
            if index not in results:
                try:
                    jobs |= {job.findings: job for job in next(procedure)}
                except StopIteration as stop:
                    results[index] = stop.value
        _run(list(jobs.values()), folder, workers, on_progress)
    return [results[index] for index in range(len(procedures))]


def _run(jobs: list[Job], folder: "RunFolder", workers: Workers, on_progress: OnProgress) -> None:
    def finish(job: Job, files: JobOutput) -> None:
        if job.policy and files.policy:
            folder.write(job.policy, files.policy)
        folder.write(job.findings, files.findings)
        on_progress(job.cost, 0)

    folder.claim(name for job in jobs for name in (job.findings, job.policy) if name)
    # The longest go first, so that no worker is left with one at the end.
    waiting = sorted((job for job in jobs if not _is_stored(job, folder)), key=lambda j: -j.cost)
    if waiting:
        total = sum(job.cost for job in jobs)
        on_progress(total - sum(job.cost for job in waiting), total)
        workers(waiting, finish)


def _is_stored(job: Job, folder: "RunFolder") -> bool:
    """Whether the job's files exist and pass their checksums."""
    try:
        unpack_arrays(folder.path / job.findings, "job", JOB_FORMAT)
        if job.policy:
            unpack_arrays(folder.path / job.policy, "policy", POLICY_FORMAT)
    except InputError:
        return False
    return True
