"""Trains morl-baselines' agents for `benchmarks.control.peers`, and prints a JSON line a test."""

import contextlib
import json
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from morl_baselines.multi_policy.capql.capql import CAPQL
from morl_baselines.multi_policy.envelope.envelope import Envelope
from morl_baselines.multi_policy.gpi_pd.gpi_pd_continuous_action import GPILSContinuousAction

from benchmarks.control.scoring import GAMMA, expected_utility

_COMMON = {"gamma": GAMMA, "log": False, "device": "cpu"}
# These serve only its logging, but are demanded, and many weights are slow to make.
_UNUSED = {"ref_point": np.zeros(2), "num_eval_weights_for_front": 3}

Training = tuple[Any, Callable[[], None]]  # an agent, and the call that trains it


def capql(env: gym.Env, spare: gym.Env, steps: int, seed: int) -> Training:
    """It has no example, so these are its defaults."""
    agent = CAPQL(env, seed=seed, **_COMMON)
    return agent, lambda: agent.train(steps, spare, **_UNUSED)


def gpi_ls(env: gym.Env, spare: gym.Env, steps: int, seed: int) -> Training:
    """As in its hopper example: ten iterations. That leaves the updates a step to the user.

    The example turns prioritised replay off, with which version 1.3.0 fails, so it stays on.
    """
    agent = GPILSContinuousAction(env=env, gradient_updates=1, batch_size=128, seed=seed, **_COMMON)
    options = {"timesteps_per_iter": steps // 10, "checkpoints": False, **_UNUSED}
    return agent, lambda: agent.train(steps, spare, **options)


def envelope(env: gym.Env, spare: gym.Env, steps: int, seed: int) -> Training:
    """As in its minecart example, whose schedules last a half and a tenth of the budget."""
    agent = Envelope(
        env,
        max_grad_norm=0.1,
        batch_size=64,
        buffer_size=steps,
        initial_epsilon=1.0,
        final_epsilon=0.05,
        epsilon_decay_steps=steps // 2,
        homotopy_decay_steps=steps // 10,
        target_net_update_freq=1000,
        seed=seed,
        **_COMMON,
    )
    return agent, lambda: agent.train(steps)


RUNS = {  # ten times the steps that the model learner gets
    "CAPQL": ("Pendulum2-v0", capql, 20_000),
    "GPI-LS": ("Pendulum2-v0", gpi_ls, 20_000),
    "Envelope": ("mo-mountaincar-timemove-v0", envelope, 40_000),
}


class Watched(gym.Wrapper):
    """Tells `on_step` how many steps have been taken."""

    def __init__(self, name: str, seed: int, on_step: Callable[[int], None]) -> None:
        super().__init__(gym.make(name, disable_env_checker=True))
        self.unwrapped.reward_dim, self._on_step, self._steps = 2, on_step, 0
        self.reset(seed=seed)
        self.action_space.seed(seed)

    def step(self, action: Any) -> Any:
        self._steps += 1
        self._on_step(self._steps)
        return self.env.step(action)


def measure(method: str, seed: int) -> None:
    name, make, steps = RUNS[method]
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # or the peer's optimisers slow down as their moments decay
    # The peer draws from all three global generators.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)

    def test(taken: int) -> None:
        nonlocal started
        if taken in (steps // 10, steps // 4, steps // 2, steps):
            seconds = time.process_time() - started
            utility = expected_utility(name, lambda seen, _, w: [agent.eval(o, w) for o in seen])
            row = {"task": name, "method": method, "seed": seed, "steps": taken}
            row |= {"seconds": seconds, "utility": utility}
            print(json.dumps(row), file=sys.__stdout__, flush=True)
            started = time.process_time() - seconds  # tests are not charged to it

    # Nor are the steps in which GPI-LS tries its weights.
    agent, train = make(Watched(name, seed, test), Watched(name, seed, lambda _: None), steps, seed)
    started = time.process_time()
    with contextlib.redirect_stdout(None):  # the agents print even with log=False
        train()
