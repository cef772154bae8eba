"""The saved policy, the run's folder and the commands."""

import json
import shlex
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import mogp
from mogp.cli import app
from mogp.commands.offline.results import OfflineResult
from mogp.core.files import pack_arrays, unpack_arrays

STORED = Path(__file__).parents[1] / "fixtures" / "offline"
OFFERS = "offline offers --action offer --objectives stayed,cost --costs cost --propensity p"
NEW = {"plan": "basic", "months": 2, "visits": 12}


def call(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("offers")
    flags = ["--require", "cost<=3.9", "--maximize", "stayed", "--out", folder]
    return folder, " ".join(call(*OFFERS.split(), *flags).split())


@pytest.fixture(scope="module")
def policy(run):
    return mogp.load_table_policy(run[0] / "policy.npz")


def test_the_report_says_what_was_read_found_and_left_unchecked(run):
    folder, printed = run
    page = (folder / "report.html").read_text()
    assert printed.startswith("Supported.")
    for text in (printed, page):
        assert "State: plan (3 categories), months, visits" in text
        assert "Who gets which action" in text
        assert "Against today&#39;s practice (" in text or "Against today's practice (" in text
        assert "always email" in text
        assert "synthetic" in text
    assert "hybrid" not in printed
    curves = pl.read_csv(folder / "curves.csv")
    assert set(curves["curve"]) == {"gp", "hybrid", "supervised", "logged"}
    assert curves["mean_cost"].min() >= 0


def test_the_stored_command_repeats_the_run(run, tmp_path):
    stored = (run[0] / "results.json").read_text()
    call(*shlex.split(json.loads(stored)["command"])[1:], "--out", tmp_path)
    assert (tmp_path / "results.json").read_text() == stored


def test_a_row_by_name_in_any_form(policy):
    assert policy.action(NEW) == "discount"
    assert policy.action(NEW, 0.5) == "nothing"
    assert policy.action({"Visits": "12", "PLAN": " Basic", "months": 2.0, "id": "x"}) == "discount"
    assert policy.action(pd.Series(NEW)) == "discount"
    assert policy.action(NEW | {"plan": "business"}) != "discount"


def test_unseen_and_empty_cells_get_what_the_other_columns_suggest(policy):
    with pytest.warns(UserWarning, match="plan is 'student', which the logs never have"):
        assert policy.action({"plan": "student", "months": 47, "visits": 0}, 0.95) == "email"
    with pytest.warns(UserWarning, match="months is '120', but the logs have only 1 to 48"):
        policy.action(NEW | {"months": "120"})
    with warnings.catch_warnings(action="error"):
        assert policy.action(NEW | {"visits": None}) == "discount"
        policy.action(NEW | {"plan": None, "months": 60})


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ({"plan": "basci"}, "row 2: plan is 'basci', but the logs spell it 'basic'"),
        ({"months": -9999}, "row 2: months is .*, but the logs have only 1 to 48"),
    ],
)
def test_a_likely_mistake_in_a_row_is_refused(policy, cell, message):
    with pytest.raises(mogp.InputError, match=message):
        policy.action([NEW, NEW | cell])
    assert policy.action([NEW, NEW | cell], 0.995, extrapolate=True) == ["discount"] * 2


def test_a_policy_says_that_its_run_was_not_supported(tmp_path):
    rng = np.random.default_rng(0)
    table = {"a": rng.integers(2, size=200), "x": rng.random(200), "y": rng.random(200)}
    mogp.offline(table, action="a", objectives="x,y").policy.save(file := tmp_path / "p.npz")
    with pytest.raises(mogp.InputError, match="supported no choice"):
        call("act", file, "z=1")
    with pytest.warns(UserWarning, match="was unsupported"):
        mogp.load_table_policy(file).action({}, 0.5)
    done = CliRunner().invoke(app, ["act", str(file), "z=1", "--weights", "0.5"])
    assert done.stderr.startswith("Warning: the run that learned this policy was unsupported")


def test_a_table_gets_each_rows_action(policy):
    rows = [NEW, NEW | {"months": 47, "visits": 0}, NEW | {"plan": None, "visits": np.nan}]
    expected = [policy.action(row) for row in rows]
    assert len(set(expected)) > 1
    for table in (rows, pd.DataFrame(rows), pl.DataFrame(rows)):
        assert policy.action(table) == expected
    assert policy.action(pl.DataFrame(rows)[:0]) == []


def test_bad_rows_are_refused(policy):
    with pytest.raises(mogp.InputError, match="no column 'months'; the nearest is 'month'"):
        policy.action({"plan": "basic", "month": 2, "visits": 1})
    with pytest.raises(mogp.InputError, match="months is 'two', which is not a number"):
        policy.action(NEW | {"months": "two"})


