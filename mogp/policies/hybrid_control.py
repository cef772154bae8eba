"""Adapters that let a hybrid policy act in a task's episodes, or in a live dialogue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from mogp.core.acts import Act, parse_acts
from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.errors import InputError
from mogp.core.policy import Actor
from mogp.core.task import Task, TaskWrapper
from mogp.core.weights import Weight
from mogp.corpora.corpus import LoggedTurn
from mogp.corpora.mapping.acts import UNMAPPED, ActMapper
from mogp.dialogue.notation import decode_act
from mogp.dialogue.scenario import Scenario
from mogp.dialogue.system.state import System
from mogp.learners.hybrid.dialogues.dataset import OBJECTIVES
from mogp.learners.hybrid.dialogues.states import States
from mogp.learners.storage import require_fit
from mogp.policies.hybrid import HybridPolicy


def control(policy: HybridPolicy, task: Task) -> "Controller":
    """The adapter for this policy and task. Refuses a task whose spaces the policy does not fit."""
    if (trained := policy._header.task) is not None:
        require_fit(trained, task.spec.model_copy(update={"objectives": trained.objectives}))
        return Controller(policy, task)
    if not isinstance(task, Scenario):
        raise InputError(f"{policy} chooses dialogue acts, and {task.spec.name} is no dialogue")
    return ActController(policy, task, ActMapper(task.coded))


class Controller:
    """Adapts a policy that learned from the task's own observations and actions."""

    def __init__(self, policy: HybridPolicy, task: Task) -> None:
        self._header, self._models, self._task = policy._header, policy._models, task
        trained = self._header.task
        self.objectives = OBJECTIVES if trained is None else trained.objectives
        self._featurise = policy._featurise

    def for_episodes(self) -> tuple[Task, Actor]:
        """The task and the actor to give to the evaluation loop."""
        if self.objectives != (wanted := self._task.spec.objectives):
            raise InputError(
                f"the policy's objectives are {list(self.objectives.names)}, and this task's are "
                f"{list(wanted.names)}, or are scaled differently"
            )
        return self._observed_task(), self._act

    def decide(
        self,
        turns: Sequence[LoggedTurn],
        system: System,
        observation: Floats,
        mask: Masks,
        weights: Weight | None,
    ) -> tuple[int, Floats]:
        """One live decision, and the Q of each of the task's actions: NaN where it has none."""
        features, mapped = self._features_and_actions(
            self._observe(turns, system, observation)[None]
        )
        policy = self._header.policy_for(self._models, weights)
        values = np.full(len(mask) + 1, np.nan)  # an unmapped action goes to the last place
        if self._models.values.any():
            # Where several actions map to one of the task's, the likeliest is written last.
            likeliest_last = (features[0] @ self._models.behaviour).argsort()
            q = policy.mix @ (features[0] @ self._models.values)
            values[mapped[0, likeliest_last]] = q[likeliest_last]
        return int(self._choose(features, mapped, mask[None], weights)[0]), values[:-1]

    def _act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        features, mapped = self._features_and_actions(observations)
        actions = np.zeros(len(masks), int)
        for vector in np.unique(weights, axis=0):
            rows = (weights == vector).all(axis=1)
            actions[rows] = self._choose(features[rows], mapped[rows], masks[rows], vector)
        return actions

    def _choose(self, features: Floats, mapped: Ints, masks: Masks, weights: Weight | None) -> Ints:
        """The best of the policy's actions that map to an allowed one; failing that, the first."""
        allowed = np.take_along_axis(masks, mapped, 1) * (mapped != UNMAPPED)
        stuck = ~allowed.any(axis=1)
        choose = self._header.policy_for(self._models, weights).chooser()
        chosen = choose(features, allowed | stuck[:, None]).actions
        return np.where(stuck, masks.argmax(axis=1), mapped[np.arange(len(chosen)), chosen])

    def _observed_task(self) -> Task:
        return self._task

    def _observe(self, turns: Sequence[LoggedTurn], system: System, observation: Floats) -> Floats:
        return observation

    def _features_and_actions(self, observations: Floats) -> tuple[Floats, Ints]:
        """The features, and a (rows, policy actions) table of the matching task actions."""
        same = np.tile(np.arange(len(self._header.actions)), (len(observations), 1))
        return self._featurise(observations), same


