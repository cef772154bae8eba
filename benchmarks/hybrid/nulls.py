"""How often `hybrid` finds something in synthetic logs, with and without anything to find.

    python -m benchmarks.hybrid.nulls [RUNS]

In each log, 30 callers make 5 calls each. The system asks in one of two wordings at random until it
hears an answer, and then offers. A caller has a chance of their own of hanging up after each
unanswered question, so one caller's calls are alike.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import mogp
from benchmarks.common import markdown

CASES = {  # the chance of an answer to each wording, and whether the outcome is a coin's toss
    "Both wordings work alike": ((0.5, 0.5), False),
    "The same, with outcomes at random": ((0.5, 0.5), True),
    "One wording is better": ((0.15, 0.9), False),
}


def call(rng: Random, answered: tuple[float, float], impatience: float) -> tuple[list[str], bool]:
    """The acts of the system and the caller in turn, and whether it came to an offer."""
    acts = []
    while True:
        wording = rng.randrange(2)
        acts.append(("request(area)", "request(area); help")[wording])
        if rng.random() < answered[wording]:
            return [*acts, "inform(area)", "offer", "bye"], True
        if rng.random() < impatience:
            return [*acts, "bye"], False
        acts.append("")


def log(rng: Random, answered: tuple[float, float], tossed: bool) -> str:
    lines = []
    for user in range(30):
        impatience = rng.uniform(0.2, 0.9)
        for acts, offered in (call(rng, answered, impatience) for _ in range(5)):
            turns = [
                {"speaker": ("system", "user")[at % 2], "acts": a} for at, a in enumerate(acts)
            ]
            success = rng.random() < 0.5 if tossed else offered
            lines.append(json.dumps({"user": user, "success": success, "turns": turns}))
    return "\n".join(lines)


def main() -> None:
    runs, rows = int(sys.argv[1]) if len(sys.argv) > 1 else 20, []
    columns = ("better", "worse", "cannot tell", "uncertain", "unsupported")
    with tempfile.TemporaryDirectory() as folder:
        for name, case in CASES.items():
            counts, path = Counter[str](), Path(folder, "calls.jsonl")
            for seed in range(runs):
                path.write_text(log(Random(seed), *case))
                run = mogp.hybrid(path, calls=500, weights=0.7, seed=seed, progress=False)
                assert run.against_logged
                assert run.choice
                counts.update([run.against_logged.verdict, run.choice.verdict])
            rows.append([name, *(counts[column] for column in columns)])
    print(markdown([f"Logs, {runs} of each", *columns], rows))


if __name__ == "__main__":
    main()
