"""The jobs that train a single-objective policy, for one weight vector. Each is a `LongJob`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from mogp.commands.balance.checkpoints import SEGMENT_SECONDS, pack_state, unpack_state
from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.replicate import RETRAINING_ROUNDS, Replicate
from mogp.core.arrays import Floats
from mogp.core.digests import short_digest
from mogp.learners.scaled_task import scaled_task
from mogp.learners.storage import pack_checkpoint, pack_learner, unpack_checkpoint
from mogp.runs.jobs import JobOutput


def single(
    replicate: Replicate,
    weights: Floats,
    checkpoint: bytes | None,
    report: Callable[[float], None],
) -> JobOutput:
    """The baseline of `--compare single`: train, and test once at the end."""
    trainer = replicate.for_one_weight
    return _train_and_test(trainer, replicate, weights, 1, None, checkpoint, report)


def retrain(
    replicate: Replicate,
    weights: Floats,
    reward_scale: float,
    checkpoint: bytes | None,
    report: Callable[[float], None],
) -> JobOutput:
    """`--retrain`: train on scaled rewards, test after each round, and keep the policy."""
    task = scaled_task(replicate.task, reward_scale)
    trainer = replace(replicate.for_retraining_round, task=task)
    rounds = RETRAINING_ROUNDS
    return _train_and_test(trainer, replicate, weights, rounds, reward_scale, checkpoint, report)


def _train_and_test(
    trainer: Replicate,
    tester: Replicate,
    weights: Floats,
    rounds: int,
    reward_scale: float | None,
    checkpoint: bytes | None,
    report: Callable[[float], None],
) -> JobOutput:
    """Do the next segment of `rounds` rounds, each of `trainer`'s budget and then a test."""
    header, files = unpack_state(checkpoint)
    if files:
        learner = unpack_checkpoint(files["learner"], trainer.kernel)
    else:
        learner = trainer.new_learner()
    results = [JobResult.read(files[name]) for name in files if name.startswith("test")]
    parts, first = _parts_of_round(trainer), header.get("parts", 0)
    seconds = 0.0
    for number in range(first, rounds * len(parts)):
        report(number / len(parts) * (trainer.training_seconds + tester.test_seconds))
        if trainer.makes_checkpoints and seconds >= SEGMENT_SECONDS / 2:
            files = {f"test-{at}": result.pack() for at, result in enumerate(results)}
            files["learner"] = pack_checkpoint(learner)
            return JobOutput(None, checkpoint=pack_state({"parts": number}, files))
        part = parts[number % len(parts)]
        part.train(learner, weights)
        seconds += part.costs.training_seconds(part.episodes, part.steps)
        if (number + 1) % len(parts) == 0:
            outcomes = tester.test(learner.act, weights[None])
            results.append(JobResult.of([outcomes]))
            seconds += tester.costs.test_seconds(tester.eval_episodes)
    report(rounds * (trainer.training_seconds + tester.test_seconds))

    policy = None
    if reward_scale is not None and trainer.keeps_policies:
        policy = pack_learner(learner, weights, reward_scale)
    result = JobResult.concatenate(results, axis=0)._replace(
        episodes=learner.episodes, steps=learner.steps, policy_digest=short_digest(policy or b"")
    )
    return JobOutput(result.pack(), policy)


def _parts_of_round(trainer: Replicate) -> Sequence[Replicate]:
    """Split a round's budget into equal parts that each fit into a segment."""
    seconds = trainer.costs.training_seconds(trainer.episodes, trainer.steps)
    count = math.ceil(seconds / SEGMENT_SECONDS) if trainer.makes_checkpoints else 1
    count = min(count, trainer.budget)
    return [trainer.with_budget((trainer.budget + part) // count) for part in range(count)]
