"""GP-SARSA with any GPyTorch kernel. torch is imported when a learner is made, and not before."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.core.policy import best_allowed
from mogp.core.streams import normals
from mogp.core.task import TaskSpec
from mogp.gp.features import state_map
from mogp.gp.kernels.inputs import InputColumns
from mogp.gp.kernels.record import KernelRecord
from mogp.gp.sparse import SparsePosterior
from mogp.learners.base import Learner, LearnerSettings
from mogp.learners.kernel.values import JointQ, PerActionQ

if TYPE_CHECKING:
    from gpytorch.kernels import Kernel

KERNEL_NAMES = ("product", "rbf", "matern", "unbracketed")  # functions of gp/kernels/library.py
_DEFAULT_CAP_PER_ACTION, _DEFAULT_JOINT_CAP = 200, 1000


class KernelSettings(LearnerSettings):
    kernel: KernelRecord
    batch: int = Field(25, ge=1, le=4096)
    noise: float = Field(5.0, ge=1e-9, le=1e9)  # the standard deviation of the noise on a return
    # The ALD test: a point joins the dictionary if its residual variance / k(x, x) exceeds this.
    threshold: float = Field(0.001, ge=1e-10, lt=1)
    cap: int | None = Field(None, ge=1)  # the most dictionary points, summed over actions


class KernelLearner(Learner[KernelSettings]):
    """GP-SARSA on a sparse dictionary (Engel, Mannor and Meir 2005), with Thompson sampling.

    Pass `kernel` only if `settings.kernel` cannot rebuild it, as with a custom class.
    """

    name = "kernel"
    settings_type = KernelSettings
    weights_are_inputs = True

    def __init__(
        self,
        spec: TaskSpec,
        settings: KernelSettings,
        kernel: "Kernel | None" = None,
        name: str = name,
    ) -> None:
        from mogp.gp.kernels.codec import rebuild
        from mogp.gp.kernels.parts import bind

        self.name = name  # type: ignore[misc]  # such as "rbf", for results to show
        super().__init__(spec, settings)
        self.belief_features, belief_size = state_map(spec)
        self.layout = InputColumns(belief_size, len(spec.actions), len(spec.objectives))
        # Always rebuild from the record, so that new and reloaded learners agree bit for bit.
        self.kernel = bind(rebuild(settings.kernel, kernel), self.layout)
        self._q = _make_q_function(self.kernel, self.layout, settings)

    @classmethod
    def for_kernel(cls, spec: TaskSpec, kernel: "Kernel | str", **settings: Any) -> "KernelLearner":
        """A new learner on a copy of this kernel, or on the one of this name."""
        from mogp.gp.kernels import library as kernel_library
        from mogp.gp.kernels.codec import serialise

        name = cls.name
        if isinstance(kernel, str):
            name, kernel = kernel, getattr(kernel_library, kernel)()
        valid = KernelSettings.checked({**settings, "kernel": serialise(kernel)}, "kernel learner")
        return cls(spec, valid, kernel, name)

    @property
    def dictionary_size(self) -> int:
        return sum(map(len, self._q.posteriors))

    def means(self, observations: Floats, weights: Floats) -> Floats:
        masks = np.ones((len(observations), self.layout.action), np.int8)
        return self._q.predict(self.belief_features(observations), weights, masks)[0]

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        beliefs = self.belief_features(observations)
        return np.sqrt(self._q.predict(beliefs, weights, masks, with_variances=True)[1])

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        means, _ = self._q.predict(self.belief_features(observations), weights, masks)
        return best_allowed(means, masks)

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        beliefs = self.belief_features(observations)
        means, variances = self._q.predict(beliefs, weights, masks, with_variances=True)
        stds = self.settings.exploration * np.sqrt(variances)
        return best_allowed(means + stds * normals(keys, masks.shape[1]), masks)

    def learn(self, episodes: Episodes) -> None:
        beliefs = self.belief_features(episodes.observations)
        targets = self.utility_targets(episodes)
        self._q.learn(beliefs, episodes.actions, episodes.step_weights, targets)

    def arrays(self) -> dict[str, np.ndarray]:
        """Each dictionary's points and posterior.

        A point is a row of belief, one-hot action and weights. With a dictionary for each action,
        every row marks action 0. The roots, of the Gram matrix and of the posterior precision, are
        upper triangular, and `evidence` is the latter root times the posterior mean.
        """
        return self._q.arrays()

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._q.restore(arrays)


def _make_q_function(kernel: "Kernel", layout: InputColumns, settings: KernelSettings) -> JointQ:
    """One GP for each action if the kernel has a factor delta(a, a'), and otherwise one in all."""
    from mogp.gp.covariance import Covariance
    from mogp.gp.kernels.parts import action_role

    new_posterior = partial(SparsePosterior, layout.width, settings.noise, settings.threshold)
    cap, n_actions = settings.cap, layout.action
    if action_role(kernel) != "separates":
        return JointQ(Covariance(kernel), layout, [new_posterior(cap or _DEFAULT_JOINT_CAP)])
    if cap is not None and cap < n_actions:
        raise InputError(f"cap must be at least {n_actions}, one point for each action, not {cap}")
    # Split the cap equally, so that the first actions tried cannot use it up.
    quota = cap // n_actions if cap else _DEFAULT_CAP_PER_ACTION
    return PerActionQ(Covariance(kernel), layout, [new_posterior(quota) for _ in range(n_actions)])
