"""The errors that mogp raises on purpose."""

import importlib
from types import ModuleType, TracebackType

_FROM_USERS_CODE = "This was raised by your own code, not by mogp."


class InputError(ValueError):
    """An argument, file or environment cannot be used. The message names the cause."""


class NotFiniteError(InputError):
    """An environment gave NaN or infinity, or a network diverged. Other seeds may still work."""


class users_code:
    """Wraps a call to the user's code, so that its errors keep their traceback.

    The command line would otherwise take an `OSError` or `EOFError` for its own.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, EOFError):  # which the command line takes for Ctrl-D
            raise RuntimeError(_FROM_USERS_CODE) from error
        if isinstance(error, OSError) and not from_users_code(error):
            error.add_note(_FROM_USERS_CODE)


def from_users_code(error: BaseException) -> bool:
    return _FROM_USERS_CODE in getattr(error, "__notes__", ())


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
