"""The share of the best gain that a policy gets on ACIC 2016 (Dorie et al. 2019), beside its peers.

    python -m benchmarks.offline.acic [--learners mogp,t-learner] [--splits 3] [--seed 10000]

The covariates are real, and the treatments and outcomes simulated, so each row's true effect is
known. A learner gets 3,600 rows, and decides on the rest at a price of the median effect.

It needs `pip install --no-deps causallib` for the data. The learner causal-forest needs EconML and
not mogp, so it can run in an environment of its own.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier

SETS, TRAINING_ROWS = range(1, 7), 3600


class Split(NamedTuple):
    rows: pl.DataFrame  # the training rows first
    treated: np.ndarray  # of the training rows, like the outcomes
    outcomes: np.ndarray
    price: float
    gains: np.ndarray  # of treating each other row, less the price

    @property
    def numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the others, with a column for each category."""
        table = self.rows.to_dummies(pl.selectors.string()).to_numpy().astype(float)
        return table[:TRAINING_ROWS], table[TRAINING_ROWS:]


def split(number: int, seed: int) -> Split:
    folder = distribution("causallib").locate_file("causallib/datasets/data/acic_challenge_2016")
    rows, drawn = (
        pl.read_csv(f"{folder}/{name}.csv", infer_schema_length=None)
        for name in ("x", f"zymu_{number}")
    )
    order = np.random.default_rng(seed).permutation(len(rows))
    treated, without, with_it, *means = drawn["z", "y0", "y1", "mu0", "mu1"].to_numpy()[order].T
    effects, training = means[1] - means[0], slice(TRAINING_ROWS)
    price, outcomes = float(np.median(effects)), np.where(treated, with_it, without)
    gains = (effects - price)[TRAINING_ROWS:]
    return Split(rows[order], treated[training].astype(int), outcomes[training], price, gains)


def by_mogp(data: Split, *, allow_untried: bool) -> np.ndarray:
    import mogp

    table = data.rows[:TRAINING_ROWS].with_columns(
        z=data.treated, y=data.outcomes, cost=data.treated
    )
    roles = {"action": "z", "objectives": "y,cost", "costs": "cost"}
    policy = mogp.offline(table, **roles, allow_untried=allow_untried).policy
    return np.array(policy.action(data.rows[TRAINING_ROWS:], 1 / (1 + data.price)))


def by_t_learner(data: Split) -> np.ndarray:
    (train, test), arms = data.numbers, [data.treated == arm for arm in (0, 1)]
    models = (HistGradientBoostingRegressor().fit(train[arm], data.outcomes[arm]) for arm in arms)
    without, with_it = (model.predict(test) for model in models)
    return with_it - without > data.price


def by_causal_forest(data: Split) -> np.ndarray:
    from econml.dml import CausalForestDML

    train, test = data.numbers
    forest = CausalForestDML(discrete_treatment=True, n_jobs=1, random_state=0)
    return forest.fit(data.outcomes, data.treated, X=train).effect(test) > data.price


def was_tried(data: Split) -> np.ndarray:
    """Which test rows lie outside the large leaves, of a tree, in which nobody was treated."""
    train, test = data.numbers
    tree = DecisionTreeClassifier(criterion="entropy", min_impurity_decrease=0.003, random_state=0)
    nodes = tree.fit(train, data.treated).tree_
    return ~((nodes.value[:, 0, 1] == 0) & (nodes.n_node_samples >= 100))[tree.apply(test)]


LEARNERS: dict[str, Callable[[Split], np.ndarray]] = {
    "mogp": partial(by_mogp, allow_untried=False),
    "mogp-allow-untried": partial(by_mogp, allow_untried=True),
    "t-learner": by_t_learner,
    "causal-forest": by_causal_forest,
    "truth": lambda data: data.gains > 0,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", default="mogp,mogp-allow-untried,t-learner,truth")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seed", type=int, default=10_000, help="settings were chosen below it")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    splits = [split(number, options.seed + at) for number in SETS for at in range(options.splits)]
    tried, best = (
        list(map(was_tried, splits)),
        np.array([each.gains.clip(0).mean() for each in splits]),
    )
    best = best.reshape(len(SETS), -1).sum(axis=1)
    for name in options.learners.split(","):
        start, treats = time.process_time(), list(map(LEARNERS[name], splits))
        seconds = (time.process_time() - start) / len(splits)
        for label, allowed in (("", [True] * len(splits)), (", only where tried", tried)):
            rows = zip(splits, treats, allowed, strict=True)
            gains = np.array([(data.gains * treat * mask).mean() for data, treat, mask in rows])
            gains = gains.reshape(len(SETS), -1).sum(axis=1)
            # In sets 2 and 3 everyone has the same effect, so there is nothing to gain or lose.
            each = ", ".join(
                f"{n}: {g / b:.1%}" for n, g, b in zip(SETS, gains, best, strict=True) if b > 1e-6
            )
            pooled = gains.sum() / best.sum()
            print(f"{name}{label}: {pooled:.1%} pooled ({each}); {seconds:.1f} CPU s")


if __name__ == "__main__":
    main()
