"""The report of `calibrate`: logged against simulated statistics, and the parameters."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mogp.commands.calibrate.results import CalibrationResult, Statistic
from mogp.decision.wording import listing
from mogp.report.document import Caution, Checks, Report, Section, on_page
from mogp.report.figures.chart import Chart, Panel
from mogp.report.figures.style import PENS
from mogp.report.table import Number, Table
from mogp.report.text import one_line

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_SERIES = {
    "held-out callers": PENS[0],
    "fitted simulator": PENS[1]._replace(linestyle="none"),
    "before the fit": PENS[3]._replace(linestyle="none"),
}


def calibration_report(result: CalibrationResult) -> Report:
    table, chart = _statistics(result), _chart(result)
    kept = ", ".join(result.uninformed)
    same = [
        name
        for name, ends in result.setting.user
        if ends == getattr(result.start.user, name) and f"user.{name}" not in result.uninformed
    ]
    return Report(
        title=f"{result.task.name}, fitted to {one_line(result.corpus, 60)}",
        origin=f"{result.calls[0]:,} calls by {result.callers[0]:,} callers; "
        f"{result.calls[1]:,} by {result.callers[1]:,} held out",
        headline=_headline(result),
        verdict=None,
        lead=[
            Checks(result.checks),
            f"The logs could not inform these, which stay as in {result.start.name}: {kept}.",
            f"They gave no reason to change the user's {listing(same)}." if same else None,
            *map(Caution, result.notes),
        ],
        sections=[
            Section("Logged against simulated", [chart, table]),
            on_page(Section("Fitted parameters", [_parameters(result)])),
        ],
        preview=[chart],
        exports={"statistics": table},
    )


def _headline(result: CalibrationResult) -> str:
    words = {True: "matches held-out callers in", False: "misses their", None: "is untested in"}
    names = {end: [c.name for c in result.checks if c.passed is end] for end in words}
    if not names[True]:
        words[False] = "misses the held-out callers'"
    parts = [f"{words[end]} {listing(some)}" for end, some in names.items() if some]
    return f"The fitted simulator {listing(parts)}"


def _statistics(result: CalibrationResult) -> Table:
    def row(each: Statistic) -> list[str | int | Number | None]:
        form = ".1%" if each.share else ".2f"
        low, high = (f"{end:{form}}".rstrip("%") for end in each.ci95)
        others = (each.fitted, each.unfitted, each.training)
        return [
            each.name,
            Number(each.logged, f"{each.logged:{form}}", f"({low} to {high})"),
            *(None if mean is None else Number(mean, f"{mean:{form}}") for mean in others),
            each.cases,
            ", ".join(each.parameters),
        ]

    header = ["Held-out callers", "Fitted simulator", "Before the fit", "Callers of the fit"]
    return Table(
        ["Statistic", *header, "Held-out cases", "Sets"],
        list(map(row, result.statistics)),
        note="The simulated calls are with an imitation of the logged system. Intervals are 95%, "
        "and allow for one caller's calls being alike.",
    )


def _parameters(result: CalibrationResult) -> Table:
    def span(ends: tuple[float, float]) -> str:
        return " to ".join(f"{end:g}" for end in dict.fromkeys(ends))

    start, fitted = result.start, result.setting
    rates = (f"{each.channel.error_rate:g}" for each in (fitted, start))
    rows = [
        ["channel.error_rate", *rates],
        *(
            [f"user.{name}", span(ends), span(getattr(start.user, name))]
            for name, ends in fitted.user
        ),
    ]
    return Table(
        ["Parameter", "Fitted", "Before"],
        [row for row in rows if row[0] not in result.uninformed],
        note="The file also has the channel's errors, lists and scores.",
    )


def _chart(result: CalibrationResult) -> Chart:
    return Chart(
        "calibration",
        f"{one_line(result.corpus, 60)}: logged against simulated",
        [partial(_panel, statistics=result.statistics)],
        caption="Lines are 95% intervals. The simulated calls are with an imitation of the logged "
        "system.",
        keys=list(_SERIES.items()),
        panel=(7.0, 1.2 + 0.21 * len(result.statistics)),
    )


def _panel(cell: "SubFigure", statistics: Sequence[Statistic]) -> Panel:
    groups = {
        "%": [s for s in statistics if s.share],
        "a call": [s for s in statistics if not s.share],
    }
    column = cell.subplots(2, height_ratios=[len(group) for group in groups.values()])
    for axes, (unit, group) in zip(column, groups.items(), strict=True):
        scale, rows = 100 if unit == "%" else 1, np.arange(len(group))
        means = scale * np.array([(s.logged, s.fitted, s.unfitted) for s in group], float)
        axes.hlines(rows, *scale * np.array([s.ci95 for s in group]).T, color=PENS[0].color)
        for values, pen, size in zip(means.T, _SERIES.values(), (7, 4, 3), strict=True):
            axes.plot(values, rows, marker=pen.marker, color=pen.color, ls="none", markersize=size)
        axes.set_yticks(rows, [each.name for each in group])
        axes.set(xlabel=unit, ylim=(len(group) - 0.5, -0.5))
    return Panel("Each statistic among held-out callers, and simulated before and after the fit.")
