"""Checks of the logs before learning: for a deterministic behaviour policy, and for leakage."""

import re
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.corpora.tables.log import DecisionLog
from mogp.decision.statistics import estimate
from mogp.learners.table.basis import Basis, CellBasis, membership
from mogp.learners.table.behaviour import Behaviour

# How actions were assigned: at random; by a fixed rule, which leaves nothing to compare; or by a
# pattern that the estimated propensities miss, which may be a rule too.
Assignment: TypeAlias = Literal["chance", "rule", "unmodelled"]

_SAMPLE = 8000
_CERTAIN = 0.999  # a propensity
_BINS = 64
_GIVEN_AWAY = 0.95  # of a variance
_PROPENSITY_NAME = re.compile(r"p$|p_?score|propensit|(.*[ _])?prob(ability)?$", re.IGNORECASE)


class Leak(NamedTuple):
    """A state column that reveals something which came after the decision."""

    column: str
    kind: Literal["action", "propensity", "outcome", "next state"]
    name: str = ""  # of the outcome, or of the next state's column

    @property
    def revealed(self) -> str:
        return {
            "action": "the action",
            "propensity": "the action's propensity",
            "outcome": f"the outcome {self.name}",
            "next state": f"the next step's {self.name}",
        }[self.kind]

    @property
    def advice(self) -> str:
        if self.kind == "propensity":
            return f"If {self.column} is the propensity, name it in --propensity."
        return f"Name the columns in --state, and {self.column} only if it was known beforehand."


def audit_actions(basis: Basis, behaviour: Behaviour, rng: np.random.Generator) -> Assignment:
    """How the logged actions depend on the state."""
    log = basis.log
    if log.propensities is not None and (log.propensities >= 0.95).mean() > 0.5:
        # Exploration this rare could not be told from none by the rows, so take the column's word.
        return "rule" if (log.propensities >= _CERTAIN).mean() > 0.99 else "chance"
    rows = rng.permutation(len(log.actions))[:_SAMPLE]
    actions, (features, index) = log.actions[rows], basis.encode(rows)
    if _is_deterministic(modelled := behaviour.probabilities(features)[index], actions):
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
    if _is_deterministic(chances, actions[held]):
        return "rule"
    ours, trees = (each.argmax(axis=1) != actions[held] for each in (modelled[held], chances))
    missed = estimate(1.0 * ours - trees).exceeds(ours.mean() / 4, alpha=0.01)
    return "unmodelled" if missed else "chance"


def _is_deterministic(chances: Floats, actions: Ints) -> bool:
    """Whether a classifier errs only where it is unsure. Random actions make it err everywhere."""
    wrong, sureness = chances.argmax(axis=1) != actions, chances.max(axis=1)
    guessing = 1 - np.bincount(actions).max() / len(actions)
    sure = sureness >= np.quantile(sureness, 0.3)
    return bool(wrong.mean() < 0.2 * guessing and wrong[sure].mean() <= 0.01 * guessing)


def find_leaks(log: DecisionLog, rng: np.random.Generator) -> dict[str, Leak]:
    """Each state column that all but reveals what came after it, and what it reveals."""
    schema, rows = log.schema, rng.permutation(len(log.actions))[: 2 * _SAMPLE]
    taken = log.actions[rows, None] == np.arange(len(schema.actions))
    targets = np.hstack([log.rewards[rows], taken[:, taken.sum(axis=0) >= 20]])
    targets = (targets - targets.mean(axis=0)) * (np.ptp(targets, axis=0) > 0)
    outcomes = schema.objectives.names
    continuing = rows[~log.last[rows]][:500]
    now, then, leaks = log.states[continuing], log.states[continuing + 1], {}
    for at, column in enumerate(schema.state):
        shown = _explained(_bins(log.states[rows, at], column.categories is not None), targets)
        if shown[len(outcomes) :].any():
            leaks[column.name] = Leak(column.name, "action")
        elif shown.any():
            leaks[column.name] = Leak(column.name, "outcome", outcomes[shown.argmax()])
        # It always equals what another column is one step later, but that one is no copy of it.
        later = (now[:, [at]] == then).all(axis=0) & (now[:, [at]] != now).any(axis=0)
        if later.any():
            leaks[column.name] = Leak(column.name, "next state", schema.state[later.argmax()].name)
    return leaks


def find_propensity(log: DecisionLog, assignment: Assignment) -> dict[str, Leak]:
    """A propensity that was left among the state, where with the rest it reveals the action.

    Its inverse sums over any action's rows to about the number of all the rows.
    """
    for column, values in zip(log.schema.state, log.states.T, strict=True):
        suspect = assignment != "chance" or _PROPENSITY_NAME.match(column.name)
        if suspect and ((values > 1e-12) & (values <= 1)).all() and np.ptp(values):
            sums = np.bincount(log.actions, 1 / values) / len(values)
            if np.abs(sums - 1).max() < 0.25:
                return {column.name: Leak(column.name, "propensity")}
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
