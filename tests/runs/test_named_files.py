"""Edits to the files behind a command or an environment are noticed, and its outputs are not."""

import runpy

import pytest

from mogp.runs.command_code import command_digests
from mogp.runs.source_code import code_digests, data_files

TRAINER = """
import json, numpy as np
from pathlib import Path
from lab import physics

COUNTER = Path("count.json")
TABLE = Path(__file__).parent / "table.csv"
with open("size.json") as source:
    SIZE = json.load(source)

class Maze:
    def __init__(self, walls="walls.json", log="log.csv"):
        self.path, self.log = walls, open(log, "a")

    def reset(self):
        COUNTER.write_text(str(json.loads(COUNTER.read_text()) + 1))
        with open(self.path) as file:
            return json.load(file), np.loadtxt(TABLE), SIZE
"""
READ = {"size.json", "walls.json", "table.csv"}
IMPORTED = {"src/train.py", "lab/__init__.py", "lab/physics.py", "lab/units.py"}


@pytest.fixture
def project(tmp_path, monkeypatch):
    files = dict.fromkeys(
        ["size.json", "walls.json", "src/table.csv", "count.json", "log.csv"], "1"
    )
    files |= dict.fromkeys(["settings.json", "scores.json", "lab/__init__.py", "lab/idle.py"], "")
    files |= {"src/train.py": TRAINER, "lab/physics.py": "from .units import METRE"}
    files |= {"lab/units.py": "METRE = 1", "go.sh": "python src/train.py --config settings.json"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "more"),
    [
        (["python", "src/train.py", "settings.json", "--out", "scores.json"], set()),
        (["python", "-m", "src.train", "--config=settings.json", "--log=scores.json"], set()),
        (["sh", "-c", "python src/train.py settings.json"], set()),
        (["sh", "go.sh"], {"go.sh"}),
    ],
)
def test_a_command_rests_on_what_it_names_imports_and_reads(project, arguments, more):
    assert set(command_digests(arguments, project)) == {"settings.json", *READ, *IMPORTED, *more}


@pytest.mark.parametrize(("text", "edited"), [("METRE = 2", True), ("METRE = 1  # SI", False)])
def test_an_edit_to_an_imported_module_is_named(project, text, edited):
    before = command_digests(["python", "src/train.py"])
    (project / "lab/units.py").write_text(text)
    after = command_digests(["python", "src/train.py"])
    assert [name for name in before if before[name] != after[name]] == ["lab/units.py"] * edited


def test_an_environment_rests_on_the_data_that_it_only_reads(project):
    (project / "src/train.py").write_text(TRAINER.replace("from lab import physics", ""))
    maze = runpy.run_path(str(project / "src/train.py"))["Maze"]
    before = code_digests(maze)
    assert {path.name for path in data_files(maze)} == READ
    for name in ("size.json", "walls.json", "src/table.csv", "count.json", "log.csv"):
        (project / name).write_text("2")
    after = code_digests(maze)
    assert {name for name in before if before[name] != after[name]} == READ
