"""The checks of a sweep: those of any simulator, and one of the learner's model if it has one."""

from functools import partial

from mogp.decision.case import Case
from mogp.decision.checks import SIMULATOR_CHECKS, CheckFunction
from mogp.decision.findings import Finding
from mogp.learners.model.inspection import Inspection

# Of a change's variance. For a column that is drawn anew at each step, a half is the most there is.
_LEAST_EXPLAINED = 1 / 3
_ADVICE = (
    "Unless that is chance in the task, the policy may be far from the best. Train with a method "
    "of your own, and let mogp tune choose the weights."
)


def sweep_checks(inspection: Inspection | None) -> tuple[CheckFunction, ...]:
    if inspection is None:
        return SIMULATOR_CHECKS
    return (partial(_model_predicts, inspection), *SIMULATOR_CHECKS)


def _model_predicts(inspection: Inspection, case: Case) -> Finding | None:
    """A planner can beat trivial policies and settle, in a model that misses what matters."""
    if not (shares := inspection.explained_changes):
        return None
    missed = sum(share < _LEAST_EXPLAINED for share in shares)
    detail = (
        f"On held-out steps, the model explains over a third of the change in "
        f"{len(shares) - missed} of the observation's {len(shares)} varying columns."
    )
    return Finding("model predicts", 2 * missed <= len(shares), detail, advice=_ADVICE)
