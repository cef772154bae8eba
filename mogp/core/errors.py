"""The errors that mogp raises on purpose."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """An argument, file or environment cannot be used. The message names the cause."""


def require_at_least(name: str, value: int, minimum: int) -> None:
    """Refuse a count that is no whole number, or is too small."""
    if not hasattr(value, "__index__") or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{module} is not installed. In your clone of mogp, run: pip install ".[{extra}]"'
        ) from error
