"""A model of the behaviour policy: the probability that the logs took an action in a state.

It estimates missing propensities, and keeps a policy to the actions that the logs tried in such a
state. It never sees an outcome, so one fit serves every fold.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.records import Record
from mogp.corpora.tables.log import DecisionLog
from mogp.learners.table.basis import Basis, CellBasis, ColumnBasis, States
from mogp.learners.table.regions import Region, partition

_SEEN = 5  # times that an action must have been taken in a recurring state
_EXPECTED = 100  # rows, out of the whole log, that the least allowed propensity amounts to
_LEAST = 0.005
# An action that is taken this often is allowed wherever it is not unusually rare.
_COMMON_ROWS, _COMMON_SHARE = 30, 0.04
_CELLS = 6_000_000  # rows x features of the sample that a logistic regression is fitted to
_TREE_CELLS = 2_000_000  # rows x columns x actions of the sample that regions are sought in
_PRIOR_VARIANCES = (1e-4, 1e-3, 0.01, 0.1, 1, 10, 100)


class Untried(Record):
    """A region in which the logs took an action never, or only by exception."""

    action: int
    region: Region


@dataclass(frozen=True)
class Behaviour:
    logits: Floats  # (features, actions)
    floors: Floats  # (features, 1 or actions): coefficients of the least allowed propensity
    untried: tuple[Untried, ...] = ()
    allow_untried: bool = False

    def tried(self, rows: Floats) -> Bools:
        """(rows, actions): False in an action's untried regions, unless that would leave none."""
        tried = np.ones((len(rows), self.logits.shape[1]), bool)
        for each in self.untried:
            tried[each.region.contains(rows), each.action] = False
        return tried | ~tried.any(axis=1, keepdims=True)

    def probabilities(self, states: States) -> Floats:
        logits = np.asfortranarray(states.features @ self.logits)  # quicker by columns
        return softmax(np.where(self.tried(states.rows), logits, -np.inf), axis=1)

    def allowed(self, states: States) -> Bools:
        """The likeliest action, and any other that the logs took often enough in such a state."""
        chances = self.probabilities(states)
        least = np.minimum(states.features @ self.floors, chances.max(axis=1, keepdims=True))
        return (chances >= least) | self.allow_untried

    def without_choice(self) -> "Behaviour":
        """One that allows only the likeliest action. Every floor is then 1."""
        return replace(self, floors=np.where(self.floors > 0, 1.0, 0))


def fit_behaviour(basis: Basis, rng: np.random.Generator) -> Behaviour:
    log, actions = basis.log, len(basis.log.schema.actions)
    if isinstance(basis, CellBasis):
        visits = np.zeros((basis.features.size, actions))
        np.add.at(visits, (basis.encode(np.arange(len(log.actions))).positions, log.actions), 1)
        return Behaviour(np.log(visits + 1e-9), (_SEEN - 0.5) / visits.sum(axis=1, keepdims=True))
    counts = np.bincount(log.actions)
    floors = np.zeros((basis.features.size, actions))
    floor = np.clip(_EXPECTED / counts.sum(), _LEAST, 0.25 / actions)
    shares = counts / counts.sum()
    is_common = (counts >= _COMMON_ROWS) | (shares >= _COMMON_SHARE)
    floors[0] = np.where(is_common, np.minimum(floor, shares / 10), floor)
    regions = Behaviour(np.zeros_like(floors), floors, tuple(_untried_regions(log, rng)))
    # Rows that had only one action say nothing of the choice among several.
    had_choice = np.flatnonzero(regions.tried(log.states).sum(axis=1) > 1)
    rows = had_choice if len(had_choice) >= _EXPECTED else np.arange(len(log.actions))
    return replace(regions, logits=_logistic_regression(basis, rows, rng))


def _untried_regions(log: DecisionLog, rng: np.random.Generator) -> Iterator[Untried]:
    """Grow a tree for each action, and keep the leaves in which its absence cannot be chance.

    A logistic regression alone would blur a rule such as "no loan under 21" into a slope.
    """
    if not log.states.size:
        return
    size = max(_TREE_CELLS // (log.states.shape[1] * len(log.schema.actions)), 4000)
    sample = rng.permutation(len(log.actions))[: min(size, 30_000)]
    # A search through every threshold of every column meets a run this unlikely only seldom.
    least_surprise = np.log(log.states[sample].size) + 2
    settings: dict[str, Any] = {
        "criterion": "entropy",
        "max_leaf_nodes": 24,
        "min_samples_leaf": 10,
    }
    settings["min_impurity_decrease"] = 6 / (np.log(2) * len(sample))  # 6 nats in all
    for action in range(len(log.schema.actions)):
        taken = log.actions == action
        for leaf in partition(log.schema, log.states[sample], 1 * taken[sample], **settings):
            inside, around = (taken[each.contains(log.states)] for each in leaf)
            rate = max(around.mean(), taken.mean())
            surprise = -len(inside) * np.log1p(-min(rate, 0.99))
            if surprise > least_surprise and inside.mean() <= min(_LEAST, rate / 50):
                yield Untried(action=action, region=leaf.region)


def _logistic_regression(basis: ColumnBasis, rows: Ints, rng: np.random.Generator) -> Floats:
    """Fit a multinomial logistic regression, with the penalty that best predicts held-out rows."""
    from sklearn.linear_model import LogisticRegression

    log, size = basis.log, basis.features.size
    examples = np.unique(log.actions, return_index=True)[1]  # so that every fit knows every action
    rows = np.union1d(examples, rng.permutation(rows)[: _CELLS // size])
    features = np.asarray(basis.encode(rows).features, np.float32)
    actions = log.actions[rows]
    held = (rng.permutation(len(rows)) % 4 == 0) & ~np.isin(rows, examples)
    model = LogisticRegression(warm_start=True, max_iter=60)

    def fit(x: Floats, y: Ints, variance: float) -> Floats:
        with warnings.catch_warnings(action="ignore"):  # a rough fit will do, as will rare actions
            model.set_params(C=variance).fit(x, y)
        logits = np.zeros((size, len(examples)))
        logits[:, -len(model.coef_) :] = model.coef_.T  # of two actions, only the second has any
        logits[0, -len(model.coef_) :] += model.intercept_
        return logits

    best, chosen, train = -np.inf, _PRIOR_VARIANCES[0], (features[~held], actions[~held])
    for variance in _PRIOR_VARIANCES:
        chances = log_softmax(features[held] @ fit(*train, variance), axis=1)
        if (score := chances[np.arange(held.sum()), actions[held]].sum()) < best:
            break
        best, chosen = score, variance
    return fit(features, actions, chosen)
