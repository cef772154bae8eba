"""The study on PyDial's real domains: remakes `figures/study-*.png`, and prints its tables.

python -m benchmarks.study.figures [--out DIR] [--jobs N]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import mogp
from benchmarks.common import real_path

ROOT = Path(__file__).parents[2]
FIGURES = ("figure1", "figure1-no-hang-up", "figure2", "domain-size", "error-rates")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="keep the study here, or carry on with it")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    domains = real_path("CamRestaurants").parent
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.out or Path(scratch)
        for name, paper_only in (("The paper's part", True), ("The rest", False)):
            start, cpu = time.perf_counter(), time.process_time()
            mogp.study(domain_dir=domains, out=out, paper_only=paper_only, jobs=arguments.jobs)
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
            print(f"{name}: {seconds:.0f} s, and {cpu:.0f} CPU s in this process\n", flush=True)
        for figure in FIGURES:
            shutil.copyfile(out / f"{figure}.png", ROOT / "figures" / f"study-{figure}.png")
        print((out / "tables.md").read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
