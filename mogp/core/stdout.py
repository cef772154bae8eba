"""Standard output that reports a failed write. Importing this must stay cheap."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any


class _RedirectedOutput(io.FileIO):
    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:  # the reader closed the pipe, as `head` does
            raise
        except OSError as error:
            raise OSError(f"cannot write to standard output ({error.strerror})") from error


@contextmanager
def checked_stdout() -> Iterator[None]:
    """Whatever is printed inside reaches its file or pipe whole, or raises an `OSError`.

    Under PYTHONUNBUFFERED, Python drops the rest of a write that a full disk cuts short. A buffered
    writer tries the rest, and so meets the error.
    """
    stdout = sys.__stdout__
    is_captured = stdout is not sys.stdout
    if stdout is None or is_captured or stdout.isatty():
        yield
        return
    stdout.flush()
    buffer = io.BufferedWriter(_RedirectedOutput(stdout.fileno(), "w", closefd=False))
    checked = io.TextIOWrapper(buffer, stdout.encoding, stdout.errors, line_buffering=True)
    with checked, redirect_stdout(checked):
        yield
