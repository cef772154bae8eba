"""Runs a program so that neither it nor its children outlive their time limit, or mogp."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mogp.commands.tune.trainers.base import Logs, StoppedError, TrainingError
from mogp.core.secrets import redact

_POLL = 0.1  # seconds
_TAIL = 2**20  # bytes
_GUARD = Path(__file__).with_name("guard.py")


def run_program(
    arguments: Sequence[str],
    logs: Logs,
    timeout: float | None,
    stopped: Callable[[], bool],
    variables: Mapping[str, str] | None = None,
) -> str:
    """Run a program without a shell, and return its last line of output if it exits with 0.

    Its output is copied to the logs as it comes, with secrets masked.
    """
    began = time.monotonic()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        raw = Logs(Path(folder, "stdout"), Path(folder, "stderr"))
        with (
            _masked_copies(raw, logs, arguments) as copy_new_lines,
            _started(arguments, raw, {**os.environ, **(variables or {})}) as process,
        ):
            while process.poll() is None:
                if stopped():
                    raise StoppedError
                if timeout is not None and time.monotonic() - began > timeout:
                    raise TrainingError(f"it timed out after {timeout:g} seconds")
                copy_new_lines()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL)
        last_line = last_lines(raw.stdout, 1)
    if status := process.returncode:
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        last = last_lines(logs.stderr, 1)
        raise TrainingError(f"it {how}" + (f" ({last:.200})" if last else ""))
    return last_line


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
def _masked_copies(raw: Logs, logs: Logs, arguments: Sequence[str]) -> Iterator[Callable[[], None]]:
    """Give a function that copies whole lines from `raw` to `logs`. The rest follows at the end."""

    def copy(*, to_end: bool = False) -> None:
        for source, target in zip(sources, targets, strict=True):
            while block := source.read(_TAIL):
                whole = 1 + max(block.rfind(b"\n"), block.rfind(b"\r"))
                size = whole or (len(block) if to_end or len(block) == _TAIL else 0)
                source.seek(size - len(block), os.SEEK_CUR)
                if not size:
                    break
                target.write(redact(block[:size].decode(errors="replace"), arguments).encode())
            target.flush()

    with ExitStack() as stack:
        sources = [stack.enter_context(path.open("w+b", buffering=0)) for path in raw]
        targets = [stack.enter_context(path.open("wb")) for path in logs]
        stack.callback(copy, to_end=True)
        yield copy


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
            raise TrainingError(
                f"{redact(arguments[0])} could not start ({error.strerror})"
            ) from error
    guard = subprocess.Popen(
        [sys.executable, "-P", str(_GUARD), str(process.pid)],
        stdin=subprocess.PIPE,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # Ctrl-C must not end it
    )
    try:
        yield process
    finally:
        guard.communicate(b"finished" if process.poll() == 0 else None)
        process.kill()  # in case the guard itself was ended
        process.wait()
