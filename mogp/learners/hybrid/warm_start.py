"""Any logs that the hybrid learner reads, as a warm start for a task's own learner."""

from dataclasses import replace
from os import PathLike

import numpy as np

from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.core.task import Task, TaskSpec
from mogp.corpora.corpus import Corpus
from mogp.corpora.mapping.episodes import map_corpus
from mogp.corpora.step_logs import StepLog, joined
from mogp.dialogue.scenario import Scenario
from mogp.learners.hybrid.baseline import imitate
from mogp.learners.hybrid.logs import load_logs
from mogp.learners.warm_start import WarmStart

_PSEUDO_PER_STEP = 0.3  # pseudo-observations for each logged step
_KEPT_SUCCESS = 0.8  # an unlikely action is credited with this fraction of the logged success


def read_warm_start(logs: str | PathLike[str], task: Task) -> WarmStart:
    """Read any logs that `hybrid` does as episodes of this task, and fit their behaviour model."""
    return warm_start_from(load_logs(logs), task)


def warm_start_from(logs: Corpus | StepLog, task: Task) -> WarmStart:
    if isinstance(logs, StepLog):
        for part in ("env_id", "actions", "observation", "objectives"):
            if getattr(logs.spec, part) != getattr(task.spec, part):
                raise InputError(
                    f"{logs.name} was logged on {logs.spec.name}, and differs from this task, "
                    f"{task.spec.name}, in its {part}"
                )
        return WarmStart(logs.episodes, imitate(logs).probabilities, logs.episodes)
    if not isinstance(task, Scenario):
        raise InputError(f"{logs.name} holds dialogue acts, and {task.spec.name} is no dialogue")
    log = map_corpus(logs, task)
    start = WarmStart(log.episodes, imitate(log).probabilities, None, notes=log.notes)
    if logs.success() is None:
        note = "The logs have no outcome, so they only guide the exploration."
        return replace(start, notes=(*log.notes, note))
    return replace(start, taught=_add_pessimistic_steps(start, log.spec))


def _add_pessimistic_steps(start: WarmStart, spec: TaskSpec) -> Episodes:
    """The logged episodes, and one-step pseudo-observations of the actions that S finds unlikely.

    Real systems hardly explore, so a Q of their logs alone prefers actions that they never tried.
    As in the hybrid policy, such an action is taken to be worth less than the logged one: it wastes
    a turn and loses some success. Hanging up is known to cost a turn and no more.
    """
    logged, names = start.episodes, np.array(spec.objectives.names)
    likely = start.narrowed(logged.observations, logged.masks, 0)
    likely[np.arange(len(likely)), logged.actions] = 1
    unlikely = np.random.default_rng(0).permutation(np.argwhere(logged.masks > likely))
    steps, actions = unlikely[: round(_PSEUDO_PER_STEP * len(likely))].T
    returns = logged.returns(1.0)[steps] * np.where(names == "success", _KEPT_SUCCESS, 1)
    returns[actions == spec.actions.index("bye")] = 0
    pseudo = Episodes(
        observations=logged.observations[steps],
        masks=likely[steps],
        actions=actions,
        rewards=returns + (names == "turns") * spec.objectives.scales,
        lengths=np.ones(len(steps), int),
        weights=logged.step_weights[steps],
        terminated=np.ones(len(steps), bool),
        final_observations=logged.observations[steps],
        final_masks=likely[steps],
    )
    return joined([pseudo, replace(logged, masks=likely)])
