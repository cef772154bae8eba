"""Makes `stored/`. It was run once, on release 52fa883, and its files are never made again:

    python -m tests.release.record

in a checkout of that commit, with this folder copied into it. A later release adds its own.
"""

import csv
import inspect
import json
import random
import shutil
import tempfile
from pathlib import Path

import mogp
from tests.release import program
from tests.release import questions as ask
from tests.release.environments import Machine, Offers, Slide
from tests.release.questions import STORED


def store_policies():
    mogp.train(Offers, weights=0.7, episodes=100, out=STORED / "shared-single.npz")
    mogp.train(Offers, episodes=100, out=STORED / "shared-structure.npz")
    mogp.train(Slide, learner="paper", episodes=50, out=STORED / "paper-continuous.npz")
    mogp.train(Machine, objectives="output,upkeep", steps=800, out=STORED / "replay-discrete.npz")
    mogp.train(Slide, steps=800, out=STORED / "replay-continuous.npz")
    for name in ("product", "rbf", "matern", "unbracketed"):
        mogp.train(Slide, learner=name, episodes=4, out=STORED / f"kernel-{name}.npz")


def synthetic_call(rng):
    confidence, confirms = round(rng.uniform(0.1, 1), 2), rng.random() < 0.5
    acts = ["request(area)", "inform(area)", *["confirm(area)", "yes"] * confirms, "offer", "bye"]
    turns = [{"speaker": ("system", "user")[at % 2], "acts": act} for at, act in enumerate(acts)]
    turns[1]["confidence"] = confidence
    return {"turns": turns, "success": confirms or rng.random() < confidence}


def store_logs():
    rng = random.Random(0)
    calls = [synthetic_call(rng) for _ in range(80)]
    (STORED / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
    with (STORED / "calls.csv").open("w") as file:
        columns = ["dialogue", "turn", "speaker", "acts", "confidence", "success"]
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        for number, call in enumerate(calls):
            for at, turn in enumerate(call["turns"]):
                writer.writerow({"dialogue": number, "turn": at, "success": call["success"]} | turn)
    mogp.collect(Slide, out=STORED / "collected.jsonl", episodes=60)
    for name in ("calls", "collected"):
        result = mogp.hybrid(STORED / f"{name}.jsonl", weights=[0.2, 0.8], folds=2, calls=200)
        result.policy.save(STORED / f"hybrid-{name}.npz")


def store_folder(name, run):
    """Pages and figures are left out, since they are made again from `results.json`."""
    with tempfile.TemporaryDirectory() as folder:
        run(out=folder)
        for path in list(Path(folder).rglob("*")):
            if path.suffix in (".png", ".svg", ".html", ".lock"):
                path.unlink()
        shutil.make_archive(STORED / name, "zip", folder)


def callables():
    names = [*mogp.__all__, *(f"kernels.{name}" for name in mogp.kernels.__all__)]
    for owner in (mogp.Policy, mogp.HybridPolicy, mogp.DialogueManager):
        methods = inspect.getmembers(owner, inspect.isfunction)
        names += [f"{owner.__name__}.{name}" for name, _ in methods if name[0] != "_"]
    made_by_mogp = ("Balance", "HybridPolicy", "Policy", "Transcript", "kernels.KernelFit")
    return [name for name in names if name not in (*made_by_mogp, "InputError", "kernels")]


def main():
    STORED.mkdir()
    store_policies()
    store_logs()
    for name, run in {**ask.RUNS, "study": ask.STUDY}.items():
        store_folder(name, run)
    with tempfile.TemporaryDirectory() as folder:
        results = {part.__name__: part(Path(folder)) for part in program.PARTS}
    interface = {
        "names": mogp.__all__,
        "signatures": ask.signatures(callables()),
        "flags": ask.flags(),
        "fields": {name: sorted(ask.fields(result)) for name, result in results.items()},
    }
    answers = {
        "policies": {path.name: ask.policy_answers(path) for path in ask.POLICIES},
        "manager": ask.manager_answers(),
        "hybrid": {name: ask.hybrid_answers(name) for name in ("hybrid-calls", "hybrid-collected")},
        "logs": {
            name: ask.log_answers(name) for name in ("calls.jsonl", "calls.csv", "collected.jsonl")
        },
        "entry points": ask.entry_point_answers(),
    }
    for name, content in {"interface": interface, "answers": answers}.items():
        (STORED / f"{name}.json").write_text(json.dumps(content) + "\n")


if __name__ == "__main__":
    main()
