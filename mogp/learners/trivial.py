"""Baselines that learn nothing: random actions, and the best constant actions."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from mogp.core.arrays import Actions, Floats, Keys, Masks
from mogp.core.episodes import Outcomes
from mogp.core.policy import Actor, constant_actors, random_actor
from mogp.core.streams import Phase, derive_keys, episode_keys
from mogp.core.task import Task
from mogp.learners.loop import evaluate, record

_MIN_EPISODES = 20  # random actions vary even where the task and the learner do not
_MAX_CONSTANTS = 4  # that are tested in full, after the screening
_PROBE_EPISODES = 12


def try_trivial_policies(
    task: Task, grid: Floats, seeds: Sequence[int], episodes: int, gamma: float
) -> tuple[list[Outcomes], bool]:
    """Test random actions and the constant actions that win a short screening.

    Returns each seed's outcomes, with a row for each baseline and random actions first, and whether
    actions change the next observation.
    """

    def test(actors: Sequence[Actor], seed: int, count: int, phase: Phase) -> Outcomes:
        labels = np.arange(len(actors), dtype=float)[:, None].repeat(grid.shape[1], axis=1)
        actor = _side_by_side(actors)
        return evaluate(task, actor, labels, seed=seed, episodes=count, gamma=gamma, phase=phase)

    constants = list(constant_actors(task.spec).values())
    screening = test(constants, seeds[0], max(episodes * 2 // len(constants), 5), Phase.CONFIRM)
    winners = np.bincount((grid @ screening.totals.mean(axis=1).T).argmax(axis=1))
    best = [at for at in np.argsort(-winners, kind="stable")[:_MAX_CONSTANTS] if winners[at]]
    actors = [random_actor(task.spec), *(constants[at] for at in best)]
    tests = [test(actors, seed, max(episodes, _MIN_EPISODES), Phase.TEST) for seed in seeds]
    return tests, _actions_change_state(task, seeds[0])


def _side_by_side(actors: Sequence[Actor]) -> Actor:
    """One actor that runs several in a batch. A row's weights hold the index of its actor."""

    def act(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        owners = weights[:, 0].astype(int)  # in ascending order, as `evaluate` lays rows out
        groups = [(actors[owner], owners == owner) for owner in np.unique(owners)]
        return np.concatenate(
            [actor(observations[at], masks[at], weights[at], keys[at]) for actor, at in groups]
        )

    return act


def _actions_change_state(task: Task, seed: int) -> bool:
    """Whether the same episodes give other observations under other random actions."""
    actor, count = random_actor(task.spec), min(_PROBE_EPISODES, task.max_copies)
    weights = np.zeros((count, len(task.spec.objectives)))

    def other(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        return actor(observations, masks, weights, derive_keys(keys, 1))

    with closing(task.make_envs(count, seed)) as envs:
        for start in range(0, _PROBE_EPISODES, count):
            keys = episode_keys(seed, Phase.TEST, start, count)
            first, second = (record(envs, each, weights, keys) for each in (actor, other))
            if not np.array_equal(first.observations, second.observations):
                return True
    return False
