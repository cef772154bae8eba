"""The first run and the default learner's training, as ratios to an earlier release.

    python -m benchmarks.against_release CHECKOUT [first-run] [training]

CHECKOUT is a folder with the other release. The two alternate, and the least of three counts.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import markdown, real_path

REPEATS = 3
TRAINING = """
import sys, time, mogp
mogp.train(sys.argv[1], episodes=30)
for seed in range(3):
    start = time.process_time()
    mogp.train(sys.argv[1], seed=seed)
    print(time.process_time() - start)
"""


def start(checkout: Path, folder: str, *arguments: str, **variables: str) -> subprocess.Popen[str]:
    env = os.environ | {"PYTHONPATH": str(checkout), **variables}
    command = [sys.executable, *arguments]
    return subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True)


def first_run(checkout: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        began, arguments = time.perf_counter(), ("-m", "mogp", "balance", "CamRestaurants")
        process = start(checkout, folder, *arguments, NUMBA_CACHE_DIR=f"{folder}/cache")
        process.stdout.read()
        _, failed, usage = os.wait4(process.pid, 0)
    if failed:
        raise SystemExit(f"mogp balance failed in {checkout}")
    return {
        "First `mogp balance CamRestaurants`, wall s": time.perf_counter() - began,
        "The same, CPU s": usage.ru_utime + usage.ru_stime,
        "The same, largest process, MB": usage.ru_maxrss / 1024,
    }


def training(checkout: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        process = start(checkout, folder, "-c", TRAINING, str(real_path("Laptops11")))
        seconds = [float(line) for line in process.communicate()[0].split()]
    return {"Training on Laptops11, CPU s": sum(seconds) / len(seconds)}


def main() -> None:
    release, *chosen = sys.argv[1:]
    checkouts, rows = (Path(release).resolve(), Path(__file__).parents[1]), []
    for name, measure in (("first-run", first_run), ("training", training)):
        if name in chosen or not chosen:
            runs = [[measure(checkout) for checkout in checkouts] for _ in range(REPEATS)]
            for figure in runs[0][0]:
                then, now = (min(run[side][figure] for run in runs) for side in (0, 1))
                rows.append([figure, f"{then:.3g}", f"{now:.3g}", f"{now / then:.2f}"])
    print(markdown(["Figure", "Earlier release", "Now", "Ratio"], rows))


if __name__ == "__main__":
    main()
