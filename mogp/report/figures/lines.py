"""Panels with lines: against the weight, against each other, and against training."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from mogp.core.weights import weight_text
from mogp.decision.results import Point
from mogp.report.figures.chart import Marks, Panel, stack
from mogp.report.figures.labels import label_points
from mogp.report.figures.style import INK, LINE_STYLES, MUTED, STAR, LineStyle
from mogp.report.measures import Measure
from mogp.report.tradeoff import Series, Tradeoff

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

RANGE = LineStyle("#5fbf9f", "-", "none")
MIXTURE = LineStyle(LINE_STYLES[5].color, "none", "P")
_MOST_MARKERS = 30
_WIDE = 30  # a share that moves by more points than this gets an axis from 0 to 100
_AXIS_LETTERS = 36  # that fit along a panel


def draw_band(axes: "Axes", xs: Sequence[float], measure: Measure, series: Series) -> None:
    """A line of means inside its 95% band."""
    points, color = series.points, series.pen.color
    if len(points) == 1:
        axes.vlines(xs, *measure.ends(points), color=color, alpha=0.4, linewidth=3)
    axes.fill_between(xs, *measure.ends(points), color=color, alpha=0.16, linewidth=0)
    stride = max(len(points) - 1, 1) if series.level else len(points) // _MOST_MARKERS + 1
    axes.plot(xs, measure.means(points), **series.pen.line, markevery=stride)


def draw_stars(axes: "Axes", xs: Sequence[float] | np.ndarray, ys: np.ndarray) -> None:
    axes.plot(xs, ys, **STAR.line, zorder=5, clip_on=False, in_layout=False)


def weight_panel(
    cell: "SubFigure", tradeoff: Tradeoff, measures: Sequence[Measure], title: str
) -> Panel:
    """Measures against one weight, with the choice, its range and the break-even weight."""
    choice, points, curve = tradeoff.choice, tradeoff.points, tradeoff.curve
    column = stack(cell, title, tradeoff.weight_label, [measure.label for measure in measures])
    at = tradeoff.axis or 0

    def places(points: Sequence[Point]) -> list[float]:
        return [point.weights[at] for point in points]

    if signs := tradeoff.conventions.weight_signs:
        _fit_log_axis(column[0], places(curve), signs[at])
    else:
        _fit_weight_axis(column[0], places(curve))
    marks = []
    for axes, measure in zip(column, measures, strict=True):
        _fit_value_axis(axes, measure, points)
        for series in reversed(tradeoff.series):
            draw_band(axes, places(series.points), measure, series)
        draw_stars(axes, places(tradeoff.stars), measure.means(tradeoff.stars))
        if choice and choice.weights:
            axes.axvline(choice.weights[at], color=INK, linewidth=0.7, zorder=1)
        if ends := tradeoff.range:
            axes.plot(ends, (0, 0), **RANGE.line, transform=axes.get_xaxis_transform(), zorder=3)
            axes.axvspan(*ends, color=RANGE.color, alpha=0.1, linewidth=0, zorder=0)
        if (weight := break_even(tradeoff)) is not None:
            _mark_break_even(axes, weight, named=axes is column[0])
        marks.append(Marks(axes, places(points), measure.means(points)))
    trends = "; ".join(
        f"{each.name} goes from {each.mean(curve[0]).text} to {each.mean(curve[-1]).text}"
        for each in measures
    )
    return Panel(
        f"{title}. As the {tradeoff.weight_label} {'grows' if signs else 'rises'}, {trends}.", marks
    )


def break_even(tradeoff: Tradeoff) -> float | None:
    """The break-even weight of success, if success is the objective on the weight axis."""
    leads = tradeoff.objectives.names[0] in tradeoff.conventions.shares
    return tradeoff.choice.break_even if tradeoff.choice and leads else None


def front_panel(
    cell: "SubFigure", tradeoff: Tradeoff, upward: Measure, across: Measure, title: str
) -> Panel:
    """One measure against another: what can be had, whichever weights give it."""
    (axes,) = stack(cell, title, across.directed_label, [upward.directed_label])
    points, curve, stars = tradeoff.points, tradeoff.curve, tradeoff.stars
    axes.grid(axis="x")
    axes.set(xlim=_limits(across, points), ylim=_limits(upward, points))
    path = tradeoff.axis is not None  # only then do neighbouring weights form one
    for series in reversed(tradeoff.series):
        style = series.pen.line | ({"linewidth": 1} if path else {"linestyle": "", "alpha": 0.7})
        axes.plot(across.means(series.points), upward.means(series.points), **style)
    draw_stars(axes, across.means(stars), upward.means(stars))
    if mixture := tradeoff.choice and tradeoff.choice.mixture:
        x, y = (mixture.mean[measure.name] * measure.factor for measure in (across, upward))
        axes.plot(x, y, **MIXTURE.line, markersize=12, markeredgecolor="white", zorder=4)
    marks = [Marks(axes, across.means(points), upward.means(points))]
    panel = Panel(f"{title}: {upward.name} against {across.name} at each weight.", marks)
    if not path:
        return panel
    for bars, at, along in ((axes.vlines, across, upward), (axes.hlines, upward, across)):
        bars(
            at.means(curve),
            *along.ends(curve),
            color=LINE_STYLES[0].color,
            alpha=0.4,
            linewidth=0.8,
        )
    named = [*stars[:1], *curve]
    texts = [tradeoff.weights_text(point.weights) for point in named]
    labels = list(zip(across.means(named), upward.means(named), texts, strict=True))
    taken = list(zip(across.means(points), upward.means(points), strict=True))
    return panel._replace(finish=partial(label_points, axes, labels, avoid=taken))


def learning_panel(
    cell: "SubFigure",
    series: Sequence[Series],
    trained: Sequence[int],
    unit: str,
    measures: Sequence[Measure],
    title: str,
) -> Panel:
    """Measures against the amount of training. Each series has a point for each amount."""
    column = stack(cell, title, f"training {unit}", [measure.label for measure in measures])
    for axes, measure in zip(column, measures, strict=True):
        _fit_value_axis(axes, measure, [point for each in series for point in each.points])
        for each in reversed(series):
            draw_band(axes, trained, measure, each)
    column[0].set_xlim(0, trained[-1] * 1.04)
    column[0].locator_params(axis="x", nbins=4, integer=True)
    column[0].xaxis.set_major_formatter("{x:,.0f}")
    endings = "; ".join(
        f"{measure.name} ends at {measure.mean(each.points[-1]).text} ({each.name})"
        for measure in measures
        for each in series
    )
    return Panel(f"{title}. Learning curves: {endings}.")


def _fit_log_axis(axes: "Axes", sizes: Sequence[float], sign: float) -> None:
    """For the size of a weight in the user's own units. The labels show its sign."""
    axes.set_xscale("log")
    ticks = [float(f"{tick:.2g}") for tick in np.geomspace(min(sizes), max(sizes), 5)]
    axes.set_xticks(ticks, [f"{sign * tick:g}" for tick in ticks])
    axes.minorticks_off()


