"""GP-SARSA with any GPyTorch kernel. torch is imported when a learner is made, and not before."""

from collections.abc import Mapping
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
from mogp.learners.kernel.values import JointValues, SeparateValues

if TYPE_CHECKING:
    from gpytorch.kernels import Kernel

KERNEL_NAMES = ("product", "rbf", "matern", "unbracketed")  # functions of gp/kernels/library.py
_DEFAULT_CAP_PER_ACTION, _DEFAULT_JOINT_CAP = 200, 1000


class KernelSettings(LearnerSettings):
    kernel: KernelRecord
    batch: int = Field(25, ge=1, le=4096)
    noise: float = Field(5.0, ge=1e-9, le=1e9)  # the standard deviation of a return
    # A point joins the dictionary if over this share of k(x, x) is left unexplained.
    threshold: float = Field(0.001, ge=1e-10, lt=1)
    cap: int | None = Field(None, ge=1)  # on all the dictionaries' points together


class KernelLearner(Learner[KernelSettings]):
    """GP-SARSA on a sparse dictionary (Engel, Mannor and Meir 2005), with Thompson sampling.

    `kernel` is needed only if its classes cannot be stored as data.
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
        from mogp.gp.covariance import Covariance
        from mogp.gp.kernels.codec import rebuild
        from mogp.gp.kernels.parts import action_role, bind

        self.name = name  # type: ignore[misc]  # results say rbf if the user asked for rbf
        super().__init__(spec, settings)
        self.beliefs, size = state_map(spec)
        self.layout = InputColumns(size, len(spec.actions), len(spec.objectives))
        # Even a new learner goes through the record, so that a loaded one has the same last bits.
        self.kernel = bind(rebuild(settings.kernel, kernel), self.layout)
        separate = action_role(self.kernel) == "separates"
        posteriors = [
            SparsePosterior(
                self.layout.width, noise=settings.noise, threshold=settings.threshold, cap=cap
            )
            for cap in _dictionary_caps(settings.cap, self.layout.action, separate)
        ]
        values_type = SeparateValues if separate else JointValues
        self._values = values_type(Covariance(self.kernel), self.layout, posteriors)

    @classmethod
    def for_kernel(cls, spec: TaskSpec, kernel: "Kernel | str", **settings: Any) -> "KernelLearner":
        """A new learner on a copy of this kernel, or on the one of this name."""
        from mogp.gp.kernels import library as kernel_library
        from mogp.gp.kernels.codec import describe

        name = cls.name
        if isinstance(kernel, str):
            name, kernel = kernel, getattr(kernel_library, kernel)()
        checked = KernelSettings.checked({**settings, "kernel": describe(kernel)}, "kernel learner")
        return cls(spec, checked, kernel, name)

    @property
    def dictionary_size(self) -> int:
        return sum(map(len, self._values.posteriors))

    def means(self, observations: Floats, weights: Floats) -> Floats:
        masks = np.ones((len(observations), self.layout.action), np.int8)
        return self._predict(observations, masks, weights, with_variances=False)[0]

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        return np.sqrt(self._predict(observations, masks, weights, with_variances=True)[1])

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        means, _ = self._predict(observations, masks, weights, with_variances=False)
        return best_allowed(means, masks)

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        means, variances = self._predict(observations, masks, weights, with_variances=True)
        spread = self.settings.exploration * np.sqrt(variances)
        return best_allowed(means + spread * normals(keys, masks.shape[1]), masks)

    def learn(self, episodes: Episodes) -> None:
        beliefs, targets = self.beliefs(episodes.observations), self.utility_targets(episodes)
        self._values.learn(beliefs, episodes.actions, episodes.step_weights, targets)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._values.arrays()

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._values.restore(arrays)

    def _predict(
        self, observations: Floats, masks: Masks, weights: Floats, *, with_variances: bool
    ) -> tuple[Floats, Floats]:
        beliefs = self.beliefs(observations)
        return self._values.predict(beliefs, weights, masks, with_variances=with_variances)


def _dictionary_caps(cap: int | None, actions: int, separate: bool) -> list[int]:
    """The most points in each dictionary. Equal shares keep early actions from taking them all."""
    if not separate:
        return [cap or _DEFAULT_JOINT_CAP]
    if cap is not None and cap < actions:
        raise InputError(f"cap must be at least {actions}, one point for each action, not {cap}")
    return [cap // actions if cap else _DEFAULT_CAP_PER_ACTION] * actions
