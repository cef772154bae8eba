"""Search an environment's objects and code for random generators, strings and numbers."""

import inspect
import itertools
import pickle
import random
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from functools import partial
from types import CellType, FunctionType, GeneratorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import Env, Space

from mogp.envs.layers import Hook, layers

_MAX_OBJECTS, _MAX_ITEMS = 5000, 200
_LIBRARIES = {"matplotlib", "numba", "numpy", "pandas", "pygame", "scipy", "torch"}
_LIBRARIES |= sys.stdlib_module_names - {"__main__"}
_FRAMEWORK = re.compile(r"gymnasium\.(core|spaces|utils|logger|error|envs\.registration)\b")
_DRAWS = re.compile(
    r"(?i)rand|rng|sample|rvs|noise|secrets|uuid|^(choices?|shuffle|permutation|integers|"
    r"uniform|(standard_|multivariate_|log)?normal|gauss|poisson|binomial|exponential)$"
)


class Contents:
    """A bounded breadth-first search through attributes, containers, methods and their globals."""

    def __init__(self, env: Env, wanted: Set[str] | None = None, *, alone: bool = False) -> None:
        """Stop once the `wanted` generators are found. `alone` leaves out inner layers."""
        self.generators: dict[str, Any] = {}  # by a path that is the same in every copy
        self.texts: set[str] = set()  # held, or written in the code
        self._numbers: list[Any] = []
        self._names: set[str] = set()  # of the attributes and globals that the code uses
        queue = deque((type(layer).__name__, layer) for layer in reversed(layers(env)))
        visited: dict[int, Any] = {id(layer): layer for layer in layers(env)[1:] if alone}
        self._complete = True
        while queue and len(visited) < _MAX_OBJECTS:
            path, value = queue.popleft()
            if isinstance(value, str):
                self.texts.add(value)
            elif isinstance(value, float | np.floating | np.ndarray) or _is_tensor(value):
                self._numbers.append(value)
            elif not isinstance(value, int | Hook | None) and id(value) not in visited:
                visited[id(value)] = value
                if _is_generator(value):
                    self.generators[path + "'" * (path in self.generators)] = value
                    if wanted is not None and wanted <= self.generators.keys():
                        break
                else:
                    try:
                        queue.extend((path + step, part) for step, part in self._parts(value))
                    except Exception:  # a proxy may object to being looked at
                        self._complete = False
        self._complete &= not queue

    @property
    def may_draw(self) -> bool:
        """False only if no code that it reaches names a source of randomness."""
        return not self._complete or any(map(_DRAWS.search, self._names))

    def numbers(self) -> list[str]:
        """A snapshot of the floats and arrays that were found, to see whether they change."""
        flat = (each if isinstance(each, float) else each.reshape(-1) for each in self._numbers)
        return [repr(x if isinstance(x, float) else x[:_MAX_ITEMS].tolist()) for x in flat]

    def mentions(self, key: str) -> bool:
        """Whether the code has this string, whole or in two parts as in f"hit_{name}"."""
        parts = ((key[:at], key[at:]) for at in range(2, len(key)))
        return key in self.texts or any(
            start in self.texts and not start[-1].isalnum() and (end in self.texts or end.isdigit())
            for start, end in parts
        )

    def _parts(self, value: Any) -> Iterable[tuple[str, Any]]:
        """The objects that a value refers to, each with the step that it adds to a path."""
        if isinstance(value, dict):
            items = list(itertools.islice(value.items(), _MAX_ITEMS))
            self.texts.update(key for key, _ in items if isinstance(key, str))
            return [(f"[{key!r}]" if isinstance(key, str) else "[]", part) for key, part in items]
        if isinstance(value, list | tuple | set | frozenset | deque):
            return [(f"[{at}]", part) for at, part in zip(range(_MAX_ITEMS), value, strict=False)]
        if isinstance(value, MethodType):
            return [("", value.__self__), ("", value.__func__)]
        if isinstance(value, GeneratorType) and value.gi_frame:
            self._names.update(self._read(value.gi_code))
            return [("", dict(value.gi_frame.f_locals))]
        if str(type(value).__module__).startswith("scipy.stats"):  # a frozen distribution
            return [(".random_state", getattr(value, "random_state", None))]
        if isinstance(value, partial):
            return [("", value.func), ("", value.args), ("", value.keywords)]
        if isinstance(value, property):
            return [("", value.fget)]
        if isinstance(value, staticmethod | classmethod):
            return [("", value.__func__)]
        if isinstance(value, FunctionType):
            return self._references(value) if _is_users(value) else []
        if isinstance(value, type):
            owners = [kind for kind in value.__mro__ if _is_users(kind)]
            return [part for kind in owners for part in _attributes(kind)]
        if isinstance(value, Env | Space | SimpleNamespace) or _is_users(type(value)):
            return [*_attributes(value), ("", type(value))]
        if _is_generator(owner := getattr(value, "__self__", None)):  # as in `draw = rng.normal`
            return [("", owner)]
        return []

    def _references(self, function: FunctionType) -> list[tuple[str, Any]]:
        """The globals, closure variables and defaults that a function's code uses."""
        names = sorted(set(self._read(function.__code__)))
        self._names.update(names)
        found = {name: function.__globals__[name] for name in names if name in function.__globals__}
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            if cell != CellType():  # one that is not yet filled
                found[name] = cell.cell_contents
        for module in [each for each in found.values() if isinstance(each, ModuleType)]:
            if _is_users(module):
                found |= {name: vars(module)[name] for name in names if name in vars(module)}
        return [*((f".{name}", part) for name, part in found.items()), ("", function.__defaults__)]

    def _read(self, constant: Any) -> Iterator[str]:
        """Collect the strings in a code object, and yield the names that it uses."""
        if isinstance(constant, str):
            self.texts.add(constant)
        elif isinstance(constant, tuple | frozenset):
            for part in constant:
                yield from self._read(part)
        elif inspect.iscode(constant):
            yield from constant.co_names
            yield from self._read(constant.co_consts)


