"""Control tasks with vector rewards. Importing this registers them.

Three give Gymnasium's classics a second objective. The others are synthetic, and state their
dynamics on arrays, so that `optima` can solve them.
"""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv, PendulumEnv
from gymnasium.spaces import Box, Discrete, Tuple
from scipy.special import ndtr
from scipy.stats import poisson

from mogp.core.arrays import Bools, Floats

Outcome = tuple[Floats, Floats, Bools]  # next states, rewards and ends


class Pendulum2(PendulumEnv):
    objective_names = ("upright", "effort")
    reward_space = Box(-np.inf, 0, (2,))

    def step(self, action: Any) -> Any:
        observation, reward, *rest = super().step(action)
        effort = float(self.last_u) ** 2
        return observation, np.array([reward + effort / 1000, -effort]), *rest


class Acrobot2(AcrobotEnv):
    objective_names = ("time", "effort")

    def step(self, action: Any) -> Any:
        observation, reward, *rest = super().step(action)
        return observation, np.array([reward, -abs(self.AVAIL_TORQUE[action])]), *rest


class Cart(CartPoleEnv):
    """Push left, push right, or coast."""

    objective_names = ("task", "effort")

    def __init__(self) -> None:
        super().__init__()
        self.action_space = Discrete(3)

    def step(self, action: Any) -> Any:
        pushes = float(action < 2)
        self.force_mag = 10 * pushes
        observation, reward, *rest = super().step(int(action == 1))
        return observation, np.array([reward, -pushes]), *rest


class Synthetic(gym.Env):
    """A subclass supplies `start`, `advance` and, if states are not observed as such, `observe`."""

    noises = 1  # standard normal numbers a step
    axes: ClassVar[tuple[Floats, ...]]  # a grid of states
    levels: ClassVar[Floats]  # the actions that are tried on that grid, one a row

    def start(self) -> Any:
        raise NotImplementedError

    def advance(self, states: Floats, actions: Floats, noise: Floats) -> Outcome:
        """Every argument has one row for each case."""
        raise NotImplementedError

    def observe(self) -> Any:
        return self.state.astype(np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.state = np.array(self.start(), float)
        return self.observe(), {}

    def step(self, action: Any) -> Any:
        noise = self.np_random.normal(size=(1, self.noises))
        states, rewards, ends = self.advance(self.state[None], np.reshape(action, (1, -1)), noise)
        self.state = states[0]
        return self.observe(), rewards[0], bool(ends[0]), False, {}


def _endless(states: list[Floats], rewards: list[Floats]) -> Outcome:
    return np.array(states).T, np.array(rewards).T, np.zeros(len(states[0]), bool)


class Thermostat(Synthetic):
    """A heated room. The weather, the price and who is at home all follow the clock."""

    objective_names = ("comfort", "cost")
    observation_space = Box(np.float32([0, -1, -1]), np.float32([30, 1, 1]))
    action_space = Box(0, 1, (1,))

    def start(self) -> Any:
        return self.np_random.uniform(12, 22), self.np_random.integers(24)

    def advance(self, states: Floats, actions: Floats, noise: Floats) -> Outcome:
        (degrees, hour), heat = states.T, actions[:, 0]
        outdoors, price, presence = (
            mean + swing * np.cos((hour - peak) * np.pi / 12)
            for mean, swing, peak in ((6, 5, 15), (1, 0.8, 18), (0.55, 0.45, 17))
        )
        degrees = (0.92 * degrees + 0.08 * outdoors + 2.5 * heat + noise[:, 0] / 5).clip(0, 30)
        discomfort = presence * (degrees - 21) ** 2 / 20
        return _endless([degrees, (hour + 1) % 24], [-discomfort, -price * heat])

    def observe(self) -> Any:
        degrees, angle = self.state * (1, np.pi / 12)
        return np.float32([degrees, np.cos(angle), np.sin(angle)])


class Reservoir(Synthetic):
    """A level and the weather, which is a category; skewed inflows; three objectives."""

    objective_names = ("supply", "flood", "head")
    observation_space = Tuple([Box(0, 100, (1,)), Discrete(3)])
    action_space = Box(0, 20, (1,))
    noises, axes = 2, (np.linspace(0, 100, 101), np.arange(3.0))
    levels = np.linspace(0, 20, 21)[:, None]
    _WEATHER = np.array([[0.8, 0.15, 0.05], [0.15, 0.7, 0.15], [0.1, 0.2, 0.7]]).cumsum(axis=1)

    def start(self) -> Any:
        return self.np_random.uniform(20, 80), self.np_random.integers(3)

    def advance(self, states: Floats, actions: Floats, noise: Floats) -> Outcome:
        level, weather = states[:, 0], states[:, 1].astype(int)
        released = np.minimum(actions[:, 0], level)
        inflow = np.array([2, 7, 14])[weather] * np.exp(0.3 * noise[:, 0])
        level = np.minimum(level - released + inflow, 100)
        weather = (self._WEATHER[weather, :2] < ndtr(noise[:, 1:])).sum(axis=1)
        shortfall, excess = np.maximum(8 - released, 0), np.maximum(level - 60, 0)
        rewards = [-(shortfall**2) / 16, -(excess**2) / 200, level / 50 - 2]
        return _endless([level, weather], rewards)

    def observe(self) -> Any:
        return np.float32(self.state[:1]), int(self.state[1])


class Stock(Synthetic):
    """Whole units against Poisson demand, on quiet or busy days. Orders past 15 are masked."""

    objective_names = ("sales", "cost")
    observation_space = Tuple([Box(0, 15, (1,), int), Discrete(2)])
    action_space = Discrete(4)
    noises, axes, levels = 2, (np.arange(16.0), np.arange(2.0)), np.arange(4)[:, None]
    _DEMAND = poisson.cdf(np.arange(20), [[1.5], [4.0]])

    def start(self) -> Any:
        return self.np_random.integers(8), self.np_random.integers(2)

    def action_masks(self) -> Bools:
        return self.state[0] + 3 * np.arange(4) <= 15

    def advance(self, states: Floats, actions: Floats, noise: Floats) -> Outcome:
        (held, busy), draws = states.T, ndtr(noise)
        order = np.minimum(actions[:, 0], (15 - held) // 3)
        demand = (self._DEMAND[busy.astype(int)] < draws[:, :1]).sum(axis=1)
        sold = np.minimum(held + 3 * order, demand)
        held, busy = held + 3 * order - sold, np.where(draws[:, 1] < 0.1, 1 - busy, busy)
        return _endless([held, busy], [sold, -0.3 * held - 2.0 * (order > 0)])

    def observe(self) -> Any:
        return self.state[:1].astype(int), int(self.state[1])


class Marsh(Synthetic):
    """Noisy steps to the far corner of a square, through a marsh or round it."""

    objective_names = ("time", "dry")
    observation_space, action_space = Box(0, 1, (2,)), Discrete(4)
    noises, axes, levels = 2, (np.linspace(0, 1, 51),) * 2, np.arange(4)[:, None]
    _MOVES = 0.05 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])

    def start(self) -> Any:
        return self.np_random.uniform(0, 0.2, 2)

    def advance(self, states: Floats, actions: Floats, noise: Floats) -> Outcome:
        states = (states + self._MOVES[actions[:, 0]] + 0.015 * noise).clip(0, 1)
        wet = 3 * np.exp(-((states - 0.5) ** 2).sum(axis=1) / 0.04)
        return states, -np.column_stack([np.ones(len(wet)), wet]), states.sum(axis=1) > 1.8


