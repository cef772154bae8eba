"""Where to sweep next: to find a trade-off, to meet requirements, or to place the choice."""

import numpy as np

from mogp.core.arrays import Bools, Floats
from mogp.core.weights import default_grid, geometric_midpoint, rounded
from mogp.decision.evidence import Sweep
from mogp.decision.rules.base import Rule, spans
from mogp.decision.rules.constraints import Constraints
from mogp.decision.rules.knee import chance_range

REFINING_ROUNDS = 2  # each halves the step, so 0.1 becomes 0.025
SEARCH_ROUNDS = 5
REFERENCE_ROUNDS = 4
_MAX_SCALE_RATIO = 30  # of two objectives' ranges; the default grid reaches only 9 to 1
_EXTREME_WEIGHT = 0.05  # a weight below this is well beyond the default grid


def finer_grid(rule: Rule) -> Floats:
    """New weights halfway from the plateau's edge, or else the choice, to each neighbour."""
    grid, pick = rule.sweep.grid, rule.pick
    centre = pick.row if pick.edge is None else pick.edge
    if centre is None or pick.status == "flat":
        return grid[:0]
    return new_points((_neighbours(grid, centre) + grid[centre]) / 2, grid)


def search_grid(rule: Rule, *, first: bool) -> Floats:
    """New weights that may meet the requirements: the simplex's corners, and gaps in the grid."""
    grid, row = rule.sweep.grid, rule.pick.row
    corners = np.eye(grid.shape[1])
    if not rule.criteria.require:
        return grid[:0]
    if row is not None and not (isinstance(rule, Constraints) and rule.ignores_goal(row)):
        doubtful = first and not rule.met(rule.means, surely=True)[row].all()
        return new_points(corners, grid) if doubtful else grid[:0]
    met = rule.met(rule.means, surely=False)[rule.curve]  # (weights, requirements)
    if grid.shape[1] == 2:
        gaps = np.flatnonzero((met[:-1] != met[1:]).any(axis=1) | first)
        points = [geometric_midpoint(grid[at], grid[at + 1]) for at in gaps]
    else:
        centre = _nearest_miss(rule, met) if row is None else row
        points = list((_neighbours(grid, centre) + grid[centre]) / 2)
    return new_points(np.array([*points, *corners]), grid)


def _nearest_miss(rule: Rule, met: Bools) -> int:
    """The row that misses the requirements by least, each in units of its own range."""
    amounts = rule.means[rule.curve][:, len(rule.objectives) :]
    misses = ~met * abs(amounts - [each.bound for each in rule.criteria.require])
    return int((misses / spans(amounts)).sum(axis=1).argmin())


def rescaled_grid(corners: Sweep, grid: Floats) -> Floats:
    """New weights that act as `grid` would if all objectives had one range; none if they nearly do.

    `corners` has all the weight on each objective in turn, which shows how far each can move.
    """
    ranges = np.ptp(corners.returns.mean(axis=0), axis=0)
    noise = [chance_range(corners.totals[..., column]) for column in range(len(ranges))]
    moves = (np.ptp(corners.totals.mean(axis=(0, 2)), axis=0) > noise) & (ranges > 0)
    if moves.sum() < 2 or ranges[moves].max() < _MAX_SCALE_RATIO * ranges[moves].min():
        return grid[:0]
    rescaled = grid / np.where(moves, ranges, ranges[moves].max())
    return new_points(np.array([rounded(weights, 2) for weights in rescaled]), grid)


def interior_points(grid: Floats) -> Floats:
    """The simplex's centre and the points halfway to it, if `grid` holds nothing but corners."""
    if (grid.max(axis=1) < 1).any():
        return grid[:0]
    centre = np.full(grid.shape[1], 1 / grid.shape[1])
    return new_points(np.array([centre, *(grid + centre) / 2]), grid)


def first_reference_grid(grid: Floats) -> Floats:
    """The default grid and any extreme weights, so that the good range is the same on any grid."""
    lesser = grid.min(axis=1)
    return np.unique([*default_grid(2), *grid[(lesser > 0) & (lesser < _EXTREME_WEIGHT)]], axis=0)


def new_points(points: Floats, grid: Floats) -> Floats:
    """The distinct rows of `points` that are not in `grid`."""
    points = np.unique(points.round(12), axis=0)
    return points[[np.abs(grid - point).max(axis=1).min() > 1e-9 for point in points]]


def _neighbours(grid: Floats, centre: int) -> Floats:
    objectives = grid.shape[1]
    if objectives == 2:  # one on each side, however unevenly the grid is spaced
        return grid[max(centre - 1, 0) : centre + 2]
    # A point inside a lattice has d (d - 1) neighbours.
    distances = np.linalg.norm(grid - grid[centre], axis=1).round(9)
    return grid[distances.argsort(kind="stable")[: 1 + objectives * (objectives - 1)]]
