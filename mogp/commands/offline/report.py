"""The report of `offline`."""

from mogp.commands.offline import results
from mogp.commands.offline.results import OfflineResult
from mogp.core.text import counted
from mogp.decision import wording
from mogp.report.document import Block, Caution, Code, Report, Section, in_terminal, on_page
from mogp.report.figures.style import PENS
from mogp.report.measures import number, weights_cell, weights_text
from mogp.report.sections.charts import curves_chart, front_chart
from mogp.report.sections.decision import decision_blocks, repeat_section
from mogp.report.sections.explorer import evidence_section
from mogp.report.sections.tables import curves_export, points_table
from mogp.report.table import Cell, Number, Table
from mogp.report.text import one_line
from mogp.report.tradeoff import Series, Tradeoff

_SERIES = {
    results.LEARNER: ("GP policy", PENS[0]),
    results.HYBRID: ("hybrid", PENS[2]),
    results.SUPERVISED: ("SL", PENS[4]),
    results.LOGGED: ("logged", PENS[1]),
}
_INTRODUCTION = (
    "One policy was learned for all the weights, and valued on rows that it did not learn from. "
    "Logged is what really happened. SL, supervised learning, takes the action that the logs "
    "most often took. The hybrid (Henderson et al. 2008) weighs that against each action's value."
)
_ESTIMATORS = {
    "stepwise": "doubly robust: a model's prediction, corrected by the held-out rows in which the "
    "logs did as the policy would",
    "marginal": "doubly robust, with each step weighted by how often the policy would reach its "
    "state. That assumes that the state holds all of the past that matters",
}
_UNCHECKED = (
    "No check can show that whatever drove the logged decisions is in the table. If something "
    "else did, and it bears on the outcomes, these estimates are wrong."
)
_TITLE = "The learned policy, asked for each weight"
_LISTED_ACTIONS = 6


def offline_report(result: OfflineResult) -> Report:
    log, choice, objectives = result.log, result.choice, result.log.columns.objectives
    name = one_line(log.name.replace("\\", "/").rpartition("/")[2], 80)
    series = [
        Series(_SERIES[key][0], curve, _SERIES[key][1]) for key, curve in result.curves.items()
    ]
    basis = f"held-out estimates from {counted(log.episodes, result.conventions.episode)}"
    tradeoff = Tradeoff(name, objectives, result.conventions, series, choice, basis)
    who = [_segments_table(result, at) for at in range(len(result.curve))]
    chosen = None if choice.verdict == "unsupported" else tradeoff.chosen_number
    support = _support_table(result, tradeoff)
    settings = {
        "table": log.name,
        "action": log.columns.action,
        "objectives": ", ".join(objectives.names),
        "propensities": log.propensities,
        "estimator": result.estimator,
        "seed": result.seed,
        **choice.criteria.model_dump(),
        "require": ", ".join(map(str, choice.criteria.require)) or None,
    }
    return Report(
        title=f"The trade-off in {name}",
        origin=result.conventions.origin,
        headline=wording.headline(choice, objectives, result.conventions),
        verdict=choice.verdict,
        lead=[result.comparison, *decision_blocks(tradeoff, result.notes), Caution(_UNCHECKED)],
        sections=[
            in_terminal(*_reading(result)),
            evidence_section(tradeoff, _INTRODUCTION, _TITLE, who),
            None if chosen is None else in_terminal(who[chosen]),
            _gains_section(result, tradeoff),
            Section("How far the logs reach", [*_reading(result), support], only="page"),
            None if chosen is None else _use_section(result),
            repeat_section(result.command, settings, result.versions),
        ],
        preview=[
            points_table(tradeoff, _TITLE, brief=True),
            front_chart(tradeoff) or curves_chart(tradeoff),
        ],
        exports={
            "curves": curves_export(tradeoff, "logs", list(result.curves)),
            "support": support,
        },
    )


def _reading(result: OfflineResult) -> list[Block]:
    """How the table was understood, so that a mistake shows."""
    log, columns = result.log, result.log.columns
    state = [
        one_line(column.name, 60)
        + (f" ({len(column.categories)} categories)" if column.categories else "")
        for column in columns.state
    ]
    sizes = counted(log.rows, "row")
    sizes += f" in {log.episodes:,} episodes" * (log.episodes < log.rows)
    sizes += f" from {log.users:,} users" * (log.users < log.episodes)
    aims = [
        f"{'more' if scale > 0 else 'less'} {name}"
        for name, scale in zip(columns.objectives.names, columns.objectives.scales, strict=True)
    ]
    chances = "given" if log.propensities == "given" else "not given, and were estimated"
    return [
        f"Read {sizes}, with {len(columns.actions)} actions. The aims are {wording.listing(aims)}. "
        f"State: {', '.join(state) or 'no columns'}.",
        f"Propensities, the chances that the logged actions had, were {chances}. "
        f"Estimates are {_ESTIMATORS[result.estimator]}.",
    ]


def _segments_table(result: OfflineResult, at: int) -> Table:
    rows: list[list[Cell]] = [
        [each.rows, _percent(each.share), str(each.action), _percent(each.agreement)]
        for each in result.support[at].segments
    ]
    return Table(
        ["rows where", "of all rows", f"usual {result.log.columns.action}", "get it"],
        rows,
        f"Who gets which action at {weights_text(result.curve[at].weights)}",
        "A summary of the policy on the logged rows. The policy itself draws finer lines.",
    )


def _gains_section(result: OfflineResult, tradeoff: Tradeoff) -> Section | None:
    rows: list[list[Cell]] = [
        [weights_cell(weights), each.name, *each.difference(differences[each.name])[:2]]
        for weights, differences in {
            gain.weights: gain.differences for gain in result.gains
        }.items()
        for each in tradeoff.measures
    ]
    header = [tradeoff.weight_label, "objective", "policy minus logged", "95% interval"]
    table = Table(header, rows, "The policy beside the logs", keys=2)
    return Section("Against today's practice", [table]) if rows else None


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


def _use_section(result: OfflineResult) -> Section:
    weights = result.choice.weights or ()
    python = (
        'policy = mogp.load_table_policy("policy.npz")\n'
        f"policy.action(row, {list(weights)})  # a dict of cells, or a whole frame"
    )
    command = f"mogp act policy.npz new-rows.csv --weights {weights_text(weights)}"
    return Section("Use the policy", [on_page(Code("From Python", python), Code("Or", command))])


def _percent(share: float) -> Number:
    return Number(share, f"{share:.0%}")
