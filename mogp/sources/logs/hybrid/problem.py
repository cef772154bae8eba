"""What cross-validation needs of a set of logs, whether of dialogue acts or of observations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from mogp.core.arrays import Floats, Ints
from mogp.core.task import Objectives
from mogp.sources.logs.hybrid.decisions import Decisions, Rewards
from mogp.sources.logs.hybrid.maxent import fit_maxent
from mogp.sources.logs.hybrid.models import Models, Rule, Tally
from mogp.sources.logs.hybrid.sarsa import fit_q

# The paper's values, for rewards that add up to at most PAPER_RANGE.
PAPER_RANGE = 332.0
FIXED_REWARDS = (0.0, 40.0, 80.0, 100.0)
OFFSETS = (-300.0, -100.0, -60.0, -40.0, -20.0, -10.0, -5.0, 0.0)
TRUE_USER = "true"  # the name of the simulator that made a synthetic corpus

Measures: TypeAlias = dict[str, Floats]  # each has one number a call


class Rollouts(NamedTuple):
    measures: Measures
    totals: Floats  # (calls, objectives): raw rewards, for a sweep of the weights
    discounted: Floats
    tally: Tally
    until_offer: Measures | None = None  # had each call stopped at its first offer


class Policy(NamedTuple):
    models: Models
    rule: Rule
    mix: Floats  # the weight of each of Q's objectives


Simulator: TypeAlias = Callable[[Policy, int, int], Rollouts]  # given a number of calls and a seed


@dataclass(frozen=True)
class World:
    """Simulators learned from one fold. The first judges policies; any others check it."""

    simulators: Mapping[str, Simulator]
    user_surprisal: float | None = None

    @property
    def judge(self) -> Simulator:
        return next(iter(self.simulators.values()))


@dataclass(frozen=True)
class Logged:
    """How the logged dialogues themselves score."""

    users: Ints
    systems: list[str]
    whole: Measures
    until_offer: Measures | None = None
    correlations: dict[str, float] = field(default_factory=dict)  # of scores with real success


class Problem(Protocol):
    name: str
    synthetic: bool
    decisions: Decisions
    rewards: Rewards  # a column for each of Q's objectives
    end_action: int | None
    mix: Floats  # the reward that the tables' policies maximise
    score: str  # the measure that they are judged by
    objectives: Objectives  # what a sweep of the weights trades off
    logged: Logged
    closes_at_offer: bool  # simulated calls end after their first offer
    notes: list[str]  # cautions about the logs

    def mix_for(self, weights: Floats) -> Floats:
        """The mix that maximises the utility under these weights of `objectives`."""

    def rules(self) -> list[Rule]:
        """The hybrid policies to try for `mix`."""

    def world(self, dialogues: Ints, held_out: Ints, rng: np.random.Generator) -> World: ...


def fit_models(
    problem: Problem,
    train: Ints,
    validation: Ints,
    rng: np.random.Generator,
    trace_decay: float = 0.9,
) -> Models:
    return Models(
        behaviour=fit_maxent(problem.decisions, train, validation, rng),
        values=fit_q(problem.decisions, problem.rewards, train, validation, rng, trace_decay),
        end_action=problem.end_action,
    )


def reward_ranges(problem: Problem) -> Floats:
    """How far apart the best and worst dialogue are, in each of Q's objectives."""
    return np.ptp(np.add.reduceat(problem.rewards.values, problem.decisions.starts), axis=0)


def offset_rule(offset: float, ranges: Floats, mix: Floats) -> Rule:
    """One of the paper's offsets, rescaled to the range of this reward."""
    return Rule("UO", offset * float(mix @ ranges) / PAPER_RANGE)
