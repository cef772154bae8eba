"""`balance(trainer=...)` on a real trainer, with each answer scored on 200 fresh episodes.

python -m benchmarks.trainers.courier [--runs 5] [--seeds 1 2]

The trainer is Stable-Baselines3's PPO on a cart that carries a pole. It is `trainers/courier.py`,
beside the folder that MOGP_DATA names. A run with more seeds reuses the trainings of one with
fewer, and is charged for them. `tune` is charged only for its 15 trainings, of which one is timed.
"""

import argparse
import importlib
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import mogp
from benchmarks.common import markdown

FIRST_RUN = 10  # the search was developed on runs below this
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


def measure(courier: Any, run: int, seed_counts: list[int]) -> None:
    training_seconds: list[float] = []

    def fit(make_env: Any, seed: int) -> Any:
        start = time.process_time()
        model = courier.fit(make_env, seed)
        training_seconds.append(time.process_time() - start)
        return model

    options = {"trainer": fit, "start": courier.START, "seed": run, "jobs": 1, "progress": False}
    with tempfile.TemporaryDirectory() as out:
        for seeds in seed_counts:
            start = time.process_time() - sum(training_seconds)
            result = mogp.balance("Courier-v0", seeds=seeds, out=out, **options, **GOAL)
            cells = [run, seeds, result.choice.verdict, f"{time.process_time() - start:.0f}"]
            if weights := result.choice.rewards:
                progress, effort, _, crash = score(courier, result.policy.model, weights)
                cells += [f"{progress:.2f}", f"{-effort:.4f}", f"{-crash:z.3f}"]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    folder = Path(os.environ.get("MOGP_DATA", "../shared/data")).parent / "trainers"
    if not (folder / "courier.py").exists():
        print(f"Skipped: there is no {folder / 'courier.py'}.")
        return
    sys.path.append(str(folder))
    courier = importlib.import_module("courier")
    header = ["Run", "Seeds", "Verdict", "CPU s", "Progress", "Effort", "Crash"]
    print(markdown(header, []), end="", flush=True)
    for run in range(FIRST_RUN, FIRST_RUN + options.runs):
        measure(courier, run, sorted(options.seeds))
    start = time.process_time()
    courier.train(courier.START, 0)
    print(f"\ntune: {TUNE_TRAININGS * (time.process_time() - start):.0f} CPU s")


if __name__ == "__main__":
    main()
