"""Do independent runs of `balance` choose alike, and does the choice hold on fresh dialogues?

python -m benchmarks.stability LEARNER [DOMAIN ...] [--jobs N]
"""

import argparse
from pathlib import Path

import numpy as np

import mogp
from benchmarks.common import REAL_DOMAINS, real_path

SEEDS = range(101, 111)  # of whole runs, each with five policies of its own


def measure(rules: Path, learner: str, jobs: int | None) -> str:
    """A row of the table."""
    choices = [
        mogp.balance(rules, learner=learner, seed=seed, jobs=jobs, progress=False).choice
        for seed in SEEDS
    ]
    weights = np.array([choice.weights[0] for choice in choices])
    near = np.sum(np.abs(weights - np.median(weights)).round(9) <= 0.1)
    confirmed = sum(choice.confirmation.holds for choice in choices)
    success = np.mean([choice.confirmation.point.mean["success"] for choice in choices])
    listed = " ".join(f"{weight:g}" for weight in np.sort(weights))
    return f"{listed} | {near} | {confirmed} | {success:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner")
    parser.add_argument("domains", nargs="*", default=REAL_DOMAINS)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    print("| Domain | Choices | Within a step of the median | Confirmed | Fresh success |")
    print("| --- | --- | ---: | ---: | ---: |")
    for name in arguments.domains:
        row = measure(real_path(name), arguments.learner, arguments.jobs)
        print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
