"""What `balance` and `study` share: carrying out plans in a folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rich.progress import Progress, TimeElapsedColumn

from mogp.commands.balance.jobs import smoke_test
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.staleness import require_same_task
from mogp.commands.run_flags import ExecutionFlags
from mogp.core.compiled import announce_compilation
from mogp.report.terminal import make_console, print_text
from mogp.runs.folder import RunFolder, open_run
from mogp.runs.jobs import OnProgress, Procedure, Result, run_together
from mogp.runs.workers import open_workers


@contextmanager
def carry_out(
    plans: Sequence[Plan],
    identity: Mapping[str, Any],
    execution: ExecutionFlags,
    procedure: Callable[[Plan, Path], Procedure[Result]],
    *,
    outputs: Iterable[str] = (),
    inputs: Iterable[object] = (),
) -> Iterator[tuple[list[Result], RunFolder]]:
    """Do the jobs of all the plans, and give their runs while the folder is still locked.

    `identity`, `outputs` and `inputs` are for `open_run`; the jobs' own files are added here.
    """
    out, jobs, scheduler = execution.out, execution.jobs, execution.scheduler
    for plan in plans:
        plan.check()
    if jobs is None and scheduler is None and any(plan.task.max_copies == 1 for plan in plans):
        jobs = 1  # its copies may share a simulator outside the process
    first, seeds = plans[0], sum(plan.settings.seeds for plan in plans)
    outputs = [*outputs, *(pattern for plan in plans for pattern in plan.job_files)]
    with ExitStack() as stack:
        with announce_compilation(), open_workers(jobs, scheduler, seeds) as workers:
            # This comes first so that --force deletes nothing for a task that cannot run.
            smoke_test(first.replicates[0], first.grid, with_hybrid="hybrid" in first.compare)
            folder = stack.enter_context(
                open_run(out, identity, outputs=outputs, inputs=inputs, force=execution.force)
            )
            for plan in plans if folder.is_kept else ():
                require_same_task(plan, folder)
            if execution.progress and folder.resumed:
                print_text(folder.resuming_note, stderr=True)
            procedures = [procedure(plan, folder.path) for plan in plans]
            try:
                with _progress_bar(execution.progress) as on_progress:
                    runs = run_together(procedures, folder, workers, on_progress)
            except KeyboardInterrupt:
                if folder.is_kept:
                    print_text(f"Stopped. The same command carries on in {out}.", stderr=True)
                raise
        yield runs, folder


@contextmanager
def _progress_bar(shown: bool) -> Iterator[OnProgress]:
    """A bar on standard error. It grows when a choice calls for more jobs."""
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    console = make_console(stderr=True)
    with Progress(
        *columns, console=console, disable=not shown, redirect_stdout=False, refresh_per_second=2
    ) as bar:
        bar.add_task("Training and testing", total=0, visible=False)
        (line,) = bar.tasks

        def on_progress(done: int, more: int) -> None:
            total = (line.total or 0) + more if more else None
            bar.update(line.id, advance=done, total=total, visible=True)

        yield on_progress
