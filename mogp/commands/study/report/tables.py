"""The tables of a study: ours, and the paper's beside them."""

from mogp.commands.balance.report.sections import testing, tradeoff_of
from mogp.commands.balance.results import BalanceResult
from mogp.commands.study.report.runs import (
    ORIGINS,
    STANDARD_REWARD,
    Variant,
    finding,
    hang_up_label,
    success_reward,
    variants,
)
from mogp.commands.study.results import StudyResult
from mogp.decision.wording import STATUSES, short
from mogp.report.measures import Measure, number, p_value_cell, weights_cell
from mogp.report.sections.tables import curves_export
from mogp.report.table import Cell, Number, Table

SUCCESS = Measure("success", decimals=1, percent=True, higher_is_better=True)
TURNS = Measure("turns", decimals=1, percent=False, higher_is_better=False)
_CHOICE_HEADER = ("success weight", "success reward", "success", "turns", "break-even", "finding")
_REWARD_NOTE = "Success rewards are for a turn penalty of -1."


def study_tables(study: StudyResult) -> dict[str, Table]:
    """Every table, by the name of its file."""
    tables = {"domains": _domains_table(study)}
    for variant in variants(study):
        tables[f"choices{variant.suffix}"] = _choices_table(study, variant)
        tables[f"table1{variant.suffix}"] = _table_1(study, variant)
    tables["table1-paper"] = _papers_table_1(study)
    if study.error_rates:
        tables["error-rates"] = _error_rates_table(study)
    rows = [
        [claim.name, hang_up_label(claim.hang_up), finding(claim), claim.evidence]
        for claim in study.claims
    ]
    title = f"The paper's claims ({ORIGINS[study.source]})"
    tables["claims"] = Table(["claim", "setting", "finding", "evidence"], rows, title, keys=2)
    return tables


def _domains_table(study: StudyResult) -> Table:
    sizes = ("constraints", "requests", "entities")
    rows = [
        [
            each.name,
            *(getattr(size, name) for name in sizes for size in (each.size, each.paper.size)),
        ]
        for each in study.domains
    ]
    header = ["domain", *(heading for name in sizes for heading in (name, f"paper's {name}"))]
    return Table(header, rows, f"Domain sizes ({ORIGINS[study.source]})")


def _reward_cell(result: BalanceResult) -> Cell:
    reward = success_reward(result)
    return None if reward is None else Number(reward, short(reward))


def _choice_cells(result: BalanceResult) -> list[Cell]:
    choice, point = result.choice, result.choice.point
    cells: list[Cell] = [None] * 4
    if point:
        weight = weights_cell(point.weights)
        cells = [weight, _reward_cell(result), SUCCESS.mean(point), TURNS.mean(point)]
    return [*cells, number(choice.break_even, 2), STATUSES[choice.status]]


def _without_empty_columns(table: Table) -> Table:
    """Without hang-up, for example, there is no break-even weight to show."""
    columns = range(1, len(table.header))
    return table.columns(
        [0, *(c for c in columns if any(row[c] is not None for row in table.rows))]
    )


def _choices_table(study: StudyResult, variant: Variant) -> Table:
    rows = [[domain.name, *_choice_cells(run)] for domain, run in variant.runs]
    title = f"Chosen balances, {variant.label} ({ORIGINS[study.source]})"
    return _without_empty_columns(Table(["domain", *_CHOICE_HEADER], rows, title, _REWARD_NOTE))


def _table_1(study: StudyResult, variant: Variant) -> Table:
    rows: list[list[Cell]] = []
    for domain, run in variant.runs:
        if not (retraining := run.retraining):
            continue
        control = domain.control(variant.hang_up)
        curves = retraining.standard, control.curve if control else None, retraining.chosen
        row: list[Cell] = [domain.name, _reward_cell(run)]
        row += [m.mean(c.points[-1]) if c else None for m in (SUCCESS, TURNS) for c in curves]
        for name, test in (("standard", retraining), ("control", control)):
            if test is None:
                row += [None, None]
                continue
            gain = test.differences[SUCCESS.name]
            p_value = (control.corrected_p_values or {}).get(name) if control else gain.p_value
            row.append(Number(gain.mean, SUCCESS.digits(gain.mean, "+")))
            row.append(None if p_value is None else p_value_cell(p_value))
        rows.append(row)
    header = _table_1_header("standard", "control", "chosen")
    header += ["gain", "p", "gain over control", "p over control"]
    title = f"Table 1: retrained at each balance, {variant.label} ({ORIGINS[study.source]})"
    note = (
        f"Single-objective policies, {testing(study.settings, 'dialogue')}. The standard success "
        f"reward is {STANDARD_REWARD}. Gains are in points of success, with paired two-sided tests."
    )
    if any(domain.controls for domain in study.domains):
        note += (
            " Each p is corrected for the number of domains. The control has the standard ratio at "
            "the chosen success reward, so a gain over it is not due to larger rewards."
        )
    return _without_empty_columns(Table(header, rows, title, note))


def _table_1_header(*balances: str) -> list[str]:
    means = [f"{balance} {each.name}" for each in (SUCCESS, TURNS) for balance in balances]
    return ["domain", "success reward", *means]


def _papers_table_1(study: StudyResult) -> Table:
    rows: list[list[Cell]] = []
    for domain in study.domains:
        paper = domain.paper
        successes = paper.standard_success, paper.chosen_success
        gain = paper.chosen_success - paper.standard_success
        rows.append(
            [
                *(domain.name, paper.success_reward),
                *(Number(value, SUCCESS.text(value)) for value in successes),
                *(number(value, 1) for value in (paper.standard_turns, paper.chosen_turns)),
                Number(round(gain, 3), SUCCESS.digits(gain, "+")),
            ]
        )
    note = "The paper does not give its simulator's settings, so absolute figures need not agree."
    header = [*_table_1_header("standard", "chosen"), "gain"]
    return Table(header, rows, "Table 1 of Ultes et al. (2017)", note)


def _error_rates_table(study: StudyResult) -> Table:
    rows = [
        [Number(run.error_rate, f"{run.error_rate:.0%}"), *_choice_cells(run.result)]
        for run in study.error_rates
    ]
    task = study.error_rates[0].result.task
    title = f"{task.name} at each error rate ({ORIGINS[study.source]})"
    return _without_empty_columns(Table(["error rate", *_CHOICE_HEADER], rows, title, _REWARD_NOTE))


def all_curves_table(study: StudyResult) -> Table:
    """Every run's `curves.csv` in one."""
    parts = [(each.label, run) for each in variants(study) for _, run in each.runs]
    parts += [("error rates", run.result) for run in study.error_rates]
    rows: list[list[Cell]] = []
    for part, run in parts:
        table = curves_export(tradeoff_of(run), run.task.source, list(run.curves))
        rows += [[part, run.task.details.get("error_rate"), *row] for row in table.rows]
    return Table(["part", "error_rate", *table.header], rows)
