"""A trained policy as the dialogue manager of a real system."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np

from mogp.core.acts import Act
from mogp.core.arrays import Floats, Masks
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError
from mogp.core.files import absolute_path, require_writable
from mogp.core.task import TaskSpec
from mogp.core.weights import Weight, weight_vector
from mogp.corpora.corpus import Hypothesis, LoggedDialogue, LoggedTurn
from mogp.corpora.dialogue_logs import append_dialogue
from mogp.corpora.json_lines import read_lines
from mogp.dialogue.notation import read_act
from mogp.dialogue.session import Session
from mogp.dialogue.settings import SETTINGS, Setting
from mogp.dialogue.simulator import COUNTS
from mogp.learners.live import LiveEpisode
from mogp.learners.storage import require_fit
from mogp.policies.hybrid import HybridPolicy
from mogp.policies.hybrid_control import control
from mogp.policies.live import LivePolicy
from mogp.policies.loading import load_any_policy
from mogp.policies.policy import Policy
from mogp.tasks import TaskName, TaskOptions, resolve_dialogue

_OPENING = LoggedTurn("system", (Act("hello"),))


@dataclass(frozen=True)
class Reply:
    """The system's act, and the reasons for it."""

    act: str  # such as "confirm(food=thai)"; "bye()" ends the dialogue
    action: str  # such as "confirm_food"
    values: dict[str, tuple[float, float]]  # each allowed action's Q mean and std, best first
    belief: dict[str, dict[str, float]]  # belief[slot][value]; the rest of 1 is on "no value"


