"""Models of Stable-Baselines3 and its contrib package, with the wrappers that they trained under.

The library is never imported unless the user's own code has done so.
"""

import copy
import inspect
import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces

from mogp.core.errors import InputError
from mogp.policies.external.adapter import Batch, stack_observations

# These leave observations and actions as they are.
_NEUTRAL = ("VecMonitor", "VecCheckNan", "VecVideoRecorder")
_CONVERTERS = (gymnasium.ObservationWrapper, gymnasium.ActionWrapper)
# Those that can be asked for by class, where the environments are in other processes.
_STOCK_CONVERTERS = (
    *("NormalizeObservation", "TransformObservation", "RescaleObservation", "DelayObservation"),
    *("FlattenObservation", "FrameStackObservation", "TransformAction", "RescaleAction"),
)
_UNKNOWN = object()


@dataclass
class Predictor:
    """Acts by a model's `predict`, with its recurrent state, action masks and normalisation."""

    model: Any
    stages: list[Any] = field(default_factory=list)  # transformations of observations, in order
    observation_space: spaces.Space | None = None  # the space before any stage
    converting_wrappers: tuple[str, ...] = ()  # Gymnasium wrappers that it was trained in
    weight_space: Any = None  # the `WeightSpace` that it was trained over, if that is known

    @classmethod
    def of(cls, model: Any, envs: Any = _UNKNOWN) -> Self:
        """`envs` is the vector environment that it was trained in; by default, the model's own."""
        if envs is _UNKNOWN:
            envs = getattr(model, "env", None) if is_algorithm(model) else None
            if envs is None and getattr(model, "_last_original_obs", None) is not None:
                raise InputError(
                    "this model was trained under VecNormalize, whose statistics its file does not "
                    "hold. Give (model, VecNormalize.load(path, envs)), or (model, None) if only "
                    "rewards were normalised"
                )
        predictor = cls(model, observation_space=getattr(model, "observation_space", None))
        for layer in _vec_layers(envs):
            predictor._add_layer(layer)
        return predictor

    def _add_layer(self, layer: Any) -> None:
        """Repeat what one layer of the training environment does. Layers come outermost first."""
        kinds = {kind.__name__ for kind in type(layer).__mro__}
        if "VecEnvWrapper" not in kinds:
            self.observation_space = layer.observation_space
            self._inspect_environments(layer)
        elif "VecNormalize" in kinds:
            self.stages.insert(0, _Normalise(layer))
        elif "VecFrameStack" in kinds:
            self.stages.insert(0, _FrameStack.of(layer.stacked_obs))
        elif "VecTransposeImage" in kinds:
            self.stages.insert(0, _Transpose([] if layer.skip else _images(layer.venv)))
        elif kinds.isdisjoint(_NEUTRAL):
            raise InputError(
                f"the model was trained under {type(layer).__name__}, which mogp cannot repeat. "
                "Give a function from an observation to an action in its place"
            )

    def _inspect_environments(self, envs: Any) -> None:
        if getattr(envs, "closed", False):  # its processes have gone
            return
        stock = (getattr(gymnasium.wrappers, name) for name in _STOCK_CONVERTERS)
        own = (type(layer) for env in getattr(envs, "envs", ())[:1] for layer in _layers(env))
        kinds = [*own] or [kind for kind in stock if envs.env_is_wrapped(kind, 0)[0]]
        self.converting_wrappers = tuple(
            kind.__name__
            for kind in kinds
            if issubclass(kind, _CONVERTERS) or kind.__name__ in _STOCK_CONVERTERS
        )
        if envs.has_attr("weight_space"):
            (self.weight_space,) = envs.get_attr("weight_space", 0)

    def __post_init__(self) -> None:
        self._takes = set(inspect.signature(self.model.predict).parameters)
        self._states: dict[int, tuple[Any, ...]] = {}  # each row's recurrent state

    def __call__(self, batch: Batch) -> Any:
        observations = stack_observations(batch.observations)
        for stage in self.stages:
            observations = stage(observations, batch)
        given = {
            "deterministic": True,
            "episode_start": batch.starts,
            "state": None if batch.starts.any() else self._recurrent_state(batch),
            "action_masks": batch.masks and np.array(batch.masks, bool),
        }
        result = self.model.predict(
            observations, **{name: value for name, value in given.items() if name in self._takes}
        )
        actions, state = result if isinstance(result, tuple) else (result, None)
        if state is not None:  # each part is (layers, rows, units)
            self._states = {
                row: tuple(part[:, at] for part in state) for at, row in enumerate(batch.rows)
            }
        return actions

    def _recurrent_state(self, batch: Batch) -> tuple[np.ndarray, ...] | None:
        if not self._states:
            return None
        parts = zip(*(self._states[row] for row in batch.rows), strict=True)
        return tuple(np.stack(part, axis=1) for part in parts)


