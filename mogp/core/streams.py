"""Counter-based random numbers, which depend only on a seed, a phase and an episode's index.

An RNG *key* is a 64-bit integer, and `derive` makes independent keys from it, like JAX's `fold_in`.
A *stream* is a one-element array that holds a key and advances at each draw (SplitMix64: Steele,
Lea and Flood 2014). Episodes therefore come out the same in any batch, order or process.
"""

import math
from enum import IntEnum

import numpy as np

from mogp.core.arrays import Floats, Keys
from mogp.core.compiled import jit, jit_helper

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


class Phase(IntEnum):
    """What episodes are for. No two phases share an episode."""

    TRAIN = 0
    TEST = 1
    CONFIRM = 2
    COLLECT = 3
    SHOW = 4


@jit_helper
def _mix(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@jit_helper
def derive(key: np.uint64, salt: int) -> np.uint64:
    """An independent key for each integer `salt`. In Python, use `derive_keys`."""
    return _mix(_mix(key + _INCREMENT) + _INCREMENT * np.uint64(salt))


@jit_helper
def unit_interval(key: np.uint64) -> float:
    """The number in [0, 1) that a key stands for."""
    return float(key >> np.uint64(11)) * 2.0**-53


@jit
def uniform(stream: Keys) -> float:
    """Draw from [0, 1)."""
    stream[0] += _INCREMENT
    return unit_interval(_mix(stream[0]))


@jit_helper
def bernoulli(stream: Keys, probability: float) -> bool:
    return uniform(stream) < probability


@jit_helper
def random_index(stream: Keys, count: int) -> int:
    """Draw from 0, ..., count - 1."""
    return int(uniform(stream) * count)


@jit_helper
def normal_pair(first: float, second: float) -> tuple[float, float]:
    """Turn two uniform draws into two standard normal ones (Box and Muller 1958)."""
    radius = math.sqrt(-2.0 * math.log(1.0 - first))
    return radius * math.cos(math.tau * second), radius * math.sin(math.tau * second)


@jit_helper
def keyed_normal(key: np.uint64, salt: int) -> float:
    """One standard normal number for each key and salt."""
    first = derive(key, salt)
    return normal_pair(unit_interval(first), unit_interval(_mix(first)))[0]


@jit
def _fill_keys(keys: Keys, salt: int, out: Keys) -> None:
    for row in range(len(keys)):
        out[row] = derive(keys[row], salt)


@jit
def _fill_episode_keys(seed: np.uint64, phase: int, start: int, out: Keys) -> None:
    for row in range(len(out)):
        out[row] = derive(derive(seed, phase), start + row)


@jit
def _fill_draws(keys: Keys, is_normal: bool, out: Floats) -> None:
    for row, key in enumerate(keys):
        for column in range(out.shape[1]):
            draw = keyed_normal(key, column) if is_normal else unit_interval(derive(key, column))
            out[row, column] = draw


def derive_keys(keys: Keys, salt: int) -> Keys:
    """`derive` for each of many keys."""
    out = np.empty_like(keys)
    _fill_keys(keys, salt, out)
    return out


def episode_keys(seed: int, phase: Phase, start: int, count: int) -> Keys:
    """The keys of `count` episodes, from index `start` on."""
    out = np.empty(count, np.uint64)
    _fill_episode_keys(np.uint64(seed % 2**64), int(phase), start, out)
    return out


def uniforms(keys: Keys, columns: int) -> Floats:
    """A row of draws from [0, 1) for each key."""
    out = np.empty((len(keys), columns))
    _fill_draws(keys, False, out)
    return out


def normals(keys: Keys, columns: int) -> Floats:
    """A row of standard normal draws for each key."""
    out = np.empty((len(keys), columns))
    _fill_draws(keys, True, out)
    return out
