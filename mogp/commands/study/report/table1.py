"""Table 1: success and length after retraining at the standard and the chosen balance."""

from typing import NamedTuple

from mogp.commands.balance.report.sections import testing
from mogp.commands.balance.results import BalanceResult, RunSettings
from mogp.commands.study.report.runs import (
    ORIGINS,
    STANDARD_REWARD,
    SUCCESS,
    TURNS,
    Variant,
    reward_cell,
)
from mogp.commands.study.results import Control, FinalTests, StudyResult
from mogp.report.measures import Measure, number, p_value_cell
from mogp.report.table import Cell, NumberCell, Table

_BALANCES = ("standard", "control", "chosen")
_GAINS = {"standard": ("gain", "p"), "control": ("gain over control", "p over control")}


class Table1(NamedTuple):
    main: Table  # the paper's columns, and the gain
    control: Table | None  # None for a study of the first release
    export: Table  # the columns of both, and then the ends of each interval


def table_1(study: StudyResult, variant: Variant) -> Table1:
    rows = [
        _row(domain.name, run, _final_tests(run, domain.control(variant.hang_up)))
        for domain, run in variant.runs
        if run.retraining
    ]
    return _tables(study, rows, variant.label, study.settings)


def five_seed_table_1(study: StudyResult, variant: Variant) -> Table1:
    assert study.five_seeds is not None
    tests = study.five_seeds.final_tests
    rows = [_row(domain.name, run, tests[domain.name]) for domain, run in variant.runs]
    settings = study.settings.model_copy(update={"seeds": 5})
    return _tables(study, rows, f"{variant.label}, first five seeds", settings)


def papers_table_1(study: StudyResult) -> Table:
    rows: list[list[Cell]] = []
    for domain in study.domains:
        paper = domain.paper
        successes = paper.standard_success, paper.chosen_success
        gain = paper.chosen_success - paper.standard_success
        rows.append(
            [
                *(domain.name, paper.success_reward),
                *(NumberCell(value, SUCCESS.text(value)) for value in successes),
                *(number(value, 1) for value in (paper.standard_turns, paper.chosen_turns)),
                NumberCell(round(gain, 3), SUCCESS.digits(gain, "+")),
            ]
        )
    note = "The paper does not give its simulator's settings, so absolute figures need not agree."
    header = [*_header("standard", "chosen"), "gain"]
    return Table(header, rows, "Table 1 of Ultes et al. (2017)", note)


def _header(*balances: str) -> list[str]:
    means = [f"{balance} {each.name}" for each in (SUCCESS, TURNS) for balance in balances]
    return ["domain", "success reward", *means]


def _final_tests(run: BalanceResult, control: Control | None) -> FinalTests:
    assert run.retraining is not None
    curves = {"standard": run.retraining.standard, "chosen": run.retraining.chosen}
    gains = {"standard": run.retraining.differences[SUCCESS.name]}
    p_values = {"standard": gains["standard"].p_value}
    if control is not None:
        curves["control"], gains["control"] = control.curve, control.differences[SUCCESS.name]
        p_values = control.corrected_p_values or {}
    points = {name: curve.points[-1] for name, curve in curves.items()}
    return FinalTests(points=points, gains=gains, p_values=p_values)


def _row(domain: str, run: BalanceResult, tests: FinalTests) -> dict[str, Cell]:
    """One domain's cells, by heading."""
    row: dict[str, Cell] = {"domain": domain, "success reward": reward_cell(run)}
    for measure in (SUCCESS, TURNS):
        for balance in filter(tests.points.__contains__, _BALANCES):
            point = tests.points[balance]
            heading, ends = f"{balance} {measure.name}", point.ci95[measure.name]
            row |= _with_interval(heading, measure.mean(point), ends, measure)
    for over, gain in tests.gains.items():
        heading, p_heading = _GAINS[over]
        mean = NumberCell(gain.mean, SUCCESS.digits(gain.mean, "+"))
        row |= _with_interval(heading, mean, gain.ci95, SUCCESS, "+")
        if over in tests.p_values:
            row[p_heading] = p_value_cell(tests.p_values[over])
    return row


def _with_interval(
    heading: str, mean: NumberCell, ends: tuple[float, float], measure: Measure, sign: str = ""
) -> dict[str, Cell]:
    cell = mean._replace(remark=f"({measure.span(ends, sign)})")
    return {heading: cell, f"{heading} low": ends[0], f"{heading} high": ends[1]}


def _tables(
    study: StudyResult, rows: list[dict[str, Cell]], label: str, settings: RunSettings
) -> Table1:
    def table(headings: list[str], title: str = "", note: str = "") -> Table:
        header = [each for each in headings if each == "domain" or any(each in r for r in rows)]
        cells = [[row.get(each) for each in header] for row in rows]
        return Table(header, cells, f"{title}, {label} ({ORIGINS[study.source]})", note)

    has_control = any("control success" in row for row in rows)
    note = (
        f"Single-objective policies, {testing(settings, 'dialogue')}, with 95% intervals. The "
        f"standard success reward is {STANDARD_REWARD}. Gains are in points of success, with "
        "paired two-sided tests." + " Each p is corrected for the number of domains." * has_control
    )
    main = [*_header("standard", "chosen"), *_GAINS["standard"]]
    control = table(
        [*_header("control"), *_GAINS["control"]],
        "Table 1's control",
        "The control has the standard ratio at the chosen success reward, so the chosen balance's "
        "gain over it is not due to larger rewards.",
    )
    every = [*_header(*_BALANCES), *_GAINS["standard"], *_GAINS["control"]]
    return Table1(
        main=table(main, "Table 1: retrained at each balance", note),
        control=control if has_control else None,
        export=table([*every, *(f"{each} {end}" for each in every for end in ("low", "high"))]),
    )
