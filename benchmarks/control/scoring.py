"""What is measured on each task. Test episodes are played here, apart from mogp's own loop."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import mo_gymnasium  # noqa: F401  (registers its tasks)
import numpy as np

from benchmarks.control import tasks
from benchmarks.control.optima import optimal
from mogp import Policy
from mogp.core.arrays import Bools, Floats
from mogp.core.weights import simplex_lattice

GAMMA, SEEDS = 0.99, range(10_000, 10_040)
PAIRS = np.array([(weight, 1 - weight) for weight in (0.1, 0.3, 0.5, 0.7, 0.9)])
TRIPLES = (1 + 7 * simplex_lattice(3, 2)) / 10

# At each of PAIRS, on SEEDS: the utility of value iteration on a fine grid with the true
# dynamics, and that of the best constant action.
_KNOWN = {
    "Thermostat-v0": (
        (-11.06, -15.03, -12.88, -8.57, -3.46),
        (-21.16, -21.22, -18.67, -13.76, -8.85),
    ),
    "Pendulum2-v0": (
        (-35.34, -66.06, -86.5, -105.03, -121.91),
        (-53.6, -160.8, -268.0, -375.21, -482.41),
    ),
    "mo-mountaincar-timemove-v0": (
        (-8.66, -25.98, -43.3, -59.95, -62.53),
        (-8.66, -25.98, -43.3, -60.62, -77.94),
    ),
}

# From observations, the environments that gave them and one weight vector, to actions.
Agent = Callable[[list[Any], list[Any], Floats], Sequence[Any]]


class Played(NamedTuple):
    """One row for each episode."""

    returns: Floats  # discounted
    lengths: Floats
    last_rewards: Floats
    terminated: Bools


def agent_of(policy: Policy) -> Agent:
    def act(observations: list[Any], envs: list[Any], weights: Floats) -> Sequence[Any]:
        masks = [env.action_masks() for env in envs] if hasattr(envs[0], "action_masks") else None
        return policy.action_batch(observations, weights, masks=masks)

    return act


def play(
    name: str, agent: Agent, weights: Floats, seeds: Sequence[int] = SEEDS, gamma: float = GAMMA
) -> Played:
    envs = [gym.make(name, disable_env_checker=True) for _ in seeds]
    observations = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)]
    returns, last = np.zeros((2, len(envs), len(weights)))
    lengths, terminated = np.zeros(len(envs)), np.zeros(len(envs), bool)
    live = list(range(len(envs)))
    while live:
        seen, running = [observations[row] for row in live], [envs[row].unwrapped for row in live]
        for row, action in zip(live.copy(), agent(seen, running, weights), strict=True):
            observations[row], last[row], terminated[row], cut, _ = envs[row].step(action)
            returns[row] += gamma ** lengths[row] * last[row]
            lengths[row] += 1
            if terminated[row] or cut:
                live.remove(row)
    return Played(returns, lengths, last, terminated)


def grid_of(name: str) -> Floats:
    return TRIPLES if name == "Reservoir-v0" else PAIRS


def expected_utility(name: str, agent: Agent, seeds: Sequence[int] = SEEDS) -> float:
    """The mean over the task's weights of the utility of the agent when asked for each."""
    return np.mean([play(name, agent, w, seeds).returns.mean(axis=0) @ w for w in grid_of(name)])


@functools.cache
def yardsticks(name: str) -> tuple[float, float]:
    """The expected utility of a near-optimal policy, and of each weight's best constant action."""
    if name in _KNOWN:
        return tuple(np.mean(_KNOWN[name], axis=1))
    task, grid = gym.make(name).unwrapped, grid_of(name)
    controllers = {tuple(weights): optimal(task, weights, GAMMA) for weights in grid}
    best = expected_utility(
        name, lambda _, envs, w: controllers[tuple(w)](np.array([env.state for env in envs]))
    )
    if isinstance(task, tasks.Masses):
        levels = list(itertools.product((-0.1, 0, 0.1), repeat=task.noises))
    else:
        levels = task.levels
    constants = [
        play(name, lambda seen, *_, level=level: [level] * len(seen), grid[0]).returns.mean(axis=0)
        for level in levels
    ]
    return best, (grid @ np.transpose(constants)).max(axis=1).mean()


def score(name: str, agent: Agent) -> float:
    """The share that the agent closes of the gap from the best constant action to the optimum."""
    best, constant = yardsticks(name)
    return (expected_utility(name, agent) - constant) / (best - constant)


def goal_share(name: str, agent: Agent) -> float:
    return play(name, agent, PAIRS[-1]).terminated.mean()


def steps_upright(name: str, agent: Agent) -> float:
    return play(name, agent, PAIRS[-1]).lengths.mean()


def steps_to_swing_up(name: str, agent: Agent) -> float:
    return play(name, agent, np.array([1.0, 0.0])).lengths.mean()


def landing_share(name: str, agent: Agent) -> float:
    """At the weights that give Gymnasium's own reward. A landing ends at rest, and pays 100."""
    weights = np.array([1, 1, 0.3, 0.03])
    return (play(name, agent, weights / weights.sum()).last_rewards[:, 0] > 0).mean()


def utility_loss(name: str, agent: Agent) -> float:
    """The largest shortfall from the known front, over a lattice of 21 weights, at gamma 0.98."""
    front = np.array(gym.make(name).unwrapped.convex_coverage_set(0.98))
    return max(
        (front @ w).max() - play(name, agent, w, SEEDS[:5], 0.98).returns.mean(axis=0) @ w
        for w in simplex_lattice(3, 5)
    )
