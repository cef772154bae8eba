"""The features of a log's states, and the sufficient statistics of the regressions on them."""

from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from mogp.core.arrays import Floats, Ints
from mogp.corpora.tables.log import DecisionLog
from mogp.gp.actions import ActionPosterior, FeaturePosterior, TabularPosterior
from mogp.gp.columns import CellFeatures, ColumnFeatures, distinct_rows
from mogp.learners.table.trees import Trees

Features: TypeAlias = ColumnFeatures | CellFeatures
Matrix: TypeAlias = Floats | sparse.sparray

_MAX_CELLS = 4096
_MIN_VISITS, _MANY_VISITS = 20, 100  # rows for each distinct state, on average
_ERROR_RATIO = 0.95  # the columns' error must be under this share of the tabular basis's
_SAMPLE = 50_000  # rows that the feature map is fitted to
_SAMPLED_STATES = 2048
_OPERATIONS = 1e8  # actions x features^3, the cost of one factorisation


@dataclass(frozen=True)
class States:
    """Some states with their features. Row i is `rows[positions[i]]`, and likewise its features."""

    rows: Floats
    features: Matrix
    positions: Ints
    predictions: dict[Trees, Floats] = field(default_factory=dict)  # kept, as trees are slow

    @classmethod
    def of(cls, rows: Floats, features: Features) -> Self:
        return cls(features.cells if isinstance(features, CellFeatures) else rows, *features(rows))


@dataclass(frozen=True)
class Moments:
    """Sufficient statistics: sums over the rows of some episodes whose next state is known.

    With z a row's rewards followed by the next state's features, any Bellman target is a linear
    function of z. So no fit and no backup has to go through the rows again.
    """

    grams: Floats  # (actions, features, features), or for cells the counts (states, actions)
    sums: Matrix  # (features x actions, z)
    squares: Matrix  # (z, z)
    first: Floats  # (features,): summed over the episodes' first rows
    episodes: int
    rows: int

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(lambda a, b: a + b, vars(self).values(), vars(other).values()))


class ColumnBasis:
    """Smooth features of the columns. V is computed at a sample of the logged states."""

    least_variance = 0.0

    def __init__(self, log: DecisionLog, rng: np.random.Generator) -> None:
        self.log = log
        sample = log.states[rng.permutation(len(log.states))[:_SAMPLE]]
        budget = int((_OPERATIONS / len(log.schema.actions)) ** (1 / 3))
        self.features = ColumnFeatures.fit(sample, log.schema.categorical, budget, rng)
        self.sampled_states = States.of(sample[:_SAMPLED_STATES], self.features)
        self._sampled = x = np.asarray(self.sampled_states.features)
        self.frequencies = np.full(len(x), 1 / len(x))
        self.projector = self._solve(x.T @ x, x.T)  # from values at those states to coefficients

    def encode(self, rows: Ints) -> States:
        return States.of(self.log.states[rows], self.features)

    def moments(self, episodes: Ints) -> Moments:
        log = self.log
        size = self.features.size
        actions = len(self.log.schema.actions)
        width = log.rewards.shape[1] + size * log.sequential
        grams, sums = np.zeros((actions, size, size)), np.zeros((size, actions, width))
        squares, first = np.zeros((width, width)), np.zeros(size)
        for chunk, rows in log.chunks(episodes):
            features = np.ascontiguousarray(self.encode(rows).features)
            first += features[np.cumsum(log.lengths[chunk]) - log.lengths[chunk]].sum(axis=0)
            z = log.rewards[rows]
            if log.sequential:
                z = np.hstack([z, np.roll(features, -1, axis=0) * ~log.last[rows, None]])
            for action in range(actions):
                taken = (log.actions[rows] == action) & log.complete[rows]
                x, y = features[taken], z[taken]
                grams[action] += x.T @ x
                sums[:, action] += x.T @ y
                squares += y.T @ y
        return Moments(
            grams, sums.reshape(-1, width), squares, first, len(episodes), int(grams[:, 0, 0].sum())
        )

    def posterior(self, moments: Moments) -> ActionPosterior:
        return FeaturePosterior(moments.grams, self.features.groups)

    def ratios(self, moments: Moments, visits: Floats) -> Floats:
        """Coefficients of the density ratio: these visits to a state over the logs' visits."""
        return self._solve(moments.grams.sum(axis=0), self._sampled.T @ visits * moments.episodes)

    @staticmethod
    def _solve(gram: Floats, right: Floats) -> Floats:
        ridge = np.append(1e-9, np.full(len(gram) - 1, 0.1))  # next to none on the constant
        return np.linalg.solve(gram + np.diag(ridge), right)


