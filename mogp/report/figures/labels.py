"""Labels beside the points of a plot, placed so that they cover neither points nor each other."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mogp.report.figures.chart import locate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FONT_SIZE = 8  # all lengths here are in typographic points
_LETTER_WIDTH = 0.6 * _FONT_SIZE
_MARKER_RADIUS, _CLEARANCE = 4.0, 7.0
_SIDES = np.array([(-1, -1), (1, 1), (1, -1), (-1, 1), (0, -1), (1, 0), (-1, 0), (0, 1)])


def label_points(
    axes: "Axes",
    labels: Sequence[tuple[float, float, str]],
    *,
    avoid: Sequence[tuple[float, float]] = (),
    spacing: float = 14,
) -> None:
    """Write each (x, y, text) on its first free side, if any, once the figure is laid out.

    Earlier labels choose first, and a point within `spacing` of a labelled one gets none.
    """
    spots = locate(axes, *np.transpose([*((x, y) for x, y, _ in labels), *avoid]))
    corners = locate(axes, axes.get_xlim(), axes.get_ylim())
    low = corners.min(axis=0) - (0, _FONT_SIZE)
    high = corners.max(axis=0) + np.array([_FONT_SIZE, 0])
    centres, half_sizes = spots, np.full(spots.shape, _MARKER_RADIUS)  # the occupied boxes
    labelled: list[np.ndarray] = []
    for (x, y, text), spot in zip(labels, spots, strict=False):
        if any(np.hypot(*(spot - other)) <= spacing for other in labelled):
            continue
        labelled.append(spot)
        lines = text.split("\n")
        half = np.array([_LETTER_WIDTH * max(map(len, lines)), 1.2 * _FONT_SIZE * len(lines)]) / 2
        shifts = _SIDES * (half + _CLEARANCE / np.linalg.norm(_SIDES, axis=1, keepdims=True))
        places = spot + shifts
        overlap = np.maximum(half + half_sizes - abs(places[:, None] - centres), 0).min(axis=2)
        outside = np.maximum(np.maximum(low + half - places, places + half - high), 0)
        # A label that lies nearest to another labelled point would be read as that point's.
        nearest = np.linalg.norm(places[:, None] - labelled, axis=2).argmin(axis=1)
        clashes = overlap.sum(axis=1) + outside.sum(axis=1) + (nearest != len(labelled) - 1)
        side = clashes.argmin()
        if clashes[side]:
            continue
        centres, half_sizes = np.vstack([centres, places[side]]), np.vstack([half_sizes, half])
        axes.annotate(
            text,
            (x, y),
            shifts[side] * (1, -1),
            textcoords="offset points",
            ha="center",
            va="center",
            size=_FONT_SIZE,
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
        )
