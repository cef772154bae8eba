"""How an objective's numbers are written."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mogp.core.task import TaskSummary
from mogp.core.weights import weight_text
from mogp.decision.results import Difference, Point
from mogp.report.table import Number
from mogp.report.text import one_line
from mogp.sources.sweep.results import BalanceResult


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

    def digits(self, value: float, sign: str = "") -> str:
        return f"{value * self.factor:{sign}z,.{self.decimals}f}"

    def text(self, value: float) -> str:
        return self.digits(value) + ("%" if self.percent else "")

    def mean(self, point: Point) -> Number:
        return Number(point.mean[self.name], self.text(point.mean[self.name]))

    def interval(self, point: Point) -> str:
        return " to ".join(map(self.digits, point.ci95[self.name]))

    def margin(self, point: Point) -> float:
        """The longer side of the interval."""
        return max(abs(end - point.mean[self.name]) for end in point.ci95[self.name])

    def gap(self, value: float, sign: str = "") -> Number:
        return Number(value, self.digits(value, sign) + (" points" if self.percent else ""))

    def gap_interval(self, difference: Difference) -> str:
        return " to ".join(self.digits(end, "+") for end in difference.ci95)


def task_measures(task: TaskSummary, points: Sequence[Point]) -> list[Measure]:
    measures = []
    for name, scale in zip(task.objectives.names, task.objectives.scales, strict=True):
        percent = task.is_dialogue and name == "success"
        decimals = 1 if percent else decimals_for(point.mean[name] for point in points)
        measures.append(Measure(name, decimals, percent, scale > 0))
    return measures


def run_measures(result: BalanceResult) -> list[Measure]:
    return task_measures(result.task, [p for curve in result.curves.values() for p in curve])


def decimals_for(values: Iterable[float]) -> int:
    """Enough to give the largest of the values three or four significant digits."""
    largest = max(map(abs, values), default=0) or 1
    magnitude = math.floor(math.log10(largest))
    return min(max(0, (3 if magnitude > 0 else 2) - magnitude), 9)


def number(value: float | None, decimals: int | None = None) -> Number | None:
    """A cell with that many decimals, or else with about four significant digits."""
    if value is None:
        return None
    decimals = decimals_for([value / 10]) if decimals is None else decimals
    return Number(value, f"{value:z,.{decimals}f}")


def short(value: float) -> str:
    """Three significant digits at most, and no exponent for large values: 0.125, 46.7, 1,980."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}"


def weights_text(weights: Sequence[float]) -> str:
    """Weights as `--weights` takes them: the first of two, or else the whole vector."""
    return ":".join(map(weight_text, weights[:1] if len(weights) == 2 else weights))


def p_value_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
