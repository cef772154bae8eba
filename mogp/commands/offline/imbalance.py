"""Find the state columns that the action moves, in logs whose propensities are known.

If a column was fixed before the decision, then weighting an action's rows by 1 / propensity gives
it the same distribution under every action. A column that fails this balance test either came
after the decision, or drove it in a way that the propensities do not show.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import norm, rankdata

from mogp.core.arrays import Floats, Ints
from mogp.corpora.tables.log import DecisionLog, StateColumn
from mogp.learners.table.basis import membership

_SIGNIFICANCE = 0.005  # over all columns
_SAMPLE, _PAIR_SAMPLE = 100_000, 10_000  # rows
_CATEGORIES = 10  # the commonest of a column's


class Imbalance(NamedTuple):
    moved: list[str]
    pair: tuple[str, ...]  # two other columns whose relation the action changes, if any


def find_imbalance(log: DecisionLog, rng: np.random.Generator) -> Imbalance:
    """Without propensities, every row is taken to have had the same chances."""
    if not log.states.size:
        return Imbalance([], ())
    rows = rng.permutation(len(log.actions))[:_SAMPLE]
    users, actions = np.repeat(log.users, log.lengths)[rows], log.actions[rows]
    shares = np.bincount(log.actions) / len(log.actions)
    chances = shares[actions] if log.propensities is None else log.propensities[rows]
    weights = (actions[:, None] == np.arange(len(shares))) / chances[:, None]
    weights -= weights.mean(axis=0)
    by_user = membership(np.unique(users, return_inverse=True)[1], len(set(users.tolist())))
    summaries = [_summaries(each, log.states[rows, at]) for at, each in enumerate(log.schema.state)]
    tests, moved, others = sum(map(len, summaries)), [], {}
    for column, values in zip(log.schema.state, summaries, strict=True):
        sums = np.array([by_user @ (weights * each[:, None]) for each in values])
        if _is_unbalanced(sums.sum(axis=1), (sums**2).sum(axis=1), tests).any():
            moved.append(column.name)
        else:
            others[column.name] = values[0, :_PAIR_SAMPLE]
    independent = by_user.shape[0] == len(rows)
    return Imbalance(moved, _unbalanced_pair(others, weights[:_PAIR_SAMPLE]) if independent else ())


def _summaries(column: StateColumn, values: Floats) -> Floats:
    """(summaries, rows), centred: a number's rank, spread and gaps, or the commonest categories."""
    if column.categories is not None:
        found: Floats | Ints = 1 * (
            values == np.arange(min(len(column.categories), _CATEGORIES))[:, None]
        )
    else:
        ranks = rankdata(values, nan_policy="omit") / max(np.isfinite(values).sum(), 1)
        ranks = np.nan_to_num(ranks - 0.5)
        found = np.array([ranks, np.abs(ranks), np.isnan(values)])
    return (found - found.mean(axis=1, keepdims=True)) * (np.ptp(found, axis=1, keepdims=True) > 0)


def _unbalanced_pair(columns: dict[str, Floats], weights: Floats) -> tuple[str, ...]:
    """Test products too, since an action may raise a column in some rows and lower it in others."""
    if len(columns) < 2:
        return ()
    values = np.array(list(columns.values()))
    sums = np.stack([values * each @ values.T for each in weights.T], axis=2)
    squares = np.stack([values**2 * each**2 @ values.T**2 for each in weights.T], axis=2)
    pairs = np.argwhere(np.triu(_is_unbalanced(sums, squares, len(values) ** 2), 1))
    return tuple([*columns][at] for at in pairs[0]) if len(pairs) else ()


def _is_unbalanced(sums: Floats, squares: Floats, tests: int) -> np.ndarray:
    """Whether one action is significantly above the mean and another below. Actions come last.

    One deviation is not enough, since an action that is closed to some rows deviates by itself.
    """
    scores, least = sums / np.sqrt(squares + 1e-300), norm.isf(_SIGNIFICANCE / (2 * tests))
    return (scores.max(axis=-1) > least) & (scores.min(axis=-1) < -least)
