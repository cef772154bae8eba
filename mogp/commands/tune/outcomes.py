"""Reads what a trainer returns, and finds an outcome by the name that the user gave it."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mogp.core.secrets import redact
from mogp.core.tables import column_key

_MOST_EPISODES = 100_000  # of a longer list, only the mean is kept
_DEEPEST = 8
_LEVELS = re.compile(r"[./]")
_SAVED_AT = re.compile(r"(?i).*(folder|dir|directory|path|checkpoint|ckpt|model|policy)")


@dataclass
class Returned:
    """The parts of one training's result that a search uses."""

    means: dict[str, float] = field(default_factory=dict)
    episodes: dict[str, tuple[float, ...]] = field(default_factory=dict)
    capped: int = 0  # test episodes that mogp cut off at its own time limit
    folder: str | None = None  # where the trainer says that it saved its policy
    policy: Any = None
    files: dict[str, bytes] = field(default_factory=dict)  # the policy as it saves itself
    description: str = ""  # of a result with no numbers in it


def read_returned(result: Any) -> Returned:
    """Read a mapping of outcomes. Each is a number, or a list with one for each test episode.

    Nested names are joined by dots. An entry such as `folder` or `checkpoint` may hold a path, and
    `policy` or `model` the policy itself. Anything else is left out.
    """
    if isinstance(result, Returned):
        return result
    found = Returned()
    for name, value in _flattened(result) if isinstance(result, Mapping) else ():
        if (numbers := _numbers(value)) is not None:
            with np.errstate(all="ignore"):
                found.means[name] = float(numbers.mean())
            if numbers.ndim and numbers.size <= _MOST_EPISODES:
                found.episodes[name] = tuple(numbers.tolist())
        elif isinstance(value, str | os.PathLike):
            if found.folder is None and _SAVED_AT.fullmatch(name):
                found.folder = _saved_at(os.fspath(value))
        elif name in ("policy", "model"):
            found.policy = value
    if not found.means:
        found.description = f"{redact(repr(redact(result))):.80}"
    return found


def find_outcome(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` stands for, however it is cased or spaced.

    `eval/speed` is `eval.speed`, and so is `speed` unless another name ends in that too.
    """
    if name in (known := list(known)):
        return name
    wanted = _levels(name)
    same = [each for each in known if "".join(_levels(each)) == "".join(wanted)]
    ending = [each for each in known if _levels(each)[-len(wanted) :] == wanted]
    return same[0] if same else ending[0] if len(ending) == 1 else None


def _levels(name: str) -> list[str]:
    return [column_key(level) for level in _LEVELS.split(name)]


def _flattened(entries: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in entries.items():
        if isinstance(value, Mapping) and prefix.count(".") < _DEEPEST:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _numbers(value: Any) -> np.ndarray | None:
    """A number or a flat list of numbers, from Python, NumPy or torch. None if it is neither."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        numbers = [_number(each) for each in value]
        return np.array(numbers) if numbers and None not in numbers else None
    return None if (number := _number(value)) is None else np.array(number)


def _number(value: Any) -> float | None:
    if value is None:  # JSON's only spelling of NaN
        return math.nan
    if isinstance(value, list) and len(value) == 1:  # as a vector environment gives it
        return _number(value[0])
    if not isinstance(value, str | bytes):
        with suppress(TypeError, ValueError, RuntimeError, OverflowError):
            return float(value.item() if hasattr(value, "item") else value)
    return None


def _saved_at(text: str) -> str | None:
    """A path or a URL, unlike a name such as `MlpPolicy`."""
    if os.path.exists(text):  # noqa: PTH110 (pathlib's raises for too long a name)
        return str(Path(text).absolute())
    return redact(text) if "/" in text or "\\" in text else None
