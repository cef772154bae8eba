"""Where to sweep next, to place the choice more finely."""

import numpy as np

from mogp.balancing.curves import Sweep
from mogp.balancing.rules import make_judge
from mogp.core.arrays import Floats
from mogp.core.results import Criteria

ROUNDS = 2  # each halves the step, so 0.1 becomes 0.025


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
    halfway = np.unique(((neighbours + grid[centre]) / 2).round(12), axis=0)
    return halfway[[np.abs(grid - point).max(axis=1).min() > 1e-9 for point in halfway]]