class CellBasis:
    """A tabular basis: an indicator for each distinct state (a cell). V is computed at all."""

    # A floor on the prior variance of each (state, action) pair, so that 20 rows weigh as much as
    # the prior. The commonest pairs often have the least noise, and would drive it to 0.
    least_variance = 0.05

    def __init__(self, log: DecisionLog, first: Ints, index: Ints) -> None:
        order = np.argsort(-np.bincount(index), kind="stable")
        self.log, self._index = log, np.argsort(order)[index]
        self.features = CellFeatures(log.states[first[order]], log.schema.categorical)
        self.projector = sparse.eye_array(len(first))
        self.sampled_states = States(self.features.cells, self.projector, np.arange(len(first)))
        self.frequencies = np.bincount(self._index) / len(index)

    def encode(self, rows: Ints) -> States:
        return States(self.features.cells, self.projector, self._index[rows])

    def moments(self, episodes: Ints) -> Moments:
        log = self.log
        size = self.features.size
        actions = len(self.log.schema.actions)
        rows = log.rows_of(episodes)
        rows = rows[log.complete[rows]]
        continuing = np.flatnonzero(~log.last[rows])
        following = (np.ones(len(continuing)), (continuing, self._index[rows[continuing] + 1]))
        parts = [log.rewards[rows], following]
        shapes = [log.rewards[rows].shape, (len(rows), size)]
        z = sparse.hstack(list(map(sparse.csr_array, parts, shapes)), format="csr")
        pairs = self._index[rows] * actions + log.actions[rows]
        return Moments(
            np.bincount(pairs, minlength=size * actions).reshape(size, actions).astype(float),
            (membership(pairs, size * actions) @ z).tocsr(),
            (z.T @ z).tocsr(),
            np.bincount(self._index[log.starts[episodes]], minlength=size).astype(float),
            len(episodes),
            len(rows),
        )

    def posterior(self, moments: Moments) -> ActionPosterior:
        return TabularPosterior(moments.grams)

    def ratios(self, moments: Moments, visits: Floats) -> Floats:
        return visits * moments.episodes / np.maximum(moments.grams.sum(axis=1, keepdims=True), 1)


Basis: TypeAlias = ColumnBasis | CellBasis


def choose_basis(log: DecisionLog, rng: np.random.Generator) -> Basis:
    """Choose the tabular basis for episodes whose states recur, and the columns' otherwise.

    Tabular backups lose nothing to a projection, but learn nothing from similar states. So with
    few visits to each state, the columns are used if they predict held-out rewards clearly better.
    """
    most = min(_MAX_CELLS, len(log.states) // _MIN_VISITS)
    if not log.sequential or len(distinct_rows(log.states[: 4 * most + 1])[0]) > most:
        return ColumnBasis(log, rng)
    first, index = distinct_rows(log.states)
    if len(first) > most:
        return ColumnBasis(log, rng)
    cells = CellBasis(log, first, index)
    if len(index) >= _MANY_VISITS * len(first):
        return cells
    columns = ColumnBasis(log, rng)
    return columns if _reward_error(columns) < _ERROR_RATIO * _reward_error(cells) - 1e-4 else cells


def _reward_error(basis: Basis) -> float:
    """The share of the rewards' variance that is left unexplained in held-out episodes."""
    log, episodes = basis.log, np.arange(len(basis.log.lengths))
    moments = basis.moments(episodes[episodes % 5 > 0])
    held = log.rows_of(episodes[::5])
    states = basis.encode(held)
    prior = basis.posterior(moments)
    errors = []
    for at, rewards in enumerate(log.rewards.T):
        target = np.eye(1, moments.sums.shape[1], at)[0]
        sums = (moments.sums @ target).reshape(basis.features.size, -1)
        posterior = prior.with_fitted_prior(
            sums, target @ moments.squares @ target, basis.least_variance
        )
        q = predict(states.features, posterior.mean(sums[..., None]))
        means = q[states.positions, log.actions[held], 0]
        errors.append(
            np.mean((rewards[held] - means) ** 2) / rewards.var() if np.ptp(rewards) else 0
        )
    return float(np.mean(errors))


def predict(features: Matrix, coefficients: Floats) -> Floats:
    """(rows, features) times (features, ...)."""
    if isinstance(features, sparse.dia_array):  # the identity: the rows are the cells themselves
        return coefficients
    flat = coefficients.reshape(len(coefficients), -1)
    return (features @ flat).reshape(features.shape[0], *coefficients.shape[1:])


def membership(groups: Ints, count: int) -> sparse.csc_array:
    """(groups, rows): a product with it adds up the rows of each group."""
    rows = len(groups)
    return sparse.csc_array((np.ones(rows), groups, np.arange(rows + 1)), (count, rows))
