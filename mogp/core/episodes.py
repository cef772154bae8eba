"""Recorded experience, and the outcomes of test episodes."""

from dataclasses import dataclass

import numpy as np

from mogp.core.arrays import Actions, Bools, Floats, Ints, Masks
from mogp.core.compiled import compiled


@dataclass(frozen=True)
class Episodes:
    """Whole episodes, laid end to end."""

    observations: Floats  # (steps, columns)
    masks: Masks  # (steps, actions)
    actions: Actions  # (steps,), or (steps, columns) if continuous
    rewards: Floats  # (steps, objectives)
    lengths: Ints  # (episodes,)
    weights: Floats  # (episodes, objectives): what each episode was run for
    terminated: Bools  # (episodes,): False where it was only cut short
    final_observations: Floats  # (episodes, columns)
    final_masks: Masks  # (episodes, actions)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def step_weights(self) -> Floats:
        return np.repeat(self.weights, self.lengths, axis=0)

    @property
    def totals(self) -> Floats:
        """Each episode's undiscounted rewards: (episodes, objectives)."""
        return np.add.reduceat(self.rewards, self.lengths.cumsum() - self.lengths)

    def returns(self, gamma: float, tails: Floats | None = None) -> Floats:
        """The discounted vector return from each step onwards.

        `tails` gives each episode's value after its last step, which is otherwise zero.
        """
        if tails is None:
            tails = np.zeros((len(self), self.rewards.shape[1]))
        out = np.empty(self.rewards.shape)
        _discount(self.rewards, self.lengths, tails, float(gamma), out)
        return out


@compiled
def _discount(rewards: Floats, lengths: Ints, tails: Floats, gamma: float, out: Floats) -> None:
    stop = 0
    for episode, length in enumerate(lengths):
        stop += length
        for objective in range(rewards.shape[1]):
            future = tails[episode, objective]
            for step in range(stop - 1, stop - length - 1, -1):
                future = rewards[step, objective] + gamma * future
                out[step, objective] = future


@dataclass(frozen=True)
class Outcomes:
    """One policy's raw rewards, summed over each test episode at each weight vector.

    Column `j` is the same episode (the same user, the same noise) in every row.
    """

    totals: Floats  # (weights, episodes, objectives), undiscounted
    discounted: Floats  # (weights, episodes, objectives)
    capped: int = 0  # how many of them were cut off at `DEFAULT_MAX_STEPS`
