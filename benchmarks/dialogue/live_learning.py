"""Learning through `DialogueManager` from simulated users, against `train`.

python -m benchmarks.dialogue.live_learning
"""

import time
from pathlib import Path

import numpy as np

import mogp
from benchmarks.common import markdown, mean_and_error, real_path, real_task, run_all, scores
from mogp.dialogue.notation import format_act
from mogp.tasks import resolve_dialogue

DOMAINS, SEEDS, DIALOGUES, TESTS = ("CamRestaurants", "Laptops11"), range(1000, 1003), 1000, 3000
WEIGHT, WRONG_VERDICTS = 0.5, 0.1


def serve(
    manager: mogp.DialogueManager, domain: str | Path, dialogues: int, seed: int, wrong: float = 0
) -> tuple[list[float], list[float]]:
    """Let simulated users call. Returns the CPU milliseconds of each reply and each update."""
    task = resolve_dialogue(domain, "this")
    user, rng, replies, updates = task.make_envs(1, seed), np.random.default_rng(seed), [], []
    heard = user.batch.dialogues[0].heard
    for _ in range(dialogues):
        user.reset(seed=int(rng.integers(2**62)))
        while not user.batch.ended[0]:
            scored = [
                (format_act(task.coded, heard.acts[at]), heard.scores[at])
                for at in range(heard.count)
            ]
            start = time.process_time()
            reply = manager.respond(scored, WEIGHT)
            replies.append(1000 * (time.process_time() - start))
            rewards = user.step([task.spec.actions.index(reply.action)])[1]
        start = time.process_time()
        manager.finish(success=bool(rewards[0, 0] > 0) != (rng.random() < wrong))
        updates.append(1000 * (time.process_time() - start))
    return replies, updates


def measure(name: str, seed: int) -> list[float]:
    path, grid = real_path(name), np.array([[WEIGHT, 1 - WEIGHT]])
    policies = [mogp.train(path, episodes=DIALOGUES, seed=seed, weights=WEIGHT)]
    for wrong in (0, WRONG_VERDICTS):
        policies.append(mogp.train(path, episodes=1, seed=seed))
        manager = mogp.DialogueManager(path, policies[-1], learn=True)
        times = serve(manager, path, DIALOGUES - 1, seed, wrong)
    utilities = [scores(real_task(name), each._act, grid, seed, TESTS)[0, 0] for each in policies]
    return [*utilities, *(np.percentile(each, q) for each in times for q in (50, 99))]


def main() -> None:
    rows = []
    for name in DOMAINS:
        trained, live, misled, *times = np.array(run_all(measure, [(name, s) for s in SEEDS])).T
        gaps = (mean_and_error(gap, "+.2f") for gap in (live - trained, misled - live))
        spans = (f"{times[at].mean():.1f}, {times[at + 1].mean():.1f}" for at in (0, 2))
        rows.append([name, mean_and_error(trained), *gaps, *spans])
    gaps = ("Live, less `train`", "With wrong verdicts, less live")
    print(markdown(["Domain", "`train`", *gaps, "Reply, ms", "Update, ms"], rows))


if __name__ == "__main__":
    main()
