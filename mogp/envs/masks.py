"""Find an environment's action mask, and convert it through wrappers that change actions."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from gymnasium import ActionWrapper, Env, spaces

from mogp.core.arrays import Bools
from mogp.core.errors import InputError
from mogp.envs.actions import ListedActions, action_codec, describe_actions
from mogp.envs.layers import Hook, declared, follows_gymnasium_api, layers
from mogp.envs.numbers import as_array

_KEYS = ("action_mask", "action_masks")
_OTHER_NAMES = re.compile(
    r"(get_)?((valid|legal|allowed|avail(able)?)_((actions?|moves)(_masks?)?|mask)|actions?_masks?)"
)
# "info", "observation" or "env", and then the keys or the attribute that lead to a mask.
Place = tuple[str, ...]


def mask_in(*places: Any) -> Any:
    """The mask in the first of these dicts that has one, or None."""
    for place in places:
        if isinstance(place, Mapping):
            for key in _KEYS:
                if (mask := place.get(key)) is not None:
                    return mask
    return None


class MaskSource(NamedTuple):
    """Which layer makes the mask, and how to read it there."""

    depth: int = 0
    is_method: bool = False  # `action_masks`, and not a key of info or of the observation
    converters: tuple[int, ...] = ()  # the depths of the wrappers above it that convert actions
    place: Place = ()  # for a mask under a name other than `action_mask`


def place_name(place: Place) -> str:
    root, *keys = place
    return f"env.{keys[0]}" if root == "env" else root + "".join(f"[{key!r}]" for key in keys)


class MaskFinder:
    """Hooks every layer, to find the one that the mask comes from."""

    def __init__(self, env: Env, actions: ListedActions) -> None:
        self._layers, self._actions = layers(env), actions
        self.results: list[Any] = [(None, {})] * len(self._layers)  # the latest of each layer
        for depth, layer in enumerate(self._layers):
            Hook(layer, lambda _, result, depth=depth: self._see(depth, result))  # type: ignore[misc]

    def _see(self, depth: int, result: Any) -> None:
        if follows_gymnasium_api(result, 2) or follows_gymnasium_api(result, 5):
            self.results[depth] = result

    def source(self) -> MaskSource | None:
        """Where the mask came from in the latest reset or step. The outermost maker wins."""
        seen, found = [mask_in(result[-1], result[0]) for result in self.results], []
        if (top := next((mask for mask in seen if mask is not None), None)) is not None:
            found.append((max(depth for depth, mask in enumerate(seen) if mask is top), False))
        found += [(at, True) for at, layer in enumerate(self._layers) if _method(layer) is not None]
        if not found:
            return next(self._named(_OTHER_NAMES), None)
        depth, is_method = min(found)
        return MaskSource(depth, is_method, self._converters(depth))

    def converted_source(self) -> MaskSource | None:
        """Where no mask was seen yet: how to convert one that the environment gives later."""
        with suppress(InputError):
            describe_actions(self._layers[-1].action_space)
            if converters := self._converters(depth := len(self._layers) - 1):
                return MaskSource(depth, False, converters)
        return None

    def ambiguous_mask(self) -> Place | None:
        """The place of an entry called only `mask`, which may or may not mark legal actions."""
        places = (source.place for source in self._named(re.compile("mask")))
        return next((place for place in places if place[0] != "env"), None)

    def _named(self, names: re.Pattern[str]) -> Iterator[MaskSource]:
        """Every valid mask or list of actions whose key or attribute matches `names`."""
        for depth, (layer, result) in enumerate(zip(self._layers, self.results, strict=True)):
            keys = [("info", key) for key in result[-1]], _keys(("observation",), result[0])
            for place in itertools.chain(*keys, (("env", name) for name in dir(layer))):
                if not names.fullmatch(str(place[-1])):
                    continue
                with suppress(Exception):  # such a name is no promise that we may call it
                    value = _value_at(place, layer, result)
                    origin = depth if place[0] == "env" else self._origin_depth(place, value, depth)
                    own = action_codec(*describe_actions(self._layers[origin].action_space))
                    if _allowed_by(value, place[-1], own) is not None:
                        yield MaskSource(origin, False, self._converters(origin), place)

    def _origin_depth(self, place: Place, value: Any, depth: int) -> int:
        """The innermost layer that has this same value, which wrappers only hand on."""
        with suppress(LookupError, TypeError):
            while value is _value_at(place, self._layers[depth + 1], self.results[depth + 1]):
                depth += 1
        return depth

    def _converters(self, depth: int) -> tuple[int, ...]:
        """The depths of the `ActionWrapper`s that an action passes on its way to `depth`."""
        found, value = [], self._actions.values(np.zeros(1, int))[0]
        for at, (outer, inner) in enumerate(itertools.pairwise(self._layers[: depth + 1])):
            if isinstance(outer, ActionWrapper):
                before = dict(vars(outer))
                converted = outer.action(value)
                # One that remembers, as StickyAction does, cannot be asked about every action.
                if all(before.get(name) is held for name, held in vars(outer).items()):
                    found.append(at)
                    value = converted
                    continue
            if not _same_actions(outer.action_space, inner.action_space):
                raise InputError(unmapped_mask(type(outer).__name__))
        return tuple(found)


def unmapped_mask(wrapper: str) -> str:
    return (
        f"{wrapper} changes the actions, but the action mask comes from inside it. "
        "Give it an action_masks() method for its own actions, or make it a gymnasium.ActionWrapper"
    )


class MaskReader:
    """Reads which actions one copy allows now; None if it gives no mask."""

    def __init__(
        self,
        env: Env,
        source: MaskSource | None,
        actions: ListedActions,
        latest: Sequence[Any] = (),
    ) -> None:
        """`latest` is `MaskFinder.results`, for a copy whose episode has already begun."""
        depth, self._is_method, converters, self._place = source or MaskSource()
        stack = layers(env)
        self._owner, self._actions = stack[depth], actions
        self._latest: Any = latest[depth] if latest else (None, {})
        self._has_method = self._is_method or declared(self._owner, "action_masks") is not None
        self._converters: list[Any] = [stack[at] for at in converters]
        self._own_actions = actions
        if converters:
            self._own_actions = action_codec(*describe_actions(self._owner.action_space))
        self._hooked = depth > 0 and not self._is_method
        if self._hooked:
            Hook(self._owner, self._see)

    def _see(self, action: Any, result: Any) -> None:
        self._latest = result

    def __call__(self, observation: Any, info: Mapping[str, Any]) -> Bools | None:
        mask = None if self._is_method else mask_in(info, observation)
        result = self._latest if self._hooked else (observation, info)
        if self._hooked:
            outer, mask = mask, mask_in(result[-1], result[0])
            if outer is not None and outer is not mask:  # a wrapper made it, for its own actions
                return self._actions.allowed(outer)
        if mask is None and self._has_method:
            mask = declared(self._owner, "action_masks")
            mask = mask() if callable(mask) else mask
        allowed = None if mask is None else self._own_actions.allowed(mask)
        if allowed is None and self._place:
            with suppress(KeyError):
                value = _value_at(self._place, self._owner, result)
                allowed = _allowed_by(value, self._place[-1], self._own_actions)
        return allowed[self._converted()] if self._converters and allowed is not None else allowed

    def _converted(self) -> list[Any]:
        """Each outer action's index at the mask's layer. That may depend on the state."""
        values = list(self._actions.values(np.arange(self._actions.count)))
        for wrapper in self._converters:
            values = [wrapper.action(value) for value in values]
        return [self._own_actions.action(value) for value in values]


def _keys(place: Place, value: Any) -> Iterator[Place]:
    for key, part in value.items() if isinstance(value, Mapping) else ():
        yield (*place, key)
        yield from _keys((*place, key), part)


def _value_at(place: Place, layer: Env, result: Any) -> Any:
    root, *keys = place
    if root == "env":
        value = getattr(layer, keys[0])
        return value() if callable(value) else value
    value = result[-1 if root == "info" else 0]
    for key in keys:
        value = value[key]
    return value


def _allowed_by(value: Any, name: str, actions: ListedActions) -> Bools | None:
    """Read a mask, or a list of legal actions. None if it is neither, or allows nothing."""
    try:
        entries = as_array(value if hasattr(value, "tolist") else list(value))
        repeats = entries.ndim == 1 and len(set(entries.tolist())) < len(entries)
        if "mask" in name or repeats or entries.dtype in (bool, np.int8, np.float32):
            allowed = actions.allowed(entries) & (entries.max() <= 1)
        else:
            allowed = np.zeros(actions.count, bool)
            allowed[np.array([actions.action(entry) for entry in entries], int)] = True
    except (TypeError, ValueError):
        return None
    return allowed if allowed.any() else None


def _method(layer: Env) -> Any:
    return getattr(layer, "action_masks", None)


def _same_actions(first: spaces.Space, second: spaces.Space) -> bool:
    if isinstance(first, spaces.Discrete) and isinstance(second, spaces.Discrete):
        return bool(first.n == second.n)
    return first == second
