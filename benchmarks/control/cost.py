"""What the `model` learner costs to train and to deploy. Each figure is from a fresh process."""

import argparse
import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

import mogp
from benchmarks.common import markdown
from benchmarks.control import tasks  # noqa: F401  (registers them)

CASES = (("Pendulum2-v0", 5000), ("ThreeMasses-v0", 5000), ("Pendulum2-v0", 50_000))
_CALLS = 1000


def train(name: str, steps: int, file: Path) -> list[str]:
    """The time includes importing torch."""
    started = time.process_time()
    mogp.train(name, learner="model", steps=steps).save(file)
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF)
    return [f"{seconds:.0f}", f"{peak.ru_maxrss / 1024:.0f}", f"{file.stat().st_size / 1e6:.1f}"]


def deploy(name: str, file: Path) -> list[str]:
    def milliseconds(call: object, number: int, rows: int = 1) -> str:
        seconds = timeit.timeit(call, number=number, timer=time.process_time)  # type: ignore[arg-type]
        return f"{1000 * seconds / number / rows:.2g}"

    threadpool_limits(1)
    policy, env = mogp.load_policy(file), gym.make(name)
    seen, weights = (
        [env.reset(seed=seed)[0] for seed in range(256)],
        iter(np.linspace(0, 1, _CALLS)),
    )
    policy.action(seen[0], 0.5)  # loads the compiled code
    return [
        milliseconds(lambda: mogp.load_policy(file), 3),
        milliseconds(lambda: policy.action(seen[0], 0.5), _CALLS),
        milliseconds(lambda: policy.action(seen[0], next(weights)), _CALLS),
        milliseconds(lambda: policy.action_batch(seen, 0.5), 10, len(seen)),
        "yes" if "torch" in sys.modules else "no",
    ]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    header = ["Task", "Steps", "Training, CPU s", "Peak MB", "File MB", "Loading, ms"]
    header += ["An action, ms", "At a new weight", "In a batch of 256", "Imports torch"]
    rows, fresh = [], ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "policy.npz"
        for name, steps in CASES:
            costs = fresh.submit(train, name, steps, file).result()
            rows.append([f"`{name}`", f"{steps:,}", *costs])
            rows[-1] += fresh.submit(deploy, name, file).result()
            print(rows[-1], file=sys.stderr)
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
