"""The default learner on the real domains, beside everything that it should match.

python -m benchmarks.dialogue.learner_quality
"""

import numpy as np

from benchmarks.common import (
    REAL_DOMAINS,
    markdown,
    mean_and_error,
    real_task,
    run_all,
    scores,
    standard_error,
)
from mogp.core.arrays import Floats
from mogp.core.weights import default_grid
from mogp.learners.loop import train
from mogp.learners.registry import make_learner

SEEDS, TRAINING, TESTS, GRID = range(5), 3000, 1000, default_grid(2)
EARLY = (300, 1000)
UTILITY, SUCCESS = 0, 1
UPPER, AT_7, AT_9 = slice(4, None), 6, 8  # places in the grid: 0.5 to 0.9, 0.7 and 0.9


def measure(name: str, seed: int) -> dict[str, Floats]:
    """Each approach's `scores`, all on the same users."""
    task, results = real_task(name), {}
    shared, paper = make_learner(task.spec, "shared"), make_learner(task.spec, "paper")
    for total in (*EARLY, TRAINING):
        train(task, shared, seed=seed, episodes=total - shared.episodes)
        results[f"shared {total}"] = scores(task, shared.act, GRID, seed, TESTS)
    train(task, paper, seed=seed, episodes=TRAINING)
    singles = []
    for weights in GRID:
        single = make_learner(task.spec, "shared")
        train(task, single, seed=seed, episodes=TRAINING, weights=weights)
        singles.append(scores(task, single.act, weights[None], seed, TESTS))
    return results | {
        "paper": scores(task, paper.act, GRID, seed, TESTS),
        "handcrafted": scores(task, task.handcrafted, GRID, seed, TESTS),
        "single": np.hstack(singles),
    }


def is_stuck(runs: Floats, carrying_on: Floats) -> Floats:
    """Which (seed, weight) hang up, although carrying on is worth over 2 more."""
    return (runs[:, SUCCESS] < 20) & (carrying_on > runs[:, UTILITY] + 2)


def worst_weight(gaps: Floats) -> str:
    """The weight that comes nearest to trailing by 0.5 plus two standard errors."""
    seeds = [column[~np.isnan(column)] for column in gaps.T]
    margins = [s.mean() + 2 * standard_error(s) if len(s) > 1 else np.inf for s in seeds]
    worst = int(np.argmin(margins))
    return f"{mean_and_error(seeds[worst], '+.2f')} at {GRID[worst, 0]:g}"


def report(results: dict[str, dict[str, Floats]]) -> None:
    handcrafted, single, speed = [], [], []
    for name, runs in results.items():
        ours, rule, alone = runs[f"shared {TRAINING}"], runs["handcrafted"], runs["single"]
        carrying_on = np.max([each[:, UTILITY].mean(axis=0) for each in runs.values()], axis=0)
        lead = ours[:, UTILITY] - rule[:, UTILITY]
        success = [ours[:, SUCCESS, AT_7], ours[:, SUCCESS, AT_9], rule[:, SUCCESS, AT_7]]
        handcrafted.append(
            [
                name,
                *(f"{each.mean():.1f}" for each in success),
                mean_and_error(lead[:, UPPER].mean(axis=1), "+.2f"),
                worst_weight(lead),
            ]
        )
        stuck = is_stuck(alone, carrying_on)
        gaps = np.where(stuck, np.nan, ours[:, UTILITY] - alone[:, UTILITY])
        single.append(
            [
                name,
                f"{np.nanmean(np.nanmean(gaps, axis=0)):+.2f}",
                worst_weight(gaps),
                int(is_stuck(ours, carrying_on).sum()),
                int(stuck.sum()),
            ]
        )
        approaches = ("paper", *(f"shared {total}" for total in (*EARLY, TRAINING)))
        speed.append([name, *(mean_and_error(runs[a][:, UTILITY].mean(1)) for a in approaches)])
        print(name, "paper success %:", runs["paper"][:, SUCCESS].mean(axis=0).round(1))
    header = ["Success % at 0.7", "at 0.9", "Handcrafted", "Utility lead, 0.5 to 0.9"]
    print(markdown(["Domain", *header, "Worst weight"], handcrafted))
    header = ["Utility lead over the grid", "Worst weight", "Stuck: one policy", "single-weight"]
    print(markdown(["Domain", *header], single))
    header = ["paper, 3,000", *(f"shared, {total:,}" for total in (*EARLY, TRAINING))]
    print(markdown(["Domain", *header], speed))


def main() -> None:
    results = {}
    for name in REAL_DOMAINS:
        runs = run_all(measure, [(name, seed) for seed in SEEDS])
        results[name] = {key: np.array([run[key] for run in runs]) for key in runs[0]}
    report(results)


if __name__ == "__main__":
    main()
