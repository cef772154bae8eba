"""What `balance` and `study` share: carrying out plans in a folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from mogp.commands.balance.plan import Plan
from mogp.commands.balance.progress import progress_display
from mogp.commands.balance.staleness import recording_file, require_same_task
from mogp.commands.balance.stored_plan import PLAN
from mogp.commands.run_flags import ExecutionFlags
from mogp.report.terminal import print_text
from mogp.runs.folder import RunFolder, open_run
from mogp.runs.jobs import Procedure, Result, run_together
from mogp.runs.workers import cpu_count, open_workers


@contextmanager
def carry_out(
    plans: Sequence[Plan],
    identity: Mapping[str, Any],
    execution: ExecutionFlags,
    procedure: Callable[[Plan, Path], Procedure[Result]],
    *,
    outputs: Iterable[str] = (),
    inputs: Iterable[object] = (),
    prepare: Callable[[RunFolder], None] = lambda folder: None,
) -> Iterator[tuple[list[Result], RunFolder]]:
    """Do the jobs of all the plans, and give their runs while the folder is still locked.

    `identity`, `outputs` and `inputs` are for `open_run`; the jobs' own files are added here.
    `prepare` is called before any job, once the folder is known to hold this run.
    """
    for plan in plans:
        plan.check()
    seeds = sum(plan.settings.seeds for plan in plans)
    job_files = [pattern for plan in plans for pattern in plan.job_files]
    preparations = [PLAN, *map(recording_file, plans)]
    outputs = [*outputs, *job_files, *preparations]
    # The workers end before the results are published, and the folder's lock only afterwards.
    with ExitStack() as stack:
        with open_workers(_local_jobs(plans, execution), execution.scheduler, seeds) as workers:
            plans[0].smoke_test()  # first, so that --force deletes nothing for a task that fails
            out, force = execution.out, execution.force
            folder = stack.enter_context(
                open_run(out, identity, outputs=outputs, inputs=inputs, force=force)
            )
            for plan in plans if folder.is_kept else ():
                require_same_task(plan, folder)
            prepare(folder)
            if execution.progress and folder.resumed:
                print_text(folder.resuming_note, stderr=True)
            procedures = [procedure(plan, folder.path) for plan in plans]
            processes = min(process_count(plans, execution), seeds)
            try:
                with progress_display(execution.progress, processes) as on_progress:
                    runs = run_together(procedures, folder, workers, on_progress)
            except KeyboardInterrupt:
                if folder.is_kept:
                    print_text(f"Stopped. The same command carries on in {out}.", stderr=True)
                raise
            finally:
                # A run that finished nothing leaves its folder free for any other.
                if not any(any(folder.path.glob(pattern)) for pattern in job_files):
                    for name in preparations:
                        (folder.path / name).unlink(missing_ok=True)
        yield runs, folder


def process_count(plans: Sequence[Plan], execution: ExecutionFlags) -> int:
    """How many jobs will run at once. A cluster is taken to have a worker for each seed."""
    if execution.scheduler is not None:
        return sum(plan.settings.seeds for plan in plans)
    return _local_jobs(plans, execution) or cpu_count()


def _local_jobs(plans: Sequence[Plan], execution: ExecutionFlags) -> int | None:
    """Return `--jobs`. It defaults to 1 for a task whose copies disturb one another."""
    is_open = execution.jobs is None and execution.scheduler is None
    return 1 if is_open and any(plan.task.max_copies == 1 for plan in plans) else execution.jobs
