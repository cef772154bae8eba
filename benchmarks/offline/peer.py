"""`offline` beside MABWiser's contextual bandits, on the same routing logs at one weight.

    python -m benchmarks.offline.peer [--logs 10]

It needs MOGP_DATA and `pip install mabwiser`. The peer takes one reward, so it is given the
weighted sum, and would be fitted again for any other weight.
"""

import argparse
import time
from collections import defaultdict
from functools import partial

import numpy as np
import polars as pl
from mabwiser.mab import MAB, LearningPolicy

import mogp
from benchmarks.common import markdown, mean_and_error
from benchmarks.offline.tasks import Act, Draw, Routing

WEIGHT = 0.88  # a call to the large model is worth about the gap between the two
MIX = np.array([WEIGHT, WEIGHT - 1])


def contexts(rows: pl.DataFrame, subjects: np.ndarray) -> np.ndarray:
    """The peer takes numbers, and fits no intercept."""
    sizes = np.log1p(rows.select("words", "digits").to_numpy()) - [4, 1]
    return np.column_stack(
        [np.ones(len(rows)), sizes, rows["subject"].to_numpy()[:, None] == subjects]
    )


def linear(draw: Draw, penalty: float) -> Act:
    table, subjects = draw.table, np.unique(draw.table["subject"].to_numpy())
    bandit = MAB(["small", "large"], LearningPolicy.LinGreedy(epsilon=0, l2_lambda=penalty))
    rewards = table.select("correct", "cost").to_numpy() @ MIX
    bandit.fit(table["model"].to_list(), rewards, contexts(table, subjects))
    return lambda rows: bandit.predict(contexts(rows, subjects))


def ours(draw: Draw) -> Act:
    result = mogp.offline(draw.table, **draw.options, weights=[WEIGHT])
    return partial(result.policy.action, weights=WEIGHT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=10)
    learners = {"mogp offline": ours} | {
        f"MABWiser LinGreedy, penalty {penalty}": partial(linear, penalty=penalty)
        for penalty in (1, 10, 100)
    }
    task, found = Routing(), defaultdict(list)
    for seed in range(10_000, 10_000 + parser.parse_args().logs):
        draw = task.draw(np.random.default_rng(seed), split=True)
        for name, learn in learners.items():
            start = time.process_time()
            policy = learn(draw)
            seconds = time.process_time() - start
            found[name].append([*draw.truth(policy), seconds])
    own = np.array(found["mogp offline"])[:, :2] @ MIX
    rows = []
    for name, runs in found.items():
        utility, (correct, cost, seconds) = np.array(runs)[:, :2] @ MIX, np.transpose(runs)
        cells = [f"{utility.mean():.4f}", mean_and_error(utility - own, "+.4f")]
        rows.append(
            [
                name,
                f"{correct.mean():.1%}",
                f"{cost.mean():.1%}",
                *cells,
                f"{np.median(seconds):.2f}",
            ]
        )
    print(
        markdown(["Learner", "Correct", "Large calls", "Utility", "Less ours", "CPU seconds"], rows)
    )


if __name__ == "__main__":
    main()
