"""A figure as a grid of panels under one title and legend."""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mogp.report.figures.style import MUTED, LineStyle, Picture, drawing
from mogp.report.text import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

POINTS_PER_INCH = 72  # matplotlib's SVG is measured in points
_LINE_HEIGHT = 0.2  # inches, for a line of the title, legend or caption
_TITLE_LETTERS, _LEGEND_LETTERS, _CAPTION_LETTERS = 9.5, 14, 16  # per inch, at most


class Marks(NamedTuple):
    """Where a panel draws the points that an `Explorer` selects, from point number `first` on."""

    axes: "Axes"
    xs: ArrayLike
    ys: ArrayLike
    first: int = 0


class Panel(NamedTuple):
    """What a `Painter` returns: a description of its panel, and where the points are."""

    description: str  # alt text
    marks: Sequence[Marks] = ()
    joined: bool = False  # whether one point's marks lie on a line
    finish: Callable[[], None] | None = None  # called after layout, once the axes have their size


Painter: TypeAlias = Callable[["SubFigure"], Panel]


@dataclass(frozen=True)
class Chart:
    """A figure that is drawn only where it is shown, with one painter for each panel."""

    name: str  # the stem of its file names
    title: str
    painters: Sequence[Painter]
    caption: str = ""
    keys: Sequence[tuple[str, LineStyle]] = ()  # the legend's entries
    origin: str = ""  # starts the caption in saved files, which are seen without the page
    panel: tuple[float, float] = (4.0, 3.0)  # each panel's width and height, in inches
    columns: int = 3


class Window(NamedTuple):
    """A panel's place within its figure, in points from the figure's top left corner."""

    box: list[float]  # left, top, width and height
    description: str
    spots: dict[int, list[list[float]]]  # the (x, y) of each explorer point's marks
    joined: bool


class Drawing(NamedTuple):
    picture: Picture
    size: list[float]  # in points
    windows: Sequence[Window]


def draw(chart: Chart, *, pdf: bool = False) -> Drawing:
    columns = min(chart.columns, len(chart.painters))
    rows = math.ceil(len(chart.painters) / columns)
    width = columns * chart.panel[0]
    title = textwrap.wrap(one_line(chart.title), int(width * _TITLE_LETTERS))
    caption = one_line(f"{chart.origin} {chart.caption}".strip())
    footer = textwrap.wrap(caption, int(width * _CAPTION_LETTERS))
    entry_width = max((len(label) + 8 for label, _ in chart.keys), default=1)
    legend_columns = max(1, int(width * _LEGEND_LETTERS / entry_width))
    lines = 1 + len(title) + math.ceil(len(chart.keys) / legend_columns) + len(footer)
    with drawing(width, rows * chart.panel[1] + lines * _LINE_HEIGHT) as figure:
        figure.suptitle("\n".join(title), x=0.01, ha="left", size=12, weight="bold")
        figure.supxlabel("\n".join(footer), x=0.01, ha="left", size=8, color=MUTED)
        body = figure.add_subfigure(figure.add_gridspec()[0])
        _add_legend(body, chart.keys, legend_columns)
        grid = body.add_gridspec(rows, columns)
        cells = [body.add_subfigure(grid[i]) for i in range(len(chart.painters))]
        panels = [paint(cell) for paint, cell in zip(chart.painters, cells, strict=True)]
        _lay_out(figure)
        for panel in panels:
            if panel.finish:
                panel.finish()
        windows = list(map(_measure_panel, cells, panels))
        size = (figure.get_size_inches() * POINTS_PER_INCH).round(2).tolist()
        return Drawing(Picture.of(figure, pdf=pdf), size, windows)


def stack(cell: "SubFigure", title: str, x_label: str, y_labels: Sequence[str]) -> list["Axes"]:
    """Labelled axes, one below another, that share their x axis."""
    column = list(cell.subplots(len(y_labels), sharex=True, squeeze=False)[:, 0])
    for axes, y_label in zip(column, y_labels, strict=True):
        axes.set_ylabel(y_label)
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
        axes.yaxis.set_major_formatter(_format_tick)
    column[0].set_title(one_line(title, int(8 * cell.bbox.width / cell.dpi)))
    column[-1].set_xlabel(x_label)
    cell.align_ylabels()
    return column


def locate(axes: "Axes", xs: ArrayLike, ys: ArrayLike) -> np.ndarray:
    """Where data lies once the figure is laid out, in points from the top left."""
    return _pixels_to_points(axes, axes.transData.transform(np.column_stack([xs, ys])))


def _pixels_to_points(part: "Axes | SubFigure", pixels: np.ndarray) -> np.ndarray:
    figure = part.get_figure(root=True)
    assert figure is not None
    return (pixels * (1, -1) + (0, figure.bbox.height)) * POINTS_PER_INCH / figure.dpi


def _lay_out(figure: "Figure") -> None:
    """Run constrained layout once. A figure that kept the engine would rerun it for each format."""
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    ConstrainedLayoutEngine(w_pad=0.07, h_pad=0.06).execute(figure)
    for axes in figure.axes:
        axes.apply_aspect()


def _measure_panel(cell: "SubFigure", panel: Panel) -> Window:
    corners = _pixels_to_points(cell, cell.bbox.get_points())
    spots: dict[int, list[list[float]]] = {}
    for axes, xs, ys, first in panel.marks:
        for number, spot in enumerate(locate(axes, xs, ys).round(1).tolist(), first):
            spots.setdefault(number, []).append(spot)
    box = np.concatenate([corners.min(axis=0), np.ptp(corners, axis=0)]).round(2).tolist()
    return Window(box, panel.description, spots, panel.joined)


def _format_tick(value: float, _position: float) -> str:
    """Write 2000 as 2k, since matplotlib's own multiplier would overlap the title."""
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= unit:
            return f"{value / unit:.6g}{suffix}".replace("-", "\N{MINUS SIGN}")
    return f"{value:z.6g}".replace("-", "\N{MINUS SIGN}")


def _add_legend(body: "SubFigure", keys: Sequence[tuple[str, LineStyle]], columns: int) -> None:
    from matplotlib.lines import Line2D

    if keys:
        body.legend(
            [Line2D([], [], **pen.line) for _, pen in keys],
            [f" {one_line(label)}" for label, _ in keys],  # a leading underscore would hide one
            ncols=columns,
            loc="outside upper left",
            handletextpad=0.3,
        )
