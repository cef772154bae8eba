"""The checks of a sweep: those of any simulator, and one of the learner's model if it has one."""

from functools import partial

from mogp.decision.case import Case
from mogp.decision.checks import SIMULATOR_CHECKS, CheckFunction
from mogp.decision.findings import Finding
from mogp.learners.model.inspection import Inspection

_ADVICE = (
    "Unless that is chance in the task, the policy may be far from the best. Try another "
    "--learner, or a trainer of your own (--trainer)."
)
_ADD_HISTORY = "Add the last few actions to the observation, or use a recurrent --trainer."


def sweep_checks(inspection: Inspection | None) -> tuple[CheckFunction, ...]:
    if inspection is None:
        return SIMULATOR_CHECKS
    return (partial(_model_predicts, inspection), *SIMULATOR_CHECKS)


def _model_predicts(inspection: Inspection, case: Case) -> Finding | None:
    """A planner can beat trivial policies and settle, in a model that misses what matters."""
    name, shares = "model predicts", inspection.explained_inputs
    if quantity := inspection.delayed:
        detail = (
            f"Earlier actions explain {inspection.explained_by_history[quantity]:.0%} more of a "
            f"quantity that matters ({quantity}) than the model does, so the observation hides a "
            "delay or other state."
        )
        return Finding(name, False, detail, advice=_ADD_HISTORY)
    if not shares:
        return None
    detail = (
        f"On held-out steps, the model explains {min(shares.values()):.0%} of the change in the "
        "observations that the rewards depend on"
        + (f" ({inspection.unpredicted})." if inspection.unpredicted else ", or more.")
    )
    return Finding(name, inspection.predicts, detail, advice=_ADVICE)
