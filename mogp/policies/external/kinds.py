"""Recognise what kind of policy a user gave, and check that it fits the task."""

import inspect
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from mogp.core.errors import InputError
from mogp.envs.wrappers.conditioning import Conditioning
from mogp.envs.wrappers.weight_space import WeightSpace
from mogp.policies.external.adapter import Batch, BatchPolicy, TaskSpaces, stack_observations
from mogp.policies.external.stable_baselines import Predictor

_KINDS = (
    "a model with a predict method, as in Stable-Baselines3; a torch module; or a function from an "
    "observation to an action"
)


def is_external(policy: Any) -> bool:
    if isinstance(policy, tuple):  # a model and its `VecNormalize`
        return len(policy) == 2 and hasattr(policy[0], "predict") and not is_external(policy[1])
    return callable(policy) or hasattr(policy, "predict")


def as_portable(policy: Any) -> Any:
    """The policy with all that it needs of its training environment, which can then be dropped."""
    if not is_external(policy):
        raise InputError(f"a policy is {_KINDS}, not {policy!r:.80}")
    if isinstance(policy, tuple):
        return Predictor.of(*policy)
    return Predictor.of(policy) if hasattr(policy, "predict") else policy


def batch_policy(
    policy: Any, task: TaskSpaces, weights: WeightSpace, *, conditioned: bool | None = None
) -> BatchPolicy:
    """Make any policy act on a batch.

    A `conditioned` one was trained in `RandomWeights`, and sees the weights in its observation.
    Where that is None, a model's own observation space tells, or else whether there is a start.
    A function that takes the weights as an argument gets them that way.
    """
    policy = as_portable(policy)
    if isinstance(policy, Predictor):
        return _match_observations(policy, task, weights, conditioned)
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(policy, torch.nn.Module):
        policy = _Module(policy, task.action)
    elif (policy := _Function.of(policy)).takes_weights:
        return policy
    if conditioned or (conditioned is None and weights.start is not None):
        return _Conditioned(policy, Conditioning(task.observation, weights), weights)
    return policy


@dataclass
class _Function:
    """A function of one observation and, if it has the parameters, the weights and the mask."""

    function: Callable[..., Any]
    takes_weights: bool
    takes_mask: bool

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "_Function":
        parameters = inspect.signature(function).parameters
        required = [
            name
            for name, each in parameters.items()
            if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
        ]
        takes_weights = "weights" in parameters or len(set(required) - {"mask"}) > 1
        return cls(function, takes_weights, "mask" in parameters)

    def __call__(self, batch: Batch) -> list[Any]:
        return [
            self.function(
                observation,
                *([batch.weights[at]] if self.takes_weights else ()),
                **({"mask": batch.masks[at]} if self.takes_mask and batch.masks else {}),
            )
            for at, observation in enumerate(batch.observations)
        ]


@dataclass
class _Module:
    """A torch module from a batch of observations to actions, or to a score for each action."""

    module: Any
    action_space: spaces.Space

    def __call__(self, batch: Batch) -> Any:
        torch = sys.modules["torch"]
        like = next(self.module.parameters(), torch.zeros(0))

        def tensor(array: Any) -> Any:
            if isinstance(array, dict):
                return {key: tensor(part) for key, part in array.items()}
            dtype = like.dtype if array.dtype.kind == "f" else None
            return torch.as_tensor(array, dtype=dtype, device=like.device)

        modes = [(part, part.training) for part in self.module.modules()]
        try:
            with torch.no_grad():
                outputs = self.module.eval()(tensor(stack_observations(batch.observations)))
        finally:
            for part, training in modes:
                part.training = training
        if not torch.is_tensor(outputs):
            raise InputError("a torch module must return a tensor of actions, or of their scores")
        space, outputs = self.action_space, outputs.cpu().numpy()
        if isinstance(space, spaces.Discrete) and outputs.shape[1:] == (space.n,):
            return np.where(batch.masks, outputs, -np.inf).argmax(axis=1) + space.start  # type: ignore[arg-type]
        return outputs


