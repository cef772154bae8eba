"""The finite MDP over cells of the observation space that stored transitions imply.

Q is a `CellPosterior` whose groups are *pairs* of a cell and an action. Fitted Q-iteration (Ernst,
Geurts and Wehenkel 2005) repeats the targets w.r + gamma max Q(next) to their fixed point.
Averaging within cells is a contraction, so it cannot diverge.
"""

from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.compiled import jit
from mogp.gp.cells import CellPosterior, Cells
from mogp.learners.replay.memory import Memory, distinct_rows

_OUTLIER = 0.3  # of the largest value; see `CellPosterior.deviations`


class Stopping(NamedTuple):
    """Iteration stops when no value moves by more than the tolerance, or after so many passes."""

    tolerance: float
    passes: int


class Successors(NamedTuple):
    """The transition probabilities, as a sparse matrix. A *state* is a cell with an action mask."""

    starts: Ints  # (pairs + 1,): each pair's stretch of the next two arrays
    states: Ints
    shares: Floats  # of the pair's visits; what is left over terminated
    cells: Ints  # (states,)


class CellMDP:
    """Mean rewards and transition probabilities of each pair. Tables are (cells, actions)."""

    def __init__(self, memory: Memory, cells: Cells, gamma: float) -> None:
        self.cells, self._gamma = cells, gamma
        actions = memory.next_masks.shape[1]
        self._shape, count = (cells.size, actions), cells.size * actions
        pairs = cells.locate(memory.observations) * actions + memory.actions
        self._posterior = posterior = CellPosterior(pairs, memory.visits, count)
        self.visits = posterior.counts.reshape(self._shape)
        self._rewards, squares = (
            np.column_stack([posterior.means(column) for column in table.T])
            for table in (memory.rewards, memory.squares)
        )
        self._reward_variances = (squares - self._rewards**2).clip(min=0)
        self._pairs = pairs
        self._count_transitions(memory, count)

    def _count_transitions(self, memory: Memory, count: int) -> None:
        """Estimate the probability of each next state from each of `count` pairs."""
        cells, pairs, posterior = self.cells, self._pairs, self._posterior
        continuing = np.flatnonzero(~memory.terminated)
        next_cells = cells.locate(memory.next_observations.take(continuing, axis=0))
        masks = memory.next_masks.take(continuing, axis=0) != 0
        kinds = 0 if masks.all() else distinct_rows(masks)[1]
        first, states = _numbered(kinds * cells.size + next_cells)
        keys, links = np.unique(states + pairs[continuing] * len(first), return_inverse=True)
        self._sources, reached = np.divmod(keys, max(len(first), 1))
        self._successors = Successors(
            starts=self._sources.searchsorted(np.arange(count + 1)),
            states=reached,
            shares=np.bincount(links, posterior.shares[continuing]).astype(float),
            cells=next_cells[first],
        )
        self._allowed = masks[first]
        self._continuing, self._next_states = continuing, states

    def means(self, weights: Floats, stopping: Stopping) -> Floats:
        """The posterior mean of Q, maximising only over actions that have been tried."""
        return self._solve(weights, self._tried(), np.full(self._shape, -np.inf), stopping)

    def deviations(self, weights: Floats, means: Floats) -> Floats:
        """The posterior standard deviation of each pair's value."""
        values_after = self._next_state_values(means)[self._successors.states]
        first, second = (
            np.bincount(self._sources, self._successors.shares * values_after**power, means.size)
            for power in (1, 2)
        )
        variances = (second - first**2).clip(min=0) + self._reward_variances @ weights**2
        outlier = _OUTLIER * max(np.abs(means).max(), 1.0)
        return self._posterior.deviations(variances, outlier).reshape(self._shape)

    def optimistic_values(self, weights: Floats, bounds: Floats, stopping: Stopping) -> Floats:
        """Q by value iteration in which no pair is worth less than its upper bound."""
        return self._solve(weights, self._allowed, bounds, stopping)

    def next_values(self, means: Floats) -> Floats:
        """gamma V(next state) for each transition of the memory; 0 where it terminated."""
        values_after = np.zeros(len(self._pairs))
        values_after[self._continuing] = self._next_state_values(means)[self._next_states]
        return values_after

    def cell_values(self, means: Floats) -> Floats:
        return np.where(self.visits > 0, means, means.min()).max(axis=1)

    def values(self, means: Floats) -> Floats:
        """V(state) for each transition of the memory."""
        return self.cell_values(means)[self._pairs // self._shape[1]]

    def regress(self, targets: Floats) -> Floats:
        """Each pair's posterior mean, given a target for each transition of the memory."""
        return self._posterior.means(targets).reshape(self._shape)

    def _next_state_values(self, means: Floats) -> Floats:
        best = np.where(self._tried(), means[self._successors.cells], -np.inf).max(axis=1)
        return np.where(best > -np.inf, self._gamma * best, 0)

    def _tried(self) -> Bools:
        return self._allowed & (self.visits[self._successors.cells] > 0)

    def _solve(self, weights: Floats, choices: Bools, floors: Floats, stopping: Stopping) -> Floats:
        rewards, values = self._rewards @ weights, np.zeros(len(choices))
        _iterate(
            *self._successors, choices, rewards, floors.ravel(), self._gamma, *stopping, values
        )
        values_after = self._successors.shares * values[self._successors.states]
        table = rewards + self._gamma * np.bincount(self._sources, values_after, len(rewards))
        return np.maximum(table.reshape(self._shape), floors)


def _numbered(keys: Ints) -> tuple[Ints, Ints]:
    """Number the distinct keys. Returns a row that has each, and each row's number."""
    distinct, numbers = np.unique(keys, return_inverse=True)  # `return_index` would sort slowly
    examples = np.empty(len(distinct), int)
    examples[numbers] = np.arange(len(keys))
    return examples, numbers


@jit
def _iterate(
    starts: Ints,
    states: Ints,
    shares: Floats,
    cells: Ints,
    choices: Bools,
    rewards: Floats,
    floors: Floats,
    gamma: float,
    tolerance: float,
    passes: int,
    values: Floats,
) -> None:
    """Gauss-Seidel value iteration, sweeping to and fro. A state with no choice stays at 0."""
    count, actions = choices.shape
    for sweep in range(passes):
        change = 0.0
        for index in range(count):
            state = index if sweep % 2 else count - 1 - index
            best = -np.inf
            for action in range(actions):
                if not choices[state, action]:
                    continue
                pair = cells[state] * actions + action
                away = stay = 0.0
                for link in range(starts[pair], starts[pair + 1]):
                    if states[link] == state:
                        stay = shares[link]
                    else:
                        away += shares[link] * values[states[link]]
                # Solving for the steps that stay in this state saves a pass for each of them.
                best = max(best, floors[pair], (rewards[pair] + gamma * away) / (1 - gamma * stay))
            if best > -np.inf:
                change = max(change, abs(best - values[state]))
                values[state] = best
        if change <= tolerance:
            return
