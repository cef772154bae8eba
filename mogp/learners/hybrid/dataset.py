"""What cross-validation needs of a set of logs, whether of dialogue acts or of observations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mogp.core.arrays import Floats, Ints
from mogp.core.conventions import Conventions
from mogp.core.task import Objectives
from mogp.learners.hybrid.models.combination import (
    Combination,
    DecisionCounts,
    LinearPolicy,
    Models,
)
from mogp.learners.hybrid.models.decisions import Decisions, Rewards
from mogp.learners.hybrid.models.maxent import fit_maxent
from mogp.learners.hybrid.models.sarsa import fit_q

# The paper's candidates for u, the value assumed for unseen states: constants (U), and offsets
# from the Q of stopping (UO). They suit rewards that add up to at most PAPER_RANGE.
PAPER_RANGE = 332.0
UNSEEN_STATE_VALUES = (0.0, 40.0, 80.0, 100.0)
OFFSETS = (-300.0, -100.0, -60.0, -40.0, -20.0, -10.0, -5.0, 0.0)
TRUE_USER = "true"  # the name of the simulator that made a synthetic corpus

Measures: TypeAlias = dict[str, Floats]  # scores by name, each with one number for each call


class Rollouts(NamedTuple):
    measures: Measures
    totals: Floats  # (calls, objectives): raw rewards, for a sweep of the weights
    discounted: Floats
    counts: DecisionCounts
    until_offer: Measures | None = None  # the measures of each call up to its first offer


Simulator: TypeAlias = Callable[[LinearPolicy, int, int], Rollouts]  # (policy, calls, seed)


@dataclass(frozen=True)
class SimulatedUsers:
    """Simulators learned from one fold. The main one, first, scores policies. Others check it."""

    simulators: Mapping[str, Simulator]
    user_surprisal: float | None = None

    @property
    def main(self) -> Simulator:
        return next(iter(self.simulators.values()))


@dataclass(frozen=True)
class LoggedScores:
    """How the logged dialogues themselves score."""

    users: Ints
    systems: list[str]
    whole: Measures
    until_offer: Measures | None = None
    correlations: dict[str, float] = field(default_factory=dict)  # of each score with success


class Dataset(ABC):
    name: str
    synthetic: bool
    conventions: Conventions
    decisions: Decisions
    rewards: Rewards  # a column for each of Q's objectives
    end_action: int | None
    mix: Floats  # the weight of each of Q's objectives, for the policies in the tables
    score: str  # the measure that scores those policies
    objectives: Objectives  # what a sweep of the weights trades off
    logged: LoggedScores
    notes: tuple[str, ...]  # how the logs were read, and cautions about them
    has_outcome: bool = True  # without an outcome there is no Q, only behaviour cloning
    closes_at_offer: bool = False  # simulated calls end after their first offer
    reward_weights: dict[str, float] | None = None  # the weight of each logged outcome
    logging_policies: str | None = None

    @abstractmethod
    def combinations(self) -> list[Combination]:
        """The hybrid policies to try for `mix`."""

    @abstractmethod
    def simulated_users(
        self, dialogues: Ints, held_out: Ints, rng: np.random.Generator
    ) -> SimulatedUsers: ...

    @abstractmethod
    def policy_fields(self) -> dict[str, Any]:
        """The fields of a `PolicyHeader` that say how to read a state and name an action."""

    def on_all_features(self, models: Models) -> Models:
        """The models over all features of a state, as a saved policy needs them."""
        return models

    def mix_for(self, weights: Floats) -> Floats:
        """Convert weights of `objectives` to weights of Q's, giving the logged reward 0."""
        return np.pad(weights, (len(self.mix) - len(weights), 0))

    @cached_property
    def ranges(self) -> Floats:
        """The range of the dialogues' returns, for each of Q's objectives."""
        return np.ptp(np.add.reduceat(self.rewards.values, self.decisions.starts), axis=0)

    @cached_property
    def q_rewards(self) -> Rewards:
        return self.rewards.minus_baseline(self.decisions.lengths)

    def fit(
        self, train: Ints, validation: Ints, rng: np.random.Generator, trace_decay: float = 0.9
    ) -> Models:
        behaviour = fit_maxent(self.decisions, train, validation, rng)
        values: Floats = np.zeros((len(self.mix), *behaviour.shape), np.float32)
        if self.has_outcome:
            values = fit_q(self.decisions, self.q_rewards, train, validation, rng, trace_decay)
        return Models(behaviour, values, self.end_action)


def scaled_offset(offset: float, ranges: Floats, mix: Floats) -> Combination:
    """One of the paper's offsets, rescaled to the range of this reward."""
    return Combination("UO", offset * float(mix @ ranges) / PAPER_RANGE)
