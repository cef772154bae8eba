"""Weight vectors: as users give them, and as grids."""

import itertools
import math
from collections.abc import Sequence, Sized
from typing import TypeAlias

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.errors import InputError, require_at_least

# One vector; or, with two objectives, the first one's weight.
Weight: TypeAlias = float | Sequence[float] | Floats
# Several of those, or the command line's text: "0.1,0.5", "0.1,0.2,...,0.9", "0.2:0.3:0.5".
Weights: TypeAlias = str | Sequence[Weight] | Floats

MAX_GRID_POINTS = 5000
_DECIMALS = 12  # so that 1 - 0.7 prints as 0.3


def weight_vector(weight: Weight | str, objectives: int) -> Floats:
    """Check one weight vector: non-negative, one entry per objective, summing to 1."""
    try:
        parts = weight.split(":") if isinstance(weight, str) else weight
        vector = np.atleast_1d(np.asarray(parts, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"the weight {weight!r} is not a number or a vector of them") from error
    shown = ":".join(f"{entry:g}" for entry in vector.ravel())
    if not np.all((vector >= 0) & (vector <= 1)):
        raise InputError(f"weights must be numbers from 0 to 1, not {shown}")
    if vector.shape == (1,) and objectives == 2:
        vector = np.array([vector[0], 1 - vector[0]])
    if vector.shape != (objectives,):
        raise InputError(
            f"the task has {objectives} objectives, so a weight vector needs {objectives} "
            f"entries joined by colons, not {shown}"
        )
    if abs(vector.sum() - 1) > 0.011:  # 0.33:0.33:0.33 is fine
        raise InputError(f"the weights {shown} sum to {vector.sum():g}, not 1")
    return (vector / vector.sum()).round(_DECIMALS)


def weight_grid(weights: Weights | None, objectives: int, lattice: int | None = None) -> Floats:
    """The distinct weight vectors to sweep, in ascending order: given, a lattice or the default."""
    if weights is not None and lattice is not None:
        raise InputError("give either weights or a lattice, not both")
    if lattice is not None:
        return simplex_lattice(objectives, lattice)
    if weights is None:
        return default_grid(objectives)
    entries: Sequence[Weight | str] | Floats
    if isinstance(weights, str):
        entries = _expand_ellipsis([entry.strip() for entry in weights.split(",")])
    else:
        entries = weights if isinstance(weights, Sized) else [weights]
    _check_size(len(entries))
    return np.unique([weight_vector(entry, objectives) for entry in entries], axis=0)


def default_grid(objectives: int) -> Floats:
    """0.1 to 0.9 for two objectives; otherwise the finest lattice of at most 130 points."""
    if objectives == 2:
        return simplex_lattice(2, 10)[1:-1]
    fitting = (steps for steps in range(10, 0, -1) if _lattice_size(objectives, steps) <= 130)
    return simplex_lattice(objectives, next(fitting, 1))


def simplex_lattice(objectives: int, steps: int) -> Floats:
    """Every weight vector whose entries are multiples of 1 / steps."""
    require_at_least("lattice", steps, 1)
    _check_size(_lattice_size(objectives, steps))
    cuts = itertools.combinations_with_replacement(range(steps + 1), objectives - 1)
    return (np.diff([(0, *cut, steps) for cut in cuts]) / steps).round(_DECIMALS)


def weight_text(weight: float) -> str:
    """A weight to three significant digits of its distance from 0 or 1: 0.125, 0.99975."""
    if not 0 <= weight <= 1:  # in the user's own units
        return f"{weight:.6g}"
    return f"{weight:z.3g}" if weight <= 0.5 else f"{1 - float(f'{1 - weight:.3g}'):.12g}"


def log_odds(weights: Floats) -> Floats:
    """With two objectives, the logarithm of one reward over the other; infinite at a corner."""
    with np.errstate(divide="ignore"):
        return np.log(weights) - np.log1p(-weights)


def geometric_midpoint(first: Floats, second: Floats) -> Floats:
    """The normalised geometric mean of two vectors. A 0 counts as a hundredth of the other."""
    middle = np.sqrt(np.maximum(first, second / 100) * np.maximum(second, first / 100))
    return rounded(middle, 3)


def rounded(weights: Floats, digits: int) -> Floats:
    """A vector that sums to 1, with so many significant digits in all but its largest entry."""
    vector = np.array([float(f"{weight:.{digits}g}") for weight in weights / weights.sum()])
    vector[vector.argmax()] += 1 - vector.sum()
    return vector.round(_DECIMALS)


def _lattice_size(objectives: int, steps: int) -> int:
    return math.comb(steps + objectives - 1, objectives - 1)


def _check_size(points: float) -> None:
    if not 1 <= points <= MAX_GRID_POINTS:
        raise InputError(f"a sweep needs 1 to {MAX_GRID_POINTS:,} weight vectors, not {points:,}")


def _expand_ellipsis(entries: list[str]) -> Sequence[float | str]:
    if "..." not in entries:
        return entries
    if len(entries) != 4 or entries[2] != "...":
        raise InputError("write a range of weights as first,second,...,last")
    first, second, last = (float(weight_vector(entries[at], 2)[0]) for at in (0, 1, 3))
    if not first < second <= last:
        raise InputError("a range of weights must rise, as in 0.1,0.2,...,0.9")
    count = round((last - first) / (second - first)) + 1
    _check_size(count)
    if abs(first + (count - 1) * (second - first) - last) > 1e-6:
        raise InputError(f"steps of {second - first:g} from {first:g} do not end at {last:g}")
    return [round(first + index * (second - first), _DECIMALS) for index in range(count)]
