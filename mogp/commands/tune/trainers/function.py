"""A trainer that is a Python function, `train(weights, seed)`."""

import inspect
import os
import pickle
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from mogp.commands.tune.outcomes import Returned, read_returned
from mogp.commands.tune.trainers import child
from mogp.commands.tune.trainers.base import Logs, TrainingError
from mogp.commands.tune.trainers.process import run_program
from mogp.commands.tune.trainers.saving import saved_files
from mogp.commands.tune.trials import Trial
from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.imports import load_named
from mogp.core.secrets import redact
from mogp.runs.source_code import code_digests

Train: TypeAlias = Callable[[dict[str, float], int], object]


@dataclass(frozen=True)
class Function:
    """A function that runs in this process. It prints where the caller does."""

    train: Train
    name: str
    code: str
    seeded = True

    def isolated(self, timeout: float | None) -> "Isolated":
        try:
            pickled = child.pickle_trainer(self.train)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"the trainer cannot be sent to another process ({error}): leave out --jobs, "
                "--scheduler and --timeout"
            ) from error
        return Isolated(pickled, self.name, self.code, timeout, tuple(sys.path))

    def __call__(self, trial: Trial, logs: Logs, stopped: Callable[[], bool]) -> Returned:
        assert trial.seed is not None
        try:
            with chdir(Path.cwd()):  # each training starts where the first did
                returned = read_returned(self.train(dict(trial.weights), trial.seed))
        except (Exception, SystemExit) as error:
            logs.stderr.write_text(redact(traceback.format_exc()), "utf-8", "backslashreplace")
            raise TrainingError(
                f"it raised {type(error).__name__}: {redact(str(error)):.200}"
            ) from error
        return replace(returned, files=saved_files(returned.policy))


@dataclass(frozen=True)
class Isolated:
    """A function that runs in a new process for each trial, which may time out or crash alone."""

    pickled: bytes
    name: str
    code: str
    timeout: float | None
    paths: Sequence[str]  # where the caller imports from
    seeded = True

    def __call__(self, trial: Trial, logs: Logs, stopped: Callable[[], bool]) -> Returned:
        variables = {"PYTHONPATH": os.pathsep.join(map(str, [*self.paths, *sys.path]))}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            call = Path(folder) / "call"
            answer = Path(folder) / "answer"
            call.write_bytes(pickle.dumps((self.pickled, trial.weights, trial.seed)))
            arguments = [sys.executable, "-u", "-m", child.__name__, str(call), str(answer)]
            run_program(arguments, logs, self.timeout, stopped, variables)
            if not answer.is_file():
                raise TrainingError("it exited without returning")
            return child.read_answer(answer)


def load_function(train: str | Train) -> Function:
    """`MODULE:FUNCTION`, where the module may be given as a file in or below this folder."""
    label = name_of(train)
    if isinstance(train, str):
        train = load_named(train, "trainer")
    try:
        inspect.signature(train).bind({}, 0)
    except TypeError as error:
        raise InputError(
            f"the trainer must be a function of weights and a seed ({error})"
        ) from None
    assert callable(train)
    code = short_digest(repr(code_digests(train)))
    return Function(train, label, code)


def name_of(given: object) -> str:
    if isinstance(given, str | os.PathLike):
        return str(given)
    return getattr(getattr(given, "func", given), "__name__", type(given).__name__)
