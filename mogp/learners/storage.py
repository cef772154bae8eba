"""Write and read policy files and checkpoints: a learner's settings, state and task."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.core.records import Record
from mogp.core.task import TaskSpec
from mogp.core.weights import weight_vector
from mogp.learners.base import Learner
from mogp.learners.kernel.learner import KERNEL_NAMES, KernelLearner, KernelSettings
from mogp.learners.registry import LEARNERS

if TYPE_CHECKING:
    from gpytorch.kernels import Kernel

POLICY_FORMAT = 2  # it only added to format 1, so one reader serves both
CHECKPOINT_FORMAT = 1


class _Header(Record):
    learner: str
    settings: dict[str, Any]
    task: TaskSpec
    weights: tuple[float, ...] | None  # of a single-objective policy
    reward_factor: PositiveFloat = 1.0  # what its training rewards were multiplied by
    episodes: NonNegativeInt
    steps: NonNegativeInt
    mask_columns: tuple[NonNegativeInt, ...] | None = None


class Stored(NamedTuple):
    """What a policy file holds. `_Header` explains the fields."""

    learner: Learner
    weights: Floats | None
    reward_factor: float


def pack_learner(
    learner: Learner, weights: Floats | None = None, reward_factor: float = 1
) -> bytes:
    """The bytes of a policy file. Give `weights` if it was trained for that vector alone."""
    header = _header(learner, weights, reward_factor)
    return pack_arrays("policy", POLICY_FORMAT, header, learner.arrays())


def pack_checkpoint(learner: Learner) -> bytes:
    """The policy, and all else that training needs to carry on as if it had not stopped."""
    arrays = learner.arrays() | learner.training_arrays()
    return pack_arrays("checkpoint", CHECKPOINT_FORMAT, _header(learner, None, 1), arrays)


def unpack_learner(source: Path | bytes, kernel: "Kernel | None" = None) -> Learner:
    return unpack_policy(source, kernel).learner


def unpack_policy(source: Path | bytes, kernel: "Kernel | None" = None) -> Stored:
    """Read a policy file. `kernel` is needed only if its class is the user's own."""
    return _unpack(source, "policy", POLICY_FORMAT, kernel)


def unpack_checkpoint(source: Path | bytes, kernel: "Kernel | None" = None) -> Learner:
    return _unpack(source, "checkpoint", CHECKPOINT_FORMAT, kernel).learner


def _header(learner: Learner, weights: Floats | None, reward_factor: float) -> dict[str, Any]:
    # Policies get passed around, and an environment's arguments are no part of acting.
    details = {name: value for name, value in learner.spec.details.items() if name != "arguments"}
    return _Header(
        learner=learner.name,
        settings=learner.settings.model_dump(mode="json"),
        task=learner.spec.model_copy(update={"details": details}),
        weights=None if weights is None else np.asarray(weights).tolist(),
        reward_factor=reward_factor,
        episodes=learner.episodes,
        steps=learner.steps,
        mask_columns=learner.mask_columns,
    ).model_dump(mode="json")


def _unpack(source: Path | bytes, kind: str, newest: int, kernel: "Kernel | None") -> Stored:
    fields, arrays = unpack_arrays(source, kind, newest)
    try:
        header = _Header.checked(fields, "its header")
        learner = _untrained(header, kernel)
        learner.restore(arrays)
        if kind == "checkpoint":
            learner.restore_training(arrays)
        objectives = len(header.task.objectives)
        weights = None if header.weights is None else weight_vector(header.weights, objectives)
    except InputError as error:
        where = source if isinstance(source, Path) else f"the {kind}"
        raise InputError(f"{where} cannot be used: {error}") from error
    learner.episodes, learner.steps = header.episodes, header.steps
    learner.mask_columns = header.mask_columns
    return Stored(learner, weights, header.reward_factor)


def _untrained(header: _Header, kernel: "Kernel | None") -> Learner:
    if header.learner in (KernelLearner.name, *KERNEL_NAMES):
        settings = KernelSettings.checked(header.settings, "its settings")
        return KernelLearner(header.task, settings, kernel, header.learner)
    if header.learner not in LEARNERS:
        raise InputError(f"this release has no learner {header.learner!r}")
    kind = LEARNERS[header.learner]
    return kind(header.task, kind.settings_type.checked(header.settings, "its settings"))


def require_fit(trained: TaskSpec, task: TaskSpec) -> None:
    """Refuse a task whose observations, actions or rewards do not mean what the policy learned."""
    aspects = {
        "environment id": trained.env_id == task.env_id,
        "objectives": trained.objectives == task.objectives,
        "actions": trained.actions == task.actions and trained.action_array == task.action_array,
        "observations": trained.observation == task.observation
        and trained.structure == task.structure,
    }
    if unfit := [aspect for aspect, fits in aspects.items() if not fits]:
        raise InputError(
            f"the policy was trained on {trained.name} ({', '.join(trained.objectives.names)}) and "
            f"does not fit {task.name} ({', '.join(task.objectives.names)}): they differ in "
            + " and ".join(unfit)
        )
