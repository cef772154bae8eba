"""Expected utility against steps and CPU time: the `model` learner beside morl-baselines.

`run` trains every method, and prints a JSON line for each test. `draw` reads those lines.
"""

import argparse
import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.common import markdown
from benchmarks.control import scoring
from benchmarks.control.targets import CASES, Row, trained
from mogp.report.figures.chart import Chart, Panel, draw, stack
from mogp.report.figures.style import LINE_STYLES, MUTED, LineStyle

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

FIGURE = Path(__file__).parents[2] / "figures" / "control-peers.png"
TASKS = {"Pendulum2-v0": "Pendulum", "mo-mountaincar-timemove-v0": "Mountain car"}
OURS, PEERS = "mogp model", ("CAPQL", "GPI-LS", "Envelope")
AXES = {"steps": "training steps", "seconds": "CPU seconds"}
PEN = dict(zip((OURS, *PEERS), (*LINE_STYLES[:3], LINE_STYLES[4]), strict=True))
OPTIMUM, CONSTANT = LineStyle(MUTED, (0, (6, 3)), ""), LineStyle(MUTED, (0, (1, 2)), "")


def run(methods: list[str], seed: int) -> None:
    for method in methods:
        if method != OURS:
            from benchmarks.control import peer_agents  # needs morl-baselines

            peer_agents.measure(method, seed)
            continue
        trained(next(iter(TASKS)), 10, seed)  # imports are charged to no method
        for name in TASKS:
            for steps in (CASES[name].steps // part for part in (8, 4, 2, 1)):
                policy, seconds = trained(name, steps, seed)
                utility = scoring.expected_utility(name, scoring.agent_of(policy))
                row = {"task": name, "method": method, "seed": seed, "steps": steps}
                print(json.dumps(row | {"seconds": seconds, "utility": utility}), flush=True)


def panel(cell: "SubFigure", rows: list[Row], name: str, across: str) -> Panel:
    (axes,) = stack(cell, TASKS[name], AXES[across], ["expected utility"])
    for level, pen in zip(scoring.yardsticks(name), (OPTIMUM, CONSTANT), strict=True):
        axes.axhline(level, **pen.line, linewidth=1)
    for method, seed in sorted({(row["method"], row["seed"]) for row in rows}):
        own = [r for r in rows if (r["task"], r["method"], r["seed"]) == (name, method, seed)]
        axes.plot([r[across] for r in own], [r["utility"] for r in own], **PEN[method].line)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    return Panel(f"{TASKS[name]}: expected utility against {AXES[across]}.")


def show(rows: list[Row]) -> None:
    painters = [partial(panel, rows=rows, name=name, across=x) for name in TASKS for x in AXES]
    keys = [*PEN.items(), ("optimum", OPTIMUM), ("best constant action", CONSTANT)]
    caption = (
        "Each line is one seed, on one core. Utility is the mean over five weights and 40 test "
        "episodes. The peers are from morl-baselines."
    )
    title = "Learning a whole front, beside deep multi-objective RL"
    chart = Chart(FIGURE.stem, title, painters, caption, keys, panel=(4.0, 2.5), columns=2)
    FIGURE.write_bytes(draw(chart).picture.png)
    lines = []
    for row in sorted(rows, key=lambda row: (row["task"], row["method"], row["steps"])):
        best, constant = scoring.yardsticks(row["task"])
        share = (row["utility"] - constant) / (best - constant)
        costs = f"{row['steps']:,}", f"{row['seconds']:.0f}"
        lines.append([TASKS[row["task"]], row["method"], *costs, f"{share:z.2f}"])
    print(markdown(["Task", "Method", "Steps", "CPU s", "Score"], lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("run", "draw"))
    parser.add_argument("--methods", nargs="+", choices=list(PEN), default=list(PEN))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.action == "run":
        run(options.methods, options.seed)
    else:
        show([json.loads(line) for line in sys.stdin])


if __name__ == "__main__":
    main()
