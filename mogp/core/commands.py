"""Builds the `mogp` command line that repeats a library call, for reports to show."""

import ast
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike, fspath
from typing import Any

from mogp.core.secrets import redact

_PYTHON_ONLY = ("features", "learner_settings")
_RENAMED_FLAGS = {"env_options": "--env-option", "ranges": "--range"}
_LITERAL_WORDS = ("true", "false", "none", "null")


def command_line(words: Sequence[Any], options: Mapping[str, Any]) -> str | None:
    """The `mogp` command with these arguments, and with its secrets redacted.

    Options of None or False are left out, except that `hang_up=False` gives `--no-hang-up`.
    Returns None if an argument has no form on a command line, as a function has none.
    """
    flags = dict(options)
    flags["no_hang_up"] = flags.pop("hang_up", True) is False
    if any([flags.pop(name, None) for name in _PYTHON_ONLY]):  # noqa: C419 (pop them all)
        return None
    parts = [_as_text(word) for word in words]
    for name, value in flags.items():
        if isinstance(value, Mapping):
            parts += [part for item in _assignments(name, value) for part in (_flag(name), item)]
        elif name == "action_range" and value is not None:
            parts += [_flag(name), _as_text(value, ":,")]
        elif value is True:
            parts.append(_flag(name))
        elif value is not None and value is not False and (text := _as_text(value)) != "":
            parts += [_flag(name), text]
    texts = [part for part in parts if part is not None]
    return shlex.join(["mogp", *redact(texts)]) if len(texts) == len(parts) else None


def with_options(command: str | None, **options: Any) -> str | None:
    """A command from `command_line` with these options set. One that is None is removed."""
    if command is None:
        return None
    words = shlex.split(command)[1:]
    for name, value in options.items():
        while _flag(name) in words:
            at = words.index(_flag(name))
            del words[at : at + (1 if isinstance(value, bool) else 2)]
    return command_line(words, options)


def _flag(name: str) -> str:
    return _RENAMED_FLAGS.get(name, f"--{name.replace('_', '-')}")


def _assignments(name: str, given: Mapping[str, Any]) -> list[str | None]:
    """A mapping as KEY=VALUE for a repeated flag. An environment's options are Python literals."""
    items: list[str | None] = []
    for key, value in (redact(given) if name == "env_options" else given).items():
        text = _as_literal(value) if name == "env_options" else _as_text(value, ":")
        items.append(text and f"{key}={text}")
    return items


def _as_literal(value: Any) -> str | None:
    with suppress(ValueError, SyntaxError):
        if ast.literal_eval(repr(value)) == value:
            is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z*][\w*./-]*", value)
            return value if is_word and value.lower() not in _LITERAL_WORDS else repr(value)
    return None


def _as_text(value: Any, separators: str = ",:") -> str | None:
    """A value as text, or None. Each level of nested lists is joined by the next separator."""
    if isinstance(value, str | PathLike):
        return fspath(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple) and separators:
        texts = [_as_text(entry, separators[1:]) for entry in value]
        return None if None in texts else separators[0].join(filter(None, texts))
    return None
