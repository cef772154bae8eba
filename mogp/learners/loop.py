"""Train and evaluate policies, on any environments that have Gymnasium's vector API."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from mogp.core.arrays import Floats, Keys
from mogp.core.episodes import Episodes, Outcomes
from mogp.core.policy import Actor
from mogp.core.streams import Phase, derive_keys, episode_keys
from mogp.core.task import Task
from mogp.learners.base import Learner, Step
from mogp.learners.stream import FIRST_STEP, Starts, Stream

# Each episode has a random key, which seeds its environment. These labels derive further keys
# from it: for its time limit and its weights, and from `FIRST_STEP` on for its steps.
_LIMIT, _WEIGHTS = 98, 100
_EVALUATION_BATCH = 256
MAX_TEST_VALUES = 20_000_000  # seeds x weights x episodes x objectives, all held in memory


def play(
    envs: VectorEnv, actor: Actor, weights: Floats, keys: Keys, max_steps: int | None = None
) -> Iterator[Step]:
    """Run one episode for each key, side by side, for at most `max_steps` steps in all.

    `max_steps`, if given, must be at least the number of keys. Spare environments stay idle.
    """
    seeds: Any = np.resize(keys, envs.num_envs).tolist()  # `VectorEnv` is typed for one seed only
    observations, info = envs.reset(seed=seeds, options={"episodes": len(keys)})
    rows = np.arange(len(keys))
    actions = np.zeros(envs.action_space.shape or (), envs.action_space.dtype)
    label = FIRST_STEP
    while len(rows) > 0:
        seen, masks = observations.take(rows, axis=0), info["action_mask"].take(rows, axis=0)
        chosen = actor(seen, masks, weights.take(rows, axis=0), derive_keys(keys[rows], label))
        actions[rows] = chosen
        observations, rewards, terminated, truncated, info = envs.step(actions)
        rewards = rewards.take(rows, axis=0)
        yield Step(
            rows, seen, masks, chosen, rewards, observations, info["action_mask"], terminated
        )
        label += 1
        if max_steps is not None:
            max_steps -= len(rows)
        rows = rows[~(terminated | truncated)[rows]]
        if max_steps is not None and len(rows) > max_steps:
            return


def record(
    envs: VectorEnv,
    actor: Actor,
    weights: Floats,
    keys: Keys,
    max_steps: int | None = None,
    observe: Callable[[Step], None] | None = None,
) -> Episodes:
    """Run `play` and return its steps grouped by episode. `observe` sees each as it happens."""
    steps = []
    for step in play(envs, actor, weights, keys, max_steps):
        steps.append(step)
        if observe is not None:
            observe(step)
    rows = np.concatenate([step.rows for step in steps])
    order = rows.argsort(kind="stable")
    last, count = steps[-1], len(keys)
    return Episodes(
        observations=np.concatenate([step.observations for step in steps]).take(order, axis=0),
        masks=np.concatenate([step.masks for step in steps]).take(order, axis=0),
        actions=np.concatenate([step.actions for step in steps])[order],
        rewards=np.concatenate([step.rewards for step in steps], dtype=float)[order],
        lengths=np.bincount(rows),
        weights=weights,
        terminated=last.terminated[:count].copy(),
        final_observations=last.next_observations[:count].copy(),
        final_masks=last.next_masks[:count].copy(),
    )


def capped_in(envs: VectorEnv) -> int:
    """How many episodes the default time limit has cut off. Only adapted environments have one."""
    return getattr(envs.unwrapped, "capped", 0)


def train(
    task: Task,
    learner: Learner,
    *,
    seed: int,
    episodes: int | None = None,
    steps: int | None = None,
    weights: Floats | None = None,
    explore: Actor | None = None,
    on_batch: Callable[[Episodes], None] | None = None,
) -> int:
    """Train for `episodes` more episodes or `steps` more steps, whichever runs out first.

    Each episode gets fresh random weights, unless `weights` fixes one vector for all. `explore`
    acts in place of the learner's own exploration, and `on_batch` is called after each update.
    Returns how many episodes the default time limit cut off.
    """
    if episodes is None and steps is None:
        raise ValueError("training needs a budget of episodes or steps")

    last_episode = sys.maxsize if episodes is None else learner.episodes + episodes
    last_step = sys.maxsize if steps is None else learner.steps + steps
    actor, next_episode = explore or learner.explore, learner.episodes

    def steps_ahead() -> int:
        """The steps until the budget ends, or until all environments restart."""
        interval = learner.restart_interval or sys.maxsize
        return min(last_step - learner.steps, interval - learner.steps % interval)

    def next_count() -> int:
        return min(learner.batch_size, task.max_copies, last_episode - next_episode, steps_ahead())

    def start(count: int) -> Starts:
        """The next `count` episodes, or as many as the budget has left."""
        nonlocal next_episode
        count = min(count, last_episode - next_episode)
        keys = episode_keys(seed, Phase.TRAIN, next_episode, count)
        next_episode += count
        if weights is None:
            asked = learner.sample_weights(derive_keys(keys, _WEIGHTS))
        else:
            asked = np.tile(weights, (count, 1))
        if episodes is not None:  # a budget of episodes pays for whole ones
            return Starts(keys, asked, np.full(count, np.inf))
        return Starts(keys, asked, learner.episode_limits(derive_keys(keys, _LIMIT)))

    def batches(envs: VectorEnv) -> Iterable[Episodes]:
        count = envs.num_envs
        if learner.restart_interval is None:
            keys, asked, _ = start(count)
            return [record(envs, actor, asked, keys, steps_ahead(), learner.observe)]
        stream = Stream(envs, actor, start, steps_ahead() // count)
        return stream.rollouts(max(learner.rollout_steps // count, 1))

    learner.begin(seed, weights)
    envs, capped = task.make_envs(next_count(), seed), 0
    try:
        while count := next_count():
            if count != envs.num_envs:  # an idle environment would spend steps nobody counts
                capped += capped_in(envs)
                envs.close()
                envs = task.make_envs(count, seed)
            for batch in batches(envs):
                learner.learn(batch)
                learner.mask_columns = _mask_columns(batch, learner.mask_columns)
                learner.episodes = next_episode
                learner.steps += len(batch.actions)
                if on_batch is not None:
                    on_batch(batch)
    finally:
        envs.close()
    learner.finish()
    return capped + capped_in(envs)


def _mask_columns(batch: Episodes, known: tuple[int, ...] | None) -> tuple[int, ...] | None:
    """Keep those `known` columns at which this batch's observations, too, hold the mask."""
    seen, masks, width = batch.observations, batch.masks, batch.masks.shape[1]
    if known is None and masks.all():
        return None
    starts = range(seen.shape[1] - width + 1) if known is None else known
    return tuple(at for at in starts if np.array_equal(seen[:, at : at + width], masks))


def evaluate(
    task: Task,
    actor: Actor,
    grid: Floats,
    *,
    seed: int,
    episodes: int,
    gamma: float,
    phase: Phase = Phase.TEST,
) -> Outcomes:
    """Test `actor` at each row of `grid`, (weights, objectives), on the same random episodes."""
    keys = np.tile(episode_keys(seed, phase, 0, episodes), len(grid))
    weights = np.repeat(grid, episodes, axis=0)
    totals, discounted = np.zeros(weights.shape), np.zeros(weights.shape)
    size = min(_EVALUATION_BATCH, task.max_copies, len(keys))
    with closing(task.make_envs(size, seed)) as envs:
        for start in range(0, len(keys), size):
            batch = slice(start, start + size)
            for time, step in enumerate(play(envs, actor, weights[batch], keys[batch])):
                rewards = step.rewards.astype(float)
                totals[batch][step.rows] += rewards
                discounted[batch][step.rows] += gamma**time * rewards
    shape = (len(grid), episodes, grid.shape[1])
    return Outcomes(totals.reshape(shape), discounted.reshape(shape), capped_in(envs))