def _attributes(value: Any) -> list[tuple[str, Any]]:
    """An object's attributes, sorted by name, since pickling may change their order."""
    slots = getattr(type(value), "__slots__", ())
    held = {name: getattr(value, name, None) for name in slots} | dict(
        getattr(value, "__dict__", {})
    )
    return [
        (f".{name}", held[name])
        for name in sorted(held, key=str)
        if not re.match(r"_?render|__(?!init__|call__)|_saved_kwargs", str(name))
    ]


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _is_users(code: type | FunctionType | ModuleType) -> bool:
    """Whether it is the environment's own code, and not a library's."""
    module = str(
        getattr(code, "__name__" if isinstance(code, ModuleType) else "__module__", "builtins")
    )
    return module.partition(".")[0] not in _LIBRARIES and not _FRAMEWORK.match(module)


def _is_generator(value: Any) -> bool:
    torch = sys.modules.get("torch")
    kinds = (np.random.Generator, np.random.RandomState, random.Random)
    return isinstance(value, (*kinds, *([torch.Generator] if torch else []))) and not isinstance(
        value, random.SystemRandom
    )


def global_generators() -> dict[str, Any]:
    """NumPy's, Python's and torch's global generators, by the names that users know."""
    found = {"numpy.random": np.random.mtrand._rand, "random": random.seed.__self__}  # type: ignore[attr-defined]
    torch = sys.modules.get("torch")
    return found | ({"torch": torch.default_generator} if torch else {})


def reseed(generators: Iterable[Any], seed: int) -> None:
    """Give each generator its own seed. None gets `seed` itself, which goes to `reset`."""
    for number, generator in enumerate(generators, 1):
        own = (seed + number * 0x9E3779B9) % 2**32
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(own).state
        elif hasattr(generator, "manual_seed"):
            generator.manual_seed(own)
        else:
            generator.seed(own)


def states(generators: Mapping[str, Any]) -> dict[str, bytes]:
    """Each generator's state, as bytes that can be compared."""
    return {name: pickle.dumps(_comparable(_state(each))) for name, each in generators.items()}


@contextmanager
def restoring(generators: Iterable[Any]) -> Iterator[None]:
    """Restore these generators' states on leaving the context."""
    saved = [(generator, _state(generator)) for generator in generators]
    try:
        yield
    finally:
        for generator, state in saved:
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = state
            elif isinstance(generator, random.Random):
                generator.setstate(state)
            else:
                generator.set_state(state)


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _comparable(state: Any) -> Any:
    return state.numpy().tobytes() if hasattr(state, "numpy") else state
