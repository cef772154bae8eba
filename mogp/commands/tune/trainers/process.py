"""Runs a program so that neither it nor its children outlive their time limit, or mogp."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mogp.commands.tune.trainers.base import Logs, StoppedError, TrainingError

_POLL, _GRACE = 0.1, 3  # seconds
_TAIL = 2**20  # bytes
# Its input closes when mogp ends in any way, `kill -9` included.
_GUARD = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"


def run_program(
    arguments: Sequence[str],
    logs: Logs,
    timeout: float | None,
    stopped: Callable[[], bool],
    variables: Mapping[str, str] | None = None,
) -> None:
    """Return if it exits with status 0. No shell is involved."""
    began = time.monotonic()
    with _started(arguments, logs, {**os.environ, **(variables or {})}) as process:
        while process.poll() is None:
            if stopped():
                raise StoppedError
            if timeout is not None and time.monotonic() - began > timeout:
                raise TrainingError(f"it timed out after {timeout:g} seconds")
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL)
    if status := process.returncode:
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        last = last_lines(logs.stderr, 1)
        raise TrainingError(f"it {how}" + (f" ({last:.200})" if last else ""))


def tail(path: Path) -> str:
    """The end of a log, which may be huge or absent."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL))
        return file.read().decode(errors="replace")


def last_lines(path: Path, count: int) -> str:
    return "\n".join([line for line in tail(path).splitlines() if line.strip()][-count:])


@contextmanager
def _started(
    arguments: Sequence[str], logs: Logs, variables: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    with logs.stdout.open("wb") as stdout, logs.stderr.open("wb") as stderr:
        try:
            process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=variables,
                start_new_session=True,
            )
        except OSError as error:
            raise TrainingError(f"{arguments[0]} could not start ({error.strerror})") from error
    if os.name != "posix":  # there are no process groups to end
        with process:
            try:
                yield process
            finally:
                process.kill()
        return
    guard = subprocess.Popen(
        [sys.executable, "-IS", "-c", _GUARD, str(process.pid)],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    with process, guard:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, signal.SIGTERM)
                    process.wait(_GRACE)
