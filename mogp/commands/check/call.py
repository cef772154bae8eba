"""What mogp understands of a task, and what is wrong with it, before any training."""

import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from mogp.commands.check.options import CheckOptions
from mogp.commands.check.report import check_lines
from mogp.commands.check.results import Range, TaskCheck
from mogp.commands.options import library_call
from mogp.core.compiled import announce_compilation
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError, require_at_least
from mogp.core.policy import random_actor
from mogp.core.streams import Phase, episode_keys
from mogp.core.task import Task, TaskSpec, TaskSummary
from mogp.core.text import printable
from mogp.learners.loop import capped_in, record
from mogp.learners.planning import RunEstimate, estimate_default_run
from mogp.runs.workers import cpu_count

_MAX_EPISODES, _MAX_STEPS, _MAX_SECONDS = 200, 20_000, 3


class Checked(TaskCheck):
    """What `check` found. It shows as the command's text, at a prompt and in a notebook too."""

    def __str__(self) -> str:
        return printable("\n".join(text for text, _ in check_lines(self)))

    __repr__ = __str__


@library_call(CheckOptions)
def check(options: CheckOptions) -> Checked:
    """Probe a task as every run does, and play some episodes of random allowed actions."""
    require_at_least("seed", options.seed, 0)
    task = options.resolve_task()
    spec = task.spec
    with announce_compilation():
        played, seconds, capped = _play_randomly(task, options.seed)
        estimate, faults = _estimate_run(task)
    diagnosis = task.diagnose().with_capped(capped)
    totals = np.vstack([episode.totals for episode in played]) / spec.objectives.scales
    masks = np.vstack([episode.masks for episode in played])
    return Checked(
        task=TaskSummary.of(task),
        episodes=len(played),
        objectives=dict(zip(spec.objectives.names, map(_range, totals.T), strict=True)),
        actions=_describe_actions(spec),
        masked=float((masks == 0).any(axis=1).mean()),
        observation=", ".join(_describe_observation(spec)),
        length=_range(np.concatenate([episode.lengths for episode in played])),
        steps_per_second=len(masks) / seconds,
        learner=None if estimate is None else estimate.learner,
        estimate=estimate,
        randomness=diagnosis.randomness,
        faults=(*diagnosis.faults, *faults),
        doubts=diagnosis.doubts,
        notes=diagnosis.notes,
    )


def _play_randomly(task: Task, seed: int) -> tuple[list[Episodes], float, int]:
    """Return episodes of random allowed actions, their seconds, and how many mogp truncated."""
    weights = np.zeros((1, len(task.spec.objectives)))
    actor = random_actor(task.spec)
    keys = episode_keys(seed, Phase.SHOW, 0, _MAX_EPISODES)[:, None]
    played: list[Episodes] = []
    with closing(task.make_envs(1, seed)) as envs:
        record(envs, actor, weights, keys[0], max_steps=1)  # so that compiling is not timed
        start = time.perf_counter()
        for key in keys:
            played.append(record(envs, actor, weights, key))
            seconds = time.perf_counter() - start
            if sum(len(each.actions) for each in played) >= _MAX_STEPS or seconds >= _MAX_SECONDS:
                break
    return played, seconds, capped_in(envs)


def _estimate_run(task: Task) -> tuple[RunEstimate | None, tuple[str, ...]]:
    """What a default run would do and how long it would take; or else why no learner can."""
    try:
        return estimate_default_run(task, processes=cpu_count()), ()
    except InputError as error:
        return None, (f"No learner takes it: {error}.",)


def _range(values: np.ndarray) -> Range:
    return Range(low=values.min() + 0, mean=values.mean() + 0, high=values.max() + 0)  # never -0


def _describe_actions(spec: TaskSpec) -> str:
    if (array := spec.action_array) is None:
        return f"{len(spec.actions):,} discrete"
    if array.kind == "box":
        bounds = (f"{a:.6g} to {b:.6g}" for a, b in zip(array.low, array.high, strict=True))
        return f"continuous: {', '.join(bounds)}"
    return f"{len(spec.actions):,} combinations ({' x '.join(map(str, array.levels))})"


def _describe_observation(spec: TaskSpec) -> Iterator[str]:
    for kind, noun in (
        ("real", "real number"),
        ("integer", "whole number"),
        ("category", "categorical value"),
    ):
        if count := sum(entry.kind == kind for entry in spec.observation):
            yield f"{count:,} {noun}{'s' * (count > 1)}"
