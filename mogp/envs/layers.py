"""An environment as layers: its wrappers, outermost first, and then itself."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gymnasium import Env, Wrapper

from mogp.core.errors import InputError

OLD_API = (
    "it is written for the old Gym API. Under Gymnasium's, it is a gymnasium.Env, "
    "reset(seed=None, options=None) must return (observation, info), and step must return "
    "(observation, reward, terminated, truncated, info)"
)


def layers(env: Env) -> list[Env]:
    """A layer's *depth* is its index here."""
    return [env, *layers(env.env)] if isinstance(env, Wrapper) else [env]


def declared(env: Env, name: str) -> Any:
    """An attribute of the outermost layer that has it, or None."""
    return next((getattr(layer, name) for layer in layers(env) if hasattr(layer, name)), None)


class Tap:
    """Shows a listener what one layer returns, before the layers round it can change that.

    The listener gets the action (None for a reset) and the result.
    """

    def __init__(self, layer: Any, listener: Callable[[Any, Any], None]) -> None:
        self._reset, self._step, self._listener = layer.reset, layer.step, listener
        layer.reset, layer.step = self.reset, self.step

    def reset(self, *arguments: Any, **options: Any) -> Any:
        result = self._reset(*arguments, **options)
        self._listener(None, result)
        return result

    def step(self, action: Any, *arguments: Any, **options: Any) -> Any:
        result = self._step(action, *arguments, **options)
        self._listener(action, result)
        return result


def is_current(result: Any, length: int) -> bool:
    """Whether `reset` (2) or `step` (5) returned what Gymnasium's API says."""
    return isinstance(result, Sequence) and len(result) == length and isinstance(result[-1], dict)


def require_current(result: Any, length: int) -> Any:
    if not is_current(result, length):
        raise InputError(OLD_API)
    return result


@contextmanager
def naming_old_api(env: Env) -> Iterator[None]:
    """Blame a failure on an old layer, if there is one: it fails in the wrapper round it."""
    unseeded = [layer for layer in layers(env) if not _takes_seed(layer, layer is not env)]
    outdated = []

    def listen(action: Any, result: Any) -> None:
        if not is_current(result, 2 if action is None else 5):
            outdated.append(result)

    for layer in layers(env):
        Tap(layer, listen)
    try:
        yield
    except (TypeError, ValueError) as error:
        if outdated or (unseeded and "keyword argument" in str(error)):
            raise InputError(OLD_API) from error
        raise


def _takes_seed(layer: Env, wrapped: bool) -> bool:
    try:
        inspect.signature(layer.reset).bind(seed=0, **({"options": None} if wrapped else {}))
    except TypeError:
        return False
    return True
