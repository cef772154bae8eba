"""The handcrafted policy on each synthetic domain, beside the real domain that it stands in for.

python -m benchmarks.dialogue.stand_ins
"""

import numpy as np

from benchmarks.common import real_path
from mogp.dialogue.domain import Domain
from mogp.dialogue.domain_files import BUILT_IN, load_domain
from mogp.dialogue.task import DialogueTask
from mogp.learners.loop import evaluate

SEEDS, DIALOGUES = range(100, 120), 2000


def score(domain: Domain, seeds: range, dialogues: int) -> np.ndarray:
    """Success in percent and mean turns, a row for each seed, in env3 without hang-up."""
    task = DialogueTask(domain, hang_up=False)
    weights = np.array([[0.5, 0.5]])
    runs = [
        evaluate(task, task.handcrafted, weights, seed=seed, episodes=dialogues, gamma=1.0)
        for seed in seeds
    ]
    rewards = np.array([run.totals.mean(axis=(0, 1)) for run in runs])
    return rewards / task.spec.objectives.scales * (100, 1)


def main() -> None:
    print("| Domain | Success %: synthetic | real | gap | Turns: synthetic | real | gap |")
    print("| --- |" + " ---: |" * 6)
    for name in BUILT_IN:
        synthetic = score(load_domain(name), SEEDS, DIALOGUES)
        real = score(load_domain(real_path(name)), SEEDS, DIALOGUES)
        gaps = synthetic - real
        errors = gaps.std(axis=0, ddof=1) / np.sqrt(len(SEEDS))
        cells = [
            f"{synthetic[:, at].mean():.{places}f} | {real[:, at].mean():.{places}f} | "
            f"{gaps[:, at].mean():+.{places}f} ± {errors[at]:.{places}f}"
            for at, places in enumerate((1, 2))
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
