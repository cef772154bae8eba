"""The tables of a study: ours, and the paper's beside them."""

from mogp.decision.wording import STATUSES, short
from mogp.report.balance.sections import testing, tradeoff_of
from mogp.report.measures import Measure, number, p_value_cell, weights_cell
from mogp.report.sections.tables import curves_export
from mogp.report.study.runs import ORIGINS, Variant, hang_up_label, success_reward, variants
from mogp.report.table import Cell, Number, Table
from mogp.sources.study.results import StudyResult
from mogp.sources.sweep.results import BalanceResult

SUCCESS = Measure("success", decimals=1, percent=True, higher_is_better=True)
TURNS = Measure("turns", decimals=1, percent=False, higher_is_better=False)
_CHOICE_HEADER = (
    *("success weight", "success reward", "success", "turns"),
    *("break-even", "finding", "verdict"),
)
_TABLE_1_HEADER = (
    *("domain", "success reward"),
    *("standard success", "chosen success", "standard turns", "chosen turns"),
)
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
        [claim.name, hang_up_label(claim.hang_up), claim.verdict, claim.evidence]
        for claim in study.claims
    ]
    title = f"The paper's claims ({ORIGINS[study.source]})"
    tables["claims"] = Table(["claim", "setting", "verdict", "evidence"], rows, title, keys=2)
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
    return [*cells, number(choice.break_even, 2), STATUSES[choice.status], choice.verdict]


def _filled(table: Table) -> Table:
    """The table without its empty columns: only hang-up has a break-even weight."""
    columns = range(len(table.header))
    return table.columns([at for at in columns if any(row[at] is not None for row in table.rows)])


def _choices_table(study: StudyResult, variant: Variant) -> Table:
    rows = [[domain.name, *_choice_cells(run)] for domain, run in variant.runs]
    title = f"Chosen balances, {variant.label} ({ORIGINS[study.source]})"
    return _filled(Table(["domain", *_CHOICE_HEADER], rows, title, _REWARD_NOTE))


def _table_1(study: StudyResult, variant: Variant) -> Table:
    rows: list[list[Cell]] = []
    for domain, run in variant.runs:
        if retraining := run.retraining:
            ends = retraining.standard.points[-1], retraining.chosen.points[-1]
            cells = [measure.mean(point) for measure in (SUCCESS, TURNS) for point in ends]
            gain = retraining.differences[SUCCESS.name]
            rows.append(
                [
                    *(domain.name, _reward_cell(run), *cells),
                    Number(gain.mean, SUCCESS.digits(gain.mean, "+")),
                    p_value_cell(gain.p_value),
                ]
            )
    title = f"Table 1: retrained at each balance, {variant.label} ({ORIGINS[study.source]})"
    note = (
        "Single-objective policies; the standard success reward is 20. The gain is in points of "
        f"success, with a paired two-sided test. {testing(study.settings, 'dialogue')}."
    )
    return Table([*_TABLE_1_HEADER, "gain", "p"], rows, title, note)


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
    return Table([*_TABLE_1_HEADER, "gain"], rows, "Table 1 of Ultes et al. (2017)", note)


def _error_rates_table(study: StudyResult) -> Table:
    rows = [
        [Number(run.error_rate, f"{run.error_rate:.0%}"), *_choice_cells(run.result)]
        for run in study.error_rates
    ]
    task = study.error_rates[0].result.task
    title = f"{task.name} at each error rate ({ORIGINS[study.source]})"
    return _filled(Table(["error rate", *_CHOICE_HEADER], rows, title, _REWARD_NOTE))


def all_curves_table(study: StudyResult) -> Table:
    """Every run's `curves.csv` in one."""
    parts = [(each.label, run) for each in variants(study) for _, run in each.runs]
    parts += [("error rates", run.result) for run in study.error_rates]
    rows: list[list[Cell]] = []
    for part, run in parts:
        table = curves_export(tradeoff_of(run), run.task.source, list(run.curves))
        rows += [[part, run.task.details.get("error_rate"), *row] for row in table.rows]
    return Table(["part", "error_rate", *table.header], rows)
