"""What the batch size and the number of beliefs kept per slot cost the paper's learner.

python -m benchmarks.study.settings
"""

import numpy as np

from benchmarks.common import TUNING_SEED, markdown, mean_and_error, run_all, scores
from mogp.core.weights import default_grid
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.system.observation import TOP_VALUES
from mogp.dialogue.task import DialogueTask
from mogp.learners.loop import train
from mogp.learners.paper import PaperSettings
from mogp.learners.registry import make_learner

DOMAINS = ("CamRestaurants", "SFRestaurants", "Laptops")
SEEDS, BATCH = range(TUNING_SEED, TUNING_SEED + 12), PaperSettings().batch
VARIANTS = [*((batch, TOP_VALUES) for batch in (1, 25, 50, 100)), (BATCH, 1), (BATCH, 6)]


def measure(name: str, batch: int, top_values: int, seed: int) -> float:
    task = DialogueTask(load_domain(name), top_values=top_values)
    learner = make_learner(task.spec, "paper", batch=batch)
    train(task, learner, seed=seed, episodes=3000)
    return scores(task, learner.act, default_grid(2), seed, 300)[0].mean()


def main() -> None:
    rows = []
    for variant in VARIANTS:
        runs = [run_all(measure, [(name, *variant, seed) for seed in SEEDS]) for name in DOMAINS]
        rows.append([*variant, *map(mean_and_error, runs), mean_and_error(np.mean(runs, axis=0))])
    print(markdown(["Batch", "Beliefs kept", *DOMAINS, "Mean"], rows))


if __name__ == "__main__":
    main()