class ActController(Controller):
    """Adapts a policy that learned from dialogue acts.

    Its observation is the policy's information state, followed by our tracker's search mode.
    """

    def __init__(self, policy: HybridPolicy, task: Task, mapper: ActMapper) -> None:
        super().__init__(policy, task)
        assert self._header.layout is not None
        actions = [parse_acts(name) for name in policy.actions]
        layout = self._header.layout
        self._mapper = mapper
        self._decisions = [mapper.decision(acts) for acts in actions]
        self._logged_slots = {mapper.slot(slot): slot for slot in layout.slots}
        if max(self._decisions) == UNMAPPED or not set(self._logged_slots) - {None, "name"}:
            raise InputError(
                f"{policy} does not fit {task.spec.name}: they share no action or no slot. The "
                f"policy's slots are {str(layout.slots)[1:-1]:.300}"
            )
        # If the logged systems opened with a greeting, the policy expects one in every history.
        blank = self._header.information_states([[]]).vectors
        first = int((blank @ self._models.behaviour).argmax())
        greets = self._decisions[first] == UNMAPPED and actions[first]
        self._opening = [LoggedTurn("system", actions[first])] if greets else []
        self._logs_have_null = "Hist user SpeechAct:null" in layout.names

    def states(self, histories: Sequence[Sequence[LoggedTurn]], earlier: States | None) -> States:
        """Information states after these turns, from `earlier` or from the user's first turn."""
        opening = self._opening if earlier is None else []
        scripts = [[*opening, *map(self._rename_slots, turns)] for turns in histories]
        return self._header.information_states(scripts, earlier)

    def _rename_slots(self, turn: LoggedTurn) -> LoggedTurn:
        """A turn with the logs' names for its slots, and without slots that they never mention."""
        names = self._logged_slots | {"": "", "name": "name"}
        acts = tuple(
            Act(
                act.intent,
                tuple(i._replace(slot=names[i.slot]) for i in act.items if i.slot in names),
            )
            for act in turn.acts
            if act.intent != "null" or self._logs_have_null
        )
        return turn._replace(acts=acts, has_text=turn.speaker == "user")

    def _observed_task(self) -> Task:
        return _ObservedTask(self._task, self)

    def _observe(self, turns: Sequence[LoggedTurn], system: System, observation: Floats) -> Floats:
        start = next(at for at, turn in enumerate(turns) if turn.speaker == "user")
        return np.append(self.states([turns[start:]], None).vectors[0], np.float32(system.mode))

    def _features_and_actions(self, observations: Floats) -> tuple[Floats, Ints]:
        modes, rows = np.unique(observations[:, -1].astype(int), return_inverse=True)
        mapped = [[self._mapper.action(each, mode) for each in self._decisions] for mode in modes]
        return observations[:, :-1], np.array(mapped)[rows]


@dataclass
class _ObservedTask(TaskWrapper):
    control: ActController

    def make_envs(self, count: int, seed: int) -> VectorEnv:
        return _ObservedEnvs(self.task.make_envs(count, seed), self.control)


class _ObservedEnvs(VectorWrapper):
    """Simulated dialogues, observed as an `ActController` observes them."""

    def __init__(self, envs: VectorEnv, control: ActController) -> None:
        super().__init__(envs)
        self._control, self._simulator = control, envs.unwrapped
        self._states: States | None = None

    def reset(self, **arguments: Any) -> tuple[Floats, dict[str, Any]]:
        _, info = self.env.reset(**arguments)
        self._states = None
        return self._observe(), info

    def step(self, actions: Ints) -> tuple[Any, ...]:
        _, *rest = self.env.step(actions)
        return self._observe(), *rest

    def _observe(self) -> Floats:
        simulator: Any = self._simulator
        coded, batch, histories = simulator.scenario.coded, simulator.batch, []
        for dialogue, ended in zip(batch.dialogues, batch.ended, strict=True):
            turns = []
            if not ended and self._states is not None:
                turns.append(LoggedTurn("system", (decode_act(coded, dialogue.system.act),)))
            if not ended:
                best = decode_act(coded, dialogue.heard.acts[0])
                turns.append(LoggedTurn("user", (best,), float(dialogue.heard.scores[0])))
            histories.append(turns)
        self._states = self._control.states(histories, self._states)
        modes = batch.dialogues["system"]["mode"]
        return np.column_stack([self._states.vectors, modes.astype(np.float32)])
