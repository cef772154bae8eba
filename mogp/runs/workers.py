"""Where jobs run: on this machine's cores, or on a Dask cluster."""

import os
import pickle
import re
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor, cpu_count

from mogp.core.errors import InputError, import_extra, require_at_least
from mogp.runs.jobs import (
    Finish,
    Job,
    JobOutput,
    LongJob,
    Report,
    Workers,
    ignore_progress,
    perform,
)
from mogp.runs.versions import mogp_version

_CONNECT_SECONDS, _WORKER_SECONDS = 4, 20
_POLL_SECONDS = 0.02
_ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL")}
_ADDRESS = "Give the one that `dask scheduler` prints, as tcp://HOST:8786"
_RESUME = "Finished jobs are kept, and the same command carries on"


def open_workers(
    jobs: int | None, scheduler: str | None, expected: int = 0
) -> AbstractContextManager[Workers]:
    """`jobs` processes here (by default, one a core), or the workers of a Dask scheduler.

    Enough processes for the `expected` jobs start at once, and import while this one prepares.
    """
    if scheduler is not None:
        if jobs is not None:
            raise InputError("give either --jobs or --scheduler, not both")
        if not re.fullmatch(r"\S+:\d+", scheduler):
            raise InputError(f"{scheduler!r} is no scheduler's address. {_ADDRESS}")
        return _cluster(scheduler)
    if jobs is not None:
        require_at_least("jobs", jobs, 1)
    return _processes(jobs or cpu_count(), expected)


@contextmanager
def _processes(count: int, expected: int) -> Iterator[Workers]:
    """Run jobs in this process and in `count - 1` helper processes.

    The helpers come from loky, which needs no `__main__` guard and can send a notebook's classes.
    `joblib.Parallel` would leave this process idle and start one more, at a further 200 MB and over
    2 CPU seconds of imports.
    """
    helpers: list[ProcessPoolExecutor] = []

    def start_helpers(jobs: int) -> None:
        helpers.extend(_start_helper() for _ in range(len(helpers), min(count, jobs) - 1))

    def stop_helpers(*, kill: bool) -> None:
        while helpers:
            helpers.pop().shutdown(wait=kill, kill_workers=kill)

    def run(jobs: Sequence[Job], finish: Finish, report: Report = ignore_progress) -> None:
        start_helpers(len(jobs))
        queue = _Queue(jobs, count, finish, report)
        with ThreadPoolExecutor(count) as threads:
            try:
                feeders = [threads.submit(queue.drain, helper) for helper in helpers]
                queue.drain()
                for feeder in feeders:
                    feeder.result()
            except BaseException:
                queue.stopped = True
                stop_helpers(kill=True)
                raise

    try:
        start_helpers(expected)
        yield run
    finally:
        stop_helpers(kill=False)


def _start_helper() -> ProcessPoolExecutor:
    helper = ProcessPoolExecutor(
        1, initializer=_tie_to_parent, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    helper.submit(os.getpid)  # a process starts with its first task
    return helper


def _tie_to_parent(parent: int) -> None:
    """In a helper: leave Ctrl-C to the parent, and do not outlive a parent that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a process does not learn of its parent's end this way
        threading.Thread(target=watch, daemon=True).start()


class _Queue:
    """The jobs that wait. Each process has a thread here that takes them one by one."""

    def __init__(self, jobs: Sequence[Job], takers: int, finish: Finish, report: Report) -> None:
        self._waiting, self._takers = deque(jobs), takers
        self._finish, self._report = finish, report
        self.stopped = False

    def drain(self, helper: ProcessPoolExecutor | None = None) -> None:
        """Do jobs, here or in `helper`, until none is left. A failure stops the other takers."""
        try:
            while job := self._take():
                report = partial(self._report, job)
                output = _perform_in(helper, job, report) if helper else perform(job, report)
                if segment := self._finish(job, output):
                    # Jobs finish in turn, so an interrupted run has some whole ones. Only the last
                    # few take turns, so that no process is idle while one of them is left.
                    last_few = len(self._waiting) < self._takers
                    (self._waiting.append if last_few else self._waiting.appendleft)(segment)
        except BaseException:
            self.stopped = True
            raise

    def _take(self) -> Job | None:
        with suppress(IndexError):
            return None if self.stopped else self._waiting.popleft()
        return None


def _perform_in(
    helper: ProcessPoolExecutor, job: Job, report: Callable[[float], None]
) -> JobOutput:
    try:
        if not isinstance(job, LongJob):
            return helper.submit(perform, job).result()
        receiver, sender = Pipe(duplex=False)
        with receiver, sender:
            future = helper.submit(perform, job, sender.send)
            while not future.done() or receiver.poll():
                if receiver.poll(_POLL_SECONDS):
                    report(receiver.recv())
            return future.result()
    except pickle.PicklingError as error:
        raise InputError("the task cannot be sent to other processes: use --jobs 1") from error
    except BrokenExecutor as error:
        raise ChildProcessError(
            f"a worker process died; if memory ran out, lower --jobs. {_RESUME}"
        ) from error


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    """Run jobs on Dask. They carry their task and return their files, so no disk is shared."""
    distributed, cloudpickle = (
        import_extra(name, "dask") for name in ("distributed", "cloudpickle")
    )

    def submit(job: Job) -> Any:
        # The scheduler unpickles what it is sent, and would import the user's module for that.
        try:
            return client.submit(_perform_pickled, cloudpickle.dumps(job), pure=False)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"the task cannot be sent to a cluster ({error})") from error

    def run(jobs: Sequence[Job], finish: Finish, report: Report = ignore_progress) -> None:
        try:
            sent = {submit(job): job for job in jobs}
            for future in (ending := distributed.as_completed(sent, loop=client.loop)):
                job, (output, positions) = sent.pop(future), future.result()
                future.release()
                for position in positions:
                    report(job, position)
                if segment := finish(job, output):
                    sent[future := submit(segment)] = segment
                    ending.add(future)
        except (distributed.KilledWorker, CancelledError) as error:
            raise ConnectionError(f"the cluster failed ({error}). {_RESUME}") from error

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address!r} ({error}). {_ADDRESS}"
        ) from error
    with client:
        _check_cluster(client, address)
        yield run


def _perform_pickled(pickled: bytes) -> tuple[JobOutput, list[float]]:
    """On a Dask worker: a job's output, and its first and last reports of progress."""
    try:
        job = pickle.loads(pickled)
    except ModuleNotFoundError as error:
        raise InputError(
            f"a Dask worker cannot import {error.name}: install it there, or put its folder on the "
            f"worker's PYTHONPATH. {_RESUME}"
        ) from error
    positions: list[float] = []
    return perform(job, positions.append), positions[:1] + positions[-1:]


def _check_cluster(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"the scheduler has no workers: start some with `dask worker {address}`"
        ) from error
    ours = mogp_version()
    for worker, theirs in client.run(mogp_version, on_error="return").items():
        if theirs != ours:
            raise InputError(f"the worker {worker} needs mogp {ours}, and reports: {theirs}")
