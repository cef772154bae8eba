"""The report of `offline`: first the actions, then what they gain, and then the weights."""

from collections.abc import Mapping
from dataclasses import replace

from mogp.commands.offline import answer, results
from mogp.commands.offline.figure import effects_chart
from mogp.commands.offline.results import OfflineResult
from mogp.core.text import format_count
from mogp.decision import wording
from mogp.decision.results import Difference
from mogp.report.document import (
    Block,
    Caution,
    Code,
    Report,
    Section,
    Tiles,
    html_only,
    terminal_only,
)
from mogp.report.figures.style import LINE_STYLES
from mogp.report.measures import number, weights_cell, weights_text
from mogp.report.sections.charts import front_chart
from mogp.report.sections.decision import decision_blocks, repeat_section
from mogp.report.sections.explorer import evidence_section
from mogp.report.sections.tables import baselines_table, curves_export, points_table
from mogp.report.table import Cell, NumberCell, Table
from mogp.report.text import one_line
from mogp.report.tradeoff import Series, Tradeoff

_SERIES = {
    results.LEARNER: ("learned policy", LINE_STYLES[0]),
    results.HYBRID: ("hybrid", LINE_STYLES[2]),
    results.SUPERVISED: ("imitation", LINE_STYLES[4]),
    results.LOGGED: ("today's practice", LINE_STYLES[1]),
}
_INTRODUCTION = (
    "A weight says how much each objective counts. One policy was learned for all the weights, and "
    "valued on rows that it did not learn from. Today's practice is what the logs really got."
)
_BASELINES = (
    "Imitation (supervised learning) takes the action that the logs most often took in such a row. "
    "The hybrid of Henderson et al. (2008) weighs that against each action's estimated value."
)
_ESTIMATORS = {
    "stepwise": "doubly robust: a model's prediction, corrected by the held-out rows in which the "
    "logs did as the policy would",
    "marginal": "doubly robust, with each step weighted by how often the policy would reach its "
    "state. That assumes that the state holds all of the past that matters",
}
_TITLE = "The learned policy, asked for each weight"
_LISTED_ACTIONS = 6


def offline_report(result: OfflineResult) -> Report:
    everything = _tradeoff(result)
    tradeoff = replace(everything, series=[everything.series[0], everything.series[-1]])
    has_weights = len(result.curve) > 1
    who = [_segments_table(result, at) for at in range(len(result.curve))]
    chosen = None if result.choice.verdict == "unsupported" else tradeoff.chosen_number
    against_logs = _against_logs(result)
    table = _differences_table(tradeoff, "policy", against_logs, _effects_note(result))
    figure = effects_chart(tradeoff, against_logs, starred=result.differences is not None)
    support = _support_table(result, tradeoff)
    return Report(
        title=f"Decisions in {tradeoff.name}",
        origin=result.conventions.origin,
        headline=answer.headline(result),
        verdict=result.choice.verdict,
        lead=[
            _tiles(result, tradeoff),
            result.comparison,
            None if chosen is None else replace(who[chosen], title="Who gets which action"),
            Caution(" ".join(result.untried)) if result.untried else None,
            *decision_blocks(tradeoff, result.notes, tiles=False),
        ],
        sections=[
            terminal_only(*_reading(result)),
            table
            and Section("Against today's practice", [table, _gains_section(result, tradeoff)]),
            evidence_section(tradeoff, _INTRODUCTION, _TITLE, who) if has_weights else None,
            Section("How far the logs reach", [*_reading(result), support], only="page"),
            _baselines_section(everything),
            None if chosen is None else _use_section(),
            repeat_section(result.command, _settings(result), result.versions),
        ],
        preview=[
            each for each in (table or points_table(tradeoff, _TITLE, brief=True), figure) if each
        ],
        exports={
            "curves": curves_export(everything, "logs", list(result.curves)),
            "support": support,
            "effects": _effects_export(result),
        },
        figure=figure or (front_chart(tradeoff) if has_weights else None),
    )


def _tradeoff(result: OfflineResult) -> Tradeoff:
    log = result.log
    name = one_line(log.name.replace("\\", "/").rpartition("/")[2], 80)
    series = [
        Series(_SERIES[key][0], curve, _SERIES[key][1]) for key, curve in result.curves.items()
    ]
    basis = f"held-out estimates from {format_count(log.episodes, result.conventions.episode)}"
    return Tradeoff(name, log.columns.objectives, result.conventions, series, result.choice, basis)


def _settings(result: OfflineResult) -> dict[str, object]:
    log, criteria = result.log, result.choice.criteria
    return {
        "table": log.name,
        "action": log.columns.action,
        "objectives": ", ".join(result.objectives),
        "propensities": log.propensities,
        "user": log.user,
        "time": log.time,
        "estimator": result.estimator,
        "seed": result.seed,
        **criteria.model_dump(),
        "require": ", ".join(map(str, criteria.require)) or None,
    }


def _tiles(result: OfflineResult, tradeoff: Tradeoff) -> Tiles | None:
    if result.differences is None:
        return None
    logged, tiles = result.curves[results.LOGGED][0], []
    for measure in tradeoff.measures:
        change, interval, _ = measure.difference(result.differences[measure.name])
        name = f"{measure.name}, against {measure.mean(logged).text} today"
        tiles.append([name, change.text, f"95%: {interval.text}"])
    return Tiles(tiles)


def _against_logs(result: OfflineResult) -> dict[str, dict[str, Difference]]:
    """The recommended policy, and then each action given to everyone."""
    name = "recommended" if result.choice.verdict == "supported" else "best guess"
    rows = {name: result.differences} if result.differences else {}
    return rows | {f"always {each.action}": each.differences for each in result.effects}


