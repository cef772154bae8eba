"""Read each step's objectives from a vector or a dict, in the reward or in `info`."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Env

from mogp.core.arrays import Floats
from mogp.core.errors import InputError, NotFiniteError
from mogp.core.task import Objectives
from mogp.envs.layers import declared
from mogp.envs.numbers import as_array

# The keys of `info` under which a step's terms may lie, as in info["rewards"]["speed"].
_GROUPS = re.compile(r"(?i)(step_)?(rewards?|rew)?_?(terms|components|parts|dict|info|breakdown)?")


def declared_objectives(env: Env, names: Sequence[str] | None) -> Objectives | None:
    """The objectives, from the user's names and what the environment declares; None if neither."""
    if isinstance(names, str):
        raise InputError(f"objectives must be a list of names, not the text {names!r}")
    own_names, space = declared(env, "objective_names"), declared(env, "reward_space")
    columns = space.shape[0] if space is not None and space.shape else None
    if names is None:
        names = own_names if own_names is not None or not columns else numbered(columns)
    if names is None:
        return None
    if columns and len(names) != columns:
        raise InputError(f"its reward has {columns} columns, so it needs {columns} objective names")
    if len(names) < 2:
        raise InputError(f"a balance needs at least two objectives, not {list(names)}")
    scales = declared(env, "objective_scales")
    if scales is None:
        scales = [1.0] * len(names)
    elif own_names is not None and set(names) <= set(own_names):
        by_name = dict(zip(own_names, scales, strict=False))
        scales = [by_name.get(name) for name in names]
    return Objectives.checked({"names": tuple(names), "scales": tuple(scales)}, "")


def inferred_names(reward: Any, info: Mapping[str, Any]) -> list[str]:
    """Name the objectives after one step's reward, where nothing else names them."""
    terms = (
        info.get("vector_reward", grouped_terms(info) or reward) if is_scalar(reward) else reward
    )
    if dataclasses.is_dataclass(terms):
        terms = _fields(terms)
    if isinstance(terms, Mapping):
        if len(terms) < 2 or not all(isinstance(key, str) for key in terms):
            raise InputError(f"its reward has the keys {list(terms)}: name two or more objectives")
        return list(terms)
    if is_scalar(terms):
        raise InputError(
            "its reward is one number, so there is nothing to balance. Return a vector, or give "
            f"as objectives the keys of info that hold the reward's terms (it has {list(info)})"
        )
    return numbered(as_array(terms).size)


def numbered(columns: int) -> list[str]:
    """Names for columns that have none."""
    return [f"r{column}" for column in range(columns)]


def is_scalar(reward: Any) -> bool:
    if isinstance(reward, int | float):
        return True
    is_several = isinstance(reward, Mapping | list | tuple) or dataclasses.is_dataclass(reward)
    return not is_several and as_array(reward).size == 1


def grouped_terms(info: Mapping[str, Any]) -> dict[str, Any]:
    """The terms in all groups of `info`, such as `info["rewards"]`, as one dict."""
    groups = (part for key, part in info.items() if isinstance(part, dict) and _is_group(key))
    return {name: term for group in groups for name, term in group.items()}


def _is_group(key: object) -> bool:
    return isinstance(key, str) and _GROUPS.fullmatch(key) is not None


def _fields(reward: Any) -> dict[str, Any]:
    """The terms of a dataclass, a named tuple or a pandas Series. Anything else has none."""
    if dataclasses.is_dataclass(reward):
        return {field.name: getattr(reward, field.name) for field in dataclasses.fields(reward)}
    as_dict = getattr(reward, "_asdict", None) or getattr(reward, "to_dict", dict)
    return as_dict()


def declared_columns(env: Env, names: Sequence[str]) -> list[int] | None:
    """Where these objectives stand among those that the environment names, if it names them all."""
    own = declared(env, "objective_names")
    if own is None or not set(names) <= set(own):
        return None
    return [list(own).index(name) for name in names]


