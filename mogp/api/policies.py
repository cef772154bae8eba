"""A trained policy, as programs use it."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.errors import InputError
from mogp.core.files import write_atomically
from mogp.core.weights import Weight, weight_vector
from mogp.envs.task import flatten_observation
from mogp.learners.base import Learner
from mogp.learners.storage import pack_learner, unpack_policy

if TYPE_CHECKING:
    from gpytorch.kernels import Kernel


class ActionValues(NamedTuple):
    """The posterior of each action's utility, in the order of `Policy.actions`."""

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
        return self._learner.spec.actions

    @property
    def episodes(self) -> int:
        """How many it was trained on."""
        return self._learner.episodes

    @property
    def weights(self) -> tuple[float, ...] | None:
        return None if self._weights is None else tuple(self._weights.tolist())

    def action(self, observation: Any, weights: Weight | None = None, *, mask: Any = None) -> int:
        """The allowed action of highest mean utility, ready for `env.step`."""
        allowed = np.ones(len(self.actions), bool) if mask is None else np.asarray(mask, bool)
        if allowed.shape != (len(self.actions),) or not allowed.any():
            raise InputError(f"the mask needs {len(self.actions)} entries and must allow an action")
        masks, keys = allowed[None].astype(np.int8), np.zeros(1, np.uint64)
        index = int(
            self._learner.act(self._row(observation), masks, self._vector(weights), keys)[0]
        )
        # An environment's action space need not start at 0, so its actions are named by number.
        return int(self.actions[index]) if self._learner.spec.source == "environment" else index

    def values(self, observation: Any, weights: Weight | None = None) -> ActionValues:
        row, vector = self._row(observation), self._vector(weights)
        everything = np.ones((1, len(self.actions)), np.int8)
        deviations = self._learner.deviations(row, everything, vector)
        means = self._learner.means(row, vector)
        return ActionValues(means[0] / self._reward_factor, deviations[0] / self._reward_factor)

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(
            Path(path), pack_learner(self._learner, self._weights, self._reward_factor)
        )

    def _act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        """An `Actor`. A single-objective policy acts the same whatever it is judged by."""
        if self._weights is not None:
            weights = np.tile(self._weights, (len(weights), 1))
        return self._learner.act(observations, masks, weights, keys)

    def _row(self, observation: Any) -> Floats:
        row, size = flatten_observation(observation), len(self._learner.spec.observation)
        if row.shape != (size,) or not np.isfinite(row).all():
            raise InputError(f"the policy needs an observation of {size} finite numbers")
        return row[None].astype(np.float32)

    def _vector(self, weights: Weight | None) -> Floats:
        if weights is None:
            if self._weights is None:
                raise InputError("a multi-objective policy needs weights")
            return self._weights[None]
        vector = weight_vector(weights, len(self.objectives))
        if self._weights is not None and not np.allclose(vector, self._weights):
            raise InputError(f"this policy was trained for the weights {self.weights} alone")
        return vector[None]


def load_policy(path: str | PathLike[str], *, kernel: "Kernel | None" = None) -> Policy:
    """Read a policy file. `kernel` is needed only if it used a kernel class of your own."""
    return Policy(*unpack_policy(Path(path), kernel))


def as_policy(policy: Policy | str | PathLike[str]) -> Policy:
    return policy if isinstance(policy, Policy) else load_policy(policy)
