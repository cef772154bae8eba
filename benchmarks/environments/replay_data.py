"""Whether `replay` gains from more data on continuous observations, with and without its trace.

python -m benchmarks.environments.replay_data [SEEDS]
"""

import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv, PendulumEnv
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TimeLimit

from benchmarks.common import markdown
from mogp.core.weights import default_grid
from mogp.envs.task import gym_task
from mogp.learners.loop import evaluate, train
from mogp.learners.registry import make_learner


class RestingCart(CartPoleEnv):
    """CartPole, where a third action pushes neither way and each push costs 1."""

    def __init__(self) -> None:
        super().__init__()
        self.action_space = Discrete(3)

    def step(self, action: int) -> Any:
        pushes = action < 2
        self.force_mag = 10.0 * pushes
        observation, upright, *rest = super().step(action % 2)
        return observation, np.array([upright, -1.0 * pushes]), *rest


class SteppedPendulum(gymnasium.Wrapper):
    """Pendulum with the torques -2 to 2, whose squares are the second objective's cost."""

    def __init__(self) -> None:
        super().__init__(PendulumEnv())
        self.action_space = Discrete(5, start=-2)

    def step(self, torque: int) -> Any:
        observation, reward, *rest = self.env.step(np.array([torque], np.float32))
        return observation, np.array([float(reward) + torque**2 / 1000, -(torque**2)]), *rest


TASKS: dict[str, tuple[Any, tuple[int, ...]]] = {
    "cart": (lambda: TimeLimit(RestingCart(), 500), (10_000, 50_000, 200_000)),
    "pendulum": (lambda: TimeLimit(SteppedPendulum(), 200), (50_000,)),
    "mountain car": ("mo-mountaincar-timemove-v0", (80_000,)),
}


def utilities(source: Any, budgets: tuple[int, ...], seed: int) -> list[list[float]]:
    """For each budget, the expected utility without the trace and with it, on the same data."""
    task, grid, found = gym_task(source), default_grid(2), []
    learner = make_learner(task.spec, "replay")
    for budget in budgets:
        train(task, learner, seed=seed, steps=budget - learner.steps)
        arrays, pair = learner.arrays(), []
        for trace in (np.zeros(1), arrays["trace"]):
            learner.restore(arrays | {"trace": trace})
            tests = evaluate(task, learner.act, grid, seed=seed, episodes=10, gamma=0.99)
            pair.append((tests.discounted.mean(axis=1) * grid).sum(axis=1).mean())
        found.append(pair)
    return found


def main(seeds: int) -> None:
    rows = []
    for name, (source, budgets) in TASKS.items():
        found = np.array([utilities(source, budgets, seed) for seed in range(seeds)])
        for budget, pair in zip(budgets, found.transpose(1, 2, 0), strict=True):
            cells = [f"{each.mean():.1f} ({each.min():.1f} to {each.max():.1f})" for each in pair]
            rows.append([name, f"{budget:,}", *cells])
    print(markdown(["Task", "Steps", "Without the trace", "With it"], rows))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
