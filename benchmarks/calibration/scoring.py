"""What the suite records of one run, whatever its source."""

from typing import NamedTuple

REGRET = 0.1  # of what is truly at stake at the chosen weights


class Audit(NamedTuple):
    verdict: str
    wrong: bool  # whatever the verdict
    covered: float  # the share of the curve's 95% intervals that hold the true mean
    failed: list[str]
