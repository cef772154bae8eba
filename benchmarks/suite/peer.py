"""Train morl-baselines' CAPQL, at its defaults, for a given CPU time, and score it."""

import argparse
import contextlib
import json
import random
import time
from typing import Any

import gymnasium
import numpy as np
import torch
from morl_baselines.multi_policy.capql.capql import CAPQL

from benchmarks.suite.scoring import score
from benchmarks.suite.targets import CASES


class Timed(gymnasium.Wrapper):
    """Raises `TimeoutError` once the process has spent `seconds` more of CPU time."""

    def __init__(self, env: gymnasium.Env, seconds: float) -> None:
        super().__init__(env)
        self.steps, self._deadline = 0, time.process_time() + seconds

    def step(self, action: Any) -> Any:
        if time.process_time() > self._deadline:
            raise TimeoutError
        self.steps += 1
        return self.env.step(action)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["continuous-lander", "hopper", "ant", "cheetah"])
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # or its optimisers slow down as their moments decay
    # It draws from all three global generators.
    random.seed(options.seed)
    np.random.seed(options.seed)  # noqa: NPY002
    torch.manual_seed(options.seed)

    case = CASES[options.task]
    env = Timed(case.make_env(), options.seconds)
    env.reset(seed=options.seed)
    env.action_space.seed(options.seed)
    agent = CAPQL(env, gamma=case.gamma, seed=options.seed, log=False, device="cpu")
    for_logs = {"ref_point": np.zeros(agent.reward_dim), "num_eval_weights_for_front": 8}
    with contextlib.suppress(TimeoutError), contextlib.redirect_stdout(None):
        agent.train(10**9, case.make_env(), **for_logs)
    found = score(case, lambda observations, weights: list(map(agent.eval, observations, weights)))
    print(json.dumps(found | {"steps": env.steps}))


if __name__ == "__main__":
    main()
