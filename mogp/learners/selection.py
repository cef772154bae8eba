"""Pick the learner that fits a task, from its spaces and from short trials.

`replay` is exact and quick where observations recur. `model` needs the fewest steps where the
dynamics are smooth and small. `deep` assumes nothing, and needs the most.
"""

import math
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from mogp.core.episodes import Episodes
from mogp.core.task import Task, TaskSpec
from mogp.core.weights import default_grid
from mogp.learners.costs import TRAINING_SECONDS, Costs, Pace
from mogp.learners.loop import train
from mogp.learners.model.coding import size_error
from mogp.learners.model.learner import ModelLearner, ModelSettings
from mogp.learners.registry import make_learner

_MIN_DEEP_STEPS = 100_000
_SMALL_TABLE = 5000  # so few possible observations need no trial
_REPLAY_TRIAL_STEPS, _REPLAY_ROUND_STEPS = 8000, 1000
_MAX_NEW_FRACTION = 0.02  # a table is nearly complete once a round finds no more that is new
_MAX_MODEL_COLUMNS, _MAX_MODEL_OBJECTIVES = 6, 3
_MODEL_TRIAL_STEPS = 600


class LearnerPick(NamedTuple):
    name: str
    reason: str  # a clause that follows "because"
    is_for_small_budget: bool = False  # whether a larger budget might have another learner


def pick_learner(
    task: Task, pace: Pace, steps: int | None = None, episodes: int | None = None
) -> LearnerPick:
    """Pick a learner for a budget of `steps` or `episodes`, or else for the default time.

    The trials have a fixed seed, so every run of a task picks the same learner.
    """
    spec = task.spec
    if spec.structure is not None:
        return LearnerPick("shared", "the task says which of its features bear on each action")
    affordable = round(TRAINING_SECONDS / Costs.of(pace, spec, "deep").training_step)
    steps = steps or round((episodes or 0) * pace.episode_steps) or affordable
    has_few_steps = steps < _MIN_DEEP_STEPS
    if spec.action_box is None:
        if (size := _table_size(spec)) <= _SMALL_TABLE:
            return LearnerPick("replay", f"a table can hold its {size:,.0f} possible observations")
        if has_few_steps and all(column.kind != "real" for column in spec.observation):
            return LearnerPick("replay", "its observations are discrete, and steps are few", True)
        if _observations_recur(task, min(_REPLAY_TRIAL_STEPS, steps, affordable // 50)):
            return LearnerPick("replay", "in a short trial, nearly all its observations recurred")
    if size_error(spec) is not None:
        return LearnerPick("deep", "it is too large for a table or a model of its dynamics")
    if has_few_steps:
        return LearnerPick("model", "there are too few steps for a neural network", True)
    if (columns := len(spec.observation)) > _MAX_MODEL_COLUMNS:
        what = "observations seldom recur" if spec.action_box is None else "actions are continuous"
        too_many = f"{columns} observation columns are too many for a model of its dynamics"
        return LearnerPick("deep", f"its {what}, and {too_many}")
    if (objectives := len(spec.objectives)) > _MAX_MODEL_OBJECTIVES:
        return LearnerPick("deep", f"{objectives} objectives are too many to plan for in a model")
    if _model_predicts(task):
        return LearnerPick("model", "in a short trial, a model predicted its dynamics")
    return LearnerPick("deep", "in a short trial, a model could not predict its dynamics")


def is_small_budget(pace: Pace, episodes: int | None, steps: int | None) -> bool:
    """Return whether a budget that the user gave is too small for `deep` to learn much."""
    return 0 < (steps or (episodes or 0) * pace.episode_steps) < _MIN_DEEP_STEPS


def _table_size(spec: TaskSpec) -> float:
    """Count the observations that the bounds allow."""
    size = 1.0
    for column in spec.observation:
        if column.kind == "real" or column.low is None or column.high is None:
            return math.inf
        size *= column.high - column.low + 1
    return size


def _observations_recur(task: Task, steps: int) -> bool:
    """Return whether `replay`, whose exploration seeks new observations, soon stops finding any."""
    learner = make_learner(task.spec, "replay")
    seen: set[bytes] = set()

    def remember(batch: Episodes) -> None:
        seen.update(row.tobytes() for row in batch.observations)

    round_steps = max(min(_REPLAY_ROUND_STEPS, steps // 2), 1)
    for _ in range(steps // round_steps):
        known = len(seen)
        train(task, learner, seed=0, steps=round_steps, on_batch=remember)
        new_fraction = (len(seen) - known) / round_steps
        if new_fraction <= _MAX_NEW_FRACTION:
            return True
        if known and new_fraction > 0.5:  # they are continuous, or far too many
            break
    return False


def _model_predicts(task: Task) -> bool:
    """Fit `model`'s dynamics to a few steps, with little planning, and test them on new steps."""
    learner = ModelLearner(task.spec, ModelSettings.checked({"planning": 0.01}, ""))
    some_weights = default_grid(len(task.spec.objectives))[:3]
    with threadpool_limits(1):  # as in every job, so that sums round alike on any machine
        train(task, learner, seed=0, steps=_MODEL_TRIAL_STEPS)
        return learner.inspect(task, some_weights, 0).predicts
