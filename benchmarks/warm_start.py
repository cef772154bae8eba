"""A warm start from logs against a cold start, on three real domains.

    python -m benchmarks.warm_start [LOGGED DIALOGUES]

Utility is the greedy policy's mean over success weights 0.1 to 0.9, averaged over the seeds. The
goal is 90% of what the cold start ends with. Failures are those of the first 300 training
dialogues that were run at a success weight of 0.5 or more.
"""

import os
import sys
from pathlib import Path

import numpy as np

from benchmarks.stand_ins import load_real
from mogp.balancing.hybrid_baseline import fit_warm_start
from mogp.balancing.logging_policies import collect_episodes
from mogp.core.episodes import Episodes
from mogp.core.task import Task
from mogp.dialogue.task import DialogueTask
from mogp.learners.loop import evaluate, train
from mogp.learners.registry import make_learner
from mogp.learners.warm_start import WarmStart

DOMAINS = ("CamRestaurants", "SFRestaurants", "Laptops")
SEEDS = range(5)
CHECKPOINTS = (0, 50, 100, 150, 200, 300, 400, 500, 750, 1000, 1500, 2000, 2500, 3000)
GRID = np.array([(weight, 1 - weight) for weight in (0.1, 0.3, 0.5, 0.7, 0.9)])
TEST_DIALOGUES, EARLY, GOAL = 100, 300, 0.9


def run(task: Task, name: str, seed: int, start: WarmStart | None) -> np.ndarray:
    """The utility at each checkpoint, then the early failures, then all failures."""
    learner, utilities, failed = make_learner(task.spec, name), [], []
    training_task = task if start is None else start.apply(task, learner, seed=seed)

    def note_failures(batch: Episodes) -> None:
        success = batch.rewards[batch.lengths.cumsum() - 1, 0] > 0
        failed.extend(~success & (batch.weights[:, 0] >= 0.5))

    for checkpoint in CHECKPOINTS:
        if more := checkpoint - learner.episodes:
            train(training_task, learner, seed=seed, episodes=more, on_batch=note_failures)
        outcomes = evaluate(task, learner.act, GRID, seed=seed, episodes=TEST_DIALOGUES, gamma=1.0)
        utilities.append((outcomes.totals.mean(axis=1) * GRID).sum(axis=1).mean())
    return np.array([*utilities, sum(failed[:EARLY]), sum(failed)])


def dialogues_to(goal: float, utilities: np.ndarray) -> str:
    """The first checkpoint from which the utility stays at the goal."""
    short = np.flatnonzero(utilities < goal)
    first = short[-1] + 1 if len(short) else 0
    return f"{CHECKPOINTS[first]:,}" if first < len(CHECKPOINTS) else "never"


def main() -> None:
    data = Path(os.environ.get("MOGP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    logged = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    print(f"{logged} logged dialogues, seeds {SEEDS.start} to {SEEDS.stop - 1}; cold / warm\n")
    print(
        "| Domain | Learner | Dialogues to the goal | Failures in 300 | In 3,000 | Final utility |"
    )
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for domain in DOMAINS:
        task = DialogueTask(load_real(data, domain))
        logs = [collect_episodes(task, episodes=logged, seed=seed) for seed in SEEDS]
        starts = dict(zip(SEEDS, map(fit_warm_start, logs), strict=True))
        for name in ("paper", "shared"):
            cold = np.mean([run(task, name, seed, None) for seed in SEEDS], axis=0)
            warm = np.mean([run(task, name, seed, starts[seed]) for seed in SEEDS], axis=0)
            needed = [dialogues_to(GOAL * cold[-3], each[:-2]) for each in (cold, warm)]
            cells = [f"{cold[at]:.{places}f} / {warm[at]:.{places}f}" for at, places in _COLUMNS]
            row = [task.spec.name, name, " / ".join(needed), *cells]
            print(f"| {' | '.join(row)} |", flush=True)


_COLUMNS = ((-2, 0), (-1, 0), (-3, 1))

if __name__ == "__main__":
    main()
