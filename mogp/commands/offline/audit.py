"""Checks of the logs before learning: for a deterministic behaviour policy, and for leakage."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.corpora.tables.log import DecisionLog
from mogp.decision.statistics import estimate
from mogp.decision.wording import listing
from mogp.learners.table.basis import Basis, CellBasis, States, membership
from mogp.learners.table.behaviour import Behaviour

# How actions were assigned: at random; by a fixed rule, which leaves nothing to compare; or by a
# pattern that the estimated propensities miss, which may be a rule too.
Assignment: TypeAlias = Literal["chance", "rule", "unmodelled"]
Classifier: TypeAlias = Callable[[Floats], Floats]  # states -> each action's probability

_SAMPLE = 8000
_NAMED = 4  # the most columns that a message names
_CERTAIN = 0.999  # a propensity this high means that no other action had a chance
_BINS = 64
_GIVEN_AWAY = 0.95  # a column that explains this share of a variance reveals it
_PROPENSITY_NAME = re.compile(r"p$|p_?score|propensit|(.*[ _])?prob(ability)?$", re.IGNORECASE)


class Leak(NamedTuple):
    """State columns that reveal something which came after the decision."""

    columns: tuple[str, ...]
    kind: Literal["action", "propensity", "outcome", "next state"]
    name: str = ""  # of the outcome, or of the next state's column

    @property
    def finding(self) -> str:
        revealed = {
            "action": "the action",
            "propensity": "the action's propensity",
            "outcome": f"the outcome {self.name}",
            "next state": f"the next step's {self.name}",
        }[self.kind]
        if len(self.columns) == 1:
            return f"The column {self.columns[0]} gives away {revealed}"
        return f"The columns {listing(self.columns)} together give away {revealed}"

    @property
    def advice(self) -> str:
        if self.kind == "propensity":
            return f"If {self.columns[0]} is the propensity, name it in --propensity."
        subject = self.columns[0] if len(self.columns) == 1 else "one of them"
        return f"If {subject} was known only after the decision, name it in --ignore."


class Audit(NamedTuple):
    assignment: Assignment
    leaks: list[Leak]  # any that concerns the action comes first


def audit(basis: Basis, behaviour: Behaviour, rng: np.random.Generator) -> Audit:
    log = basis.log
    leaks = _single_leaks(log, rng)
    assignment, decisive = _assignment(basis, behaviour, rng)
    if log.propensities is None and (propensity := _find_propensity(log, assignment)):
        leaks = [propensity, *(each for each in leaks if each.columns != propensity.columns)]
    elif decisive and not any(leak.kind == "action" for leak in leaks):
        leaks.append(Leak(decisive, "action"))
    return Audit(
        assignment, sorted(leaks, key=lambda leak: leak.kind not in ("action", "propensity"))
    )


def _assignment(
    basis: Basis, behaviour: Behaviour, rng: np.random.Generator
) -> tuple[Assignment, tuple[str, ...]]:
    """How the logged actions depend on the state, and the columns that a rule goes by."""
    log = basis.log
    if log.propensities is not None and (log.propensities >= 0.95).mean() > 0.5:
        # Exploration this rare could not be told from none by the rows, so take the column's word.
        return "rule" if (log.propensities >= _CERTAIN).mean() > 0.99 else "chance", ()
    rows = rng.permutation(len(log.actions))[:_SAMPLE]
    states, actions = log.states[rows], log.actions[rows]

    def modelled(states: Floats) -> Floats:
        encoded = States.of(states, basis.features)
        return behaviour.probabilities(encoded)[encoded.positions]

    if _is_deterministic(chances := modelled(states), actions):
        is_tabular = isinstance(basis, CellBasis)  # a shuffled column would make unknown cells
        return "rule", () if is_tabular else _find_decisive_columns(
            log, modelled, states, actions, rng
        )
    if isinstance(basis, CellBasis) or log.propensities is not None or not log.states.size:
        return "chance", ()
    held = np.arange(len(rows)) % 3 == 0
    forest = _fit_forest(states[~held], actions[~held], chances.shape[1], rng)
    states, actions, chances = states[held], actions[held], chances[held]
    if _is_deterministic(by_trees := forest(states), actions):
        return "rule", _find_decisive_columns(log, forest, states, actions, rng)
    ours, theirs = (each.argmax(axis=1) != actions for each in (chances, by_trees))
    if estimate(1.0 * ours - theirs).exceeds(ours.mean() / 4, alpha=0.01):
        return "unmodelled", _find_decisive_columns(log, forest, states, actions, rng)
    return "chance", ()


def _fit_forest(states: Floats, actions: Ints, count: int, rng: np.random.Generator) -> Classifier:
    """Trees find thresholds and their combinations, which a logistic regression would blur."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(12, max_features=0.7, min_samples_leaf=2, max_depth=14)
    forest.set_params(random_state=rng.integers(2**31)).fit(states.clip(-1e30, 1e30), actions)

    def chances(states: Floats) -> Floats:
        return forest.predict_proba(states.clip(-1e30, 1e30)) @ np.eye(count)[forest.classes_]

    return chances


def _find_decisive_columns(
    log: DecisionLog, classify: Classifier, states: Floats, actions: Ints, rng: np.random.Generator
) -> tuple[str, ...]:
    """The columns that a classifier of the action depends on, by permutation importance."""
    states, actions, losses = states[:1000], actions[:1000], []
    for at in range(states.shape[1]):
        shuffled = states.copy()
        shuffled[:, at] = rng.permutation(states[:, at])
        losses.append(np.mean(classify(shuffled).argmax(axis=1) != actions))
    rises = np.array(losses) - np.mean(classify(states).argmax(axis=1) != actions)
    order = np.argsort(-rises, kind="stable")[:_NAMED]
    return tuple(log.schema.state[at].name for at in sorted(order) if rises[at] > rises.max() / 5)


def _is_deterministic(chances: Floats, actions: Ints) -> bool:
    """Whether a classifier errs only where it is unsure. Random actions make it err everywhere."""
    wrong = chances.argmax(axis=1) != actions
    sureness = chances.max(axis=1)
    guessing = 1 - np.bincount(actions).max() / len(actions)
    sure = sureness >= np.quantile(sureness, 0.3)
    return bool(wrong.mean() < 0.2 * guessing and wrong[sure].mean() <= 0.01 * guessing)


def _single_leaks(log: DecisionLog, rng: np.random.Generator) -> list[Leak]:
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
            leaks[column.name] = Leak((column.name,), "action")
        elif shown.any():
            leaks[column.name] = Leak((column.name,), "outcome", outcomes[shown.argmax()])
        # It always equals what another column is one step later, but that one is no copy of it.
        later = (now[:, [at]] == then).all(axis=0) & (now[:, [at]] != now).any(axis=0)
        if later.any():
            leaks[column.name] = Leak(
                (column.name,), "next state", schema.state[later.argmax()].name
            )
    return list(leaks.values())


def _find_propensity(log: DecisionLog, assignment: Assignment) -> Leak | None:
    """A propensity that was left among the state, where with the rest it reveals the action.

    Its inverse sums over any action's rows to about the number of all the rows.
    """
    for column, values in zip(log.schema.state, log.states.T, strict=True):
        suspect = assignment != "chance" or _PROPENSITY_NAME.match(column.name)
        if suspect and ((values > 1e-12) & (values <= 1)).all() and np.ptp(values):
            sums = np.bincount(log.actions, 1 / values) / len(values)
            if np.abs(sums - 1).max() < 0.25:
                return Leak((column.name,), "propensity")
    return None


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
