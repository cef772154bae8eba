"""Turn a table and the roles of its columns into a `DecisionLog`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mogp.core.arrays import Floats, Ints
from mogp.core.errors import InputError
from mogp.core.tables import column_key
from mogp.core.task import Objectives
from mogp.corpora.tables import cells, episodes
from mogp.corpora.tables.actions import Actions, read_actions
from mogp.corpora.tables.dates import read_dates
from mogp.corpora.tables.frames import Frame, read_frame
from mogp.corpora.tables.log import DecisionLog, Doubt, Schema, StateColumn
from mogp.corpora.tables.outcomes import DROP, judge_gaps, read_outcomes
from mogp.corpora.tables.roles import Roles
from mogp.corpora.tables.units import MIN_UNITS, find_identifiers

MAX_STATE_COLUMNS = 200
_TIME_NAMES = ("date", "datetime", "timestamp", "createdat")
_MIN_DATES = 5  # a column with fewer is more likely a cohort than the time of the decision


@dataclass
class Remarks:
    """What the reader found on its way, for the report."""

    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


@dataclass(frozen=True)
class ReadLog:
    name: str
    log: DecisionLog
    roles: Roles  # as given, with any user or time column that was found
    notes: list[str]
    doubts: list[Doubt]


def read_log(source: Any, roles: Roles) -> ReadLog:
    frame = read_frame(source, roles.named, state=roles.state or (), encoding=roles.encoding)
    if frame.episodic:
        seen = tuple(name for name in frame.cells.columns if name.startswith("observation"))
        named = seen if roles.state is None else roles.state
        roles = roles.model_copy(update={"episode": "episode", "step": "step", "state": named})
    roles.check_columns(frame)
    remarks = Remarks()
    flags = _end_flags(frame, roles)
    frame, lengths = _episodes(frame, roles, flags, remarks)
    frame, actions, outcomes = _decisions(frame, roles, lengths is not None, remarks)
    lengths = np.ones(len(frame), int) if lengths is None else lengths
    taken = {*(frame.column(name).name for name in roles.named), *flags.values()}
    rest = [name for name in frame.cells.columns if name not in taken]
    roles, rest = _find_roles(frame, roles, rest, lengths, actions.codes, outcomes, remarks)
    users = _users(frame, roles, lengths)
    columns, states = _state(frame, roles, rest)
    objectives = Objectives(names=roles.objectives, scales=roles.scales(frame))
    rewards = outcomes * objectives.scales
    cut_off = np.zeros(len(lengths), bool)
    if lengths.max() > 1:
        cut_off, sentence = episodes.find_cut_offs(frame, flags, lengths, states, rewards)
        remarks.notes.append(sentence)
    action = frame.column(roles.action).name
    log = DecisionLog(
        Schema(action=action, actions=actions.labels, state=columns, objectives=objectives),
        states=states,
        actions=actions.codes,
        rewards=rewards,
        propensities=_propensities(frame, roles.propensity) if roles.propensity else None,
        lengths=lengths,
        cut_off=cut_off,
        users=users,
        times=_times(frame, roles.time)[np.cumsum(lengths) - lengths] if roles.time else None,
    )
    return ReadLog(frame.name, log, roles, [*remarks.notes, *actions.notes], remarks.doubts)


def _end_flags(frame: Frame, roles: Roles) -> dict[str, str]:
    """The columns that say how an episode stopped, by their names in `episodes.FLAGS`."""
    others = {frame.find(name) for name in (*roles.named, *(roles.state or ()), *roles.ignore)}
    others.discard(frame.find(roles.episode or ""))
    found = {flag: frame.find(flag) for flag in episodes.FLAGS}
    return {
        flag: name
        for flag, name in found.items()
        if name and name not in others and episodes.is_flag(frame, name)
    }


def _episodes(
    frame: Frame, roles: Roles, flags: dict[str, str], remarks: Remarks
) -> tuple[Frame, Ints | None]:
    """The rows in order of episode and step, and the episodes' lengths. None if there are none."""
    if roles.episode and frame.find(roles.episode) not in flags.values():
        frame, lengths, skipped = episodes.in_order(frame, roles.episode, roles.step)
        if skipped:
            advice = "Add the missing rows, or number the steps without gaps if none is missing."
            remarks.doubts.append(Doubt("no missing steps", skipped, advice))
        return frame, lengths
    marked = episodes.lengths_from_flags(frame, flags, asked=bool(roles.episode))
    if marked is not None:
        names = " or ".join(flags.values())
        remarks.notes.append(f"Rows are read as episodes, which end where {names} is set.")
    elif roles.step:
        raise InputError("--step orders the rows of an episode, so it needs --episode")
    return frame, marked


def _decisions(
    frame: Frame, roles: Roles, episodic: bool, remarks: Remarks
) -> tuple[Frame, Actions, Floats]:
    """The rows that have an action and all their outcomes, with those."""
    fills = roles.fills(frame)
    frame, outcomes, notes = read_outcomes(frame, roles.action, roles.objectives, fills, episodic)
    remarks.notes += notes
    actions = read_actions(frame, roles.action, roles.bins)
    for name, values in zip(roles.objectives, outcomes.T, strict=True):
        if np.isnan(values).any():
            may_drop = fills.get(frame.column(name).name) == DROP
            note, doubt = judge_gaps(frame, name, values, actions.codes, may_drop)
            remarks.notes.append(note)
            remarks.doubts += [doubt] if doubt else []
    if len(whole := np.flatnonzero(~np.isnan(outcomes).any(axis=1))) == len(frame):
        return frame, actions, outcomes
    if not len(whole):
        raise InputError(f"no row of {frame.name} has all of the objectives")
    frame = frame.take(whole)
    return frame, read_actions(frame, roles.action, roles.bins), outcomes[whole]


