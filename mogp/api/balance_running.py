"""What `balance` and `study` share: carrying out plans in a folder, and naming the command."""

import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from rich.progress import Progress, TimeElapsedColumn

from mogp.core.compiled import announce_compilation
from mogp.report.terminal import make_console, print_text
from mogp.runs.folder import RunFolder, open_run
from mogp.runs.jobs import OnProgress, run_together
from mogp.runs.workers import open_workers
from mogp.sources.sweep.plan import Plan
from mogp.sources.sweep.procedure import Run, balance_procedure
from mogp.sources.sweep.trials import rehearse

_STALE = "If you have changed your own environment's or objective's code since, use --force."


@contextmanager
def carry_out(
    plans: Sequence[Plan],
    identity: Mapping[str, Any],
    *,
    out: str | PathLike[str] | None,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    progress: bool,
) -> Iterator[tuple[list[Run], RunFolder]]:
    """Give the finished runs while their folder is still locked. Without `out` it is temporary."""
    seeds = sum(plan.settings.seeds for plan in plans)
    with ExitStack() as stack:
        with announce_compilation(), open_workers(jobs, scheduler, seeds) as workers:
            rehearse(plans[0].trials[0], plans[0].grid, "hybrid" in plans[0].compare)
            path = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
            folder = stack.enter_context(open_run(Path(path), identity, force=force))
            if progress and folder.resumed:
                print_text(f"Reusing the finished jobs in {out}. {_STALE}", stderr=True)
            procedures = [balance_procedure(plan, folder.path) for plan in plans]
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


def command_line(words: Sequence[Any], options: Mapping[str, Any]) -> str | None:
    """The command that repeats a call; None if an argument has no form on a command line."""
    flags = dict(options)
    flags["no_hang_up"] = flags.pop("hang_up", True) is False
    if any(flags.get(name) for name in ("features", "max_steps")):
        return None
    parts = [_as_text(word) for word in words]
    for name, value in flags.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            parts.append(flag)
        elif value is not None and value is not False and (text := _as_text(value)) != "":
            parts += [flag, text]
    texts = [part for part in parts if part is not None]
    return shlex.join(["mogp", *texts]) if len(texts) == len(parts) else None


def _as_text(value: Any, separators: str = ",:") -> str | None:
    if isinstance(value, str | PathLike):
        return fspath(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple) and separators:
        texts = [_as_text(entry, separators[1:]) for entry in value]
        return None if None in texts else separators[0].join(filter(None, texts))
    return None
