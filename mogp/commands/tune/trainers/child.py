"""Runs one training of a function in a process of its own: `python -m THIS CALL ANSWER`."""

import io
import pickle
import sys
from contextlib import suppress
from dataclasses import replace
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from mogp.commands.tune.outcomes import Returned, read_returned
from mogp.commands.tune.trainers.saving import saved_files


class _ScriptPickler(cloudpickle.Pickler):
    """Notes each function and class of the running script that it sends."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.definitions: dict[str, object] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType | type) and value.__module__ == "__main__":
            self.definitions[value.__qualname__] = value
        return super().reducer_override(value)


def pickle_trainer(train: object) -> bytes:
    """The trainer, and then what its own worker processes need to find the script's functions."""
    script = sys.modules["__main__"]
    pickler = _ScriptPickler(file := io.BytesIO())
    pickler.dump(train)
    names = dict(pickler.definitions)
    if names and hasattr(script, "__file__"):  # spawned workers import the script again
        spec = script.__spec__ and ModuleSpec(script.__spec__.name, None)
        names |= {"__file__": script.__file__, "__spec__": spec}
    pickler.dump((names, sys.argv))
    return file.getvalue()


def read_answer(answer: Path) -> Returned:
    with answer.open("rb") as file:
        returned: Returned = pickle.load(file)
        with suppress(Exception):  # the outcomes count even if the policy cannot be brought here
            returned.policy = pickle.load(file)
    return returned


def _train(call: Path, answer: Path) -> None:
    pickled, weights, seed = pickle.loads(call.read_bytes())
    unpickler = pickle.Unpickler(io.BytesIO(pickled))
    train = unpickler.load()
    (names, sys.argv) = unpickler.load()
    # `multiprocessing` sends a function by its name, and looks that up in `__main__`.
    sys.modules["__main__"] = script = ModuleType("__main__")
    vars(script).update(names)
    returned = read_returned(train(weights, seed))
    content = pickle.dumps(replace(returned, policy=None, files=saved_files(returned.policy)))
    with suppress(Exception):  # as in `read_answer`
        content += cloudpickle.dumps(returned.policy)
    answer.write_bytes(content)


if __name__ == "__main__":
    _train(Path(sys.argv[1]), Path(sys.argv[2]))
