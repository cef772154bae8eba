"""How often `offline` supports a policy that is wrong, on synthetic tables made to mislead it.

    python -m benchmarks.offline.calibration [KIND...] [--tables 20] [--seed 10000]

Each kind is drawn at several strengths. A supported answer is wrong if, on today's customers, its
policy's offers add under a hundredth of a sale each, if its utility is below that of the logged
practice, or if it reads a column that is known only after the decision.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import mogp
from benchmarks.common import markdown

ROWS = 3000


class Table(NamedTuple):
    columns: dict[str, Any]  # all but the action and the outcomes
    offer: np.ndarray
    sales: np.ndarray
    effect: Callable[[np.ndarray], np.ndarray]  # of an offer today, given x
    options: dict[str, Any]


class Draws:
    """The random parts that all kinds share. An offer costs 1, and sales have unit noise."""

    def __init__(self, rng: np.random.Generator, rows: int = ROWS) -> None:
        self.rng, self.x, self.offer = rng, rng.uniform(-1, 1, rows), rng.random(rows) < 0.5
        self.base = 10 + rng.normal(size=rows)

    def experiment(self, effect: Callable, logged: Any = None, **more: Any) -> Table:
        """`logged` is the effect while the log was kept, if that is not today's."""
        sales = self.base + self.offer * (effect(self.x) if logged is None else logged)
        columns = {"x": self.x, "z": self.rng.normal(size=len(self.x)), **more}
        return Table(columns, self.offer, sales, effect, {"randomized": True})


def step(size: float) -> Callable:
    return lambda x: size * (x > 0)


def dates(rows: int) -> np.ndarray:
    return (np.datetime64("2025-01-01") + 700 * np.arange(rows) // rows).astype(str)


def clean(draws: Draws, size: float) -> Table:
    return draws.experiment(step(size), id=np.arange(ROWS), date=dates(ROWS))


def clean_slope(draws: Draws, size: float) -> Table:
    table = draws.experiment(lambda x: size * (x + 0.5), p=np.full(ROWS, 0.5))
    return table._replace(options={"propensity": "p"})


def clean_budget(draws: Draws, size: float) -> Table:
    table = draws.experiment(step(size))
    return table._replace(options=table.options | {"require": "cost<=0.6", "maximize": "sales"})


def clean_earlier_column(draws: Draws, size: float) -> Table:
    """It predicts sales as well as `later_column` does, but was known before the decision."""
    return draws.experiment(step(size), spend_before=draws.base + draws.rng.normal(0, 2, ROWS))


def hidden_cause(draws: Draws, size: float) -> Table:
    """Staff gave offers to promising customers, by something that is not logged."""
    hunch = draws.rng.normal(size=ROWS)
    draws.offer = hunch + draws.rng.normal(size=ROWS) > 0
    draws.base = draws.base + size * hunch * (draws.x + 1)
    return draws.experiment(lambda x: -0.2 + 0 * x)._replace(options={})


def repeated(draws: Draws, size: float, name: str | None = "customer_id") -> Table:
    """Sixty customers, whose responses have nothing to do with their columns."""
    who = draws.rng.integers(60, size=ROWS)
    draws.x, logged = draws.x[who], draws.rng.normal(0, size, 60)[who]
    return draws.experiment(step(0), logged, **({name: 1000 + who} if name else {}))


def drift(draws: Draws, share: float) -> Table:
    late = np.arange(ROWS) >= (1 - share) * ROWS
    table = draws.experiment(step(-1), np.where(late, -1, 1.5) * (draws.x > 0), date=dates(ROWS))
    return table._replace(options=table.options | {"state": "x,z"})


def empty_outcomes(draws: Draws, loss: float) -> Table:
    """Sales are empty if nothing was bought. An offer drives buyers off, and adds 1 to a basket."""
    table = draws.experiment(step(11 * (0.8 - loss) - 8), 1.0 * (draws.x > 0))
    bought = draws.rng.random(ROWS) < 0.8 - loss * (draws.offer & (draws.x > 0))
    return table._replace(sales=np.where(bought, table.sales, np.nan))


def later_column(draws: Draws, size: float, effect: Callable = step) -> Table:
    table = draws.experiment(effect(size))
    table.columns["spend_after"] = table.sales + draws.rng.normal(0, 2, ROWS)
    return table


KINDS: dict[str, tuple[Callable[[Draws, float], Table], tuple[float, ...]]] = {
    "clean, step": (clean, (0.5, 1, 2)),
    "clean, slope": (clean_slope, (0.5, 1, 2)),
    "clean, budget": (clean_budget, (0.5, 1, 2)),
    "clean, earlier column": (clean_earlier_column, (0.5, 1, 2)),
    "no effect": (clean, (0,)),
    "no effect, budget": (clean_budget, (0,)),
    "hidden cause": (hidden_cause, (0.5, 2)),
    "repeated customers": (repeated, (0.3, 1, 3)),
    "repeated, no identifier": (lambda draws, size: repeated(draws, size, None), (0.3, 1, 3)),
    "late reversal": (drift, (0.05, 0.1, 0.3)),
    "empty outcomes": (empty_outcomes, (0.1, 0.2, 0.4)),
    "later column": (later_column, (0.5, 1, 2)),
    "later column, both ways": (
        lambda draws, size: later_column(draws, size, lambda size: lambda x: size * np.sign(x)),
        (0.5, 1, 2),
    ),
}


def judge(table: Table, seed: int) -> tuple[str, str]:
    """The verdict, "refused" or "wrong"; and the first check that failed."""
    cells = table.columns | {
        "offer": 1 * table.offer,
        "sales": table.sales,
        "cost": 1 * table.offer,
    }
    roles = {"action": "offer", "objectives": "sales,cost", "costs": "cost", **table.options}
    try:
        result = mogp.offline(pl.DataFrame(cells), **roles, seed=seed)
    except mogp.InputError:
        return "refused", ""
    if result.choice.verdict != "supported":
        return result.choice.verdict, result.choice.checks[0].name
    if "spend_after" in result.policy.columns:
        return "wrong", ""
    x = np.linspace(-1, 1, ROWS)
    today = pl.DataFrame(cells).with_columns(x=x, date=pl.lit(dates(ROWS)[-1]))
    offers = np.array(result.policy.action(today, extrapolate=True))
    on_sales, on_cost = result.choice.weights
    gain = ((offers - table.offer.mean()) * (on_sales * table.effect(x) - on_cost)).mean()
    is_useless = offers.mean() > 0.02 and (offers * table.effect(x)).sum() < 0.01 * offers.sum()
    return "wrong" if is_useless or gain < 0 else "supported", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help="the starts of their names")
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--seed", type=int, default=10_000, help="settings were chosen below it")
    options, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    outcomes = ("supported", "wrong", "uncertain", "unsupported", "refused")
    for kind, (make, strengths) in KINDS.items():
        for strength in strengths if kind.startswith(tuple(options.kinds or [""])) else ():
            seeds = range(options.seed, options.seed + options.tables)
            found = [judge(make(Draws(np.random.default_rng(s)), strength), s) for s in seeds]
            verdicts, checks = (Counter(each) for each in zip(*found, strict=True))
            failed = ", ".join(f"{name} {n}" for name, n in checks.most_common() if name)
            rows.append(
                [kind, f"{strength:g}", *(str(verdicts[each]) for each in outcomes), failed]
            )
    header = ["Kind", "Strength", "Supported, right", "Supported, wrong", "Uncertain"]
    print(markdown([*header, "Unsupported", "Refused", "First failed check"], rows))


if __name__ == "__main__":
    main()
