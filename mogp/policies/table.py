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
from mogp.core.files import absolute_path, pack_arrays, unpack_arrays, write_atomically
from mogp.core.records import Record
from mogp.core.weights import Weight, weight_vector
from mogp.corpora.tables.cells import read_state
from mogp.corpora.tables.frames import Frame, read_frame
from mogp.corpora.tables.log import CHUNK_ROWS, Label, Schema
from mogp.corpora.tables.unfamiliar import unfamiliar_cells
from mogp.decision.results import Verdict
from mogp.gp.columns import CellFeatures, ColumnFeatures
from mogp.learners.table.basis import Features, States
from mogp.learners.table.behaviour import Behaviour, Untried
from mogp.learners.table.learner import Q, greedy, taken
from mogp.learners.table.trees import Trees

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
    standing: Standing | None = None  # format 1 has none of these three
    untried: tuple[Untried, ...] = ()
    allow_untried: bool = False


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
        q: Q,
        solved: Floats,
        weights: tuple[float, ...] | None = None,
        standing: Standing | None = None,
    ) -> None:
        """`q` has one policy, or over episodes one for each of the `solved` weights."""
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
        codes, _ = self._decide(self._states(rows, extrapolate), self._vector(weights))
        actions = [self.actions[code] for code in codes]
        return actions[0] if _is_one_row(rows) else actions

    def gains(
        self, rows: Any, weights: Weight | str | None = None, *, extrapolate: bool = False
    ) -> dict[str, Any]:
        """For each objective, what the model expects `action` to change against today's practice.

        Each value is a number for one row, and a list for a table. It has no interval, and flatters
        the rows for which the model errs most.
        """
        _, gains = self._decide(self._states(rows, extrapolate), self._vector(weights))
        values = (gains[0] if _is_one_row(rows) else gains.T).tolist()
        return dict(zip(self.objectives, values, strict=True))

    def save(self, path: str | PathLike[str]) -> None:
        """Write an .npz file, with an array for each field of the features and of any trees.

        `q` is (features, actions, 1 or each of the `solved` weights, objectives). `logits` and
        `floors`, with the header's `untried`, say which actions are allowed.
        """
        behaviour = self._behaviour
        header = _Header(
            table=self._schema,
            features="cells" if isinstance(self._features, CellFeatures) else "columns",
            weights=self.weights,
            standing=self._standing,
            untried=behaviour.untried,
            allow_untried=behaviour.allow_untried,
        )
        arrays = {"q": self._q.coefficients, "solved": self._solved}
        arrays |= {"logits": behaviour.logits, "floors": behaviour.floors}
        for part in filter(None, (self._features, self._q.trees)):
            arrays |= {field.name: getattr(part, field.name) for field in fields(part)}
        packed = pack_arrays(_KIND, _FORMAT, header.model_dump(mode="json"), arrays)
        write_atomically(absolute_path(path), packed)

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
        if _is_one_row(table):
            if not self.columns:
                return np.empty((1, 0))
            table = [dict(table)]
        frame = table if isinstance(table, Frame) else read_frame(table, (), state=self.columns)
        states = read_state(frame, self._schema.state)
        for cell in () if extrapolate else unfamiliar_cells(frame, self._schema.state, states):
            # A policy of format 1 refused no such row, and must act as it did.
            if cell.is_mistake and self._standing is not None:
                raise InputError(f"{cell.description}. Mend it, or act anyway with --extrapolate")
            warnings.warn(f"{cell.description}, so the action is a guess", stacklevel=3)
        return states

    def _decide(self, rows: Floats, vector: Floats) -> tuple[Ints, Floats]:
        """Each row's action, and its Q less the logged behaviour's in each objective's own unit."""
        # Over episodes, Q assumes how the rest is played: take the nearest weights' Q, by ratio.
        distances = np.log((self._solved + 1e-12) / (vector + 1e-12)).var(axis=1)
        coefficients, trees = self._q
        q = Q(coefficients[:, :, [distances.argmin() % coefficients.shape[2]]], trees)
        actions, gains = np.empty(len(rows), int), np.empty((len(rows), len(vector)))
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            states = States.of(rows[chunk], self._features)
            values = q(states)
            best = greedy(values, vector[None], self._behaviour.allowed(states))
            logged = np.einsum("sa,sapk->spk", self._behaviour.probabilities(states), values)
            actions[chunk] = best[states.positions, 0]
            gains[chunk] = (taken(values, best) - logged)[states.positions, 0]
        return actions, gains * self._schema.objectives.scales


def _is_one_row(rows: Any) -> bool:
    is_series = getattr(rows, "ndim", 0) == 1 and hasattr(rows, "items")
    return is_series or (isinstance(rows, Mapping) and not any(map(np.ndim, rows.values())))


def load_table_policy(path: str | PathLike[str]) -> TablePolicy:
    """Read the `policy.npz` of `offline`."""
    stored, arrays = unpack_arrays(Path(path), _KIND, _FORMAT)
    header = _Header.checked(stored, f"{path} cannot be used")

    def part(kind: Any) -> Any:
        return kind(*(arrays[field.name] for field in fields(kind)))

    try:
        floors = arrays["floors"].reshape(
            len(arrays["logits"]), -1
        )  # format 1 has one for all actions
        behaviour = Behaviour(arrays["logits"], floors, header.untried, header.allow_untried)
        q = Q(arrays["q"], part(Trees) if "leaf_values" in arrays else None)
        model = part(_FEATURES[header.features]), behaviour, q, arrays["solved"]
        policy = TablePolicy(header.table, *model, header.weights, header.standing)
        if q.coefficients.shape[1::2] != (len(policy.actions), len(policy.objectives)):
            raise ValueError("its Q does not fit its actions and objectives")
        policy._decide(np.zeros((1, len(policy.columns))), policy._solved[0])
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error})") from error
    return policy
