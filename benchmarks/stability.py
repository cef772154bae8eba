"""Do independent runs of `balance` choose alike, and does the choice hold on fresh dialogues?

python -m benchmarks.stability LEARNER [DOMAIN ...] [--jobs N]
"""

import argparse
import os
from pathlib import Path

import numpy as np

import mogp

SEEDS = range(101, 111)  # of whole runs, each with five policies of its own
DOMAINS = (
    *("CamRestaurants", "CamHotels", "SFRestaurants", "SFHotels", "TV", "Laptops11"),
    *("CamAttractions", "CamShops", "CamTransport", "Laptops6"),
)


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
    parser.add_argument("domains", nargs="*", default=DOMAINS)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    data = Path(os.environ.get("MOGP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    print("| Domain | Choices | Within a step of the median | Confirmed | Fresh success |")
    print("| --- | --- | ---: | ---: | ---: |")
    for name in arguments.domains:
        rules = data / "pydial-domains" / f"{name}-rules.json"
        print(f"| {name} | {measure(rules, arguments.learner, arguments.jobs)} |", flush=True)


if __name__ == "__main__":
    main()
