"""`tune` beside Optuna and random search: the regret of the answer after each number of trainings.

python -m benchmarks.tune.regret [--keep FOLDER] [--only walker,assistant]
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.common import markdown
from benchmarks.tune.trainers import Trainer, make_trainer
from mogp.api.tune import Tuner

FAMILIES = ("regulator-2", "regulator-4", "regulator-8", "walker", "assistant")
INSTANCES = range(20)  # the search was tuned on instances from 100 on
SHOWN = (6, 12, 24, 48)
NAMES = {"mogp": "`tune`", "gp": "Optuna GP", "tpe": "Optuna TPE", "random": "Random"}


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


def regrets(family: str, search: str, keep: Path | None) -> np.ndarray:
    """(instances, trainings)"""
    file = keep and keep / f"{family}-{search}.json"
    if file and file.exists():
        return np.array(json.loads(file.read_text()), float)
    found = []
    for instance in INSTANCES:
        trainer = make_trainer(family, instance)
        if search == "mogp":
            found.append(our_regrets(trainer, 24))
        else:
            from benchmarks.tune.peers import peer_answers

            found.append(list(map(trainer.regret, peer_answers(search, trainer, SHOWN[-1]))))
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(found))
    return np.array(found, float)


def needed(peers: list[np.ndarray], regret: float) -> str:
    """The fewest trainings after which any peer's median regret is as low."""
    counts = [int(np.argmax(peer <= regret)) + 1 for peer in peers if peer.min() <= regret]
    return str(min(counts)) if counts else f"over {min(map(len, peers))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="store each finished search here, and reuse it")
    parser.add_argument("--only", default=",".join(FAMILIES), help="the families to run")
    options = parser.parse_args()
    rows, savings = [], []
    for family in options.only.split(","):
        found = {search: regrets(family, search, options.keep) for search in NAMES}
        medians = {search: np.median(each, axis=0) for search, each in found.items()}
        for search, median in medians.items():
            cells = [f"{median[n - 1]:.3f}" if n <= len(median) else "" for n in SHOWN]
            worst = np.quantile(found[search][:, 11], 0.9, method="inverted_cdf")
            rows.append([family, NAMES[search], *cells, f"{worst:.3f}"])
        ours, *peers = medians.values()
        savings.append([family, *(needed(peers, ours[n - 1]) for n in SHOWN[:3])])
    print(markdown(["Family", "Search", *map(str, SHOWN), "12, 90th percentile"], rows))
    print(markdown(["Family", *(f"To match `tune` at {n}" for n in SHOWN[:3])], savings))


if __name__ == "__main__":
    main()
