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
from mogp.learners.stream import FIRST_STEP_SALT, NewEpisodes, Stream

# Each episode has an RNG key, which seeds its environment. Folding a salt into it gives unrelated
# keys: for its time limit, for its weights, and from `FIRST_STEP_SALT` on for each of its steps.
_LIMIT_SALT, _WEIGHTS_SALT = 98, 100
_UNLIMITED = sys.maxsize
_EVALUATION_BATCH = 256
MAX_TEST_VALUES = 20_000_000  # seeds x weights x episodes x objectives, all held in memory


def play(
    envs: VectorEnv, actor: Actor, weights: Floats, keys: Keys, max_steps: int | None = None
) -> Iterator[Step]:
    """Run one episode for each RNG key, in parallel, for at most `max_steps` steps in all.

    `max_steps`, if given, must be at least the number of keys. Spare environments stay idle.
    """
    seeds: Any = np.resize(keys, envs.num_envs).tolist()  # `VectorEnv` is typed for one seed only
    observations, info = envs.reset(seed=seeds, options={"episodes": len(keys)})
    rows = np.arange(len(keys))  # the environments whose episodes are still running
    actions = np.zeros(envs.action_space.shape or (), envs.action_space.dtype)
    salt = FIRST_STEP_SALT
    while len(rows) > 0:
        current = observations.take(rows, axis=0)
        masks = info["action_mask"].take(rows, axis=0)
        chosen = actor(current, masks, weights.take(rows, axis=0), derive_keys(keys[rows], salt))
        actions[rows] = chosen
        observations, rewards, terminated, truncated, info = envs.step(actions)
        rewards = rewards.take(rows, axis=0)
        yield Step(
            rows, current, masks, chosen, rewards, observations, info["action_mask"], terminated
        )
        salt += 1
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
    last = steps[-1]  # an episode that ended earlier still shows its final state here
    count = len(keys)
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
    """Count the episodes truncated by the time limit that mogp gives a task which has none."""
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
    Returns how many episodes mogp's default time limit truncated.
    """
    if episodes is None and steps is None:
        raise ValueError("training needs a budget of episodes or steps")
    budget = _Budget(learner, seed, episodes, steps, weights)
    actor = explore or learner.explore
    learner.begin(seed, weights)
    capped = 0
    envs = task.make_envs(budget.batch_size(task), seed)
    try:
        while batch_size := budget.batch_size(task):
            if batch_size != envs.num_envs:  # idle environments would step outside the budget
                capped += capped_in(envs)
                envs.close()
                envs = task.make_envs(batch_size, seed)
            for batch in _collect(envs, actor, learner, budget):
                learner.learn(batch)
                learner.mask_columns = _find_mask_columns(batch, learner.mask_columns)
                learner.episodes = budget.episodes_started
                learner.steps += len(batch.actions)
                if on_batch is not None:
                    on_batch(batch)
    finally:
        envs.close()
    learner.finish()
    return capped + capped_in(envs)


class _Budget:
    """Hands out the episodes of one call of `train`, until its episodes or steps run out."""

    def __init__(
        self,
        learner: Learner,
        seed: int,
        episodes: int | None,
        steps: int | None,
        fixed_weights: Floats | None,
    ) -> None:
        self._learner, self._seed, self._fixed_weights = learner, seed, fixed_weights
        self._last_episode = _UNLIMITED if episodes is None else learner.episodes + episodes
        self._last_step = _UNLIMITED if steps is None else learner.steps + steps
        self.episodes_started = learner.episodes

    @property
    def steps_ahead(self) -> int:
        """The steps until the budget ends, or until the learner restarts all environments."""
        steps, interval = self._learner.steps, self._learner.restart_interval or _UNLIMITED
        return min(self._last_step - steps, interval - steps % interval)

    def batch_size(self, task: Task) -> int:
        """How many environments to run in parallel next. 0 once the budget is spent."""
        episodes_left = self._last_episode - self.episodes_started
        return min(self._learner.batch_size, task.max_copies, episodes_left, self.steps_ahead)

    def start_episodes(self, count: int) -> NewEpisodes:
        """The next `count` episodes, or as many as the budget has left."""
        count = min(count, self._last_episode - self.episodes_started)
        keys = episode_keys(self._seed, Phase.TRAIN, self.episodes_started, count)
        self.episodes_started += count
        if self._fixed_weights is None:
            weights = self._learner.sample_weights(derive_keys(keys, _WEIGHTS_SALT))
        else:
            weights = np.tile(self._fixed_weights, (count, 1))
        if self._last_episode != _UNLIMITED:  # a budget of episodes pays for whole ones
            return NewEpisodes(keys, weights, np.full(count, np.inf))
        limits = self._learner.episode_limits(derive_keys(keys, _LIMIT_SALT))
        return NewEpisodes(keys, weights, limits)


def _collect(
    envs: VectorEnv, actor: Actor, learner: Learner, budget: _Budget
) -> Iterable[Episodes]:
    """Reset all environments, and give the experience for each update until the next such reset."""
    count = envs.num_envs
    if learner.restart_interval is None:
        keys, weights, _ = budget.start_episodes(count)
        return [record(envs, actor, weights, keys, budget.steps_ahead, learner.observe)]
    stream = Stream(envs, actor, budget.start_episodes, duration=budget.steps_ahead // count)
    return stream.rollouts(length=max(learner.rollout_steps // count, 1))


def _find_mask_columns(batch: Episodes, known: tuple[int, ...] | None) -> tuple[int, ...] | None:
    """The offsets at which the observation has contained the action mask at every step so far.

    `known` is the answer before this batch. It stays None until a mask forbids an action.
    """
    observations, masks = batch.observations, batch.masks
    if known is None and masks.all():
        return None
    width = masks.shape[1]
    offsets = range(observations.shape[1] - width + 1) if known is None else known
    return tuple(i for i in offsets if np.array_equal(observations[:, i : i + width], masks))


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
