"""Write the synthetic log that `mogp offline offers` reads: retention offers to subscribers."""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 4000
TARGET = Path(__file__).parents[1] / "mogp/corpora/tables/offers.csv"


def main() -> None:
    rng, rows = np.random.default_rng(0), np.arange(ROWS)
    plan = rng.choice(["basic", "family", "business"], ROWS, p=[0.5, 0.3, 0.2])
    months, visits = rng.integers(1, 49, ROWS), rng.poisson(rng.gamma(2, 4, ROWS))
    # An email wakes those who seldom visit. A discount keeps new subscribers, but no business.
    lifts = [0 * rows, 0.2 * (visits < 5), 0.4 * np.exp(-months / 24) * (plan != "business")]
    stays = 0.4 + 0.006 * months + 0.2 * (plan == "business") + np.array(lifts)
    # Today's practice favours the long-standing, who need it least.
    discount = (0.2 + 0.006 * months).round(2)
    chances = np.array([0.7 - discount, np.full(ROWS, 0.3), discount])
    offer = (chances.cumsum(axis=0)[:2] < rng.random(ROWS)).sum(axis=0)
    table = {
        "plan": plan,
        "months": months,
        "visits": pl.Series(visits).scatter(np.flatnonzero(rng.random(ROWS) < 0.03), None),
        "offer": np.array(["nothing", "email", "discount"])[offer],
        "p": chances[offer, rows].round(2),
        "stayed": (rng.random(ROWS) < stays[offer, rows]).astype(int),
        "cost": np.array([0, 1, 10])[offer],
    }
    pl.DataFrame(table).write_csv(TARGET)


if __name__ == "__main__":
    main()
