"""Checks on a run as a whole: that it is complete, up to date, and did not run out of time."""

from functools import partial

import numpy as np

from mogp.commands.balance.checks import sweep_checks
from mogp.commands.balance.early_stopping import MIN_GAIN
from mogp.commands.balance.results import Stopping
from mogp.decision.case import Case
from mogp.decision.checks import CheckFunction
from mogp.decision.criteria import make_criteria
from mogp.decision.findings import Finding, RemedyKind
from mogp.decision.rules import make_rule
from mogp.learners.model.inspection import Inspection

_PLAN_FOR_EACH_WEIGHT = ("replay", "model")  # they maximise the weighted reward as they act
_SAME_COMMAND = "The same command does what is missing. If you change the task first, add --force."


def run_checks(
    inspection: Inspection | None,
    stopping: Stopping | None,
    gaps: tuple[str, ...],
    changed_files: tuple[str, ...] = (),
    learner: str | None = None,
) -> tuple[CheckFunction, ...]:
    """All the checks of `balance`, with causes before their effects."""
    own = (partial(_up_to_date, changed_files), partial(_complete, gaps))
    conditioning = () if learner in (None, *_PLAN_FOR_EACH_WEIGHT) else (_responds_to_weights,)
    return (*own, partial(_had_time, stopping), *sweep_checks(inspection), *conditioning)


def _responds_to_weights(case: Case) -> Finding | None:
    """Fail if requirements picked from a flat curve. The other rules report that themselves.

    A network can learn one compromise and ignore its weights. That looks just like a task with no
    trade-off, and other weights might have served the user's goal far better.
    """
    if case.pick.row is None or case.rule.criteria.rule != "constraints":
        return None
    knee = make_rule(case.evidence, make_criteria(case.sweep.objectives, rule="knee"))
    if knee.pick.status != "flat":
        return None
    detail = (
        "No weight gives up one objective for another, beyond chance. Either the task has no "
        "trade-off, or the policy ignores its weights and a better one exists."
    )
    return Finding("trade-off found", False, detail, RemedyKind.LEARNER)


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
    """Fail if the default budget ran out while at least half of the seeds were still improving."""
    if stopping is None:
        return None
    seeds = zip(stopping.steps, stopping.last_gains, strict=True)
    cut_short = sum(steps >= stopping.limit and (gain or 0) >= MIN_GAIN for steps, gain in seeds)
    gains = np.array([gain or 0 for gain in stopping.last_gains])
    if 2 * cut_short < len(gains) or gains.mean() < MIN_GAIN:
        return None
    detail = (
        f"Training reached the default limit of {stopping.limit:,} steps while {cut_short} of the "
        f"{len(gains)} seeds were still improving: utility rose by {gains.mean():.0%} of its range "
        "in the second half."
    )
    advice = "Give a larger --steps. In the same folder, training carries on from where it stopped."
    return Finding("enough training", False, detail, RemedyKind.TRAINING, advice=advice)
