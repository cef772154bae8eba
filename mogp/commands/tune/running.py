"""Runs trials side by side, on this machine or on a Dask cluster."""

import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias

from mogp.commands.tune.outcomes import Returned
from mogp.commands.tune.store import log_names, logs_of, record_name
from mogp.commands.tune.trainers.base import Trainer, TrainingError
from mogp.commands.tune.trainers.process import tail
from mogp.commands.tune.trials import Trial
from mogp.runs.folder import RunFolder
from mogp.runs.jobs import Job, JobOutput
from mogp.runs.workers import open_workers

Finish: TypeAlias = Callable[[Trial, Returned], None]
# Runs some trials side by side, and hands over each one as it ends.
Runner: TypeAlias = Callable[[Sequence[Trial], RunFolder, Finish], None]


@contextmanager
def open_runner(trainer: Trainer, wanted: Sequence[str], scheduler: str | None) -> Iterator[Runner]:
    if scheduler is None:
        yield partial(_run_here, trainer, wanted)
        return
    with open_workers(None, scheduler) as workers:

        def run(trials: Sequence[Trial], folder: RunFolder, finish: Finish) -> None:
            def unpack(job: Job, output: JobOutput) -> None:
                assert output.findings is not None
                trial, files, logs = pickle.loads(output.findings)
                for name, log in zip(log_names(trial), logs, strict=True):
                    folder.write(name, log)
                finish(trial, Returned(files=files))

            work = partial(_attempt_on_worker, trainer, wanted)
            workers([Job(partial(work, trial), 1, record_name(trial)) for trial in trials], unpack)

        yield run


def _run_here(
    trainer: Trainer,
    wanted: Sequence[str],
    trials: Sequence[Trial],
    folder: RunFolder,
    finish: Finish,
) -> None:
    """Each thread only waits for a process. The pools of `runs` could not end one trial alone."""
    stop = threading.Event()
    attempt = partial(_attempt, trainer, wanted, folder.path, stop.is_set)
    if len(trials) == 1:
        finish(*attempt(trials[0]))
        return
    with ThreadPoolExecutor(len(trials)) as threads:
        try:
            for future in as_completed([threads.submit(attempt, trial) for trial in trials]):
                finish(*future.result())
        finally:
            stop.set()


def _attempt(
    trainer: Trainer, wanted: Sequence[str], path: Path, stopped: Callable[[], bool], trial: Trial
) -> tuple[Trial, Returned]:
    logs = logs_of(trial, path)
    logs.stdout.parent.mkdir(exist_ok=True)
    try:
        returned = trainer(trial, logs, stopped)
    except TrainingError as error:
        return trial.failed(str(error)), Returned()
    return trial.finished(returned, wanted), returned


def _attempt_on_worker(trainer: Trainer, wanted: Sequence[str], trial: Trial) -> JobOutput:
    """No file system need be shared, so the policy's files and the logs' ends travel back too."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch)
        trial, returned = _attempt(trainer, wanted, path, lambda: task.state == "cancelled", trial)
        logs = [tail(log) for log in logs_of(trial, path)]
        return JobOutput(pickle.dumps((trial, returned.files, logs)))