def _find_roles(
    frame: Frame,
    roles: Roles,
    rest: list[str],
    lengths: Ints,
    actions: Ints,
    outcomes: Floats,
    remarks: Remarks,
) -> tuple[Roles, list[str]]:
    """Look for a user, a time and identifiers among the `rest` of the columns.

    Returns the roles with those that were found, and the columns that are left for the state. A
    column that the user named as state or as categories is taken at their word.
    """
    named = {frame.find(name) for name in (*(roles.state or ()), *roles.categories)}
    ignored = {frame.find(name) for name in roles.ignore}
    unnamed = [
        name for name in rest if name not in named and not frame.cells[name].dtype.is_nested()
    ]
    dates = _date_columns(frame, unnamed)
    candidates = [name for name in unnamed if name not in dates]
    single = lengths.max() == 1
    if not single:  # an identifier holds through an episode
        candidates = [name for name in candidates if _is_constant(frame, name, lengths)]
    found = find_identifiers(frame, candidates, actions, outcomes if single else None)
    if roles.state is None and (dropped := [n for n in found.columns if n not in ignored]):
        remarks.notes.append(
            f"Left out of the state, as identifiers: {', '.join(dropped)}. To use one, name it in "
            "--state or --categories."
        )
    if found.user and frame.column(found.user).n_unique() == len(lengths):
        found = found._replace(user=None)  # it only names the episodes again
    if found.user and not roles.user:
        remarks.notes.append(
            f"Rows that share a {found.user} are taken to be one user's, and are held out "
            "together. To choose another column, give --user."
        )
    latest = max(dates.keys() - ignored, key=lambda name: (dates[name], name), default=None)
    roles = roles.model_copy(
        update={"user": roles.user or found.user, "time": roles.time or latest}
    )
    return roles, [name for name in rest if name not in {*ignored, *found.columns}]


def _date_columns(frame: Frame, names: list[str]) -> dict[str, float]:
    """The median of each column that may hold the dates of the decisions."""
    medians = {}
    for name in names:
        if dates := read_dates(frame, name, strict=False):
            times = dates.days
        elif column_key(name) in _TIME_NAMES:  # numbers, as a spreadsheet's serial dates are
            times = cells.read_numbers(frame, name).values
        else:
            continue
        known = np.isfinite(times)
        if (known.mean() > 0.9 if dates else known.all()) and len(np.unique(times)) >= _MIN_DATES:
            medians[name] = float(np.nanmedian(times))
    return medians


def _times(frame: Frame, name: str) -> Floats:
    """When each decision was made. A row without a date counts as the earliest."""
    if dates := read_dates(frame, name):
        return np.nan_to_num(dates.days, nan=float(np.nanmin(dates.days)))
    return episodes.read_times(frame, name)


def _is_constant(frame: Frame, name: str, lengths: Ints) -> bool:
    column = frame.column(name)
    return bool(
        column.eq_missing(column.gather(np.repeat(np.cumsum(lengths) - lengths, lengths))).all()
    )


def _state(frame: Frame, roles: Roles, rest: list[str]) -> tuple[tuple[StateColumn, ...], Floats]:
    names = rest if roles.state is None else [frame.column(name).name for name in roles.state]
    if len(names) > MAX_STATE_COLUMNS:
        raise InputError(
            f"the state has {len(names)} columns; the limit is {MAX_STATE_COLUMNS}. "
            "Name fewer in --state"
        )
    states, columns = np.empty((len(frame), len(names))), []
    codes = {frame.column(name).name for name in roles.categories}
    for at, name in enumerate(names):
        column, states[:, at] = cells.describe_state(frame, name, name in codes)
        frame.require(~(np.abs(states[:, at]) > 1e100), name, "which is too large")
        columns.append(column)
    return tuple(columns), states


def _users(frame: Frame, roles: Roles, lengths: Ints) -> Ints:
    """Each episode's user. One whose cell is empty counts as a user of its own."""
    users = np.arange(len(lengths))
    unit = "episodes" if lengths.max() > 1 else "usable rows"
    if roles.user:
        each = episodes.identifiers(frame, roles.user, allow_empty=True)
        users, unit = each[np.cumsum(lengths) - lengths], "users"
        alike = (each == np.repeat(users, lengths)) | cells.is_empty(frame, roles.user)
        frame.require(alike, roles.user, "unlike earlier in its episode")
        users = np.unique(users, return_inverse=True)[1]
    if (count := users.max() + 1) < MIN_UNITS:
        advice = ". Cut a long episode into weeks or days" if unit == "episodes" else ""
        if unit == "users":
            advice = f". To learn about these very users, name {roles.user} in --categories instead"
        raise InputError(
            f"{frame.name} has {count} {unit}, and valuing a policy on some that it did not "
            f"learn from needs at least {MIN_UNITS}{advice}"
        )
    return users


def _propensities(frame: Frame, name: str) -> Floats:
    values = cells.require_numbers(frame, name)
    frame.require((values > 0) & (values <= 1), name, "but a propensity lies in (0, 1]")
    return np.maximum(values, 1e-12)
