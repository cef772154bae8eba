"""Panels with lines: against the weight, against each other, and against training."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from mogp.core.weights import weight_text
from mogp.decision.evidence import SUCCESS
from mogp.decision.results import Point
from mogp.report import wording
from mogp.report.balance_tables import training_unit
from mogp.report.chart import Frame, Key, Panel
from mogp.report.labels import label_points
from mogp.report.measures import Measure, weights_text
from mogp.report.style import INK, MUTED, PENS, STAR, Pen
from mogp.sources.sweep.results import BalanceResult, Retraining

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BASELINE_PENS = {"single": PENS[1], "hybrid": PENS[2], "handcrafted": PENS[3]}
_MOST_MARKERS = 30
_CROWDED = 0.005  # weights this near 0 or 1 need a logit axis to stand apart
CHOSEN_PEN, STANDARD_PEN = PENS[0], PENS[1]


def approach_pen(result: BalanceResult, key: str) -> Pen:
    """An approach looks the same in every figure."""
    return PENS[0] if key == result.learner else _BASELINE_PENS.get(key, PENS[4])


def approach_keys(result: BalanceResult) -> list[Key]:
    return [
        Key(wording.approach_label(result, key), approach_pen(result, key)) for key in result.curves
    ]


def means(measure: Measure, points: Sequence[Point]) -> np.ndarray:
    return np.array([point.mean[measure.name] for point in points]) * measure.factor


def first_weights(points: Sequence[Point]) -> list[float]:
    return [point.weights[0] for point in points]


def draw_band(
    axes: "Axes", xs: Sequence[float], measure: Measure, points: Sequence[Point], pen: Pen
) -> None:
    """A line of means inside its 95% band."""
    low, high = np.transpose([point.ci95[measure.name] for point in points]) * measure.factor
    if len(points) == 1:
        axes.vlines(xs, low, high, color=pen.color, alpha=0.4, linewidth=3)
    axes.fill_between(xs, low, high, color=pen.color, alpha=0.16, linewidth=0)
    level = all(point.mean == points[0].mean for point in points)  # marked at its ends alone
    stride = max(len(points) - 1, 1) if level else len(points) // _MOST_MARKERS + 1
    axes.plot(xs, means(measure, points), **pen.line, markevery=stride)


def draw_star(axes: "Axes", x: float, y: float) -> None:
    axes.plot(x, y, **STAR.line, zorder=5, clip_on=False)


def weight_panel(
    frame: Frame, result: BalanceResult, measures: Sequence[Measure], title: str
) -> Panel:
    """The objectives against the first one's weight, with the choice and the break-even weight."""
    choice, weight = result.choice, wording.weight_label(result.task)
    stack = frame.stack(title, weight, [measure.label for measure in measures])
    spots = []
    for axes, measure in zip(stack, measures, strict=True):
        for key, curve in reversed(result.curves.items()):
            draw_band(axes, first_weights(curve), measure, curve, approach_pen(result, key))
        if choice.point:
            axes.axvline(choice.point.weights[0], color=INK, linewidth=0.7, zorder=1)
            draw_star(axes, choice.point.weights[0], means(measure, [choice.point])[0])
        axes.set_ylim(value_limits(measure, list(chain(*result.curves.values()))))
        fit_weight_axes(axes, measure, first_weights(result.curve))
        if choice.break_even is not None and result.objectives[0] == SUCCESS:
            _mark_break_even(axes, choice.break_even, named=axes is stack[0])
        spots.append(frame.locate(axes, first_weights(result.curve), means(measure, result.curve)))
    courses = "; ".join(_course(measure, result.curve) for measure in measures)
    return frame.panel(f"{title}. As the {weight} rises, {courses}.", spots)


def value_limits(measure: Measure, points: Sequence[Point]) -> tuple[float, float]:
    """An axis that holds the means, and their intervals unless those would flatten the curve."""
    if measure.limits:
        return measure.limits
    values = means(measure, points)
    ends = np.array([point.ci95[measure.name] for point in points]) * measure.factor
    reach = max(np.ptp(values), abs(values).max()) / 2
    low, high = max(ends.min(), values.min() - reach), min(ends.max(), values.max() + reach)
    margin = (high - low or abs(high) or 1) * 0.07
    return low - margin, high + margin


