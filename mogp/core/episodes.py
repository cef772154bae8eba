"""Recorded experience, and the outcomes of test episodes."""

from dataclasses import dataclass

import numpy as np

from mogp.core.arrays import Actions, Bools, Floats, Ints, Masks
from mogp.core.compiled import jit


@dataclass(frozen=True)
class Episodes:
    """Whole episodes, concatenated along the axis of steps."""

    observations: Floats  # (steps, columns)
    masks: Masks  # (steps, actions)
    actions: Actions  # (steps,), or (steps, columns) if continuous
    rewards: Floats  # (steps, objectives)
    lengths: Ints  # (episodes,)
    weights: Floats  # (episodes, objectives): each episode's reward weights
    terminated: Bools  # (episodes,): False where it was truncated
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

    def returns(self, gamma: float, bootstrap_values: Floats | None = None) -> Floats:
        """Each step's discounted return, as in `discounted_returns`: (steps, objectives)."""
        return discounted_returns(self.rewards, self.lengths, gamma, bootstrap_values)


def discounted_returns(
    rewards: Floats, lengths: Ints, gamma: float, bootstrap_values: Floats | None = None
) -> Floats:
    """The return G[t] = r[t] + gamma G[t + 1] of each step, for concatenated episodes.

    `rewards` is (steps, objectives). `bootstrap_values`, (episodes, objectives), is the value after
    each episode's last step, which is otherwise zero.
    """
    last_steps = np.cumsum(lengths) - 1
    terms = rewards.astype(float)
    discounts = np.full(len(rewards), float(gamma))
    discounts[last_steps] = 0
    if bootstrap_values is not None:
        terms[last_steps] += gamma * bootstrap_values.astype(float)
    return discounted_sums(terms, discounts)


def discounted_sums(terms: Floats, discounts: Floats) -> Floats:
    """x[t] = terms[t] + discounts[t] x[t + 1], with shapes (steps, ...) and (steps,)."""
    sums = np.array(terms, float, order="C")
    if sums.size:
        _accumulate(np.ascontiguousarray(discounts, float), sums.reshape(len(sums), -1))
    return sums


@jit
def _accumulate(discounts: Floats, sums: Floats) -> None:
    for step in range(len(sums) - 2, -1, -1):
        if discounts[step]:
            for column in range(sums.shape[1]):
                sums[step, column] += discounts[step] * sums[step + 1, column]


@dataclass(frozen=True)
class Outcomes:
    """One policy's raw rewards, summed over each test episode at each weight vector.

    Column `j` is the same episode (the same user, the same noise) in every row.
    """

    totals: Floats  # (weights, episodes, objectives), undiscounted
    discounted: Floats  # (weights, episodes, objectives)
    capped: int = 0  # how many episodes were truncated at `DEFAULT_MAX_STEPS`
