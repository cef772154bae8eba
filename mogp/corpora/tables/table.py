"""A table and the roles of its columns, checked and turned into a `DecisionLog`."""

from collections import Counter
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationInfo, field_validator, model_validator

from mogp.core.arrays import Floats, Ints
from mogp.core.errors import InputError
from mogp.core.records import Record
from mogp.core.task import Objectives
from mogp.core.text import comma_list
from mogp.corpora.tables import cells, episodes
from mogp.corpora.tables.actions import read_actions
from mogp.corpora.tables.frames import Frame, nearest, read_frame
from mogp.corpora.tables.log import DecisionLog, Schema

MAX_STATE_COLUMNS = 200
MAX_OBJECTIVES = 8
MIN_UNITS = 20  # independent users, episodes or rows: four for each fold
_LARGEST = 1e15


class Roles(Record):
    """What the columns are for."""

    action: str
    objectives: tuple[str, ...]
    costs: tuple[str, ...] = ()
    state: tuple[str, ...] | None = None  # None: every other column
    categories: tuple[str, ...] = ()  # numbers that are only codes
    episode: str | None = None
    step: str | None = None
    propensity: str | None = None
    user: str | None = None
    bins: int | tuple[float, ...] | None = None

    @field_validator("objectives", "costs", "state", "categories", mode="before")
    @classmethod
    def _split(cls, names: Any, field: ValidationInfo) -> list[str] | None:
        return None if names is None and field.field_name == "state" else comma_list(names)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 2 <= len(set(self.objectives)) == len(self.objectives) <= MAX_OBJECTIVES:
            raise ValueError(
                f"a trade-off needs 2 to {MAX_OBJECTIVES} different objectives, "
                f"not {', '.join(self.objectives) or 'none'}"
            )
        if self.bins is not None and self.propensity:
            raise ValueError("a propensity is that of an amount, not of its bin: give only one")
        return self

    @property
    def named(self) -> list[str]:
        others = (self.episode, self.step, self.propensity, self.user)
        return [self.action, *self.objectives, *filter(None, others)]


class ReadLog(NamedTuple):
    name: str
    log: DecisionLog
    notes: list[str]
    state_named: bool  # the user chose the state's columns
    skipped_steps: str | None  # says where rows seem to be missing from episodes


def read_log(source: Any, roles: Roles) -> ReadLog:
    frame = read_frame(source, [*roles.named, *(roles.state or ())])
    if frame.episodic:
        seen = tuple(name for name in frame.cells.columns if name.startswith("observation"))
        named = seen if roles.state is None else roles.state
        roles = roles.model_copy(update={"episode": "episode", "step": "step", "state": named})
    if roles.step and not roles.episode:
        raise InputError("--step orders the rows of an episode, so it needs --episode")
    (state, flags), scales = _other_columns(frame, roles), _scales(frame, roles)
    lengths, skipped = None, None
    if roles.episode:
        frame, lengths, skipped = episodes.in_order(frame, roles.episode, roles.step)
    frame, outcomes, notes = _with_outcomes(frame, roles)
    lengths = np.ones(len(frame), int) if lengths is None else lengths
    users = _users(frame, roles, lengths)
    actions = read_actions(frame, roles.action, roles.bins)
    propensities = _propensities(frame, roles.propensity) if roles.propensity else None
    states, columns = np.empty((len(frame), len(state))), []
    codes = {frame.column(name).name for name in roles.categories}
    for at, name in enumerate(state):
        column, states[:, at] = cells.describe_state(frame, name, name in codes)
        frame.require(~(np.abs(states[:, at]) > 1e100), name, "which is too large")
        columns.append(column)
    rewards, cut_off = outcomes * scales, np.zeros(len(lengths), bool)
    if lengths.max() > 1:
        cut_off, sentence = episodes.find_cut_offs(frame, flags, lengths, states, rewards)
        notes.append(sentence)
    schema = Schema(
        action=frame.column(roles.action).name,
        actions=actions.labels,
        state=tuple(columns),
        objectives=Objectives(names=roles.objectives, scales=scales),
    )
    log = DecisionLog(schema, states, actions.codes, rewards, propensities, lengths, cut_off, users)
    return ReadLog(frame.name, log, [*notes, *actions.notes], roles.state is not None, skipped)


