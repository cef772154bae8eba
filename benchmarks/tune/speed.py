"""CPU seconds for one suggestion, and for the answer, after 100 trials with 12 terms.

python -m benchmarks.tune.speed
"""

import importlib
import time

import numpy as np

from benchmarks.tune.trainers import Regulator
from mogp import Tuner


def main() -> None:
    importlib.import_module("mogp.gp.response")  # paid once, and not what is measured

    trainer, rng = Regulator(12, 0), np.random.default_rng(0)
    start = dict.fromkeys(trainer.terms, 1.0)
    tuner = Tuner(start, require=trainer.require, maximize="t0", trials=105)
    for seed in range(100):
        weights = dict(zip(trainer.terms, 10 ** rng.uniform(-1.5, 1.5, 12), strict=True))
        tuner.tell(weights, trainer.train(weights, seed))
    seconds = []
    for seed in range(100, 105):
        began = time.process_time()
        (trial,) = tuner.ask()
        seconds.append(time.process_time() - began)
        tuner.tell(trial, trainer.train(trial.weights, seed))
    began = time.process_time()
    tuner.result()
    print(f"A suggestion: {np.median(seconds):.2f} (slowest of five: {max(seconds):.2f})")
    print(f"The answer, with its checks: {time.process_time() - began:.2f}")


if __name__ == "__main__":
    main()
