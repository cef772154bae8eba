"""Where to sweep next, to find a trade-off or to place the choice more finely."""

import numpy as np

from mogp.core.arrays import Floats
from mogp.decision.evidence import Sweep
from mogp.decision.results import Criteria
from mogp.decision.rules import chance_range, make_judge

ROUNDS = 2  # each halves the step, so 0.1 becomes 0.025
_LOPSIDED = 30  # a ratio of ranges that the default grid, which ends at 9 to 1, plainly misses


def finer_grid(sweep: Sweep, criteria: Criteria) -> Floats:
    """New weights halfway from the plateau's edge, or else the choice, to each neighbour."""
    grid, verdict = sweep.grid, make_judge(sweep, criteria)(sweep.means)
    centre = verdict.row if verdict.edge is None else verdict.edge
    if centre is None or verdict.status == "flat":
        return grid[:0]
    objectives = grid.shape[1]
    if objectives == 2:  # one on each side, however unevenly the grid is spaced
        neighbours = grid[max(centre - 1, 0) : centre + 2]
    else:  # a point inside a lattice has d (d - 1) neighbours
        distances = np.linalg.norm(grid - grid[centre], axis=1).round(9)
        neighbours = grid[distances.argsort(kind="stable")[: 1 + objectives * (objectives - 1)]]
    return _new_points((neighbours + grid[centre]) / 2, grid)


def evened_grid(corners: Sweep, grid: Floats) -> Floats:
    """New weights that act as `grid` would if all objectives had one range; none if they nearly do.

    `corners` has all the weight on each objective in turn, which shows how far each can move.
    """
    ranges = np.ptp(corners.returns.mean(axis=0), axis=0)
    noise = [chance_range(corners.totals[..., column]) for column in range(len(ranges))]
    moves = (np.ptp(corners.totals.mean(axis=(0, 2)), axis=0) > noise) & (ranges > 0)
    if moves.sum() < 2 or ranges[moves].max() < _LOPSIDED * ranges[moves].min():
        return grid[:0]
    evened = grid / np.where(moves, ranges, ranges[moves].max())
    evened = np.vectorize(lambda weight: float(f"{weight:.2g}"))(evened / evened.sum(1)[:, None])
    largest = np.arange(len(evened)), evened.argmax(axis=1)
    evened[largest] += 1 - evened.sum(axis=1)
    return _new_points(evened, grid)


def _new_points(points: Floats, grid: Floats) -> Floats:
    points = np.unique(points.round(12), axis=0)
    return points[[np.abs(grid - point).max(axis=1).min() > 1e-9 for point in points]]
