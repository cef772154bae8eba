"""The work of each job: call the user's trainer, or test a policy that it returned."""

import multiprocessing
from collections.abc import Callable
from contextlib import chdir, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit

from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.recording import Recording
from mogp.commands.balance.replicate import Replicate
from mogp.core.arrays import Floats
from mogp.core.digests import short_digest
from mogp.core.errors import users_code
from mogp.core.policy import Actor
from mogp.core.streams import Phase, episode_keys
from mogp.envs.actions import action_codec
from mogp.envs.task import GymTask
from mogp.envs.wrappers.action_masks import ActionMasks
from mogp.envs.wrappers.random_weights import RandomWeights
from mogp.envs.wrappers.weight_space import WeightSpace
from mogp.learners.loop import play
from mogp.policies.evaluation import subject_of
from mogp.policies.external.stored import pack_trained, unpack_trained
from mogp.runs.jobs import JobOutput

Trainer = Callable[[Callable[[], gymnasium.Env], int], Any]
_SURVEY_EPISODES, _MAX_SURVEY_EPISODES = 48, 400  # for each weight that varies, and in all
_SURVEY_BATCH = 128


@dataclass(frozen=True)
class MakeEnv:
    """What a trainer is given. Each call makes the task inside `RandomWeights`."""

    task: GymTask
    space: WeightSpace
    weights: tuple[float, ...] | None = None  # for a training at one balance

    def __call__(self) -> gymnasium.Env:
        env = self.task.make_env()
        spec, adapter = self.task.spec, self.task.adapter
        needs_limit = env.spec is None or env.spec.max_episode_steps != adapter.max_steps
        if adapter.mask is not None:
            env = ActionMasks(env, adapter.mask, action_codec(spec.actions, spec.action_array))
        if needs_limit:
            env = TimeLimit(env, adapter.max_steps)  # as in the tests
        return RandomWeights(env, **self.space.options(), weights=self.weights)


def train(trainer: Trainer, make_env: MakeEnv, seed: int) -> JobOutput:
    """Only train and store, so that no later failure can cost a training."""
    # A trainer's own subprocesses would inherit our worker's start method, and fail to find it.
    if multiprocessing.get_start_method(allow_none=True) == "loky":
        multiprocessing.set_start_method(multiprocessing.get_all_start_methods()[0], force=True)
    with users_code(), chdir(Path.cwd()):  # which undoes any change of folder by the trainer
        policy = pack_trained(trainer(make_env, seed), make_env.space)
    result = JobResult(np.zeros(0), np.zeros(0), policy_digest=short_digest(policy))
    return JobOutput(result.pack(), policy)


def survey(replicate: Replicate, space: WeightSpace, policy: Any) -> JobOutput:
    """Play one episode at each of `survey_weights`, and record a few for later replays."""
    replicate, actor = _subject(replicate, space, policy)
    weights = survey_weights(space, replicate.seed)
    totals, keys = (
        np.zeros(weights.shape),
        episode_keys(replicate.seed, Phase.COLLECT, 0, len(weights)),
    )
    size = min(_SURVEY_BATCH, replicate.task.max_copies, len(keys))
    with closing(replicate.task.make_envs(size, replicate.seed)) as envs:
        for start in range(0, len(keys), size):
            batch = slice(start, start + size)
            for step in play(envs, actor, weights[batch], keys[batch]):
                totals[batch][step.rows] += step.rewards
    recording = Recording.of(replicate, actor, weights)
    return JobOutput(JobResult(totals, np.zeros(0), recording=recording).pack())


def survey_weights(space: WeightSpace, seed: int) -> Floats:
    count = min(_SURVEY_EPISODES * space.size, _MAX_SURVEY_EPISODES)
    return np.abs(space.draw(np.random.default_rng(seed), count))


def test(
    replicate: Replicate, space: WeightSpace, policy: Any, grid: Floats, phases: tuple[Phase, ...]
) -> JobOutput:
    """Test a policy at each row of `grid`, on the episodes of each phase."""
    replicate, actor = _subject(replicate, space, policy)
    return JobOutput(JobResult.of([replicate.test(actor, grid, phase) for phase in phases]).pack())


def _subject(replicate: Replicate, space: WeightSpace, policy: Any) -> tuple[Replicate, Actor]:
    """`policy` is the user's own object, or the bytes of its file."""
    policy = unpack_trained(policy).policy if isinstance(policy, bytes) else policy
    task, actor, _ = subject_of(replicate.task, policy, space, conditioned=True)
    return replace(replicate, task=task), actor
