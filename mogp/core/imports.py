"""Import a user's function or object by the name that a command line gives."""

import importlib
from pathlib import Path
from typing import Any

from mogp.core.errors import InputError


def is_named(given: object) -> bool:
    """Whether this is text of the form `MODULE:NAME`, and not the path of a file."""
    is_text = isinstance(given, str) and not Path(given).exists()
    return is_text and ":" in str(given) and str(given).rpartition(":")[2].isidentifier()


def load_named(text: str, what: str) -> Any:
    """The object that `MODULE:NAME` names. The module may be given as a file's relative path."""
    module, _, name = text.rpartition(":")
    if not (module and name):
        raise InputError(f"name the {what} as MODULE:NAME, not {text!r}")
    try:
        found = importlib.import_module(".".join(Path(module.removesuffix(".py")).parts))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {module} ({type(error).__name__}: {error})") from error
    if not hasattr(found, name):
        raise InputError(f"{module} has no {what} called {name}")
    return getattr(found, name)
