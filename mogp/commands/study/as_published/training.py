"""Training with an update after every dialogue.

Dialogues cannot then run in parallel, and the general loop of `learners/loop.py` would spend most
of its time in Python. This loop plays and learns each dialogue in one compiled call. It keeps the
covariance's square root in float32, since memory limits its speed, and otherwise does the same.
"""

import math
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from mogp.commands.study.as_published.learner import FeatureForm, PublishedLearner, fill_features
from mogp.core.arrays import Bools, Floats, Ints, Keys, Masks
from mogp.core.compiled import jit_fastmath, jit_helper_fastmath
from mogp.core.streams import Phase, derive, derive_keys, episode_keys
from mogp.core.task import Task
from mogp.dialogue.simulator import COUNTS, MAX_TURNS, DialogueBatch, Simulator, advance
from mogp.gp.linear import fill_best_draws
from mogp.gp.products import combine_rows, dot

_WEIGHTS, _FIRST_STEP = 100, 101  # the labels by which `learners/loop.py` derives random keys
_SUCCESS = COUNTS.index("success")


class _Policy(NamedTuple):
    """The learner, for compiled code."""

    mean: Floats  # (actions, features)
    root: Floats  # (actions, features, padded features), in float32
    form: FeatureForm
    exploration: float
    noise: float
    whole_reward: bool


class _Buffers(NamedTuple):
    """One dialogue's features and actions, and scratch space: compiled code cannot allocate."""

    features: Floats  # (turns, features)
    actions: Ints  # (turns,)
    acting: Floats  # (1, features)
    float32: Floats  # (1, features)
    projection: Floats  # (padded features,)
    means: Floats  # (1, actions)
    draws: Floats  # (1, actions)
    highest: Floats  # (1,)
    key: Keys  # (1,)
    restart: Bools  # (1,)


def train_one_at_a_time(
    task: Task,
    learner: PublishedLearner,
    seed: int,
    episodes: int,
    weights: Floats | None = None,
    on_batch: Callable[[Any], None] | None = None,
) -> None:
    """Train as `learners.loop.train` does, on a dialogue task with success and turns."""
    learner.begin(seed, weights)
    keys = episode_keys(seed, Phase.TRAIN, learner.episodes, episodes)
    if weights is None:
        asked = learner.sample_weights(derive_keys(keys, _WEIGHTS))
    else:
        asked = np.tile(weights, (episodes, 1))
    scale = getattr(task, "factor", 1)  # a task from `scaled_task` has one
    rewards = scale * asked * task.spec.objectives.scales
    posterior, settings = learner.posterior, learner.settings
    policy = _Policy(
        mean=posterior.mean,
        root=posterior.root_float32,
        form=learner.form,
        exploration=settings.exploration,
        noise=settings.noise,
        whole_reward=settings.whole_reward,
    )
    buffers = _make_buffers(*policy.root.shape)
    with closing(task.make_envs(1, seed)) as envs:
        env: Any = envs.unwrapped
        for key, weight, reward in zip(keys[:, None], asked[:, None], rewards, strict=True):
            learner.steps += _play_and_learn(
                env.simulator, env.batch, policy, buffers, key, weight, reward
            )
            learner.episodes += 1
            if on_batch is not None:
                on_batch(None)
    posterior.set_state(policy.mean, policy.root[:, :, : policy.mean.shape[1]].astype(float))


def _make_buffers(actions: int, features: int, padded: int) -> _Buffers:
    return _Buffers(
        features=np.empty((MAX_TURNS, features)),
        actions=np.empty(MAX_TURNS, np.int64),
        acting=np.empty((1, features)),
        float32=np.empty((1, features), np.float32),
        projection=np.empty(padded, np.float32),
        means=np.empty((1, actions)),
        draws=np.empty((1, actions)),
        highest=np.empty(1),
        key=np.empty(1, np.uint64),
        restart=np.empty(1, bool),
    )


# Not `jit_branching`: that would hide the GP's helpers from other callers, which then crash when
# they are loaded from the cache.
@jit_fastmath
def _play_and_learn(
    simulator: Simulator,
    batch: DialogueBatch,
    policy: _Policy,
    buffers: _Buffers,
    key: Keys,
    weights: Floats,
    rewards: Floats,
) -> int:
    """Return the number of turns. `rewards` are those of a success and of a turn."""
    buffers.restart[0] = True
    advance(simulator, batch, buffers.actions[:0], buffers.restart, key)
    buffers.restart[0] = False
    turns = 0
    while not batch.ended[0]:
        turn = slice(turns, turns + 1)
        fill_features(batch.observations, weights, policy.form, False, buffers.features[turn])
        fill_features(batch.observations, weights, policy.form, True, buffers.acting)
        buffers.key[0] = derive(key[0], _FIRST_STEP + turns)
        _thompson_sample(policy, buffers, batch.masks, buffers.actions[turn])
        advance(simulator, batch, buffers.actions[turn], buffers.restart, key)
        turns += 1
    for step in range(turns):
        paid_turns = turns if policy.whole_reward else turns - step
        target = rewards[0] * batch.counts[0, _SUCCESS] + rewards[1] * paid_turns
        _update(policy, buffers, buffers.features[step], buffers.actions[step], target)
    return turns


@jit_helper_fastmath
def _thompson_sample(policy: _Policy, buffers: _Buffers, masks: Masks, chosen: Ints) -> None:
    x = buffers.acting[0]
    for action in range(len(policy.mean)):
        if masks[0, action]:
            buffers.means[0, action] = dot(policy.mean[action], x)
    for column in range(len(x)):
        buffers.float32[0, column] = x[column]
    buffers.highest[0] = -np.inf
    fill_best_draws(
        policy.root,
        buffers.float32,
        buffers.means,
        masks,
        policy.exploration,
        buffers.key,
        buffers.projection,
        buffers.draws,
        buffers.highest,
        chosen,
    )


@jit_helper_fastmath
def _update(policy: _Policy, buffers: _Buffers, x: Floats, action: int, target: float) -> None:
    """Potter's update of one action's regression, as in `gp/linear.py`, in float32."""
    mean, root, projection = policy.mean[action], policy.root[action], buffers.projection
    for column in range(len(x)):
        buffers.float32[0, column] = x[column]
    combine_rows(root, buffers.float32[0], projection)
    variance = dot(projection, projection) + policy.noise**2
    scaled_error = (target - dot(mean, x)) / variance
    shrinkage = np.float32(1 / (variance + policy.noise * math.sqrt(variance)))
    for feature in range(len(root)):
        row = root[feature]
        covariance = dot(row, projection)
        mean[feature] += covariance * scaled_error
        for column in range(len(projection)):
            row[column] -= covariance * shrinkage * projection[column]
