"""What a learned model adds: how well it predicts, and its policy's trajectories."""

import numpy as np

from mogp.core.text import format_count
from mogp.learners.model.inspection import Accuracy, Inspection, Trajectory
from mogp.report.document import Block, Section, Sparklines, html_only
from mogp.report.table import Cell, NumberCell, Table

_NOTE = (
    "Error is the root mean square of one-step errors. Spread is the quantity's own standard "
    "deviation."
)
_READING = (
    "A low share means a poor model, or else chance in the task, which no model can predict. "
    "Every outcome above was measured in the task itself, and not in the model."
)


def accuracy_section(inspection: Inspection | None) -> Section | None:
    if inspection is None:
        return None
    # A quantity that never varied is worth a row only if the model thought otherwise.
    rows = [_cells(each) for each in inspection.accuracy if each.deviation or each.error > 1e-6]
    title = f"The first seed's model, on {inspection.steps:,} held-out steps of its own policy"
    table = Table(["quantity", "error", "spread", "variance explained"], rows, title, _NOTE)
    blocks: list[Block] = (
        [table, html_only(_READING)] if rows else ["Nothing varied, as the model predicted."]
    )
    return Section("How well does the model predict?", blocks)


def trajectory_blocks(inspection: Inspection | None) -> dict[tuple[float, ...], list[Block]]:
    """For each weight vector. A column has one scale at all of them, so that they compare."""
    paths = inspection.trajectories if inspection else ()
    columns = [_columns(path) for path in paths]
    blocks: dict[tuple[float, ...], list[Block]] = {}
    for path, own in zip(paths, columns, strict=True):
        lines = [_line(name, own[name], [each[name] for each in columns]) for name in own]
        steps = format_count(len(path.actions[0]), "step")
        blocks[path.weights] = [Sparklines(lines), f"{steps.capitalize()} from its start."]
    return blocks


def _cells(accuracy: Accuracy) -> list[Cell]:
    error, deviation, share = accuracy.error, accuracy.deviation, None
    if deviation:
        share = NumberCell(accuracy.explained, f"{np.floor(1000 * accuracy.explained) / 1000:.1%}")
    return [accuracy.name, *(NumberCell(each, f"{each:.3g}") for each in (error, deviation)), share]


def _columns(path: Trajectory) -> dict[str, tuple[float, ...]]:
    kinds = {"observation": path.observations, "action": path.actions}
    return {
        f"{kind} {at}" if len(columns) > 1 else kind: column
        for kind, columns in kinds.items()
        for at, column in enumerate(columns)
    }


def _line(
    name: str, values: tuple[float, ...], everywhere: list[tuple[float, ...]]
) -> tuple[str, str, str]:
    low, high = min(map(min, everywhere)), max(map(max, everywhere))
    heights = np.interp(values, [low, high], [100, 0]) if high > low else [50] * len(values)
    # Each value is held for its step, so that an episode of one step is still a line.
    edges = np.linspace(0, 100, 1 + max(map(len, everywhere))).round(1)
    steps = zip(edges, edges[1:], heights, strict=False)
    points = " ".join(f"{left:g},{y:.0f} {right:g},{y:.0f}" for left, right, y in steps)
    return name, f"{low:z.3g} to {high:z.3g}", points
