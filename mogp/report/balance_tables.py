"""The tables of one run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mogp.core.task import TaskSummary
from mogp.decision.results import Point, Vector
from mogp.report import wording
from mogp.report.measures import (
    Measure,
    decimals_for,
    number,
    p_value_text,
    run_measures,
    task_measures,
    weights_text,
)
from mogp.report.table import Cell, Number, Table
from mogp.sources.sweep.results import BalanceResult, Retraining

_BRIEF_ROWS = 25
_NEIGHBOURS = 6


def points_table(
    task: TaskSummary,
    points: Sequence[Point],
    *,
    chosen: Vector | None = None,
    title: str = "",
    note: str = "",
) -> Table:
    """Each objective's mean and interval at each weight vector."""
    measures = task_measures(task, points)
    header = [wording.weight_label(task)]
    columns: list[Sequence[Cell]] = [
        [Number(point.weights[0], weights_text(point.weights)) for point in points]
    ]
    for measure in measures:
        if len(measures) <= 2:
            header += [measure.name, "95% interval"]
            columns.append([measure.mean(point) for point in points])
            columns.append([Number(measure.margin(p), measure.interval(p)) for p in points])
        else:
            header.append(measure.name)
            columns.append(_means_with_margins(measure, points))
    decimals = decimals_for(point.utility for point in points)
    columns.append([number(point.utility, decimals) for point in points])
    if len(measures) > 2:
        note += " Weights follow the order of the columns. Any ± covers the 95% interval."
    marked = next((at for at, point in enumerate(points) if point.weights == chosen), None)
    rows = list(zip(*columns, strict=True))
    return Table([*header, "utility"], rows, title, note.strip(), marked=marked)


def _means_with_margins(measure: Measure, points: Sequence[Point]) -> list[Number]:
    """Margins are padded so that the means line up, and left out if all are zero."""
    means = [measure.mean(point) for point in points]
    margins = [measure.digits(measure.margin(point)) for point in points]
    if set(margins) == {measure.digits(0)}:
        return means
    width = max(map(len, margins))
    return [
        Number(mean.value, f"{mean.text} ±{margin:>{width}}")
        for mean, margin in zip(means, margins, strict=True)
    ]


def sweep_table(result: BalanceResult, *, brief: bool = False) -> Table:
    """The learner's curve. A brief table of a long sweep keeps the rows that matter most."""
    points, chosen = list(result.curve), result.choice.weights
    note = f"Each row: {wording.testing(result.settings, wording.episode_noun(result.task))}."
    if brief and len(points) > _BRIEF_ROWS:
        points = _landmarks(points, chosen)
        note += (
            f" Shown: {len(points)} of {len(result.curve):,} rows, at the extremes and around "
            "any choice. curves.csv has them all."
        )
    title = f"The {result.learner} learner's policy, asked for each weight"
    table = points_table(result.task, points, chosen=chosen, title=title, note=note)
    return replace(table, mark=wording.standing(result.choice))


def _landmarks(points: list[Point], chosen: Vector | None) -> list[Point]:
    grid = np.array([point.weights for point in points])
    distances = np.linalg.norm(grid - (chosen or grid.mean(axis=0)), axis=1)
    nearest = np.argsort(distances, kind="stable")[: _NEIGHBOURS + 1]
    return [points[at] for at in sorted({*grid.argmax(axis=0), *nearest})]


def baselines_table(result: BalanceResult) -> Table:
    """The baselines' means, side by side."""
    curves = {key: curve for key, curve in result.curves.items() if key != result.learner}
    measures = run_measures(result)
    header = [f"{key} {measure.name}" for key in curves for measure in measures]
    rows = [
        [
            Number(points[0].weights[0], weights_text(points[0].weights)),
            *(measure.mean(point) for point in points for measure in measures),
        ]
        for points in zip(*curves.values(), strict=True)
    ]
    return Table([wording.weight_label(result.task), *header], rows, "Baselines")


def approaches_table(result: BalanceResult) -> Table:
    """What each curve cost, and its metrics."""
    columns = [_approach_cells(result, key) for key in result.curves]
    rows = [
        [name, *(column[name] for column in columns)]
        for name in columns[0]
        if any(column[name] is not None for column in columns)
    ]
    reference = result.approaches[result.learner].metrics.reference_point
    corner = ", ".join(f"{value:z.4g}" for value in reference)
    note = f"Utilities and the hypervolume use discounted raw rewards. Reference point: ({corner})."
    header = ["per seed", *(wording.approach_name(result, key) for key in result.curves)]
    return Table(header, rows, "Cost and quality of the whole curve", note)


def _approach_cells(result: BalanceResult, key: str) -> dict[str, Cell]:
    approach = result.approaches[key]
    metrics, gaps = approach.metrics, approach.mean_gap
    picked = approach.chosen_weights
    if key == result.learner and any(other.chosen_weights for other in result.approaches.values()):
        picked = result.choice.weights
    decimals = decimals_for(point.utility / 10 for point in result.curve)
    return {
        f"training {wording.episode_noun(result.task)}s": approach.training_episodes,
        "training steps": approach.training_steps,
        "expected utility": number(metrics.expected_utility, decimals),
        "expected utility, best of set": number(metrics.set_expected_utility, decimals),
        "expected utility, optimum": number(metrics.optimal_expected_utility, decimals),
        "maximum utility loss": number(metrics.maximum_utility_loss, decimals),
        "hypervolume": number(metrics.hypervolume),
        "the rule's choice": Number(picked[0], weights_text(picked)) if picked else None,
        **{
            f"mean gap in {measure.name}": measure.gap(gaps[measure.name]) if gaps else None
            for measure in run_measures(result)
        },
    }


def retraining_table(result: BalanceResult, retraining: Retraining) -> Table:
    """The two single-objective policies after their last batch."""
    standard, chosen = retraining.standard.points[-1], retraining.chosen.points[-1]
    rows: list[list[Cell]] = []
    for measure in run_measures(result):
        gap = retraining.differences[measure.name]
        rows.append(
            [
                measure.name,
                measure.mean(standard),
                measure.mean(chosen),
                measure.gap(gap.mean, "+"),
                Number(gap.ci95[1] - gap.mean, measure.gap_interval(gap)),
                Number(gap.p_value, p_value_text(gap.p_value)),
            ]
        )
    header = ["objective", "standard", "chosen", "difference", "95% interval", "p"]
    title = f"Retrained for {retraining.trained[-1]:,} {training_unit(result.task, retraining)}"
    note = (
        f"Standard: {wording.balance_label(result.task, retraining.standard)}. "
        f"Chosen: {wording.balance_label(result.task, retraining.chosen)}."
    )
    return Table(header, rows, title, note)


def training_unit(task: TaskSummary, retraining: Retraining) -> str:
    return "steps" if retraining.unit == "steps" else f"{wording.episode_noun(task)}s"


def curves_table(result: BalanceResult) -> Table:
    """Every point of every curve at full precision, for `curves.csv`."""
    names = result.objectives
    columns = [f"{part}_{name}" for name in names for part in ("mean", "low", "high")]
    weights = [f"weight_{name}" for name in names]
    rows: list[list[Cell]] = [
        [
            *(result.task.name, result.task.source, key),
            *point.weights,
            *(value for name in names for value in (point.mean[name], *point.ci95[name])),
            point.utility,
            int(key == result.learner and point.weights == result.choice.weights),
        ]
        for key, curve in result.curves.items()
        for point in curve
    ]
    return Table(["task", "source", "curve", *weights, *columns, "utility", "chosen"], rows)