def fit_weight_axes(axes: "Axes", measure: Measure, weights: Sequence[float]) -> None:
    """Show all weights from 0 to 1, unless the sweep looks closely at a few."""
    low, high = min(weights), max(weights)
    if 0 < high - low < 0.5:
        axes.set_xlim(low - (high - low) / 12, high + (high - low) / 12)
    elif 0 < (nearest := min(low, 1 - high)) < _CROWDED:
        axes.set_xscale("logit")
        axes.set_xlim(low / 1.5, 1 - (1 - high) / 1.5)
        tenths = 10.0 ** np.arange(np.ceil(np.log10(nearest)), 0)
        ticks = [tick for tick in (*tenths, 0.5, *(1 - tenths)) if low <= tick <= high]
        axes.set_xticks(ticks, map(weight_text, ticks))
        axes.minorticks_off()
    else:
        axes.set_xlim(-0.02, 1.02)
    if measure.percent:
        axes.set(ylim=(-4, 104), yticks=range(0, 101, 25))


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
        )


def _course(measure: Measure, points: Sequence[Point]) -> str:
    first, last = measure.mean(points[0]).text, measure.mean(points[-1]).text
    return f"{measure.name} goes from {first} to {last}"


def front_panel(
    frame: Frame, result: BalanceResult, upward: Measure, across: Measure, title: str
) -> Panel:
    """One objective against another: what can be had, whichever weights give it."""
    (axes,) = frame.stack(title, _with_direction(across), [_with_direction(upward)])
    axes.grid(axis="x")
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    everything = list(chain(*result.curves.values()))
    axes.set(xlim=value_limits(across, everything), ylim=value_limits(upward, everything))
    ordered = len(result.objectives) == 2  # only then do neighbouring weights form a path
    for key, curve in reversed(result.curves.items()):
        pen = approach_pen(result, key)
        style = {**pen.line, "linewidth": 1.0} if ordered else {**pen.line, "linestyle": "none"}
        axes.plot(means(across, curve), means(upward, curve), **style, alpha=1 if ordered else 0.7)
    if chosen := result.choice.point:
        draw_star(axes, means(across, [chosen])[0], means(upward, [chosen])[0])
    if ordered:
        _draw_crosses(axes, result.curve, upward, across)
        _label_weights(frame, axes, result, upward, across)
    spots = frame.locate(axes, means(across, result.curve), means(upward, result.curve))
    return frame.panel(f"{title}: {upward.name} against {across.name} at each weight.", [spots])


def _with_direction(measure: Measure) -> str:
    return measure.label if measure.higher_is_better else f"{measure.label} (lower is better)"


def _draw_crosses(axes: "Axes", points: Sequence[Point], upward: Measure, across: Measure) -> None:
    for draw, at, along in ((axes.vlines, across, upward), (axes.hlines, upward, across)):
        low, high = np.transpose([point.ci95[along.name] for point in points]) * along.factor
        draw(means(at, points), low, high, color=PENS[0].color, alpha=0.4, linewidth=0.8)


def _label_weights(
    frame: Frame, axes: "Axes", result: BalanceResult, upward: Measure, across: Measure
) -> None:
    """Name the choice, then every point that stands far enough from those already named."""
    points = sorted(result.curve, key=lambda point: point.weights != result.choice.weights)
    xs, ys = means(across, points), means(upward, points)
    spots = frame.locate(axes, xs, ys)
    named: list[int] = []
    for at, spot in enumerate(spots):
        if all(np.hypot(*(spot - spots[other])) > 14 for other in named):
            named.append(at)
    everything = list(chain(*result.curves.values()))
    label_points(
        frame,
        axes,
        [(xs[at], ys[at], weights_text(points[at].weights)) for at in named],
        avoid=list(zip(means(across, everything), means(upward, everything), strict=True)),
    )


def learning_panel(
    frame: Frame,
    result: BalanceResult,
    retraining: Retraining,
    measures: Sequence[Measure],
    title: str,
) -> Panel:
    """Single-objective learning at the chosen balance and at the standard one."""
    x_label = f"training {training_unit(result.task, retraining)}"
    stack = frame.stack(title, x_label, [measure.label for measure in measures])
    for axes, measure in zip(stack, measures, strict=True):
        draw_band(axes, retraining.trained, measure, retraining.standard.points, STANDARD_PEN)
        draw_band(axes, retraining.trained, measure, retraining.chosen.points, CHOSEN_PEN)
        axes.set_ylim(value_limits(measure, retraining.standard.points + retraining.chosen.points))
        axes.set_xlim(0, retraining.trained[-1] * 1.04)
        axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10], integer=True)
        axes.xaxis.set_major_formatter("{x:,.0f}")
    endings = "; ".join(
        f"{measure.name} ends at {measure.mean(retraining.chosen.points[-1]).text} with the chosen "
        f"balance and {measure.mean(retraining.standard.points[-1]).text} with the standard one"
        for measure in measures
    )
    return frame.panel(f"{title}. Learning curves: {endings}.")
