"""The learners, by name."""

from typing import TYPE_CHECKING, Any, TypeAlias

from mogp.core.errors import InputError
from mogp.core.task import TaskSpec
from mogp.learners.base import Learner
from mogp.learners.deep.learner import DeepLearner
from mogp.learners.kernel.learner import KERNEL_NAMES, KernelLearner
from mogp.learners.model.learner import ModelLearner
from mogp.learners.paper import PaperLearner
from mogp.learners.replay.learner import ReplayLearner
from mogp.learners.shared.learner import SharedLearner

if TYPE_CHECKING:
    from gpytorch.kernels import Kernel

LearnerChoice: TypeAlias = "str | Kernel | None"
_KINDS: tuple[type[Learner], ...] = (
    SharedLearner,
    PaperLearner,
    ReplayLearner,
    ModelLearner,
    DeepLearner,
)
LEARNERS = {kind.name: kind for kind in _KINDS}


def default_learner(spec: TaskSpec) -> str:
    """A learner that takes the task. Commands use `selection.pick_learner`, which runs trials."""
    return DeepLearner.name if spec.structure is None else SharedLearner.name


def default_gamma(spec: TaskSpec) -> float:
    """The discount that the task is learned with, if the user gives none."""
    return LEARNERS[default_learner(spec)].settings_type.model_fields["gamma"].default


def make_learner(spec: TaskSpec, learner: LearnerChoice = None, **settings: Any) -> Learner:
    """Make an untrained learner, from its name or a GPyTorch kernel. None keeps a default."""
    settings = {name: value for name, value in settings.items() if value is not None}
    if learner is None:
        learner = default_learner(spec)
    if not isinstance(learner, str) or learner in KERNEL_NAMES:
        return KernelLearner.for_kernel(spec, learner, **settings)
    if learner not in LEARNERS:
        known = ", ".join([*LEARNERS, *KERNEL_NAMES])
        raise InputError(f"there is no learner {learner!r}; choose from {known}")
    kind = LEARNERS[learner]
    return kind(spec, kind.settings_type.checked(settings, f"{learner} learner"))
