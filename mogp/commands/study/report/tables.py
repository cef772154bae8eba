"""The tables of a study: ours, and the paper's beside them."""

from typing import NamedTuple

from mogp.commands.balance.report.sections import tradeoff_of
from mogp.commands.balance.results import BalanceResult
from mogp.commands.study.report.latex import latex_table
from mogp.commands.study.report.runs import (
    ORIGINS,
    SUCCESS,
    TURNS,
    Variant,
    finding,
    reward_cell,
    setting_label,
    variants,
)
from mogp.commands.study.report.table1 import Table1, five_seed_table_1, papers_table_1, table_1
from mogp.commands.study.results import StudyResult
from mogp.decision.wording import STATUSES
from mogp.report.measures import number, weights_cell
from mogp.report.sections.tables import curves_export
from mogp.report.table import Cell, NumberCell, Table

_CHOICE_HEADER = ("success weight", "success reward", "success", "turns", "break-even", "finding")
_REWARD_NOTE = "Success rewards are for a turn penalty of -1."


class StudyTables(NamedTuple):
    shown: dict[str, Table]  # the tables of the page, the terminal and tables.md
    exports: dict[str, Table]  # the table in each CSV file
    latex: dict[str, str]  # the text of each .tex file


def study_tables(study: StudyResult) -> StudyTables:
    tables: dict[str, Table | Table1] = {"domains": _domains_table(study)}
    for variant in variants(study):
        tables[f"choices{variant.suffix}"] = _choices_table(study, variant)
        tables[f"table1{variant.suffix}"] = table_1(study, variant)
        if study.five_seeds:
            tables["table1-five-seeds"] = five_seed_table_1(study, variant)
    tables["table1-paper"] = papers_table_1(study)
    if study.error_rates:
        tables["error-rates"] = _error_rates_table(study)
    tables["claims"] = _claims_table(study)

    shown, exports, latex = found = StudyTables({}, {}, {})
    for name, table in tables.items():
        if isinstance(table, Table):
            shown[name] = exports[name] = table
            continue
        shown[name] = table.main
        exports[name] = table.export
        latex[f"{name}.tex"] = latex_table(table.main)
        if table.control:
            shown[f"{name}-control"] = table.control
    return found


def _claims_table(study: StudyResult) -> Table:
    rows = [
        [claim.name, setting_label(study, claim.hang_up), finding(claim), claim.evidence]
        for claim in study.claims
    ]
    for claim in study.five_seeds.claims if study.five_seeds else ():
        rows.append([claim.name, "first five seeds", claim.finding, claim.evidence])
    title = f"The paper's claims ({ORIGINS[study.source]})"
    return Table(["claim", "setting", "finding", "evidence"], rows, title, keys=2)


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


def _choice_cells(result: BalanceResult) -> list[Cell]:
    choice, point = result.choice, result.choice.point
    cells: list[Cell] = [None] * 4
    if point:
        weight = weights_cell(point.weights)
        cells = [weight, reward_cell(result), SUCCESS.mean(point), TURNS.mean(point)]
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


def _error_rates_table(study: StudyResult) -> Table:
    rows = [
        [NumberCell(run.error_rate, f"{run.error_rate:.0%}"), *_choice_cells(run.result)]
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
