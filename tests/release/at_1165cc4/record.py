"""Makes `stored/`. It was run once, on release 1165cc4, and its files are never made again:

    python -m tests.release.at_1165cc4.record

in a checkout of that commit, with this folder copied into it.
"""

import contextlib
import inspect
import json
import shutil
import tempfile
from pathlib import Path

import mogp
from tests.release import questions as first
from tests.release.at_1165cc4 import program
from tests.release.at_1165cc4 import questions as ask
from tests.release.at_1165cc4.questions import STORED
from tests.release.environments import Machine, Offers, Slide


def store_policies():
    mogp.train(first.CAFES, episodes=100, out=STORED / "shared.npz")
    mogp.train(first.CAFES, learner="paper", episodes=50, out=STORED / "paper.npz")
    mogp.train(Offers, episodes=100, out=STORED / "structure.npz")
    mogp.train(Machine, objectives="output,upkeep", steps=800, out=STORED / "replay.npz")
    mogp.train(Slide, learner="rbf", episodes=4, out=STORED / "kernel.npz")
    mogp.train(ask.Glide, steps=200, out=STORED / "model.npz")
    return {name: ask.policy_answers(name) for name in ask.POLICIES}


def store_folder(name, run, *arguments, **options):
    """Pages and figures are left out, since they are made again from `results.json`."""
    run(*arguments, out=name, **options)
    for path in list(Path(name).rglob("*")):
        if path.suffix in (".png", ".svg", ".html", ".lock"):
            path.unlink()
    shutil.make_archive(STORED / name, "zip", name)
    return Path(name, "policy.npz")


def store_logs():
    mogp.collect(Slide, out=STORED / "collected.jsonl", episodes=60)
    logs = {"calls": first.STORED / "calls.jsonl", "collected": STORED / "collected.jsonl"}
    answers = {}
    for name, path in logs.items():
        options = {"weights": [0.2, 0.8], "folds": 2, "calls": 200}
        policy = store_folder(f"hybrid-{name}", mogp.hybrid, shutil.copy(path, "."), **options)
        answers[name] = ask.hybrid_answers(name, policy)
    return answers


def callables():
    names = [*mogp.__all__, "Setting.load", "Setting.save"]
    for owner in (mogp.Policy, mogp.TablePolicy, mogp.DialogueManager, mogp.Tuner):
        methods = inspect.getmembers(owner, inspect.isfunction)
        names += [f"{owner.__name__}.{name}" for name, _ in methods if name[0] != "_"]
    made_by_mogp = ("Balance", "HybridPolicy", "Policy", "TablePolicy", "Transcript", "Tuning")
    return [name for name in names if name not in (*made_by_mogp, "InputError", "kernels")]


def main():
    STORED.mkdir()
    answers = {"policies": store_policies(), "hybrid": store_logs(), "tables": {}}
    for name, run in {**first.RUNS, "study": first.STUDY}.items():
        store_folder(name, run)
    store_folder("search", mogp.tune, ask.train, **ask.SEARCH, trials=6)
    for name, run in ask.TABLES.items():
        policy = store_folder(f"table-{name}", run, ask.table(name))
        answers["tables"][name] = ask.table_answers(name, policy)
    results = {}
    for part in program.PARTS:
        Path(part.__name__).mkdir()
        results[part.__name__] = part(Path(part.__name__))
    shutil.copy("calibrate/users.toml", STORED / "setting.toml")
    shutil.copy("live/live.jsonl", STORED / "live.jsonl")
    answers["setting"] = ask.setting_answers()
    interface = {
        "names": mogp.__all__,
        "signatures": first.signatures(callables()),
        "flags": first.flags(),
        "fields": {name: sorted(first.fields(result)) for name, result in results.items()},
    }
    for name, content in {"interface": interface, "answers": answers}.items():
        (STORED / f"{name}.json").write_text(json.dumps(content) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main()
