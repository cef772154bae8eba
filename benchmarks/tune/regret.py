"""`tune` beside Optuna and random search: the regret of the answer after some trainings.

python -m benchmarks.tune.regret [--keep FOLDER] [--searches mogp,gp] [FAMILY ...]
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.common import markdown
from benchmarks.tune.trainers import Trainer, make_trainer
from mogp import Tuner
from mogp.core.arrays import Floats

FAMILIES = ("regulator-2", "regulator-4", "regulator-8", "walker", "assistant")
INSTANCES = range(1000, 1020)  # the search was tuned on instances below 1000
SHOWN = (6, 12, 24, 48)
NAMES = {"mogp": "`tune`", "gp": "Optuna GP", "tpe": "Optuna TPE", "random": "Random"}
BUDGETS = {"mogp": 12, "gp": 24, "tpe": 48, "random": 48}


def our_regrets(trainer: Trainer, budget: int) -> list[float | None]:
    """None at the budgets that are not shown. The seeds are those that the peers get."""
    tuner = Tuner(
        dict.fromkeys(trainer.terms, 1.0),
        require=trainer.require,
        maximize=trainer.outcomes[0],
        confidence=0.5,
        trials=budget,
        seed=trainer.instance,
    )
    regrets: list[float | None] = []
    for seed in range(budget):
        (trial,) = tuner.ask()
        tuner.tell(trial, trainer.train(trial.weights, seed))
        choice = tuner.result().choice if seed + 1 in SHOWN else None
        # Saying that nothing meets the requirements is always wrong here.
        regrets.append(choice and (trainer.regret(choice.rewards) if choice.rewards else np.inf))
    return regrets


def regrets(family: str, search: str, keep: Path | None) -> Floats:
    """(instances, trainings)"""
    file = keep and keep / f"{family}-{search}.json"
    if file and file.exists():
        return np.array(json.loads(file.read_text()), float)
    trainers = [make_trainer(family, instance) for instance in INSTANCES]
    if search == "mogp":
        found = [our_regrets(trainer, BUDGETS[search]) for trainer in trainers]
    else:
        from benchmarks.tune.peers import peer_answers

        found = [list(map(t.regret, peer_answers(search, t, BUDGETS[search]))) for t in trainers]
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(found))
    return np.array(found, float)


def needed(peers: list[Floats], regret: float) -> str:
    """The fewest trainings after which any peer's median regret is as low."""
    followed = min(map(len, peers))
    reached = np.min([peer[:followed] for peer in peers], axis=0) <= regret
    return str(reached.argmax() + 1) if reached.any() else f"over {followed}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--searches", default=",".join(NAMES))
    parser.add_argument("--keep", type=Path, help="store each finished search here, and reuse it")
    options = parser.parse_args()
    rows, savings = [], []
    for family in options.families:
        medians = {}
        for search in options.searches.split(","):
            found = regrets(family, search, options.keep)
            median = medians[search] = np.median(found, axis=0)
            cells = [f"{median[n - 1]:.3f}" if n <= len(median) else "" for n in SHOWN]
            worst = np.quantile(found[:, 11], 0.9, method="inverted_cdf")
            rows.append([family, NAMES[search], *cells, f"{worst:.3f}"])
        if (ours := medians.pop("mogp", None)) is not None and medians:
            savings.append([family, *(needed([*medians.values()], ours[n - 1]) for n in SHOWN[:2])])
    print(markdown(["Family", "Search", *map(str, SHOWN), "12, 90th percentile"], rows))
    print(markdown(["Family", *(f"To match `tune` at {n}" for n in SHOWN[:2])], savings))


if __name__ == "__main__":
    main()
