"""A policy learned from logs, as programs use it."""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mogp.core.arrays import Floats, Masks
from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, settled, unpack_arrays, write_atomically
from mogp.core.records import Record
from mogp.core.task import TaskSpec
from mogp.core.weights import Weight, weight_vector
from mogp.corpora.corpus import LoggedTurn
from mogp.corpora.dialogue_logs import history_turns
from mogp.envs.masks import mask_in
from mogp.envs.observations import observation_row
from mogp.learners.base import checked_array
from mogp.learners.hybrid.dataset import scaled_offset
from mogp.learners.hybrid.dialogues.annotation import track
from mogp.learners.hybrid.dialogues.moves import Move, utterances, without_values
from mogp.learners.hybrid.dialogues.states import FeatureSet, States, StateTracker
from mogp.learners.hybrid.models.combination import (
    SUPERVISED,
    Combination,
    LinearPolicy,
    Models,
)
from mogp.learners.hybrid.models.maxent import masked_softmax
from mogp.learners.hybrid.steps import step_features

_KIND, _FORMAT = "hybrid policy", 3


class PolicyHeader(Record):
    """The header of the policy's file. Logs of acts have a `layout`; collected logs a `task`."""

    corpus: str
    actions: tuple[str, ...] = Field(min_length=1)
    end_action: int | None = Field(ge=0)
    rule: Combination  # with `mix`: how to act when no weights are given
    mix: tuple[float, ...]
    ranges: tuple[float, ...]  # of the returns of each of Q's objectives
    grid: tuple[tuple[float, ...], ...] = Field(min_length=1)  # weight vectors
    offsets: tuple[float, ...]  # the UO that was chosen at each of them
    layout: FeatureSet | None = None
    holds_turn: bool = False
    reads_values: bool = False  # format 1 did not, so took inform(name=none) for an offer
    task: TaskSpec | None = None
    # Formats 1 and 2 had neither of these.
    needs_mask: bool = False  # whether the logs ever forbade an action
    verdict: Literal["better", "worse", "cannot tell"] | None = None  # than the logged system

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

    def policy_for(self, models: Models, weights: Weight | None) -> LinearPolicy:
        """The policy for these weights, or for the logged reward. Pure SL ignores the weights."""
        if weights is None:
            return LinearPolicy(models, self.rule, np.array(self.mix))
        vector = weight_vector(weights, len(self.grid[0]))
        offset = self.offsets[np.linalg.norm(self.grid - vector, axis=1).argmin()]
        mix = np.pad(vector, (len(self.mix) - len(vector), 0))
        combination = scaled_offset(offset, np.array(self.ranges), mix)
        return LinearPolicy(models, SUPERVISED if self.rule == SUPERVISED else combination, mix)

    def information_states(
        self, histories: Sequence[Sequence[LoggedTurn]], earlier: States | None = None
    ) -> States:
        """The state after these turns of each dialogue, from `earlier` or from the start."""
        assert self.layout is not None
        read = (turns if self.reads_values else map(without_values, turns) for turns in histories)
        scripts = [list(utterances(turns, self.holds_turn)) for turns in read]
        moves = sorted({Move("user", ()), *(each.move for script in scripts for each in script)})
        return track(StateTracker(self.layout, moves), scripts, states=earlier)


class HybridPolicy:
    """Chooses the system's next action. Get one from `hybrid` or `load_hybrid_policy`.

    A `state` is the dialogue so far, as a list of turns in the log format. For a policy that
    learned from `collect`'s logs, it is the environment's observation.
    """

    def __init__(self, header: PolicyHeader, models: Models) -> None:
        self._header, self._models = header, models
        self._featurise = step_features(header.task) if header.task else np.asarray

    def __repr__(self) -> str:
        return f"<HybridPolicy: {self._header.corpus}, {self._header.rule}>"

    @property
    def actions(self) -> tuple[str, ...]:
        return self._header.actions

    @property
    def verdict(self) -> str | None:
        """Whether its run found it "better" or "worse" than the logged system, or "cannot tell"."""
        return self._header.verdict

    def action(self, state: Any, weights: Weight | None = None, *, mask: Any = None) -> str:
        """The name of the best allowed action: for the logged reward, or else for these weights."""
        choose = self._header.policy_for(self._models, weights).chooser()
        choices = choose(self._features(state), self._mask(state, mask))
        if choices.fell_back[0]:
            warnings.warn("u is above every Q here, so the likeliest action is taken", stacklevel=2)
        return self.actions[choices.actions[0]]

    def probabilities(self, state: Any, *, mask: Any = None) -> dict[str, float]:
        """S: how likely the logged systems were to take each action."""
        likelihood = masked_softmax(
            self._features(state) @ self._models.behaviour, self._mask(state, mask)
        )
        return dict(zip(self.actions, likelihood[0].tolist(), strict=True))

    def save(self, path: str | PathLike[str]) -> None:
        arrays = {"behaviour": self._models.behaviour, "values": self._models.values}
        header = self._header.model_dump(mode="json")
        write_atomically(settled(path), pack_arrays(_KIND, _FORMAT, header, arrays))

    def _mask(self, state: Any, mask: Any) -> Masks:
        mask = mask_in(state) if mask is None else mask
        if mask is None and self._header.needs_mask:
            raise InputError(
                "this policy learned from logs with action masks, and could act illegally without "
                "one: give the environment's mask as mask="
            )
        allowed = np.ones(len(self.actions), bool) if mask is None else np.asarray(mask, bool)
        if allowed.shape != (len(self.actions),) or not allowed.any():
            raise InputError(f"the mask needs {len(self.actions)} entries and must allow an action")
        return allowed[None].astype(np.int8)

    def _features(self, state: Any) -> Floats:
        if self._header.task is None:
            return self._header.information_states([history_turns(state)]).vectors
        task = self._header.task
        row = observation_row(state, task.wide_columns)
        if row.shape != (len(task.observation),) or not np.isfinite(row).all():
            size = len(task.observation) - 2 * len(task.wide_columns)
            raise InputError(f"the policy needs an observation of {size} finite numbers")
        return self._featurise(row[None])


def load_hybrid_policy(path: str | PathLike[str]) -> HybridPolicy:
    """Read the `policy.npz` that `hybrid` wrote."""
    fields, arrays = unpack_arrays(Path(path), _KIND, _FORMAT)
    header = PolicyHeader.checked(fields, str(path))
    if header.task is None:
        width = len(header.layout.names) if header.layout else 0
    else:
        width = step_features(header.task)(np.zeros((1, len(header.task.observation)))).shape[1]
    shape = (width, len(header.actions))
    try:
        behaviour = checked_array(arrays, "behaviour", shape, np.float32)
        values = checked_array(arrays, "values", (len(header.mix), *shape), np.float32)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if header.verdict == "worse":
        warnings.warn(f"{path} did worse than the logged system that it learned from", stacklevel=2)
    return HybridPolicy(header, Models(behaviour, values, header.end_action))
