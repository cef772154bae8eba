"""Labels beside the points of a plot, placed so that they cover neither points nor each other."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mogp.report.figures.chart import locate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE = 8  # points, like every length here
_LETTER = 0.6 * _SIZE
_MARKER, _CLEARANCE = 4.0, 7.0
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
    low, high = corners.min(axis=0) - (0, _SIZE), corners.max(axis=0) + np.array([_SIZE, 0])
    centres, halves = spots, np.full(spots.shape, _MARKER)  # of the boxes that are taken
    named: list[np.ndarray] = []
    for (x, y, text), spot in zip(labels, spots, strict=False):
        if any(np.hypot(*(spot - other)) <= spacing for other in named):
            continue
        named.append(spot)
        lines = text.split("\n")
        half = np.array([_LETTER * max(map(len, lines)), 1.2 * _SIZE * len(lines)]) / 2
        shifts = _SIDES * (half + _CLEARANCE / np.linalg.norm(_SIDES, axis=1, keepdims=True))
        places = spot + shifts
        covered = np.maximum(half + halves - abs(places[:, None] - centres), 0).min(axis=2)
        outside = np.maximum(np.maximum(low + half - places, places + half - high), 0)
        # A label that lies nearest to another labelled point would be read as that point's.
        misread = np.linalg.norm(places[:, None] - named, axis=2).argmin(axis=1) != len(named) - 1
        clashes = covered.sum(axis=1) + outside.sum(axis=1) + misread
        side = clashes.argmin()
        if clashes[side]:
            continue
        centres, halves = np.vstack([centres, places[side]]), np.vstack([halves, half])
        axes.annotate(
            text,
            (x, y),
            shifts[side] * (1, -1),
            textcoords="offset points",
            ha="center",
            va="center",
            size=_SIZE,
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
        )
