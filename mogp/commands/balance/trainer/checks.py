"""The checks and remedies of a run with the user's own trainer or policies."""

import numpy as np

from mogp.commands.balance.remedies import remedies
from mogp.commands.balance.results import RunSettings
from mogp.commands.balance.run_checks import run_checks
from mogp.core.commands import with_options
from mogp.decision.case import Case
from mogp.decision.checks import CheckFunction
from mogp.decision.checks.training import answers_its_weight, seeds_agree, settled
from mogp.decision.evidence import Sweep
from mogp.decision.findings import Finding, Remedy, RemedyKind
from mogp.decision.results import Criteria
from mogp.decision.statistics import pooled_estimate

_TRAIN = "Have your trainer train for longer, or narrow the weights' --range."


def trainer_checks(
    gaps: tuple[str, ...], changed_files: tuple[str, ...] = ()
) -> list[CheckFunction]:
    """The usual checks, for an answer that is about the very policies that were tested.

    So it does not matter whether their training had converged, which only the trainer can tell,
    and one policy is enough.
    """
    replaced: dict[CheckFunction, list[CheckFunction]] = {
        settled: [],
        seeds_agree: [lambda case: seeds_agree(case) if len(case.sweep.totals) > 1 else None],
        answers_its_weight: [_responds, answers_its_weight],
    }
    usual = run_checks(None, None, gaps, changed_files)
    return [check for each in usual for check in replaced.get(each, [each])]


def trainer_remedies(
    command: str | None,
    settings: RunSettings,
    criteria: Criteria,
    sweep: Sweep,
    trainer: str | None,
) -> dict[RemedyKind, Remedy]:
    """`trainer` is its name, or None for policies that were trained elsewhere."""
    found = remedies(command, settings, criteria, sweep)
    found |= dict.fromkeys((RemedyKind.TRAINING, RemedyKind.LEARNER), Remedy(_TRAIN))
    if sweep.terms:
        other = Remedy("Train over other weights, with --start and --range.")
        found |= dict.fromkeys((RemedyKind.HIGHER, RemedyKind.LOWER), other)
    if trainer is None:
        found[RemedyKind.SEEDS] = Remedy("Give more policies, trained with other seeds.")
        more = with_options(found.get(RemedyKind.TESTS, Remedy()).command, seeds=None)
        found[RemedyKind.TESTS] = Remedy("Raise --eval-episodes, or give more policies.", more)
    return found


def _responds(case: Case) -> Finding | None:
    """Check that the weights change some outcome.

    The sweep finds each objective's best and worst weights, and the fresh episodes compare them.
    """
    sweep, fresh = case.sweep, case.evidence.fresh
    if fresh is None or len(sweep.grid) == 1:
        return None
    ends = zip(sweep.means.argmax(axis=0), sweep.means.argmin(axis=0), strict=True)
    gaps = [
        pooled_estimate(fresh.values[:, high, :, at] - fresh.values[:, low, :, at], fresh.design)
        for at, (high, low) in enumerate(ends)
    ]
    least = 1e-9 * np.abs(sweep.means).max(axis=0)
    if any(gap.exceeds(small, tries=len(gaps)) for gap, small in zip(gaps, least, strict=True)):
        return Finding(
            "weights matter", True, "The outcomes change with the weights, beyond chance."
        )
    detail = (
        "No outcome changes with the weights, beyond chance: either the policy ignores them, or "
        "nothing is traded off over their range."
    )
    advice = "Have your trainer train for longer, or widen the weights' --range."
    return Finding("weights matter", False, detail, advice=advice)
