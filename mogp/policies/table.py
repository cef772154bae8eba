"""The policy that is learned from a table, and its file."""

import warnings
from collections.abc import Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mogp.core.arrays import Floats, Ints
from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, settled, unpack_arrays, write_atomically
from mogp.core.records import Record
from mogp.core.weights import Weight, weight_vector
from mogp.corpora.tables.cells import read_state
from mogp.corpora.tables.frames import Frame, read_frame
from mogp.corpora.tables.log import CHUNK_ROWS, Label, Schema
from mogp.corpora.tables.unfamiliar import unfamiliar_cells
from mogp.decision.results import Verdict
from mogp.gp.columns import CellFeatures, ColumnFeatures
from mogp.learners.table.basis import Features
from mogp.learners.table.behaviour import Behaviour
from mogp.learners.table.learner import greedy_policies

_KIND, _FORMAT = "table policy", 2
_FEATURES: dict[str, type[Features]] = {"columns": ColumnFeatures, "cells": CellFeatures}


class Standing(Record):
    """The verdict of the run that learned a policy, with the first reason for it."""

    verdict: Verdict
    reason: str


class _Header(Record):
    table: Schema
    features: Literal["columns", "cells"]
    weights: tuple[float, ...] | None
    standing: Standing | None = None  # format 1 did not store it


class TablePolicy:
    """Acts on rows like those of the logs, at any weights.

    Get one from `offline` or `load_table_policy`. `weights` are those that the run chose, if it
    supported a choice at all, and calls that give none use them.
    """

    def __init__(
        self,
        schema: Schema,
        features: Features,
        behaviour: Behaviour,
        q: Floats,
        solved: Floats,
        weights: tuple[float, ...] | None = None,
        standing: Standing | None = None,
    ) -> None:
        """`q` is (features, actions, 1 or one for each of the `solved` weights, objectives)."""
        self._schema, self._features, self._behaviour = schema, features, behaviour
        self._q, self._solved, self.weights = q, solved, weights
        self._standing = standing

    def __repr__(self) -> str:
        return f"<TablePolicy: {self._schema.action} from {', '.join(self.columns) or 'no column'}>"

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads. It ignores any others."""
        return tuple(column.name for column in self._schema.state)

    @property
    def actions(self) -> tuple[Label, ...]:
        return self._schema.actions

    @property
    def objectives(self) -> tuple[str, ...]:
        return self._schema.objectives.names

    @property
    def action_column(self) -> str:
        return self._schema.action

    def action(
        self, rows: Any, weights: Weight | str | None = None, *, extrapolate: bool = False
    ) -> Any:
        """The action for one row, or a list with one for each row of a table or a file.

        A row is a mapping or a pandas series. None is an empty cell. A category that looks
        misspelt, or a number far outside the logs, is refused unless `extrapolate` is set.
        """
        single = getattr(rows, "ndim", 0) == 1 and hasattr(rows, "items")
        single = single or (isinstance(rows, Mapping) and not any(map(np.ndim, rows.values())))
        vector = self._vector(weights)
        if single and not self.columns:
            states: Floats = np.empty((1, 0))
        else:
            states = self._states([dict(rows)] if single else rows, extrapolate)
        actions = [self.actions[at] for at in self._act(states, vector)]
        return actions[0] if single else actions

    def save(self, path: str | PathLike[str]) -> None:
        cells = isinstance(self._features, CellFeatures)
        header = _Header(
            table=self._schema,
            features="cells" if cells else "columns",
            weights=self.weights,
            standing=self._standing,
        )
        parts = {"q": self._q, "solved": self._solved}
        for part in (self._features, self._behaviour):
            parts |= {field.name: getattr(part, field.name) for field in fields(part)}
        packed = pack_arrays(_KIND, _FORMAT, header.model_dump(mode="json"), parts)
        write_atomically(settled(path), packed)

    def _vector(self, weights: Weight | str | None) -> Floats:
        """The weights to act on. Warn if the run was unsupported, or was uncertain of these."""
        standing = self._standing
        if (weights := self.weights if weights is None else weights) is None:
            reason = f" {standing.reason}" if standing else ""
            raise InputError(f"the run supported no choice of weights, so give some.{reason}")
        vector = weight_vector(weights, len(self.objectives))
        is_choice = self.weights is None or np.allclose(vector, self.weights, atol=0)
        if standing and standing.verdict != "supported" and is_choice:
            message = f"the run that learned this policy was {standing.verdict}. {standing.reason}"
            warnings.warn(message, stacklevel=3)
        return vector

    def _states(self, table: Any, extrapolate: bool) -> Floats:
        frame = table if isinstance(table, Frame) else read_frame(table, self.columns)
        states = read_state(frame, self._schema.state)
        for cell in () if extrapolate else unfamiliar_cells(frame, self._schema.state, states):
            # A policy of format 1 refused no such row, and must act as it did.
            if cell.is_mistake and self._standing is not None:
                raise InputError(f"{cell.description}. Mend it, or act anyway with --extrapolate")
            warnings.warn(f"{cell.description}, so the action is a guess", stacklevel=3)
        return states

    def _act(self, states: Floats, vector: Floats) -> Ints:
        # Over episodes, Q assumes how the rest is played: take the nearest weights' Q, by ratio.
        distances = np.log((self._solved + 1e-12) / (vector + 1e-12)).var(axis=1)
        q = self._q[:, :, [distances.argmin() % self._q.shape[2]]]
        act, actions = greedy_policies(q, vector[None], self._behaviour), np.empty(len(states), int)
        for start in range(0, len(states), CHUNK_ROWS):
            features, index = self._features(states[start : start + CHUNK_ROWS])
            actions[start : start + CHUNK_ROWS] = act(features)[index, 0]
        return actions


def load_table_policy(path: str | PathLike[str]) -> TablePolicy:
    """Read the `policy.npz` of `offline`."""
    stored, arrays = unpack_arrays(Path(path), _KIND, _FORMAT)
    header = _Header.checked(stored, f"{path} cannot be used")

    def part(kind: Any) -> Any:
        return kind(*(arrays[field.name] for field in fields(kind)))

    try:
        parts = part(_FEATURES[header.features]), part(Behaviour), arrays["q"], arrays["solved"]
        policy = TablePolicy(header.table, *parts, header.weights, header.standing)
        policy._act(np.zeros((1, len(policy.columns))), policy._solved[0])
        if policy._q.shape[1::2] != (len(policy.actions), len(policy.objectives)):
            raise ValueError("its Q does not fit its actions and objectives")
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error})") from error
    return policy
