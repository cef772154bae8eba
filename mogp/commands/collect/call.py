"""`collect`: log episodes of imperfect policies."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mogp.commands.collect.options import CollectOptions
from mogp.commands.options import library_call
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import check_output, write_atomically
from mogp.corpora.step_logs import StepLog, step_log_lines
from mogp.dialogue.task import DialogueTask
from mogp.learners.hybrid.collection import collect_episodes, dialogue_act_records

MAX_COLLECTED = 50_000


class Collection(NamedTuple):
    """What `collect` wrote."""

    path: Path
    episodes: int
    steps: int
    policies: str  # a sentence that says which policies made the log
    means: dict[str, dict[str, float]]  # for each of them, each objective's mean


@library_call(CollectOptions)
def collect(options: CollectOptions) -> Collection:
    """Log episodes of epsilon-greedy policies, for `hybrid`, `calibrate` or a warm start.

    Their greedy action is the handcrafted policy's in a dialogue, and otherwise that of a briefly
    trained learner, whose discount is `gamma`. `force` replaces `out`.
    """
    episodes, seed = options.episodes, options.seed
    require_at_least("episodes", episodes, 1)
    require_at_least("seed", seed, 0)
    if episodes > MAX_COLLECTED:
        raise InputError(f"collect logs at most {MAX_COLLECTED:,} episodes, not {episodes:,}")
    if Path(options.out).suffix.lower() != ".jsonl":
        raise InputError(f"the log is a file whose name ends in .jsonl, not {options.out}")
    path = check_output(options.out, force=options.force, inputs=options.input_files())
    task = options.resolve_task()
    with announce_compilation():
        log = collect_episodes(task, episodes=episodes, seed=seed, gamma=options.gamma)
    calls = dialogue_act_records(task, log.episodes, seed) if isinstance(task, DialogueTask) else []
    write_atomically(path, "".join(step_log_lines(log, calls)))
    return Collection(path, episodes, len(log.episodes.actions), log.policies, _means(log))


def _means(log: StepLog) -> dict[str, dict[str, float]]:
    objectives, systems = log.spec.objectives, np.array(log.systems)
    totals = log.episodes.totals / objectives.scales
    return {
        name: dict(zip(objectives.names, totals[systems == name].mean(0).tolist(), strict=True))
        for name in dict.fromkeys(log.systems)
    }
