"""Time and memory of `mogp offline` on a CSV file of 20 state columns, from start to report.

python -m benchmarks.offline.scale [--rows 100000 1000000] [--length 1]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import markdown


def write_log(path: Path, rows: int, length: int) -> None:
    """Sixteen numbers at full precision, four columns of categories, and four actions."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(16, rows))
    kinds = {f"kind{n}": rng.integers(n, size=rows) for n in (2, 5, 12, 30)}
    action = (rng.integers(4, size=rows) + (x[0] > 1) * (rng.random(rows) < 0.5)) % 4
    lift = np.sqrt(action) * (0.3 + np.tanh(x[1]) + x[2] * x[3] / 2 + kinds["kind5"] / 5)
    table = pl.DataFrame(
        {f"x{at}": column for at, column in enumerate(x)}
        | {"action": action, "gain": x[0] + lift + rng.normal(size=rows), "cost": action}
    ).with_columns(pl.format("k{}", pl.Series(each)).alias(name) for name, each in kinds.items())
    if length > 1:
        table = table.with_columns(episode=np.arange(rows) // length)
    table.write_csv(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--length", type=int, default=1, help="steps in an episode")
    options, lines = parser.parse_args(), []
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            write_log(log := Path(folder, "log.csv"), rows, options.length)
            command = [sys.executable, "-m", "mogp", "offline", log, "--out", Path(folder, "out")]
            command += ["--action", "action", "--objectives", "gain,cost", "--costs", "cost"]
            command += ["--episode", "episode"] * (options.length > 1)
            run = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, used = os.wait4(run.pid, 0)
            if status:
                raise SystemExit("The run failed.")
            seconds, size = used.ru_utime + used.ru_stime, log.stat().st_size / 1e6
            lines.append(
                [f"{rows:,}", f"{size:.0f}", f"{seconds:.0f}", f"{used.ru_maxrss / 1024:.0f}"]
            )
    print(markdown(["Rows", "File (MB)", "CPU seconds", "Peak memory (MiB)"], lines))


if __name__ == "__main__":
    main()
