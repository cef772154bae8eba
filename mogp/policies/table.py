"""The policy that is learned from a table, and its file."""

from collections.abc import Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from mogp.core.arrays import Floats, Ints
from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, unpack_arrays, write_atomically
from mogp.core.records import Record
from mogp.core.weights import Weight, weight_vector
from mogp.corpora.tables.cells import read_state
from mogp.corpora.tables.frames import Frame, read_frame
from mogp.corpora.tables.log import CHUNK_ROWS, Label, Schema
from mogp.gp.columns import CellFeatures, ColumnFeatures
from mogp.learners.table.basis import Features
from mogp.learners.table.behaviour import Behaviour
from mogp.learners.table.learner import greedy_policies

_KIND, _FORMAT = "table policy", 1
_FEATURES: dict[str, type[Features]] = {"columns": ColumnFeatures, "cells": CellFeatures}


class _Header(Record):
    table: Schema
    features: Literal["columns", "cells"]
    weights: tuple[float, ...] | None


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
    ) -> None:
        """`q` is (features, actions, 1 or one for each of the `solved` weights, objectives)."""
        self._schema, self._features, self._behaviour = schema, features, behaviour
        self._q, self._solved, self.weights = q, solved, weights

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

    def action(self, rows: Any, weights: Weight | str | None = None) -> Any:
        """The action for one row, or a list with one for each row of a table or a file.

        A row is a mapping or a pandas series. None is an empty cell.
        """
        single = getattr(rows, "ndim", 0) == 1 and hasattr(rows, "items")
        single = single or (isinstance(rows, Mapping) and not any(map(np.ndim, rows.values())))
        if single and not self.columns:
            return self.actions[self._act(np.empty((1, 0)), weights)[0]]
        actions = self._label(read_frame([dict(rows)] if single else rows, self.columns), weights)
        return actions[0] if single else actions

    def save(self, path: str | PathLike[str]) -> None:
        cells = isinstance(self._features, CellFeatures)
        header = _Header(
            table=self._schema, features="cells" if cells else "columns", weights=self.weights
        )
        parts = {"q": self._q, "solved": self._solved}
        for part in (self._features, self._behaviour):
            parts |= {field.name: getattr(part, field.name) for field in fields(part)}
        packed = pack_arrays(_KIND, _FORMAT, header.model_dump(mode="json"), parts)
        write_atomically(Path(path), packed)

    def _label(self, frame: Frame, weights: Weight | str | None) -> list[Label]:
        return [
            self.actions[at] for at in self._act(read_state(frame, self._schema.state), weights)
        ]

    def _act(self, states: Floats, weights: Weight | str | None) -> Ints:
        if (weights := self.weights if weights is None else weights) is None:
            raise InputError("the run supported no choice of weights, so give some")
        vector = weight_vector(weights, len(self.objectives))
        # Over episodes, Q assumes how the rest is played: take the nearest weights' Q, by ratio.
        distances = np.log((self._solved + 1e-12) / (vector + 1e-12)).var(axis=1)
        q = self._q[:, :, [distances.argmin() % self._q.shape[2]]]
        act, actions = greedy_policies(q, vector[None], self._behaviour), np.empty(len(states), int)
        for start in range(0, len(states), CHUNK_ROWS):
            features, index = self._features(states[start : start + CHUNK_ROWS])
            actions[start : start + CHUNK_ROWS] = act(features)[index, 0]
        return actions


def with_actions(policy: TablePolicy, table: Any, weights: Weight | str | None) -> pl.DataFrame:
    """The table, and a last column that holds the policy's actions."""
    frame, name = read_frame(table, policy.columns), policy._schema.action
    while frame.find(name):
        name = f"new_{name}"
    return frame.cells.with_columns(pl.Series(name, policy._label(frame, weights)))


def load_table_policy(path: str | PathLike[str]) -> TablePolicy:
    """Read the `policy.npz` of `offline`."""
    stored, arrays = unpack_arrays(Path(path), _KIND, _FORMAT)
    header = _Header.checked(stored, f"{path} cannot be used")

    def part(kind: Any) -> Any:
        return kind(*(arrays[field.name] for field in fields(kind)))

    try:
        parts = part(_FEATURES[header.features]), part(Behaviour), arrays["q"], arrays["solved"]
        policy = TablePolicy(header.table, *parts, header.weights)
        policy._act(np.zeros((1, len(policy.columns))), policy._solved[0])
        if policy._q.shape[1::2] != (len(policy.actions), len(policy.objectives)):
            raise ValueError("its Q does not fit its actions and objectives")
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error})") from error
    return policy
