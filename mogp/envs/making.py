"""Make an environment from an id or a function, or say why that fails."""

import dataclasses
import importlib.util
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from traceback import walk_tb
from typing import Any

import gymnasium
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec, load_env_creator

from mogp.core.errors import InputError, import_extra
from mogp.core.secrets import redact
from mogp.envs.layers import OLD_API

_LIBRARIES = {"mogp", "gymnasium", "mo_gymnasium", "importlib"}
_EXTRAS = {"Box2D": ("Box2D", "box2d"), "mujoco": ("MuJoCo", "mujoco")}  # by the module's name
_UNKNOWN_OPTION = re.compile(r"unexpected keyword argument '(\w+)'")


def env_factory(
    source: str | Callable[..., Env], max_steps: int | None, options: Mapping[str, Any]
) -> Callable[[], Env]:
    """A function that makes a new copy of the environment at each call."""
    if isinstance(source, str):
        # Gymnasium's checker warns of every vector reward.
        env_id = _registered_id(source)
        own: dict[str, Any] = {"max_episode_steps": max_steps, "disable_env_checker": True}
        return partial(gymnasium.make, env_id, **own | dict(options))
    if not callable(source):
        raise InputError(
            "episodes run side by side, so give an environment's id or a function that makes one, "
            f"such as lambda: MyEnv(), not {source!r}"
        )
    return partial(source, **options) if options else source


def _registered_id(source: str) -> str:
    module, _, env_id = source.rpartition(":")
    if module:
        if not _exists(module):
            raise InputError(f"cannot import {module!r} for {source!r}: there is no such module")
        importlib.import_module(module)
    elif env_id not in gymnasium.registry:
        try:
            import_extra("mo_gymnasium", "mo")
        except InputError as error:
            raise InputError(
                f"Gymnasium has no environment {env_id!r}. If it is MO-Gymnasium's: {error}"
            ) from error
    return env_id


def _exists(module: str) -> bool:
    """Whether a module can be found. It is not imported, so its own errors keep their traceback."""
    parent = module.rpartition(".")[0]
    if not all(module.split(".")) or (parent and not _exists(parent)):
        return False
    if parent and not hasattr(importlib.import_module(parent), "__path__"):
        return module in sys.modules
    return module in sys.modules or importlib.util.find_spec(module) is not None


def make_quietly(factory: Callable[[], Env]) -> Env:
    # Many environments give float64 bounds to a float32 Box, and every worker would say so.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*precision lowered by casting")
        return factory()


def first_env(factory: Callable[[], Env], source: object) -> Env:
    """Make the first copy, and turn the failures that are bad input into `InputError`."""
    try:
        env = make_quietly(factory)
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        if "Gym is incompatible" in str(error):
            raise InputError(f"{source}: {OLD_API}") from error
        if missing := _missing_simulator(error):
            raise InputError(f"{source} needs {missing}") from error
        if (unknown := _UNKNOWN_OPTION.search(str(error))) and unknown[1] in _given_options(
            factory
        ):
            raise InputError(f"the environment takes no option {unknown[1]!r}") from None
        if isinstance(error, gymnasium.error.Error) or _raised_by_gymnasium(error):
            raise InputError(redact(f"cannot make the environment {source!r}: {error}")) from error
        raise
    if isinstance(env, Env):
        return env
    if hasattr(env, "step") and not (isinstance(env, type) or hasattr(env, "num_envs")):
        raise InputError(f"{type(env).__name__}: {OLD_API}")
    raise InputError(f"the function must return one gymnasium.Env, not {env!r}")


def _missing_simulator(error: Exception) -> str | None:
    """The physics engine that an environment failed to import, and how to install it."""
    cause: BaseException | None = error
    while cause is not None:
        if (
            isinstance(cause, ImportError)
            and (package := str(cause.name).partition(".")[0]) in _EXTRAS
        ):
            name, extra = _EXTRAS[package]
            command = f'pip install ".[{extra}]"'
            return f"{name}, which is not installed. In your clone of mogp, run: {command}"
        cause = cause.__cause__
    return None


def _given_options(factory: Any) -> set[str]:
    if not isinstance(factory, partial):
        return set()
    return {*factory.keywords, *(name for inner in factory.args for name in _given_options(inner))}


def _raised_by_gymnasium(error: Exception) -> bool:
    """A missing entry point or package is bad input; a fault in the user's own code is not."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    packages = {module.partition(".")[0] for module in modules}
    return isinstance(error, ImportError) and packages <= _LIBRARIES


def portable_spec(registration: EnvSpec | None) -> EnvSpec | None:
    """Replace the entry point's name by the class itself, which a worker may fail to import."""
    if registration is None or not isinstance(registration.entry_point, str):
        return registration
    creator: Any = load_env_creator(registration.entry_point)
    return dataclasses.replace(registration, entry_point=creator)
