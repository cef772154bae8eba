"""Ends a training's processes once its own input closes: `python -P THIS PID`.

That happens however mogp ends, `kill -9` included. Any input means that the training exited by
itself, and then helpers that it detached on purpose, such as an uploader, are left to finish.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

_POLL, _GRACE = 0.5, 3  # seconds


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _with_descendants(processes: set[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for process in sorted(filter(_is_alive, processes), key=lambda each: each.pid):
        if process not in found:
            with suppress(psutil.Error):
                found |= {process, *process.children(recursive=True)}
    return found


def _session(leader: int) -> set[psutil.Process]:
    """The processes of the training's session, which holds even orphans that were never seen."""
    found = set()
    for pid in psutil.pids() if hasattr(os, "getsid") else ():
        with suppress(psutil.Error, OSError):
            if os.getsid(pid) == leader:
                found.add(psutil.Process(pid))
    return found


def _end(processes: set[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _GRACE
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in _with_descendants(processes):
        with suppress(psutil.Error):
            process.kill()


def _guard(pid: int) -> None:
    """A launcher such as `torchrun` gives each worker a session of its own, so watch the tree."""
    tree: set[psutil.Process] = set()
    with suppress(psutil.Error):
        tree.add(psutil.Process(pid))
    said = ThreadPoolExecutor(1).submit(sys.stdin.read)
    while not said.done():
        tree = _with_descendants(tree)
        wait([said], _POLL)
    _end(_session(pid) if said.result() else _with_descendants(tree | _session(pid)))


if __name__ == "__main__":
    _guard(int(sys.argv[1]))
