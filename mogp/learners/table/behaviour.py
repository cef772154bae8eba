"""A model of the behaviour policy: the probability that the logs took an action in a state.

It estimates missing propensities, and rules out actions that were seldom taken. It never sees
an outcome, so one fit serves every fold.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from mogp.core.arrays import Bools, Floats, Ints
from mogp.learners.table.basis import Basis, CellBasis, ColumnBasis, Matrix

_SEEN = 5  # times that an action must have been taken in a recurring state
_EXPECTED = 100  # rows, out of the whole log, that the least allowed propensity amounts to
_LEAST = 0.005
_CELLS = 6_000_000  # rows x features of the sample that a logistic regression is fitted to
_PRIOR_VARIANCES = (1e-4, 1e-3, 0.01, 0.1, 1, 10, 100)


@dataclass(frozen=True)
class Behaviour:
    logits: Floats  # (features, actions)
    floors: Floats  # (features,): their product with a state's features is its least propensity

    def probabilities(self, features: Matrix) -> Floats:
        return softmax(np.asfortranarray(features @ self.logits), axis=1)  # quicker by columns

    def allowed(self, features: Matrix) -> Bools:
        """The likeliest action, and any other that the logs took often enough in such a state."""
        chances = self.probabilities(features)
        return chances >= np.minimum(features @ self.floors, chances.max(axis=1))[:, None]

    def without_choice(self) -> "Behaviour":
        """One that allows only the likeliest action. Every floor is then 1."""
        return Behaviour(self.logits, np.where(self.floors > 0, 1.0, 0))


def fit_behaviour(basis: Basis, rng: np.random.Generator) -> Behaviour:
    log = basis.log
    if isinstance(basis, CellBasis):
        counts = np.zeros((basis.features.size, len(log.schema.actions)))
        np.add.at(counts, (basis.encode(np.arange(len(log.actions))).positions, log.actions), 1)
        floors = (_SEEN - 0.5) / counts.sum(axis=1)
        return Behaviour(np.log(counts + 1e-9), floors)
    floors = np.zeros(basis.features.size)
    floors[0] = np.clip(_EXPECTED / len(log.actions), _LEAST, 0.25 / len(log.schema.actions))
    return Behaviour(_logistic_regression(basis, rng), floors)


def _logistic_regression(basis: ColumnBasis, rng: np.random.Generator) -> Floats:
    """Fit a multinomial logistic regression, with the penalty that best predicts held-out rows."""
    from sklearn.linear_model import LogisticRegression

    log, size = basis.log, basis.features.size
    examples = np.unique(log.actions, return_index=True)[1]  # so that every fit knows every action
    rows = np.union1d(examples, rng.permutation(len(log.actions))[: _CELLS // size])
    features, actions = np.asarray(basis.encode(rows).features, np.float32), log.actions[rows]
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
