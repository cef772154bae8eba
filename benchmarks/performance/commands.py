"""Whole commands: their time and memory, and their ratios to the first release."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import DATA, markdown, real_path

ROOT = Path(__file__).parents[2]
RELEASE = "52fa883"
_REPEATS, _SLOW = 3, 15  # a command that takes over so many seconds is not repeated
_TRAINING = """
import sys, time, mogp
mogp.train(sys.argv[1], episodes=30)
start = time.process_time()
for seed in range(3):
    mogp.train(sys.argv[1], seed=seed)
print((time.process_time() - start) / 3)
"""
# Each with its limit in seconds, if it has one, and what its time goes on. Some read what an
# earlier one stored in {kept}.
_COMMANDS = [
    ("balance CamRestaurants --out {kept}/run --force", 6, "Imports, loading code and figures"),
    ("balance CamRestaurants --learner paper", None, "The same"),
    ("balance deep-sea-treasure-v0 --steps 8000", None, "Planning, and the environment's steps"),
    ("balance benchmarks.control.tasks:Pendulum2-v0", 180, "Planning in the model, and tests"),
    ("choose {kept}/run --rule knee", None, "Imports"),
    ("check deep-sea-treasure-v0", None, "Imports"),
    ("train TV --out {kept}/tv.npz", None, "Imports, and training"),
    ("evaluate TV --policy {kept}/tv.npz", None, "Imports"),
    ("chat TV --policy {kept}/tv.npz", None, "Imports"),
    ("collect TV --out tv.jsonl", None, "Playing and writing the dialogues"),
    ("study --paper-only --domain-dir {data}/pydial-domains", 120, "Its training dialogues"),
    ("hybrid {data}/corpora/dstc2-train.tar.xz", 120, "Compiling, reading and cross-validation"),
    (
        "calibrate {data}/pydial-domains/CamRestaurants-rules.json "
        "--logs {data}/corpora/dstc2-train.tar.xz --out callers.toml",
        None,
        "Reading, and simulating each candidate",
    ),
    (
        "offline offers --action offer --objectives stayed,cost --costs cost --propensity p "
        "--out {kept}/offers --force",
        None,
        "Imports, five folds and figures",
    ),
    ("act {kept}/offers/policy.npz plan=basic months=2 visits=12", None, "Imports"),
    (
        "tune mogp.examples.walker:train --start forward=1,torque=0.01,upright=0.1 "
        "--require falls<=0.05,energy<=2 --maximize speed",
        None,
        "Importing PyTorch, and fitting",
    ),
    ("domains", None, "Imports"),
    ("--help", 0.3, "Importing Gymnasium, to register the environment"),
]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    output: str


def run(checkout: Path, cache: Path, *arguments: str) -> Cost:
    """Python, from an empty folder."""
    env = os.environ | {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": str(cache)}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        began, streams = time.perf_counter(), {"stdin": subprocess.DEVNULL, "stdout": output}
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=env, **streams)
        _, failed, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if failed:
            raise SystemExit(f"{shlex.join(arguments)} failed in {checkout}")
        output.seek(0)
        return Cost(seconds, usage.ru_maxrss * 1024 / 1e6, output.read())


def command_table() -> dict[str, str]:
    rows = []
    with tempfile.TemporaryDirectory() as kept:
        cache = Path(kept, "cache")
        run(ROOT, cache, "-m", "mogp", "balance", "CamRestaurants")
        for text, limit, cause in _COMMANDS:
            words = [word.format(kept=kept, data=DATA) for word in shlex.split(text)]
            costs = [run(ROOT, cache, "-m", "mogp", *words)]
            while len(costs) < _REPEATS and costs[0].seconds < _SLOW:
                costs.append(run(ROOT, cache, "-m", "mogp", *words))
            best, shown = min(costs), text.format(kept=".", data="DATA")
            figures = [f"{best.seconds:.3g}", limit or "", round(best.megabytes)]
            rows.append([f"`mogp {shown.replace('./', '')}`", *figures, cause])
    return {"commands": markdown(["Command", "Seconds", "Limit", "Peak MB", "Its main work"], rows)}


def release_table() -> dict[str, str]:
    """The two versions take turns, and the least of three counts."""
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        runs = [[_from_new(each) for each in (Path(release), ROOT)] for _ in range(_REPEATS)]
    limits = {
        "First `mogp balance CamRestaurants`, seconds": "0.6",
        "Its largest process, MB": "500 MB",
        "The same command again, seconds": "1.5",
        "Training the default learner on Laptops11, CPU seconds": "0.6",
    }
    rows = []
    for at, (figure, limit) in enumerate(limits.items()):
        then, now = (min(turn[side][at] for turn in runs) for side in (0, 1))
        rows.append([figure, f"{then:.3g}", f"{now:.3g}", f"{now / then:.2f}", limit])
    return {"release": markdown(["Figure", RELEASE, "Now", "Ratio", "Limit"], rows)}


def _from_new(checkout: Path) -> tuple[float, ...]:
    with tempfile.TemporaryDirectory() as cache:
        balance = (checkout, Path(cache), "-m", "mogp", "balance", "CamRestaurants")
        first, again = run(*balance), run(*balance)
        training = run(checkout, Path(cache), "-c", _TRAINING, str(real_path("Laptops11")))
    return first.seconds, first.megabytes, again.seconds, float(training.output)
