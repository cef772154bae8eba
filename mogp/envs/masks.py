"""Where an environment keeps its action mask, and what that allows through its wrappers."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import ActionWrapper, Env, spaces

from mogp.core.arrays import Bools
from mogp.core.errors import InputError
from mogp.envs.actions import ListedActions, action_codec, describe_actions
from mogp.envs.layers import Tap, declared, is_current, layers

_KEYS = ("action_mask", "action_masks")


def mask_in(*places: Any) -> Any:
    """The mask in the first of these dicts that has one, or None."""
    for place in places:
        if isinstance(place, Mapping):
            for key in _KEYS:
                if (mask := place.get(key)) is not None:
                    return mask
    return None


class MaskSource(NamedTuple):
    """The layer that makes the mask."""

    depth: int = 0
    is_method: bool = False  # `action_masks`, and not a key of info or of the observation
    converters: tuple[int, ...] = ()  # the depths of the wrappers above it that convert actions


class MaskFinder:
    """Watches every layer, to see which of them the mask comes from."""

    def __init__(self, env: Env) -> None:
        self._layers = layers(env)
        self.masks: list[Any] = [None] * len(self._layers)  # the latest of each layer
        for depth, layer in enumerate(self._layers):
            Tap(layer, lambda _, result, depth=depth: self._see(depth, result))  # type: ignore[misc]

    def _see(self, depth: int, result: Any) -> None:
        if is_current(result, 2) or is_current(result, 5):
            self.masks[depth] = mask_in(result[-1], result[0])

    def source(self, actions: ListedActions) -> MaskSource | None:
        """As of the latest reset or step. The outermost layer that makes a mask knows best."""
        seen, found = self.masks, []
        if (top := next((mask for mask in seen if mask is not None), None)) is not None:
            found.append((max(depth for depth, mask in enumerate(seen) if mask is top), False))
        found += [(at, True) for at, layer in enumerate(self._layers) if _method(layer) is not None]
        if not found:
            return None
        depth, is_method = min(found)
        return MaskSource(depth, is_method, self._converters(depth, actions))

    def _converters(self, depth: int, actions: ListedActions) -> tuple[int, ...]:
        found, value = [], actions.values(np.zeros(1, int))[0]
        for at, (outer, inner) in enumerate(itertools.pairwise(self._layers[: depth + 1])):
            if isinstance(outer, ActionWrapper):
                before = dict(vars(outer))
                converted = outer.action(value)
                # One that remembers, as StickyAction does, cannot be asked about every action.
                if all(before.get(name) is held for name, held in vars(outer).items()):
                    found.append(at)
                    value = converted
                    continue
            if not _alike(outer.action_space, inner.action_space):
                raise InputError(unmapped_mask(type(outer).__name__))
        return tuple(found)


def unmapped_mask(wrapper: str) -> str:
    return (
        f"{wrapper} changes the actions, but the action mask comes from inside it. "
        "Give it an action_masks() method for its own actions, or make it a gymnasium.ActionWrapper"
    )


class MaskReader:
    """Gives the actions that one copy allows, or None if it says nothing."""

    def __init__(
        self,
        env: Env,
        source: MaskSource | None,
        actions: ListedActions,
        latest: Sequence[Any] = (),
    ) -> None:
        """`latest` is `MaskFinder.masks`, for a copy whose episode has already begun."""
        depth, self._is_method, converters = source or MaskSource()
        stack = layers(env)
        self._owner, self._actions, self._latest = (
            stack[depth],
            actions,
            latest[depth] if latest else None,
        )
        self._has_method = self._is_method or declared(self._owner, "action_masks") is not None
        self._converters: list[Any] = [stack[at] for at in converters]
        self._own_actions = actions
        if converters:
            self._own_actions = action_codec(*describe_actions(self._owner.action_space))
        self._tapped = depth > 0 and not self._is_method
        if self._tapped:
            Tap(self._owner, self._see)

    def _see(self, action: Any, result: Any) -> None:
        self._latest = mask_in(result[-1], result[0])

    def __call__(self, observation: Any, info: Mapping[str, Any]) -> Bools | None:
        mask = None
        if not self._is_method:
            mask = self._latest if self._tapped else mask_in(info, observation)
        if mask is None and self._has_method:
            mask = declared(self._owner, "action_masks")
            mask = mask() if callable(mask) else mask
        if mask is None:
            return None
        allowed = self._own_actions.allowed(mask)
        return allowed[self._converted()] if self._converters else allowed

    def _converted(self) -> list[Any]:
        """What each action becomes. That may depend on the state, so it is asked at every step."""
        values = list(self._actions.values(np.arange(self._actions.count)))
        for wrapper in self._converters:
            values = [wrapper.action(value) for value in values]
        return [self._own_actions.action(value) for value in values]


def _method(layer: Env) -> Any:
    return getattr(layer, "action_masks", None)


def _alike(first: spaces.Space, second: spaces.Space) -> bool:
    if isinstance(first, spaces.Discrete) and isinstance(second, spaces.Discrete):
        return bool(first.n == second.n)
    return first == second
