"""Whether the default learner, trained for one weight, ever gives up where it should not.

python -m benchmarks.dialogue.dead_policies

The weight is the hardest that counts: 0.05 above the domain's break-even with hanging up at once.
"""

import numpy as np

from benchmarks.common import REAL_DOMAINS, markdown, real_task, run_all, scores
from mogp.learners.loop import train
from mogp.learners.registry import make_learner

SEEDS, TRAINING, TESTS, ABOVE = range(20), 3000, 300, 0.05
DEAD = 20  # success, in percent


def outcome(name: str, seed: int, weight: float, tests: int = TESTS) -> tuple[float, float]:
    """Success in percent, and turns."""
    task, weights = real_task(name), np.array([weight, 1 - weight])
    learner = make_learner(task.spec)
    train(task, learner, seed=seed, episodes=TRAINING, weights=weights)
    return tuple(scores(task, learner.act, weights[None], seed, tests)[1:, 0])


def main() -> None:
    rows = []
    for name in REAL_DOMAINS:
        success, turns = outcome(name, 0, 0.7, 5000)
        even = (turns - 1) / (success / 5 + turns - 1)
        runs = np.array(run_all(outcome, [(name, seed, even + ABOVE) for seed in SEEDS]))[:, 0]
        rows.append(
            [name, f"{even:.3f}", (runs < DEAD).sum(), f"{runs.min():.0f}", f"{runs.mean():.0f}"]
        )
    print(markdown(["Domain", "Break-even", "Dead of 20", "Least success %", "Mean"], rows))


if __name__ == "__main__":
    main()