def test_act(run, tmp_path):
    file, table = run[0] / "policy.npz", tmp_path / "new.csv"
    assert call("act", file, "plan=basic", "months=2", "visits=", "--weights", 0.5) == "nothing\n"
    lines = [
        ("\ufeffCustomers", ""),
        ("name;plan;months;visits;offer", ";new_offer"),
        ('=1+1;basic;2;12;"a\tb\r\nc"', ";discount"),
        (";;;;", ""),
        (" +44 20 ;Basic;2,0;12", ";;discount"),
        ('15" laptop;basic;2;12;\x1b', ";discount"),
    ]
    table.write_bytes("".join(f"{line}\r\n" for line, _ in lines).encode())
    expected = "".join(f"{line}{added}\r\n" for line, added in lines).encode()
    assert CliRunner().invoke(app, ["act", str(file), str(table)]).stdout_bytes == expected
    with pytest.raises(mogp.InputError, match="is read by this command"):
        call("act", file, table, "--out", table, "--force")


def test_act_adds_gains_in_the_tables_own_form(run, policy, tmp_path):
    table, out = tmp_path / "new.csv", tmp_path / "out.csv"
    table.write_bytes("café;plan;months;visits\n0,5;basic;2;12\n".encode("cp1252"))
    call("act", run[0] / "policy.npz", table, "--gain", "--encoding", "cp1252", "--out", out)
    header, row = (line.split(";") for line in out.read_text("cp1252").splitlines())
    assert header == ["café", "plan", "months", "visits", "offer", "gain_stayed", "gain_cost"]
    gains = [float(cell.replace(",", ".")) for cell in row[-2:] if "," in cell]
    assert gains == pytest.approx(list(policy.gains(NEW).values()), rel=1e-3)
    # A discount costs 10 and an email 1, and the logs gave each to about a third of the rows.
    assert gains[1] == pytest.approx(10 - 11 / 3, abs=1.5)


def test_typed_cells_are_read_alike_in_a_dict_a_series_and_a_frame():
    rng = np.random.default_rng(0)
    member, call, late = rng.integers(2, size=(3, 280))
    days = pd.to_datetime(["2025-03-01", "2025-04-01"])
    table = {"member": np.where(member, "yes", "no"), "day": days[late], "call": call}
    table |= {"pack": ["0,5"] * 280, "dose": rng.random(280) + 1, "y": call * (member + late - 1.5)}
    policy = mogp.offline(
        table, action="call", objectives="y", categories="pack", randomized=True
    ).policy
    rows = [
        {"member": each, "day": day, "pack": "0,5", "dose": 1.125}
        for each, day in ((True, days[1]), (False, days[1]), (True, days[0]))
    ]
    with warnings.catch_warnings(action="error"):
        for form in (dict, pd.Series):
            assert [policy.action(form(row)) for row in rows] == [1, 0, 0]
        assert policy.action(pd.DataFrame(rows)) == [1, 0, 0]


def test_an_action_is_guarded_in_a_table_and_bare_alone(tmp_path):
    log, file, table = tmp_path / "log.csv", tmp_path / "p.npz", tmp_path / "new.csv"
    log.write_text(
        "x,gift,y,z\n" + "a,'+1 month,1,1\na,none,0,0\nb,+1 month,1,1\nb,none,0,0\n" * 50
    )
    policy = mogp.offline(log, action="gift", objectives="y,z").policy
    assert policy.actions == ("+1 month", "none")
    policy.save(file)
    table.write_text("x\na\n")
    assert call("act", file, "x=a", "--weights", 0.5) == "+1 month\n"
    assert call("act", file, table, "--weights", 0.5) == "x,gift\na,'+1 month\n"


def test_a_damaged_policy_is_refused(run, tmp_path):
    header, arrays = unpack_arrays(run[0] / "policy.npz", "table policy", 2)
    for changed in (arrays | {"q": arrays["q"][1:]}, {"q": arrays["q"]}):
        (tmp_path / "bad.npz").write_bytes(pack_arrays("table policy", 2, header, changed))
        with pytest.raises(mogp.InputError, match="is damaged"):
            mogp.load_table_policy(tmp_path / "bad.npz")


@pytest.mark.filterwarnings("ignore:.*so the action is a guess")
@pytest.mark.parametrize("kind", ["columns-1", "cells-1", "trees-2"])
def test_a_stored_policy_acts_as_it_did(kind):
    policy, rows = mogp.load_table_policy(STORED / f"{kind}.npz"), STORED / f"{kind}.json"
    stored = json.loads(rows.read_text())
    for weight, actions in stored["actions"].items():
        assert policy.action(stored["rows"], float(weight)) == actions


def test_results_of_format_1_open():
    result = OfflineResult.model_validate_json((STORED / "results-1.json").read_text())
    assert (result.log.rows, result.curve[0].weights) == (4000, (0.9, 0.1))
    assert (result.effects, result.differences) == ((), None)


def test_results_of_format_2_open():
    result = OfflineResult.model_validate_json((STORED / "results-2.json").read_text())
    assert [each.action for each in result.effects] == ["loan", "nothing"]
    assert "where age < 21" in result.untried[0]
