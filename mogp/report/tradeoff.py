"""The curves and the choice, in the form that the shared sections and figures take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from mogp.core.conventions import Conventions
from mogp.core.task import Objectives
from mogp.decision import wording
from mogp.decision.results import Choice, Curve, Point, Vector
from mogp.decision.rewards import rewards
from mogp.decision.wording import short
from mogp.report.figures.style import LINE_STYLES, LineStyle
from mogp.report.measures import Measure, measures_of
from mogp.report.table import NumberCell
from mogp.report.text import one_line


@dataclass(frozen=True)
class Series:
    """One curve, and how it is shown."""

    name: str
    points: Curve
    pen: LineStyle = LINE_STYLES[0]
    remark: str = ""  # follows the name in a legend
    starred: Vector | None = None  # what a rule picks from a curve that is not the first

    @property
    def key(self) -> tuple[str, LineStyle]:
        return ", ".join(filter(None, (self.name, self.remark))), self.pen

    @property
    def level(self) -> bool:
        """Whether it ignores the weights, as fixed rules and logged behaviour do."""
        return all(point.mean == self.points[0].mean for point in self.points)


@dataclass(frozen=True)
class Tradeoff:
    """A task's curves of outcomes against weights, and the choice made from the first."""

    name: str  # of the task
    objectives: Objectives  # what the weights apply to
    conventions: Conventions
    series: Sequence[Series]  # the choice is made from the first
    choice: Choice | None = None
    basis: str = ""  # what stands behind each mean, as in "5 seeds of 300 test episodes"
    outcomes: Objectives | None = None  # what the points measure, if not the objectives
    scaling: Callable[[Vector], dict[str, float]] | None = None  # replaces the usual `rewards`

    @property
    def curve(self) -> Curve:
        return self.series[0].points

    @cached_property
    def points(self) -> Curve:
        """Every series' points. An explorer numbers them in this order."""
        return tuple(point for series in self.series for point in series.points)

    @cached_property
    def measures(self) -> list[Measure]:
        return measures_of(self.outcomes or self.objectives, self.conventions.shares, self.points)

    @property
    def chosen(self) -> Point | None:
        return self.choice.point if self.choice else None

    @cached_property
    def chosen_number(self) -> int | None:
        weights = self.choice and self.choice.weights
        return next((at for at, point in enumerate(self.curve) if point.weights == weights), None)

    @property
    def stars(self) -> list[Point]:
        others = [p for each in self.series for p in each.points if p.weights == each.starred]
        return [self.chosen, *others] if self.chosen else others

    @property
    def range(self) -> tuple[float, float] | None:
        """The ends of the range of good weights, as weights of the first objective."""
        span = self.choice.range if self.choice else None
        return (span.low[0], span.high[0]) if span and span.low != span.high else None

    @property
    def standing(self) -> str:
        """What to call the chosen point, so that it sounds no surer than the headline."""
        if self.choice is None or self.choice.status != "chosen":
            return "fallback"
        return "unsupported pick" if self.choice.verdict == "unsupported" else "chosen"

    @property
    def weight_label(self) -> str:
        """The heading for weights as `weights_text` writes them."""
        names = self.objectives.names
        return "weights" if self.axis is None else f"{one_line(names[self.axis], 24)} weight"

    @cached_property
    def axis(self) -> int | None:
        """The objective whose weight alone tells the points apart, if there is one."""
        if not self.conventions.weight_signs:
            return 0 if len(self.objectives) <= 2 else None
        columns = zip(*(point.weights for point in self.points), strict=True)
        varying = [at for at, column in enumerate(columns) if len(set(column)) > 1]
        return varying[0] if len(varying) == 1 else None

    def signed(self, weights: Vector) -> list[float]:
        """Weights with their signs, if they are in the user's own units."""
        return wording.signed(weights, self.conventions)

    def weights_text(self, weights: Vector) -> str:
        """The weight on the axis, or else the whole vector."""
        signed = self.signed(weights)
        return wording.weights(signed if self.axis is None else [signed[self.axis]])

    def weights_cell(self, weights: Vector) -> NumberCell:
        return NumberCell(self.signed(weights)[self.axis or 0], self.weights_text(weights))

    def first_number(self, series: int) -> int:
        """The index in `points` of this series' first point."""
        return sum(len(each.points) for each in self.series[:series])

    def rewards(self, weights: Vector) -> dict[str, float] | None:
        """The reward for one unit of each objective. None if a step would cost nothing."""
        if self.scaling:
            return self.scaling(weights)
        return rewards(self.objectives, weights, self.conventions)

    def quoted(self, weights: Vector) -> str | None:
        """A balance as the task's field quotes it, as in "success reward 30"."""
        scaled, labels = self.rewards(weights) or {}, self.conventions.labels
        names = (name for name in scaled if name in labels and name != self.conventions.step_cost)
        return ", ".join(f"{labels[name]} {short(scaled[name])}" for name in names) or None

    def balance_label(self, weights: Vector) -> str:
        return self.quoted(weights) or f"{self.weight_label} {self.weights_text(weights)}"