def _limits(measure: Measure, points: Sequence[Point]) -> tuple[float, float]:
    """An axis that holds the means, and their intervals unless those would flatten the curve."""
    if measure.limits:
        return measure.limits
    values, ends = measure.means(points), measure.ends(points)
    allowance = max(np.ptp(values), abs(values).max()) / 2
    low, high = max(ends.min(), values.min() - allowance), min(ends.max(), values.max() + allowance)
    margin = (high - low or abs(high) or 1) * 0.07
    return low - margin, high + margin


def _fit_value_axis(axes: "Axes", measure: Measure, points: Sequence[Point]) -> None:
    if measure.percent and (measure.limits or np.ptp(measure.means(points)) > _WIDE):
        axes.set(ylim=(-4, 104), yticks=range(0, 101, 25))
    else:
        axes.set_ylim(_limits(measure, points))


def _fit_weight_axis(axes: "Axes", weights: Sequence[float]) -> None:
    """Show all weights from 0 to 1, unless they crowd at an end or cover only a part."""
    low, high = min(weights), max(weights)
    if 0 < low < high < 1 and _is_crowded(np.unique(weights)):
        axes.set_xscale("logit")
        axes.set_xlim(expit(logit(low) - 0.4), expit(logit(high) + 0.4))
        tenths = 10.0 ** np.arange(-15, 0)
        ticks = [tick for tick in (*tenths, 0.5, *(1 - tenths[::-1])) if low <= tick <= high]
        ticks = ticks if len(ticks) > 1 else [low, high]
        letters = sum(len(weight_text(tick)) + 2 for tick in ticks)
        ticks = ticks[:: letters // _AXIS_LETTERS + 1]
        axes.set_xticks(ticks, map(weight_text, ticks))
        axes.minorticks_off()
    elif 0 < high - low < 0.5:
        axes.set_xlim(low - (high - low) / 12, high + (high - low) / 12)
    else:
        axes.set(xlim=(-0.02, 1.02), xticks=np.linspace(0, 1, 6))


def _is_crowded(weights: np.ndarray) -> bool:
    """Whether a logit axis would set these ascending weights clearly further apart."""
    linear, logits = (np.diff(places) / np.ptp(places) for places in (weights, logit(weights)))
    return bool(logits.min() > 3 * linear.min() or linear.max() > 1.5 * logits.max())


def _mark_break_even(axes: "Axes", weight: float, *, named: bool) -> None:
    left, right = axes.get_xlim()
    if not left < weight < right:
        return
    axes.axvspan(left, weight, color=INK, alpha=0.05, linewidth=0, zorder=0)
    axes.axvline(weight, color=MUTED, linewidth=0.7, linestyle=(0, (3, 2)), zorder=1)
    if named:
        roomy = (weight - left) / (right - left) > 0.24
        axes.annotate(
            f"break-even\n{weight:.2f}" if roomy else f"break-even {weight:.2f}",
            (weight, 0.63),
            (-3, 0),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            rotation=0 if roomy else 90,
            ha="right",
            va="center",
            size=8,
            color=MUTED,
            in_layout=False,
        )
