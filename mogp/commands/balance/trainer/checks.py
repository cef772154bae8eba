"""The checks and remedies of a run with the user's own trainer or policies."""

from mogp.commands.balance.remedies import remedies
from mogp.commands.balance.results import RunSettings
from mogp.commands.balance.run_checks import run_checks
from mogp.commands.balance.trainer.results import LEARNER
from mogp.core.commands import with_options
from mogp.decision.checks import CheckFunction
from mogp.decision.checks.training import answers_its_weight, seeds_agree, settled
from mogp.decision.evidence import Sweep
from mogp.decision.findings import Remedy, RemedyKind
from mogp.decision.results import Criteria

_TRAIN = "Train for longer, over another --range of weights, or with more --seeds."


def trainer_checks(
    criteria: Criteria, gaps: tuple[str, ...], changed_files: tuple[str, ...] = ()
) -> list[CheckFunction]:
    """The usual checks, less those that do not bear on an answer about one tested policy.

    Its outcomes were measured, whether or not its training had converged or other seeds agree.
    Under the constraints rule, the weights are only a setting of that policy: other weights that
    earn more utility either break a requirement or do less for the goal.
    """
    dropped = [settled, seeds_agree, *[answers_its_weight] * (criteria.rule == "constraints")]
    usual = run_checks(None, None, gaps, changed_files, learner=LEARNER)
    return [check for check in usual if check not in dropped]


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
    more_tests = found.get(RemedyKind.TESTS, Remedy()).command
    seeds = None if trainer is None else settings.seeds
    found[RemedyKind.TESTS] = Remedy(
        "Raise --eval-episodes.", with_options(more_tests, seeds=seeds)
    )
    return found
