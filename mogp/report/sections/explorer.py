"""The interactive section of a page: a slider, and the figures and tables that follow it."""

import json
from collections.abc import Sequence

from mogp.decision.results import Point
from mogp.decision.wording import capital
from mogp.report.document import (
    AtSelection,
    Block,
    Code,
    Explorer,
    Section,
    html_only,
    terminal_only,
)
from mogp.report.sections.charts import curves_chart, front_chart
from mogp.report.sections.decision import point_tiles
from mogp.report.sections.tables import baselines_table, points_table, utility_cells
from mogp.report.tradeoff import Series, Tradeoff


def evidence_section(
    tradeoff: Tradeoff, introduction: str, table_title: str, at_weight: Sequence[Block] = ()
) -> Section:
    """The curves, the front and their numbers. `at_weight` has a block for each main point."""
    front, live = front_chart(tradeoff), AtSelection(at_weight) if at_weight else None
    side_by_side = front is not None and len(front.painters) == 1
    blocks = [
        curves_chart(tradeoff),
        Section("", [front, live], "columns" if side_by_side else "plain"),
        *number_blocks(tradeoff, table_title),
    ]
    return Section("What each weight gives", [html_only(introduction), explorer(tradeoff, blocks)])


def number_blocks(tradeoff: Tradeoff, title: str) -> list[Block]:
    """Every series in full on a page, and in brief in a terminal."""
    others = list(enumerate(tradeoff.series))[1:]
    levels = [
        f"{capital(each.name)}, at any weight: "
        f"{', '.join(f'{m.name} {m.mean(each.points[0]).text}' for m in tradeoff.measures)}."
        for _, each in others
        if each.level
    ]
    return [
        terminal_only(
            points_table(tradeoff, title, brief=True), baselines_table(tradeoff), *levels
        ),
        html_only(
            points_table(tradeoff, title),
            *(
                Section(f"At each weight: {each.name}", [points_table(tradeoff, "", at)], "folded")
                for at, each in others
            ),
        ),
    ]


def explorer(tradeoff: Tradeoff, blocks: Sequence[Block]) -> Explorer:
    """Puts a slider over the blocks, with the selected point's numbers."""
    points = [(series, point) for series in tradeoff.series for point in series.points]
    utilities = [cell.text for cell in utility_cells(tradeoff.points)]
    readouts = [
        _readout(tradeoff, series, point, utility)
        for (series, point), utility in zip(points, utilities, strict=True)
    ]
    filters = tradeoff.measures if len(tradeoff.measures) > 2 else []
    return Explorer(
        blocks,
        AtSelection(readouts),
        f"Try {'other' if tradeoff.axis is None else 'another'} {tradeoff.weight_label}",
        len(tradeoff.curve),
        tradeoff.chosen_number,
        {
            each.name + " (%)" * each.percent: each.means(tradeoff.points)
            .round(each.decimals)
            .tolist()
            for each in filters
        },
    )


def _readout(tradeoff: Tradeoff, series: Series, point: Point, utility: str) -> Section:
    chosen = series is tradeoff.series[0] and point == tradeoff.chosen
    name = f"{series.name} at {tradeoff.weight_label} {tradeoff.weights_text(point.weights)}"
    if not tradeoff.outcomes:
        name += f"; utility {utility}"
    code: Block = f"Here {tradeoff.conventions.step_cost} cost nothing."
    if rewards := tradeoff.rewards(point.weights):
        rounded = {term: float(f"{reward:z.6g}") for term, reward in rewards.items()}
        code = Code("Rewards", json.dumps(rounded, ensure_ascii=False))
    tiles = point_tiles(tradeoff, point, tradeoff.chosen)
    return Section("", [f"★ {name} ({tradeoff.standing})" if chosen else name, tiles, code])
