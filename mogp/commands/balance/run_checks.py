"""Checks on a run as a whole: that it is complete, up to date, and did not run out of time."""

from functools import partial

import numpy as np

from mogp.commands.balance.checks import sweep_checks
from mogp.commands.balance.results import Stopping
from mogp.commands.balance.training import LEAST_GAIN
from mogp.decision.case import Case
from mogp.decision.checks import CheckFunction
from mogp.decision.findings import Finding, RemedyKind
from mogp.decision.statistics import pooled_estimate
from mogp.learners.model.inspection import Inspection

_SAME_COMMAND = "Give the run's command again, once any fault is mended. It keeps the other seeds."


def run_checks(
    inspection: Inspection | None,
    stopping: Stopping | None,
    gaps: tuple[str, ...],
    changed_files: tuple[str, ...] = (),
) -> tuple[CheckFunction, ...]:
    """All the checks of `balance`, with causes before their effects."""
    own = (partial(_up_to_date, changed_files), partial(_complete, gaps))
    return (*own, partial(_had_time, stopping), *sweep_checks(inspection))


def _up_to_date(changed_files: tuple[str, ...], case: Case) -> Finding | None:
    if not changed_files:
        return None
    detail = (
        f"The task reads {', '.join(changed_files)}, which has changed since this run, so these "
        "tests are of the task as it was."
    )
    return Finding("up to date", False, detail, RemedyKind.RERUN, fatal=True)


def _complete(gaps: tuple[str, ...], case: Case) -> Finding | None:
    """The seeds that fail or finish last may be the worst ones, so the rest are no fair sample."""
    return Finding("complete", False, " ".join(gaps), advice=_SAME_COMMAND) if gaps else None


def _had_time(stopping: Stopping | None, case: Case) -> Finding | None:
    """Fail if the default budget ran out while the seeds were still improving, beyond chance."""
    if stopping is None:
        return None
    seeds = zip(stopping.steps, stopping.last_gains, strict=True)
    cut_short = sum(steps >= stopping.limit and (gain or 0) >= LEAST_GAIN for steps, gain in seeds)
    gains = np.array([gain or 0 for gain in stopping.last_gains])
    if not cut_short or gains.mean() < LEAST_GAIN:
        return None
    if len(gains) > 1 and not pooled_estimate(gains[None]).exceeds():
        return None
    detail = (
        f"Training reached the default limit of {stopping.limit:,} steps while {cut_short} of the "
        f"{len(gains)} seeds were still improving: utility rose by {gains.mean():.0%} of its range "
        "in the second half."
    )
    advice = "Give a larger --steps. In the same folder, training carries on from where it stopped."
    return Finding("enough training", False, detail, RemedyKind.TRAINING, advice=advice)
