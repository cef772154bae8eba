"""The figures of a study. Those of one variant have a panel for each domain."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from mogp.commands.balance.report.learning import retraining_series, training_unit
from mogp.commands.balance.report.sections import tradeoff_of
from mogp.commands.study.report.runs import STANDARD_REWARD, SUCCESS, TURNS, Variant, success_reward
from mogp.commands.study.results import DomainSize, DomainStudy, ErrorRateRun
from mogp.decision.results import Point
from mogp.decision.wording import STATUSES, short
from mogp.report.figures import lines
from mogp.report.figures.chart import Chart, Painter, Panel, stack
from mogp.report.figures.style import LINE_STYLES, MUTED, STAR, LineStyle
from mogp.report.measures import Measure
from mogp.report.sections.charts import BANDS, BREAK_EVEN, chart_of
from mogp.report.tradeoff import Series

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_STARS = ("the rule's choice", STAR)
_SHORT = (3.7, 3.1)  # inches, for a panel with one plot


def figure_1(variant: Variant) -> Chart:
    paint = partial(lines.weight_panel, measures=_sweep_measures(variant))
    painters = []
    for domain, run in variant.runs:
        finding = "" if run.choice.status == "chosen" else f" ({STATUSES[run.choice.status]})"
        painters.append(partial(paint, tradeoff=tradeoff_of(run), title=domain.name + finding))
    marked = any(run.choice.break_even is not None for _, run in variant.runs)
    title = "Success and length against the success weight"
    chart = _chart(variant, "figure1", title, painters, f"{BANDS} {BREAK_EVEN * marked}")
    ranged = any(tradeoff_of(run).range for _, run in variant.runs)
    return replace(chart, keys=[*chart.keys, *[("as good as ★", lines.RANGE)] * ranged])


def fronts_chart(variant: Variant) -> Chart:
    success, turns = _sweep_measures(variant)
    paint = partial(lines.front_panel, upward=success, across=turns)
    painters = [partial(paint, tradeoff=tradeoff_of(run), title=d.name) for d, run in variant.runs]
    caption = "Labels give the success weight; bars are 95% intervals."
    return _chart(variant, "fronts", "Success against length", painters, caption)


def figure_2(variant: Variant) -> Chart | None:
    runs = [(domain, run, run.retraining) for domain, run in variant.runs if run.retraining]
    if not runs:
        return None
    measures = _measures(p for *_, each in runs for p in each.chosen.points + each.standard.points)
    keys = [
        ("chosen success reward, as in each title", LINE_STYLES[0]),
        (f"standard success reward, {STANDARD_REWARD}", LINE_STYLES[1]),
        *[("control: the standard ratio, at the chosen reward", LINE_STYLES[2])]
        * any(d.controls for d, *_ in runs),
    ]
    painters = []
    for domain, run, retraining in runs:
        tradeoff = tradeoff_of(run)
        reward = success_reward(run)
        series = retraining_series(retraining, tradeoff)
        if control := domain.control(variant.hang_up):
            series.append(Series("control", control.curve.points, LINE_STYLES[2]))
        paint = partial(lines.learning_panel, series=series, trained=retraining.trained)
        title = domain.name + (f" (reward {short(reward)})" if reward else "")
        unit = training_unit(retraining, tradeoff)
        painters.append(partial(paint, unit=unit, measures=measures, title=title))
    title = "Single-objective learning at the chosen and the standard balance"
    return replace(_chart(variant, "figure2", title, painters, BANDS), keys=keys)


def domain_size_chart(variant: Variant) -> Chart | None:
    domains = [
        (domain, reward, pen._replace(linestyle="none"))
        for (domain, run), pen in zip(variant.runs, cycle(LINE_STYLES))
        if run.choice.status != "flat" and (reward := success_reward(run))
    ]
    if not domains:
        return None
    caption = (
        "Filled: chosen here. Hollow: Ultes et al. (2017). The dotted line is the standard reward. "
        "The scale is logarithmic, and domains of equal size are set slightly apart."
    )
    if len(domains) < len(variant.runs):
        caption += " Domains where no balance stands out are left out."
    painters = [partial(_size_panel, domains=domains, size=s) for s in DomainSize.model_fields]
    title = "The chosen success reward against the size of the domain"
    chart = _chart(variant, "domain-size", title, painters, caption)
    return replace(chart, keys=[(domain.name, pen) for domain, _, pen in domains], panel=_SHORT)


def error_rates_chart(runs: Sequence[ErrorRateRun]) -> Chart:
    series = [
        Series(f"{run.error_rate:.0%} errors", run.result.curve, pen, "", run.result.choice.weights)
        for run, pen in zip(runs, cycle(LINE_STYLES))
    ]
    first = tradeoff_of(runs[0].result)
    setting = (part for part in first.conventions.origin.split(", ") if "error rate" not in part)
    conventions = first.conventions.model_copy(update={"origin": ", ".join(setting)})
    rates = replace(first, conventions=conventions, series=series, choice=None)
    paint = partial(lines.weight_panel, tradeoff=rates)
    success, turns = _measures(rates.points)
    return chart_of(
        rates,
        "error-rates",
        "how the balance moves with the error rate",
        [
            partial(paint, measures=[success], title="Task success"),
            partial(paint, measures=[turns], title="Dialogue length"),
            partial(_rate_choice_panel, runs=runs),
        ],
        f"{BANDS} Numbers by the stars are success rewards, at -1 a turn.",
        [*(each.key for each in series), _STARS],
        _SHORT,
    )


def _chart(
    variant: Variant, name: str, title: str, painters: Sequence[Painter], caption: str
) -> Chart:
    first = tradeoff_of(variant.runs[0][1])
    keys = [*(series.key for series in first.series), _STARS]
    chart = chart_of(first, name + variant.suffix, title, painters, caption, keys, (3.7, 3.7))
    return replace(chart, title=f"{title}, {variant.label}")


def _measures(points: Iterable[Point]) -> tuple[Measure, Measure]:
    """Success and turns, on the same axes in every panel so that panels can be compared."""
    longest = max(point.mean[TURNS.name] for point in points)
    return replace(SUCCESS, limits=(-4, 104)), replace(TURNS, limits=(0, 1.25 * longest))


def _sweep_measures(variant: Variant) -> tuple[Measure, Measure]:
    return _measures(point for _, run in variant.runs for point in tradeoff_of(run).points)


def _size_panel(
    cell: "SubFigure", domains: Sequence[tuple[DomainStudy, float, LineStyle]], size: str
) -> Panel:
    """Our success reward and the paper's, against one measure of a domain's size."""
    (axes,) = stack(cell, f"By {size}", size, ["success reward, at -1 a turn"])
    sizes = np.array([getattr(domain.size, size) for domain, _, _ in domains])
    equal = sizes[:, None] == sizes
    ranks = np.tril(equal, -1).sum(axis=1) - (equal.sum(axis=1) - 1) / 2
    places = sizes + ranks * 0.055 * (np.ptp(sizes) or 1)
    axes.axhline(STANDARD_REWARD, color=MUTED, linewidth=0.9, linestyle=":")
    rewards = [float(STANDARD_REWARD)]
    descriptions = []
    for (domain, ours, pen), x, count in zip(domains, places, sizes, strict=True):
        papers = domain.paper.success_reward
        axes.plot([x, x], [ours, papers], color=pen.color, linewidth=0.7, zorder=1.9)
        axes.plot(x, papers, **pen.line, markersize=10, markerfacecolor="white")
        axes.plot(x, ours, **pen.line, markersize=6, markeredgewidth=0, zorder=3)
        rewards += [ours, papers]
        descriptions.append(f"{domain.name}, with {count}: {short(ours)}")
    axes.set_yscale("log")
    axes.minorticks_off()
    ticks = (1, 2, 5, 10, 15, 20, 30, 50, 100, 200, 500)
    axes.set_yticks(ticks, [str(tick) for tick in ticks])
    axes.set(ylim=(min(rewards) / 1.3, max(rewards) * 1.3), xmargin=0.08)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    return Panel(f"The chosen success reward by number of {size}. {'; '.join(descriptions)}.")


def _rate_choice_panel(cell: "SubFigure", runs: Sequence[ErrorRateRun]) -> Panel:
    (axes,) = stack(cell, "The balance", "error rate (%)", ["success weight"])
    rates = np.array([run.error_rate for run in runs]) * 100
    choices = [run.result.choice for run in runs]
    chosen = np.array([choice.weights[0] if choice.weights else np.nan for choice in choices])
    break_even = np.array([choice.break_even for choice in choices], dtype=float)
    axes.plot(rates, break_even, color=MUTED, linewidth=1, linestyle=(0, (3, 2)))
    axes.plot(rates, chosen, color=STAR.color, linewidth=1)
    lines.draw_stars(axes, rates, chosen)
    axes.set(ylim=(0, 1.02), xticks=rates, xmargin=0.1)
    write = partial(axes.annotate, textcoords="offset points", size=8, ha="center")
    for rate, weight, run in zip(rates, chosen, runs, strict=True):
        if (reward := success_reward(run.result)) is not None:
            write(short(reward), (rate, weight), (0, 9))
    if not np.isnan(break_even[middle := len(runs) // 2]):
        write("break-even", (rates[middle], break_even[middle]), (10, -14), color=MUTED)
    return Panel("The chosen and the break-even success weight at each error rate.")
