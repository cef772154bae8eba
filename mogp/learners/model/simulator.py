"""A simulator made from the dynamics model, in which the planner imagines episodes."""

import numpy as np
from scipy.spatial import KDTree

from mogp.core.arrays import Floats, Ints, Masks
from mogp.gp.inducing import Hyperparameters, regress
from mogp.learners.model.dynamics import Dynamics
from mogp.learners.model.fitting import is_integer, varies
from mogp.learners.model.memory import Transitions

_CELLS = 128


class Simulator:
    """Adds starting states, noise, masks and two measures of uncertainty to the dynamics.

    The states are cut into cells. Noise is the residual of a real step from the same cell, so it
    keeps its shape and its correlations, and stays where it was seen.
    """

    def __init__(self, dynamics: Dynamics, data: Transitions) -> None:
        self.dynamics, self._data = dynamics, data
        scores, width = dynamics.scores(data.states), dynamics.states.width
        # Only the variance of this GP is used: it is high where no real step has been.
        kernel = Hyperparameters(np.full(width, 0.4 * np.sqrt(width)), 1.0, 1.0)
        self._novelty = regress(scores, np.zeros(len(scores)), kernel, _CELLS)
        cells = self._cells(data.states)
        self._by_cell, self._counts = cells.argsort(kind="stable"), np.bincount(cells)
        self._offsets = self._counts.cumsum() - self._counts
        step = dynamics.predict(data.states, data.controls)
        errors = np.hstack([data.next_states - step.afterstates, data.rewards - step.rewards])
        self._residuals = np.where(data.ended[:, None], 0, errors[:, :width])
        self._fitted = [
            (gp, np.mean(residuals**2), targets.var())
            for gp, residuals, targets in zip(
                dynamics.outputs, errors.T, data.targets.T, strict=True
            )
            if len(gp.points) and varies(targets)
        ]
        self._tree = None if data.masks.all() else KDTree(scores)

        seen = np.vstack([data.states, data.next_states])
        self._integer = is_integer(seen)
        reach = np.ptp(seen, axis=0)
        margin = np.where(self._integer, reach // 2, reach / 2)
        self._low = np.maximum(seen.min(axis=0) - margin, dynamics.states.low)
        self._high = np.minimum(seen.max(axis=0) + margin, dynamics.states.high)

        # A start is a greedy step's state, or any cell's (which favours the edge), or a first one.
        chances = data.relevance + 1 / (self._counts[cells] * len(self._counts))
        chances += 0.3 * data.first / max(data.first.sum(), 1)
        self._cumulative = chances.cumsum()[:-1] / chances.sum()

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return self._data.states[self._cumulative.searchsorted(rng.random(count))]

    def draw(self, states: Floats, afterstates: Floats, rng: np.random.Generator) -> Floats:
        """A next state for each step that led from a state to an afterstate."""
        cells = self._cells(states)
        rows = self._by_cell[self._offsets[cells] + rng.integers(self._counts[cells])]
        drawn = afterstates + self._residuals[rows]
        drawn[:, self._integer] = drawn[:, self._integer].round()
        self.dynamics.states.draw_categories(afterstates, drawn, rng)
        return np.clip(drawn, self._low, self._high)

    def masks(self, states: Floats) -> Masks | None:
        """The masks of the nearest real states; None if no action was ever masked."""
        if self._tree is None:
            return None
        return self._data.masks[self._tree.query(self.dynamics.scores(states))[1]]

    def uncertainty(self, states: Floats, controls: Floats, rng: np.random.Generator) -> Floats:
        """The GP's variance beyond the noise, as a share of the target's variance.

        A variance is costly, so each call asks one output at random, and is right on average.
        """
        if not self._fitted:
            return np.zeros(len(states))
        gp, noise, variance = self._fitted[rng.integers(len(self._fitted))]
        return ((gp.variances(self.dynamics.inputs(states, controls)) - noise) / variance).clip(
            0, 1
        )

    def novelty(self, states: Floats) -> Floats:
        """1 far from any real state, and falling as one over the visits nearby."""
        return self._novelty.variances(self.dynamics.scores(states))

    def _cells(self, states: Floats) -> Ints:
        """The nearest inducing point of each row."""
        points = self._novelty.points
        return (self.dynamics.scores(states) @ points.T - (points**2).sum(axis=1) / 2).argmax(
            axis=1
        )
