"""Format an objective's numbers, with one unit and precision throughout a report."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.task import Objectives
from mogp.decision import wording
from mogp.decision.results import Curve, Difference, Point
from mogp.report.table import Number
from mogp.report.text import one_line


@dataclass(frozen=True)
class Measure:
    """One objective, with the unit and precision that suit its values."""

    name: str
    decimals: int
    percent: bool
    higher_is_better: bool
    limits: tuple[float, float] | None = None  # of an axis that several panels have in common

    @property
    def factor(self) -> int:
        return 100 if self.percent else 1

    @property
    def label(self) -> str:
        """Short enough for an axis."""
        return one_line(self.name, 24) + (" (%)" if self.percent else "")

    @property
    def directed_label(self) -> str:
        return self.label if self.higher_is_better else f"{self.label} (lower is better)"

    def means(self, points: Sequence[Point]) -> Floats:
        """The points' means, in the unit of the axis."""
        return np.array([point.mean[self.name] for point in points]) * self.factor

    def ends(self, points: Sequence[Point]) -> Floats:
        """The intervals' lower ends, and their upper ends."""
        return np.transpose([point.ci95[self.name] for point in points]) * self.factor

    def digits(self, value: float, sign: str = "") -> str:
        return f"{value * self.factor:{sign}z,.{self.decimals}f}"

    def text(self, value: float) -> str:
        return self.digits(value) + ("%" if self.percent else "")

    def mean(self, point: Point) -> Number:
        return Number(point.mean[self.name], self.text(point.mean[self.name]))

    def interval(self, point: Point) -> str:
        return self.span(point.ci95[self.name])

    def span(self, ends: Iterable[float], sign: str = "") -> str:
        return " to ".join(self.digits(end, sign) for end in ends)

    def interval_cell(self, point: Point) -> Number:
        """The interval as a cell. Its value in a CSV file is the longer side of the interval."""
        margin = max(abs(end - point.mean[self.name]) for end in point.ci95[self.name])
        return Number(margin, self.interval(point))

    def gap(self, value: float, sign: str = "") -> Number:
        return Number(value, self.digits(value, sign) + (" points" if self.percent else ""))

    def difference(self, gap: Difference) -> list[Number]:
        """Cells for its mean, its interval and its p-value."""
        interval = Number(gap.ci95[1] - gap.mean, self.span(gap.ci95, "+"))
        return [self.gap(gap.mean, "+"), interval, p_value_cell(gap.p_value)]


def measures_of(outcomes: Objectives, shares: Sequence[str], points: Curve) -> list[Measure]:
    """Make a `Measure` for each outcome, with a precision that suits these points."""
    return [
        Measure(name, 1, True, scale > 0)
        if name in shares
        else Measure(name, decimals_for(point.mean[name] for point in points), False, scale > 0)
        for name, scale in zip(outcomes.names, outcomes.scales, strict=True)
    ]


def decimals_for(values: Iterable[float]) -> int:
    """Enough decimals to give the largest of the values three or four significant digits."""
    largest = max(map(abs, values), default=0) or 1
    magnitude = math.floor(math.log10(largest))
    return min(max(0, (3 if magnitude > 0 else 2) - magnitude), 9)


def number(value: float | None, decimals: int | None = None) -> Number | None:
    """A cell with that many decimals, or else with about four significant digits."""
    if value is None:
        return None
    decimals = decimals_for([value / 10]) if decimals is None else decimals
    return Number(value, f"{value:z,.{decimals}f}")


def weights_text(weights: Sequence[float]) -> str:
    """Weights as `--weights` takes them: the first of two, or else the whole vector."""
    return wording.weights(weights[:1] if len(weights) == 2 else weights)


def weights_cell(weights: Sequence[float] | None) -> Number | None:
    return Number(weights[0], weights_text(weights)) if weights else None


def p_value_cell(p_value: float) -> Number:
    return Number(p_value, "<0.001" if p_value < 0.001 else f"{p_value:.3f}")
