"""Panels for more than two objectives: the simplex, and parallel coordinates."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mogp.core.weights import weight_text
from mogp.decision.results import Point
from mogp.report import wording
from mogp.report.chart import POINTS_PER_INCH, Frame, Panel
from mogp.report.curve_panels import approach_pen, draw_star, means
from mogp.report.measures import Measure
from mogp.report.style import INK, MUTED, RULE, STAR
from mogp.report.text import one_line
from mogp.sources.sweep.results import BalanceResult

SIMPLEX_PANEL = (3.7, 3.3)
_CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0.0, 0.0], [1.0, 0.0]])
_SIDE = 2.25  # inches
_LARGEST_CELL = 0.125  # as a share of the side


def simplex_panel(frame: Frame, result: BalanceResult, key: str, measure: Measure) -> Panel:
    """One objective as a colour, over the triangle of all weight vectors."""
    width, height = SIMPLEX_PANEL
    axes = frame.inset(0, 0.36, 0, 0)
    axes.set_axis_off()
    axes.set_xlim(np.array([-0.38, width - 0.38]) / _SIDE)
    axes.set_ylim(np.array([-0.55, height - 0.36 - 0.55]) / _SIDE)
    whose = "" if key == result.learner else f", {wording.approach_name(result, key)}"
    axes.set_title(one_line(measure.label + whose, 36), x=0.04)
    axes.fill(*_CORNERS.T, color=RULE, linewidth=0)
    for name, (x, y), side in zip(
        result.objectives, _CORNERS, ("center", "left", "right"), strict=True
    ):
        shift = {"center": (0, 0.11), "left": (-0.1, -0.13), "right": (0.1, -0.13)}[side]
        text = f"all on {one_line(name, 13)}"
        axes.text(x + shift[0], y + shift[1], text, ha=side, va="center", size=8.5)
    places = _places(result.curves[key])
    everything = means(measure, [point for curve in result.curves.values() for point in curve])
    low, high = everything.min(), everything.max()
    cells = axes.scatter(
        places[:, 0],
        places[:, 1],
        c=means(measure, result.curves[key]),
        s=(_spacing(places) * _SIDE * POINTS_PER_INCH * 1.08) ** 2,
        marker="h",
        cmap="viridis" if measure.higher_is_better else "viridis_r",  # even in grey, light is good
        vmin=low - (low == high),
        vmax=high + (low == high),
        linewidths=0,
        zorder=2,
    )
    bar = frame.figure.colorbar(cells, cax=frame.inset(width - 0.78, 0.75, 0.68, 0.75))
    bar.ax.locator_params(nbins=4)
    if low == high:
        bar.set_ticks([low])
    spots = []
    if key == result.learner:
        spots = [frame.locate(axes, *places.T)]
        if result.choice.point:
            draw_star(axes, *_places([result.choice.point])[0])
    span = f"{measure.text(low / measure.factor)} to {measure.text(high / measure.factor)}"
    return frame.panel(f"{measure.name}{whose} over the triangle of weights: {span}.", spots)


def _places(points: Sequence[Point]) -> np.ndarray:
    return np.array([point.weights for point in points]) @ _CORNERS


def _spacing(places: np.ndarray) -> np.ndarray:
    """Each place's distance to its nearest neighbour, so that hexagons touch and never overlap."""
    distances = (np.hypot(*(places - place).T) for place in places)
    return np.array([row.min(where=row > 0, initial=_LARGEST_CELL) for row in distances])


def parallel_size(objectives: int) -> tuple[float, float]:
    return float(np.clip(1.15 * objectives, 8, 60)), 3.9


def parallel_panel(frame: Frame, result: BalanceResult, measures: Sequence[Measure]) -> Panel:
    """One line for each weight vector, across an axis for each objective. Up is better."""
    from matplotlib.collections import LineCollection

    axes = frame.inset(0.1, 0.4, 0.1, 0.95)
    axes.set_axis_off()
    axes.set(xlim=(-0.5, len(measures) - 0.5), ylim=(0, 1))
    everything = [point for curve in result.curves.values() for point in curve]
    values = np.column_stack([means(measure, everything) for measure in measures])
    rising = [measure.higher_is_better for measure in measures]
    worst = np.where(rising, values.min(axis=0), values.max(axis=0))
    best = np.where(rising, values.max(axis=0), values.min(axis=0))

    def heights(points: Sequence[Point]) -> np.ndarray:
        gains = np.column_stack([means(measure, points) for measure in measures]) - worst
        return np.divide(gains, best - worst, out=np.full(gains.shape, 0.5), where=best != worst)

    xs = np.arange(len(measures))
    for key, curve in reversed(result.curves.items()):
        pen = approach_pen(result, key)
        lines = [np.column_stack([xs, row]) for row in np.unique(heights(curve), axis=0)]
        alpha = float(np.clip(3 / np.sqrt(len(lines)), 0.05, 0.8))
        bundle = LineCollection(
            lines, colors=pen.color, linestyles=[pen.linestyle], linewidths=0.9, alpha=alpha
        )
        axes.add_collection(bundle, autolim=False)
    axes.vlines(xs, 0, 1, color=MUTED, linewidth=0.9)
    chosen = result.choice.point
    if chosen:
        for color, thickness in (("white", 4.5), (INK, 2.2)):
            axes.plot(xs, heights([chosen])[0], color=color, linewidth=thickness, clip_on=False)
        axes.plot(xs, heights([chosen])[0], **STAR.line, clip_on=False)
    remark = partial(axes.text, ha="center", size=8.5, color=MUTED)
    for x, measure in enumerate(measures):
        remark(x, 1.045, measure.text(best[x] / measure.factor), va="bottom")
        remark(x, -0.045, measure.text(worst[x] / measure.factor), va="top")
        axes.text(x, -0.14, one_line(measure.name, 13), ha="center", va="top", weight="bold")
        if chosen:
            remark(x, -0.225, f"★ weight {weight_text(chosen.weights[x])}", va="top")
    rows = heights(result.curve)
    spots = [frame.locate(axes, np.full(len(rows), x), rows[:, x]) for x in xs]
    names = wording.listing([measure.name for measure in measures])
    return frame.panel(f"Parallel coordinates of {names} at each weight.", spots, joined=True)
