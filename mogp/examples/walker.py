"""A synthetic stand-in for a training script, as a function and as a command. It takes no time."""

import argparse
import json
import random


def train(weights: dict[str, float], seed: int) -> dict[str, float]:
    """Put your training here, and return what you measure on the policy."""
    luck = random.Random(seed)
    pace = min(weights["forward"] / (20 * weights["torque"]), 4) ** 0.5
    care = min(weights["upright"] / weights["forward"], 30) ** 0.5
    return {
        "speed": pace / (1 + 0.1 * care) * luck.gauss(1, 0.02),
        "energy": pace**2 * luck.gauss(1, 0.02),
        "falls": 0.1 * pace / (1 + care) * luck.gauss(1, 0.05),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for term in ("forward", "torque", "upright"):
        parser.add_argument(f"--{term}", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    given = vars(parser.parse_args())
    print(json.dumps(train(given, given.pop("seed"))))  # the last line of output is the outcomes
