"""Whole commands: their time and memory."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import DATA, markdown

ROOT = Path(__file__).parents[2]
_REPEATS, _SLOW = 3, 5  # a command that takes over so many seconds is not repeated
# Some read what an earlier one stored in {kept}.
_COMMANDS = [
    "balance CamRestaurants --out {kept}/run --force",
    "balance deep-sea-treasure-v0 --steps 8000",
    "choose {kept}/run --rule knee",
    "check deep-sea-treasure-v0",
    "train TV --out {kept}/tv.npz",
    "evaluate TV --policy {kept}/tv.npz",
    "collect TV --out tv.jsonl",
    "hybrid {data}/corpora/dstc2-train.tar.xz",
    "calibrate {data}/pydial-domains/CamRestaurants-rules.json "
    "--logs {data}/corpora/dstc2-train.tar.xz --out callers.toml",
    "offline offers --action offer --objectives stayed,cost --costs cost --propensity p "
    "--out {kept}/offers --force",
    "act {kept}/offers/policy.npz plan=basic months=2 visits=12",
    "tune mogp.examples.walker:train --start forward=1,torque=0.01,upright=0.1 "
    "--require falls<=0.05,energy<=2 --maximize speed",
    "--help",
]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process


def run(cache: Path, *words: str) -> Cost:
    """A command of mogp, from an empty folder."""
    env = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(cache)}
    with tempfile.TemporaryDirectory() as folder:
        began, command = time.perf_counter(), [sys.executable, "-m", "mogp", *words]
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL)
        _, failed, usage = os.wait4(process.pid, 0)
        if failed:
            raise SystemExit(f"mogp {shlex.join(words)} failed")
        return Cost(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6)


def command_table() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as kept:
        cache = Path(kept, "cache")
        best = {"The first run, which compiles": run(cache, "balance", "CamRestaurants")}
        for text in _COMMANDS:
            words = [word.format(kept=kept, data=DATA) for word in shlex.split(text)]
            costs = [run(cache, *words)]
            while len(costs) < _REPEATS and costs[0].seconds < _SLOW:
                costs.append(run(cache, *words))
            shown = (Path(word).name for word in takewhile(lambda word: word[0] != "-", words))
            best[f"`mogp {' '.join(shown) or text}`"] = min(costs)
    rows = [[name, f"{cost.seconds:.1f}", round(cost.megabytes)] for name, cost in best.items()]
    return {"commands": markdown(["Command", "Seconds", "Peak MB"], rows)}
