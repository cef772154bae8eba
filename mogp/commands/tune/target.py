"""The objective and the constraints of a search, and the scales on which they are modelled.

A *measure* is an outcome's mean, or a tail or share of it that a requirement bounds.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.task import Objectives
from mogp.decision.results import Criteria, Requirement

_LINEAR_WITHIN = 0.25  # of the value that matters
GOOD_QUANTILES = (0.75, 1)
_LEAST_SPAN = 0.1


class Constraint(NamedTuple):
    """A requirement on one of the measures."""

    row: int
    side: int  # 1 for a floor, -1 for a ceiling
    value: float


@dataclass(frozen=True)
class Target:
    """The objective and the constraints of a search, in terms of its measures."""

    outcomes: tuple[str, ...]  # the outcome behind each measure
    signs: Floats  # 1 where more is better
    goal: Floats  # each measure's part in what is maximised; all 0 where the front is mapped
    bounds: tuple[Constraint, ...] = ()


@dataclass(frozen=True)
class Warp:
    """An arcsinh transform of each measure, after which higher is better.

    It is logarithmic for large values, so that a difference is about a relative change, and linear
    near zero, so that a collapse to zero is a finite step and negative values are allowed.
    """

    origins: Floats  # each (measures, 1)
    widths: Floats
    factors: Floats

    @classmethod
    def fit(cls, values: Floats, target: Target) -> Self:
        columns = []
        for row, (seen, sign) in enumerate(zip(values, target.signs, strict=True)):
            bounds = [bound.value for bound in target.bounds if bound.row == row]
            # The best value matters, unless it is the smallest: a cost vanishes on giving up.
            wanted = (
                bounds[0]
                if bounds
                else max(sign * np.quantile(sign * seen, GOOD_QUANTILES), key=abs)
            )
            seen = np.r_[seen, bounds]
            # For a share such as "success >= 0.98", what matters is how much is missing.
            origin = float(
                bool(bounds) and 0.75 < wanted < 1 and seen.min() >= 0 and seen.max() <= 1
            )
            seen = seen - origin
            width = _LINEAR_WITHIN * abs(wanted - origin)
            if not width or seen.min() < 0 < seen.max():
                width = max(width, np.median(abs(seen[seen != 0])) if seen.any() else 1)
            # An outcome with a large constant in it hardly moves, relatively.
            span = np.ptp(np.arcsinh(seen / width))
            stretch = _LEAST_SPAN / span if 1e-9 < span < _LEAST_SPAN and len(seen) > 3 else 1
            columns.append((origin, width, sign * stretch))
        return cls(*np.array(columns).T[..., None])

    def __call__(self, values: Floats) -> Floats:
        return self.factors * np.arcsinh((values - self.origins) / self.widths)

    def slopes(self, values: Floats) -> Floats:
        """The size of the transform's derivative."""
        return abs(self.factors) / np.hypot(self.widths, values - self.origins)

    def undo(self, warped: Floats) -> Floats:
        return self.origins + self.widths * np.sinh((warped / self.factors).clip(-50, 50))


def is_tail(requirement: Requirement) -> bool:
    return requirement.event is not None or requirement.worst is not None


def make_target(outcomes: Objectives, criteria: Criteria) -> Target:
    """The objective and constraints over the measures: each outcome's mean, and then the tails."""
    measured = list(outcomes.names)
    signs = list(outcomes.scales)
    bounds = []
    for requirement in criteria.require:
        row = measured.index(requirement.objective)
        side = 1 if requirement.is_floor else -1
        if is_tail(requirement):
            row = len(measured)
            measured.append(requirement.objective)
            signs.append(side)
        bounds.append(Constraint(row, side, requirement.bound))
    goal = np.zeros(len(measured))
    if criteria.rule == "constraints":
        bounded = {requirement.objective for requirement in criteria.require}
        free = [name for name in outcomes.names if name not in bounded]
        named = [name for name in (criteria.minimize, criteria.maximize) if name is not None]
        optimised = named or free or outcomes.names
        goal[[measured.index(name) for name in optimised]] = 1 / len(optimised)
    return Target(tuple(measured), np.array(signs, float), goal, tuple(bounds))
