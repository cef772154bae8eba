"""Near-optimal policies of the synthetic tasks, from their true dynamics."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import NdBSpline, RegularGridInterpolator
from scipy.linalg import solve_discrete_are
from scipy.stats import norm, qmc

from benchmarks.control.tasks import Masses, Synthetic
from mogp.core.arrays import Floats

_DRAWS = 32  # of the noise, at each grid state and action

Controller = Callable[[Floats], Floats]  # from true states to actions, one a row


def optimal(task: Synthetic, weights: Floats, gamma: float) -> Controller:
    solve = _regulator if isinstance(task, Masses) else _value_iteration
    return solve(task, weights, gamma)


def _regulator(task: Masses, weights: Floats, gamma: float) -> Controller:
    """The discounted linear-quadratic regulator. It is not held to the bounds of the actions."""
    drift, push = np.sqrt(gamma) * task.drift, np.sqrt(gamma) * task.push
    effort = weights[1] * np.eye(task.noises)
    cost = solve_discrete_are(drift, push, weights[0] * np.diag(task.costs), effort)
    gain = np.linalg.solve(effort + push.T @ cost @ push, push.T @ cost @ drift)
    return lambda states: -states @ gain.T


def _value_iteration(task: Synthetic, weights: Floats, gamma: float) -> Controller:
    """On the task's grid, with multilinear interpolation."""
    grid = np.stack(np.meshgrid(*task.axes, indexing="ij"), axis=-1)
    states = grid.reshape(-1, len(task.axes))
    knots = tuple(np.pad(axis, 1, "edge") for axis in task.axes)
    noise = norm.ppf(qmc.Sobol(task.noises, seed=0).random(_DRAWS))
    starts, actions = np.repeat(states, len(task.levels), 0), np.tile(task.levels, (len(states), 1))
    utilities, moves = 0, 0
    for draw in noise:
        after, rewards, ends = task.advance(starts, actions, np.tile(draw, (len(starts), 1)))
        onward = NdBSpline.design_matrix(after.copy(), knots, 1)
        onward.resize(len(starts), len(states))
        utilities += rewards @ weights / _DRAWS
        moves += onward * (~ends[:, None] / _DRAWS)
    values = np.zeros(len(states))
    for _ in range(round(10 / (1 - gamma))):
        table = (utilities + gamma * (moves @ values)).reshape(len(states), -1)
        values = table.max(axis=1)
    lookup = RegularGridInterpolator(task.axes, table.reshape(*grid.shape[:-1], -1))
    return lambda states: task.levels[lookup(states).argmax(axis=1)]
