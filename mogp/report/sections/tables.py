"""The tables of a trade-off."""

from collections.abc import Sequence

import numpy as np

from mogp.core.weights import weight_text
from mogp.decision.results import Curve, Point
from mogp.report.measures import Measure, decimals_for
from mogp.report.table import Cell, NumberCell, Table
from mogp.report.tradeoff import Tradeoff

_BRIEF_ROWS = 25
_NEIGHBOURS = 6
_MOST_KEYS = 3  # columns that can stay in view on a phone


def points_table(
    tradeoff: Tradeoff, title: str = "", series: int = 0, *, brief: bool = False
) -> Table:
    """One series' means and intervals.

    A brief table has the weights in one column, and of a long sweep the rows that matter most.
    """
    points, measures = tradeoff.series[series].points, tradeoff.measures
    names, chosen = tradeoff.objectives.names, None if series else tradeoff.chosen
    notes = [f"Each row: {tradeoff.basis}."] if tradeoff.basis else []
    if brief and tradeoff.choice and len(points) > _BRIEF_ROWS:
        points = _key_points(points, chosen)
        notes.append(
            f"Shown: {len(points)} of {len(tradeoff.curve):,} rows, at the extremes and around "
            "any choice. curves.csv has them all."
        )
    columns: list[tuple[str, Sequence[Cell]]] = []
    if brief or tradeoff.axis is not None:
        columns.append(
            (tradeoff.weight_label, [tradeoff.weights_cell(point.weights) for point in points])
        )
        notes += [f"Weights are in the order {':'.join(names)}."] * (tradeoff.axis is None)
    else:
        columns += [("row", range(1, len(points) + 1))] * (len(names) > _MOST_KEYS)
        for name, weights in zip(
            names, zip(*(tradeoff.signed(p.weights) for p in points), strict=True), strict=True
        ):
            columns.append((f"{name} weight", [NumberCell(w, weight_text(w)) for w in weights]))
    keys = len(columns) if len(columns) <= _MOST_KEYS else 1
    for measure in measures:
        if len(measures) <= 2:
            columns.append((measure.name, [measure.mean(point) for point in points]))
            columns.append(("95% interval", [measure.interval_cell(point) for point in points]))
        else:
            columns.append((measure.name, _means_with_intervals(measure, points)))
    notes += ["Any brackets hold a 95% interval."] * (len(measures) > 2)
    if not tradeoff.outcomes:
        columns.append(("utility", utility_cells(points)))
        notes.append("Utility is the weighted reward.")
    header, cells = zip(*columns, strict=True)
    marked = next(
        (at for at, p in enumerate(points) if chosen and p.weights == chosen.weights), None
    )
    first = None if brief else tradeoff.first_number(series)
    rows = list(zip(*cells, strict=True))
    return Table(header, rows, title, " ".join(notes), keys, marked, tradeoff.standing, first)


def utility_cells(points: Curve) -> list[NumberCell]:
    decimals = decimals_for(point.utility for point in points)
    return [NumberCell(point.utility, f"{point.utility:z,.{decimals}f}") for point in points]


def baselines_table(tradeoff: Tradeoff) -> Table | None:
    """The other series' means side by side, for those that vary and are not too long."""
    others = [each for each in tradeoff.series[1:] if not each.level]
    measures = tradeoff.measures
    found = [{point.weights: point for point in each.points} for each in others]
    rows: list[list[Cell]] = [
        [
            tradeoff.weights_cell(weights),
            *(m.mean(at[weights]) if weights in at else None for at in found for m in measures),
        ]
        for weights in sorted({weights for at in found for weights in at})
    ]
    header = [f"{each.name} {measure.name}" for each in others for measure in measures]
    table = Table([tradeoff.weight_label, *header], rows, "For comparison")
    return table if 0 < len(rows) <= _BRIEF_ROWS else None


def curves_export(tradeoff: Tradeoff, source: str, keys: Sequence[str]) -> Table:
    """Every point at full precision, for `curves.csv`. `keys` name the series."""
    names = [measure.name for measure in tradeoff.measures]
    columns = [f"{part}_{name}" for name in names for part in ("mean", "low", "high")]
    weights = [f"weight_{name}" for name in tradeoff.objectives.names]
    rows: list[list[Cell]] = [
        [
            *(tradeoff.name, source, key),
            *tradeoff.signed(point.weights),
            *(value for name in names for value in (point.mean[name], *point.ci95[name])),
            point.utility,
            int(key == keys[0] and at == tradeoff.chosen_number),
        ]
        for key, series in zip(keys, tradeoff.series, strict=True)
        for at, point in enumerate(series.points)
    ]
    return Table(["task", "source", "curve", *weights, *columns, "utility", "chosen"], rows)


def _means_with_intervals(measure: Measure, points: Curve) -> list[NumberCell]:
    """Intervals are padded so that the means line up, and left out if none has any width."""
    means = [measure.mean(point) for point in points]
    if not np.ptp(measure.ends(points), axis=0).any():
        return means
    intervals = [f"({measure.interval(point)})" for point in points]
    width = max(map(len, intervals))
    return [m._replace(remark=text.rjust(width)) for m, text in zip(means, intervals, strict=True)]


def _key_points(points: Curve, chosen: Point | None) -> Curve:
    """The extreme weights, and those nearest the choice."""
    grid = np.array([point.weights for point in points])
    distances = np.linalg.norm(grid - (chosen.weights if chosen else grid.mean(axis=0)), axis=1)
    nearest = np.argsort(distances, kind="stable")[: _NEIGHBOURS + 1]
    return tuple(points[at] for at in sorted({*grid.argmax(axis=0), *nearest}))