class RewardReader:
    """Reads each step's vector of objectives. A key that a step lacks counts as 0.

    With `exhaustive`, the names are meant to be all the keys of a reward that is a dict.
    """

    def __init__(self, env: Env, names: Sequence[str], *, exhaustive: bool = False) -> None:
        self._names, self._shape, self._exhaustive = tuple(names), (len(names),), exhaustive
        self._wanted = set(names)
        columns, plain = declared_columns(env, names), list(range(len(names)))
        self._order = columns if columns != plain and sorted(columns or ()) == plain else None
        self._keys: dict[Any, Any] | None = None  # those seen so far, each with a value

    def __call__(self, reward: Any, info: Mapping[str, Any]) -> Floats:
        if type(reward) is not np.ndarray or reward.shape != self._shape:
            if is_scalar(reward):
                # MO-Gymnasium's LinearReward, like our own wrapper, keeps the vector in `info`.
                reward = info.get("vector_reward", info)
                if reward is info and self._exhaustive:
                    reward = grouped_terms(info)
                elif reward is info and not info.keys() >= self._wanted:
                    reward = {**grouped_terms(info), **info}
            if not isinstance(reward, Mapping) and (fields := _fields(reward)):
                reward = fields if fields.keys() >= self._wanted else list(fields.values())
            if isinstance(reward, Mapping):
                return self._terms(reward, self._exhaustive)
            reward = self._vector(reward)
        if self._order:
            reward = reward[self._order]
        if info and not info.keys().isdisjoint(self._names):
            self._check_order(reward.tolist(), [info.get(name, 0) for name in self._names])
        return reward

    @property
    def unseen(self) -> list[str]:
        """The objectives whose keys no step has had."""
        return [name for name in self._names if self._keys is not None and name not in self._keys]

    @property
    def seen(self) -> list[str]:
        return list(self._keys or ())

    def lookalike(self, name: str) -> str | None:
        """A key that steps have had and that may be meant by `name`: a longer or a nested one."""
        for key, value in (self._keys or {}).items():
            if key not in self._wanted and name.casefold() in str(key).casefold():
                return repr(key)
            if isinstance(value, Mapping) and name in value:
                return f"{name!r} inside {key!r}"
        return None

    def misspelt(self, name: str) -> InputError:
        return InputError(
            f"its reward's terms have no key {name!r}; the keys seen are {self.seen}. "
            "If the name is right, report that term as 0 where it does not apply"
        )

    def require_finite(self, rewards: Floats) -> None:
        """Refuse NaN and infinite rewards, in one vector or in rows of them."""
        if not (finite := np.isfinite(rewards)).all():
            name = self._names[np.argwhere(~finite)[0, -1]]
            raise NotFiniteError(
                f"the environment gave a NaN or infinite reward for {name!r}, "
                "which would spread to every value learned"
            )

    def _terms(self, terms: Mapping[str, Any], exhaustive: bool) -> Floats:
        if self._keys is None or not self._keys.keys() >= terms.keys():
            self._keys = (self._keys or {}) | dict(terms)
            if exhaustive and len(self._keys.keys() - self._names):
                raise InputError(
                    f"its reward's keys vary, so name the objectives, from {list(self._keys)}"
                )
        given = map(terms.get, self._names)
        return self._vector([0.0 if term is None else term for term in given])

    def _vector(self, given: Any) -> Floats:
        try:
            if isinstance(given, list | tuple) and len(given) == len(self._names):
                given = [x if isinstance(x, int | float) else as_array(x).item() for x in given]
                return np.array(given, float)
            return as_array(given).astype(float).reshape(self._shape)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"expected one number for each of {list(self._names)}, but a step gave {given!r}"
            ) from error

    def _check_order(self, reward: list[float], terms: list[Any]) -> None:
        """Refuse names whose order contradicts the keys of the same names in `info`."""
        if all(isinstance(term, int | float | np.number) for term in terms) and reward != terms:
            swapped = np.allclose(sorted(reward), sorted(terms)) and not np.allclose(reward, terms)
            if swapped:
                raise InputError(
                    f"info shows that the reward's columns are not {list(self._names)}, in that "
                    "order: give the objectives in the reward's order"
                )
