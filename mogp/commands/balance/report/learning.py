"""Learning curves: of the sweep's own policy, and of those retrained at one balance."""

from dataclasses import replace
from functools import partial
from itertools import cycle
from statistics import fmean
from typing import TYPE_CHECKING

from mogp.commands.balance.results import BalanceResult, Retraining
from mogp.report.document import Section
from mogp.report.figures import lines, many
from mogp.report.figures.chart import Painter, Panel, stack
from mogp.report.figures.style import INK, LINE_STYLES, STAR
from mogp.report.measures import number, weights_cell
from mogp.report.sections.charts import BANDS, PARALLEL, chart_of
from mogp.report.table import Cell, Table
from mogp.report.tradeoff import Series, Tradeoff

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_SAME_TESTS = "Every stage meets the same tests, which may be fewer than the final ones."
_MOST_AXES = 6  # of parallel coordinates beside another panel


def stages_section(result: BalanceResult, tradeoff: Tradeoff) -> Section | None:
    """The front and the choice after each part of the budget."""
    if not (stages := result.stages):
        return None
    by_steps = result.settings.steps is not None
    unit = "steps" if by_steps else f"{tradeoff.conventions.episode}s"
    trained = [stage.steps if by_steps else stage.episodes for stage in stages]
    utilities = [fmean(point.utility for point in stage.points) for stage in stages]
    series = [
        Series(f"after {amount:,} {unit}", stage.points, pen, starred=stage.chosen_weights)
        for amount, stage, pen in zip(trained[::-1], stages[::-1], cycle(LINE_STYLES))
    ]
    staged = replace(tradeoff, series=series, choice=None, basis=f"{result.learner} learner")
    measures, panel, caption = staged.measures, None, _SAME_TESTS
    painters: list[Painter] = [partial(_utility_panel, trained=trained, unit=unit, ys=utilities)]
    if len(measures) == 2:
        up, across = measures
        front = partial(lines.front_panel, upward=up, across=across, title="The front")
        painters.append(partial(front, tradeoff=staged))
    elif 2 < len(measures) <= _MOST_AXES:
        painters.append(partial(many.parallel_panel, tradeoff=staged))
        panel, caption = (max(4, len(measures)), 3.4), f"{caption} {PARALLEL}"
    keys = [*(each.key for each in series[::-1]), ("the rule's pick at each stage", STAR)]
    chart = chart_of(staged, "stages", "has it settled?", painters, caption, keys, panel)
    rows: list[list[Cell]] = []
    for amount, utility, stage in zip(trained, utilities, stages, strict=True):
        point = next((p for p in stage.points if p.weights == stage.chosen_weights), None)
        means = [measure.mean(point) if point else None for measure in measures]
        rows.append([amount, number(utility), weights_cell(stage.chosen_weights), *means])
    header = [f"training {unit}", "expected utility", "the rule's pick"]
    header += [f"{measure.name} there" for measure in measures]
    text = "The same policy as it trained. If it has settled, the last two stages are alike."
    return Section("Has it settled?", [text, chart, Table(header, rows)], only="page")


def retraining_section(result: BalanceResult, tradeoff: Tradeoff) -> Section | None:
    """Single-objective policies at the chosen and the standard balance."""
    if not (retraining := result.retraining):
        return None
    series, unit = retraining_series(retraining, tradeoff), training_unit(retraining, tradeoff)
    paint = partial(lines.learning_panel, series=series, trained=retraining.trained, unit=unit)
    measures, subject = tradeoff.measures, "single-objective learning at two balances"
    painters: list[Painter] = [partial(paint, measures=[m], title=m.name) for m in measures]
    chart = chart_of(tradeoff, "learning", subject, painters, BANDS, [s.key for s in series])
    ends = retraining.standard.points[-1], retraining.chosen.points[-1]
    rows: list[list[Cell]] = [
        [each.name, *map(each.mean, ends), *each.difference(retraining.differences[each.name])]
        for each in measures
    ]
    table = Table(
        ["objective", "standard", "chosen", "difference", "95% interval", "p"],
        rows,
        f"Retrained for {retraining.trained[-1]:,} {unit}",
        f"Standard: {series[1].remark}. Chosen: {series[0].remark}.",
    )
    return Section("Does the balance pay off?", [chart, table, retraining.message])


def retraining_series(retraining: Retraining, tradeoff: Tradeoff) -> list[Series]:
    curves = {"chosen": retraining.chosen, "standard": retraining.standard}
    return [
        Series(name, curve.points, pen, tradeoff.balance_label(curve.weights))
        for (name, curve), pen in zip(curves.items(), LINE_STYLES, strict=False)
    ]


def training_unit(retraining: Retraining, tradeoff: Tradeoff) -> str:
    return "steps" if retraining.unit == "steps" else f"{tradeoff.conventions.episode}s"


def _utility_panel(cell: "SubFigure", trained: list[int], unit: str, ys: list[float]) -> Panel:
    (axes,) = stack(cell, "The mean over all weights", f"training {unit}", ["expected utility"])
    axes.plot(trained, ys, color=INK, linewidth=1)
    for x, y, pen in zip(trained[::-1], ys[::-1], cycle(LINE_STYLES)):
        axes.plot(x, y, **pen.line, markersize=7)
    # An axis fitted to three values would make any change look large.
    reach = max(map(abs, ys)) * 0.1 or 1
    axes.set(xlim=(0, trained[-1] * 1.06), ylim=(min(ys) - reach, max(ys) + reach), xticks=trained)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return Panel(f"Expected utility at each stage: {', '.join(f'{y:.4g}' for y in ys)}.")
