"""The figures of `calibrate`: real, unfitted and fitted, side by side."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mogp.commands.calibrate.distances import LENGTHS
from mogp.commands.calibrate.results import CalibrationResult, Distribution, Statistic
from mogp.report.figures.chart import Chart, Panel
from mogp.report.figures.style import LINE_STYLES
from mogp.report.text import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_SERIES = {
    "real (held-out callers)": LINE_STYLES[0],
    "unfitted": LINE_STYLES[3]._replace(linestyle="none"),
    "fitted": LINE_STYLES[1]._replace(linestyle="none"),
}
_CAPTION = (
    "Lines are 95% intervals, by caller. The simulator runs an imitation of the logged system."
)
_VISIBLE = 0.01  # bins with a smaller share in all three are only in the table


def distributions_chart(result: CalibrationResult) -> Chart:
    return Chart(
        "distributions",
        f"{one_line(result.corpus, 60)}: real and simulated calls",
        [partial(_distribution_panel, found=each) for each in result.distributions],
        caption=_CAPTION,
        keys=list(_SERIES.items()),
    )


def statistics_chart(result: CalibrationResult) -> Chart:
    return Chart(
        "calibration",
        f"{one_line(result.corpus, 60)}: every statistic",
        [partial(_statistics_panel, statistics=result.statistics)],
        caption=_CAPTION,
        keys=list(_SERIES.items()),
        panel=(7.0, 1.2 + 0.21 * len(result.statistics)),
    )


def _distribution_panel(cell: "SubFigure", found: Distribution) -> Panel:
    axes = cell.subplots()
    shares = np.array([found.logged, found.unfitted, found.fitted])
    shown = shares.max(axis=0) >= _VISIBLE
    names = np.array(found.bins)[shown].tolist()
    _dot_plot(axes, names, 100 * shares[:, shown], 100 * np.array(found.ci95)[shown])
    axes.set(title=found.name, xlabel=f"% of {'calls' if found.name == LENGTHS else 'turns'}")
    axes.set(ylabel="turns" if found.name == LENGTHS else "", xlim=(0, None))
    return Panel(f"{found.name}: the held-out callers, and the simulator before and after the fit.")


def _statistics_panel(cell: "SubFigure", statistics: Sequence[Statistic]) -> Panel:
    groups = {
        "%": [each for each in statistics if each.share],
        "a call": [each for each in statistics if not each.share],
    }
    column = cell.subplots(2, height_ratios=[len(group) for group in groups.values()])
    for axes, (unit, group) in zip(column, groups.items(), strict=True):
        scale = 100 if unit == "%" else 1
        means = np.array([(each.logged, each.unfitted, each.fitted) for each in group], float).T
        intervals = np.array([each.ci95 for each in group])
        _dot_plot(axes, [each.name for each in group], scale * means, scale * intervals)
        axes.set_xlabel(unit)
    return Panel("Each statistic among held-out callers, and simulated before and after the fit.")


def _dot_plot(axes: "Axes", names: Sequence[str], means: np.ndarray, intervals: np.ndarray) -> None:
    """A row for each name. `means` is (series, rows), and `intervals` are the first series'."""
    rows = np.arange(len(names))
    axes.hlines(rows, *intervals.T, color=LINE_STYLES[0].color)
    for values, pen, size in zip(means, _SERIES.values(), (7, 3.5, 4), strict=True):
        axes.plot(values, rows, pen.marker, color=pen.color, markersize=size, clip_on=False)
    axes.set_yticks(rows, names)
    axes.set_ylim(len(names) - 0.5, -0.5)
