"""A figure as a grid of panels under one title and legend.

The layout is fixed in inches. That is twice as quick as a layout engine, and it tells the page
where each panel lies, so the page can rearrange them for a phone and point into them.
"""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mogp.report.style import MUTED, Pen, Picture, drawing
from mogp.report.text import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

POINTS_PER_INCH = 72
PANEL = (4.0, 3.0)
_EDGE = 0.14  # around the title, the legend and the caption
_TITLE_LINE, _KEY_LINE, _CAPTION_LINE = 0.22, 0.19, 0.15
_TITLE_LETTER, _KEY_LETTER, _CAPTION_LETTER = 0.1, 0.068, 0.058  # generous mean widths
_KEY_HANDLE = 0.7


class Key(NamedTuple):
    """One entry of a legend."""

    label: str
    pen: Pen


class Box(NamedTuple):
    """A rectangle, measured from the figure's top left corner."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Panel:
    """A drawn panel, measured in points."""

    box: Box
    description: str
    track: list[list[list[float]]]  # for each of the learner's weights, the spots that show it
    joined: bool  # whether those spots lie on one line


@dataclass(frozen=True)
class Frame:
    """The part of a figure that one panel may draw in, measured in inches."""

    figure: "Figure"
    box: Box

    def inset(self, left: float, top: float, right: float, bottom: float) -> "Axes":
        """Axes with these margins."""
        width, height = self.figure.get_size_inches()
        box = self.box
        return self.figure.add_axes(
            (
                (box.left + left) / width,
                1 - (box.top + box.height - bottom) / height,
                (box.width - left - right) / width,
                (box.height - top - bottom) / height,
            )
        )

    def stack(self, title: str, x_label: str, y_labels: Sequence[str]) -> list["Axes"]:
        """Labelled axes, one below another, with the x labels on the last."""
        left, top, right, bottom, gap = 0.72, 0.36, 0.16, 0.56, 0.16
        step = (self.box.height - top - bottom + gap) / len(y_labels)
        stack = []
        for row, y_label in enumerate(y_labels):
            below = bottom + step * (len(y_labels) - 1 - row)
            axes = self.inset(left, top + step * row, right, below)
            axes.set_ylabel(y_label)
            axes.tick_params(labelbottom=row == len(y_labels) - 1)
            axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
            axes.yaxis.set_major_formatter(_tick_text)
            axes.yaxis.set_label_coords(-0.45 / (self.box.width - left - right), 0.5)
            stack.append(axes)
        stack[0].set_title(one_line(title, 36))
        stack[-1].set_xlabel(x_label)
        stack[-1].xaxis.set_label_coords(0.5, -0.29 / (step - gap))
        return stack

    def locate(self, axes: "Axes", xs: ArrayLike, ys: ArrayLike) -> np.ndarray:
        """Where data lies in the figure, in points from the top left. Set the limits first."""
        axes.autoscale_view()
        inches = axes.transData.transform(np.column_stack([xs, ys])) / self.figure.dpi
        inches[:, 1] = self.figure.get_figheight() - inches[:, 1]
        return inches * POINTS_PER_INCH

    def panel(
        self, description: str, spots: Sequence[np.ndarray] = (), *, joined: bool = False
    ) -> Panel:
        """Finish. Each of `spots` is what `locate` gave for the learner's curve."""
        box = Box(*(round(side * POINTS_PER_INCH, 2) for side in self.box))
        track = np.stack(spots, axis=1).round(1).tolist() if spots else []
        return Panel(box, description, track, joined)


Painter = Callable[[Frame], Panel]


@dataclass(frozen=True)
class Chart:
    """A finished figure, and what a page needs to show it."""

    name: str  # of its files
    title: str
    caption: str
    keys: Sequence[Key]
    panels: Sequence[Panel]
    size: tuple[float, float]  # in points
    picture: Picture


def draw_chart(
    name: str,
    painters: Sequence[Painter],
    *,
    title: str,
    caption: str,
    keys: Sequence[Key],
    origin: str = "",
    columns: int = 3,
    panel: tuple[float, float] = PANEL,
) -> Chart:
    """Draw one panel with each painter, row by row.

    `origin` leads the caption in the files, which must stand alone. A page says it only once.
    """
    columns = min(columns, len(painters))
    width = columns * panel[0]
    room = width - 2 * _EDGE
    title_lines = textwrap.wrap(one_line(title), int(room / _TITLE_LETTER))
    caption_lines = textwrap.wrap(
        one_line(f"{origin} {caption}".strip()), int(room / _CAPTION_LETTER)
    )
    key_columns = _key_columns(keys, room)
    legend_top = _EDGE + _TITLE_LINE * len(title_lines) + 0.04
    top = legend_top + _KEY_LINE * math.ceil(len(keys) / key_columns)
    bottom = top + panel[1] * math.ceil(len(painters) / columns)
    height = bottom + _CAPTION_LINE * len(caption_lines) + _EDGE + 0.04
    with drawing(width, height) as figure:
        left = _EDGE / width
        heading, footing = "\n".join(title_lines), "\n".join(caption_lines)
        figure.text(left, 1 - _EDGE / height, heading, va="top", size=12, weight="bold")
        figure.text(left, _EDGE / height, footing, va="bottom", size=8, color=MUTED)
        _add_legend(figure, keys, key_columns, (left, 1 - legend_top / height))
        places = (divmod(index, columns) for index in range(len(painters)))
        boxes = (Box(column * panel[0], top + row * panel[1], *panel) for row, column in places)
        panels = [paint(Frame(figure, box)) for paint, box in zip(painters, boxes, strict=True)]
        size = (round(width * POINTS_PER_INCH, 2), round(height * POINTS_PER_INCH, 2))
        return Chart(name, title, caption, keys, panels, size, Picture.of(figure))


def _tick_text(value: float, _position: float) -> str:
    """Short enough for the fixed margin. matplotlib's own offset would sit on the title."""
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= unit:
            return f"{value / unit:.6g}{suffix}".replace("-", "\N{MINUS SIGN}")
    return f"{value:z.6g}".replace("-", "\N{MINUS SIGN}")


def _key_columns(keys: Sequence[Key], room: float) -> int:
    """The most legend columns that fit. matplotlib fills them one after another."""
    widths = np.array([_KEY_HANDLE + _KEY_LETTER * len(key.label) for key in keys])
    fitting = (
        columns
        for columns in range(len(keys), 1, -1)
        if sum(part.max() for part in np.array_split(widths, columns)) <= room
    )
    return next(fitting, 1)


def _add_legend(
    figure: "Figure", keys: Sequence[Key], columns: int, corner: tuple[float, float]
) -> None:
    from matplotlib.lines import Line2D

    if keys:
        figure.legend(
            [Line2D([], [], **key.pen.line) for key in keys],
            [f" {one_line(key.label)}" for key in keys],  # a leading underscore would hide one
            ncols=columns,
            loc="upper left",
            bbox_to_anchor=corner,
            borderaxespad=0,
            borderpad=0,
            handletextpad=0.3,
        )
