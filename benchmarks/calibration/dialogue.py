"""On the real domains: the default run's verdict, how the grid moves the edge, and the margin.

python -m benchmarks.calibration.dialogue verdicts|margins [--learner NAME] [--seed 0] [--jobs N]
"""

import argparse
from collections.abc import Sequence

import numpy as np

import mogp
from benchmarks.common import REAL_DOMAINS, markdown, real_path, real_task, run_all, scores
from mogp.learners.loop import train
from mogp.learners.registry import make_learner
from mogp.learners.scaled_task import scaled_task

GRIDS = {"0.1": None, "0.2": "0.1,0.3,...,0.9", "0.05": "0.05,0.1,...,0.95"}
MARGINS = (1, 1.25, 1.5, 2)
RETRAININGS = 4  # for each domain and margin


def reward(weights: Sequence[float]) -> float:
    return 20 * weights[0] / weights[1]


def balance(name: str, learner: str | None, seed: int, weights: str | None = None) -> mogp.Balance:
    options = {"learner": learner, "seed": seed, "jobs": 1, "progress": False}
    return mogp.balance(real_path(name), weights=weights, **options)


def verdict_row(name: str, learner: str | None, seed: int) -> list[str]:
    choices = [balance(name, learner, seed, grid).choice for grid in GRIDS.values()]
    failed = ", ".join(check.name for check in choices[0].checks if not check.passed)
    return [
        name,
        choices[0].verdict + (f" ({failed})" if failed else ""),
        ", ".join(f"{reward(each.range.low):.1f}" if each.range else "none" for each in choices),
        ", ".join(f"{reward(each.weights):.3g}" for each in choices),
    ]


def losses(name: str, learner: str | None, seed: int) -> np.ndarray:
    """Points of success below the plateau, after retraining: (margins, retrainings)."""
    result, task = balance(name, learner, seed), real_task(name)
    plateau = 100 * max(point.mean["success"] for point in result.curve)
    edge = reward(result.choice.range.low if result.choice.range else result.choice.edge)
    found = np.empty((len(MARGINS), RETRAININGS))
    for (at, index), _ in np.ndenumerate(found):
        weights = np.array([MARGINS[at] * edge, 20]) / (MARGINS[at] * edge + 20)
        trained, own_seed = make_learner(task.spec, learner), 1000 * seed + 500 + index
        # As --retrain does: 4,000 dialogues, at a turn penalty of -1.
        scaled = scaled_task(task, 1 / (2 * weights[1]))
        train(scaled, trained, seed=own_seed, episodes=4000, weights=weights)
        found[at, index] = plateau - scores(task, trained.act, weights[None], own_seed, 500)[1, 0]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["verdicts", "margins"])
    parser.add_argument("--learner")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    cases = [(name, given.learner, given.seed) for name in REAL_DOMAINS]
    if given.table == "verdicts":
        steps = f"at steps of {', '.join(GRIDS)}"
        header = ["Domain", "Verdict", f"Lowest reward {steps}", f"Choice {steps}"]
        print(markdown(header, run_all(verdict_row, cases, given.jobs)))
        return
    found = np.concatenate(run_all(losses, cases, given.jobs), axis=1)
    rows = [
        [margin, f"{lost.mean():.1f}", f"{lost.max():.1f}", f"{np.sum(lost > 10)} of {len(lost)}"]
        for margin, lost in zip(MARGINS, found, strict=True)
    ]
    print(markdown(["Margin", "Mean loss", "Worst loss", "Over 10 points"], rows))


if __name__ == "__main__":
    main()