class _Normalise:
    """Holds a copy of a `VecNormalize`, with its statistics as they are now and no environment."""

    def __init__(self, layer: Any) -> None:
        # Its own pickling deletes these three, and so fails on one that was unpickled before.
        detached: dict[str, Any] = {"venv": None, "class_attributes": {}, "returns": None}
        self.vec_normalize = object.__new__(type(layer))
        vars(self.vec_normalize).update(copy.deepcopy(vars(layer) | detached))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Normalise, (self.vec_normalize,)

    def __call__(self, observations: Any, batch: Batch) -> Any:
        return self.vec_normalize.normalize_obs(observations)


@dataclass
class _Transpose:
    """Moves the channels of images to the front. A key of None is the whole observation."""

    keys: list[str | None]

    def __call__(self, observations: Any, batch: Batch) -> Any:
        if None in self.keys:
            return observations.transpose(0, 3, 1, 2)
        moved = {key: observations[key].transpose(0, 3, 1, 2) for key in self.keys}
        return observations | moved if moved else observations


@dataclass
class _FrameStack:
    """The last few observations of each episode, after zeros where it has had fewer."""

    count: int
    axis: int  # within one observation
    history: dict[int, list[np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, stack: Any) -> Any:
        if isinstance(stack.observation_space, spaces.Dict):
            return _ByKey({key: cls.of(sub) for key, sub in stack.sub_stacked_observations.items()})
        return cls(stack.n_stack, 0 if stack.channels_first else -1)

    def __call__(self, observations: np.ndarray, batch: Batch) -> np.ndarray:
        for row, starts, frame in zip(batch.rows, batch.starts, observations, strict=True):
            before = [np.zeros_like(frame)] * self.count if starts else self.history[row]
            self.history[row] = [*before[1:], frame]
        return np.array([np.concatenate(self.history[row], self.axis) for row in batch.rows])


@dataclass
class _ByKey:
    stages: dict[str, Any]

    def __call__(self, observations: dict[str, Any], batch: Batch) -> dict[str, Any]:
        return {key: stage(observations[key], batch) for key, stage in self.stages.items()}


def is_algorithm(value: object) -> bool:
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(value, base.BaseAlgorithm)


def reduce_algorithm(model: Any) -> tuple[Any, ...]:
    """How to pickle a model: as its own file, which leaves out its environments and its buffers."""
    model.save(file := io.BytesIO())
    return _load_algorithm, (type(model), file.getvalue(), model.device.type)


def _load_algorithm(kind: Any, content: bytes, device: str) -> Any:
    # Without a seed, loading leaves the global random generators alone.
    return kind.load(io.BytesIO(content), device=device, custom_objects={"seed": None})


def _vec_layers(envs: Any) -> Iterator[Any]:
    while envs is not None:
        yield envs
        envs = vars(envs).get("venv")


def _layers(env: Any) -> Iterator[Any]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def _images(envs: Any) -> list[str | None]:
    from stable_baselines3.common.preprocessing import is_image_space

    space = envs.observation_space
    return (
        [k for k in space if is_image_space(space[k])] if isinstance(space, spaces.Dict) else [None]
    )
