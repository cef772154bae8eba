"""The real steps that the model is fitted to."""

from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints, Masks


class Transitions(NamedTuple):
    """One row a step."""

    states: Floats
    controls: Floats
    rewards: Floats
    next_states: Floats
    masks: Masks  # in `states`
    ended: Bools  # by termination: a time limit is no part of the dynamics
    first: Bools  # of its episode
    greedy: Bools  # taken for the rewards' sake, not to explore

    @classmethod
    def empty(cls, states: int, controls: int, objectives: int, actions: int) -> "Transitions":
        numbers = (np.zeros((0, width)) for width in (states, controls, objectives, states))
        flags = np.zeros(0, bool)
        return cls._make([*numbers, np.zeros((0, actions), np.int8), flags, flags, flags])

    @classmethod
    def joined(cls, parts: "list[Transitions]") -> "Transitions":
        return cls._make(np.concatenate(column) for column in zip(*parts, strict=True))

    def take(self, rows: Ints) -> "Transitions":
        return Transitions._make(column[rows] for column in self)

    @property
    def targets(self) -> Floats:
        """What is regressed: the change in each state column, then each reward."""
        return np.hstack([self.next_states - self.states, self.rewards])

    @property
    def relevance(self) -> Floats:
        """Each step's weight, summing to 1. Exploratory steps count a hundredth as much."""
        shares = np.where(self.greedy, 1, 0.01)
        return shares / shares.sum()

    def return_scales(self, gamma: float) -> Floats:
        """Roughly how large each objective's discounted return is; never 0."""
        horizon = 1 / (1 - gamma * (1 - self.ended.mean()))
        scales = horizon * self.relevance @ np.abs(self.rewards)
        # An objective that has never paid must not drown the others, whatever their units.
        return np.where(scales > 0, scales, min(scales[scales > 0], default=1.0))
