"""The task and the learner of the study as published, with each change from ours named."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from mogp.commands.balance.plan import Budget, Plan
from mogp.commands.balance.replicate import Replicate
from mogp.commands.study.as_published.learner import PublishedLearner, PublishedSettings
from mogp.commands.study.as_published.training import train_one_at_a_time
from mogp.core.arrays import Floats
from mogp.dialogue.domain import Domain
from mogp.dialogue.system.observation import ALL_VALUES
from mogp.dialogue.task import DialogueTask
from mogp.learners.base import Learner
from mogp.learners.costs import Costs
from mogp.learners.paper import PaperSettings

# Each change to the task, as the options that make it.
_TASK_CHANGES: dict[str, dict[str, Any]] = {
    "state": {"top_values": ALL_VALUES},
    "single-objective state": {"unscaled_state": True},
    "success": {"last_named": True},
}
# Each change to the learner, as the settings that undo it.
_LEARNER_CHANGES: dict[str, dict[str, Any]] = {
    "updates": {"batch": PaperSettings.model_fields["batch"].default},
    "targets": {"whole_reward": False},
    "testing": {"test_spread": 0},
    "training weights": {"weight_grid": False},
    "acting state": {"acts_without_no_method": False},
}
CHANGES = (*_LEARNER_CHANGES, *_TASK_CHANGES)


def published_plan(domain: Domain, budget: Budget, changes: Collection[str] = CHANGES) -> Plan:
    """A sweep without hang-up. With no `changes` it gives the results of the plain study's."""
    options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    for name, made in _TASK_CHANGES.items():
        options |= made if name in changes else {}
    for name, undone in _LEARNER_CHANGES.items():
        settings |= {} if name in changes else undone
    task = DialogueTask(domain, hang_up=False, **options)
    published = PublishedSettings(**settings)
    plan = Plan.of(task, budget, "paper")
    return replace(
        _PublishedPlan(**vars(plan)),
        learner=PublishedLearner.name,
        new_learner=partial(PublishedLearner, task, published),
        settings=plan.settings.model_copy(update={"learner_settings": published.model_dump()}),
    )


@dataclass(frozen=True, kw_only=True)
class _PublishedPlan(Plan):
    def _replicate(self, number: int) -> Replicate:
        costs = Costs.of(self.pace, self.task.spec, "paper")  # the table lacks this learner
        replicate = _PublishedReplicate(**vars(super()._replicate(number)))
        return replace(replicate, costs=costs, measured_costs=costs)


@dataclass(frozen=True)
class _PublishedReplicate(Replicate):
    def train(self, learner: Learner, weights: Floats | None = None, **hooks: Any) -> None:
        if learner.batch_size > 1:
            super().train(learner, weights, **hooks)
            return
        assert isinstance(learner, PublishedLearner)
        assert self.episodes is not None
        train_one_at_a_time(
            self.task, learner, self.seed, self.episodes, weights, hooks.get("on_batch")
        )
