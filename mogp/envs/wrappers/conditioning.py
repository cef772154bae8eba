"""Add a position in the space of weights to an observation."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.envs.wrappers.weight_space import WeightSpace

KEY = "weights"


class Conditioning:
    """Joins observations of one space with the weights, in a form that stock networks take.

    A `Dict` gains the key "weights". An image goes into a `Dict` beside them, as "observation".
    Anything else is flattened, with discrete values one-hot, and the weights are appended.
    """

    def __init__(self, space: spaces.Space, weights: WeightSpace) -> None:
        self._inner = space
        own = spaces.Box(-1.0 if weights.start else 0.0, 1.0, (weights.size,), np.float32)
        self.space: spaces.Space
        if isinstance(space, spaces.Dict):
            if KEY in space.spaces:
                raise InputError(f"its observation already has the key {KEY!r}: rename that")
            self.space = spaces.Dict([*space.items(), (KEY, own)])
        elif _is_image(space) or not space.is_np_flattenable:
            self.space = spaces.Dict({"observation": space, KEY: own})
        else:
            flat: Any = spaces.flatten_space(space)
            dtype = space.dtype if space.dtype == np.float64 else np.float32
            low, high = np.r_[flat.low, own.low], np.r_[flat.high, own.high]
            self.space = spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype)

    def __call__(self, observation: Any, position: Floats) -> Any:
        """`position` is one row of `WeightSpace.positions`."""
        if isinstance(self.space, spaces.Dict):
            parts = observation if isinstance(self._inner, spaces.Dict) else None
            return {**(parts or {"observation": observation}), KEY: position.astype(np.float32)}
        if type(observation) is np.ndarray and isinstance(self._inner, spaces.Box):
            flat: Any = observation.ravel()  # Gymnasium's dispatch would cost as much as a step
        else:
            flat = spaces.flatten(self._inner, observation)
        return np.concatenate([flat, position], dtype=self.space.dtype)


def _is_image(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype == np.uint8
