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

# Chances of a false alarm, over all columns. The first is shared evenly. The second goes to the
# columns that predict an outcome, as those do the harm (weighted Bonferroni; Genovese et al. 2006).
_SURE, _SUSPECT = 0.003, 0.03
_SAMPLE, _PAIR_SAMPLE = 100_000, 10_000  # rows
_CATEGORIES = 10  # only a column's commonest categories are tested


class Imbalance(NamedTuple):
    moved: list[str]  # beyond reasonable doubt
    suspects: list[str]  # on weaker evidence
    pair: tuple[str, ...]  # two other columns whose relation the action changes, if any


def find_imbalance(log: DecisionLog, rng: np.random.Generator) -> Imbalance:
    """Test every column of the state. Without propensities, all rows had the same chances."""
    if not log.states.size:
        return Imbalance([], [], ())
    rows = rng.permutation(len(log.actions))[:_SAMPLE]
    weights = _centred_weights(log, rows)
    users = np.unique(np.repeat(log.users, log.lengths)[rows], return_inverse=True)[1]
    by_user = membership(users, users.max() + 1)
    summaries = [_summaries(each, log.states[rows, at]) for at, each in enumerate(log.schema.state)]
    names = np.array([column.name for column in log.schema.state])
    levels = np.array([each[0] for each in summaries])
    strict = _SURE / sum(map(len, summaries))
    moved = np.zeros(len(names), bool)
    for at, values in enumerate(summaries):
        sums = np.array([by_user @ (weights * each[:, None]) for each in values])
        moved[at] = _p_values(sums.sum(axis=1), (sums**2).sum(axis=1)).min() < strict

    outcomes = log.rewards[rows]
    squares = _squared_correlations(log.actions[rows], outcomes, levels)
    lenient = strict + _SUSPECT * squares.max(axis=1) / max(squares.max(axis=1).sum(), 0.1)
    sums = np.zeros((by_user.shape[0], len(names)))
    for outcome in np.unique(closest := squares.argmax(axis=1)):
        contrast = _effect_contrast(outcomes[:, outcome], levels, weights)
        sums[:, closest == outcome] = by_user @ (levels[closest == outcome] * contrast).T
    scores = sums.sum(axis=0) / np.sqrt((sums**2).sum(axis=0) + 1e-300)
    suspect = 2 * norm.sf(np.abs(scores)) < lenient

    pair: list[int] = []
    if users.max() + 1 == len(rows):  # the test of pairs needs independent rows
        thresholds = np.add.outer(lenient, lenient) / len(names) * np.outer(~moved, ~moved)
        pair = _unbalanced_pair(levels[:, :_PAIR_SAMPLE], weights[:_PAIR_SAMPLE], thresholds)
    return Imbalance(names[moved].tolist(), names[suspect].tolist(), tuple(names[pair].tolist()))


def _centred_weights(log: DecisionLog, rows: Ints) -> Floats:
    """(rows, actions): 1 / propensity for the action that was taken, less each action's mean."""
    actions = log.actions[rows]
    shares = np.bincount(log.actions) / len(log.actions)
    chances = shares[actions] if log.propensities is None else log.propensities[rows]
    weights = (actions[:, None] == np.arange(len(shares))) / chances[:, None]
    return weights - weights.mean(axis=0)


def _squared_correlations(actions: Ints, outcomes: Floats, levels: Floats) -> Floats:
    """(columns, outcomes): the share of each outcome's variance that each column explains."""
    counts = np.bincount(actions).clip(1)
    means = np.array([np.bincount(actions, each) for each in outcomes.T]) / counts
    residuals = outcomes - means.T[actions]
    norms = np.outer(
        np.linalg.norm(levels, axis=1), np.linalg.norm(outcomes - outcomes.mean(0), axis=0)
    )
    return (levels @ residuals / (norms + 1e-300)) ** 2


def _effect_contrast(outcome: Floats, levels: Floats, weights: Floats) -> Floats:
    """(rows,): a contrast of the actions that follows their effects on this outcome.

    A column that follows the outcome moves where the outcome does, so this contrast finds it far
    sooner than a difference in means. The effects are those left after regressing on the columns,
    which makes them independent of any imbalance that is only chance.
    """
    residuals = outcome - outcome.mean()
    residuals -= np.linalg.lstsq(levels @ levels.T, levels @ residuals)[0] @ levels
    terms, products = np.vstack([np.ones(len(outcome)), levels]), weights * residuals[:, None]
    sums, squares = terms @ products, terms**2 @ products**2
    # An interaction counts only if it passes the universal threshold (Donoho and Johnstone 1994).
    is_kept = sums**2 > 2 * np.log(sums.size) * squares
    is_kept[0] = True
    effects = is_kept * sums / (terms**2 @ weights**2 + 1e-300)
    return (terms.T @ effects * weights).sum(axis=1)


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


def _unbalanced_pair(levels: Floats, weights: Floats, thresholds: Floats) -> list[int]:
    """Test products too, since an action may raise a column in some rows and lower it in others."""
    sums = np.stack([levels * each @ levels.T for each in weights.T], axis=2)
    squares = np.stack([levels**2 * each**2 @ levels.T**2 for each in weights.T], axis=2)
    pairs = np.argwhere(np.triu(_p_values(sums, squares) < thresholds, 1))
    return pairs[0].tolist() if len(pairs) else []


def _p_values(sums: Floats, squares: Floats) -> Floats:
    """Test that one action lies above the mean and another below it. Actions are the last axis.

    One deviation is not enough, since an action that is closed to some rows deviates by itself.
    """
    scores = sums / np.sqrt(squares + 1e-300)
    return 2 * norm.sf(np.minimum(scores.max(axis=-1), -scores.min(axis=-1)))