class Masses(Synthetic):
    """Damped masses on a chain of springs, shaken by noise. Each force also drags the next mass."""

    objective_names = ("still", "effort")

    def __init__(self, count: int) -> None:
        self.noises = count
        self.observation_space = Box(-np.inf, np.inf, (2 * count,))
        self.action_space = Box(-3, 3, (count,))
        one, beside, tick = np.eye(count), np.eye(count, k=1), 0.2
        speeds = np.hstack([tick * (beside + beside.T - 2 * one) / 2, (1 - 0.3 * tick) * one])
        self.drift = np.vstack([np.eye(count, 2 * count) + tick * speeds, speeds])
        self.shake = np.vstack([tick * one, one])
        self.push = self.shake @ (tick * (one + beside.T / 2))
        self.costs = np.repeat([1, 0.1], count)  # of each squared position and speed

    def start(self) -> Any:
        return self.np_random.uniform(-1, 1, len(self.drift))

    def advance(self, states: Floats, actions: Floats, noise: Floats) -> Outcome:
        after = states @ self.drift.T + actions @ self.push.T + 0.05 * noise @ self.shake.T
        return _endless(list(after.T), [-(states**2) @ self.costs, -(actions**2).sum(axis=1)])


for _name, _steps, _kind, _arguments in (
    ("Pendulum2", 200, "Pendulum2", {}),
    ("Acrobot2", 500, "Acrobot2", {}),
    ("Cart", 500, "Cart", {}),
    ("Thermostat", 96, "Thermostat", {}),
    ("Reservoir", 100, "Reservoir", {}),
    ("Stock", 100, "Stock", {}),
    ("Marsh", 200, "Marsh", {}),
    ("TwoMasses", 100, "Masses", {"count": 2}),
    ("ThreeMasses", 100, "Masses", {"count": 3}),
):
    gym.register(
        f"{_name}-v0",
        f"{__name__}:{_kind}",
        max_episode_steps=_steps,
        disable_env_checker=True,
        kwargs=_arguments,
    )
