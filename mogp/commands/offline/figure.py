"""The figure that sets the recommended policy, and each action, against today's practice."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mogp.decision.results import Difference
from mogp.report.figures.chart import Chart, Panel
from mogp.report.figures.style import LINE_STYLES, MUTED, STAR
from mogp.report.measures import Measure
from mogp.report.sections.charts import chart_of
from mogp.report.text import one_line
from mogp.report.tradeoff import Tradeoff

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

Rows = Mapping[str, Mapping[str, Difference]]  # by policy, and then by objective
_MAX_ROWS = 13


def effects_chart(tradeoff: Tradeoff, rows: Rows, *, starred: bool) -> Chart | None:
    """A panel for each objective. `starred` says that the first row is the recommended policy."""
    if not 0 < len(rows) <= _MAX_ROWS:
        return None
    painters = [partial(_paint, rows, measure, starred) for measure in tradeoff.measures]
    caption = "The dashed line is today's practice. Bars are 95% intervals."
    return chart_of(tradeoff, "effects", "against today's practice", painters, caption, [])


def _paint(rows: Rows, measure: Measure, starred: bool, cell: "SubFigure") -> Panel:
    axes = cell.subplots()
    for at, differences in enumerate(rows.values()):
        gap = differences[measure.name]
        pen = STAR if starred and at == 0 else LINE_STYLES[0]
        axes.plot(np.multiply(gap.ci95, measure.factor), [at, at], color=pen.color)
        axes.plot(gap.mean * measure.factor, at, **pen.line)
    axes.axvline(0, color=MUTED, linestyle="--", linewidth=0.9)
    axes.set_yticks(range(len(rows)), [one_line(name, 24) for name in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=4)
    axes.set_title(one_line(measure.name, 24))
    unit = ", in points" * measure.percent + " (lower is better)" * (not measure.higher_is_better)
    axes.set_xlabel(f"change{unit}")
    return Panel(f"The change in {measure.name} against today's practice, for each policy.")
