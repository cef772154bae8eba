"""How mogp compiles with numba, and where the machine code is kept."""

import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates: callers pass the outputs in. That lets us turn off numba's
# reference counts (`_nrt`), whose atomic updates cost more than the simulator's own work.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_REORDER = {"reassoc", "contract"}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and cache the result on disk."""
    return _cached(function)


def compiled_algebra(function: Function) -> Function:
    """As `compiled`, but sums may be reordered, which lets loops use vector instructions."""
    return _cached(function, fastmath=_REORDER)


def inner(function: Function) -> Function:
    """Compile a function into its compiled callers. Called from Python, it stays Python."""
    # A call passes each array as several words, which costs more than many of these functions.
    return cast(Function, register_jitable(**_OPTIONS, forceinline=True)(function))


def inner_algebra(function: Function) -> Function:
    """A helper of `compiled_algebra` functions, whose sums may be reordered too."""
    return cast(Function, register_jitable(**_OPTIONS, fastmath=_REORDER)(function))


def _cached(function: Function, **options: Any) -> Function:
    # numba reads its cache folder when it decorates, so nobody else sees the change.
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    layer = _layer(Path(function.__code__.co_filename))
    config.CACHE_DIR = str(Path(users_folder or user_cache_path("mogp")) / cache_key(layer))
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS, **options)(function))
    finally:
        config.CACHE_DIR = users_folder


def _layer(source: Path) -> Path:
    """The package of mogp's that holds a file, at any depth."""
    root = Path(__file__).parents[1]
    return next((folder for folder in source.parents if folder.parent == root), source.parent)


@functools.cache
def cache_key(layer: Path) -> str:
    """A digest of all that the compiled code in one folder can depend on.

    numba notices neither an edit to a callee in another file nor a change of NUMBA_BOUNDSCHECK.
    """
    core = Path(__file__).parent
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    digest.update(Path(__file__).read_bytes())
    for folder in (core, core.with_name("gp"), layer):  # any layer may call those two
        for path in sorted(folder.rglob("*.py")):
            if b"from mogp.core.compiled import" in (source := path.read_bytes()):
                digest.update(source)
    return digest.hexdigest()[:16]


class _Announcer(event.Listener):
    announced = False

    def on_start(self, event: event.Event) -> None:
        if not self.announced:
            self.announced = True
            print("Compiling. This takes up to a minute and happens once.", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def announce_compilation() -> Iterator[None]:
    """Say on standard error if code inside this block has to be compiled."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
