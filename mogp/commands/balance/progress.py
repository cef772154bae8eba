"""How far a run has got, and how long it still needs, on standard error."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from mogp.learners.planning import format_duration
from mogp.report.terminal import make_console, print_text
from mogp.runs.jobs import OnProgress, ignore_progress

_TITLE = "Training and testing"
_PRIOR_SECONDS = 10  # the plan's estimate of the speed counts as much as this long a measurement
_FIRST_LINE_SECONDS, _LINE_SECONDS = 5, 30  # a log gets lines, at intervals that grow to this


class _Tally:
    """Work in the jobs' estimated seconds, of which the clock shows how many pass in a real one."""

    def __init__(self, processes: int) -> None:
        self.done = self.total = 0.0
        self._processes, self._start = processes, time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def time_left(self, may_end_early: bool) -> str:
        speed = (self.done + _PRIOR_SECONDS * self._processes) / (self.elapsed + _PRIOR_SECONDS)
        left = format_duration((self.total - self.done) / speed)
        return f"{'up to' if may_end_early else 'about'} {left} left"


@contextmanager
def progress_display(shown: bool, processes: int, *, may_end_early: bool) -> Iterator[OnProgress]:
    """A bar in a terminal or a notebook, and a line now and then in a log.

    The total grows when a choice calls for more jobs, and shrinks when a training ends early.
    """
    if not shown:
        yield ignore_progress
        return
    console, tally, lock = make_console(stderr=True), _Tally(processes), threading.Lock()
    columns = (TextColumn(_TITLE), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(
        *columns,
        TextColumn("{task.description}"),
        console=console,
        redirect_stdout=False,
        refresh_per_second=2,
    )
    line, next_line = bar.add_task("", total=0, visible=False), float(_FIRST_LINE_SECONDS)

    def on_progress(done: float, more: float) -> None:
        nonlocal next_line
        with lock:
            tally.done, tally.total = tally.done + done, tally.total + more
            is_done = tally.done >= tally.total - 1e-6
            left = "" if is_done else tally.time_left(may_end_early)
            total = max(tally.total, 1e-9)
            completed = total if is_done else tally.done
            bar.update(line, completed=completed, total=total, description=left, visible=True)
            if left and not console.is_terminal and tally.elapsed >= next_line:
                next_line = tally.elapsed + min(tally.elapsed, _LINE_SECONDS)
                print_text(f"{_TITLE}: {tally.done / total:.1%}, {left}.", stderr=True)

    with bar:
        yield on_progress
