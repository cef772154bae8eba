"""The main job of a seed: train one policy over random weights, and test it at each weight."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mogp.commands.balance.checkpoints import SEGMENT_SECONDS, pack_state, unpack_state
from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.jobs import TEST_PHASES, add_examples
from mogp.commands.balance.recording import Recording
from mogp.commands.balance.replicate import Replicate
from mogp.commands.balance.snapshots import STAGES
from mogp.commands.balance.training import Training
from mogp.core.arrays import Actions, Floats, Keys, Masks
from mogp.core.digests import short_digest
from mogp.core.policy import Actor
from mogp.core.streams import Phase
from mogp.learners.storage import pack_learner
from mogp.learners.warm_start import WarmStart
from mogp.runs.jobs import JobOutput


class _Test(NamedTuple):
    """Test episodes on a chunk of the grid, short enough for one segment."""

    stage: int  # the policy is the one after 1 / stage of the training
    phase: Phase
    grid: Floats
    replicate: Replicate  # with this test's number of episodes


def sweep(
    replicate: Replicate,
    grid: Floats,
    warm_start: WarmStart | None,
    checkpoint: bytes | None,
    report: Callable[[float], None],
) -> JobOutput:
    """Do the next segment of the job: see `LongJob`."""
    header, files = unpack_state(checkpoint)
    training = Training(replicate, grid, warm_start, header, files)
    report(training.seconds_done)
    results = []
    if training.is_finished:
        results = [JobResult.read(files[name]) for name in files if name.startswith("test")]
    else:
        training.train_segment(report)
    tests = _tests(replicate, grid, is_split=training.can_pause)
    if training.is_finished:
        _run_tests(training, tests, results, report)
    if len(results) < len(tests):
        header, files = training.state(with_policy=training.is_finished)
        files |= {f"test-{number}": result.pack() for number, result in enumerate(results)}
        return JobOutput(None, checkpoint=pack_state(header, files))

    policy = pack_learner(training.learner) if replicate.keeps_policies else None
    result = _combine(results)._replace(
        policy_digest=short_digest(policy or b""),
        last_gain=training.stopping.gain,
        recording=Recording.of(replicate, training.learner.act, grid),
    )
    result = add_examples(replicate, training.learner, grid, result)
    # The last checkpoint stays, so that a larger budget can carry on from it.
    checkpoint = pack_state(*training.state(with_policy=False)) if training.can_pause else None
    return JobOutput(result.pack(), policy, checkpoint)


def _tests(replicate: Replicate, grid: Floats, *, is_split: bool) -> list[_Test]:
    """List the final policy's two tests, and then a shorter one for each earlier stage."""
    episodes = replicate.eval_episodes
    shorter = replace(replicate, eval_episodes=min(episodes, max(episodes // 4, 10)))
    segments = math.ceil(replicate.costs.test_seconds(episodes * len(grid)) / SEGMENT_SECONDS)
    chunks = np.array_split(grid, min(segments, len(grid)) if is_split else 1)
    return [
        *(_Test(1, phase, chunk, replicate) for phase in TEST_PHASES for chunk in chunks),
        *(_Test(stage, Phase.TEST, chunk, shorter) for stage in STAGES for chunk in chunks),
    ]


def _run_tests(
    training: Training,
    tests: Sequence[_Test],
    results: list[JobResult],
    report: Callable[[float], None],
) -> None:
    """Add the results of as many further tests as fit into this segment."""
    lengths = [test.replicate.test_seconds * len(test.grid) for test in tests]
    positions = (training.seconds_done + np.cumsum([0, *lengths])).tolist()
    seconds, policies = training.segment_seconds, {}
    for number in range(len(results), len(tests)):
        stage, phase, grid, replicate = tests[number]
        cost = replicate.costs.test_seconds(replicate.eval_episodes * len(grid))
        if training.can_pause and seconds and seconds + cost > 1.5 * SEGMENT_SECONDS:
            return
        seconds += cost
        if stage not in policies:
            policies[stage] = training.policy_at(stage)
        policy = policies[stage]
        actor = _with_progress(policy.act, replicate, report, *positions[number : number + 2])
        outcomes = replicate.test(actor, grid, phase)
        results.append(JobResult.of([outcomes], episodes=policy.episodes, steps=policy.steps))
        report(positions[number + 1])


def _with_progress(
    actor: Actor, replicate: Replicate, report: Callable[[float], None], start: float, end: float
) -> Actor:
    """Wrap an actor so that its steps are reported as progress, from `start` up to `end`."""
    step_seconds = replicate.measured_costs.test_step
    position = start

    def act(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        nonlocal position
        position = min(position + len(keys) * step_seconds, end)
        report(position)
        return actor(observations, masks, weights, keys)

    return act


def _combine(results: Sequence[JobResult]) -> JobResult:
    """Join the results of all the `_tests` into the job's one result."""
    chunks = len(results) // (len(TEST_PHASES) + len(STAGES))
    whole_grids = [
        JobResult.concatenate(results[start : start + chunks], axis=1)
        for start in range(0, len(results), chunks)
    ]
    final, earlier = whole_grids[: len(TEST_PHASES)], whole_grids[len(TEST_PHASES) :]
    stages = JobResult.concatenate(earlier, axis=0)
    return JobResult.concatenate(final, axis=0)._replace(
        stages=[(each.episodes, each.steps) for each in earlier],
        stage_totals=stages.totals,
        stage_returns=stages.returns,
    )
