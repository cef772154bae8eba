"""What DSTC2's real calls are worth to a learner on the real CamRestaurants, in env3.

    python -m benchmarks.hybrid.dstc2 [dontcare] [warm-start] [policy]

Utility is the greedy policy's mean over success weights 0.5, 0.7 and 0.9. Cold and warm starts meet
the same users.
"""

import json
import sys
from collections import Counter

import numpy as np

import mogp
from benchmarks.common import DATA, markdown, mean_and_error, real_path, real_task, scores
from mogp.core.acts import Item
from mogp.core.task import Task
from mogp.corpora.archives import read_members
from mogp.corpora.dstc2 import read_call
from mogp.learners.hybrid.dialogues.moves import asked_slot
from mogp.learners.hybrid.warm_start import read_warm_start
from mogp.learners.loop import train
from mogp.learners.registry import make_learner
from mogp.learners.warm_start import WarmStart

CORPUS = DATA / "corpora" / "dstc2-train.tar.xz"
GRID = np.array([(weight, 1 - weight) for weight in (0.5, 0.7, 0.9)])
CHECKPOINTS, SEEDS, TESTS = (0, 100, 300), range(1000, 1008), 300


def dontcare() -> None:
    """Which slot a heard `=dontcare` means, against the goal that is labelled after that turn."""
    files = dict(read_members(CORPUS, ("log.json", "label.json")))
    counts: Counter[tuple[str, str]] = Counter()
    for path in (path for path in files if path.name == "log.json"):
        turns = read_call(files[path], str(path)).turns
        labels = json.loads(files[path.with_name("label.json")])["turns"]
        for prompt, reply, label in zip(turns[::2], turns[1::2], labels, strict=True):
            if any(Item("", "dontcare") in act.items for act in reply.acts):
                named = [i.slot for a in prompt.acts if a.intent != "offer" for i in a.items]
                slot = asked_slot(prompt.acts) or next(iter(named), "")
                after = "a question" if asked_slot(prompt.acts) else "another act"
                right = label["goal-labels"].get(slot) == "dontcare"
                counts[after, "no slot" if not slot else "right" if right else "wrong"] += 1
    kinds = ("right", "wrong", "no slot")
    rows = [[a, *(counts[a, kind] for kind in kinds)] for a in ("a question", "another act")]
    print(markdown(["After", *kinds], rows))


def learning_curve(task: Task, name: str, seed: int, start: WarmStart | None) -> np.ndarray:
    """Utility, success and turns at each checkpoint."""
    learner, rows = make_learner(task.spec, name), []
    explore = start and start.teach(learner, seed)
    for checkpoint in CHECKPOINTS:
        if more := checkpoint - learner.episodes:
            train(task, learner, seed=seed, episodes=more, explore=explore)
        rows.append(scores(task, learner.act, GRID, seed, TESTS).mean(axis=1))
    return np.array(rows)


def warm_start() -> None:
    task, rows = real_task("CamRestaurants"), []
    start = read_warm_start(CORPUS, task)
    print(*start.notes)
    for name in ("shared", "paper"):
        cold, warm = (
            np.array([learning_curve(task, name, seed, each) for seed in SEEDS])
            for each in (None, start)
        )
        for at, checkpoint in enumerate(CHECKPOINTS):
            pairs = zip(cold[:, at].mean(axis=0), warm[:, at].mean(axis=0), strict=True)
            gain = mean_and_error(warm[:, at, 0] - cold[:, at, 0], "+.1f")
            rows.append([name, checkpoint, *(f"{a:.1f} / {b:.1f}" for a, b in pairs), gain])
    print(markdown(["Learner", "Dialogues", "Utility", "Success %", "Turns", "Gain"], rows))
    fixed = np.mean([scores(task, task.handcrafted, GRID, seed, TESTS) for seed in SEEDS], (0, 2))
    print("Handcrafted: utility {:.1f}, success {:.1f}%, {:.1f} turns".format(*fixed))


def policy() -> None:
    """The hybrid policy, which has never met the simulator."""
    learned = mogp.hybrid(CORPUS, calls=2000, progress=False).policy
    for name, each in (("hybrid", learned), ("handcrafted", "handcrafted")):
        (point,) = mogp.evaluate(
            real_path("CamRestaurants"), each, weights=0.5, episodes=2000
        ).points
        print(f"{name}: utility {point.utility:.1f}, {point.mean}, 95% intervals {point.ci95}")


if __name__ == "__main__":
    parts = {"dontcare": dontcare, "warm-start": warm_start, "policy": policy}
    for part in sys.argv[1:] or parts:
        parts[part]()
