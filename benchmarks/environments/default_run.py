"""One seed of `balance` with no flags, beside `replay` with a fixed 3,000 episodes."""

import argparse
import time
from typing import Any

import mogp
from benchmarks.common import markdown

TASKS = (
    "deep-sea-treasure-v0",
    "fruit-tree-v0",
    "resource-gathering-v0",
    "breakable-bottles-v0",
    "fishwood-v0",
    "mo-mountaincar-timemove-v0",
)


def measure(name: str, seed: int) -> list[str]:
    options: dict[str, Any] = {"seeds": 1, "seed": seed, "jobs": 1, "progress": False}
    started = time.process_time()
    default = mogp.balance(name, **options)
    seconds, tests = time.process_time() - started, default.settings.eval_episodes
    fixed = mogp.balance(name, learner="replay", episodes=3000, eval_episodes=tests, **options)
    cells = [name, f"`{default.learner}`", f"{seconds:.0f}"]
    for result in (default, fixed):
        approach = result.approaches[result.learner]
        cells += [f"{approach.training_steps:,}", f"{approach.metrics.expected_utility:.4g}"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(markdown(["Task", "Learner", "CPU s", "Steps", "EU", "Fixed: steps", "EU"], []), end="")
    for name in options.tasks:
        print(f"| {' | '.join(measure(name, options.seed))} |", flush=True)


if __name__ == "__main__":
    main()
