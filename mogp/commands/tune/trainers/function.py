"""A trainer that is a Python function, `train(weights, seed)`."""

import importlib
import inspect
import os
import pickle
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import cloudpickle

from mogp.commands.tune.trainers.base import Logs, TrainingError
from mogp.commands.tune.trainers.process import run_program
from mogp.commands.tune.trials import Trial, plain
from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.secrets import masked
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
            pickled = cloudpickle.dumps(self.train)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"the trainer cannot be sent to another process ({error}): leave out --jobs, "
                "--scheduler and --timeout"
            ) from error
        return Isolated(pickled, self.name, self.code, timeout, tuple(sys.path))

    def __call__(self, trial: Trial, logs: Logs, stopped: Callable[[], bool]) -> object:
        assert trial.seed is not None
        try:
            with chdir(Path.cwd()):  # each training starts where the first did
                return self.train(dict(trial.weights), trial.seed)
        except (Exception, SystemExit) as error:
            logs.stderr.write_text(masked(traceback.format_exc()), "utf-8", "backslashreplace")
            raise TrainingError(
                f"it raised {type(error).__name__}: {masked(str(error)):.200}"
            ) from error


@dataclass(frozen=True)
class Isolated:
    """A function that runs in a new process for each trial, which may time out or crash alone."""

    pickled: bytes
    name: str
    code: str
    timeout: float | None
    paths: Sequence[str]  # where the caller imports from
    seeded = True

    def __call__(self, trial: Trial, logs: Logs, stopped: Callable[[], bool]) -> object:
        variables = {"PYTHONPATH": os.pathsep.join(map(str, [*self.paths, *sys.path]))}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            call, answer = Path(folder) / "call", Path(folder) / "answer"
            call.write_bytes(pickle.dumps((self.pickled, trial.weights, trial.seed)))
            arguments = [sys.executable, "-u", "-m", __name__, str(call), str(answer)]
            run_program(arguments, logs, self.timeout, stopped, variables)
            if not answer.is_file():
                raise TrainingError("it exited without returning")
            return pickle.loads(answer.read_bytes())


def load_function(train: str | Train) -> Function:
    """`MODULE:FUNCTION`, where the module may be given as a file in or below this folder."""
    label = name_of(train)
    if isinstance(train, str):
        module, _, name = train.rpartition(":")
        if not (module and name):
            raise InputError(f"name the trainer as MODULE:FUNCTION, not {train!r}; or give --run")
        try:
            found = importlib.import_module(".".join(Path(module.removesuffix(".py")).parts))
        except (Exception, SystemExit) as error:
            raise InputError(
                f"cannot import {module} ({type(error).__name__}: {masked(str(error))})"
            ) from error
        if not hasattr(found, name):
            raise InputError(f"{module} has no function {name}")
        train = getattr(found, name)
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


def _serve(call: Path, answer: Path) -> None:
    pickled, weights, seed = pickle.loads(call.read_bytes())
    answer.write_bytes(pickle.dumps(plain(pickle.loads(pickled)(weights, seed))))


if __name__ == "__main__":
    _serve(Path(sys.argv.pop(1)), Path(sys.argv.pop(1)))
