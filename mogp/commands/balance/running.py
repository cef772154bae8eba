"""What `balance` and `study` share: carrying out plans in a folder."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rich.progress import Progress, TimeElapsedColumn

from mogp.commands.balance.jobs import smoke_test
from mogp.commands.balance.plan import Plan
from mogp.commands.run_flags import ExecutionFlags
from mogp.core.compiled import announce_compilation
from mogp.report.terminal import make_console, print_text
from mogp.runs.folder import RunFolder, open_run
from mogp.runs.jobs import OnProgress, Procedure, Result, run_together
from mogp.runs.workers import open_workers


def Execution(*given: Any) -> ExecutionFlags:  # until the study passes its own options
    names = ("out", "jobs", "scheduler", "force", "progress")
    return ExecutionFlags(**dict(zip(names, given, strict=True)))


fit_to_logs: Any = None


@contextmanager
def carry_out(
    plans: Sequence[Plan],
    identity: Mapping[str, Any],
    execution: ExecutionFlags,
    procedure: Callable[[Plan, Path], Procedure[Result]],
) -> Iterator[tuple[list[Result], RunFolder]]:
    """Give the finished runs while their folder is still locked. Without `out` it is temporary."""
    out, progress = execution.out, execution.progress
    for plan in plans:
        plan.check()
    first, seeds = plans[0], sum(plan.settings.seeds for plan in plans)
    with ExitStack() as stack:
        with (
            announce_compilation(),
            open_workers(execution.jobs, execution.scheduler, seeds) as workers,
        ):
            smoke_test(first.replicates[0], first.grid, with_hybrid="hybrid" in first.compare)
            path = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
            folder = stack.enter_context(open_run(Path(path), identity, force=execution.force))
            if progress and folder.resumed:
                print_text(folder.resuming_note, stderr=True)
            procedures = [procedure(plan, folder.path) for plan in plans]
            try:
                with _progress_bar(progress) as on_progress:
                    runs = run_together(procedures, folder, workers, on_progress)
            except KeyboardInterrupt:
                if out is not None:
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
