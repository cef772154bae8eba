"""Convert actions and masks between an environment's spaces and the learners' arrays."""

import itertools
import math
import operator
from typing import Any

import numpy as np
from gymnasium import spaces

from mogp.core.actions import ActionArray
from mogp.core.arrays import Actions, Bools, Masks
from mogp.core.errors import InputError
from mogp.envs.numbers import UNBOUNDED, as_array

MAX_ACTIONS = 1024
_TUNE = "With a trainer of your own, use mogp balance --trainer or mogp tune"


def describe_actions(space: spaces.Space) -> tuple[tuple[str, ...], ActionArray | None]:
    """Describe an action space as the `actions` and `action_array` of a `TaskSpec`."""
    if isinstance(space, spaces.Discrete):
        _check_count(int(space.n))
        return tuple(map(str, range(int(space.start), int(space.start + space.n)))), None
    array = _action_array(space)
    if array.kind == "box":
        return (), array
    _check_count(math.prod(array.levels))
    return tuple(",".join(map(str, row)) for row in _combinations(array)), array


def _action_array(space: spaces.Space) -> ActionArray:
    low: np.ndarray
    match space:
        case spaces.MultiDiscrete():
            kind, low, high = "multi_discrete", space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            kind, low, high = "multi_binary", np.zeros(space.shape), np.ones(space.shape)
        case spaces.Box():
            kind = "box" if space.dtype.kind == "f" else "multi_discrete"
            low, high = space.low.astype(float), space.high.astype(float)
            if not (np.abs([low, high]) < UNBOUNDED).all():
                raise InputError(
                    f"its actions are unbounded: bound them with --action-range LOW:HIGH. {_TUNE}"
                )
        case _:
            raise InputError(
                f"its actions are {type(space).__name__}, and mogp takes Discrete, MultiDiscrete, "
                f"MultiBinary and Box: convert them with a TransformAction wrapper"
            )
    bounds = {"low": low.ravel().tolist(), "high": high.ravel().tolist()}
    fields = {"kind": kind, "shape": space.shape, "dtype": str(space.dtype), **bounds}
    return ActionArray.checked(fields, "")


def _check_count(actions: int) -> None:
    if actions > MAX_ACTIONS:
        raise InputError(f"it has {actions:,} actions, and the limit is {MAX_ACTIONS:,}. {_TUNE}")


def _combinations(array: ActionArray) -> list[tuple[int, ...]]:
    sides = (range(int(a), int(b) + 1) for a, b in zip(array.low, array.high, strict=True))
    return list(itertools.product(*sides))


class ListedActions:
    """The actions of a `Discrete` space. A learner gives an index, counted from 0."""

    are_numbers = True  # False where `env.step` takes an array

    def __init__(self, names: tuple[str, ...]) -> None:
        self.count = len(names)
        self._first = int(names[0]) if names and names[0].lstrip("-").isdigit() else 0

    def values(self, actions: Actions) -> np.ndarray:
        """Convert a learner's actions to what `env.step` takes, one a row."""
        return actions + self._first

    def action(self, value: Any) -> int | np.ndarray:
        """Convert one action of the environment to the learner's form, and check it."""
        try:
            index = operator.index(as_array(value).item()) - self._first
        except (TypeError, ValueError):
            index = -1
        if not 0 <= index < self.count:
            last = self._first + self.count - 1
            raise InputError(f"actions are numbered {self._first} to {last}, not {value!r}")
        return index

    def allowed(self, mask: Any) -> Bools:
        """Convert an environment's mask to one boolean for each action."""
        entries = _entries(mask)
        if len(entries) != self.count:
            raise InputError(
                f"an action mask should hold {self.count} numbers, but held {len(entries)}"
            )
        return entries != 0

    def mask(self, allowed: Masks) -> Masks:
        """Convert one entry for each action to the environment's form of mask."""
        return allowed


class CombinedActions(ListedActions):
    """A `MultiDiscrete` or `MultiBinary` space, as the list of all its combinations."""

    are_numbers = False

    def __init__(self, array: ActionArray) -> None:
        table = np.array(_combinations(array))
        self.count, self._array = len(table), array
        self._table = table.astype(array.dtype).reshape(-1, *array.shape)
        self._offsets = (table - array.low).astype(int)
        # Where each action's values lie in a mask that has a block for each column.
        self._places = self._offsets + np.cumsum(array.levels) - array.levels

    def values(self, actions: Actions) -> np.ndarray:
        return self._table[actions]

    def action(self, value: Any) -> int:
        given, table = as_array(value).ravel(), self._table.reshape(self.count, -1)
        if given.shape != table.shape[1:] or not (same := (table == given).all(axis=1)).any():
            raise InputError(_outside(self._array, value))
        return int(same.argmax())

    def allowed(self, mask: Any) -> Bools:
        entries, levels = _entries(mask), self._array.levels
        if len(entries) == sum(levels):  # as Gymnasium and Stable-Baselines3 have it
            return (entries != 0)[self._places].all(axis=1)
        if self._array.kind == "multi_binary" and len(entries) == len(levels):
            # In Gymnasium's, 0 and 1 fix a switch and 2 leaves it free. True can only mean free.
            free = entries if entries.dtype == bool else entries == 2
            return (free | (self._offsets == entries)).all(axis=1)
        if len(entries) != self.count:
            raise InputError(
                f"an action mask should hold {sum(levels)} numbers, a block for each part of the "
                f"action, but held {len(entries)}"
            )
        return entries != 0

    def mask(self, allowed: Masks) -> Masks:
        blocks = np.zeros(sum(self._array.levels), np.int8)
        blocks[self._places[allowed != 0]] = 1
        return blocks


class BoxActions(ListedActions):
    """Continuous actions: the list is empty, and no mask applies."""

    are_numbers = False

    def __init__(self, box: ActionArray) -> None:
        self.count, self._box = 0, box
        self._low, self._high = np.array(box.low), np.array(box.high)

    def values(self, actions: Actions) -> np.ndarray:
        within = np.clip(actions, self._low, self._high)
        return within.astype(self._box.dtype).reshape(-1, *self._box.shape)

    def action(self, value: Any) -> np.ndarray:
        row = as_array(value).ravel()
        if (
            row.shape != self._low.shape
            or row.dtype.kind not in "biuf"
            or not np.isfinite(row).all()
        ):
            raise InputError(_outside(self._box, value))
        return row

    def allowed(self, mask: Any) -> Bools:
        raise InputError("its actions are continuous, so an action mask cannot be honoured")


def action_codec(names: tuple[str, ...], array: ActionArray | None) -> ListedActions:
    """The converter for the actions that `describe_actions` described."""
    if array is None:
        return ListedActions(names)
    return BoxActions(array) if array.kind == "box" else CombinedActions(array)


def _entries(mask: Any) -> np.ndarray:
    if isinstance(mask, tuple | list) and mask and np.ndim(mask[0]):  # blocks may differ in length
        return np.concatenate([_entries(block) for block in mask])
    entries = as_array(mask).ravel()
    kind = entries.dtype.kind
    if kind != "b" and not (kind in "iuf" and entries.min(initial=0) >= 0):
        raise InputError(f"an action mask holds 1 where allowed and 0 where not, unlike {mask!r}")
    return entries


def _outside(array: ActionArray, value: Any) -> str:
    return f"an action is an array from {list(array.low)} to {list(array.high)}, not {value!r}"
