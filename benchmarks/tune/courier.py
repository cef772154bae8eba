"""`tune` beside Optuna and Ax on a real trainer, with each answer scored on ten fresh seeds.

python -m benchmarks.tune.courier [--keep FOLDER] [--runs 5] [--synthetic] [SEARCH ...]

The trainer is Stable-Baselines3's PPO on a cart that carries a pole, at about 8 CPU seconds a
training. It is `trainers/courier.py`, beside the folder that MOGP_DATA names. Every training is
stored, so the same command carries on. `--synthetic` uses a stand-in that takes no time.
"""

import argparse
import json
import os
import runpy
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import markdown
from benchmarks.tune.hard_cases import NoisyCart
from mogp import Tuner
from mogp.core.digests import short_digest
from mogp.core.files import write_atomically

Train = Callable[[dict, int], dict]
START, CEILINGS = NoisyCart.start, NoisyCart.ceilings
RANGES = {term: (weight / 1000, weight * 1000) for term, weight in list(START.items())[1:]}
BUDGET, SCORING = 15, 10  # trainings
FIRST_RUN = 2000  # the search was developed on runs below this


def stored(train: Train, folder: Path, weights: dict, seed: int) -> dict:
    file = folder / f"{short_digest(json.dumps(weights, sort_keys=True))}-{seed}.json"
    if not file.exists():
        write_atomically(file, json.dumps(train(weights, seed)))
    return json.loads(file.read_text())


def with_tune(train: Train, run: int, budgets: tuple[int, ...]) -> tuple[dict, str]:
    """The answer, and its verdict."""
    require = [f"{name}<={ceiling}" for name, ceiling in CEILINGS.items()]
    with tempfile.TemporaryDirectory() as out:
        for trials in budgets:
            tuner = Tuner(
                START, require=require, maximize="progress", trials=trials, seed=run, out=out
            )
            while asked := tuner.ask():
                tuner.tell(asked[0], train(asked[0].weights, asked[0].seed))
            result = tuner.result() if trials == budgets[-1] else None
    return result.choice.rewards or START, result.choice.verdict


def with_optuna(train: Train, run: int) -> tuple[dict, str]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.GPSampler(
        seed=run, n_startup_trials=5, constraints_func=lambda trial: trial.user_attrs["excess"]
    )
    study, tried = optuna.create_study(direction="maximize", sampler=sampler), []
    study.enqueue_trial({term: START[term] for term in RANGES})
    for number in range(BUDGET):
        trial = study.ask()
        weights = START | {t: trial.suggest_float(t, *ends, log=True) for t, ends in RANGES.items()}
        tried.append((weights, found := means([train(weights, 1000 * run + number + 1)])))
        trial.set_user_attr("excess", excess(found))
        study.tell(trial, found["progress"])
    return best_tried(tried), ""


def with_ax(train: Train, run: int) -> tuple[dict, str]:
    from ax import Client, RangeParameterConfig

    client, tried = Client(random_seed=run), []
    client.configure_experiment(
        [
            RangeParameterConfig(f"w_{term}", ends, "float", scaling="log")
            for term, ends in RANGES.items()
        ]
    )
    client.configure_optimization("progress", [f"{name} <= {x}" for name, x in CEILINGS.items()])
    client.configure_generation_strategy(
        initialize_with_center=False, initialization_random_seed=run
    )
    first = {f"w_{term}": float(START[term]) for term in RANGES}
    asked = {client.attach_trial(first): first}
    for number in range(BUDGET):
        ((index, parameters),) = (client.get_next_trials(1) if number else asked).items()
        weights = START | {term: parameters[f"w_{term}"] for term in RANGES}
        tried.append((weights, found := means([train(weights, 1000 * run + number + 1)])))
        client.complete_trial(index, {name: found[name] for name in ("progress", *CEILINGS)})
    try:
        parameters = client.get_best_parameterization()[0]
    except Exception:  # it names no answer unless its model is sure of the bounds
        return best_tried(tried), ""
    return START | {term: parameters[f"w_{term}"] for term in RANGES}, ""


def means(trainings: list[dict]) -> dict[str, float]:
    return {name: float(np.mean([np.mean(t[name]) for t in trainings])) for name in trainings[0]}


def excess(found: dict[str, float]) -> list[float]:
    return [found[name] / ceiling - 1 for name, ceiling in CEILINGS.items()]


def best_tried(tried: list[tuple[dict, dict]]) -> dict:
    return min(tried, key=lambda each: (max(0, *excess(each[1])), -each[1]["progress"]))[0]


SEARCHES = {
    "tune": partial(with_tune, budgets=(12,)),
    "doubled": partial(with_tune, budgets=(12, 24)),
    "optuna": with_optuna,
    "ax": with_ax,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searches", nargs="*", default=list(SEARCHES))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, default=Path("runs/courier"))
    parser.add_argument("--synthetic", action="store_true")
    options = parser.parse_args()
    script = Path(os.environ.get("MOGP_DATA", "../shared/data")).parent / "trainers" / "courier.py"
    if not options.synthetic:
        if not script.exists():
            print(f"Skipped: there is no {script}. Try --synthetic.")
            return
        real = partial(runpy.run_path(str(script))["train"], each_episode=True)
    print(markdown(["Search", "Run", "Verdict", "Progress", "Effort", "Crash"], []), end="")
    for name in options.searches:
        scores = []
        for run in range(FIRST_RUN, FIRST_RUN + options.runs):
            train = (
                NoisyCart(run).train if options.synthetic else partial(stored, real, options.keep)
            )
            weights, verdict = SEARCHES[name](train, run)
            seeds = range(1000 * run + 500, 1000 * run + 500 + SCORING)  # alike for every search
            scores.append(found := means([train(weights, seed) for seed in seeds]))
            cells = " | ".join(f"{found[each]:.3f}" for each in ("progress", *CEILINGS))
            print(f"| {name} | {run} | {verdict} | {cells} |", flush=True)
        within = [found["progress"] * (max(excess(found)) <= 0) for found in scores]
        print(
            f"| {name} | median | {np.count_nonzero(within)} of {len(within)} within the bounds; "
            f"the others count as 0 | {np.median(within):.3f} | | |",
            flush=True,
        )


if __name__ == "__main__":
    main()
