"""`collect`, and the reading of its logs for a warm start."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from mogp.api.tasks import TaskName, TaskOptions, resolve_task
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import require_writable, write_atomically
from mogp.core.task import Task
from mogp.dialogue.task import DialogueTask
from mogp.learners.warm_start import WarmStart
from mogp.sources.logs.collection import collect_episodes, spoken_calls
from mogp.sources.logs.hybrid.run import load_logs
from mogp.sources.logs.readers.step_logs import StepLog, step_log_lines
from mogp.sources.logs.warm_start import warm_start_from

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
    calls = spoken_calls(problem, log.episodes, seed) if isinstance(problem, DialogueTask) else []
    write_atomically(path, "".join(step_log_lines(log, calls)))
    return Collection(path, episodes, len(log.episodes.actions), log.policies, _means(log))


def _means(log: StepLog) -> dict[str, dict[str, float]]:
    objectives, systems = log.spec.objectives, np.array(log.systems)
    totals = log.episodes.totals / objectives.scales
    return {
        name: dict(zip(objectives.names, totals[systems == name].mean(0).tolist(), strict=True))
        for name in dict.fromkeys(log.systems)
    }


def read_warm_start(logs: str | PathLike[str], task: Task) -> WarmStart:
    """Read any logs that `hybrid` does as episodes of this task, and fit their behaviour model."""
    return warm_start_from(load_logs(logs if isinstance(logs, str) else Path(logs)), task)
