"""Two planners on one memory: an optimistic one to explore, and a greedy one to act."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from mogp.core.arrays import Bools, Floats
from mogp.core.episodes import discounted_sums
from mogp.gp.cells import Cells, even_cells, fitted_cells
from mogp.learners.replay.mdp import CellMDP, Stopping
from mogp.learners.replay.memory import Memory

_VISITS_PER_CELL = 200
_CACHED_PLANS = 256  # an evaluation batch may ask for this many weight vectors at every step
# Rewards are divided by their size, so these hold for objectives on any scale.
_MIN_WEIGHT = 1e-5  # an objective of weight 0 still breaks ties, so no corner is dominated
_UNTRIED_GAP = 1e-3
_CORRECTIONS = 4
_EXACT, _CLOSE, _ROUGH = Stopping(1e-7, 5000), Stopping(1e-4, 1000), Stopping(1e-3, 80)
_Fits = Sequence[tuple[CellMDP, Floats]]  # each with its pairs' values


def counting_cells(memory: Memory, limit: int) -> Cells:
    """The cells in which visits are counted: one for each observation, or else an even grid.

    The grid gets finer with more data. Cells that followed the data would all be equally full, and
    none would stand out as unexplored.
    """
    depth = (
        limit
        if memory.is_tabular(limit)
        else math.log2(16 + memory.visits.sum() / _VISITS_PER_CELL)
    )
    return even_cells(memory.observations, limit, int(depth))


class _Planner(ABC):
    """Solves for tables of Q once for each weight vector, and looks observations up in them."""

    def __init__(self, models: Sequence[CellMDP], sizes: Floats) -> None:
        self._models, self._sizes = models, sizes
        self._plans: dict[bytes, list[Floats]] = {}

    def __call__(self, observations: Floats, weights: Floats) -> Floats:
        """Values and their standard deviations: (2, rows, actions)."""
        found = [model.cells.locate(observations) for model in self._models]
        changes = np.flatnonzero((weights[1:] != weights[:-1]).any(axis=1)) + 1
        parts = []
        for start, stop in itertools.pairwise([0, *changes.tolist(), len(weights)]):
            tables = zip(self._plan(weights[start]), found, strict=True)
            parts.append(sum(table.take(cells[start:stop], axis=1) for table, cells in tables))
        return np.concatenate(parts, axis=1)

    def _plan(self, weights: Floats) -> list[Floats]:
        if (key := weights.tobytes()) not in self._plans:
            if len(self._plans) == _CACHED_PLANS:
                del self._plans[next(iter(self._plans))]
            unit = weights @ self._sizes
            scaled = np.maximum(weights / unit, _MIN_WEIGHT / self._sizes)
            share = unit / len(self._models)
            self._plans[key] = [share * table for table in self._solve(scaled)]
        return self._plans[key]

    @abstractmethod
    def _solve(self, weights: Floats) -> list[Floats]:
        """For each model, a table of values and one of deviations, stacked."""


class OptimisticPlanner(_Planner):
    """Optimistic values, which lead towards pairs that might be better than the best known."""

    def __init__(self, memory: Memory, *, gamma: float, limit: int, optimism: float) -> None:
        super().__init__(
            [CellMDP(memory, counting_cells(memory, limit), gamma)], memory.reward_scales()
        )
        self._optimism = optimism

    def _solve(self, weights: Floats) -> list[Floats]:
        (model,) = self._models
        means = model.means(weights, _ROUGH)
        deviations = model.deviations(weights, means)
        bounds = means + self._optimism * deviations
        return [np.stack([model.optimistic_values(weights, bounds, _ROUGH), deviations])]


class GreedyPlanner(_Planner):
    """The posterior mean of Q: one table in a tabular task, or else the mean over a forest."""

    def __init__(
        self, memory: Memory, *, gamma: float, limit: int, trees: int, trace: float
    ) -> None:
        models = [CellMDP(memory, counting_cells(memory, limit), gamma)]
        exact = memory.is_tabular(limit)
        # Better cells give better targets to choose cells by, so a small forest comes first.
        for seeds in () if exact else (range(trees, trees + 4), range(trees)):
            targets = _typical_targets(memory, models)
            forest = (
                fitted_cells(memory.observations, memory.actions, targets, limit, seed)
                for seed in seeds
            )
            models = [CellMDP(memory, cells, gamma) for cells in forest]
        super().__init__(models, memory.reward_scales())
        self._exact, self._rewards, self._gamma = exact, memory.rewards, gamma
        self._lambdas = trace * memory.continues()  # 0 at the last step of an episode

    def _solve(self, weights: Floats) -> list[Floats]:
        stopping = _EXACT if self._exact else _CLOSE
        fits = [(model, model.means(weights, stopping)) for model in self._models]
        tables = [means for _, means in fits] if self._exact else self._refined(fits, weights)
        return [
            np.stack([_untried_last(table, model.visits > 0), model.deviations(weights, means)])
            for table, (model, means) in zip(tables, fits, strict=True)
        ]

    def _refined(self, fits: _Fits, weights: Floats) -> list[Floats]:
        """Q as each cell's value plus its mean TD error under the whole forest's state values.

        Otherwise an action looks best just because it was tried in the better part of a cell.
        """
        rewards = self._rewards @ weights
        for _ in range(_CORRECTIONS if self._lambdas.any() else 0):
            fits = self._corrected(fits, rewards)
        gains = np.mean(
            [model.next_values(means) - model.values(means) for model, means in fits], 0
        )
        td_errors = rewards + gains
        return [
            model.cell_values(means)[:, None] + model.regress(td_errors) for model, means in fits
        ]

    def _corrected(self, fits: _Fits, rewards: Floats) -> _Fits:
        """Regress on lambda-returns along the stored episodes (Peng and Williams 1996).

        A plan over cells may begin each step anywhere in its cell, and so escapes from states
        that no real episode escapes. With more data it finds more such escapes. Returns that
        follow real episodes for some steps cannot use them.
        """
        after = np.mean([model.next_values(means) for model, means in fits], axis=0)
        lambdas = self._lambdas
        targets = discounted_sums(rewards + (1 - lambdas) * after, self._gamma * lambdas)
        return [(model, model.regress(targets)) for model, _ in fits]


def _untried_last(table: Floats, tried: Bools) -> Floats:
    """Rank untried actions last, since their prior mean of 0 would win where rewards are costs."""
    worst = np.where(tried, table, table.max()).min(axis=1, keepdims=True)
    return np.where(tried, table, worst - _UNTRIED_GAP)


def _typical_targets(memory: Memory, models: Sequence[CellMDP]) -> Floats:
    """Bellman targets for weights that favour each objective in turn: (objectives, rows)."""
    count = memory.rewards.shape[1]
    favouring = (0.7 * np.eye(count) + 0.3 / count) / memory.reward_scales()
    after = [
        np.mean([model.next_values(model.means(weights, _CLOSE)) for model in models], axis=0)
        for weights in favouring
    ]
    return favouring @ memory.rewards.T + np.array(after)
