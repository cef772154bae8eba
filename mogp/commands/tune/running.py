"""Carries out a search in a run's folder, where each trial is stored as it ends."""

import json
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias

from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.search import Search
from mogp.commands.tune.trainers.base import Logs, Trainer, TrainingError
from mogp.commands.tune.trainers.process import last_lines, tail
from mogp.commands.tune.trials import TRIAL_FORMAT, Trial
from mogp.core.errors import InputError
from mogp.core.files import File
from mogp.runs.folder import RunFolder, open_run, read_json
from mogp.runs.jobs import Files, Job
from mogp.runs.workers import open_workers

_FOLDER = "trials"
_PATIENCE = 3  # trials that may fail before any has finished
_TRACEBACK = 15  # lines

# Runs some trials side by side, and hands over each one as it ends.
Runner: TypeAlias = Callable[[Sequence[Trial], RunFolder, Callable[[Trial], None]], None]


def stored_trials(path: Path) -> list[Trial]:
    files = (path / _FOLDER).glob("[0-9][0-9][0-9][0-9].json")
    return [Trial.checked(read_json(file, TRIAL_FORMAT), str(file)) for file in sorted(files)]


def store(trial: Trial, folder: RunFolder) -> None:
    folder.claim(_names(trial)[:1])
    folder.write(_names(trial)[0], trial.model_dump_json(indent=1))


def open_search(
    out: File | None, config: SearchConfig, trainer: Mapping[str, object], force: bool
) -> AbstractContextManager[RunFolder]:
    """If every trial there failed, there is nothing to keep, and a mended trainer starts anew."""
    trials = [] if force or out is None else stored_trials(Path(out))
    futile = bool(trials) and all(trial.failure for trial in trials)
    return open_run(out, config.identity | {**trainer}, force=force or futile)


def run_search(
    search: Search, folder: RunFolder, runner: Runner, jobs: int, on_end: Callable[[Trial], None]
) -> None:
    """Train in rounds of `jobs`, so that the same options always give the same trials."""

    def finish(trial: Trial) -> None:
        store(trial, folder)
        search.tell(trial)
        on_end(trial)

    while trials := search.ask(jobs):
        folder.claim(name for trial in trials for name in _names(trial))
        (folder.path / _FOLDER).mkdir(exist_ok=True)
        runner(trials, folder, finish)
        ours = [trial for trial in search.trials if trial.stage != "earlier"]
        if len(ours) >= min(_PATIENCE, search.config.trials) and all(t.failure for t in ours):
            output = last_lines(_logs(ours[0], folder.path).stderr, _TRACEBACK)
            raise InputError(
                f"every training so far has failed ({len(ours)} of them). In the first, "
                f"{ours[0].failure}" + (f"\n{output:.4000}" if output else "")
            )


@contextmanager
def open_runner(trainer: Trainer, wanted: Sequence[str], scheduler: str | None) -> Iterator[Runner]:
    if scheduler is None:
        yield partial(_run_here, trainer, wanted)
        return
    with open_workers(None, scheduler) as workers:

        def run(
            trials: Sequence[Trial], folder: RunFolder, finish: Callable[[Trial], None]
        ) -> None:
            def unpack(job: Job, files: Files) -> None:
                record, *outputs = json.loads(files.findings)
                trial = Trial.model_validate(record)
                for name, output in zip(_names(trial)[1:], outputs, strict=True):
                    folder.write(name, output)
                finish(trial)

            work = partial(_attempt_on_worker, trainer, wanted)
            workers([Job(partial(work, trial), 1, _names(trial)[0]) for trial in trials], unpack)

        yield run


def _run_here(
    trainer: Trainer,
    wanted: Sequence[str],
    trials: Sequence[Trial],
    folder: RunFolder,
    finish: Callable[[Trial], None],
) -> None:
    """Each thread only waits for a process. The pools of `runs` could not end one trial alone."""
    stop = threading.Event()
    attempt = partial(_attempt, trainer, wanted, folder.path, stop.is_set)
    if len(trials) == 1:
        finish(attempt(trials[0]))
        return
    with ThreadPoolExecutor(len(trials)) as threads:
        try:
            for future in as_completed([threads.submit(attempt, trial) for trial in trials]):
                finish(future.result())
        finally:
            stop.set()


def _attempt(
    trainer: Trainer, wanted: Sequence[str], path: Path, stopped: Callable[[], bool], trial: Trial
) -> Trial:
    try:
        return trial.finished(trainer(trial, _logs(trial, path), stopped), wanted)
    except TrainingError as error:
        return trial.failed(str(error))


def _attempt_on_worker(trainer: Trainer, wanted: Sequence[str], trial: Trial) -> Files:
    """No file system need be shared, so the ends of the logs travel back with the trial."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch)
        (path / _FOLDER).mkdir()
        trial = _attempt(trainer, wanted, path, lambda: task.state == "cancelled", trial)
        return Files(json.dumps([trial.model_dump(), *map(tail, _logs(trial, path))]).encode())


def _names(trial: Trial) -> list[str]:
    return [f"{_FOLDER}/{trial.number:04}.{end}" for end in ("json", "stdout.txt", "stderr.txt")]


def _logs(trial: Trial, path: Path) -> Logs:
    return Logs(*(path / name for name in _names(trial)[1:]))
