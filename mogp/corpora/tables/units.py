"""Find identifiers among a table's columns, and the units, such as customers, that they repeat.

An identifier says nothing about a new unit, so it is no state. And one unit's rows are not
independent, so they must be held out together.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import chi2, rankdata

from mogp.core.arrays import Floats, Ints
from mogp.core.tables import column_name
from mogp.corpora.tables.frames import Frame

MIN_UNITS = 20  # independent users, episodes or rows: four for each fold
_PEOPLE = "user|cust|customer|client|patient|person|participant|account|household|visitor|student"
_PERSON = re.compile(rf"({_PEOPLE}|member|employee|subscriber)_?(id|no|nr|num|number|key|name)?")
_PERSON_ID, _MIN_PEOPLE = re.compile(rf"({_PEOPLE})_?id"), 3
_IDENTIFIER = re.compile(r"(.*[_.])?(id|uid|uuid|guid)|id_.*|episode|row_?(no|number)?|e_?mail")
_GENERATED = r"^([A-Za-z]{1,10}[-_ #]?\d{3,}|[\da-fA-F-]{16,}|\S+@\S+\.\w+)$"
_SAMPLE = 50_000  # rows
_MIN_PAIRS, _SIGNIFICANCE = 15, 1e-6


class Identifiers(NamedTuple):
    columns: list[str]  # to leave out of the state
    user: str | None  # the column to hold rows out by


def find_identifiers(
    frame: Frame, names: Sequence[str], actions: Ints, outcomes: Floats | None
) -> Identifiers:
    """Look among these columns. Without `outcomes`, go by their names and their form alone."""
    columns, repeated = [], []
    ranks = None if outcomes is None else rankdata(outcomes[:_SAMPLE], axis=0)
    for name in names:
        column = frame.column(name).drop_nulls()
        least = _MIN_PEOPLE if _PERSON_ID.fullmatch(column_name(name)) else MIN_UNITS
        if (distinct := column.n_unique()) < least or column.dtype.is_temporal():
            continue
        numbers = _numbers(frame.column(name))
        repeats = distinct < 0.9 * len(column)
        is_whole = numbers is None or not (numbers[np.isfinite(numbers)] % 1).any()
        if is_whole and (_is_named_so(name) or _looks_generated(column, numbers, repeats)):
            columns.append(name)
        elif repeats and _acts_as_label(numbers, actions, ranks):
            columns += [name] * is_whole  # a measurement that marks its unit is still state
        else:
            continue
        if repeats:  # people are preferred, then identifiers, and then the largest units
            is_person = bool(_PERSON.fullmatch(column_name(name)))
            repeated.append((not is_person, name not in columns, distinct, name))
    return Identifiers(columns, min(repeated)[-1] if repeated else None)


def _numbers(column: pl.Series) -> Floats | None:
    """A rough reading that keeps the numbers' order and refuses nothing. None for text."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    text = column.cast(pl.String).str.replace_all(r"[\s'$€£¥%()]", "").str.replace_all(",", ".")
    numbers = text.str.replace_all(r"\.(\d{3})\.", "$1.").cast(pl.Float64, strict=False).to_numpy()
    return numbers if np.isfinite(numbers).sum() >= MIN_UNITS else None


def _is_named_so(name: str) -> bool:
    words = column_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
    return bool(_PERSON.fullmatch(words) or _IDENTIFIER.fullmatch(words))


def _looks_generated(column: pl.Series, numbers: Floats | None, repeats: bool) -> bool:
    """Whether it counts the rows, or is text that never repeats or has a form such as C1042."""
    if numbers is not None:
        return not repeats and bool((np.diff(numbers) == 1).mean() > 0.9)
    return not repeats or bool(column.head(_SAMPLE).cast(pl.String).str.contains(_GENERATED).all())


def _acts_as_label(numbers: Floats | None, actions: Ints, ranks: Floats | None) -> bool:
    """Whether rows with one value share their outcomes, while neighbouring values are unrelated.

    A real quantity, such as age, changes the outcome gradually, or at a few steps. So compare the
    mean outcomes of neighbouring values, within each action.
    """
    if numbers is None or ranks is None:
        return False
    numbers, actions = numbers[: len(ranks)], actions[: len(ranks)]
    if _is_smooth(np.unique(numbers[np.isfinite(numbers)], return_counts=True)[1]):
        return False  # a histogram with a shape is a quantity's
    for action in np.unique(actions):
        rows = np.flatnonzero((actions == action) & np.isfinite(numbers))
        _, groups, counts = np.unique(numbers[rows], return_inverse=True, return_counts=True)
        is_testable = len(counts) > _MIN_PAIRS and len(rows) > len(counts) + 2 * _MIN_PAIRS
        if is_testable and any(_means_jump(each, groups, counts) for each in ranks[rows].T):
            return True
    return False


def _means_jump(values: Floats, groups: Ints, counts: Ints) -> bool:
    """Test the differences of successive groups' means against the variance within the groups."""
    means = np.bincount(groups, values) / counts
    within = ((values - means[groups]) ** 2).sum() / (len(values) - len(counts))
    if within <= 1e-9 * values.var() or _is_smooth(means):
        return False
    squares = np.diff(means) ** 2 / (within * (1 / counts[1:] + 1 / counts[:-1]))
    ratio = squares.clip(max=9).mean()  # a few real steps must not count for much
    # Successive differences overlap, so each has two thirds of a degree of freedom.
    freedom = 1 / (1.5 / len(squares) + 1 / (len(values) - len(counts)))
    return bool(ratio > 2 and chi2.sf(ratio * freedom, freedom) < _SIGNIFICANCE)


def _is_smooth(series: Floats | Ints) -> bool:
    """Von Neumann's ratio is about 2 for unrelated values, and near 0 for a smooth trend."""
    return bool(len(series) < 2 or np.mean(np.diff(series) ** 2) < series.var())
