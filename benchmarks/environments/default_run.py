"""One seed of a default `balance` on six MO-Gymnasium tasks: what it costs, and what it learns."""

import argparse
import time

from threadpoolctl import threadpool_limits

from mogp.core.arrays import Floats
from mogp.core.episodes import Outcomes
from mogp.core.policy import act_randomly
from mogp.core.weights import default_grid
from mogp.envs.task import gym_task
from mogp.learners.loop import evaluate, train
from mogp.learners.replay.learner import ReplayLearner, ReplaySettings

TASKS = (
    "deep-sea-treasure-v0",
    "fruit-tree-v0",
    "resource-gathering-v0",
    "breakable-bottles-v0",
    "fishwood-v0",
    "mo-mountaincar-timemove-v0",
)


def expected_utility(grid: Floats, outcomes: Outcomes) -> str:
    return f"{(grid * outcomes.discounted.mean(axis=1)).sum(axis=1).mean():.4g}"


def measure(name: str, seed: int) -> list[str]:
    gym_task(name)  # imports
    started, task = time.process_time(), gym_task(name)
    probing, settings = time.process_time() - started, ReplaySettings()
    grid, gamma = default_grid(len(task.spec.objectives)), settings.gamma
    train(task, ReplayLearner(task.spec, settings), seed=seed, steps=50)  # compiles
    learner, started = ReplayLearner(task.spec, settings), time.process_time()
    train(task, learner, seed=seed, episodes=3000)
    trained = time.process_time()
    outcomes = evaluate(task, learner.act, grid, seed=seed, episodes=300, gamma=gamma)
    swept = time.process_time()
    chance = evaluate(task, act_randomly, grid, seed=seed, episodes=20, gamma=gamma)
    ends = [", ".join(f"{x:.3g}" for x in outcomes.totals[at].mean(axis=0)) for at in (0, -1)]
    return [
        name,
        f"{learner.steps:,}",
        f"{trained - started:.0f} + {swept - trained:.0f}",
        f"{probing:.2f} ({probing / (swept - started):.1%})",
        expected_utility(grid, outcomes),
        expected_utility(grid, chance),
        *ends,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Task | Steps | CPU s, train + sweep | Probe | EU | Random EU | First | Last |")
    print("| --- " * 8 + "|")
    with threadpool_limits(1):
        for name in options.tasks:
            print("| " + " | ".join(measure(name, options.seed)) + " |", flush=True)


if __name__ == "__main__":
    main()
