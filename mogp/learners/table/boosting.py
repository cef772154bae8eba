"""Blend the GP's Q with boosted trees, which find the steps and interactions that it smooths over.

One boosted model of (state, action) learns what the actions share, and one for each action then
learns what is left. Validation rows stop the boosting, and set the trees' share of the blend
(stacking; Breiman 1996). Only single decisions are boosted, since their targets never change.
"""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.core.arrays import Floats, Ints
from mogp.corpora.tables.log import DecisionLog
from mogp.learners.table.trees import LEAVES, Trees

MIN_ROWS = 300  # with fewer, validation cannot tell a better model from a luckier one
_MAX_ROWS = 60_000
_MIN_OWN_ROWS = 50  # an action with fewer training rows gets no trees of its own
_EXPLAINED = 1e-4  # the GP leaves less than this share of the variance: nothing is left to find
_MIN_T = 2  # the trees' share must be this many standard errors above 0
_SETTINGS = {
    **{"max_leaf_nodes": LEAVES, "learning_rate": 0.2, "min_samples_leaf": 10, "max_bins": 63},
    **{"max_iter": 150, "early_stopping": True, "n_iter_no_change": 8, "tol": 1e-4},
}


class Blend(NamedTuple):
    """Q is the GP's Q times `gp_shares`, plus the trees."""

    gp_shares: Floats  # (objectives,)
    trees: Trees | None


def fit_blend(log: DecisionLog, train: Ints, valid: Ints, gp_predictions: Floats) -> Blend:
    """Boost each objective, and weigh its trees against the GP on the `valid` rows.

    `gp_predictions` is (valid rows, objectives), from a GP that saw only the `train` rows.
    """
    import sklearn.ensemble  # noqa: F401 (its thread pool must be loaded before it is limited)

    shares, parts = np.zeros(log.rewards.shape[1]), []
    train = train[:: len(train) // _MAX_ROWS + 1]
    for at, gp in enumerate(gp_predictions.T):
        errors = log.rewards[valid, at] - gp
        variance = log.rewards[train, at].var()
        if not np.ptp(log.rewards[train, at]) or np.mean(errors**2) < _EXPLAINED * variance:
            continue
        with threadpool_limits(1):  # trees this small lose more to threads than they gain
            trees = _boost(log, at, train, valid)
        shares[at] = _stacking_share(
            errors, _at_logged(trees, log, valid)[:, at] - gp, log.users[valid]
        )
        parts += [trees.scaled(shares[at])] if shares[at] else []
    return Blend(1 - shares, Trees.sum(parts) if parts else None)


def average(blends: list[Blend]) -> Blend:
    """The folds' blends as one, for choosing actions. Averaging them lowers the trees' variance."""
    parts = [each.trees.contrasts().scaled(1 / len(blends)) for each in blends if each.trees]
    shares = np.mean([each.gp_shares for each in blends], axis=0)
    return Blend(shares, Trees.sum(parts) if parts else None)


def _boost(log: DecisionLog, objective: int, train: Ints, valid: Ints) -> Trees:
    """Boost one objective on (state, action), and then its residuals within each action."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    rows = np.concatenate([train, valid])
    is_train, actions = np.arange(len(rows)) < len(train), log.actions[rows]
    marks = np.arange(log.rewards.shape[1]) == objective
    spread = log.rewards[train, objective].std()
    indicators = np.eye(len(log.schema.actions), dtype=bool)
    features = np.hstack([log.states[rows], indicators[actions]])

    def fit(targets: Floats, used: np.ndarray) -> Trees:
        x = features[used & is_train]
        y = targets / spread
        x[:, np.isnan(x).all(axis=0)] = 0  # scikit-learn cannot bin a column that is all empty
        model = HistGradientBoostingRegressor(**_SETTINGS, random_state=0)
        model.fit(
            x, y[used & is_train], X_val=features[used & ~is_train], y_val=y[used & ~is_train]
        )
        return Trees.of(model, log.states.shape[1], indicators, marks).scaled(spread)

    parts = [fit(log.rewards[rows, objective], np.ones(len(rows), bool))]
    residuals = (log.rewards[rows] - _at_logged(parts[0], log, rows))[:, objective]
    for action, taken in enumerate(indicators[actions].T):
        if (taken & is_train).sum() >= _MIN_OWN_ROWS and (taken & ~is_train).any():
            parts.append(fit(residuals, taken).only_for(action))
    return Trees.sum(parts)


def _at_logged(trees: Trees, log: DecisionLog, rows: Ints) -> Floats:
    return trees.predict(log.states[rows])[np.arange(len(rows)), log.actions[rows]]


def _stacking_share(errors: Floats, differences: Floats, users: Ints) -> float:
    """The slope of the GP's errors on the trees' differences from it, or 0 if not significant."""
    by_user = np.bincount(users, errors * differences)
    if by_user.sum() <= _MIN_T * np.linalg.norm(by_user):
        return 0.0
    return float(min(1, by_user.sum() / (differences @ differences)))
