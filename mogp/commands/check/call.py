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
from mogp.core.task import Task, TaskSpec, TaskSummary, capped_notes
from mogp.core.text import printable
from mogp.learners.loop import capped_in, record
from mogp.learners.registry import make_learner

_EPISODES, _STEPS, _SECONDS = 200, 20_000, 3  # it stops at the first of these


class Checked(TaskCheck):
    """What `check` found. It shows as the command's text, at a prompt and in a notebook too."""

    def __str__(self) -> str:
        return printable("\n".join(text for text, _ in check_lines(self)))

    __repr__ = __str__


@library_call(CheckOptions)
def check(options: CheckOptions) -> Checked:
    """Probe a task as every run does, and play some episodes of random allowed actions."""
    require_at_least("seed", seed := options.seed, 0)
    problem = options.resolve_task()
    spec, diagnosis = problem.spec, problem.diagnose()
    with announce_compilation(), closing(problem.make_envs(1, seed)) as envs:
        weights, actor = np.zeros((1, len(spec.objectives))), random_actor(spec)
        keys = episode_keys(seed, Phase.SHOW, 0, _EPISODES)[:, None]
        record(envs, actor, weights, keys[0], max_steps=1)  # compiling is no part of the speed
        played: list[Episodes] = []
        start, steps = time.perf_counter(), 0
        for key in keys:
            played.append(record(envs, actor, weights, key))
            steps, seconds = steps + len(played[-1].actions), time.perf_counter() - start
            if steps >= _STEPS or seconds >= _SECONDS:
                break
        capped = capped_in(envs)
    totals = np.vstack([episode.totals for episode in played]) / spec.objectives.scales
    masks = np.vstack([episode.masks for episode in played])
    learner, unfit = _suitable_learner(problem)
    return Checked(
        task=TaskSummary.of(problem),
        episodes=len(played),
        objectives=dict(zip(spec.objectives.names, map(_range, totals.T), strict=True)),
        actions=_actions(spec),
        masked=float((masks == 0).any(axis=1).mean()),
        observation=", ".join(_observation(spec)),
        length=_range(np.concatenate([episode.lengths for episode in played])),
        steps_per_second=steps / seconds,
        learner=learner,
        randomness=diagnosis.randomness,
        faults=(*diagnosis.faults, *unfit),
        doubts=(*diagnosis.doubts, *capped_notes(capped)),
        notes=diagnosis.notes,
    )


def _range(values: np.ndarray) -> Range:
    return Range(low=values.min() + 0, mean=values.mean() + 0, high=values.max() + 0)  # never -0


def _suitable_learner(task: Task) -> tuple[str | None, tuple[str, ...]]:
    """The name of the learner that suits the task, or else why none takes it."""
    try:
        default = make_learner(task.spec)
    except InputError as error:
        return None, (f"No learner takes it: {error}.",)
    try:
        return make_learner(task.spec, default.better_learner).name, ()
    except InputError:
        return default.name, ()


def _actions(spec: TaskSpec) -> str:
    if (array := spec.action_array) is None:
        return f"{len(spec.actions):,} discrete"
    if array.kind == "box":
        bounds = (f"{a:.6g} to {b:.6g}" for a, b in zip(array.low, array.high, strict=True))
        return f"continuous: {', '.join(bounds)}"
    return f"{len(spec.actions):,} combinations ({' x '.join(map(str, array.levels))})"


def _observation(spec: TaskSpec) -> Iterator[str]:
    for kind, noun in (
        ("real", "real number"),
        ("integer", "whole number"),
        ("category", "categorical value"),
    ):
        if count := sum(entry.kind == kind for entry in spec.observation):
            yield f"{count:,} {noun}{'s' * (count > 1)}"
