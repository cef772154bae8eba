"""`offline` on real public data: two experiments, and two sets of observations.

    python -m benchmarks.offline.public

It needs `pip install --no-deps causaldata causallib`, and pandas.
"""

from collections.abc import Iterator
from importlib.metadata import distribution
from typing import Any

import pandas as pd

import mogp
from mogp.commands.offline.answer import headline


def stata(name: str) -> pd.DataFrame:
    return pd.read_stata(
        str(distribution("causaldata").locate_file(f"causaldata/{name}/{name}.dta"))
    )


def analyses() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    offer = {"action": "tinc", "objectives": "got,tinc", "costs": "tinc", "bins": [0, 0.5, 1, 2]}
    offer |= {"state": "distvct,age", "user": "villnum", "randomized": True}
    yield "Thornton (2008)", stata("thornton_hiv"), offer

    trial = stata("nsw_mixtape").drop(columns="data_id").eval("cost = treat")
    training = {"action": "treat", "objectives": "re78,cost", "costs": "cost"}
    yield "LaLonde (1986), the experiment", trial, training | {"randomized": True}
    survey = stata("cps_mixtape").drop(columns="data_id").eval("cost = treat")
    mixed = pd.concat([trial[trial.treat == 1], survey])
    yield "LaLonde, survey controls, no prior earnings", mixed, training | {"ignore": "re74,re75"}

    nhefs = pd.read_csv(
        distribution("causallib").locate_file("causallib/datasets/data/nhefs/NHEFS.csv")
    )
    columns = ["qsmk", "death", "age", "sex", "wt71", "smokeintensity", "smkintensity82_71"]
    yield "NHEFS", nhefs[columns], {"action": "qsmk", "objectives": "death", "costs": "death"}


def main() -> None:
    for name, table, options in analyses():
        result = mogp.offline(table, **options)
        print(f"{name}: {headline(result)}.\n  {result.comparison}")
        for check in result.choice.checks:
            if not check.passed:
                print(f"  Failed ({check.name}): {check.detail}")
        for effect in result.effects:
            name, gap = next(iter(effect.differences.items()))
            print(f"  Always {effect.action}: {name} {gap.mean:+.3g}, p = {gap.p_value:.2g}")


if __name__ == "__main__":
    main()
