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
    """The wrappers, outermost first, and then the environment. An index here is a *depth*."""
    return [env, *layers(env.env)] if isinstance(env, Wrapper) else [env]


def declared(env: Env, name: str) -> Any:
    """An attribute of the outermost layer that has it, or None."""
    return next((getattr(layer, name) for layer in layers(env) if hasattr(layer, name)), None)


class Hook:
    """Calls a listener with each result of one layer, before outer wrappers can change it.

    The listener gets the action (None for a reset) and what `step` or `reset` returned.
    """

    def __init__(self, layer: Any, listener: Callable[[Any, Any], None]) -> None:
        self._reset, self._step, self._listener = layer.reset, layer.step, listener
        layer.reset, layer.step = self.reset, self.step

    def reset(self, *arguments: Any, **kwargs: Any) -> Any:  # Gymnasium's checker needs this name
        result = self._reset(*arguments, **kwargs)
        self._listener(None, result)
        return result

    def step(self, action: Any, *arguments: Any, **options: Any) -> Any:
        result = self._step(action, *arguments, **options)
        self._listener(action, result)
        return result


def follows_gymnasium_api(result: Any, length: int) -> bool:
    """Whether a result of `reset` (length 2) or `step` (length 5) has the right form."""
    return isinstance(result, Sequence) and len(result) == length and isinstance(result[-1], dict)


def require_gymnasium_api(result: Any, length: int) -> Any:
    if not follows_gymnasium_api(result, length):
        raise InputError(OLD_API)
    return result


@contextmanager
def reporting_old_api(env: Env) -> Iterator[None]:
    """Raise a clear error if a layer that uses the old Gym API makes its wrapper fail."""
    unseeded = [layer for layer in layers(env) if not _takes_seed(layer, layer is not env)]
    outdated = []

    def listen(action: Any, result: Any) -> None:
        if not follows_gymnasium_api(result, 2 if action is None else 5):
            outdated.append(result)

    for layer in layers(env):
        Hook(layer, listen)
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