@dataclass
class _Conditioned:
    """Shows a policy each observation as `RandomWeights` would."""

    policy: BatchPolicy
    condition: Conditioning
    space: WeightSpace

    def __call__(self, batch: Batch) -> Any:
        positions = self.space.positions(batch.weights)
        joined = list(map(self.condition, batch.observations, positions))
        return self.policy(batch._replace(observations=joined))


@dataclass
class _Flattened:
    """Shows a policy each observation as `FlattenObservation` would."""

    policy: BatchPolicy
    space: spaces.Space

    def __call__(self, batch: Batch) -> Any:
        flat = [spaces.flatten(self.space, each) for each in batch.observations]
        return self.policy(batch._replace(observations=flat))


def _match_observations(
    model: Predictor, task: TaskSpaces, weights: WeightSpace, conditioned: bool | None
) -> BatchPolicy:
    """Find the form of observation that a model was trained on, or refuse the model."""
    _require_same_setup(model, task, weights)
    if conditioned is None and (model.weight_space is not None or weights.start is not None):
        conditioned = True
    own = model.observation_space
    for is_conditioned in (False, True) if conditioned is None else (conditioned,):
        condition = Conditioning(task.observation, weights) if is_conditioned else None
        space, policy = task.observation if condition is None else condition.space, model
        if own is not None and _shape(own) not in (_shape(space), _shape(space, transposed=True)):
            if not (space.is_np_flattenable and _shape(own) == (spaces.flatdim(space),)):
                continue
            policy = _Flattened(model, space)  # type: ignore[assignment]
        return policy if condition is None else _Conditioned(policy, condition, weights)
    raise InputError(
        f"the model takes observations of shape {_shape(own)}, and the task gives {_shape(space)}"  # type: ignore[arg-type]
        + (" with the weights. Train it in mogp.RandomWeights" if is_conditioned else "")
        + ", with the same objectives, start and ranges" * is_conditioned
    )


def _require_same_setup(model: Predictor, task: TaskSpaces, weights: WeightSpace) -> None:
    """Refuse what would make a model act on other inputs than in training, with no error."""
    extra = Counter(model.converting_wrappers) - Counter(kind.__name__ for kind in task.layers)
    if names := [name for name in extra if name != "FlattenObservation"]:
        advice = "use VecNormalize" if "Normalize" in names[0] else "make it part of the task"
        raise InputError(f"the model was trained inside {names[0]}, which the task lacks: {advice}")
    actions = getattr(model.model, "action_space", task.action)
    if _shape(actions) != _shape(task.action) or not _same_bounds(actions, task.action):
        raise InputError(f"the model's actions are {actions}, and the task's are {task.action}")
    if (trained := model.weight_space) is not None and (
        trained.terms != weights.terms or trained.ranges != weights.ranges
    ):
        raise InputError(
            f"the model was trained in RandomWeights with {trained.describe()}, and this has "
            f"{weights.describe()}: give the same objectives, start and ranges"
        )


def _same_bounds(own: spaces.Space, task: spaces.Space) -> bool:
    """A trainer may bound actions that the task leaves open, but may not rescale them."""
    if isinstance(own, spaces.Box) and isinstance(task, spaces.Box):
        return not task.is_bounded() or np.allclose([own.low, own.high], [task.low, task.high])
    return getattr(own, "n", None) == getattr(task, "n", None) if not own.shape else True


def _shape(space: spaces.Space, *, transposed: bool = False) -> Any:
    """A space's shape, or a dict of them. `transposed` puts an image's channels first."""
    if isinstance(space, spaces.Dict):
        return {key: _shape(part, transposed=transposed) for key, part in space.items()}
    shape = space.shape or ()
    return (shape[2], *shape[:2]) if transposed and len(shape) == 3 else shape
