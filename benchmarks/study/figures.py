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
# For the plain study and the one as published: the prefix of its files, and the figures to keep.
STUDIES = {False: ("study", ("error-rates",)), True: ("study-published", ("figure1",))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="keep the studies here, or carry on with them")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    domains = real_path("CamRestaurants").parent
    with tempfile.TemporaryDirectory() as scratch:
        for as_published, (name, figures) in STUDIES.items():
            out = Path(arguments.out or scratch, name)
            start = time.perf_counter()
            mogp.study(domain_dir=domains, out=out, as_published=as_published, jobs=arguments.jobs)
            print(f"{name}: {time.perf_counter() - start:.0f} s\n")
            for figure in figures:
                shutil.copyfile(out / f"{figure}.png", ROOT / "figures" / f"{name}-{figure}.png")
            print((out / "tables.md").read_text(encoding="utf-8"), flush=True)


if __name__ == "__main__":
    main()
