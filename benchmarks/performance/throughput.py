"""CPU time and memory of training and testing, each measured in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.common import DATA, REAL_DOMAINS, markdown

ROOT = Path(__file__).parents[2]
LEARNERS = ("paper", "shared")
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL")}


def module_output(module: str, *arguments: str) -> str:
    print(module, *arguments, file=sys.stderr)
    command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
    return subprocess.check_output(command, cwd=ROOT, env=os.environ | ONE_THREAD, text=True)


def case(*arguments: object) -> dict[str, float]:
    return json.loads(module_output("performance.cases", json.dumps(arguments)))


def rate(figures: dict[str, float], phase: str) -> str:
    """Dialogues a second, and thousands of turns."""
    return f"{float(f'{figures[phase]:.3g}'):,.0f} ({figures[f'{phase} turns'] / 1000:.3g})"


def throughput_tables() -> dict[str, str]:
    names = ("handcrafted", *LEARNERS)
    runs = {(d, name): case("throughput", d, name) for d in REAL_DOMAINS for name in names}
    columns = [("handcrafted", "test"), *((n, p) for p in ("train", "test") for n in LEARNERS)]
    header = ["Domain", "Simulator", *(f"{p.title()}, `{n}`" for n, p in columns[1:])]
    rows = [[d, *(rate(runs[d, name], phase) for name, phase in columns)] for d in REAL_DOMAINS]

    domain = REAL_DOMAINS[0]
    solvers = {
        "Exact (`paper`)": (3000, runs[domain, "paper"]),
        "Sparse, on the GPyTorch kernel": (1000, case("throughput", domain, "sparse", 1000, 1)),
        "Textbook dictionary GP-SARSA in NumPy": (
            300,
            case("throughput", domain, "textbook", 300, 1),
        ),
    }
    solver_rows = [
        [name, f"{count:,}", int(f["batch"]), rate(f, "train"), rate(f, "test"), round(f["peak"])]
        for name, (count, f) in solvers.items()
    ]
    return {
        "throughput": markdown(header, rows),
        "solvers": markdown(
            ["Solver", "Trained on", "Batch", "Train", "Test", "Peak MB"],
            [*solver_rows, pydial_row()],
        ),
    }


def pydial_row() -> list[object]:
    recorded = json.loads((DATA / "pydial-reference.json").read_text())["mo_gp_sarsa"]
    train, test = (
        sum(part["n"] for part in recorded[phase]) / sum(part["cpu_s"] for part in recorded[phase])
        for phase in ("train", "test")
    )
    count = f"{recorded['train'][-1]['dialogues_so_far']:,}"
    return ["PyDial, recorded", count, 1, f"{train:.1f}", f"{test:.1f}", recorded["peak_rss_mb"]]


def growth_tables() -> dict[str, str]:
    rows = []
    for name in LEARNERS:
        run = case("long_run", REAL_DOMAINS[0], name)
        rows.append([name, *(round(run[f"{k} {n}"]) for k in ("time", "peak") for n in (1, 2, 10))])
    header = ["Learner", "µs, to 3,000", "to 6,000", "to 30,000", "MB, at 3,000", "6,000", "30,000"]
    sizes = []
    for entities, slots in ((1000, 3), (10_000, 3), (1000, 30), (10_000, 30)):
        runs = [case("large_domain", entities, slots, name) for name in LEARNERS]
        cells = [f"{1e6 / run['train turns']:.0f} µs, {run['peak']:.0f} MB" for run in runs]
        sizes.append([f"{entities:,}", slots, *cells])
    return {
        "long_runs": markdown(header, rows),
        "sizes": markdown(["Entities", "Constraints", *LEARNERS], sizes),
    }
