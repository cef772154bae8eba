"""The `model` learner at its defaults, on each control task: quality and CPU time."""

import argparse
import json
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import mogp
from benchmarks.common import markdown
from benchmarks.control import scoring

Row = dict[str, Any]


class Case(NamedTuple):
    steps: int
    measure: Callable[[str, scoring.Agent], float] = scoring.score
    gamma: float = scoring.GAMMA


CASES = {
    "Thermostat-v0": Case(1000),
    "Pendulum2-v0": Case(2000),
    "mo-mountaincar-timemove-v0": Case(4000),
    "mo-mountaincarcontinuous-v0": Case(5000, scoring.goal_share),
    "Cart-v0": Case(5000, scoring.steps_upright),
    "Acrobot2-v0": Case(10_000, scoring.steps_to_swing_up),
    "TwoMasses-v0": Case(5000),
    "ThreeMasses-v0": Case(5000),
    "Reservoir-v0": Case(5000),
    "Stock-v0": Case(5000),
    "Marsh-v0": Case(5000),
}
LONG_CASES = {  # run only by name. The landers need the package box2d.
    "mo-lunar-lander-v3": Case(50_000, scoring.landing_share),
    "mo-lunar-lander-continuous-v3": Case(50_000, scoring.landing_share),
    "minecart-v0": Case(50_000, scoring.utility_loss, 0.98),
}


def trained(name: str, steps: int, seed: int, **options: Any) -> tuple[mogp.Policy, float]:
    """A policy, and the CPU seconds that training took."""
    started = time.process_time()
    policy = mogp.train(name, learner="model", steps=steps, seed=seed, **options)
    return policy, time.process_time() - started


def measure(name: str, seed: int, settings: dict[str, Any]) -> Row:
    case = (CASES | LONG_CASES)[name]
    policy, seconds = trained(name, case.steps, seed, gamma=case.gamma, learner_settings=settings)
    value = case.measure(name, scoring.agent_of(policy))
    return {"task": name, "seed": seed, "value": value, "seconds": seconds}


def table(rows: list[Row]) -> str:
    lines = []
    for name, case in (CASES | LONG_CASES).items():
        if runs := [(row["value"], row["seconds"]) for row in rows if row["task"] == name]:
            values, seconds = np.transpose(runs)
            spread = f"{np.median(values):.3g} ({values.min():.3g} to {values.max():.3g})"
            what, cost = case.measure.__name__.replace("_", " "), f"{np.median(seconds):.0f}"
            lines.append([f"`{name}`", f"{case.steps:,}", len(runs), what, spread, cost])
    return markdown(["Task", "Steps", "Seeds", "Measure", "Median (range)", "CPU s"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--settings", type=json.loads, default={}, help='as {"caution": 0}')
    options, rows = parser.parse_args(), []
    for seed in range(options.seed, options.seed + options.seeds):
        for name in options.tasks:
            rows.append(measure(name, seed, options.settings))
            print(json.dumps(rows[-1]), file=sys.stderr)
    print(table(rows))


if __name__ == "__main__":
    main()
