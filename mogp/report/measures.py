"""Format an objective's numbers, with one unit and precision throughout a report."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.task import Objectives
from mogp.decision import wording
from mogp.decision.results import Curve, Difference, Point
from mogp.report.table import NumberCell
from mogp.report.text import one_line


@dataclass(frozen=True)
class Measure:
    """How to format one objective: its unit, its precision and its direction."""

    name: str
    decimals: int
    percent: bool
    higher_is_better: bool
    limits: tuple[float, float] | None = None  # axis limits that several panels share

    @property
    def factor(self) -> int:
        """What values are multiplied by when they are shown."""
        return 100 if self.percent else 1

    @property
    def label(self) -> str:
        """The name and unit, cut short enough for an axis."""
        return one_line(self.name, 24) + (" (%)" if self.percent else "")

    @property
    def directed_label(self) -> str:
        """The axis label, which also says if lower is better."""
        return self.label if self.higher_is_better else f"{self.label} (lower is better)"

    def means(self, points: Sequence[Point]) -> Floats:
        """The points' means, in the unit of the axis."""
        return np.array([point.mean[self.name] for point in points]) * self.factor

    def ends(self, points: Sequence[Point]) -> Floats:
        """The bounds of the points' 95% intervals, in the unit of the axis: (2, points)."""
        return np.transpose([point.ci95[self.name] for point in points]) * self.factor

    def digits(self, value: float, sign: str = "") -> str:
        """Format a value without its unit. `sign` is "+" to show the sign of any value."""
        return f"{value * self.factor:{sign}z,.{self.decimals}f}"

    def text(self, value: float) -> str:
        """Format a value with its unit."""
        return self.digits(value) + ("%" if self.percent else "")

    def mean(self, point: Point) -> NumberCell:
        """A table cell for a point's mean."""
        return NumberCell(point.mean[self.name], self.text(point.mean[self.name]))

    def interval(self, point: Point) -> str:
        """Format a point's 95% interval."""
        return self.span(point.ci95[self.name])

    def span(self, ends: Iterable[float], sign: str = "") -> str:
        """Format a range as "low to high"."""
        return " to ".join(self.digits(end, sign) for end in ends)

    def interval_cell(self, point: Point) -> NumberCell:
        """A cell for the 95% interval. A CSV file gets the larger distance from mean to bound."""
        margin = max(abs(end - point.mean[self.name]) for end in point.ci95[self.name])
        return NumberCell(margin, self.interval(point))

    def gap(self, value: float, sign: str = "") -> NumberCell:
        """A table cell for a difference of means; for a rate, in percentage points."""
        return NumberCell(value, self.digits(value, sign) + (" points" if self.percent else ""))

    def difference(self, gap: Difference) -> list[NumberCell]:
        """Table cells for a difference's mean, its 95% interval and its p-value."""
        interval = NumberCell(gap.ci95[1] - gap.mean, self.span(gap.ci95, "+"))
        return [self.gap(gap.mean, "+"), interval, p_value_cell(gap.p_value)]


def measures_of(outcomes: Objectives, shares: Sequence[str], points: Curve) -> list[Measure]:
    """Make a `Measure` for each outcome, with a precision that suits these points."""
    return [
        Measure(name, decimals=1, percent=True, higher_is_better=scale > 0)
        if name in shares
        else Measure(
            name,
            decimals=decimals_for(point.mean[name] for point in points),
            percent=False,
            higher_is_better=scale > 0,
        )
        for name, scale in zip(outcomes.names, outcomes.scales, strict=True)
    ]


def decimals_for(values: Iterable[float]) -> int:
    """Enough decimals to give the largest of the values three or four significant digits."""
    largest = max(map(abs, values), default=0) or 1
    magnitude = math.floor(math.log10(largest))
    return min(max(0, (3 if magnitude > 0 else 2) - magnitude), 9)


def number(value: float | None, decimals: int | None = None) -> NumberCell | None:
    """A table cell with that many decimals, or else with four or five significant digits."""
    if value is None:
        return None
    decimals = decimals_for([value / 10]) if decimals is None else decimals
    return NumberCell(value, f"{value:z,.{decimals}f}")


def weights_text(weights: Sequence[float]) -> str:
    """Weights as `--weights` takes them: the first of two, or else the whole vector."""
    return wording.weights(weights[:1] if len(weights) == 2 else weights)


def weights_cell(weights: Sequence[float] | None) -> NumberCell | None:
    return NumberCell(weights[0], weights_text(weights)) if weights else None


def p_value_cell(p_value: float) -> NumberCell:
    return NumberCell(p_value, "<0.001" if p_value < 0.001 else f"{p_value:.3f}")
