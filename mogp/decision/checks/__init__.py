"""The checks behind a verdict. Each returns a finding, or None where it does not apply."""

from collections.abc import Callable
from typing import TypeAlias

from mogp.decision.case import Case
from mogp.decision.checks.pick import clear, confirmed, requirements, stable
from mogp.decision.checks.task import episodes_differ, sound
from mogp.decision.checks.training import answers_its_weight, learned, seeds_agree, settled
from mogp.decision.findings import Finding

CheckFunction: TypeAlias = Callable[[Case], Finding | None]

# Causes come before their effects, since the first failure gives the advice.
COMMON_CHECKS: tuple[CheckFunction, ...] = (clear, requirements, stable, confirmed)
SIMULATOR_CHECKS: tuple[CheckFunction, ...] = (
    *(sound, episodes_differ),
    *(learned, settled, seeds_agree, answers_its_weight),
    *COMMON_CHECKS,
)
