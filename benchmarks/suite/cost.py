"""The CPU time of training the `deep` learner on the hopper, beside the bare environment."""

import time

from threadpoolctl import threadpool_limits

from benchmarks.common import markdown
from benchmarks.suite.targets import CASES
from mogp.envs.task import gym_task
from mogp.learners.loop import train
from mogp.learners.registry import make_learner

CASE, STEPS, ROUNDS = CASES["hopper"], 2**15, 2


def bare_seconds() -> float:
    """One environment under random actions, which are drawn beforehand."""
    with CASE.make_env() as env:
        env.reset(seed=0)
        actions = [env.action_space.sample() for _ in range(STEPS)]
        started = time.process_time()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return time.process_time() - started


def main() -> None:
    task = gym_task(CASE.env_id, max_steps=CASE.max_steps)
    train(task, make_learner(task.spec, "deep"), seed=0, steps=64)  # compiles
    learner = make_learner(task.spec, "deep")
    bare = training = 0.0
    for _ in range(ROUNDS):  # in turns, so that both meet the same load on the machine
        bare += bare_seconds()
        started = time.process_time()
        train(task, learner, seed=0, steps=STEPS)
        training += time.process_time() - started
    row = [f"{learner.steps:,}", f"{bare:.1f}", f"{training:.1f}", f"{training / bare:.2f}"]
    print(markdown(["Steps", "Bare, CPU s", "Training, CPU s", "Ratio"], [row]))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
