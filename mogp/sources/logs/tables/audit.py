"""What the logs show before anything is learned: a rule behind them, or a column that leaks."""

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.sources.logs.tables.basis import Basis, CellBasis, membership
from mogp.sources.logs.tables.behaviour import Behaviour
from mogp.sources.logs.tables.log import DecisionLog

_SAMPLE = 8000
_CERTAIN = 0.999  # a propensity
_BINS = 64
_GIVEN_AWAY = 0.95  # of a variance


def follows_a_rule(basis: Basis, behaviour: Behaviour, rng: np.random.Generator) -> bool:
    """Whether the state decided the action, so that the logs hold no comparison."""
    log = basis.log
    if log.propensities is not None and (log.propensities >= 0.95).mean() > 0.5:
        # Exploration this rare could not be told from none by the rows, so take the column's word.
        return bool((log.propensities >= _CERTAIN).mean() > 0.99)
    rows = rng.permutation(len(log.actions))[:_SAMPLE]
    actions, (features, index) = log.actions[rows], basis.encode(rows)
    if _predicts(behaviour.probabilities(features)[index], actions):
        return True
    if isinstance(basis, CellBasis) or log.propensities is not None or not log.states.size:
        return False
    from sklearn.ensemble import RandomForestClassifier

    # Thresholds and their combinations, which a logistic regression would blur into chances.
    held, states = np.arange(len(rows)) % 3 == 0, log.states[rows].clip(-1e30, 1e30)
    forest = RandomForestClassifier(12, max_features=0.7, min_samples_leaf=2, max_depth=14)
    forest.set_params(random_state=rng.integers(2**31)).fit(states[~held], actions[~held])
    chances = np.zeros((held.sum(), len(log.schema.actions)))
    chances[:, forest.classes_] = forest.predict_proba(states[held])
    return _predicts(chances, actions[held])


def _predicts(chances: Floats, actions: Ints) -> bool:
    """A model of a rule errs only near the rule's edges. Exploration errs everywhere."""
    wrong, sureness = chances.argmax(axis=1) != actions, chances.max(axis=1)
    guessing = 1 - np.bincount(actions).max() / len(actions)
    sure = sureness >= np.quantile(sureness, 0.3)
    return bool(wrong.mean() < 0.2 * guessing and wrong[sure].mean() <= 0.01 * guessing)


def find_leaks(log: DecisionLog, rng: np.random.Generator) -> dict[str, str]:
    """Each state column that all but reveals what came after it, and what it reveals."""
    schema, rows = log.schema, rng.permutation(len(log.actions))[: 2 * _SAMPLE]
    taken = log.actions[rows, None] == np.arange(len(schema.actions))
    targets = np.hstack([log.rewards[rows], taken[:, taken.sum(axis=0) >= 20]])
    targets = (targets - targets.mean(axis=0)) * (np.ptp(targets, axis=0) > 0)
    names = [f"the outcome {name}" for name in schema.objectives.names]
    going = rows[~log.last[rows]][:500]
    now, then, leaks = log.states[going], log.states[going + 1], {}
    for at, column in enumerate(schema.state):
        shown = _explained(_bins(log.states[rows, at], column.categories is not None), targets)
        if len(found := np.flatnonzero(shown)):
            leaks[column.name] = names[found[0]] if found[0] < len(names) else "the action"
        # It always equals what another column is one step later, but that one is no copy of it.
        later = (now[:, [at]] == then).all(axis=0) & (now[:, [at]] != now).any(axis=0)
        if later.any():
            leaks[column.name] = f"the next step's {schema.state[later.argmax()].name}"
    return leaks


def _bins(values: Floats, categorical: bool) -> Ints:
    distinct, codes = np.unique(values, return_inverse=True)
    if categorical or len(distinct) <= _BINS:
        return codes
    tops = np.nanquantile(values, np.arange(1, _BINS) / _BINS)
    return np.unique(np.searchsorted(tops, values), return_inverse=True)[1]


def _explained(bins: Ints, targets: Floats) -> Bools:
    """Whether the bin accounts for nearly all of each centred target, by the adjusted R^2."""
    counts = np.bincount(bins)
    if 3 * len(counts) > len(bins):
        return np.zeros(targets.shape[1], bool)
    total = np.einsum("rt,rt->t", targets, targets)
    between = (1 / counts) @ (membership(bins, len(counts)) @ targets) ** 2
    left = (total - between) / (len(bins) - len(counts))
    return (total > 0) & (left < (1 - _GIVEN_AWAY) * total / (len(bins) - 1))
