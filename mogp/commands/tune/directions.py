"""Decides whether more or less of each outcome is better."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.surrogate import matching_terms
from mogp.core.arrays import Floats
from mogp.core.tables import column_key
from mogp.core.task import Objectives
from mogp.decision.evidence import SUCCESS
from mogp.decision.results import Criteria, Requirement

_CLEAR_CORRELATION = 0.5


def find_directions(
    config: SearchConfig, names: Sequence[str], criteria: Criteria, positions: Floats, means: Floats
) -> tuple[Objectives, list[str]]:
    """Return the outcomes, with a scale of -1 where less is better, and those that are unknown.

    Where the user has not said, an outcome that is named after a term should go the way in which
    that term's weight is seen to push it. `means` is (outcomes, trials).
    """
    space = config.space
    signs = _stated_directions(config, names, criteria)
    term_of = matching_terms(space.terms, names)
    log_weights = np.c_[np.zeros(len(positions)), positions]
    relative_weights = log_weights - log_weights.mean(axis=1, keepdims=True)
    for name, values in zip(names, means, strict=True):
        if name not in signs and name in term_of:
            correlation = _spearman(relative_weights[:, term_of[name]], values)
            if abs(correlation) >= _CLEAR_CORRELATION:
                signs[name] = 1 if correlation > 0 else -1
    unknown = [name for name in names if name not in signs]
    for name in unknown:  # the search needs some direction, and a check withholds the answer
        is_penalty = name in term_of and space.start[space.terms[term_of[name]]] < 0
        signs[name] = -1 if is_penalty else 1
    return Objectives(names=tuple(names), scales=tuple(signs[name] for name in names)), unknown


def _stated_directions(
    config: SearchConfig, names: Sequence[str], criteria: Criteria
) -> dict[str, int]:
    """The sign of each outcome that the options settle. Later options override earlier ones."""
    # A task's objectives are rewards, and a list of the costs implies that the rest are gains.
    rest_are_gains = config.episodes is not None or (config.costs and not config.gains)
    signs = dict.fromkeys(names if rest_are_gains else [SUCCESS], 1)
    signs |= {each.objective: _direction(each) for each in reversed(criteria.require)}
    for listed, sign in ((config.gains, 1), (config.costs, -1)):
        keys = set(map(column_key, listed))
        signs |= {name: sign for name in names if column_key(name) in keys}
    return signs | {criteria.minimize or "": -1, criteria.maximize or "": 1}


def _direction(requirement: Requirement) -> int:
    side = 1 if requirement.is_floor else -1
    return -side if requirement.event is not None and "<" in requirement.event.relation else side


def _spearman(first: Floats, second: Floats) -> float:
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])
