"""A trained policy as the dialogue manager of a real system."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Unpack

from mogp.api.policies import Policy, as_policy
from mogp.api.tasks import TaskName, TaskOptions, resolve_dialogue
from mogp.core.weights import Weight
from mogp.dialogue.session import Session
from mogp.learners.storage import require_fit


@dataclass(frozen=True)
class Reply:
    """The system's act, and the reasons for it."""

    act: str  # such as "confirm(food=thai)"; "bye()" ends the dialogue
    action: str  # such as "confirm_food"
    values: dict[str, tuple[float, float]]  # each allowed action's mean and deviation, best first
    belief: dict[str, dict[str, float]]  # slot, value, probability; the rest is on no value


class DialogueManager:
    """Tracks a user's acts and replies with the policy's. The system has opened with `hello()`.

    The task's options default to those that the policy was trained with.
    """

    def __init__(
        self, task: TaskName, policy: Policy | str | PathLike[str], **options: Unpack[TaskOptions]
    ) -> None:
        self._policy = as_policy(policy)
        trained = self._policy._learner.spec
        as_trained: TaskOptions = {
            "setting": str(trained.details.get("setting", "env3")),
            "hang_up": bool(trained.details.get("hang_up", True)),
        }
        self._task = resolve_dialogue(task, "a dialogue manager", **(as_trained | options))
        # Nothing is rewarded here, so the objectives are whatever the policy learned.
        require_fit(trained, self._task.spec.model_copy(update={"objectives": trained.objectives}))
        self.reset()

    @property
    def constraints(self) -> tuple[str, ...]:
        """The slots that users search by."""
        return self._task.coded.constraints

    def reset(self) -> None:
        """Start a new dialogue."""
        self._session = Session(self._task)

    def respond(
        self, heard: str | Sequence[tuple[str, float]], weights: Weight | None = None
    ) -> Reply:
        """Reply to one certain act, or to an N-best list of acts with their probabilities."""
        self._policy._vector(weights)  # refuse bad weights before the belief changes
        observation, mask = self._session.listen(
            [(heard, 1.0)] if isinstance(heard, str) else heard
        )
        mean, std = self._policy.values(observation, weights)
        ranked = sorted(mask.nonzero()[0].tolist(), key=lambda action: -mean[action])
        names = self._policy.actions
        values = {names[action]: (float(mean[action]), float(std[action])) for action in ranked}
        belief = self._session.belief()
        # As in the simulator, the user's goodbye ends the dialogue whatever the policy would do.
        action = names.index("bye") if self._session.user_has_left else ranked[0]
        return Reply(self._session.perform(action), names[action], values, belief)
