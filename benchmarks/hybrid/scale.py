"""The cost of training on a synthetic corpus of COMMUNICATOR's size, and on ten times that.

    python -m benchmarks.hybrid.scale [MULTIPLE]

Each size runs in a process of its own. The time covers annotation with information states and
the fitting of S and of Q's three objectives; the memory is the whole process's peak.
"""

import resource
import subprocess
import sys
import time
from random import Random

import numpy as np

from mogp.core.acts import Act, Item
from mogp.corpora.corpus import REWARD_WEIGHTS, Corpus, LoggedDialogue, LoggedTurn
from mogp.learners.hybrid.cross_validation import hold_out
from mogp.learners.hybrid.dialogues.dataset import DialogueDataset

DIALOGUES, EXCHANGES = 1683, 25  # with three states an exchange: 126,225, two thirds the system's
SLOTS = [f"slot_{number}" for number in range(24)]
ACTIONS = [  # 74 with release_turn
    Act("offer"),
    *(Act(intent, (Item(slot),)) for slot in SLOTS for intent in ("request", "confirm", "inform")),
]


def random_corpus(dialogues: int) -> Corpus:
    """Each action depends on the one before, so that there is something to learn."""
    rng = Random(0)
    prompts = [LoggedTurn("system", (act,)) for act in ACTIONS]
    acts = [Act(intent, (Item(slot),)) for slot in SLOTS for intent in ("inform", "request")]
    acts += [Act("affirm"), Act("negate")]
    replies = [LoggedTurn("user", tuple(rng.sample(acts, 2)), rng.random()) for _ in range(420)]

    def dialogue() -> LoggedDialogue:
        turns, at = [], 0
        for _ in range(EXCHANGES):
            for _ in range(2):
                at = (7 * at + rng.randrange(6)) % len(prompts)
                turns.append(prompts[at])
            turns.append(rng.choice(replies))
        success = rng.random() < (0.8 if prompts[0] in turns else 0.3)
        return LoggedDialogue("", "", tuple(turns), {"success": float(success)})

    return Corpus("random", [dialogue() for _ in range(dialogues)], synthetic=True)


def measure(multiple: int) -> None:
    rng = np.random.default_rng(0)
    small = DialogueDataset(random_corpus(20), REWARD_WEIGHTS)
    small.fit(*hold_out(small, rng), rng)  # compiles
    corpus = random_corpus(multiple * DIALOGUES)
    start = time.process_time()
    dataset = DialogueDataset(corpus, REWARD_WEIGHTS)
    annotated = time.process_time()
    dataset.fit(*hold_out(dataset, rng), rng)
    done, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    sizes = (
        sum(len(dialogue.turns) for dialogue in corpus.dialogues),
        dataset.decisions.features.shape[1],
        dataset.decisions.masks.shape[1],
    )
    cells = [
        *(f"{size:,}" for size in sizes),
        f"{annotated - start:.1f}",
        f"{done - annotated:.1f}",
    ]
    print(f"| {' | '.join(cells)} | {peak / 1024:,.0f} |", flush=True)


def main() -> None:
    if len(sys.argv) > 1:
        measure(int(sys.argv[1]))
        return
    print("| States | Features | Actions | Annotation, CPU s | Fitting, CPU s | Peak MiB |")
    print("|" + " ---: |" * 6, flush=True)
    for multiple in ("1", "10"):
        subprocess.run([sys.executable, "-m", "benchmarks.hybrid.scale", multiple], check=True)


if __name__ == "__main__":
    main()
