"""What the logs show before anything is learned: a rule behind them, or a column that leaks."""

import re
from typing import Literal, TypeAlias

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.corpora.tables.log import DecisionLog
from mogp.decision.statistics import estimate
from mogp.learners.table.basis import Basis, CellBasis, membership
from mogp.learners.table.behaviour import Behaviour

# By a rule the state decides the action, so the logs hold no comparison. Unmodelled is a pattern
# that the estimated propensities miss, and that may be a rule too.
Assignment: TypeAlias = Literal["chance", "rule", "unmodelled"]

PROPENSITY = "the action's propensity"
_SAMPLE = 8000
_CERTAIN = 0.999  # a propensity
_BINS = 64
_GIVEN_AWAY = 0.95  # of a variance
_PROPENSITY_NAME = re.compile(r"p$|p_?score|propensit|(.*[ _])?prob(ability)?$", re.IGNORECASE)


def audit_actions(basis: Basis, behaviour: Behaviour, rng: np.random.Generator) -> Assignment:
    """How the logged actions depend on the state."""
    log = basis.log
    if log.propensities is not None and (log.propensities >= 0.95).mean() > 0.5:
        # Exploration this rare could not be told from none by the rows, so take the column's word.
        return "rule" if (log.propensities >= _CERTAIN).mean() > 0.99 else "chance"
    rows = rng.permutation(len(log.actions))[:_SAMPLE]
    actions, (features, index) = log.actions[rows], basis.encode(rows)
    if _predicts(modelled := behaviour.probabilities(features)[index], actions):
        return "rule"
    if isinstance(basis, CellBasis) or log.propensities is not None or not log.states.size:
        return "chance"
    from sklearn.ensemble import RandomForestClassifier

    # Thresholds and their combinations, which a logistic regression would blur into chances.
    held, states = np.arange(len(rows)) % 3 == 0, log.states[rows].clip(-1e30, 1e30)
    forest = RandomForestClassifier(12, max_features=0.7, min_samples_leaf=2, max_depth=14)
    forest.set_params(random_state=rng.integers(2**31)).fit(states[~held], actions[~held])
    chances = np.zeros((held.sum(), len(log.schema.actions)))
    chances[:, forest.classes_] = forest.predict_proba(states[held])
    if _predicts(chances, actions[held]):
        return "rule"
    ours, trees = (each.argmax(axis=1) != actions[held] for each in (modelled[held], chances))
    missed = estimate(1.0 * ours - trees).exceeds(ours.mean() / 4, alpha=0.01)
    return "unmodelled" if missed else "chance"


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
    names += ["the action"] * len(schema.actions)
    going = rows[~log.last[rows]][:500]
    now, then, leaks = log.states[going], log.states[going + 1], {}
    for at, column in enumerate(schema.state):
        shown = _explained(_bins(log.states[rows, at], column.categories is not None), targets)
        if shown.any():
            leaks[column.name] = names[np.flatnonzero(shown)[-1]]
        # It always equals what another column is one step later, but that one is no copy of it.
        later = (now[:, [at]] == then).all(axis=0) & (now[:, [at]] != now).any(axis=0)
        if later.any():
            leaks[column.name] = f"the next step's {schema.state[later.argmax()].name}"
    return leaks


def find_propensity(log: DecisionLog, assignment: Assignment) -> dict[str, str]:
    """A propensity that was left among the state, where with the rest it reveals the action.

    Its inverse sums over any action's rows to about the number of all the rows.
    """
    for column, values in zip(log.schema.state, log.states.T, strict=True):
        suspect = assignment != "chance" or _PROPENSITY_NAME.match(column.name)
        if suspect and ((values > 1e-12) & (values <= 1)).all() and np.ptp(values):
            sums = np.bincount(log.actions, 1 / values) / len(values)
            if np.abs(sums - 1).max() < 0.25:
                return {column.name: PROPENSITY}
    return {}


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
