"""One run, in a terminal and in a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mogp.core.files import write_atomically
from mogp.core.task import TaskSummary
from mogp.decision.results import Point
from mogp.report import balance_tables, explorer, wording
from mogp.report.balance_figures import balance_charts
from mogp.report.measures import run_measures
from mogp.report.page import render_page
from mogp.report.table import Table
from mogp.report.terminal import print_table, print_text
from mogp.sources.sweep.results import BalanceResult

_MOST_BASELINE_ROWS = 25


def write_balance(result: BalanceResult, folder: Path) -> None:
    """Write `curves.csv`, the figures as PNG and SVG, and `report.html`."""
    write_atomically(folder / "curves.csv", balance_tables.curves_table(result).csv())
    charts = balance_charts(result)
    for name, chart in charts.items():
        chart.picture.save(folder, name)
    page = render_page("balance.html", result=result, charts=charts, **_page_parts(result))
    write_atomically(folder / "report.html", page)


def print_balance(result: BalanceResult) -> None:
    """Print the tables, and last the recommendation, where the eye lands."""
    print_text(wording.task_line(result.task), style="bold")
    for table in _terminal_tables(result):
        print_text()
        print_table(table)
    if result.retraining:
        print_text(result.retraining.message)
    print_text()
    _print_choice(result)


def _print_choice(result: BalanceResult) -> None:
    """Print the recommendation, the reasons for it and any cautions."""
    colour = "yellow" if wording.is_doubtful(result.choice) else "green"
    print_text(f"{wording.headline(result)}.", style=f"bold {colour}")
    for paragraph in wording.explanation(result):
        print_text(paragraph)
    for note in result.notes:
        print_text(f"Note: {note}", style="yellow")


def print_points(
    task: TaskSummary, points: Sequence[Point], *, title: str = "", note: str = ""
) -> None:
    """Print one policy's results at each weight vector."""
    print_text(wording.task_line(task), style="bold")
    print_text()
    print_table(balance_tables.points_table(task, points, title=title, note=note))


def _terminal_tables(result: BalanceResult) -> list[Table]:
    tables = [balance_tables.sweep_table(result, brief=True)]
    if len(result.curves) > 1:
        baselines = balance_tables.baselines_table(result)
        tables += [baselines] if len(baselines.rows) <= _MOST_BASELINE_ROWS else []
    tables.append(balance_tables.approaches_table(result))
    if result.retraining:
        tables.append(balance_tables.retraining_table(result, result.retraining))
    return tables


def _page_parts(result: BalanceResult) -> dict[str, Any]:
    point, retraining = result.choice.point, result.retraining
    return {
        "origin": wording.provenance(result.task),
        "headline": wording.headline(result),
        "doubtful": wording.is_doubtful(result.choice),
        "explanation": wording.explanation(result),
        "figures": explorer.point_tiles(result, point, run_measures(result)) if point else [],
        "slider": explorer.slider(result),
        "sweep": balance_tables.sweep_table(result),
        "baselines": [
            balance_tables.points_table(
                result.task, curve, title=wording.approach_name(result, key)
            )
            for key, curve in result.curves.items()
            if key != result.learner
        ],
        "approaches": balance_tables.approaches_table(result),
        "approach_notes": [
            (wording.approach_name(result, key), approach.note)
            for key, approach in result.approaches.items()
        ],
        "retraining": retraining and balance_tables.retraining_table(result, retraining),
        "samples": explorer.telling_samples(result),
        "settings": _settings(result),
    }


def _settings(result: BalanceResult) -> list[tuple[str, str]]:
    task, criteria = result.task, result.choice.criteria
    return wording.facts(
        {
            "task": task.name,
            "source": wording.SOURCES[task.source],
            "environment": task.env_id,
            "objectives": ", ".join(task.objectives.names),
            "scales": ", ".join(f"{scale:g}" for scale in task.objectives.scales),
            **task.details,
            "learner": result.learner,
            **wording.run_settings(result.settings),
            **criteria.model_dump(),
            "require": ", ".join(map(str, criteria.require)) or None,
        }
    )
