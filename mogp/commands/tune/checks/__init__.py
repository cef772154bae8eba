"""The checks behind the verdict of `tune`. Only fresh trainings can make it "supported"."""

from functools import partial

from mogp.commands.tune.checks import confirming, searching
from mogp.commands.tune.confirmation import ConfirmationResults
from mogp.decision.checks import CheckFunction

# Causes come before their effects, since the first failure gives the advice.
_IF_INFEASIBLE = (searching.check_reach, searching.check_weights_matter)
_USUAL = (
    searching.check_weights_matter,
    searching.check_directions,
    searching.check_episodes,
    searching.check_rule,
    searching.check_range,
    searching.check_convergence,
    confirming.check_crashes,
    confirming.check_seeds,
    confirming.check_prediction,
    confirming.check_requirements,
)


def select_checks(results: ConfirmationResults) -> list[CheckFunction]:
    checks = _IF_INFEASIBLE if results.is_infeasible else _USUAL
    return [partial(check, results) for check in checks]
