"""Train and score the `deep` learner on MO-Gymnasium, and print the medians.

Each finished run is appended to --results, and is not run again.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

import mogp
from benchmarks.common import markdown
from benchmarks.suite.scoring import Case, score

MILLION = 2**20
CASES = {
    "lander": Case("mo-lunar-lander-v3", MILLION),
    "continuous-lander": Case("mo-lunar-lander-continuous-v3", MILLION),
    "minecart": Case("minecart-v0", MILLION // 2, gamma=0.98),
    "four-room": Case("four-room-v0", MILLION),
    "reacher": Case("mo-reacher-v5", MILLION // 2),
    "hopper": Case("mo-hopper-2obj-v5", MILLION, max_steps=500),
    "ant": Case("mo-ant-2obj-v5", MILLION),
    "cheetah": Case("mo-halfcheetah-v5", 2 * MILLION),
}


def measure(case: Case, seed: int, settings: dict[str, Any]) -> dict[str, float]:
    started = time.process_time()
    policy = mogp.train(
        case.make_env,
        learner="deep",
        steps=case.steps,
        seed=seed,
        gamma=case.gamma,
        learner_settings=settings,
    )
    seconds = time.process_time() - started
    return score(case, policy.action_batch) | {"CPU s": seconds}


def table(runs: list[dict[str, Any]]) -> str:
    groups: dict[tuple[str, int, str], list[dict[str, float]]] = {}
    for run in runs:
        settings = json.dumps(run["settings"]) if run["settings"] else ""
        groups.setdefault((run["task"], run["steps"], settings), []).append(run["found"])
    lines = []
    for (task, steps, settings), found in sorted(groups.items()):
        cells = []
        for name in found[0]:
            low, median, high = np.quantile([each[name] for each in found], [0, 0.5, 1])
            cells.append(f"{name} {median:.3g} ({low:.3g} to {high:.3g})")
        lines.append([f"{task} {settings}", f"{steps:,}", len(found), "; ".join(cells)])
    return markdown(["Task", "Steps", "Seeds", "Median (range)"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--steps", type=int, help="in place of each task's own")
    parser.add_argument("--settings", type=json.loads, default={}, help='as {"novelty": 0}')
    parser.add_argument("--results", type=Path, default=Path("suite.jsonl"))
    options = parser.parse_args()
    options.results.touch()
    runs = [json.loads(line) for line in options.results.read_text().splitlines()]
    for seed in options.seeds:
        for task in options.tasks:
            case = CASES[task]._replace(steps=options.steps or CASES[task].steps)
            run = {"task": task, "steps": case.steps, "settings": options.settings, "seed": seed}
            if not any(run.items() <= each.items() for each in runs):
                runs.append(run | {"found": measure(case, seed, options.settings)})
                with options.results.open("a") as file:
                    print(json.dumps(runs[-1]), file=file)
    print(table(runs))


if __name__ == "__main__":
    main()
