"""The imperfect policies whose episodes `collect` logs and the hybrid baseline learns from."""

from contextlib import closing
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.policy import Actor, act_randomly
from mogp.core.streams import Phase, derive_keys, episode_keys, uniforms
from mogp.core.task import Task
from mogp.corpora.step_logs import StepLog, joined, require_listed_actions
from mogp.dialogue.task import DialogueTask
from mogp.dialogue.transcript import Transcript
from mogp.learners.loop import record, train
from mogp.learners.registry import make_learner

# Each logging policy follows a teacher, except in this share of steps, where it acts at random.
_HANDCRAFTED_EPSILONS = (0.1, 0.25, 0.4)
_LEARNER_EPSILONS = (0.1, 0.4, 1.0)
_TEACHER_STEPS = 2000
_BATCH = 256
_EXPLORE, _WEIGHTS = 1, 2  # labels of derived keys


def collect_episodes(
    task: Task, *, episodes: int, seed: int, gamma: float | None = None
) -> StepLog:
    """Log a third of the episodes from each of three epsilon-greedy policies, on fresh seeds."""
    require_listed_actions(task.spec)
    has_handcrafted = task.handcrafted is not None
    batch = min(_BATCH, task.max_copies)
    epsilons = _HANDCRAFTED_EPSILONS if has_handcrafted else _LEARNER_EPSILONS
    keys = episode_keys(seed, Phase.COLLECT, 0, episodes)
    # The teacher has a small budget, which suits the replay learner whatever the default is.
    learner = make_learner(task.spec, "shared" if task.spec.structure else "replay", gamma=gamma)
    weights = learner.sample_weights(derive_keys(keys, _WEIGHTS))
    if has_handcrafted:
        teacher_name, description = "handcrafted", "The handcrafted policy"
    else:
        # Another seed, so that the teacher shares no episode with the run that it is compared to.
        train(task, learner, seed=~seed, steps=_TEACHER_STEPS)
        teacher_name = learner.name
        description = (
            f"The {learner.name} learner after {_TEACHER_STEPS:,} steps, at random weights"
        )
    parts, systems = [], []
    for epsilon, third in zip(
        epsilons, np.array_split(np.arange(episodes), len(epsilons)), strict=True
    ):
        systems += [f"{teacher_name}, {epsilon:.0%} random"] * len(third)
        for start in range(0, len(third), batch):
            rows = third[start : start + batch]
            with closing(task.make_envs(len(rows), seed)) as plain:
                envs = _WithHandcraftedActions(plain) if has_handcrafted else plain
                teacher = (
                    envs.handcrafted if isinstance(envs, _WithHandcraftedActions) else learner.act
                )
                parts.append(
                    record(envs, _epsilon_greedy(teacher, epsilon), weights[rows], keys[rows])
                )
    shares = ", ".join(f"{epsilon:.0%}" for epsilon in epsilons)
    description += (
        f", with a random allowed action in {shares} of steps (a third of the episodes each)."
    )
    return StepLog(task.spec.name, task.spec, joined(parts), systems, description)


def dialogue_act_records(
    task: DialogueTask, episodes: Episodes, seed: int
) -> list[dict[str, object]]:
    """Replay collected dialogues, and return their acts as the records of a JSON Lines log."""
    keys = episode_keys(seed, Phase.COLLECT, 0, len(episodes))
    calls = []
    stops = episodes.lengths.cumsum()
    for start in range(0, len(keys), _BATCH):
        rows = slice(start, start + _BATCH)
        envs = task.make_envs(len(keys[rows]), seed, record=True)
        envs.reset(seed=keys[rows].tolist())
        for turn in range(episodes.lengths[rows].max()):
            steps = np.minimum(stops - episodes.lengths + turn, stops - 1)[rows]
            envs.step(episodes.actions[steps])
        calls += [_to_log_record(envs.transcript(row)) for row in range(envs.num_envs)]
    return calls


def _to_log_record(transcript: Transcript) -> dict[str, object]:
    turns: list[dict[str, object]] = [{"speaker": "system", "acts": "hello()"}]
    for exchange in transcript.turns:
        best, *rest = ({"acts": act, "confidence": round(p, 4)} for act, p in exchange.heard)
        turns.append(
            {"speaker": "user", **best, "alternative_acts": rest, "true_acts": exchange.user}
        )
        turns.append({"speaker": "system", "acts": exchange.system})
    return {"success": transcript.success, "turns": turns}


def _epsilon_greedy(teacher: Actor, epsilon: float) -> Actor:
    def act(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        greedy = teacher(observations, masks, weights, keys)
        explores = uniforms(derive_keys(keys, _EXPLORE), 1)[:, 0] < epsilon
        explores |= masks[np.arange(len(masks)), greedy] == 0
        return np.where(explores, act_randomly(observations, masks, weights, keys), greedy)

    return act


class _WithHandcraftedActions(VectorWrapper):
    """Keeps what the handcrafted policy would do in each running dialogue, so it can be logged."""

    def __init__(self, envs: VectorEnv) -> None:
        super().__init__(envs)
        self._actions = np.zeros(0, int)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(**arguments)
        self._actions = info["handcrafted_action"]
        return observations, info

    def step(self, actions: Ints) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        *_, terminated, truncated, info = result = self.env.step(actions)
        self._actions = info["handcrafted_action"][~(terminated | truncated)]
        return result

    def handcrafted(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        return self._actions