def _effects_note(result: OfflineResult) -> str:
    limited = [
        f"{e.action} in {answer.percent(e.coverage)}" for e in result.effects if e.coverage < 0.99
    ]
    note = f"Each is a change in the mean for one {result.conventions.episode}."
    if limited:
        note += (
            f" An action is given only where the logs tried it ({', '.join(limited)} of rows); "
            "other rows get the logs' usual action."
        )
    return note + " All assume that no hidden cause is at work." * (not result.log.randomized)


def _differences_table(
    tradeoff: Tradeoff, key: str, rows: Mapping[str, Mapping[str, Difference]], note: str = ""
) -> Table | None:
    measures = tradeoff.measures
    header = [key, *(heading for each in measures for heading in (each.name, "95% interval"))]
    cells: list[list[Cell]] = [
        [name, *(cell for each in measures for cell in each.difference(gaps[each.name])[:2])]
        for name, gaps in rows.items()
    ]
    return Table(header, cells, "", note) if cells else None


def _gains_section(result: OfflineResult, tradeoff: Tradeoff) -> Section | None:
    others = {
        weights_text(gain.weights): gain.differences
        for gain in result.gains
        if gain.weights != result.choice.weights
    }
    table = _differences_table(tradeoff, tradeoff.weight_label, others)
    title = "Other weights that gain on today's practice and give nothing up"
    return Section(title, [table], "folded", only="page") if table else None


def _effects_export(result: OfflineResult) -> Table:
    parts = ("mean", "change", "change_low", "change_high", "p_value")
    rows: list[list[Cell]] = [
        [each.action, name, each.mean[name], gap.mean, *gap.ci95, gap.p_value, each.coverage]
        for each in result.effects
        for name, gap in each.differences.items()
    ]
    return Table(["action", "objective", *parts, "coverage"], rows)


def _baselines_section(tradeoff: Tradeoff) -> Section:
    imitation = tradeoff.series[2].points[0]
    means = f"Imitation gets {wording.means(imitation.mean, tradeoff.conventions)}."
    blocks = [f"{_BASELINES} {means}", baselines_table(tradeoff)]
    return Section("Two simpler learners, for comparison", blocks, "folded", only="page")


def _reading(result: OfflineResult) -> list[Block]:
    """How the table was understood, so that a mistake shows."""
    log, columns = result.log, result.log.columns
    state = [
        one_line(column.name, 60)
        + (f" ({len(column.categories)} categories)" if column.categories else "")
        + " (a date)" * bool(column.date_format)
        for column in columns.state
    ]
    sizes = format_count(log.rows, "row")
    sizes += f" in {log.episodes:,} episodes" * (log.episodes < log.rows)
    sizes += f" from {log.users:,} users" * (log.users < log.episodes)
    aims = [
        f"{'more' if scale > 0 else 'less'} {name}"
        for name, scale in zip(columns.objectives.names, columns.objectives.scales, strict=True)
    ]
    chances = "given" if log.propensities == "given" else "not given, and were estimated"
    return [
        f"Read {sizes}, with {len(columns.actions)} actions. The aim is {wording.listing(aims)}. "
        f"State: {', '.join(state) or 'no columns'}.",
        f"Propensities, the chances that the logged actions had, were {chances}. "
        f"Estimates are {_ESTIMATORS[result.estimator]}.",
    ]


def _segments_table(result: OfflineResult, at: int) -> Table:
    segments = result.support[at].segments
    rows: list[list[Cell]] = [
        [each.rows, _percent(each.share), str(each.action), _percent(each.agreement)]
        for each in segments
    ]
    note = "Every row is in one group."
    if any(each.agreement < 1 for each in segments):
        note += " Matched: how many of it get that action, since the policy draws finer lines."
    return Table(
        ["rows where", "share", result.log.columns.action, "matched"],
        rows,
        f"Who gets which action at {weights_text(result.curve[at].weights)}",
        note,
    )


def _support_table(result: OfflineResult, tradeoff: Tradeoff) -> Table:
    actions, shares = result.log.columns.actions, result.log.shares
    listed = range(len(actions)) if len(actions) <= _LISTED_ACTIONS else ()
    rows: list[list[Cell]] = [
        [
            weights_cell(point.weights),
            number(each.effective_size, 0),
            number(each.overlap, 2),
            _percent(each.departures),
            *(_percent(each.shares[at]) for at in listed),
        ]
        for point, each in zip(result.curve, result.support, strict=True)
    ]
    name = result.log.columns.action
    header = [
        "effective size",
        "overlap",
        "rows changed",
        *(f"{name} {actions[at]}" for at in listed),
    ]
    logged = ", ".join(f"{actions[at]} in {shares[at]:.0%}" for at in listed)
    note = (
        f"Effective size: how many {result.conventions.episode}s the estimate is worth. Overlap: "
        "the mean importance weight, which is 1 where the logs cover the policy."
        + f" The logs took {logged} of rows."
        * bool(logged)
    )
    return Table(
        [tradeoff.weight_label, *header],
        rows,
        "",
        note,
        marked=tradeoff.chosen_number,
        mark=tradeoff.standing,
    )


def _use_section() -> Section:
    python = (
        'policy = mogp.load_policy("policy.npz")\npolicy.action(row)  # a dict, or a whole frame'
    )
    command = "mogp act policy.npz new-rows.csv --gain"
    return Section("Use the policy", [html_only(Code("From Python", python), Code("Or", command))])


def _percent(share: float) -> NumberCell:
    return NumberCell(share, answer.percent(share))
