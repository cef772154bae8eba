"""How far a run has got, and how long it still needs, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from mogp.learners.planning import format_duration
from mogp.report.terminal import make_console, print_text
from mogp.runs.jobs import OnProgress, Progress, ignore_progress

_TITLE = "Training and testing"
_PRIOR_SECONDS = 10  # the plan's estimate of the speed counts as much as this long a measurement
_FIRST_LINE_SECONDS, _LINE_SECONDS = 5, 30  # a log gets lines, at intervals that grow to this


@contextmanager
def progress_display(is_shown: bool, processes: int) -> Iterator[OnProgress]:
    """Show a bar in a terminal, and a line now and then in a log.

    The bar is of the least work that remains. So it falls back when a seed goes on training, or
    when the rule asks for tests at more weights.
    """
    if not is_shown:
        yield ignore_progress
        return
    console = make_console(stderr=True)
    columns = (TextColumn(_TITLE), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = rich.progress.Progress(
        *columns,
        TextColumn("{task.description}"),
        console=console,
        redirect_stdout=False,
        refresh_per_second=2,
    )
    line = bar.add_task("", total=1, visible=False)
    start, next_line = time.monotonic(), float(_FIRST_LINE_SECONDS)

    def show(progress: Progress) -> None:
        nonlocal next_line
        elapsed = time.monotonic() - start
        fraction = 1 - progress.least_left / max(progress.done + progress.least_left, 1e-9)
        left = _time_left(progress, elapsed, processes)
        # Rich stops its clock at 100%, though more jobs may follow.
        bar.update(line, completed=min(fraction, 0.999), description=left, visible=True)
        if left and not console.is_terminal and elapsed >= next_line:
            next_line = elapsed + min(elapsed, _LINE_SECONDS)
            print_text(f"{_TITLE}: {fraction:.1%}, {left}.", stderr=True)

    with bar:
        yield show
        bar.update(line, completed=1, description="")


def _time_left(progress: Progress, elapsed: float, processes: int) -> str:
    """Scale the jobs' estimated seconds by how quickly such seconds have been passing."""
    if not progress.most_left:
        return ""
    speed = (progress.done + _PRIOR_SECONDS * processes) / (elapsed + _PRIOR_SECONDS)
    least, most = (format_duration(left / speed) for left in progress[1:])
    return f"about {most} left" if least == most else f"{least} to {most} left"
