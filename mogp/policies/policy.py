"""`Policy`: the public interface to a trained learner, to act, give Q-values and save."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from mogp.core.arrays import Actions, Bools, Floats, Keys, Masks
from mogp.core.errors import InputError
from mogp.core.files import absolute_path, lock_file, write_atomically
from mogp.core.weights import Weight, weight_vector
from mogp.envs.actions import action_codec
from mogp.envs.masks import mask_in
from mogp.envs.observations import observation_row
from mogp.learners.base import Learner
from mogp.learners.storage import pack_learner


class ActionValues(NamedTuple):
    """The posterior of each action's scalarised Q-value, in the order of `Policy.actions`."""

    mean: Floats
    std: Floats


class Policy:
    """Acts at any weights, which may change from one call to the next.

    Get one from `train` or `load_policy`. One that was trained for a single weight vector keeps
    that as `weights`, and needs none in its calls.
    """

    def __init__(
        self, learner: Learner, weights: Floats | None = None, reward_factor: float = 1
    ) -> None:
        self._learner, self._weights, self._reward_factor = learner, weights, reward_factor
        self._codec = action_codec(learner.spec.actions, learner.spec.action_array)
        self.notes: tuple[str, ...] = ()  # remarks on its latest training, which are not saved

    def __repr__(self) -> str:
        return f"<Policy: {self}>"

    def __str__(self) -> str:
        spec = self._learner.spec
        task = f"{spec.name} ({spec.source})"
        return f"the {self.learner} learner after {self.episodes:,} episodes of {task}"

    @property
    def learner(self) -> str:
        return self._learner.name

    @property
    def objectives(self) -> tuple[str, ...]:
        return self._learner.spec.objectives.names

    @property
    def actions(self) -> tuple[str, ...]:
        """The actions' names; none if they are continuous."""
        return self._learner.spec.actions

    @property
    def episodes(self) -> int:
        """How many episodes it was trained on."""
        return self._learner.episodes

    @property
    def weights(self) -> tuple[float, ...] | None:
        return None if self._weights is None else tuple(self._weights.tolist())

    def action(self, observation: Any, weights: Weight | None = None, *, mask: Any = None) -> Any:
        """The best allowed action, ready for `env.step`: an int, or an array.

        `mask` is the environment's own. One that is part of the observation need not be given.
        """
        (action,) = self._greedy_actions([observation], [mask], self._vector(weights))
        return action if self._learner.spec.action_array else int(action)

    def action_batch(
        self, observations: Any, weights: Weight | None = None, *, masks: Any = None
    ) -> np.ndarray:
        """`action` for a list or array of observations, or a dict of them as a vector env gives.

        `weights` is one vector for all, or a table with a row for each.
        """
        if isinstance(observations, Mapping):
            observations = _unstack(observations)
        if not (count := len(observations)):
            raise InputError("the batch holds no observation")
        weight_table: Any = weights if np.ndim(np.asarray(weights, object)) == 2 else None
        masks = [None] * count if masks is None else masks
        if len(masks) != count or (weight_table is not None and len(weight_table) != count):
            raise InputError(f"{count} observations need as many masks, and rows of weights")
        if weight_table is None:
            vectors = self._vector(weights).repeat(count, axis=0)
        else:
            vectors = np.vstack([self._vector(row) for row in weight_table])
        return self._greedy_actions(observations, masks, vectors)

    def values(self, observation: Any, weights: Weight | None = None) -> ActionValues:
        """The posterior mean and standard deviation of each action's weighted return."""
        if not self.actions:
            raise InputError("this policy's actions are continuous, so it has no list of values")
        row = self._encode_observations([observation])
        vector = self._vector(weights)
        all_allowed = np.ones((1, len(self.actions)), np.int8)
        deviations = self._learner.deviations(row, all_allowed, vector)
        means = self._learner.means(row, vector)
        return ActionValues(means[0] / self._reward_factor, deviations[0] / self._reward_factor)

    def save(self, path: str | PathLike[str]) -> None:
        with lock_file(path := absolute_path(path)):  # a `DialogueManager` may be updating it
            write_atomically(path, self._to_bytes())

    def _to_bytes(self) -> bytes:
        return pack_learner(self._learner, self._weights, self._reward_factor)

    def _act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        """An `Actor`. A policy trained for fixed weights ignores the weights given."""
        if self._weights is not None:
            weights = np.tile(self._weights, (len(weights), 1))
        return self._learner.act(observations, masks, weights, keys)

    def _greedy_actions(self, observations: Any, masks: Any, weights: Floats) -> np.ndarray:
        rows = self._encode_observations(observations)
        allowed = np.ones((len(rows), len(self.actions)), np.int8)
        for i, (observation, mask) in enumerate(zip(observations, masks, strict=True)):
            if (found := self._allowed_actions(observation, rows[i], mask)) is not None:
                if not found.any():
                    raise InputError("the mask must allow an action")
                allowed[i] = found
        keys = np.zeros(len(rows), np.uint64)
        return self._codec.values(self._learner.act(rows, allowed, weights, keys))

    def _allowed_actions(self, observation: Any, row: Floats, mask: Any) -> Bools | None:
        """The allowed actions, from the given mask or else the observation. None allows all.

        `mask_columns` is None if training saw no mask, and empty if the observation holds none.
        """
        if mask is None:
            columns, mask = self._learner.mask_columns, mask_in(observation)
            if columns and mask is None:
                return row[columns[0] :][: len(self.actions)] != 0
            if columns == () and (mask is None or self._codec.are_numbers):
                raise InputError(
                    "this policy was trained with action masks, and without one it may act "
                    "illegally: pass mask=, with all ones if every action is allowed here"
                )
        return None if mask is None else self._codec.allowed(mask)

    def _encode_observations(self, observations: Sequence[Any]) -> Floats:
        spec = self._learner.spec
        rows = [observation_row(observation, spec.wide_columns) for observation in observations]
        size = len(spec.observation)
        if any(row.shape != (size,) or not np.isfinite(row).all() for row in rows):
            size -= 2 * len(spec.wide_columns)  # a high-precision column adds two internal ones
            raise InputError(f"the policy needs an observation of {size} finite numbers")
        return np.array(rows)

    def _vector(self, weights: Weight | None) -> Floats:
        if weights is None:
            if self._weights is None:
                raise InputError("a multi-objective policy needs weights")
            return self._weights[None]
        vector = weight_vector(weights, len(self.objectives))
        if self._weights is not None and not np.allclose(vector, self._weights):
            raise InputError(f"this policy was trained for the weights {self.weights} alone")
        return vector[None]


def _unstack(batch: Mapping[str, Any]) -> list[dict[str, Any]]:
    parts = (_unstack(part) if isinstance(part, Mapping) else part for part in batch.values())
    return [dict(zip(batch, row, strict=True)) for row in zip(*parts, strict=True)]
