import csv
import io
import re

import pytest
from rich.cells import cell_len

from mogp.commands.balance.report import balance_report
from mogp.commands.evaluate.report import print_points
from mogp.commands.study.report import study_report
from mogp.report.measures import decimals_for
from mogp.report.table import NumberCell, Table
from mogp.report.terminal import print_table, print_text
from mogp.report.writer import print_report

AWKWARD = ["[red]x[/red]", ":smile:", "<script>", "=1+1", "$x$", 'a"; drop', "a|b", "日本語"]


@pytest.fixture(autouse=True)
def pipe(monkeypatch):
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def screen(pipe, monkeypatch, capsys):
    """Reads back what an 80-column terminal would show."""
    for name, value in {"FORCE_COLOR": "1", "COLUMNS": "80", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    return lambda: re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)


def print_balance(result):
    print_report(balance_report(result))


def line_with(text, start):
    return next(line.split() for line in text.splitlines() if line.strip().startswith(start))


def test_markup_and_escape_codes_stay_text(capsys):
    text = " ".join(AWKWARD) + " \x1b[2J\x9b\r\u202e"
    print_text(text)
    print_table(Table([text], [[text]], title=text, note=text))
    shown = capsys.readouterr().out
    assert shown.count(" ".join(AWKWARD) + r" \x1b[2J\x9b\r\u202e") == 5
    assert not set("\x1b\x9b\r\u202e") & set(shown)


def test_a_table_as_csv_and_markdown():
    table = Table(["name", "share"], [[name, NumberCell(-0.125, "-12.5%")] for name in AWKWARD])
    rows = list(csv.reader(io.StringIO(table.csv())))
    assert rows[1:] == [["'=1+1" if name == "=1+1" else name, "-0.125"] for name in AWKWARD]
    assert table.markdown().splitlines()[1] == "| --- | ---: |"
    for escaped in (r"| a\|b | -12.5% |", r"\<script\>", r"\$x\$"):
        assert escaped in table.markdown()


@pytest.mark.parametrize(
    ("largest", "decimals"), [(0, 2), (0.0123, 4), (0.5, 3), (7.4, 2), (25, 2), (124, 1), (9e5, 0)]
)
def test_precision_follows_the_scale(largest, decimals):
    assert decimals_for([largest / 3, -largest]) == decimals


def test_a_run_prints_its_rows_between_two_copies_of_the_recommendation(make_dialogue_run, screen):
    print_balance(make_dialogue_run())
    shown = screen()
    headline = "Supported. Use a success reward of 30 and a turn penalty of -1."
    assert shown.startswith(headline)
    assert "Cafes (synthetic domain, setting env3, 15% error rate, with hang-up)" in " ".join(
        shown.split()
    )
    assert " ".join(line_with(shown, "0.6")) == (
        "0.6 95.0% 93.1 to 96.9 7.90 7.74 to 8.06 3.73 <- chosen"
    )
    assert shown.count("<- chosen") == 1
    assert line_with(shown, "training dialogues")[2:] == ["3,000", "9,000"]
    assert "point: (-7.5, -7.5)" in " ".join(shown.split())
    assert "+2.0 to +8.0" in shown
    _, _, ending = shown.split(headline)
    assert "Passed (learned): It beats random actions." in ending
    assert "0.6 in 90%" in ending
    assert max(map(cell_len, shown.splitlines())) <= 80


def test_a_narrow_terminal_splits_a_wide_table_and_cuts_nothing(make_environment_run, screen):
    result = make_environment_run([f"objective_{at}" for at in range(9)], lattice=1)
    print_points(result.task, result.curve)
    shown = screen()
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert all(name in shown.split() for name in result.objectives)
    assert shown.count(" to ") == 9 * 9
    assert "…" not in shown


def test_a_star_marks_the_row_where_words_do_not_fit(screen):
    rows = [[key, *[10**10] * 5] for key in "ab"]
    print_table(Table(["key", *"vwxyz"], rows, marked=1))
    lines = screen().splitlines()
    assert [line.split()[:2] for line in lines if line.startswith("*")] == (
        [["*", "b"], ["*", "b"], ["*", "chosen."]]
    )


def test_a_pipe_gets_whole_rows_and_no_colour(make_environment_run, capsys):
    result = make_environment_run([f"objective_{at}" for at in range(9)], lattice=1)
    print_points(result.task, result.curve)
    shown = capsys.readouterr().out
    assert "".join(line_with(shown, "1:0:0")).count("to") == 9
    assert "\x1b" not in shown


def test_a_long_sweep_prints_the_extremes_and_the_choice(make_environment_run, capsys):
    print_balance(make_environment_run("abcdef", lattice=4))
    shown = capsys.readouterr().out
    assert "13 of 126 rows" in shown
    assert all(row in shown for row in ("1:0:0:0:0:0", "0:0:0:0:0:1", "<- chosen"))


def test_a_fallback_is_not_passed_off_as_a_choice(make_dialogue_run, change_choice, capsys):
    doubt = {"status": "flat", "verdict": "uncertain", "advice": "Train for longer."}
    print_balance(change_choice(make_dialogue_run(), **doubt))
    shown = capsys.readouterr().out
    assert shown.startswith("Uncertain.")
    assert "Train for longer." in shown
    assert "<- fallback" in shown
    assert "Use" not in shown


def test_an_unsupported_run_ends_with_its_remedy_unbroken(make_dialogue_run, change_choice, screen):
    remedy = "mogp balance Cafes" + " --episodes 12000" * 6
    checks = [
        {"name": "learned", "passed": False, "detail": "It is no better than random."},
        {"name": "settled", "passed": None, "detail": "No stages were kept."},
    ]
    run = change_choice(make_dialogue_run(), verdict="unsupported", checks=checks, remedy=remedy)
    print_balance(run)
    shown = screen()
    assert shown.startswith("Unsupported. It is no better than random.")
    assert "Not checked (converged): No stages were kept." in shown
    assert shown.splitlines()[-1].strip() == remedy
    assert "Use" not in shown
    assert "<- chosen" not in shown


def test_a_study_prints_ours_beside_the_papers(study_result, screen):
    print_report(study_report(study_result))
    shown = screen()
    assert shown.startswith("The paper's 1 claim, with hang-up: 1 too noisy to tell.")
    ours, papers = shown.split("Table 1 of Ultes")
    standard = ["Inns", "30", "82.5%", "(80.8", "to", "84.1)"]
    assert line_with(ours.split("Table 1")[1], "Inns")[:6] == standard
    assert line_with(papers, "Inns") == ["Inns", "14", "88.8%", "86.2%", "6.4", "6.3", "-2.6"]
    assert (
        "Plateau\nWith hang-up: too noisy to tell. It was seen.\nWithout hang-up: contra" in shown
    )
    assert "picks a success reward of 20 to 30" in " ".join(shown.split())
    assert max(map(cell_len, shown.splitlines())) <= 80
