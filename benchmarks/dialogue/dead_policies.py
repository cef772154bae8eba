"""Whether the default learner ever gives up where it should not.

python -m benchmarks.dialogue.dead_policies

The hardest weight that counts is 0.05 above the domain's break-even with hanging up at once.
"""

import numpy as np

from benchmarks.common import REAL_DOMAINS, markdown, real_task, run_all, scores
from mogp.learners.loop import train
from mogp.learners.registry import make_learner

SEEDS, TRAINING, TESTS, ABOVE = range(1000, 1020), 3000, 300, 0.05
DEAD = 20  # success, in percent


def outcome(name: str, seed: int, weight: float, alone: bool, tests: int = TESTS) -> np.ndarray:
    """Success in percent, and turns, of a policy trained for that weight `alone` or for all."""
    task, weights = real_task(name), np.array([weight, 1 - weight])
    learner = make_learner(task.spec)
    train(task, learner, seed=seed, episodes=TRAINING, weights=weights if alone else None)
    return scores(task, learner.act, weights[None], seed, tests)[1:, 0]


def main() -> None:
    rows = []
    for name in REAL_DOMAINS:
        success, turns = outcome(name, 0, 0.7, True, 5000)
        even = (turns - 1) / (success / 5 + turns - 1)
        rows.append([name, f"{even:.3f}"])
        for case in ((even + ABOVE, True), (0.5, True), (even + ABOVE, False)):
            runs = np.array(run_all(outcome, [(name, seed, *case) for seed in SEEDS]))[:, 0]
            rows[-1].append(f"{(runs < DEAD).sum()} ({runs.min():.0f}%)")
    cases = ("Trained for break-even + 0.05", "For 0.5", "For all, asked for break-even + 0.05")
    print(markdown(["Domain", "Break-even", *cases], rows))


if __name__ == "__main__":
    main()
