"""The 18 tasks of the PyDial benchmark: 4,000 dialogues at rewards of 20 and -1, with no hang-up.

python -m benchmarks.dialogue.pydial_benchmark
"""

import json

import numpy as np

from benchmarks.common import DATA, markdown, mean_and_error, real_task, run_all, scores
from mogp.dialogue.settings import SETTINGS
from mogp.learners.loop import train
from mogp.learners.registry import make_learner

DOMAINS = ("CamRestaurants", "SFRestaurants", "Laptops11")
LEARNERS, SEEDS, TRAINING, TESTS = ("shared", "paper"), range(4), 4000, 500
EQUAL = np.array([0.5, 0.5])


def measure(setting: str, name: str, seed: int) -> list[float]:
    """The reward of each learner, and then of the handcrafted policy, on the same users."""
    task = real_task(name, setting=setting, hang_up=False)
    learners = [make_learner(task.spec, learner) for learner in LEARNERS]
    for learner in learners:
        train(task, learner, seed=seed, episodes=TRAINING, weights=EQUAL)
    actors = [*(learner.act for learner in learners), task.handcrafted]
    return [scores(task, actor, EQUAL[None], seed, TESTS)[0, 0] for actor in actors]


def recorded(reference: dict, setting: str, name: str) -> str:
    entries = []
    for run, figures in reference["third_party_logs"].items():
        if run.startswith(f"{setting} {name} ") and str(TRAINING) in figures:
            mean, error, _ = figures[str(TRAINING)]["reward"]
            learner = run.split()[-1].replace("madqn", "DQN variant")
            entries.append(f"{learner} {mean:.2f} ± {error:.2f}")
    if (setting, name) == (f"env{reference['gp_sarsa']['env']}", reference["gp_sarsa"]["domain"]):
        run = reference["gp_sarsa"]
        reward, trained = run["test"][-1]["reward"], run["train"][-1]["dialogues_so_far"]
        entries.append(
            f"GP-SARSA {reward['mean']:.2f} ± {reward['se']:.2f} (one seed, {trained:,})"
        )
    return "; ".join(entries)


def main() -> None:
    real_task(DOMAINS[0])  # says why, if there is no data
    reference, rows = json.loads((DATA / "pydial-reference.json").read_text()), []
    for setting in SETTINGS:
        for name in DOMAINS:
            rewards = np.array(run_all(measure, [(setting, name, seed) for seed in SEEDS]))
            ours = map(mean_and_error, rewards.T)
            rows.append([setting, name, *ours, recorded(reference, setting, name)])
    print(markdown(["Setting", "Domain", *LEARNERS, "handcrafted", "Recorded on PyDial"], rows))


if __name__ == "__main__":
    main()
