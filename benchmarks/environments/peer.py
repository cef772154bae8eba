"""mogp beside morl-baselines: expected utility, environment steps and CPU time.

The peer's dependencies conflict with ours, so it gets a virtual environment of its own.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.environments.scoring import PROBLEMS, make_task, score
from mogp.learners.loop import train
from mogp.learners.registry import make_learner

ROOT = Path(__file__).parents[2]
Row = dict[str, Any]


def our_rows(seeds: int) -> Iterator[Row]:
    for name, problem in PROBLEMS.items():
        task = make_task(name)
        train(task, make_learner(task.spec, "replay"), seed=0, steps=100)  # compiles
        for seed in range(seeds):
            learner = make_learner(task.spec, "replay", gamma=problem.gamma)
            started = time.process_time()
            train(task, learner, seed=seed, steps=problem.steps)
            # Scoring is timed too, because `replay` solves for a weight only when asked for it.
            scores = score(name, learner.act, seed)
            cost = {"steps": learner.steps, "seconds": time.process_time() - started}
            yield {"task": name, "method": f"mogp {learner.name}", **cost, **scores}


def peer_rows(folder: Path, seeds: int) -> Iterator[Row]:
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    for packages in (["torch==2.13.0"], ["morl-baselines==1.3.0", "-e", ROOT]):
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    command = [python, "-m", "benchmarks.environments.peer_agents", str(seeds)]
    with subprocess.Popen(command, cwd=ROOT, env=one_thread, stdout=subprocess.PIPE) as peer:
        yield from map(json.loads, peer.stdout or ())
    if peer.returncode:
        sys.exit("morl-baselines failed; its error is above")


def table(rows: list[Row]) -> str:
    lines = [
        "| Task (optimum) | Method | Seeds | Steps | CPU s | EU (range) | MUL | Set EU |",
        "| --- " * 8 + "|",
    ]
    for name in PROBLEMS:
        for method in dict.fromkeys(row["method"] for row in rows if row["task"] == name):
            runs = [row for row in rows if (row["task"], row["method"]) == (name, method)]
            lines.append("| " + " | ".join(_cells(runs)) + " |")
    return "\n".join(lines)


def _cells(runs: list[Row]) -> list[str]:
    first, utilities = runs[0], [run["eu"] for run in runs]
    numbers = [key for key in first if key not in ("task", "method")]
    mean = {key: np.mean([run[key] for run in runs]) for key in numbers}
    return [
        first["task"] + (f" ({mean['optimum']:.4g})" if "optimum" in mean else ""),
        first["method"],
        str(len(runs)),
        f"{mean['steps']:,.0f}",
        f"{mean['seconds']:.1f}",
        f"{mean['eu']:.4g} ({min(utilities):.4g} to {max(utilities):.4g})",
        f"{mean['mul']:.3f}" if "mul" in mean else "",
        f"{mean['set_eu']:.4g}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--peer-seeds", type=int, default=3, help="0 skips the peer")
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv-peer")
    options = parser.parse_args()
    peer = peer_rows(options.venv.absolute(), options.peer_seeds) if options.peer_seeds else ()
    rows = []
    with threadpool_limits(1):
        for row in itertools.chain(our_rows(options.seeds), peer):
            print(json.dumps(row), file=sys.stderr)
            rows.append(row)
    print(table(rows))


if __name__ == "__main__":
    main()
