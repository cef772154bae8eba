"""A real experiment with gaps and no propensities: cash for collecting a test (Thornton 2008).

    python -m benchmarks.offline.thornton

It needs `pip install causaldata pandas`.
"""

from importlib.metadata import distribution

import pandas as pd

import mogp
from mogp.commands.offline.report import offline_report
from mogp.report.writer import print_report


def main() -> None:
    file = distribution("causaldata").locate_file("causaldata/thornton_hiv/thornton_hiv.dta")
    result = mogp.offline(
        pd.read_stata(str(file)),
        action="tinc",  # the incentive that was offered, which is also the cost
        objectives=["got", "tinc"],
        costs=["tinc"],
        state=["distvct", "age"],
        bins=[0, 0.5, 1, 2],
    )
    print_report(offline_report(result))


if __name__ == "__main__":
    main()
