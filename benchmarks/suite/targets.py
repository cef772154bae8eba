"""Train and score the `deep` learner on MO-Gymnasium, and print the medians.

Scores and checkpoints are kept in --out. The same command resumes, and more --steps carry on.
"""

import argparse
import itertools
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import markdown
from benchmarks.suite.scoring import Case, score
from mogp.core.digests import short_digest
from mogp.core.episodes import Episodes
from mogp.core.files import write_atomically
from mogp.envs.task import gym_task
from mogp.learners.base import Learner
from mogp.learners.loop import train
from mogp.learners.registry import make_learner
from mogp.learners.storage import pack_checkpoint, unpack_checkpoint
from mogp.policies.policy import Policy

MILLION = 2**20
CASES = {
    "lander": Case("mo-lunar-lander-v3", 2 * MILLION),
    "continuous-lander": Case("mo-lunar-lander-continuous-v3", 2 * MILLION),
    "minecart": Case("minecart-v0", MILLION // 2, gamma=0.98),
    "four-room": Case("four-room-v0", MILLION),
    "reacher": Case("mo-reacher-v5", MILLION // 2),
    "hopper": Case("mo-hopper-2obj-v5", 7 * MILLION // 4, max_steps=500),
    "ant": Case("mo-ant-2obj-v5", MILLION),
    "cheetah": Case("mo-halfcheetah-v5", 2 * MILLION),
    # No default was chosen on these.
    "mountain-car": Case("mo-mountaincar-v0", MILLION // 2),
    "swimmer": Case("mo-swimmer-v5", MILLION // 2),
    "walker": Case("mo-walker2d-v5", MILLION // 2),
}


def trained(case: Case, seed: int, settings: dict[str, Any], stem: Path) -> tuple[Learner, float]:
    """A learner after `case.steps`, and its CPU seconds. It carries on from a stored checkpoint."""
    task = gym_task(case.env_id, max_steps=case.max_steps)
    checkpoint, clock = stem.with_suffix(".npz"), stem.with_suffix(".seconds")
    if checkpoint.exists() and (learner := unpack_checkpoint(checkpoint)).steps <= case.steps:
        spent = float(clock.read_text())
    else:
        learner, spent = make_learner(task.spec, "deep", gamma=case.gamma, **settings), 0.0
    started = time.process_time() - spent

    def save(_: Episodes) -> None:
        if learner.at_boundary:
            write_atomically(clock, str(time.process_time() - started))
            write_atomically(checkpoint, pack_checkpoint(learner))

    if learner.steps < case.steps:
        with threadpool_limits(1):
            train(task, learner, seed=seed, steps=case.steps - learner.steps, on_batch=save)
    return learner, time.process_time() - started


def table(runs: list[dict[str, Any]]) -> str:
    groups: dict[tuple[str, int, str], list[dict[str, float]]] = {}
    for run in runs:
        settings = json.dumps(run["settings"]) if run["settings"] else ""
        groups.setdefault((run["task"], run["steps"], settings), []).append(run["found"])
    lines = []
    for (task, steps, settings), found in sorted(groups.items()):
        cells = []
        for name in found[0]:
            low, median, high = np.quantile([each[name] for each in found], [0, 0.5, 1])
            cells.append(f"{name} {median:.3g} ({low:.3g} to {high:.3g})")
        lines.append([f"{task} {settings}", f"{steps:,}", len(found), "; ".join(cells)])
    return markdown(["Task", "Steps", "Seeds", "Median (range)"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--steps", type=int, help="in place of each task's own")
    parser.add_argument("--settings", type=json.loads, default={}, help='as {"novelty": 0}')
    parser.add_argument("--out", type=Path, default=Path("runs/suite"))
    options = parser.parse_args()
    scores = options.out / "scores.json"
    runs = json.loads(scores.read_text()) if scores.exists() else []
    for seed, task in itertools.product(options.seeds, options.tasks):
        case = CASES[task]._replace(steps=options.steps or CASES[task].steps)
        run = {"task": task, "steps": case.steps, "settings": options.settings, "seed": seed}
        if any(run.items() <= each.items() for each in runs):
            continue
        stem = options.out / f"{task}-{seed}-{short_digest(json.dumps(options.settings))}"
        learner, seconds = trained(case, seed, options.settings, stem)
        runs.append(run | {"found": score(case, Policy(learner).action_batch) | {"CPU s": seconds}})
        write_atomically(scores, json.dumps(runs, indent=1))
    print(table(runs))


if __name__ == "__main__":
    main()
