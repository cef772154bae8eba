"""`Actor`, the interface of every policy in a rollout, and the random and constant baselines."""

import itertools
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np

from mogp.core.actions import ActionArray
from mogp.core.arrays import Actions, Floats, Ints, Keys, Masks
from mogp.core.streams import uniforms

if TYPE_CHECKING:
    from mogp.core.task import TaskSpec


class Actor(Protocol):
    """Chooses one action for each row of a batch."""

    def __call__(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        """`keys` holds a fresh RNG key for each row: the only randomness an actor may use."""


def best_allowed(values: Floats, masks: Masks) -> Ints:
    """The allowed action of highest value in each row."""
    return np.where(masks, values, -np.inf).argmax(axis=1)


def act_randomly(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
    """Choose uniformly among the allowed actions of a finite list."""
    return best_allowed(uniforms(keys, masks.shape[1]), masks)


def random_actor(spec: "TaskSpec") -> Actor:
    """Uniformly random actions, for any task."""
    return act_randomly if spec.action_box is None else partial(_uniform_in_box, spec.action_box)


def constant_actors(spec: "TaskSpec", limit: int = 32) -> dict[str, Actor]:
    """Actors that repeat one action, by its name; at most `limit`, evenly spread over them all.

    In a step that forbids its action, such an actor takes a random allowed one.
    """
    actors: list[tuple[str, Actor]]
    if spec.action_box is None:
        actors = [
            (name, partial(_repeat_if_allowed, index)) for index, name in enumerate(spec.actions)
        ]
    else:
        rows = _constant_actions(spec.action_box)
        actors = [(",".join(f"{x:z.4g}" for x in row), partial(_repeat, row)) for row in rows]
    kept = np.linspace(0, len(actors) - 1, min(limit, len(actors))).round().astype(int)
    return dict(actors[index] for index in kept)


def _constant_actions(box: ActionArray) -> Floats:
    """Constant actions to try in a box: the one nearest 0, and a grid.

    With over two columns, the grid is two opposite corners and the ends of each axis.
    """
    low, high = np.array(box.low), np.array(box.high)
    if (columns := len(low)) <= 2:
        side = np.linspace(0, 1, 5 if columns == 1 else 3)
        fractions = np.array(list(itertools.product(side, repeat=columns)))
    else:
        directions = np.vstack([np.ones(columns), np.eye(columns)])
        fractions = 0.5 + np.vstack([directions, -directions]) / 2
    return np.unique(np.vstack([np.clip(0, low, high), low + fractions * (high - low)]), axis=0)


def _uniform_in_box(
    box: ActionArray, observations: Floats, masks: Masks, weights: Floats, keys: Keys
) -> Floats:
    return box.low + uniforms(keys, len(box.low)) * np.subtract(box.high, box.low)


def _repeat_if_allowed(
    action: int, observations: Floats, masks: Masks, weights: Floats, keys: Keys
) -> Ints:
    return np.where(masks[:, action], action, act_randomly(observations, masks, weights, keys))


def _repeat(
    action: Floats, observations: Floats, masks: Masks, weights: Floats, keys: Keys
) -> Floats:
    return np.tile(action, (len(keys), 1))