def _scales(frame: Frame, roles: Roles) -> tuple[float, ...]:
    objectives = [frame.column(name).name for name in roles.objectives]
    for cost in roles.costs:
        if frame.find(cost) not in objectives:
            raise InputError(f"the cost {cost!r} is no objective; {nearest(cost, objectives)}")
    costs = {frame.find(cost) for cost in roles.costs}
    return tuple(-1.0 if name in costs else 1.0 for name in objectives)


def _other_columns(frame: Frame, roles: Roles) -> tuple[list[str], dict[str, str]]:
    """The state's columns, and those that say how an episode stopped."""
    taken = [frame.column(name).name for name in roles.named]
    given = [frame.column(name).name for name in roles.state or ()]
    # An amount may be both the action and a cost, and the step or the user may be state.
    for names in (taken[1 : 1 + len(roles.objectives)], taken[:1]):
        for name, count in Counter([*names, *given]).items():
            if count > 1:
                why = ". The state cannot hold the action or an outcome, which come after it"
                raise InputError(f"{name} is named twice{why * (name in names and name in given)}")
    found = {flag: frame.find(flag) for flag in episodes.FLAGS if roles.episode}
    flags = {flag: name for flag, name in found.items() if name and name not in taken + given}
    rest = [name for name in frame.cells.columns if name not in (*taken, *flags.values())]
    state = rest if roles.state is None else given
    if len(state) > MAX_STATE_COLUMNS:
        raise InputError(
            f"the state has {len(state)} columns; the limit is {MAX_STATE_COLUMNS}. "
            "Name fewer in --state"
        )
    return state, flags


def _with_outcomes(frame: Frame, roles: Roles) -> tuple[Frame, Floats, list[str]]:
    """Leave out single decisions that lack an action or an outcome. An episode can spare none."""
    if not len(frame):
        raise InputError(f"{frame.name} has no rows")
    outcomes = np.column_stack([cells.require_numbers(frame, name) for name in roles.objectives])
    gaps = {roles.action: cells.is_empty(frame, roles.action)}
    for name, values in zip(roles.objectives, outcomes.T, strict=True):
        frame.require(~(np.abs(values) > _LARGEST), name, f"which is beyond {_LARGEST:g}")
        gaps[name] = np.isnan(values)
    for name, empty in gaps.items():
        if roles.episode or empty.all():
            frame.require(~empty, name, "but a decision needs its action and its outcomes")
    if not (lacking := np.any(list(gaps.values()), axis=0)).any():
        return frame, outcomes, []
    note = (
        f"{lacking.sum():,} of {len(frame):,} rows have no "
        f"{' or no '.join(name for name, empty in gaps.items() if empty.any())}, and are left out "
        f"(the first is row {frame.numbers[lacking][0]}). If they differ from the rest, the "
        "estimates do not hold for them."
    )
    return frame.take(np.flatnonzero(~lacking)), outcomes[~lacking], [note]


def _users(frame: Frame, roles: Roles, lengths: Ints) -> Ints:
    users, unit = np.arange(len(lengths)), "episodes" if roles.episode else "usable rows"
    if roles.user and len(frame):
        each = episodes.identifiers(frame, roles.user)
        users, unit = each[np.cumsum(lengths) - lengths], "users"
        frame.require(
            each == np.repeat(users, lengths), roles.user, "unlike earlier in its episode"
        )
    if (count := len(np.unique(users))) < MIN_UNITS:
        advice = ". Cut a long episode into weeks or days" if unit == "episodes" else ""
        raise InputError(
            f"{frame.name} has {count} {unit}, and valuing a policy on some that it did not "
            f"learn from needs at least {MIN_UNITS}{advice}"
        )
    return users


def _propensities(frame: Frame, name: str) -> Floats:
    values = cells.require_numbers(frame, name)
    frame.require((values > 0) & (values <= 1), name, "but a propensity lies in (0, 1]")
    return np.maximum(values, 1e-12)
