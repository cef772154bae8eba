"""A policy learned from logs, as programs use it."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from mogp.core.arrays import Floats, Masks
from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, unpack_arrays, write_atomically
from mogp.core.records import Record
from mogp.core.task import TaskSpec
from mogp.core.weights import Weight, weight_vector
from mogp.envs.task import flatten_observation
from mogp.learners.base import checked_array
from mogp.sources.logs.hybrid.annotation import track
from mogp.sources.logs.hybrid.baseline import step_features
from mogp.sources.logs.hybrid.maxent import softmax
from mogp.sources.logs.hybrid.models import Models, Rule
from mogp.sources.logs.hybrid.problem import offset_rule
from mogp.sources.logs.hybrid.states import Layout, Move, Tracker
from mogp.sources.logs.readers.acts import canonical_turns
from mogp.sources.logs.readers.logs import history_turns

_KIND, _FORMAT = "hybrid policy", 1


class Description(Record):
    """The header of the policy's file. Logs of acts have a `layout`; collected logs a `task`."""

    corpus: str
    actions: tuple[str, ...] = Field(min_length=1)
    end_action: int | None = Field(ge=0)
    rule: Rule  # with `mix`: how to act when no weights are given
    mix: tuple[float, ...]
    ranges: tuple[float, ...]  # of the returns of each of Q's objectives
    grid: tuple[tuple[float, ...], ...] = Field(min_length=1)  # weight vectors
    offsets: tuple[float, ...]  # the one chosen at each of them
    layout: Layout | None = None
    holds_turn: bool = False
    task: TaskSpec | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        objectives = len(self.mix) - (self.task is None)
        if (
            (self.layout is None) == (self.task is None)
            or (self.end_action or 0) >= len(self.actions)
            or len(self.ranges) != len(self.mix)
            or len(self.offsets) != len(self.grid)
            or {len(weights) for weights in self.grid} != {objectives}
        ):
            raise ValueError("its parts do not fit together")
        return self


class HybridPolicy:
    """Chooses the system's next action. Get one from `hybrid` or `load_hybrid_policy`.

    A `state` is the dialogue so far, as a list of turns in the log format. For a policy that
    learned from `collect`'s logs, it is the environment's observation.
    """

    def __init__(self, description: Description, models: Models) -> None:
        self._about, self._models = description, models
        self._featurise = step_features(description.task) if description.task else np.asarray

    def __repr__(self) -> str:
        return f"<HybridPolicy: {self._about.corpus}, {self._about.rule}>"

    @property
    def actions(self) -> tuple[str, ...]:
        return self._about.actions

    def action(self, state: Any, weights: Weight | None = None, *, mask: Any = None) -> str:
        """The name of the best allowed action: for the logged reward, or else for these weights."""
        choose = self._models.chooser(*self._goal(weights))
        choices = choose(self._features(state), self._mask(mask))
        if choices.fell_back[0]:
            warnings.warn("u is above every Q here, so the likeliest action is taken", stacklevel=2)
        return self.actions[choices.actions[0]]

    def probabilities(self, state: Any, *, mask: Any = None) -> dict[str, float]:
        """S: how likely the logged systems were to take each action."""
        likelihood = softmax(self._features(state) @ self._models.behaviour, self._mask(mask))
        return dict(zip(self.actions, likelihood[0].tolist(), strict=True))

    def save(self, path: str | PathLike[str]) -> None:
        arrays = {"behaviour": self._models.behaviour, "values": self._models.values}
        header = self._about.model_dump(mode="json")
        write_atomically(Path(path), pack_arrays(_KIND, _FORMAT, header, arrays))

    def _goal(self, weights: Weight | None) -> tuple[Rule, Floats]:
        about = self._about
        if weights is None:
            return about.rule, np.array(about.mix)
        vector = weight_vector(weights, len(about.grid[0]))
        offset = about.offsets[np.linalg.norm(about.grid - vector, axis=1).argmin()]
        mix = np.pad(vector, (len(about.mix) - len(vector), 0))
        return offset_rule(offset, np.array(about.ranges), mix), mix

    def _mask(self, mask: Any) -> Masks:
        allowed = np.ones(len(self.actions), bool) if mask is None else np.asarray(mask, bool)
        if allowed.shape != (len(self.actions),) or not allowed.any():
            raise InputError(f"the mask needs {len(self.actions)} entries and must allow an action")
        return allowed[None].astype(np.int8)

    def _features(self, state: Any) -> Floats:
        if (layout := self._about.layout) is not None:
            return _information_state(layout, self._about.holds_turn, state)
        size = len(self._about.task.observation) if self._about.task else 0
        row = flatten_observation(state)
        if row.shape != (size,) or not np.isfinite(row).all():
            raise InputError(f"the policy needs an observation of {size} finite numbers")
        return self._featurise(row[None])


def _information_state(
    layout: Layout, holds_turn: bool, history: Sequence[Mapping[str, Any]]
) -> Floats:
    script = list(canonical_turns(history_turns(history), holds_turn))
    moves = sorted({Move("user", ()), *map(Move.of, script)})
    return track(Tracker(layout, moves), [script]).vectors


def load_hybrid_policy(path: str | PathLike[str]) -> HybridPolicy:
    """Read the `policy.npz` that `hybrid` wrote."""
    header, arrays = unpack_arrays(Path(path), _KIND, _FORMAT)
    about = Description.checked(header, str(path))
    if about.task is None:
        width = len(about.layout.names) if about.layout else 0
    else:
        width = step_features(about.task)(np.zeros((1, len(about.task.observation)))).shape[1]
    shape = (width, len(about.actions))
    try:
        behaviour = checked_array(arrays, "behaviour", shape, np.float32)
        values = checked_array(arrays, "values", (len(about.mix), *shape), np.float32)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return HybridPolicy(about, Models(behaviour, values, about.end_action))
