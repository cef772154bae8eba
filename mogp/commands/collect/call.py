"""`collect`: log episodes of imperfect policies."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import require_writable, write_atomically
from mogp.corpora.step_logs import StepLog, step_log_lines
from mogp.dialogue.task import DialogueTask
from mogp.learners.hybrid.collection import collect_episodes, dialogue_act_records
from mogp.tasks import TaskName, TaskOptions, resolve_task

MAX_COLLECTED = 50_000


class Collection(NamedTuple):
    """What `collect` wrote."""

    path: Path
    episodes: int
    steps: int
    policies: str  # a sentence that says which policies made the log
    means: dict[str, dict[str, float]]  # for each of them, each objective's mean


def collect(
    task: TaskName,
    *,
    out: str | PathLike[str],
    episodes: int = 3000,
    seed: int = 0,
    gamma: float | None = None,
    force: bool = False,
    **options: Unpack[TaskOptions],
) -> Collection:
    """Log episodes of imperfect policies, for `hybrid`, `calibrate` or a warm start.

    `force` replaces `out`. `gamma` is the discount of the teacher, a learner unless the task is a
    dialogue.
    """
    path = Path(out)
    require_at_least("episodes", episodes, 1)
    require_at_least("seed", seed, 0)
    if episodes > MAX_COLLECTED:
        raise InputError(f"collect logs at most {MAX_COLLECTED:,} episodes, not {episodes:,}")
    if path.suffix.lower() != ".jsonl":
        raise InputError(f"the log is a file whose name ends in .jsonl, not {path}")
    require_writable(path)
    if path.exists() and not force:
        raise InputError(f"{path} exists: choose another name, or replace it with --force")
    problem = resolve_task(task, **options)
    with announce_compilation():
        log = collect_episodes(problem, episodes=episodes, seed=seed, gamma=gamma)
    calls = (
        dialogue_act_records(problem, log.episodes, seed)
        if isinstance(problem, DialogueTask)
        else []
    )
    write_atomically(path, "".join(step_log_lines(log, calls)))
    return Collection(path, episodes, len(log.episodes.actions), log.policies, _means(log))


def _means(log: StepLog) -> dict[str, dict[str, float]]:
    objectives, systems = log.spec.objectives, np.array(log.systems)
    totals = log.episodes.totals / objectives.scales
    return {
        name: dict(zip(objectives.names, totals[systems == name].mean(0).tolist(), strict=True))
        for name in dict.fromkeys(log.systems)
    }
