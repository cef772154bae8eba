"""A weight vector as the rewards that a user would set."""

from collections.abc import Sequence

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.conventions import Conventions
from mogp.core.task import Objectives


def step_cost(
    objectives: Objectives, weights: Sequence[float] | Floats, conventions: Conventions
) -> float:
    """What one step costs under these weights; 1 for a task whose steps are no objective."""
    if conventions.step_cost not in objectives.names:
        return 1.0
    column = objectives.names.index(conventions.step_cost)
    return float(abs(weights[column] * objectives.scales[column]))


def rewards(
    objectives: Objectives, weights: Sequence[float] | Floats, conventions: Conventions
) -> dict[str, float] | None:
    """The reward for one unit of each objective, at a step cost of -1 where there is one."""
    if (signs := conventions.weight_signs) is not None:
        return dict(zip(objectives.names, np.multiply(weights, signs).tolist(), strict=True))
    if len(weights) != len(objectives) or not (cost := step_cost(objectives, weights, conventions)):
        return None
    scaled = np.multiply(weights, objectives.scales) / cost + 0.0
    return {
        name: float(f"{reward:.10g}") for name, reward in zip(objectives.names, scaled, strict=True)
    }
