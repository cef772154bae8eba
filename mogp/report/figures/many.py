"""Panels for more than two objectives: the simplex, and parallel coordinates."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mogp.core.weights import weight_text
from mogp.decision.results import Point
from mogp.decision.wording import listing
from mogp.report.figures.chart import Marks, Panel, locate
from mogp.report.figures.lines import draw_stars
from mogp.report.figures.style import INK, MUTED, RULE
from mogp.report.measures import Measure
from mogp.report.text import one_line
from mogp.report.tradeoff import Tradeoff

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0.0, 0.0], [1.0, 0.0]])
_CORNER_NAMES = ((0.5, 0.98, "center"), (-0.1, -0.13, "left"), (1.1, -0.13, "right"))
_LARGEST_CELL = 0.125  # as a share of the side


def simplex_panel(cell: "SubFigure", tradeoff: Tradeoff, index: int, measure: Measure) -> Panel:
    """One measure of one series as a colour, over the triangle of all weight vectors."""
    series, axes = tradeoff.series[index], cell.subplots()
    title = measure.label + (f", {series.name}" if index else "")
    axes.set_axis_off()
    axes.set(xlim=(-0.12, 1.45), ylim=(-0.2, 1.05), aspect="equal", title=one_line(title, 32))
    axes.fill(*_CORNERS.T, color=RULE, linewidth=0)
    for name, (x, y, side) in zip(tradeoff.objectives.names, _CORNER_NAMES, strict=True):
        axes.text(x, y, f"all on {one_line(name, 13)}", ha=side, va="center", size=8.5)
    places, everything = _places(series.points), measure.means(tradeoff.points)
    low, high = everything.min(), everything.max()
    hexagons = axes.scatter(
        places[:, 0],
        places[:, 1],
        c=measure.means(series.points),
        marker="h",
        cmap="viridis" if measure.higher_is_better else "viridis_r",  # even in grey, light is good
        vmin=low - (low == high),
        vmax=high + (low == high),
        linewidths=0,
        zorder=2,
    )
    bar = cell.colorbar(hexagons, cax=axes.inset_axes((0.8, 0.2, 0.03, 0.62)))
    bar.ax.locator_params(nbins=4)
    if low == high:
        bar.set_ticks([low])
    if tradeoff.chosen and not index:
        draw_stars(axes, *_places([tradeoff.chosen]).T)

    def size_hexagons() -> None:
        """Each reaches its nearest neighbour, so that they touch and never overlap."""
        side = np.ptp(locate(axes, (0, 1), (0, 0))[:, 0])
        distances = (np.hypot(*(places - place).T) for place in places)
        gaps = np.array([row.min(where=row > 0, initial=_LARGEST_CELL) for row in distances])
        hexagons.set_sizes((gaps * side * 1.08) ** 2)

    span = f"{measure.text(low / measure.factor)} to {measure.text(high / measure.factor)}"
    marks = [Marks(axes, places[:, 0], places[:, 1], tradeoff.first_number(index))]
    return Panel(f"{title} over the triangle of weights: {span}.", marks, finish=size_hexagons)


def _places(points: Sequence[Point]) -> np.ndarray:
    return np.array([point.weights for point in points]) @ _CORNERS


def parallel_size(measures: int) -> tuple[float, float]:
    """In inches. Up to five axes fit a phone without scrolling."""
    return float(np.clip(1.15 * measures, 5.2, 60)), 3.9


def parallel_panel(cell: "SubFigure", tradeoff: Tradeoff) -> Panel:
    """One line for each weight vector, across an axis for each measure. Up is better."""
    from matplotlib.collections import LineCollection

    measures, axes = tradeoff.measures, cell.subplots()
    axes.set_axis_off()
    axes.set(xlim=(-0.5, len(measures) - 0.5), ylim=(-0.32, 1.13))
    values = np.column_stack([measure.means(tradeoff.points) for measure in measures])
    rising = [measure.higher_is_better for measure in measures]
    worst = np.where(rising, values.min(axis=0), values.max(axis=0))
    best = np.where(rising, values.max(axis=0), values.min(axis=0))

    def heights(points: Sequence[Point]) -> np.ndarray:
        gains = np.column_stack([measure.means(points) for measure in measures]) - worst
        return np.divide(gains, best - worst, out=np.full(gains.shape, 0.5), where=best != worst)

    xs = np.arange(len(measures))
    for series in reversed(tradeoff.series):
        lines = [np.column_stack([xs, row]) for row in np.unique(heights(series.points), axis=0)]
        alpha, pen = float(np.clip(3 / np.sqrt(len(lines)), 0.05, 0.8)), series.pen
        bundle = LineCollection(
            lines, colors=pen.color, linestyles=[pen.linestyle], linewidths=0.9, alpha=alpha
        )
        axes.add_collection(bundle, autolim=False)
    axes.vlines(xs, 0, 1, color=MUTED, linewidth=0.9)
    for row in heights(tradeoff.stars):
        for color, thickness in (("white", 4.5), (INK, 2.2)):
            axes.plot(xs, row, color=color, linewidth=thickness)
        draw_stars(axes, xs, row)
    write = partial(axes.text, ha="center", va="top", in_layout=False)
    remark = partial(write, size=8.5, color=MUTED)
    for x, measure in enumerate(measures):
        remark(x, 1.045, measure.text(best[x] / measure.factor), va="bottom")
        remark(x, -0.045, measure.text(worst[x] / measure.factor))
        write(x, -0.14, one_line(measure.name, 13), weight="bold")
        if tradeoff.chosen and not tradeoff.outcomes:
            remark(
                x, -0.225, f"★ weight {weight_text(tradeoff.signed(tradeoff.chosen.weights)[x])}"
            )
    rows = heights(tradeoff.points)
    marks = [Marks(axes, np.full(len(rows), x), rows[:, x]) for x in xs]
    names = listing([measure.name for measure in measures])
    return Panel(f"Parallel coordinates of {names} at each weight.", marks, joined=True)
