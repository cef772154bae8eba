"""Save, load and run the hybrid policy of Henderson, Lemon and Georgila (2008).

It takes the action that maximises S(s, a) x (Q(s, a) - u). S is the behaviour-cloned probability
of the action, Q is its linear action value, and u is the value assumed for unseen states.
"""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mogp.core.arrays import Floats, Masks
from mogp.core.errors import InputError
from mogp.core.files import absolute_path, pack_arrays, unpack_arrays, write_atomically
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
_FALLBACK = (
    "no allowed action is estimated to beat the value assumed for unseen states, so the logged "
    "system's likeliest action is taken"
)


class PolicyHeader(Record):
    """All that a policy file holds but the weights of S and Q. The names are its stored keys.

    Q has one component for each objective. For dialogue logs, a first one is the logged reward.
    """

    corpus: str
    actions: tuple[str, ...] = Field(min_length=1)
    end_action: int | None = Field(ge=0)  # the index of the action that ends an episode
    rule: Combination  # how S and Q are combined when the caller gives no weights
    mix: tuple[float, ...]  # the weight of each component of Q when the caller gives none
    ranges: tuple[float, ...]  # each component's range of returns, which scales an offset
    grid: tuple[tuple[float, ...], ...] = Field(min_length=1)  # the weight vectors that were swept
    offsets: tuple[float, ...]  # for each weight vector, u minus the Q of ending the episode
    # Exactly one of the next two is set: `layout` for dialogue logs, `task` for collected logs.
    layout: FeatureSet | None = None
    task: TaskSpec | None = None
    holds_turn: bool = False  # whether the system keeps acting until it says release_turn
    reads_values: bool = False  # format 1 ignored slot values, so it read "no match" as an offer
    # Formats 1 and 2 lack the next two.
    needs_mask: bool = False  # whether the logs ever forbade an action
    against_logged: Literal["better", "worse", "cannot tell"] | None = None

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        objectives = len(self.mix) - (self.layout is not None)
        faults = {
            "it needs either a layout or a task": (self.layout is None) == (self.task is None),
            "end_action is not an action": (self.end_action or 0) >= len(self.actions),
            "ranges and mix differ in length": len(self.ranges) != len(self.mix),
            "offsets and grid differ in length": len(self.offsets) != len(self.grid),
            "grid does not fit the objectives": set(map(len, self.grid)) != {objectives},
        }
        if found := [fault for fault, is_present in faults.items() if is_present]:
            raise ValueError("; ".join(found))
        return self

    def policy_for(self, models: Models, weights: Weight | None) -> LinearPolicy:
        """Build the policy for these weights of the objectives, or else for the logged reward."""
        if weights is None:
            return LinearPolicy(models, self.rule, np.array(self.mix))
        vector = weight_vector(weights, len(self.grid[0]))
        mix = np.pad(vector, (len(self.mix) - len(vector), 0))  # the logged reward gets weight 0
        if self.rule == SUPERVISED:  # the logs had no outcome, so there is no Q
            return LinearPolicy(models, SUPERVISED, mix)
        nearest = np.linalg.norm(self.grid - vector, axis=1).argmin()
        combination = scaled_offset(self.offsets[nearest], np.array(self.ranges), mix)
        return LinearPolicy(models, combination, mix)

    def information_states(
        self, histories: Sequence[Sequence[LoggedTurn]], earlier: States | None = None
    ) -> States:
        """Track each dialogue's state through its turns, from `earlier` or from the start."""
        assert self.layout is not None
        turn_lists = (
            turns if self.reads_values else map(without_values, turns) for turns in histories
        )
        scripts = [list(utterances(turns, self.holds_turn)) for turns in turn_lists]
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
    def against_logged(self) -> str | None:
        """How it compared with the logged system: "better", "worse" or "cannot tell"."""
        return self._header.against_logged

    def action(self, state: Any, weights: Weight | None = None, *, mask: Any = None) -> str:
        """Name the best allowed action for these weights or, with none, for the logged reward."""
        choose = self._header.policy_for(self._models, weights).chooser()
        choices = choose(self._read_state(state), self._read_mask(state, mask))
        if choices.fell_back[0]:
            warnings.warn(_FALLBACK, stacklevel=2)
        return self.actions[choices.actions[0]]

    def probabilities(self, state: Any, *, mask: Any = None) -> dict[str, float]:
        """How likely the logged systems were to take each action."""
        logits = self._read_state(state) @ self._models.behaviour
        likelihood = masked_softmax(logits, self._read_mask(state, mask))
        return dict(zip(self.actions, likelihood[0].tolist(), strict=True))

    def save(self, path: str | PathLike[str]) -> None:
        arrays = {"behaviour": self._models.behaviour, "values": self._models.values}
        header = self._header.model_dump(mode="json")
        write_atomically(absolute_path(path), pack_arrays(_KIND, _FORMAT, header, arrays))

    def _read_mask(self, state: Any, mask: Any) -> Masks:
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

    def _read_state(self, state: Any) -> Floats:
        if self._header.task is None:
            return self._header.information_states([history_turns(state)]).vectors
        task = self._header.task
        row = observation_row(state, task.wide_columns)
        if row.shape != (len(task.observation),) or not np.isfinite(row).all():
            size = len(task.observation) - 2 * len(task.wide_columns)  # we add two for each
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
    if header.against_logged == "worse":
        warnings.warn(f"{path} did worse than the logged system that it learned from", stacklevel=2)
    return HybridPolicy(header, Models(behaviour, values, header.end_action))
