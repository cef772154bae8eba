"""A warm start from logs against a cold start, on three real domains.

    python -m benchmarks.hybrid.warm_start [LOGGED DIALOGUES]

Utility is the greedy policy's mean over success weights 0.1 to 0.9, averaged over the seeds. The
goal is 90% of what the cold start ends with. Failures are those of the first 300 training
dialogues that were run at a success weight of 0.5 or more.
"""

import sys

import numpy as np

from benchmarks.common import markdown, real_task, run_all
from mogp.core.episodes import Episodes
from mogp.core.task import Task
from mogp.learners.hybrid.collection import collect_episodes
from mogp.learners.hybrid.warm_start import warm_start_from
from mogp.learners.loop import evaluate, train
from mogp.learners.registry import make_learner
from mogp.learners.warm_start import WarmStart

DOMAINS = ("CamRestaurants", "SFRestaurants", "Laptops11")
LEARNERS, SEEDS = ("paper", "shared"), range(5)
CHECKPOINTS = (0, 50, 100, 150, 200, 300, 400, 500, 750, 1000, 1500, 2000, 2500, 3000)
GRID = np.array([(weight, 1 - weight) for weight in (0.1, 0.3, 0.5, 0.7, 0.9)])
TEST_DIALOGUES, EARLY, GOAL = 100, 300, 0.9


def run(task: Task, name: str, seed: int, start: WarmStart | None) -> np.ndarray:
    """The utility at each checkpoint, then the early failures, then all failures."""
    learner, utilities, failed = make_learner(task.spec, name), [], []
    explore = None if start is None else start.teach(learner, seed)

    def note_failures(batch: Episodes) -> None:
        success = batch.rewards[batch.lengths.cumsum() - 1, 0] > 0
        failed.extend(~success & (batch.weights[:, 0] >= 0.5))

    for checkpoint in CHECKPOINTS:
        if more := checkpoint - learner.episodes:
            train(task, learner, seed=seed, episodes=more, explore=explore, on_batch=note_failures)
        outcomes = evaluate(task, learner.act, GRID, seed=seed, episodes=TEST_DIALOGUES, gamma=1.0)
        utilities.append((outcomes.totals.mean(axis=1) * GRID).sum(axis=1).mean())
    return np.array([*utilities, sum(failed[:EARLY]), sum(failed)])


def dialogues_to(goal: float, utilities: np.ndarray) -> str:
    """The first checkpoint from which the utility stays at the goal."""
    short = np.flatnonzero(utilities < goal)
    first = short[-1] + 1 if len(short) else 0
    return f"{CHECKPOINTS[first]:,}" if first < len(CHECKPOINTS) else "never"


def measure(domain: str, logged: int, seed: int) -> list[list[np.ndarray]]:
    """For each learner, a cold and a warm run."""
    task = real_task(domain)
    start = warm_start_from(collect_episodes(task, episodes=logged, seed=seed), task)
    return [[run(task, name, seed, each) for each in (None, start)] for name in LEARNERS]


def main() -> None:
    logged, rows = int(sys.argv[1]) if len(sys.argv) > 1 else 300, []
    for domain in DOMAINS:
        means = np.mean(run_all(measure, [(domain, logged, seed) for seed in SEEDS]), axis=0)
        for name, (cold, warm) in zip(LEARNERS, means, strict=True):
            needed = [dialogues_to(GOAL * cold[-3], each[:-2]) for each in (cold, warm)]
            failures = [f"{cold[at]:.0f} / {warm[at]:.0f}" for at in (-2, -1)]
            utilities = [f"{cold[at]:.1f} / {warm[at]:.1f}" for at in (CHECKPOINTS.index(100), -3)]
            rows.append([domain, name, " / ".join(needed), *failures, *utilities])
    print(f"{logged} logged dialogues, seeds {SEEDS.start} to {SEEDS.stop - 1}; cold / warm\n")
    header = ["Dialogues to the goal", "Failures in 300", "In 3,000", "Utility at 100", "At 3,000"]
    print(markdown(["Domain", "Learner", *header], rows))


if __name__ == "__main__":
    main()
