"""The protocol that lets any policy run in the evaluation loop."""

from typing import Protocol

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.streams import uniforms


class Actor(Protocol):
    """Chooses one action for each row of a batch."""

    def __call__(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        """`keys` holds one fresh random key a row: the only randomness an actor may use."""


def best_allowed(values: Floats, masks: Masks) -> Ints:
    """The allowed action of highest value in each row."""
    return np.where(masks, values, -np.inf).argmax(axis=1)


def act_randomly(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
    """Choose uniformly among the allowed actions."""
    return best_allowed(uniforms(keys, masks.shape[1]), masks)
