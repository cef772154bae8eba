"""The figures of a search: the trials in order, and each outcome against each weight."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mogp.commands.tune.results import Effect, TuneResult
from mogp.commands.tune.trials import Trial
from mogp.decision.results import Criteria
from mogp.report.figures.chart import Chart, Panel, stack
from mogp.report.figures.style import INK, LINE_STYLES, MUTED, LineStyle
from mogp.report.measures import Measure
from mogp.report.text import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import SubFigure

_PENS = {
    "searching": LineStyle(LINE_STYLES[0].color, "none", "o"),
    "confirming": LineStyle(LINE_STYLES[1].color, "none", "s"),
    "outlier": LineStyle(MUTED, "none", "X"),
}
_MODEL, _BOUND, _CHOSEN = (
    LineStyle(LINE_STYLES[2].color, "-", ""),
    LineStyle(INK, (0, (4, 2)), ""),
    LineStyle(MUTED, ":", ""),
)
_MOST_PANELS = 48  # each costs a tenth of a second
_WIDE = 30  # the ratio of values beyond which an axis is logarithmic


def asked_first(measures: Sequence[Measure], criteria: Criteria) -> list[Measure]:
    """Order outcomes with the goal first, and then those that a requirement bounds."""
    bounded = {each.objective for each in criteria.require}
    goal = (criteria.minimize, criteria.maximize)
    return sorted(measures, key=lambda each: (each.name not in goal, each.name not in bounded))


def answer_chart(result: TuneResult, measures: Sequence[Measure]) -> Chart | None:
    """The goal against the bounded outcomes, or against the next one if none is bounded."""
    assert result.choice is not None
    goal, *others = asked_first(measures, result.choice.criteria)
    against = [each for each in others if each.name in _bounds(result)][:3] or others[:1]
    if not against:
        return None
    painters = [partial(_tradeoff_panel, result=result, goal=goal, other=each) for each in against]
    caption = "Each mark is one training."
    return Chart("tradeoff", "The trade-off", painters, caption, _keys(result), panel=(4, 3))


def trials_chart(result: TuneResult, measures: Sequence[Measure]) -> Chart:
    painters = [partial(_order_panel, result=result, measure=each) for each in measures]
    caption = "Each mark is one training."
    title = "The trials, in order"
    columns = 2 if len(measures) == 4 else 3
    return Chart(
        "trials", title, painters, caption, _keys(result), panel=(3.5, 2.4), columns=columns
    )


def effects_charts(result: TuneResult, measures: Sequence[Measure]) -> list[Chart]:
    """One chart for each few terms. Of many outcomes, those that the choice rests on come first."""
    assert result.choice is not None
    effects = result.effects
    shown = asked_first(measures, result.choice.criteria)[: _MOST_PANELS // len(effects)]
    caption = (
        "The line is the model's typical training with the other weights as chosen, inside its 95% "
        "band. Marks are trials, whose other weights differ, so they need not lie near the line."
    )
    if len(shown) < len(measures):
        caption += f" {len(shown)} of {len(measures)} outcomes are drawn; results.json has all."
    keys = [("model", _MODEL), *_keys(result), *[("chosen", _CHOSEN)] * bool(result.choice.rewards)]
    title = "Each outcome against each weight"
    if len(effects) == 1:
        painters = [
            partial(_effect_panel, result=result, effect=effects[0], measures=[m]) for m in shown
        ]
        return [Chart("weights", title, painters, caption, keys, panel=(3.5, 2.6))]
    painters = [
        partial(_effect_panel, result=result, effect=each, measures=shown) for each in effects
    ]
    size = (3.2, 0.7 + 1.3 * len(shown))
    columns = 2 if len(effects) == 4 else 3
    return [Chart("weights", title, painters, caption, keys, panel=size, columns=columns)]


def _tradeoff_panel(cell: "SubFigure", result: TuneResult, goal: Measure, other: Measure) -> Panel:
    title = f"{one_line(goal.name, 20)} against {one_line(other.name, 20)}"
    (axes,) = stack(cell, title, other.directed_label, [goal.directed_label])
    places = np.array([trial.outcome(other.name) for trial in result.trials], float)
    _draw_trials(axes, result, goal, lambda index, _: places[index])
    bounds = _bounds(result).get(other.name, [])
    for bound in bounds:
        axes.axvline(bound, **_BOUND.line, linewidth=1)
    seen = [*places[~np.isnan(places)], *bounds]
    if max(seen) > _WIDE * min(seen) > 0:
        axes.set_xscale("log")
        _plain_ticks(axes.xaxis)
    return Panel(f"Each training's {goal.name}, against its {other.name}.")


def _order_panel(cell: "SubFigure", result: TuneResult, measure: Measure) -> Panel:
    (axes,) = stack(cell, measure.name, "training", [measure.directed_label])
    values = _draw_trials(axes, result, measure, lambda at, _: at + 1)
    axes.locator_params(axis="x", integer=True)
    ends = f"{measure.text(values[0])} to {measure.text(values[-1])}"
    return Panel(f"Over the trials, {measure.name} goes from {ends}.")


def _effect_panel(
    cell: "SubFigure", result: TuneResult, effect: Effect, measures: Sequence[Measure]
) -> Panel:
    """Weights are drawn by their size, and as the model sees them: relative to the first."""
    term = effect.term
    first = result.terms[0]
    start = result.settings.start
    sizes = [abs(weight) for weight in effect.weights]
    label = f"{one_line(term, 20)} weight" + (" (negative)" if start[term] < 0 else "")
    title = term + (" (does not matter)" if effect.matters is False else "")
    column = stack(cell, title, label, [one_line(measure.label, 14) for measure in measures])
    column[0].set_xscale("log")
    _plain_ticks(column[0].xaxis)

    def size(_: int, trial: Trial) -> float:
        scale = start[first] / trial.weights[first] if trial.weights[first] else 0
        return abs(trial.weights[term] * scale) or float("nan")

    for axes, measure in zip(column, measures, strict=True):
        band = effect.bands[measure.name]
        _draw_trials(axes, result, measure, size)
        axes.plot(sizes, band.mean, **_MODEL.line, zorder=1.5)
        axes.set_ylim(axes.get_ylim())  # far from any trial, the band would dwarf the rest
        axes.fill_between(sizes, band.low, band.high, color=_MODEL.color, alpha=0.16, linewidth=0)
        if result.choice and result.choice.rewards:
            axes.axvline(abs(result.choice.rewards[term]), **_CHOSEN.line, linewidth=1)
    moves = ", ".join(effect.phrases())
    return Panel(f"As the weight of {term} grows, {moves or 'no outcome clearly moves'}.")


def _draw_trials(
    axes: "Axes", result: TuneResult, measure: Measure, place: Callable[[int, Trial], float]
) -> list[float]:
    marks = [
        (_kind(result, at), place(at, trial), value)
        for at, trial in enumerate(result.trials)
        if (value := trial.outcome(measure.name)) is not None
    ]
    values = [value for _, _, value in marks]
    bounds = _bounds(result).get(measure.name, [])
    if max(values) > _WIDE * min(values + bounds) > 0:
        axes.set_yscale("log")
        _plain_ticks(axes.yaxis)
    for kind, pen in _PENS.items():
        if own := [mark[1:] for mark in marks if mark[0] == kind]:
            axes.plot(*zip(*own, strict=True), **pen.line, alpha=0.8)
    for bound in bounds:
        axes.axhline(bound, **_BOUND.line, linewidth=1)
    return values


def _plain_ticks(axis: "Axis") -> None:
    """matplotlib writes the ticks of a log axis as mathematics, which figures do not parse."""
    from matplotlib.ticker import LogLocator, NullLocator

    axis.set_major_locator(LogLocator(numticks=5))
    axis.set_major_formatter(lambda value, _: f"{value:g}")
    axis.set_minor_locator(NullLocator())


def _kind(result: TuneResult, at: int) -> str:
    if at in result.discounted:
        return "outlier"
    return "confirming" if result.trials[at].stage == "confirm" else "searching"


def _bounds(result: TuneResult) -> dict[str, list[float]]:
    bounds: dict[str, list[float]] = {}
    for each in result.choice.criteria.require if result.choice else ():
        if each.subject == each.objective:
            bounds.setdefault(each.objective, []).append(each.bound)
    return bounds


def _keys(result: TuneResult) -> list[tuple[str, LineStyle]]:
    kinds = {_kind(result, at) for at, trial in enumerate(result.trials) if trial.outcomes}
    keys = [(kind, pen) for kind, pen in _PENS.items() if kind in kinds]
    return [*keys, *[("requirement", _BOUND)] * bool(_bounds(result))]
