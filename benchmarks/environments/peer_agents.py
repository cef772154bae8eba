"""Trains morl-baselines' agents for `peer.py`, and prints a JSON line for each run."""

import contextlib
import json
import random
import sys
import time
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from morl_baselines.multi_policy.envelope.envelope import Envelope
from morl_baselines.multi_policy.multi_policy_moqlearning.mp_mo_q_learning import MPMOQLearning

from benchmarks.environments.scoring import DIALOGUE, PROBLEMS, make_task, score


class Run(NamedTuple):
    task: str
    method: str
    steps: int  # in the training environment; those it takes to pick weights come on top
    iteration: int = 0  # steps for each weight vector


METHODS = {
    "GPI-LS": {"weight_selection_algo": "gpi-ls"},
    "GPI-PD": {"weight_selection_algo": "gpi-ls", "dyna": True, "gpi_pd": True},
    "random weights": {"weight_selection_algo": "random"},
}
RUNS = (
    Run("deep-sea-treasure-v0", "GPI-PD", 8000, 4000),
    Run("deep-sea-treasure-v0", "GPI-LS", 80_000, 10_000),
    Run("fruit-tree-v0", "GPI-PD", 8000, 1000),
    Run("resource-gathering-v0", "GPI-PD", 12_000, 4000),
    Run("resource-gathering-v0", "random weights", 48_000, 4000),
    Run(DIALOGUE, "Envelope", PROBLEMS[DIALOGUE].steps),
)


class Counted(gymnasium.Wrapper):
    steps = 0

    def step(self, action: Any) -> Any:
        self.steps += 1
        return self.env.step(action)


def seeded_env(name: str, seed: int) -> Counted:
    if name == DIALOGUE:
        env = gymnasium.make("mogp/Dialogue-v0", domain=name, channel_seed=seed)
    else:
        env = make_task(name).make_env()
    env.reset(seed=seed)
    env.action_space.seed(seed)
    env.step(0)  # any compiling happens here, before the clock and the count start
    return Counted(env)


def tabular(run: Run, env: Counted, spare: Counted, seed: int) -> Any:
    agent = MPMOQLearning(
        env,
        # The maintainers advise a rate of 1 on deterministic tasks.
        learning_rate=0.3 if run.task == "resource-gathering-v0" else 1.0,
        gamma=PROBLEMS[run.task].gamma,
        initial_epsilon=1.0,
        final_epsilon=0.1,
        epsilon_decay_steps=10 * run.iteration,
        use_gpi_policy=True,
        seed=seed,
        log=False,
        **METHODS[run.method],
    )
    agent.train(
        run.steps,
        spare,
        ref_point=np.zeros(agent.reward_dim),  # demanded, but used only for logging
        timesteps_per_iteration=run.iteration,
        num_eval_episodes_for_front=5 if run.task == "resource-gathering-v0" else 1,
        num_eval_weights_for_front=agent.reward_dim + 1,  # likewise, and slow to make
    )
    return agent


def envelope(run: Run, env: Counted, spare: Counted, seed: int) -> Any:
    """Its default network, batch and learning rate, with schedules that fit the budget."""
    agent = Envelope(
        env,
        initial_epsilon=1.0,
        final_epsilon=0.05,
        epsilon_decay_steps=run.steps // 2,
        homotopy_decay_steps=run.steps // 2,
        buffer_size=run.steps,
        seed=seed,
        log=False,
        device="cpu",
    )
    agent.train(run.steps)
    return agent


def measure(run: Run, seed: int) -> dict[str, Any]:
    # The peer draws from all three global generators.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)
    env, spare = seeded_env(run.task, seed), seeded_env(run.task, seed + 1000)
    started = time.process_time()
    agent = (envelope if run.method == "Envelope" else tabular)(run, env, spare, seed)
    seconds = time.process_time() - started

    def actor(observations: Any, masks: Any, weights: Any, keys: Any) -> Any:
        return np.array([agent.eval(*row) for row in zip(observations, weights, strict=True)])

    cost = {"steps": env.steps + spare.steps, "seconds": seconds}
    return {"task": run.task, "method": run.method, **cost, **score(run.task, actor, seed)}


def main(seeds: int) -> None:
    torch.set_num_threads(1)
    for seed in range(seeds):
        for run in RUNS:
            if seed > 0 and run.method == "Envelope":  # it costs more than all the rest together
                continue
            with contextlib.redirect_stdout(None):  # the agents print even with log=False
                row = measure(run, seed)
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
