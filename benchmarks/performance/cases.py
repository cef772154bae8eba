"""One measurement of speed and memory, in a process of its own. `throughput` calls this."""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.common import real_task
from benchmarks.dialogue.large_domains import write_table
from benchmarks.kernels.textbook import TextbookLearner
from mogp.core.policy import Actor
from mogp.core.weights import default_grid
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.task import DialogueTask
from mogp.learners.base import Learner
from mogp.learners.loop import evaluate, train
from mogp.learners.registry import make_learner

TRAINING, TESTS, REPEATS = 3000, 600, 5
Figures = dict[str, float]


def new_learner(task: DialogueTask, name: str) -> Learner:
    if name == "textbook":
        return TextbookLearner(task.spec)
    if name == "sparse":
        from mogp.kernels import paper

        return make_learner(task.spec, paper())
    return make_learner(task.spec, name)


def timed(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def evaluation(task: DialogueTask, actor: Actor, seed: int, dialogues: int = TESTS) -> Figures:
    grid, start = default_grid(2), time.process_time()
    totals = evaluate(task, actor, grid, seed=seed, episodes=dialogues, gamma=1).totals
    seconds, turns = time.process_time() - start, totals[..., 1] / task.spec.objectives.scales[1]
    return {"test": turns.size / seconds, "test turns": turns.sum() / seconds}


def once(task: DialogueTask, name: str, seed: int, dialogues: int) -> Figures:
    """Dialogues and turns per CPU second, in training and then in testing."""
    if name == "handcrafted":
        return evaluation(task, task.handcrafted, seed)
    learner = new_learner(task, name)
    seconds = timed(lambda: train(task, learner, seed=seed, episodes=dialogues))
    figures = {"train": dialogues / seconds, "train turns": learner.steps / seconds}
    tests = min(TESTS, -(-dialogues // 5))
    return figures | evaluation(task, learner.act, seed, tests) | {"batch": learner.settings.batch}


def throughput(
    domain: str, name: str, dialogues: int = TRAINING, repeats: int = REPEATS
) -> Figures:
    """The median of a few seeds, after a warm-up that loads the compiled code."""
    task = real_task(domain, hang_up=False)
    once(task, name, 0, 2)
    runs = [once(task, name, seed, dialogues) for seed in range(repeats)]
    return {key: sorted(run[key] for run in runs)[repeats // 2] for key in runs[0]}


def long_run(domain: str, name: str) -> Figures:
    """Each tenth of ten times the usual training. The first has longer dialogues."""
    task = real_task(domain, hang_up=False)
    learner, figures = new_learner(task, name), {}
    for tenth in range(1, 11):
        seconds = timed(lambda: train(task, learner, seed=0, episodes=TRAINING))
        figures |= {f"time {tenth}": 1e6 * seconds / TRAINING, f"peak {tenth}": peak()}
    return figures


def large_domain(entities: int, slots: int, name: str) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        constraints = write_table(path := Path(folder, "table.csv"), entities=entities, slots=slots)
        task = DialogueTask(load_domain(path, constraints=constraints), hang_up=False)
    once(task, name, 0, 2)
    return once(task, name, 0, 500)


def peak() -> float:
    """In MB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    cases = {case.__name__: case for case in (throughput, long_run, large_domain)}
    case, *arguments = json.loads(sys.argv[1])
    print(json.dumps(cases[case](*arguments) | {"peak": peak()}))
