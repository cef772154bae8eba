"""`train`, `evaluate` and `chat`, and how every command starts and fails."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

import mogp
from mogp.cli import main

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line, typed=""):
        monkeypatch.setattr(sys, "argv", ["mogp", *line.split()])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_train_then_evaluate(run):
    assert run("train tv --out tv.npz --episodes 50 --setting env1")[0] == 0
    code, out, _ = run("evaluate TV --policy tv.npz --weights 0.2,0.6 --episodes 20 --json")
    points = json.loads(out)["points"]
    assert (code, [point["weights"] for point in points]) == (0, [[0.2, 0.8], [0.6, 0.4]])
    assert points[0].keys() == {"weights", "mean", "ci95", "utility"}
    assert "synthetic" in run("evaluate TV --policy random --episodes 5")[1]


@pytest.mark.parametrize("command", ["balance TV", "study --domains TV --paper-only"])
def test_each_compare_flag_adds_its_curves(run, tmp_path, command):
    small = "--episodes 30 --eval-episodes 5 --seeds 2 --jobs 1 --out run"
    assert run(f"{command} {small} --compare single,handcrafted --compare single")[0] == 0
    rows = [path.read_text() for path in tmp_path.rglob("curves.csv")]
    assert rows
    assert all("single" in text and "handcrafted" in text for text in rows)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("balance CamResturants", "CamRestaurants"),
        ("balance missing-rules.json", "missing-rules.json"),
        ("balance TV --weights -0.1", "from 0 to 1"),
        ("balance TV --weights nan", "from 0 to 1"),
        ("balance TV --episodes 0", "at least 1"),
        ("train TV --out p --episodes 0", "at least 1"),
        ("train TV --out p --weights 0.1,0.2", "not a number"),
        ("train TV --out p --learner best", "no learner 'best'"),
        ("train TV --out p --gamma 2", "gamma"),
        ("train TV --out p --setting env7", "env1 to env6"),
        ("train TV --out p --error-rate nan", "error rate"),
        ("train TV --out p --objectives success,joy", "not 'joy'"),
        ("train TV --out p --objectives turns,turns", "distinct"),
        ("train TV --out .", "is a folder"),
        ("train fishwood-v0 --out p --no-hang-up", "no option hang_up"),
        ("evaluate TV --policy absent.npz", "no policy file"),
        (f"evaluate TV --policy {FIXTURES / 'domain-1.csv'}", "damaged"),
        ("evaluate fishwood-v0 --policy handcrafted", "needs a dialogue task"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_writes_nothing(run, tmp_path, line, cause):
    code, out, err = run(line)
    assert (code, out) == (2, "")
    assert cause in err
    assert not list(tmp_path.iterdir())


def test_chat_shows_the_belief_and_values_and_survives_a_typo(run):
    mogp.train("CamRestaurants", out="p.npz", episodes=500)
    typed = "inform(food=tai)\ninform(food=thai) 0.6; inform(food=indian) .3\nweights 0\nack()\n"
    code, out, err = run("chat CamRestaurants --policy p.npz --weights 0.9", typed)
    assert code == 0
    assert "nearest are 'thai'" in err
    assert "food: thai 0.60, indian 0.30\n  best actions: " in out
    assert out.count("System: bye()") == 1  # only once success is worth nothing


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_heavy_libraries_load_only_when_used():
    assert not loaded_by("import mogp.cli") & {"numba", "pydantic", "scipy", "matplotlib"}
    assert not loaded_by("import mogp; mogp.balance, mogp.train") & {"torch", "matplotlib"}


def test_every_public_name_loads_and_is_in_the_manual():
    manual = (Path(__file__).parents[1] / "docs" / "reference.md").read_text()
    for name in mogp.__all__:
        assert getattr(mogp, name).__doc__
        assert f"`{name}" in manual


def test_a_module_in_the_current_folder_is_found(run, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", ".")])
    source = (FIXTURES.parents[1] / "examples" / "own_environment.py").read_text()
    (tmp_path / "works.py").write_text(source)
    line = "evaluate works:Machine-v0 --objectives output,upkeep --policy random --episodes 2"
    code, out, _ = run(f"{line} --json")
    assert (code, json.loads(out)["gamma"]) == (0, 0.99)
