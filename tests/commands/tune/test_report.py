"""The command and its page."""

import json
import shlex
import sys

from typer.testing import CliRunner

from mogp import tune
from mogp.cli import app
from tests.commands.tune.toys import START

TRAINER = """
from tests.commands.tune.toys import runner

def train(weights, seed):
    if seed == 2:
        raise ValueError("<script>alert(1)</script>\\x1b[31m")
    return runner(weights, seed)
"""


def test_the_page_and_the_command_that_repeats_it(tmp_path, monkeypatch):
    (tmp_path / "my_trainer.py").write_text(TRAINER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    words = "tune my_trainer:train --start speed=1,effort=0.01 --require energy<=4 --maximize speed"
    done = CliRunner().invoke(app, [*words.split(), "--trials", "7", "--range", "effort=0.01:5"])
    assert done.exit_code == 0, done.output
    assert done.stdout.startswith("Supported. Use speed=1, effort=0.2")
    assert "\x1b" not in done.output
    (folder,) = (tmp_path / "runs").iterdir()
    page = (folder / "report.html").read_text()
    assert "As the weight of effort grows, speed goes down, energy goes down" in page
    assert "&lt;script&gt;alert" in page
    assert "<script>alert" not in page

    results = json.loads((folder / "results.json").read_text())
    again = tune(table=folder / "trials.csv", start=START, maximize="speed")
    assert [trial.outcomes for trial in again.trials] == [t["outcomes"] for t in results["trials"]]

    monkeypatch.setattr("mogp.commands.publishing.write_report", lambda report, folder: None)
    assert CliRunner().invoke(app, [*shlex.split(results["command"])[1:], "--force"]).exit_code == 0
    assert json.loads((folder / "results.json").read_text()) == results


def test_a_table_prints_the_rows_to_run(tmp_path, monkeypatch):
    (tmp_path / "runs.csv").write_text("weight_effort,speed,energy\n")
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(
        app, ["tune", "--table", "runs.csv", "--start", "speed=1,effort=0.01"]
    )
    assert "    weight_speed,weight_effort,seed\n    1.0,0.01,1\n" in done.stdout
