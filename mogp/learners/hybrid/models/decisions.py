"""Training data for behaviour cloning and Q: sparse state features, actions and rewards."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mogp.core.arrays import Bools, Floats, Ints, Masks
from mogp.core.episodes import discounted_returns, discounted_sums

MIN_OCCURRENCES = 5  # rarer features are dropped (section 2.2 of the paper)


@dataclass(frozen=True)
class Decisions:
    """One speaker's (state, action) pairs, with the dialogues concatenated."""

    features: csr_array  # (steps, features), float32
    actions: Ints  # (steps,)
    masks: Masks  # (steps, actions), or a single row that holds for every step
    lengths: Ints  # (dialogues,)

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def sparse(self) -> tuple[Ints, Ints, Floats]:
        """The features as compiled code takes them: row offsets, columns and values."""
        return self.features.indptr, self.features.indices, self.features.data

    def steps_of(self, dialogues: Ints) -> Ints:
        lengths = self.lengths[dialogues]
        shifts = self.starts[dialogues] - (np.cumsum(lengths) - lengths)
        return np.arange(lengths.sum()) + np.repeat(shifts, lengths)


@dataclass(frozen=True)
class Rewards:
    """The reward vector after each decision."""

    values: Floats  # (steps, objectives)
    terminated: Bools  # (dialogues,): False where a time limit truncated it
    gamma: float = 1.0

    def returns(self, lengths: Ints) -> Floats:
        """The discounted reward from each step to the end of its dialogue."""
        return discounted_returns(self.values, lengths, self.gamma)

    def minus_baseline(self, lengths: Ints) -> "Rewards":
        """These rewards, shaped so that Q learns the return minus a baseline b(t).

        b(t) is the mean return from time t to the time limit. It is needed only where episodes are
        truncated: with no terminal state, Q would grow without bound. Potential-based shaping (Ng,
        Harada and Russell 1999) keeps the order of the actions. With gamma = 1, bootstrapping at a
        truncation leaves Q free by a constant, so the return after it is taken as the mean, 0.
        """
        if self.terminated.all():
            return self
        ends = np.cumsum(lengths)
        times = np.arange(ends[-1]) - np.repeat(ends - lengths, lengths)
        continuation = np.full(len(times), self.gamma)
        continuation[ends[self.terminated] - 1] = 0
        running = np.bincount(times)
        means = np.column_stack([np.bincount(times, each) / running for each in self.values.T])
        survival = np.bincount(times, continuation) / running
        baseline = np.pad(discounted_sums(means, survival), ((0, 1), (0, 0)))
        shaping = continuation[:, None] * baseline[times + 1] - baseline[times]
        return Rewards(self.values + shaping, self.terminated | (self.gamma == 1), self.gamma)


class EarlyStopping:
    """Keeps the weights of the pass with the lowest validation loss."""

    def __init__(self, weights: Floats, patience: int = 3, max_passes: int = 100) -> None:
        self.weights, self.loss = weights.copy(), np.inf
        self._patience, self._bad_passes, self._passes_left = patience, 0, max_passes

    @property
    def running(self) -> bool:
        return self._bad_passes < self._patience and self._passes_left > 0

    def record(self, weights: Floats, loss: float) -> None:
        self._passes_left -= 1
        self._bad_passes = 0 if loss < self.loss * (1 - 1e-3) else self._bad_passes + 1
        if loss < self.loss:
            self.weights, self.loss = weights.copy(), loss