class DialogueManager:
    """Tracks a user's acts and replies with the policy's. The system has opened with `hello()`.

    With `learn`, it explores cautiously, and `finish` updates the policy in place: the object, and
    the file if it was given as one. What others add to that file meanwhile is kept.
    `log` names a .jsonl file to which each dialogue is added.
    The task's options default to those that the policy was trained with.
    """

    def __init__(
        self,
        task: TaskName,
        policy: Policy | HybridPolicy | str | PathLike[str],
        *,
        learn: bool = False,
        log: str | PathLike[str] | None = None,
        **options: Unpack[TaskOptions],
    ) -> None:
        policy_file = absolute_path(policy) if isinstance(policy, str | PathLike) else None
        log = absolute_path(log)
        self.policy = loaded = load_any_policy(policy)
        trained = loaded._learner.spec if isinstance(loaded, Policy) else loaded._header.task
        self._task = resolve_dialogue(task, "a dialogue manager", **_options_of(trained) | options)
        if isinstance(loaded, HybridPolicy):
            self._control = control(loaded, self._task)
            self._objectives = self._control.objectives
        else:
            # The task rewards nothing here, so the objectives are whatever the policy learned.
            self._objectives = loaded._learner.spec.objectives
            spec = self._task.spec.model_copy(update={"objectives": self._objectives})
            require_fit(loaded._learner.spec, spec)
        self._live_policy = LivePolicy(_require_learnable(loaded), policy_file) if learn else None
        self._log = None if log is None else _require_dialogue_log(log)
        with announce_compilation():  # now, so that no user waits for it
            Session(self._task).listen([(Act("null"), 1.0)])
        self._start_dialogue()

    @property
    def constraints(self) -> tuple[str, ...]:
        """The slots that users search by."""
        return self._task.coded.constraints

    def respond(
        self, heard: str | Sequence[tuple[str, float]], weights: Weight | None = None
    ) -> Reply:
        """Reply to one certain act, or to an N-best list of acts with their probabilities."""
        if self._is_over and self._live_policy is not None:
            raise InputError("this dialogue is over: call finish(success=...) or reset()")
        vector = self._vector(weights)  # refuse bad weights before the belief changes
        scored = [(heard, 1.0)] if isinstance(heard, str) else heard
        hypotheses = [(read_act(text), score) for text, score in scored]
        observation, mask = self._session.listen(hypotheses)
        best, *others = (Hypothesis((act,), float(score)) for act, score in hypotheses)
        self._turns.append(LoggedTurn("user", *best, alternatives=tuple(others)))
        action, mean, std = self._choose_action(observation, mask, vector)
        belief = self._session.belief()
        names = self._task.spec.actions
        # As in the simulator, the user's goodbye ends the dialogue whatever the policy would do.
        action = names.index("bye") if self._session.user_has_left else action
        act = self._session.perform(action)
        self._turns.append(LoggedTurn("system", (read_act(act),)))
        self._repeats.append(int(self._session.system.repeats))
        self._is_over: bool = names[action] == "bye"
        ranked = sorted(np.flatnonzero(mask & ~np.isnan(mean)).tolist(), key=lambda i: -mean[i])
        values = {names[i]: (float(mean[i]), float(std[i])) for i in ranked}
        return Reply(act, names[action], values, belief)

    def finish(self, success: bool | None = None, *, user: str = "") -> None:
        """End the dialogue, and start a new one. The policy learns only if `success` is given.

        `user` names the caller in the log, so that cross-validation keeps their dialogues together.
        """
        if success not in (None, False, True):
            raise InputError(f"success must be True, False or None, not {success!r}")
        try:
            if self._repeats and self._log is not None:
                outcome = {} if success is None else {"success": float(success)}
                append_dialogue(self._log, LoggedDialogue(str(user), "", (*self._turns,), outcome))
            if self._repeats and self._live_policy is not None and success is not None:
                self._live_policy.learn(self._episode.finish(self._rewards(success)))
        finally:  # a full disk must not leave the next user in this one's dialogue
            self._start_dialogue()

    def reset(self) -> None:
        """Start a new dialogue. The last one ends with its success unknown."""
        self.finish()

    def _start_dialogue(self) -> None:
        self._session, self._turns = Session(self._task), [_OPENING]
        self._is_over = False
        self._repeats: list[int] = []  # the system's running count of repeats, at each reply
        if self._live_policy is not None:
            bye = self._task.spec.actions.index("bye")
            self._episode = LiveEpisode(self._live_policy.policy._learner, bye)

    def _vector(self, weights: Weight | str | None) -> Floats | None:
        """The checked weights. None stands for the reward that a hybrid policy was logged with."""
        vector = None if weights is None else weight_vector(weights, len(self._objectives))
        return self.policy._vector(vector)[0] if isinstance(self.policy, Policy) else vector

    def _starting_weights(self, weights: str | None) -> Floats | None:
        """The weights given, or else the policy's own, or else equal ones."""
        if not weights and isinstance(self.policy, Policy) and self.policy.weights is None:
            return np.full(len(self._objectives), 1 / len(self._objectives))
        return self._vector(weights or None)

    def _choose_action(
        self, observation: Floats, mask: Masks, weights: Floats | None
    ) -> tuple[int, Floats, Floats]:
        """The action, and every action's Q mean and std: NaN where the policy has none."""
        if isinstance(self.policy, HybridPolicy):
            system = self._session.system
            action, mean = self._control.decide(self._turns, system, observation, mask, weights)
            return action, mean, np.full(len(mean), math.nan)
        mean, std = self.policy.values(observation, weights)
        if self._live_policy is None or weights is None:
            return int(np.where(mask, mean, -np.inf).argmax()), mean, std
        return self._episode.choose(observation, mask, weights, mean, std), mean, std

    def _rewards(self, success: bool) -> Floats:
        last = np.arange(len(self._repeats)) == len(self._repeats) - 1
        counts = {
            "success": last * success,
            "turns": np.ones(len(last)),
            "repeats": np.diff(self._repeats, prepend=0),
        }
        objectives = self._objectives
        return np.column_stack([counts[name] for name in objectives.names]) * objectives.scales


def _options_of(trained: TaskSpec | None) -> TaskOptions:
    """The options from training that still apply with a real user: masks and hang-up."""
    details = {} if trained is None else trained.details
    masks = SETTINGS.get(str(details.get("setting")), Setting()).masks
    return {
        "setting": Setting(masks=bool(details.get("masks", masks))),
        "hang_up": bool(details.get("hang_up", True)),
    }


def _require_learnable(policy: Policy | HybridPolicy) -> Policy:
    if isinstance(policy, HybridPolicy):
        raise InputError(
            "a hybrid policy cannot learn from live users. Start another learner from its logs "
            "with `mogp balance TASK --warm-start CORPUS`, and let that policy learn"
        )
    if not policy._learner.incremental:
        raise InputError(
            f"the {policy.learner} learner's updates are too slow for live users: train the "
            "policy with the default learner"
        )
    if unknown := [name for name in policy.objectives if name not in COUNTS]:
        raise InputError(f"a live dialogue cannot give the policy's objective {unknown[0]!r}")
    return policy


def _require_dialogue_log(path: Path) -> Path:
    if path.suffix.lower() != ".jsonl":
        raise InputError(f"the log is a file whose name ends in .jsonl, not {path}")
    require_writable(path)
    first = next(read_lines(path), None) if path.exists() else None
    if first is not None and "task" in (first.header or ()):
        raise InputError(f"{path} holds the steps that `collect` logs: name another file")
    return path
