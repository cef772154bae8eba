"""How often `balance(policy=...)` is supported and wrong, on a synthetic task of known truth.

python -m benchmarks.trainers.calibration [--runs 30]

Each run chooses among three policies and many weights, which is what could flatter its answer.
"""

import argparse
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

import mogp
from benchmarks.common import markdown

START = {"speed": 1, "energy": -0.25, "crash": -1}
GRIP_SQUARE = 13 / 12  # the mean square of a grip that is uniform from 0.5 to 1.5
CASES = {
    "A noisy mean": ("energy", 4, True),
    "A rare event": ("crash", 0.1, True),
    "Policies that ignore their weights": ("energy", 4, False),
}


class Motor(gymnasium.Env):
    """Speed is throttle x grip, energy is throttle^2, and the chance of a crash is energy / 50."""

    observation_space = spaces.Box(0, 2, (1,))
    action_space = spaces.Box(0, np.inf, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.grip = self.np_random.uniform(0.5, 1.5, 1).astype(np.float32)
        return self.grip, {}

    def step(self, action: Any) -> Any:
        energy = action[0] ** 2
        crash = float(self.np_random.random() < 0.02 * energy)
        terms = {"speed": action[0] * self.grip[0], "energy": energy, "crash": crash}
        return self.grip, 0.0, True, False, terms


def gain(boldness: float, responds: bool, weights: Any) -> float:
    """The throttle for each unit of grip. At a boldness of 1, it is the best one."""
    return boldness / (2 * -(weights[1] + 0.02 * weights[2]) if responds else 0.6)


def act(boldness: float, responds: bool, grip: Any, weights: Any) -> Any:
    return grip * gain(boldness, responds, weights)


def measure(case: str, runs: int) -> list[Any]:
    term, bound, responds = CASES[case]
    energy_bound = bound if term == "energy" else bound / 0.02
    wrong, speeds = 0, []
    for run in range(runs):
        boldness = np.random.default_rng(run).uniform(0.7, 1.3, 3)
        result = mogp.balance(
            Motor,
            policy=[partial(act, each, responds) for each in boldness],
            start=START,
            require=f"{term}<={bound}",
            maximize="speed",
            seed=run,
            progress=False,
        )
        if result.choice.verdict == "supported":
            weights = list(result.choice.rewards.values())
            energy = GRIP_SQUARE * gain(boldness[result.trainer.best], responds, weights) ** 2
            wrong += energy > energy_bound
            speeds.append(np.sqrt(energy / energy_bound))
    return [case, runs, len(speeds), wrong, f"{np.median(speeds):.0%}" if speeds else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    header = ["Case", "Runs", "Supported", "Supported and wrong", "Median share of the best speed"]
    print(markdown(header, []), end="", flush=True)
    for case in CASES:
        print(f"| {' | '.join(map(str, measure(case, runs)))} |", flush=True)


if __name__ == "__main__":
    main()
