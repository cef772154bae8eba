"""`balance(trainer=...)` on a real trainer, with each answer scored on 200 fresh episodes.

python -m benchmarks.trainers.courier [--runs 10] [--first-run 20] [--seeds N]

The trainer is Stable-Baselines3's PPO on a cart that carries a pole. It is `trainers/courier.py`,
beside the folder that MOGP_DATA names. `tune` is charged for 15 times one timed training.
"""

import argparse
import importlib
import os
import sys
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import mogp
from benchmarks.common import markdown

TUNE_TRAININGS, EPISODES = 15, 200
GOAL = {"require": ["effort>=-0.08", "crash>=-0.05"], "maximize": "progress"}


def score(courier: Any, model: Any, weights: dict[str, float]) -> np.ndarray:
    """Each term's mean total, as a user would run the policy, and apart from mogp's test loop."""
    envs = [
        mogp.RandomWeights(gymnasium.make("Courier-v0"), start=courier.START, weights=weights)
        for _ in range(EPISODES)
    ]
    seen = np.array([env.reset(seed=10**6 + row)[0] for row, env in enumerate(envs)])
    totals, running = np.zeros(len(courier.TERMS)), set(range(EPISODES))
    while running:
        actions, _ = model.predict(seen, deterministic=True)
        for row in sorted(running):
            seen[row], _, terminated, truncated, info = envs[row].step(actions[row])
            totals += [info[term] for term in courier.TERMS]
            if terminated or truncated:
                running.remove(row)
    return totals / EPISODES


def measure(courier: Any, run: int, seeds: int | None) -> list[object]:
    options = {"trainer": courier.fit, "start": courier.START, "seed": run, "seeds": seeds}
    start = time.process_time()
    result = mogp.balance("Courier-v0", **options, **GOAL, jobs=1, progress=False)
    seconds = time.process_time() - start
    cells: list[object] = [run, result.settings.seeds, result.choice.verdict, f"{seconds:.0f}"]
    if weights := result.choice.rewards:
        progress, effort, _, crash = score(courier, result.policy.model, weights)
        cells += [f"{progress:.2f}", f"{-effort:.4f}", f"{-crash:z.3f}"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--first-run", type=int, default=20, help="defaults were chosen below it")
    parser.add_argument("--seeds", type=int)
    options = parser.parse_args()
    folder = Path(os.environ.get("MOGP_DATA", "../shared/data")).parent / "trainers"
    if not (folder / "courier.py").exists():
        print(f"Skipped: there is no {folder / 'courier.py'}.")
        return
    sys.path.append(str(folder))
    courier = importlib.import_module("courier")
    header = ["Run", "Seeds", "Verdict", "CPU s", "Progress", "Effort", "Crash"]
    print(markdown(header, []), end="", flush=True)
    for run in range(options.first_run, options.first_run + options.runs):
        print(f"| {' | '.join(map(str, measure(courier, run, options.seeds)))} |", flush=True)
    start = time.process_time()
    courier.train(courier.START, 0)
    print(f"\ntune: {TUNE_TRAININGS * (time.process_time() - start):.0f} CPU s")


if __name__ == "__main__":
    main()
