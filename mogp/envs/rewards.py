"""Where an environment keeps its objectives: in a vector reward, or in keys of `info`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Env

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.task import Objectives


def declared(env: Env, name: str) -> Any:
    """An attribute of the environment or of any wrapper round it, or None."""
    try:
        return env.get_wrapper_attr(name)
    except AttributeError:
        return None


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
        if columns and list(names) != list(own_names):
            raise InputError(f"its reward's columns are {list(own_names)}, in that order")
        by_name = dict(zip(own_names, scales, strict=False))
        scales = [by_name.get(name) for name in names]
    return Objectives.checked({"names": tuple(names), "scales": tuple(scales)}, "")


def numbered(columns: int) -> list[str]:
    """Names for columns that have none."""
    return [f"r{column}" for column in range(columns)]


class RewardReader:
    """Reads each step's vector of objectives."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = tuple(names)
        self._shape = (len(names),)
        self._unseen = set(names)

    def __call__(self, reward: Any, info: Mapping[str, Any], ended: bool) -> Floats:
        if self._names[0] in info and np.shape(reward) == self._shape:
            self._check_order(list(reward), [info.get(name) for name in self._names])
        if type(reward) is np.ndarray and reward.shape == self._shape:
            return reward
        if not isinstance(reward, list) and np.size(reward) == 1:
            # MO-Gymnasium's LinearReward, like our own wrapper, keeps the vector in `info`.
            reward = info["vector_reward"] if "vector_reward" in info else self._terms(info, ended)
        try:
            return np.asarray(reward, float).reshape(self._shape)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"expected one number for each of {list(self._names)}, but a step gave {reward!r}"
            ) from error

    def _check_order(self, reward: list[float], terms: list[Any]) -> None:
        """Names label a vector's columns in order, even where `info` has keys of those names."""
        if all(isinstance(term, int | float | np.number) for term in terms):
            swapped = np.allclose(sorted(reward), sorted(terms)) and not np.allclose(reward, terms)
            if swapped:
                raise InputError(
                    f"info shows that the reward's columns are not {list(self._names)}, in that "
                    "order: give the objectives in the reward's order"
                )

    def _terms(self, info: Mapping[str, Any], ended: bool) -> list[Any]:
        # A term may be absent from a step, but one absent from a whole episode may be misspelt.
        self._unseen.difference_update(info)
        if ended and self._unseen:
            raise InputError(
                f"the reward is one number, and a whole episode's info had no key "
                f"{min(self._unseen)!r} (its last keys: {list(info)}). If the name is right, "
                "report that term as 0 where it does not apply"
            )
        return [info.get(name, 0.0) for name in self._names]

    def require_finite(self, rewards: Floats) -> None:
        """Refuse NaN and infinite rewards, in one vector or in rows of them."""
        if not (finite := np.isfinite(rewards)).all():
            name = self._names[np.argwhere(~finite)[0, -1]]
            raise InputError(
                f"the environment gave a NaN or infinite reward for {name!r}, "
                "which would spread to every value learned"
            )
