"""Score a weight-conditioned policy on MO-Gymnasium, with none of mogp's own loop."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import mo_gymnasium
import numpy as np

from mogp.core.arrays import Floats
from mogp.core.weights import simplex_lattice

Agent = Callable[[Floats, Floats], Any]  # rows of observations and of weights, to actions
_LATTICE_STEPS = {2: 10, 3: 5, 4: 3, 6: 2}  # by the number of objectives
_EPISODES, _LANDINGS, _FIRST_SEED = 3, 20, 10_000
_STANDARD_LANDER = np.array([1, 1, 0.3, 0.03])  # the weights of Gymnasium's own reward


class Case(NamedTuple):
    env_id: str
    steps: int  # of training
    gamma: float = 0.99
    max_steps: int | None = None

    def make_env(self) -> gymnasium.Env:
        return mo_gymnasium.make(self.env_id, max_episode_steps=self.max_steps)


def play(case: Case, agent: Agent, weights: Floats) -> list[Floats]:
    """The rewards, (steps, objectives), of one episode for each row of `weights`."""
    envs = [case.make_env() for _ in weights]
    running = {row: env.reset(seed=_FIRST_SEED + row)[0] for row, env in enumerate(envs)}
    rewards: list[list[Floats]] = [[] for _ in envs]
    while rows := list(running):
        actions = agent(np.array(list(running.values())), weights[rows])
        for row, action in zip(rows, actions, strict=True):
            running[row], reward, terminated, truncated, _ = envs[row].step(action)
            rewards[row].append(reward)
            if terminated or truncated:
                del running[row]
    return [np.array(each) for each in rewards]


def score(case: Case, agent: Agent) -> dict[str, float]:
    """The measures that docs/measurements/control.md defines."""
    env = case.make_env().unwrapped
    objectives = env.reward_space.shape[0]
    lattice = simplex_lattice(objectives, _LATTICE_STEPS[objectives])
    played = play(case, agent, lattice.repeat(_EPISODES, axis=0))
    returns = np.array([case.gamma ** np.arange(len(each)) @ each for each in played])
    returns = returns.reshape(len(lattice), _EPISODES, objectives).mean(axis=1)
    utilities = lattice @ returns.T  # judged by the row's weights, asked for the column's
    found = {"EU": utilities.diagonal().mean(), "set EU": utilities.max(axis=1).mean()}
    if hasattr(env, "pareto_front"):
        best = (lattice @ np.transpose(env.pareto_front(case.gamma))).max(axis=1)
        found["MUL"] = (best - utilities.diagonal()).max()
    if "lander" in case.env_id:
        weights = np.tile(_STANDARD_LANDER / _STANDARD_LANDER.sum(), (_LANDINGS, 1))
        found["lands"] = np.mean([each[-1, 0] > 0 for each in play(case, agent, weights)])
    return {name: float(value) for name, value in found.items()}
